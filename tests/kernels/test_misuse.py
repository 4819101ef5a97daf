"""The kernels run without bounds checks, so they must refuse bad input at their Python edge.

A lapse may go unseen in an ordinary build. `make sanitize` makes it a failure.
"""

import importlib
import inspect
import pkgutil
import random

import numpy as np
import pytest

import arena
import arena_kernels
from arena_kernels.compiled.checked_state import Caller
from arena_kernels.compiled.observations import source_from_bytes
from arena_kernels.compiled.pool import SingleState
from arena_kernels.exact.sequence_form import SequenceForm
from arena_kernels.factored.infosets import InfosetSources
from arena_kernels.factored.treeplex import Treeplex
from arena_kernels.lost_cities.values import Evaluator
from arena_kernels.sampling.node_states import NodeStates
from arena_kernels.sampling.rollouts import Rollouts, SingleRollout
from arena_kernels.sampling.traversals import Traversals
from arena_kernels.sampling.tree_games import play_tree
from helpers import TwoSteps, advance

GAMES = "kuhn_poker", "leduc_poker", "liars_dice(sides=2)", "lost_cities_mini", "lost_cities"
GAMES += "liars_dice(sides=2, dice=2)", "dark_hex", "flop_holdem(ranks=4, suits=2)"
GAMES += ("holdem(stack=[100, 90])",)
SMALL_TREES = "kuhn_poker", "leduc_poker", "liars_dice(sides=2)", "two_steps"
FUZZED = *GAMES, TwoSteps()


def first_turn(game):
    state = game.initial_state()
    while state.current_player() == arena.CHANCE:
        advance(state, random.Random(0))
    return state.observe(state.current_player())


@pytest.mark.parametrize("spec", GAMES)
def test_an_observation_with_any_byte_changed_is_refused(spec):
    game = arena.load_game(spec)
    seen = first_turn(game)
    data = seen._source.portable()
    assert source_from_bytes(game._struct, 0, data).key() == seen.key
    for place in range(len(data)):
        damaged = data[:place] + bytes([data[place] ^ 0x80]) + data[place + 1 :]
        with pytest.raises(ValueError, match="no observation"):
            source_from_bytes(game._struct, 0, damaged)


def test_a_trees_arrays_cannot_be_changed_under_the_kernels():
    tree = arena.load_game("kuhn_poker").tree()
    with pytest.raises(ValueError, match="WRITEABLE"):
        tree.starts.setflags(write=True)
    tree.flat.arrays.clear()
    assert arena.exploitability(tree.game, "random").nash_conv == pytest.approx(11 / 12)


def test_a_match_refuses_another_games_tree(games):
    tree = games("kuhn_poker").tree()
    strategy = tree.normalised(np.zeros(tree.num_slots))
    match = SingleRollout(games("lost_cities").states(), [1, 2, 3], tree.flat, strategy, [0, 1])
    with pytest.raises(arena.ArenaError, match="different moves"):
        match.deal(0)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_no_numbers_are_refused(value, games):
    weights = dict(arena.load_agent("lost_cities_heuristic", "lost_cities").weights)
    with pytest.raises(ValueError, match="not the weights"):
        Evaluator(games("lost_cities").rules, weights | {"third": weights["third"] + value})


def compiled_callables():
    for found in pkgutil.walk_packages(arena_kernels.__path__, "arena_kernels."):
        if not found.name.endswith(("exchange", "errors")):  # the first writes to descriptors
            module = importlib.import_module(found.name)
            for name, value in sorted(vars(module).items()):
                if getattr(value, "__module__", "") == found.name and name[0] != "_":
                    yield value


def odd_values(rng):
    values = [None, -1, 0, 1, 2, 3, 5, 2**62, -(2**62), 0.5, np.nan, b"", bytes(200), "outcome"]
    values += [[], [0, 1], [1, 2, 3], [True, False], [len, len], arena.Observation]
    for shape in (0, 1, 2, 25, (0, 3), (1, 2), (1, 3), (2, 2), (2, 3)):
        for kind in ("f4", "f8", "i4", np.intp, bool):
            values.append(rng.choice([np.zeros, np.ones])(shape, kind))
    return [*values, np.full(25, np.nan), np.array([7, -1]), np.array([7, -1], "i4")]


def sound_calls(game):
    """Calls that work, for the test to spoil an argument at a time."""
    pool, streams = game.states(), [1, 2, 3]
    calls = [(Rollouts, pool, 2, streams), (Traversals, pool, 0, 2, 0, "outcome")]
    calls.append((SingleRollout, pool, streams, None, None, ()))
    if hasattr(game, "rules"):
        seen = first_turn(game)
        calls.append((SingleState, game._struct, arena.Observation, seen, 0))
        calls.append((source_from_bytes, game._struct, 0, seen._source.portable()))
        calls += [(type(seen._source),), (Caller, game._struct), (Caller(game._struct).start,)]
    if hasattr(game, "rules") and (parts := game.factorisation()):
        plex = Treeplex(parts)
        calls += [(Treeplex, parts), (InfosetSources, plex, arena.Observation, np.arange(2))]
    if game.spec in SMALL_TREES:
        tree = game.tree()
        strategy, nodes = tree.normalised(np.zeros(tree.num_slots)), NodeStates(tree.flat, 5)
        calls += [
            (SingleRollout, pool, streams, tree.flat, strategy, [1]),
            (SequenceForm, tree.flat),
        ]
        calls += [(play_tree, tree.flat, strategy, streams, 0, 3), (Rollouts, nodes, 2, streams)]
        calls.append((type(tree.flat), nodes, 1_000, 1_000))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_calls_raise_or_return_but_never_crash(seed):
    rng = random.Random(seed)
    sound = [call for game in FUZZED for call in sound_calls(arena.load_game(game))]
    odd, functions = odd_values(rng), list(compiled_callables())
    parts = [part for call in sound for part in call[1:]]
    rows = [np.array(each, np.intp) for each in ([0], [1], [0, 1])]

    def attempt(function, *arguments):
        try:
            return function(*arguments)
        except Exception:
            return None

    def some(most):
        return [rng.choice(rng.choice([odd, parts, rows])) for _ in range(rng.randint(0, most))]

    made, answered = [], 0
    for _ in range(1_500):
        function, *arguments = rng.choice(sound)
        if arguments and rng.random() < 0.4:
            arguments[rng.randrange(len(arguments))] = rng.choice(rng.choice([odd, parts]))
        made.append(attempt(function, *arguments))
        function = rng.choice(functions)
        made.append(attempt(function, *some(5)))
        if inspect.isclass(function):
            made.append(attempt(function.__new__, function, *some(3)))
        made = [each for each in made if "arena_kernels" in type(each).__module__][-20:]
        for each in rng.sample(made, min(3, len(made))):
            attempt(lambda each=each: each.start([0], [seed]))
            for name in [name for name in dir(each) if name[0] != "_"] + ["__init__"]:
                answered += attempt(getattr(each, name, None), *some(2)) is not None
    assert answered > 1_000  # or the calls were nearly all refused before they reached any loop


@pytest.mark.parametrize("seed", range(3))
def test_a_treeplex_refuses_each_spoilt_argument_or_takes_it(seed):
    rng, plex = (
        random.Random(seed),
        Treeplex(arena.load_game("liars_dice(sides=3)").factorisation()),
    )
    (first, stop), trunk = plex.parts[0][-1], plex.parts[0][0][1] - plex.parts[0][0][0]
    part, table = len(plex.parts[0]) - 1, np.ones(plex.num_slots)
    upward = 0, part, np.ones(stop - first), np.ones(1 + trunk)
    calls = [
        (plex.normalise, 0, part, table, table.copy()),
        (plex.descend, 0, part, table, table.copy(), True, table),
        (plex.multiply, 0, part, table, *upward[2:], np.ones(plex.scratch_size + 1)),
        (plex.expect, *upward, table),
        (plex.respond, *upward, table.copy()),
        (plex.weigh, *upward[:3], table, table.copy()),
        (plex.update, *upward, table, *np.ones((3, plex.num_slots)), 1, 0, 1),
    ]
    odd, refused = odd_values(rng), 0
    for function, *arguments in calls:
        function(*arguments)
        for place in rng.choices(range(len(arguments)), k=200):
            try:
                function(*arguments[:place], rng.choice(odd), *arguments[place + 1 :])
            except (ValueError, TypeError, IndexError, OverflowError, BufferError):
                refused += 1
    assert refused > 100 * len(calls)
