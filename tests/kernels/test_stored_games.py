"""Games straight through a tree, and the bytes that are stored for them."""

import struct

import numpy as np
import pytest

import arena
from arena.play.blocks import into_blocks, read_games
from arena_kernels.sampling.packing import pack_blocks
from arena_kernels.sampling.rollouts import SingleRollout
from arena_kernels.sampling.tree_games import play_tree


@pytest.mark.parametrize("spec", ["leduc_poker", "kuhn_poker(players=3)", "liars_dice"])
@pytest.mark.parametrize("count", [1, 700])
def test_a_tree_gives_the_games_that_the_rules_give_one_by_one(spec, count):
    game, rng = arena.load_game(spec), np.random.default_rng(0)
    tree, seats = game.tree(), range(game.num_players)
    strategy = tree.normalised(rng.random(tree.num_slots) * (rng.random(tree.num_slots) < 0.6))
    streams, first = [7, *seats], 2**40
    rollout = SingleRollout(game.states(), streams, tree.flat, strategy, seats)
    for deal in range(first, first + count):
        rollout.deal(deal)
        rollout.keep(0)
    found = play_tree(tree.flat, strategy, streams, first, count)
    assert [each.tolist() for each in found] == [each.tolist() for each in rollout.kept_games()]


def test_small_numbers_take_a_byte_each_and_a_missing_game_is_zeros():
    whole, short = ([[-128, 127], [1, 2]], [255, 0, 3], [2, 1]), ([[3, 4]], [9], [1])
    returns = struct.pack("12b", -128, 1, 0, 127, 2, 0, 3, 0, 0, 4, 0, 0)
    assert pack_blocks([whole, short], 2, 3) == [(2, returns, b"\2\1\1\0", b"\xff\0\3\x09")]


@pytest.mark.parametrize("paid", [128, -129, 0.5, 1e300])
def test_one_large_number_widens_its_own_array_in_its_own_block(paid):
    first, second = pack_blocks([([[1], [paid]], [256, *[1] * 256], [1, 256])], 2, 1)
    assert first == (1, b"\1", b"\1", struct.pack("<I", 256))
    assert second == (1, struct.pack("<d", paid), struct.pack("<I", 256), b"\1" * 256)


def test_blocks_of_both_widths_are_read_as_they_were_played():
    rng = np.random.default_rng(0)
    returns, lengths = rng.integers(-9, 9, (250, 2)).astype(float), rng.integers(0, 5, 250)
    returns[150], moves = 0.25, rng.integers(0, 257, lengths.sum())
    blocks = into_blocks(range(300, 550), [(returns, moves, lengths)])
    assert [(each.number, each.deals) for each in blocks] == [(3, 100), (4, 100), (5, 50)]
    parts = zip(*(read_games(each, [("a", "b")])[0] for each in blocks), strict=True)
    for found, played in zip(parts, (returns, moves, lengths), strict=True):
        assert np.array_equal(np.concatenate(found), played)


@pytest.mark.parametrize("lengths", [[3], [-1]])
def test_lengths_that_do_not_fit_the_moves_are_refused(lengths):
    with pytest.raises(ValueError, match="do not fit"):
        pack_blocks([([[0]], [1, 2], lengths)], 1, 100)
