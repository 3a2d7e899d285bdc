"""Numba's `njit` with a cache on disk that loads quickly."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all of the compiler, which takes a third of a second.

    That code needs only Numba's memory management, as long as it uses no BLAS, hashing or random numbers. If
    nothing is cached, the compiler imports what it needs itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return the decorator `numba.njit(cache=True, **options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(**options)(function)
        compiled._cache = _QuickCache(function)
        return compiled

    return decorate
