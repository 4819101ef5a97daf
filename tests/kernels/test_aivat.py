import itertools

import numpy as np
import pytest

import arena
from arena_kernels.exact.node_values import action_values
from arena_kernels.sampling.aivat import control_variates
from helpers import random_strategy


def endings(tree, strategy, stop=lambda state: False):
    """Every way that a game can end, by a walk over states: its moves, chance and returns."""
    pending = [(tree.game.initial_state(), [], 1.0)]
    while pending:
        state, moves, chance = pending.pop()
        seat = state.current_player()
        if seat == arena.TERMINAL or stop(state):
            yield moves, chance, state.returns()
            continue
        if seat == arena.CHANCE:
            options = state.chance_outcomes()
        else:
            first = tree.starts[tree.infosets[seat, state.key(seat)]]
            options = zip(state.legal_actions(), strategy[first:], strict=False)
        for move, odds in options:
            child = state.clone()
            child.apply(move)
            pending.append((child, [*moves, move], chance * odds))


def variates_of(tree, assumed, known, games):
    moves = np.array([move for game in games for move in game], np.int32)
    return control_variates(
        tree.flat, assumed, known, moves, np.array(list(map(len, games)), np.int32)
    )


def mixed(tree, known, ours, theirs):
    strategy = theirs.copy()
    for seat in np.flatnonzero(known):
        strategy[tree.slots(seat)] = ours[tree.slots(seat)]
    return strategy


@pytest.mark.parametrize(
    ("spec", "known"),
    [("leduc_poker", known) for known in [(1, 0), (0, 1), (0, 0)]]
    + [("kuhn_poker(players=3)", known) for known in itertools.product((0, 1), repeat=3)],
)
def test_the_control_variate_averages_to_zero_whatever_the_unknown_seats_play(spec, known, games):
    tree = games(spec).tree()
    assumed = random_strategy(tree, 0)
    true = mixed(tree, known, assumed, random_strategy(tree, 1))
    played, chances, returns = zip(*endings(tree, true), strict=True)
    found = variates_of(tree, assumed, known, played)
    assert np.dot(chances, found) == pytest.approx(np.zeros(len(known)), abs=1e-12)
    assert (
        np.dot(chances, np.square(returns - found)).sum()
        < np.dot(chances, np.square(returns)).sum()
    )


def test_it_averages_to_zero_when_faults_cut_games_short(games):
    tree = games("leduc_poker").tree()
    assumed = random_strategy(tree, 0)
    true = mixed(tree, (1, 0), assumed, random_strategy(tree, 1))

    def faults(state):
        return state.current_player() == 1 and state.view(1).board_rank == state.view(1).rank

    played, chances, _ = zip(*endings(tree, true, faults), strict=True)
    mean = np.dot(chances, variates_of(tree, assumed, (1, 0), played))
    assert mean == pytest.approx([0, 0], abs=1e-12)


def test_with_every_seat_known_all_but_the_expectation_is_control_variates(games):
    tree = games("kuhn_poker").tree()
    strategy = random_strategy(tree, 0)
    played, chances, returns = zip(*endings(tree, strategy), strict=True)
    rest = returns - variates_of(tree, strategy, (1, 1), played)
    assert rest == pytest.approx(np.tile(np.dot(chances, returns), (len(played), 1)))


def test_action_values_give_the_effect_of_changing_one_information_set(games):
    tree = games("kuhn_poker").tree()
    before, other = random_strategy(tree, 0), random_strategy(tree, 1)
    values = action_values(tree.flat, before)
    for infoset, seat in enumerate(tree.seats):
        slots, after = slice(*tree.starts[infoset : infoset + 2]), before.copy()
        after[slots] = other[slots]
        old, new = (
            arena.expected_returns(tree.game, tree.policy(s))[seat] for s in (before, after)
        )
        assert (after - before) @ values == pytest.approx(new - old)


@pytest.mark.parametrize(("moves", "lengths"), [([7], [1]), ([0], [2]), ([0], [-1]), ([0], [1])])
def test_games_that_are_not_in_the_tree_are_refused(moves, lengths, games):
    tree = games("kuhn_poker").tree()
    with pytest.raises(ValueError, match=r"tree|fit|unknown seat"):
        control_variates(
            tree.flat, np.ones(tree.num_slots), (0, 0), np.int32(moves), np.int32(lengths)
        )
