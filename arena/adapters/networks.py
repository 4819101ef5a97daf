"""Networks, compiled or in torch, as a trainer's policy and as a checkpoint's arrays.

Whoever has a torch module has imported torch, so this module does not.
"""

import copy
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from arena.core.agents import InvalidProbabilitiesError, Policy
from arena.core.observation import ObservationBatch
from arena.support.arrays import FloatArray, Tensors
from arena.training.network import Network
from arena.training.optimizer import Optimizer
from arena_kernels.errors import ArenaError
from arena_kernels.learning.heads import probabilities

LAYOUT = "layout"  # the array that holds a state's other values, as JSON
ROUNDING = 1e-4  # how far from 1 the sum of probabilities in single precision may be


class NetworkPolicy(Policy):
    """A frozen copy of one network for all seats, or of a list with one for each.

    A network maps features [B, F] to logits [B, A]; further columns, such as a value, are ignored.
    `head(outputs, legal)` may turn them into probabilities otherwise. It runs on one CPU thread,
    so its answers repeat.
    """

    def __init__(self, networks: Any, head: Callable[[Any, Any], Any] | None = None) -> None:
        nn = getattr(sys.modules.get("torch"), "nn", None)
        self._by_seat = isinstance(networks, (list, tuple, nn.ModuleList) if nn else (list, tuple))
        each = list(networks) if self._by_seat else [networks]
        self._compiled = bool(each) and all(isinstance(one, Network) for one in each)
        if self._compiled:
            self.networks: Any = copy.deepcopy(each if self._by_seat else networks)
        elif nn and all(isinstance(one, nn.Module) for one in each):
            module = nn.ModuleList(each) if self._by_seat else networks
            self.networks = copy.deepcopy(module).cpu().eval()
        else:
            raise ArenaError(
                f"expected an arena.Network, a torch module or a list of either, not {networks!r}"
            )
        self._head = head or (probabilities if self._compiled else _softmax)

    def probabilities(self, batch: ObservationBatch) -> FloatArray:
        rows, seats = np.empty(batch.legal.shape), np.unique(batch.seats).tolist()
        answer = self._compiled_answer if self._compiled else self._torch_answer
        for seat in seats:
            own = batch.seats == seat if len(seats) > 1 else slice(None)
            network = self.networks[seat] if self._by_seat else self.networks
            rows[own] = answer(network, batch.features[own], batch.legal[own])
        return rows

    def _compiled_answer(self, network: Network, features: Any, legal: Any) -> Any:
        rows = np.asarray(self._head(network(features), np.ascontiguousarray(legal)), float)
        sums = rows.sum(axis=1, keepdims=True)
        return rows / np.where(abs(sums - 1) < ROUNDING, sums, 1)

    def _torch_answer(self, network: Any, features: Any, legal: Any) -> Any:
        torch = sys.modules["torch"]
        with _one_thread(torch), torch.inference_mode():
            outputs = network(torch.tensor(features))
            outputs = outputs.double() if torch.is_tensor(outputs) else outputs
            return self._head(outputs, torch.tensor(legal))


def _softmax(outputs: Any, legal: Any) -> Any:
    logits = outputs[0].double() if isinstance(outputs, tuple | list) else outputs
    if logits.ndim != 2 or logits.shape[1] < legal.shape[1]:
        raise InvalidProbabilitiesError(
            f"the network must give the shape {tuple(legal.shape)}, not {tuple(logits.shape)}"
        )
    return logits[:, : legal.shape[1]].masked_fill(~legal, -np.inf).softmax(dim=1)


@contextmanager
def _one_thread(torch: Any) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def weights_of(owner: Any) -> Tensors:
    """Copies of a module's or an optimiser's state, or of those in a dict or list, as arrays."""
    if isinstance(owner, Network | Optimizer):
        return owner.state()
    if isinstance(owner, list | tuple):
        parts = map(weights_of, owner)
        return {
            f"{k}.{name}": array for k, part in enumerate(parts) for name, array in part.items()
        }
    if isinstance(owner, Mapping):
        return {f"{k}/{name}": array for k in owner for name, array in weights_of(owner[k]).items()}
    torch, state, arrays = sys.modules["torch"], owner.state_dict(), dict[str, Any]()
    if all(map(torch.is_tensor, state.values())):
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}

    def packed(value: Any) -> Any:
        if torch.is_tensor(value):
            arrays[str(len(arrays))] = value.cpu().numpy().copy()
            return {"array": str(len(arrays) - 1)}
        if isinstance(value, dict):
            return {"dict": [[key, packed(each)] for key, each in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": list(map(packed, value))}
        return list(map(packed, value)) if isinstance(value, list) else value

    layout = np.frombuffer(json.dumps(packed(state)).encode(), np.uint8)
    return arrays | {LAYOUT: layout}


def load_weights(owner: Any, arrays: Tensors) -> Any:
    """The reverse of `weights_of`, in place. Returns `owner`."""
    if isinstance(owner, Network | Optimizer):
        owner.restore(arrays)
        return owner
    if isinstance(owner, Mapping | list | tuple):
        is_dict = isinstance(owner, Mapping)
        for key, part in owner.items() if isinstance(owner, Mapping) else enumerate(owner):
            prefix = f"{key}/" if is_dict else f"{key}."
            own = (name for name in arrays if name.startswith(prefix))
            load_weights(part, {name.removeprefix(prefix): arrays[name] for name in own})
        return owner
    tensors = {name: sys.modules["torch"].tensor(array) for name, array in arrays.items()}

    def unpacked(value: dict[str, Any]) -> Any:
        ((kind, content),) = value.items()
        return (
            tensors[content] if kind == "array" else {"dict": dict, "tuple": tuple}[kind](content)
        )

    is_nested = LAYOUT in arrays and LAYOUT not in owner.state_dict()
    owner.load_state_dict(
        json.loads(arrays[LAYOUT].tobytes(), object_hook=unpacked) if is_nested else tensors
    )
    return owner
