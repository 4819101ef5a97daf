import subprocess
import sys

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms import cfr, exploitability

import arena
from helpers import NthAgent, RandomAgent, csv_bytes, random_strategy, write, write_bot

GOOFSPIEL = 'openspiel:goofspiel(num_cards=4, imp_info=True, points_order="descending")'


@pytest.mark.parametrize(
    ("spec", "nash_conv"),
    [
        (GOOFSPIEL, 1.416666666667),
        ("openspiel:first_sealed_auction(max_value=4)", 0.467881944444),
        ("openspiel:matrix_rps", 0),
    ],
)
def test_uniform_play_has_open_spiels_nash_conv(spec, nash_conv, games):
    found = arena.exploitability(games(spec), "random")
    assert found.nash_conv == pytest.approx(nash_conv, abs=1e-9)


def test_its_leduc_has_the_figures_of_ours(games):
    ours, theirs = (
        arena.exploitability(games(spec), "random")
        for spec in ("leduc_poker", "openspiel:leduc_poker")
    )
    assert theirs.gains == pytest.approx(ours.gains, abs=1e-9)


@pytest.mark.parametrize("trainer", ["cfr_plus(iterations=20)", "mccfr(iterations=2000)"])
def test_open_spiel_confirms_a_trained_policys_figure(trainer, games):
    game = games(GOOFSPIEL)
    policy = arena.train(trainer, game)
    table, ours = arena.to_openspiel(game, policy), arena.exploitability(game, policy).nash_conv
    assert ours < 0.5
    assert exploitability.nash_conv(table.game, table) == pytest.approx(ours, abs=1e-9)


@pytest.mark.parametrize("spec", ["kuhn_poker(players=3)", "leduc_poker", "liars_dice(sides=3)"])
def test_a_built_in_games_policy_goes_out_and_comes_back(spec, games):
    tree = games(spec).tree()
    strategy = random_strategy(tree, 0)
    table = arena.to_openspiel(tree.game, tree.policy(strategy))
    ours = arena.exploitability(tree.game, tree.policy(strategy)).nash_conv
    assert exploitability.nash_conv(table.game, table) == pytest.approx(ours, abs=1e-9)
    assert tree.strategy(arena.from_openspiel(tree.game, table)) == pytest.approx(strategy)


@pytest.mark.parametrize("spec", ["kuhn_poker", "openspiel:kuhn_poker"])
@pytest.mark.parametrize("solver_class", [cfr.CFRSolver, pyspiel.CFRSolver])
def test_its_policies_enter(spec, solver_class):
    game = pyspiel.load_game("kuhn_poker")
    solver = solver_class(game)
    for _ in range(5):
        solver.evaluate_and_update_policy()
    theirs = solver.average_policy()
    measure = exploitability.nash_conv if solver_class is cfr.CFRSolver else pyspiel.nash_conv
    agents = {"cfr": arena.from_openspiel(spec, theirs), "random": "random"}
    board = arena.round_robin(spec, agents, deals=10).leaderboard().set_index("agent")
    assert board["nash_conv"]["cfr"] == pytest.approx(measure(game, theirs), abs=1e-9)


def test_a_policy_for_the_turn_based_form_enters_too(games):
    game = games(GOOFSPIEL)
    in_turns = pyspiel.convert_to_turn_based(game.inner)
    theirs = policies.TabularPolicy(in_turns).copy_with_noise(
        alpha=1, beta=1, random_state=np.random.RandomState(0)
    )
    found = arena.exploitability(game, arena.from_openspiel(game, theirs))
    assert found.nash_conv == pytest.approx(exploitability.nash_conv(in_turns, theirs), abs=1e-9)


def test_a_policy_for_another_game_is_refused(games):
    theirs = policies.UniformRandomPolicy(pyspiel.load_game("kuhn_poker"))
    with pytest.raises(arena.ArenaError, match=r"kuhn_poker.* is not leduc_poker"):
        arena.from_openspiel(games("leduc_poker"), theirs)


def test_the_second_seat_does_not_see_a_simultaneous_move(games):
    seen = []
    for move in (0, 3):
        state = games(GOOFSPIEL).initial_state()
        state.apply(move)
        obs = state.observe(1)
        seen.append((obs.key, obs.view, obs.features.tolist(), obs.legal_actions))
    assert seen[0] == seen[1]


def test_parameters_hold_in_workers_and_entrants_processes(tmp_path):
    game = "openspiel:repeated_game(stage_game='matrix_rps()', num_repetitions=30)"
    bots = [write_bot(tmp_path / f"bot{k}.py", f"return {k}") for k in (0, 1)]
    results = arena.round_robin(game, bots, deals=3, workers=2, out="apart")
    arena.round_robin(game, bots, deals=3, workers=1, in_process=True, out="together")
    assert results.leaderboard()["mean_return"].tolist() == [30, -30]
    assert csv_bytes("apart") == csv_bytes("together")


@pytest.mark.parametrize("name", ["connect_four", "pig(winscore=10)", "python_kuhn_poker", "tarok"])
def test_games_of_each_kind_play(name):
    results = arena.round_robin(f"openspiel:{name}", [RandomAgent, "random"], deals=1)
    assert results.faults().empty
    assert results.games()["return"].abs().max() > 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("goofspeil", 'Did you mean "goofspiel"'),
        ("goofspiel(numcards=3)", 'Did you mean "num_cards"'),
        ("goofspiel(num_cards=four)", "num_cards must be like 13"),
        ("mfg_crowd_modelling", "mean-field"),
        ("pig", "no information states"),
        ("negotiation", "draws its own chance"),
        ("chess", "past the limit"),
    ],
)
def test_refusals_name_the_cause(spec, message):
    with pytest.raises(arena.ArenaError, match=message):
        arena.exploitability(f"openspiel:{spec}", "random")


def test_a_spec_has_one_spelling():
    game = arena.load_game("OpenSpiel:Kuhn_Poker(Players=2)")
    assert game.spec == "openspiel:kuhn_poker(players=2)"


def test_an_option_that_equals_its_listed_default_is_passed_on():
    assert arena.load_game("openspiel:hex(board_size=5, num_rows=11)").num_actions == 55


def test_a_cpp_policy_for_a_simultaneous_game_enters():
    in_turns = pyspiel.load_game_as_turn_based("matrix_rps")
    policy = arena.from_openspiel("openspiel:matrix_rps", pyspiel.UniformRandomPolicy(in_turns))
    assert arena.exploitability("openspiel:matrix_rps", policy).nash_conv == pytest.approx(0)


@pytest.mark.parametrize("name", ["negotiation", "tarok"])
def test_a_game_that_draws_its_own_chance_deals_from_the_runs_seed(name):
    def first_keys(seed):
        keys = []

        class Spy(NthAgent):
            def reset(self, *arguments):
                self.first = True

            def act(self, obs):
                if self.first and obs.seat == 0:
                    keys.append(obs.key)
                self.first = False
                return super().act(obs)

        arena.round_robin(f"openspiel:{name}", {"a": Spy(-1), "b": Spy(-1)}, deals=3, seed=seed)
        return keys

    keys, other = first_keys(0), first_keys(1)
    assert keys == keys[:3] * (len(keys) // 3) == first_keys(0)
    assert len({*keys, *other}) == 6


@pytest.mark.parametrize("labels", [("l", "r"), ("", ""), ("x", "x")])
def test_a_gambit_files_moves_are_told_apart_by_position(labels, tmp_path):
    text = """\
        EFG 2 R "t" {{ "A" "B" }}
        ""

        p "" 1 1 "" {{ "{}" "{}" }} 0
        t "" 1 "" {{ 3, -3 }}
        t "" 2 "" {{ -1, 1 }}
    """
    write(tmp_path / "g.efg", text.format(*labels))
    found = arena.exploitability('openspiel:efg_game(filename="g.efg")', "random")
    assert (found.nash_conv, list(found.returns)) == (3 - 1, [1, -1])


USERS_GAME = """
    import pyspiel
    from open_spiel.python.games import kuhn_poker as kuhn

    T = kuhn._GAME_TYPE
    TYPE = pyspiel.GameType(
        "mine", "Mine", T.dynamics, T.chance_mode, T.information, T.utility, T.reward_model,
        2, 2, True, True, True, True,
    )

    class Mine(kuhn.KuhnPokerGame):
        def __init__(self, params=None):
            pyspiel.Game.__init__(self, TYPE, kuhn._GAME_INFO, params or {})

    pyspiel.register_game(TYPE, Mine)
"""


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["openspiel:mine", "openspiel:mygame.py:mine"])
def test_a_game_that_the_user_registered_plays_with_isolated_entrants(spec, tmp_path):
    write(tmp_path / "mygame.py", USERS_GAME)
    write_bot(
        tmp_path / "bet.py", "return int(os.getpid() != int(os.environ['MAIN']))", "import os"
    )
    write_bot(tmp_path / "fold.py", "return 0")
    script = f"""
        import arena, os
        os.environ["MAIN"] = str(os.getpid())
        {"import mygame" * (".py" not in spec)}
        results = arena.round_robin("{spec}", ["bet.py", "fold.py"], deals=4, workers=1, raw=True)
        print(len(results.faults()), *results.leaderboard()["mean_return"])
    """
    command = [sys.executable, write(tmp_path / "main.py", script)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "1.0", "-1.0"], done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "goofspiel(num_cards=3,imp_info=True,points_order=descending)",
        "turn_based_simultaneous_game(game=goofspiel(num_cards=3,imp_info=True))",
        "universal_poker(betting=limit,blind=50 100,numPlayers=2,raiseSize=100 100)",
        "tiny_hanabi",
    ],
)
def test_openspiels_own_strings_and_objects_give_its_game(text):
    theirs = pyspiel.load_game(text)
    loaded = [arena.load_game(given) for given in (text, f"openspiel:{text}", theirs)]
    loaded.append(arena.load_game(loaded[-1].loaded_from.address))
    for game in loaded:
        assert game.inner.get_parameters() == theirs.get_parameters()


def test_a_matrix_made_in_python_keeps_its_payoffs_under_a_registered_name():
    rows = [[3, 0], [0, 1]]
    columns = (-np.array(rows)).tolist()
    inner = pyspiel.create_matrix_game("matrix_mp", "mine", ["a", "b"], ["a", "b"], rows, columns)
    assert list(arena.expected_returns(inner, ["random", "random"])) == pytest.approx([1, -1])


@pytest.mark.parametrize("name", ["leduc_poker", "tic_tac_toe", "pig(winscore=6)", "cliff_walking"])
def test_rollouts_without_keys_take_the_same_steps_as_those_with(name):
    game = arena.load_game(f"openspiel:{name}")

    def uniform(turn):
        return turn.legal / turn.legal.sum(axis=1, keepdims=True)

    assert type(game.states(keys=False)) is not type(game.states())
    direct, wrapped = (
        arena.Episodes(game, 30, opponent=opponent).play(uniform, 0)[0]
        for opponent in (None, "random")
    )
    for part in ("features", "legal", "actions", "rewards"):
        np.testing.assert_array_equal(getattr(direct, part), getattr(wrapped, part))
