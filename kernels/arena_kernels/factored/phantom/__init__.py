"""The phantom games: one layout of information sets, and a product for each kind of rules."""

from arena_kernels.factored.phantom.abrupt import AbruptFactorisation
from arena_kernels.factored.phantom.classical import ClassicalFactorisation
from arena_kernels.factored.phantom.layout import PhantomFactorisation
from arena_kernels.games.phantom import PhantomRules

__all__ = ["PhantomFactorisation", "phantom_factorisation"]


def phantom_factorisation(is_hex: bool, abrupt: bool) -> PhantomFactorisation:
    return (AbruptFactorisation if abrupt else ClassicalFactorisation)(PhantomRules(is_hex, abrupt))
