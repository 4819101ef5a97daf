"""The compiled networks and optimisers, with torch's autograd as the oracle."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
from arena_kernels.learning import heads
from arena_kernels.learning.threads import using_threads
from arena_plugins.trainers.neural.gpu.twins import TorchNetwork, TorchOptimizer

GAME = SimpleNamespace(
    num_features=71,
    num_actions=11,
    num_players=2,
    symmetry=(20, [[9, 0], [1, 2], [5, 4]]),
    permutations=None,
)
DESIGNS = {
    "plain": {"hidden": [64, 64]},
    "odd widths": {"hidden": [7, 100, 33]},
    "wide": {"hidden": [300, 272]},
    "normalised": {"hidden": [20, 21], "layer_norm": True, "scales": np.arange(1, 72)},
    "symmetric": {"hidden": [24, 40, 17], "symmetric": True},
    "symmetric, two views": {"hidden": [48], "symmetric": True, "views": 2},
}


def random_network(design):
    network, rng = arena.Network(GAME, **DESIGNS[design]), np.random.default_rng(1)
    for name, array in network.weights.items():
        array += rng.normal(0, 0.3 if "head" in name or "norm" in name else 0.05, array.shape)
    return network


def random_features(network, rows, density, seed=0):
    rng, shape = np.random.default_rng(seed), (rows, network.kernel.num_features)
    return (rng.normal(size=shape) * (rng.random(shape) < density)).astype(np.float32)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("rows", "density", "threads"), [(1, 0.1, 1), (203, 0.1, 1), (99, 1, 3)])
def test_both_passes_agree_with_torch(design, rows, density, threads):
    network = random_network(design)
    features, module = (
        random_features(network, 50, density),
        TorchNetwork(network, GAME, "cpu").module,
    )
    rng = np.random.default_rng(2)
    chosen, slopes = rng.integers(50, size=rows), rng.normal(size=(rows, 12)).astype(np.float32)
    expected = module.double()(torch.tensor(features[chosen]).double())
    (expected * torch.tensor(slopes)).sum().backward()
    optimizer = arena.Optimizer(network, "adam", momentum=0)
    with using_threads(threads):
        np.testing.assert_allclose(
            optimizer.forward(features, chosen), expected.detach(), atol=2e-5
        )
        optimizer.descend(slopes, 0)
    for number, parameter in enumerate(module.parameters()):
        found = optimizer.state()[f"adam/means/{number}"]
        np.testing.assert_allclose(found, parameter.grad, atol=1e-5 * parameter.grad.abs().max())


@pytest.mark.slow
@pytest.mark.parametrize("lanes", ["4", "8"])
def test_they_do_with_narrower_vectors_too(lanes):
    tests = [f"{__file__}::{name}" for name in ("test_both_passes_agree_with_torch", ALONE, STEPS)]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, env=os.environ | {"ARENA_MAX_LANES": lanes}, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize("design", DESIGNS)
def test_a_rows_outputs_depend_on_neither_its_batch_nor_the_threads(design):
    network = random_network(design)
    sparse, dense = (random_features(network, 150, density) for density in (0.1, 1))
    alone = np.concatenate([network(row[None]) for row in sparse[:5]])
    with using_threads(2):
        among_dense = network(np.concatenate([sparse[:5], dense]))
    with ThreadPoolExecutor(4) as pool:
        for outputs in (among_dense, *pool.map(network, [sparse] * 8)):
            np.testing.assert_array_equal(outputs[:5], alone)


@pytest.mark.parametrize("design", ["plain", "normalised", "symmetric"])
@pytest.mark.parametrize(("kind", "threads"), [("adam", 1), ("soap", 1), ("soap", 3)])
def test_steps_agree_with_torchs_from_its_stored_state(design, kind, threads):
    """Eigenvectors are unstable, so the steps compared are those between two changes of basis."""
    network, rng = random_network(design), np.random.default_rng(3)
    twin = TorchNetwork(network, GAME, "cpu")
    ours, theirs = arena.Optimizer(network, kind, 0.8), TorchOptimizer(twin, kind, 0.8)
    for step in range(1, 32):
        if step == 17:
            network.restore(before := twin.state())
            ours.restore(theirs.state())
        features, targets = random_features(network, 300, 0.3, step), rng.normal(size=(300, 12))
        for optimizer in (theirs, ours)[: 1 + (step > 16)]:
            with using_threads(threads):
                errors = (optimizer.forward(features) - targets) / 300
                optimizer.descend(errors.astype(np.float32), 0.001)
    for name, expected in twin.state().items():
        gap = np.linalg.norm(network.state()[name] - expected)
        assert gap <= 0.02 * np.linalg.norm(expected - before[name]), name
    assert ours.state().keys() == theirs.state().keys()
    for name, expected in theirs.state().items():
        assert np.linalg.norm(ours.state()[name] - expected) <= 0.03 * np.linalg.norm(expected), (
            name
        )


ALONE = test_a_rows_outputs_depend_on_neither_its_batch_nor_the_threads.__name__
STEPS = test_steps_agree_with_torchs_from_its_stored_state.__name__


def test_soaps_bases_are_the_eigenvectors_of_the_gradients_products():
    network = random_network("odd widths")
    optimizer, features = arena.Optimizer(network, momentum=0), random_features(network, 99, 0.5)
    module = TorchNetwork(network, GAME, "cpu").module
    (module(torch.tensor(features)).square().sum() / 2).backward()
    optimizer.descend(optimizer.forward(features), 0.01)
    # After one step, they are the gradient's singular vectors, in which it is diagonal.
    found = np.sort(abs(optimizer.state()["moments/layers.1.weight/mean"]).ravel())[::-1]
    singular = np.linalg.svd(module.layers[1].weight.grad.numpy(), compute_uv=False)
    np.testing.assert_allclose(found[:8], [*singular, 0], atol=1e-3 * singular[0])


def error_after_fitting(kind, inputs, steps):
    network = arena.Network(arena.load_game("kuhn_poker"), [32, 32])
    targets = np.sin(inputs @ np.sin(np.linspace(-1, 1, 33)).reshape(11, 3))
    targets, optimizer = (targets - targets.mean(0)) / targets.std(), arena.Optimizer(network, kind)
    for _ in range(steps):
        errors = optimizer.forward(inputs) - targets
        optimizer.descend(2 * errors / errors.size, 0.01)
    return np.square(errors).mean()


def test_soap_is_far_ahead_of_adam_where_inputs_are_correlated():
    """One fit's last loss varies with the processor's rounding, so several are taken."""
    ratios = []
    for seed in range(4):
        inputs = np.random.default_rng(seed).normal(1, 0.1, (64, 11))
        soap, adam = (error_after_fitting(kind, inputs, 200) for kind in ("soap", "adam"))
        ratios.append(soap / adam)
    assert np.exp(np.mean(np.log(ratios))) < 1 / 3


def test_soap_stays_at_the_fit_with_gradients_of_low_rank():
    assert error_after_fitting("soap", np.eye(11)[:2], 600) < 0.01


def test_a_symmetric_network_treats_the_colours_alike():
    game, rng = arena.load_game("lost_cities"), np.random.default_rng(0)
    network, (block, actions) = arena.Network(game, [8, 8], symmetric=True), game.symmetry
    for array in network.weights.values():
        array[:] = rng.normal(size=array.shape)
    features = rng.random(game.num_features)
    before, after = network(
        [features, np.r_[np.roll(features[: 5 * block], block), features[5 * block :]]]
    )
    np.testing.assert_allclose(after[actions], np.roll(before[actions], 1, 0), rtol=1e-3, atol=1e-2)
    assert not np.allclose(after[actions], before[actions], rtol=1e-3, atol=1e-2)


def board_network(game, **design):
    network, rng = arena.Network(game, [16, 16], symmetric=True, **design), np.random.default_rng(0)
    for array in network.weights.values():
        array[:] = rng.normal(0, 0.3, array.shape)
    return network


@pytest.mark.parametrize(
    ("name", "count"),
    [("phantom_tic_tac_toe", 8), ("dark_hex", 2), ("phantom_tic_tac_toe(abrupt=true)", 8)],
)
def test_a_turned_board_plays_the_same_game(games, name, count):
    game, rng = games(name), np.random.default_rng(0)
    assert len({tuple(actions) for _, actions in game.permutations}) == count
    for places, actions in game.permutations * 20:
        state, image = game.initial_state(), game.initial_state()
        while (seat := state.current_player()) != arena.TERMINAL:
            assert np.array_equal(np.array(image.features(seat))[places], state.features(seat))
            state.apply(move := int(rng.choice(state.legal_actions())))
            image.apply(actions[move])
        assert (image.current_player(), image.returns()) == (arena.TERMINAL, state.returns())


@pytest.mark.parametrize("views", [1, 2])
def test_a_symmetric_networks_outputs_turn_with_the_board(games, views):
    """The rows include the empty board, whose images are all equal, and some dense ones."""
    game = games("phantom_tic_tac_toe")
    network, rng = board_network(game, views=views), np.random.default_rng(1)
    played = arena.Episodes(game, 30).play_together(arena.Network(game).probabilities, 0).features
    features = np.vstack([played, rng.normal(size=(5, 101))])[:, None].repeat(views, axis=1)
    expected = network(features.reshape(len(features), -1))
    for places, actions in game.permutations:
        images = features[..., np.argsort(places)].reshape(len(features), -1)
        np.testing.assert_allclose(network(images)[:, [*actions, 9]], expected, atol=1e-5)
    assert np.ptp(expected[0, :9]) > 0.01


@pytest.mark.parametrize("in_torch", [False, True])
def test_a_symmetric_networks_gradient_is_the_slope_of_its_outputs(games, in_torch):
    game = games("phantom_tic_tac_toe")
    network, rng = board_network(game), np.random.default_rng(1)
    features = arena.Episodes(game, 9).play_together(network.probabilities, 0).features
    rows, slopes = rng.integers(len(features), size=40), rng.normal(size=(40, 10)).astype("f")
    twin = copy.deepcopy(TorchNetwork(network, game, "cpu"))
    optimizer = TorchOptimizer(twin, "adam", 0) if in_torch else arena.Optimizer(network, "adam", 0)
    np.testing.assert_allclose(optimizer.forward(features, rows), twin(features[rows]), atol=1e-5)
    optimizer.descend(slopes, 0)
    # The outputs are linear in the head's weights, so a step of any size gives the slope.
    change, before = rng.normal(size=(10, 16)), network(features[rows])
    network.weights["head.weight"] += change
    expected = ((network(features[rows]) - before) * slopes).sum()
    assert (optimizer.state()["adam/means/4"] * change).sum() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([([0, 1, 2], [0, 1]), ([1, 2, 0], [0, 1])], "any two applied in turn"),
        ([([1, 0, 2], [1, 0])], "include the identity"),
        ([([0, 1], [0, 1])], "an order of its 3 features"),
        ([([0, 1, 1], [0, 1])], "an order of its 3 features"),
        ([([0, 1, 3], [-1, 1])], "an order of its 2 actions"),
    ],
)
def test_permutations_that_are_no_group_are_refused(pairs, cause):
    sizes = {"num_features": 3, "num_actions": 2, "num_players": 1}
    with pytest.raises(arena.ArenaError, match=cause):
        arena.Network(SimpleNamespace(**sizes, symmetry=None, permutations=pairs), symmetric=True)


def test_a_copy_has_the_weights_and_shares_none():
    network = random_network("normalised")
    features = random_features(network, 3, 0.5)
    twins, expected = (
        [copy.deepcopy(network), pickle.loads(pickle.dumps(network))],
        network(features),
    )
    network.weights["head.bias"] += 1
    for twin in twins:
        np.testing.assert_array_equal(twin(features), expected)


def test_what_does_not_fit_is_refused_and_changes_nothing():
    network = random_network("plain")
    optimizer, features, before = arena.Optimizer(network), np.ones((4, 71)), network.state()
    with pytest.raises(ValueError, match="71 features, not 70"):
        network(features[:, 1:])
    with pytest.raises(IndexError, match="no row 4"):
        optimizer.forward(features, [0, 4])
    with pytest.raises(ValueError, match="last forward pass"):
        optimizer.descend(np.ones((4, 12)), 0.1)
    with pytest.raises(arena.ArenaError, match="diverged"):
        optimizer.descend(optimizer.forward(features) * np.nan, 0.1)
    with pytest.raises(arena.ArenaError, match="do not fit"):
        network.restore(random_network("wide").state())
    assert all((array == before[name]).all() for name, array in network.state().items())


@pytest.mark.parametrize("head", [heads.probabilities, heads.match_regrets, heads.best_actions])
def test_a_feature_that_is_not_a_number_gives_no_plausible_policy(head):
    features = np.zeros((1, 71))
    features[0, 9] = np.nan
    assert np.isnan(head(random_network("plain")(features), np.ones((1, 11), bool))).all()
