"""The default kernel set."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.exact.sequence_form import SequenceForm

Floats = NDArray[np.float64]

_forms: WeakKeyDictionary[object, SequenceForm] = WeakKeyDictionary()


def _form(tree: arena.Tree) -> SequenceForm:
    if tree not in _forms:
        _forms[tree] = SequenceForm(tree.flat)
    return _forms[tree]


class CythonKernels(arena.KernelSet):
    """Compiled passes over the sequence form; the default."""

    def expected_returns(self, tree: arena.Tree, strategy: Floats) -> Floats:
        return _form(tree).expected_returns(strategy)

    def best_responses(self, tree: arena.Tree, strategy: Floats) -> tuple[Floats, Floats]:
        return _form(tree).best_responses(strategy)

    def update_regrets(
        self, tree: arena.Tree, regrets: Floats, average: Floats, schedule: Floats
    ) -> None:
        _form(tree).update_regrets(regrets, average, schedule)


@arena.hookimpl
def arena_register_kernels(register: Callable[..., None]) -> None:
    register("cython", CythonKernels)
