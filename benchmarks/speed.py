"""Our solvers and tournaments beside OpenSpiel and LiteEFG: `make bench`."""

import os
import random
import tempfile
from functools import partial
from importlib import import_module

import arena
from benchmarks.timing import Race, in_fresh_process, name_filter, run_races, seconds


def our_iterations(trainer: str, game: str, count: int) -> float:
    learner = arena.load_trainer(trainer, game)
    return seconds(lambda: learner.advance(count), count)


def open_spiel_cfr_plus(game: str, count: int) -> float:
    import pyspiel

    solver = pyspiel.CFRPlusSolver(pyspiel.load_game(game))
    return seconds(lambda: [solver.evaluate_and_update_policy() for _ in range(count)], count)


def open_spiel_external_sampling(count: int = 4_000) -> float:
    import pyspiel

    solver = pyspiel.ExternalSamplingMCCFRSolver(pyspiel.load_game("leduc_poker"))
    return seconds(lambda: [solver.run_iteration() for _ in range(count)], count)


def our_cold_exploitability(game: str, repeats: int) -> float:
    arena.exploitability("kuhn_poker", "random")  # imports
    return seconds(lambda: arena.exploitability(game, "random"), repeats=repeats)


def open_spiel_exploitability() -> float:
    import pyspiel

    game = pyspiel.load_game("liars_dice")
    return seconds(lambda: pyspiel.exploitability(game, pyspiel.UniformPolicy()), repeats=1)


def our_warm_exploitability() -> float:
    game = arena.load_game("liars_dice")
    policy = arena.train("cfr_plus", game, iterations=1)
    return seconds(lambda: arena.exploitability(game, policy), repeats=21)


def lite_efg_exploitability() -> float:
    import LiteEFG
    import pyspiel
    from LiteEFG.baselines import CFRplus

    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # it writes the game's tree there
        env = LiteEFG.OpenSpielEnv(pyspiel.load_game("liars_dice"))
    graph = CFRplus.graph()
    env.set_graph(graph)
    graph.update_graph(env)
    env.update_strategy(graph.current_strategy())
    return seconds(lambda: env.exploitability(graph.current_strategy(), "avg-iterate"), repeats=21)


def our_tournament(agents: dict[str, object], deals: int) -> float:
    """From the call to the CSV files."""
    import_module("arena.tournament.round_robin")

    def run() -> None:
        with tempfile.TemporaryDirectory() as out:
            arena.round_robin("leduc_poker", agents, deals=deals, workers=1, out=out, questions=0)

    return seconds(run, 2 * deals)


def open_spiel_bots(games: int = 50_000) -> float:
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(2)]

    def run() -> None:
        for seed in range(games):
            pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)

    return seconds(run, games)


class PlainAgent(arena.Agent):
    def act(self, obs: arena.Observation) -> int:
        return random.choice(obs.legal_actions)


def open_spiel_loop(games: int = 30_000) -> float:
    """The same choices, with no agents, checks or records. Leduc's chance is uniform."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")

    def run() -> None:
        for _ in range(games):
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    state.apply_action(random.choice(state.chance_outcomes())[0])
                else:
                    state.apply_action(random.choice(state.legal_actions()))
            state.returns()

    return seconds(run, games)


RACES = [
    Race(
        "CFR+ iteration, Leduc",
        partial(our_iterations, "cfr_plus", "leduc_poker", 5_000),
        "OpenSpiel C++",
        partial(open_spiel_cfr_plus, "leduc_poker", 10),
    ),
    Race(
        "CFR+ iteration, liar's dice",
        partial(our_iterations, "cfr_plus", "liars_dice", 200),
        "OpenSpiel C++",
        partial(open_spiel_cfr_plus, "liars_dice", 1),
    ),
    Race(
        "External-sampling iteration, Leduc",
        partial(our_iterations, "mccfr", "leduc_poker", 200_000),
        "OpenSpiel C++",
        open_spiel_external_sampling,
    ),
    Race(
        "Exploitability from cold, liar's dice",
        partial(our_cold_exploitability, "liars_dice", 5),
        "OpenSpiel C++",
        open_spiel_exploitability,
    ),
    Race(
        "Exploitability on a built tree, liar's dice",
        our_warm_exploitability,
        "LiteEFG",
        lite_efg_exploitability,
    ),
    Race(
        "Tournament game between policies, Leduc",
        partial(our_tournament, {"a": "random", "b": "random"}, 1_000_000),
        "`evaluate_bots`",
        open_spiel_bots,
    ),
    Race(
        "Tournament game between Python agents, Leduc",
        partial(our_tournament, {"a": PlainAgent, "b": PlainAgent}, 30_000),
        "Python loop over OpenSpiel",
        open_spiel_loop,
    ),
]


def main() -> None:
    wanted = name_filter(__doc__)
    run_races([race for race in RACES if wanted(race.work)], rounds=5)
    if wanted(work := "NashConv of three-player Leduc from cold"):
        cold = partial(our_cold_exploitability, "leduc_poker(players=3)", 1)
        time, memory = in_fresh_process(cold)
        print(f"\n{work}: {time:.2f} s, and {memory:.0f} MB at the peak.")


if __name__ == "__main__":
    main()
