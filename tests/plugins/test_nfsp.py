import pytest

import arena
from helpers import Boxed


def learner_for(game, **config):
    return arena.load_trainer("nfsp", game, preset="base", config=config)


def pin(learner, response, average):
    """Make each policy of every seat play one action, whatever it learns."""
    for action, owners in ((response, learner.responses), (average, learner.averages)):
        for owner in owners:
            owner.network.weights["head.bias"][action] = 1_000


@pytest.mark.parametrize("mixing", ["step", "episode"])
def test_a_tenth_of_the_steps_are_the_best_responses(mixing):
    metrics = learner_for("matching_pennies(rounds=3)", mixing=mixing, episodes=20_000).advance(1)
    for seat in (0, 1):
        assert metrics[f"steps_seat_{seat}"] == 60_000
        assert metrics[f"pushes_seat_{seat}"] == metrics[f"reservoir_size_seat_{seat}"]
        assert metrics[f"pushes_seat_{seat}"] == pytest.approx(6_000, rel=0.06)


@pytest.mark.parametrize(("mixing", "share"), [("step", 0.1), ("episode", 1)])
def test_only_episode_mixing_keeps_the_best_responses_own_reach(mixing, share):
    learner = learner_for(
        "matching_pennies(rounds=2)", mixing=mixing, episodes=10_000, use_tree=False
    )
    pin(learner, response=1, average=0)
    learner.advance(1)
    features = learner.reservoirs[0].rows["features"]
    own_last_was_the_responses = features[features[:, 2] > 0, 4]
    assert own_last_was_the_responses.mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("mixing", ["step", "episode"])
@pytest.mark.parametrize("kind", ["ppo", "dqn"])
def test_no_average_policy_action_reaches_a_reservoir_or_ppo(mixing, kind, monkeypatch):
    learner = learner_for(
        "rock_paper_scissors(rounds=3)", mixing=mixing, best_response=kind, epsilon=0
    )
    pin(learner, response=2, average=0)
    given = []
    monkeypatch.setattr(learner.responses[0], "update", lambda steps, *_: given.append(steps) or 0)
    metrics = learner.advance(1)
    assert set(learner.reservoirs[0].rows["action"]) == {2}
    assert set(given[0]["action"]) == ({2} if kind == "ppo" else {0, 2})
    assert metrics["response_action_2_seat_0"] == metrics["average_action_0_seat_0"] == 1


def test_each_reservoir_holds_its_own_seats_view(games):
    game = games("kuhn_poker(players=3)")
    learner, tree = learner_for(game, use_tree=False, eta=1), game.tree()
    learner.advance(1)
    for seat, reservoir in enumerate(learner.reservoirs):
        own = set(map(bytes, tree.features[tree.seats == seat]))
        assert set(map(bytes, reservoir.rows["features"])) == own


def test_traversals_meet_the_mixture_and_push_the_response_alone(games):
    config = {"traversals": 1_000, "eta": 0.25, "response_learning_rate": 1e-9}
    learner = arena.load_trainer("nfsp", games("matching_pennies"), config=config)
    pin(learner, response=0, average=1)
    metrics = learner.advance(1)
    for seat, reservoir in enumerate(learner.reservoirs):
        own = {name: each for name, each in metrics.items() if name.endswith(f"_seat_{seat}")}
        assert own[f"pushes_seat_{seat}"] == len(reservoir) == own[f"steps_seat_{seat}"] / 4
        assert own[f"response_action_0_seat_{seat}"] == own[f"average_action_1_seat_{seat}"] == 1
        assert reservoir.totals[:, 1].sum() == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 0.01),
        ({"iterations": None, "config": {"best_response": "ppo"}}, 0.05),
        ({"preset": "kuhn"}, 0.05),
        ({"preset": "base"}, 0.15),
        ({"preset": "base", "config": {"best_response": "dqn", "mixing": "episode"}}, 0.15),
    ],
)
def test_it_converges_on_kuhn(games, options, most):
    policy = arena.train("nfsp", games("kuhn_poker"), **{"iterations": 150} | options)
    assert arena.exploitability(games("kuhn_poker"), policy).exploitability < most  # from 0.458


@pytest.mark.slow
def test_matching_pennies_leaves_a_biased_start(games):
    game = games("matching_pennies")
    learner = arena.load_trainer("nfsp(initial_probabilities=[0.9, 0.1])", game)
    assert game.tree().strategy(learner.policy())[1::2] == pytest.approx([0.9, 0.9])
    learner.advance(250)
    assert game.tree().strategy(learner.policy())[1::2] == pytest.approx([0.5, 0.5], abs=0.05)


def test_the_majority_game_reaches_an_equilibrium_with_a_notice(games, caplog):
    game = games("n_player_matching_pennies(players=3)")
    policy = arena.train("nfsp(initial_probabilities=[0.65, 0.35])", game, iterations=120)
    assert arena.exploitability(game, policy).nash_conv < 3 * 0.05  # from 3 × 0.21
    assert caplog.text.count("approximate NFSP, with no convergence guarantee") == 1


@pytest.mark.slow
def test_it_learns_a_black_box():
    learner = arena.load_trainer(
        "nfsp",
        Boxed(),
        config={"episodes": 48, "eta": 1, "policy_steps": 2, "response_learning_rate": 0.01},
    )
    learner.advance(100)
    tree = arena.load_game("kuhn_poker").tree()
    rows = learner.policy().probabilities(tree.batch())
    # Facing a bet, call with the highest card and fold the lowest.
    assert rows[tree.infosets[1, "p1 2 b"], 1] > 0.75 > 0.35 > rows[tree.infosets[1, "p1 0 b"], 1]


@pytest.mark.parametrize(("push", "pushed"), [(True, {0, 1, 2}), (False, {2})])
def test_dqn_explores_and_may_keep_that_out_of_the_reservoir(push, pushed):
    learner = learner_for(
        "rock_paper_scissors", best_response="dqn", epsilon=0.5, push_exploration=push
    )
    pin(learner, response=2, average=2)
    learner.advance(1)
    assert set(learner.responses[0].replay.rows["action"]) == {0, 1, 2}
    assert set(learner.reservoirs[0].rows["action"]) == pushed
