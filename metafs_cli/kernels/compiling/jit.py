"""The decorators that compile functions with numba. All kernels use one of them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.extending import is_jitted

from metafs_cli.core import clock
from metafs_cli.kernels.compiling.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _StopTheClock(event.Listener):  # type: ignore[misc]
    """Excludes the time spent on compiling from the run times that metafs reports."""

    def on_start(self, _: object) -> None:
        clock.pause()

    def on_end(self, _: object) -> None:
        clock.resume()


# numba holds this lock while it compiles, and while it loads from its cache.
event.register("numba:compiler_lock", _StopTheClock())


def _compile(function: Function, **options: Any) -> Function:
    options.setdefault("_nrt", True)  # Otherwise it would depend on the function's first caller.
    dispatcher = njit(function, error_model="numpy", nogil=True, no_cfunc_wrapper=True, **options)
    if is_jitted(dispatcher):  # With NUMBA_DISABLE_JIT it is the plain function.
        dispatcher._cache = KernelCache(dispatcher)
        # numba would compile a function again for each constant that another one passes to it.
        resolve = dispatcher.get_call_template
        dispatcher.get_call_template = lambda kinds, named: resolve(
            tuple(map(types.unliteral, kinds)), named
        )
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile with floating-point operations exactly as written."""
    return _compile(function, fastmath=False)


def compiled_in_place(function: Function) -> Function:
    """Compile as `compiled` does, for a function that neither creates nor returns an array.

    numba then counts no references to arrays, which on small data takes longer than the arithmetic.
    """
    return _compile(function, fastmath=False, _nrt=False)


def compiled_sums(function: Function) -> Function:
    """Compile, and allow sums to be reordered and fused so that they vectorise.

    Unlike with numba's full `fastmath`, checks for NaN and infinity still work.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: Function) -> Function:
    """Compile into each caller, with that caller's rules for floating-point operations."""
    return _compile(function, inline="always")
