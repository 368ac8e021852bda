"""The decorators that compile per-sample loops.

Kernels take plain arrays, numbers and named tuples of them, and select variants by integer
code, so that Numba can cache them. They release the GIL, and NaN and infinity keep their meaning.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import CPUDispatcher

from neuroctl.runtime import progress
from neuroctl.runtime.kernel_cache import KernelCache
from neuroctl.runtime.memory import rare_collections

F = TypeVar("F", bound=Callable[..., Any])


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """Numba's compiled function, with less of the work that makes a first run slow."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise f(x, 0) and f(x, i) in other kernels compile f and all that it calls twice.
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)

    def compile(self, sig: Any) -> Any:
        with rare_collections():
            return super().compile(sig)


def _compile(function: F, allocates: bool, public: bool = True, inline: bool = False) -> F:
    if numba.config.DISABLE_JIT:
        return function
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": not public,
        "_nrt": allocates,
        "forceinline": inline,
    }
    compiled = _Kernel(function, targetoptions=options)
    if public:
        # There may be no folder to write a cache to, and a later Numba may rename its fields.
        with suppress(RuntimeError, AttributeError):
            compiled._cache = KernelCache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile on first call. The function may allocate arrays."""
    return _compile(function, allocates=True)


def leaf(function: F) -> F:
    """Compile a function that neither allocates nor returns an array.

    It is built without reference counting, whose atomic operations would otherwise cost more
    than a small network's arithmetic.
    """
    return _compile(function, allocates=False)


def part(function: F) -> F:
    """A leaf that only other kernels call.

    It has no entry from Python, which for tuples of many arrays is most of the compiling.
    """
    return _compile(function, allocates=False, public=False)


def inlined(function: F) -> F:
    """A leaf that is built into each of its callers.

    Handing a tuple of many arrays to a call can cost several times a small network's arithmetic.
    """
    return _compile(function, allocates=False, inline=True)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        progress.compiling()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
