"""A torch module or a plain function as an entrant."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from arena.core.agents import Agent, FunctionAgent, InvalidProbabilitiesError, Policy
from arena.core.observation import ObservationBatch
from arena.support.arrays import Features, FloatArray
from arena_kernels.errors import ArenaError

Output = Literal["logits", "probabilities", "values", "action"]


def as_entrant(model: Callable[[Any], Any], *, output: Output) -> Agent:
    """`model` maps features [B, F] to [B, A], and the result is a `Policy`.

    Illegal actions are masked out. Then `logits` go through a softmax, `probabilities` are
    rescaled, and the best of `values` is played. With `output="action"`, it maps one observation to
    an action, and the result is an `Agent`. A torch module is copied, to the CPU and in eval mode.
    """
    if output not in get_args(Output):
        raise ArenaError(f"output must be one of {', '.join(get_args(Output))}, not {output!r}")
    if not callable(model):
        raise ArenaError(f"a model is a function or a torch module, not {model!r}")
    if output == "action":
        return FunctionAgent(model)
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    if torch and isinstance(model, torch.nn.Module):
        model = partial(_run_module, copy.deepcopy(model).cpu().float().eval())
    return ModelPolicy(model, output)


def _run_module(module: Any, features: Features) -> Any:
    torch = sys.modules["torch"]
    with torch.inference_mode():
        return module(torch.from_numpy(features))


class ModelPolicy(Policy):
    def __init__(self, model: Callable[[Features], Any], output: Output) -> None:
        self._model, self._output = model, output

    def probabilities(self, batch: ObservationBatch) -> FloatArray:
        answer = self._model(batch.features)
        rows = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer, float)
        if rows.shape != batch.legal.shape:
            raise InvalidProbabilitiesError(
                f"the model must give the shape {batch.legal.shape}, not {rows.shape}"
            )
        with np.errstate(invalid="ignore"):  # NaN is refused later, with its information set
            if self._output == "probabilities":
                if rows.min() < 0:
                    raise InvalidProbabilitiesError("the model gave a negative probability")
                weights = np.where(batch.legal, rows, 0)
            else:
                rows = np.where(batch.legal, rows, -np.inf)
                below = rows - rows.max(axis=1, keepdims=True)
                weights = np.exp(below) if self._output == "logits" else below == 0
            chances: FloatArray = weights / weights.sum(axis=1, keepdims=True)
        return chances
