"""The one way in which functions are compiled.

numba's disk cache notices edits to a function's own file only, so a compiled function and the
compiled functions that it calls belong in one file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from metafs_cli.core import clock

Function = TypeVar("Function", bound=Callable[..., Any])


class _StopTheClock(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        clock.pause()

    def on_end(self, _: object) -> None:
        clock.resume()


# numba holds this lock while it compiles, and while it loads from its cache.
event.register("numba:compiler_lock", _StopTheClock())


def _compile(function: Function, fastmath: set[str] | bool) -> Function:
    dispatcher = njit(function, fastmath=fastmath, error_model="numpy", nogil=True)
    with suppress(RuntimeError):  # With no writable folder, each process compiles for itself.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile with floating-point operations exactly as written."""
    return _compile(function, fastmath=False)


def compiled_sums(function: Function) -> Function:
    """Compile, and let sums be reordered and fused so that they vectorise. NaN checks hold."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
