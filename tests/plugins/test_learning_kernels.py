"""The compiled losses, heads and row copies that the neural trainers use."""

import numpy as np
import pytest
import torch

from arena_kernels.learning import heads, losses
from arena_kernels.learning.rows import RowLog, copy_rows
from arena_kernels.learning.threads import using_threads
from arena_kernels.learning.traces import link, sums_before, traces


def ppo_loss(outputs, logs, s):
    taken = s["action"][:, None]
    ratio = (logs.gather(1, taken) - s["outputs"].gather(1, taken))[:, 0].exp()
    gain = torch.minimum(ratio * s["advantage"], ratio.clamp(0.8, 1.2) * s["advantage"])
    chances = logs.exp() * s["legal"]
    magnet, proximal = ((chances * (logs - s[k][:, :-1])).sum(1) for k in ("magnet", "outputs"))
    value = (outputs[:, -1] - s["value"]).square()
    return (
        0.5 * value - gain + 0.3 * magnet + 0.7 * proximal - 0.1 * logs.sum(1) / s["legal"].sum(1)
    )


def make_ppo(samples):
    return losses.PpoLoss(
        samples, clip=0.2, value_weight=0.5, entropy=0.3, barrier=0.1, proximal=0.7
    )


def taken(values, s):
    return values.gather(1, s["action"][:, None])[:, 0]


LOSSES = {
    "squared": (
        losses.SquaredError,
        False,
        lambda out, logs, s: ((out[:, :-1] - s["target"]).square() * s["legal"]).sum(1),
    ),
    "action": (
        losses.ActionError,
        True,
        lambda out, logs, s: (taken(out, s) + out[:, -1] - s["target"]).square(),
    ),
    "distribution": (losses.CrossEntropy, False, lambda out, logs, s: -(s["target"] * logs).sum(1)),
    "likelihood": (losses.CrossEntropy, True, lambda out, logs, s: -taken(logs, s)),
    "squared, with a value": (
        losses.SquaredError,
        False,
        lambda out, logs, s: LOSSES["squared"][2](out, logs, s) + (out[:, -1] - s["value"]) ** 2,
    ),
    "action, with a value": (
        losses.ActionError,
        True,
        lambda out, logs, s: (taken(out, s) - s["target"]) ** 2 + (out[:, -1] - s["value"]) ** 2,
    ),
    "ppo, with a value": (make_ppo, True, ppo_loss),
}


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("actions", "placed"), [(3, False), (77, False), (13, True)])
def test_a_loss_and_its_gradient_agree_with_torch(name, actions, placed):
    (make, by_action, oracle), rng = LOSSES[name], np.random.default_rng(0)

    def normal(*shape):
        return rng.normal(size=shape).astype(np.float32)

    legal, action = rng.random((90, actions)) < 0.4, rng.integers(actions, size=90)
    legal[np.arange(90), action] = True
    samples = {"legal": legal, "weight": rng.random(90), "advantage": normal(90)}
    samples |= {"outputs": normal(90, actions + 1), "magnet": normal(90, actions + 1)}
    heads.probabilities(samples["outputs"], legal)
    samples["target"] = normal(90) if by_action else heads.probabilities(normal(90, actions), legal)
    samples |= {"action": action} if by_action else {}
    samples |= {"value": normal(90)} if "with a value" in name else {}
    chosen, places = rng.integers(90, size=200), rng.integers(20, size=200) if placed else None
    outputs = normal(20 if placed else 200, actions + 1)
    with using_threads(2):
        value, gradient = make(samples)(outputs, chosen, places)
    leaf = torch.tensor(outputs, dtype=torch.double, requires_grad=True)
    own, rows = (
        {k: torch.tensor(v[chosen]) for k, v in samples.items()},
        leaf[places] if placed else leaf,
    )
    logs = (
        rows[:, :-1]
        .masked_fill(~own["legal"], -np.inf)
        .log_softmax(1)
        .masked_fill(~own["legal"], 0)
    )
    expected = (oracle(rows, logs, own) * own["weight"]).sum() / own["weight"].sum()
    expected.backward()
    assert value == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, leaf.grad, atol=1e-6)


def test_illegal_actions_are_masked_before_the_softmax():
    outputs, legal = np.float32([[1000, -1000, -1000, 0]]), np.array([[False, True, True]])
    assert heads.probabilities(outputs, legal).tolist() == [[0, 0.5, 0.5]]
    assert outputs[0, 1:] == pytest.approx([np.log(0.5), np.log(0.5), 0], abs=1e-4)


def test_regret_matching_falls_back_to_the_best_legal_action():
    outputs = np.float32([[3, 1, 9, 0], [-2, -1, 9, 0], [0, 0, 0, 0]])
    found = heads.match_regrets(outputs, np.array([[True, True, False]] * 3))
    assert found.tolist() == [[0.75, 0.25, 0], [0, 1, 0], [0.5, 0.5, 0]]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_sampling_inverts_the_cdf_and_marks_rows_that_are_no_distribution(kind):
    good, legal = [0.25, 0, 0.75, 0], [True, True, True, False]
    bad = [
        [0.5, 0, 0, 0.5],
        [1.5, -0.5, 0, 0],
        [0.5, 0, 0.4, 0],
        [np.nan, 1, 0, 0],
        [1, 0, 0, np.nan],
    ]
    draws = np.array([0, 0.2499, 0.25, 1 - 1e-16, *[0.5] * 5])
    actions, chances = heads.sample_actions(kind([good] * 4 + bad), np.array([legal] * 9), draws)
    assert actions.tolist() == [0, 0, 2, 2, *[-1] * 5]
    assert chances[:4].tolist() == [0.25, 0.25, 0.75, 0.75]


def test_sums_along_episodes():
    following, values = link(np.array([0, 1, 0, 0, 1]), 2), np.float32([1, 2, 4, 8, 16])
    assert following.tolist() == [2, 4, 3, -1, -1]
    assert traces(values, following, np.float32([9, 9, 0.5, 0.5, 0.5])).tolist() == [
        1 + 2 + 2,
        2 + 8,
        4 + 4,
        8,
        16,
    ]
    assert sums_before(values, following).tolist() == [0, 0, 1, 5, 2]


def test_a_log_never_writes_over_rows_that_somebody_still_has():
    log, kept = RowLog(), []
    for first in range(4):
        for part in np.split(np.arange(first, first + 60), [1, 5]):
            log.append({"number": part, "name": part.astype(object)}, np.arange(len(part)))
        kept.append({name: array[10:] for name, array in log.take().items()})
    for first, rows in enumerate(kept):
        assert rows["number"].tolist() == rows["name"].tolist() == [*range(first + 10, first + 60)]


def test_rows_are_copied_as_numpy_does_it():
    rng = np.random.default_rng(0)
    source, found, expected = rng.random((500, 40)), *np.zeros((2, 700, 40))
    places, chosen = rng.permutation(700)[:600], rng.integers(500, size=600)
    expected[places] = source[chosen]
    with using_threads(3):
        copy_rows(found, places, source, chosen)
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(IndexError, match="no row 700"):
        copy_rows(found, np.array([700]), source[:1], None)
