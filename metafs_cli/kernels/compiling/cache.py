"""A disk cache of compiled functions, keyed on everything that affects their machine code.

numba's own cache notices only changes to a function's own file, although functions and constants
from other files are compiled into it. Here the key includes everything that the function refers to.
An entry can therefore never be out of date, and all installations and processes can share one
folder. This needs private classes of numba, which is why pyproject.toml limits its version.
"""

import dis
import hashlib
import inspect
import pickle
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.extending import is_jitted

from metafs_cli.kernels.compiling import simd, structs
from metafs_cli.kernels.compiling.folder import COMPILING, kernel_folder

_KEPT_SECONDS = 30 * 24 * 3600  # An entry that is unused for this long is deleted.
_TOOLS = (sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__)
# No other module may extend numba. A kernel can read a Struct without naming any function.
_INTRINSICS, _STRUCTS = inspect.getsource(simd), inspect.getsource(structs)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Keeps one file per function and signature. If the folder is unusable, numba compiles."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self._path(signature, target_context.codegen())
        try:
            payload = pickle.loads(path.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.with_suffix(COMPILING).touch()
            return None
        with suppress(OSError):
            path.touch()
        return compiler.CompileResult._rebuild(target_context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        with suppress(OSError):
            path.with_suffix(COMPILING).unlink()
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        unfinished = path.with_suffix(f".{uuid.uuid4().hex}.kernel")
        with suppress(OSError):
            unfinished.write_bytes(serialize.dumps(result._reduce()))
            unfinished.replace(path)
            _delete_unused(path.parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = (
            _TOOLS,
            _STRUCTS,
            codegen.magic_tuple(),
            numba.config.BOUNDSCHECK,
            numba.config.OPT,
        )
        key = _digest(repr(target), _kernel_key(self._kernel), _describe(tuple(signature)))
        return kernel_folder() / f"{self._kernel.__name__}-{key}.kernel"


@cache
def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*.kernel"):
        if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
            path.unlink()


@cache
def _kernel_key(kernel: Any) -> str:
    function = kernel.py_func
    names = set(_names(function.__code__))
    loaded = set(_globals(function.__code__)) & function.__globals__.keys()
    scope = {name: function.__globals__[name] for name in loaded}
    scope |= inspect.getclosurevars(function).nonlocals if function.__closure__ else {}
    return _digest(
        f"{function.__module__}.{function.__qualname__}",
        _describe((kernel.targetoptions, function.__code__, function.__defaults__)),
        _describe({name: value for name, value in scope.items() if value is not kernel}, names),
    )


def _names(code: CodeType) -> Iterator[str]:
    """Yield the names of the globals and attributes that the code or its inner functions use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _globals(code: CodeType) -> Iterator[str]:
    """Yield only the globals. One that merely has the name of an attribute may be anything."""
    operations = dis.get_instructions(code)
    yield from (operation.argval for operation in operations if operation.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)


def _describe(value: Any, names: set[str] | None = None) -> str:
    """Return a text that is the same in every process, and changes if the compiled code would."""
    if is_jitted(value):
        return _kernel_key(value)
    if isinstance(value, CodeType):
        parts = (value.co_argcount, value.co_code, value.co_exceptiontable, value.co_consts)
        return _describe((*parts, value.co_names, value.co_varnames))
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] in ("numpy", *sys.stdlib_module_names):
            return value.__name__
        used = (names or set()) & vars(value).keys()
        return _describe({name: vars(value)[name] for name in used}, (names or set()) - used)
    if isinstance(value, dict):
        return repr(sorted((name, _describe(item, names)) for name, item in value.items()))
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_describe, value)))
    if isinstance(value, tuple | numba.types.BaseTuple):
        kind = getattr(value, "instance_class", type(value))
        return repr([_describe(kind), *map(_describe, value)])
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, _digest(value.tobytes().hex())))
    if isinstance(value, type):
        fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
        return repr((value, fields))
    if isinstance(value, numba.extending._Intrinsic):
        return _digest(value.__name__, _INTRINSICS)
    return repr(value)


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
