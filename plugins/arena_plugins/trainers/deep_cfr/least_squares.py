"""Fit a network's output layer by least squares (as in Levine et al. 2017, for DQN).

A few gradient steps leave the advantages some iterations behind their targets. Regret matching on
late advantages goes round in wide cycles, which the average strategy is slow to cancel.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_plugins.trainers.neural.devices import Network
from arena_plugins.trainers.neural.inputs import Rows

RIDGE = 1e-3  # on the change to the weights, for each unit of the samples' weight


def fit_output_layer(network: Network, samples: Rows) -> None:
    """Each action's output is fitted where it is legal. The network is not a symmetric one."""
    state, legal = network.state(), samples["legal"]
    errors = samples["target"] - network(samples["features"])[:, :-1]
    inputs = np.pad(_last_hidden(state, samples), [(0, 0), (0, 1)], constant_values=1).astype(float)
    weights = samples.get("weight", np.ones(len(legal)))
    weighted, ridge = inputs * (weights / weights.sum())[:, None], RIDGE * np.eye(inputs.shape[1])
    for action in np.flatnonzero(legal.any(axis=0)):
        rows = legal[:, action]
        own = weighted[rows].T
        change = np.linalg.solve(own @ inputs[rows] + ridge, own @ errors[rows, action])
        state["head.weight"][action] += change[:-1]
        state["head.bias"][action] += change[-1]
    network.restore(state)


def _last_hidden(state: Rows, samples: Rows) -> NDArray[Any]:
    values = samples["features"] / state.get("scales", 1)
    for k in range(sum(name.startswith("layers") for name in state) // 2):
        values = (values @ state[f"layers.{k}.weight"].T + state[f"layers.{k}.bias"]).clip(0)
    if "norm.weight" in state:
        values -= values.mean(axis=1, keepdims=True)
        values /= np.sqrt(values.var(axis=1, keepdims=True) + 1e-5)
        values = values * state["norm.weight"] + state["norm.bias"]
    return np.asarray(values)
