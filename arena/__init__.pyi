from . import testing as testing
from .adapters.gymnasium_env import gym_env as gym_env
from .adapters.models import as_entrant as as_entrant
from .adapters.networks import (
    NetworkPolicy as NetworkPolicy,
    load_weights as load_weights,
    weights_of as weights_of,
)
from .adapters.openspiel_policies import (
    from_openspiel as from_openspiel,
    to_openspiel as to_openspiel,
)
from .adapters.pettingzoo_registry import register_envs as register_envs
from .core.action_range import ActionRange as ActionRange
from .core.agents import Agent as Agent, Policy as Policy
from .core.exploitability import Exploitability as Exploitability
from .core.kernel_set import KernelSet as KernelSet
from .core.observation import Observation as Observation, ObservationBatch as ObservationBatch
from .core.perturbation import perturb_uniform as perturb_uniform
from .core.recurrent import RecurrentPolicy as RecurrentPolicy
from .core.remote import Calls as Calls, RemoteAgent as RemoteAgent, RemoteReply as RemoteReply
from .core.states import CHANCE as CHANCE, TERMINAL as TERMINAL, State as State
from .core.steps import count_steps as count_steps
from .core.trainer import Trainer as Trainer, TrainerConfig as TrainerConfig
from .core.warm_up import warm_up as warm_up
from .evaluation.exact import best_response as best_response, expected_returns as expected_returns
from .evaluation.measure import exploitability as exploitability
from .exact.tree import Tree as Tree
from .games.compiled_game import CompiledGame as CompiledGame, CompiledState as CompiledState
from .games.drawing import draw_board as draw_board, draw_cards as draw_cards
from .games.game import Game as Game
from .games.luck import Played as Played
from .games.poker_hands import (
    hand_category as hand_category,
    hand_equity as hand_equity,
    hand_strength as hand_strength,
)
from .games.tree_game import TreeGame as TreeGame
from .loading.games import load_game as load_game
from .report.results import Results as Results
from .studies.results import Study as Study
from .studies.run import study as study
from .suites.results import load_results as load_results
from .support.errors import ArenaError as ArenaError, NoTreeError as NoTreeError
from .support.headers import get_include as get_include
from .support.hooks import hookimpl as hookimpl
from .tournament.round_robin import round_robin as round_robin
from .training.entrants import load_agent as load_agent, load_trainer as load_trainer
from .training.episodes import Episodes as Episodes, Steps as Steps, Turn as Turn
from .training.network import Network as Network
from .training.optimizer import Optimizer as Optimizer
from .training.train import train as train
