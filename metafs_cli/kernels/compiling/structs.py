"""State that Python and compiled code share, and calls from compiled code back to either.

numba needs about 0.1 microseconds to take over each array that it is passed, and cannot return a
changed number in place. A `Struct` is passed as a single pointer, however many fields it has.
"""

import hashlib
import inspect
from array import array
from collections.abc import Callable
from functools import cache, cached_property
from struct import Struct as _Packing
from typing import Any, ClassVar, NoReturn, Self, cast

import numpy as np
from llvmlite import ir
from numba import extending, from_dtype, types
from numba.core import cgutils, imputils
from numba.core.typing.templates import AttributeTemplate

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_WORD = 8
# In NumPy's C structure of an array, the address of the data follows the header that every Python
# object has. The address of the shape follows two words later.
_DATA, _SHAPE = object.__basicsize__, object.__basicsize__ + 2 * _WORD
_POINTER, _INT64 = cgutils.voidptr_t, ir.IntType(64)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Struct:
    """An object whose annotated attributes are fields, which compiled code can read.

    A field is an int, a float, a bool, a C-contiguous array, another Struct or None. The numbers
    start at zero, and compiled code may assign to them. Python may assign to any field, but a new
    value must have the type and the number of dimensions of the old one.
    """

    _hints: ClassVar[dict[str, Any]]
    _references: ClassVar[list[str]]
    _storage: "array[int]"
    _address: int

    def __init_subclass__(cls) -> None:
        if Struct not in cls.__bases__:  # A plug-in's subclass adds no fields.
            return
        hints = cls._hints = inspect.get_annotations(cls)
        cls._references = [name for name, hint in hints.items() if hint not in _NUMBERS]
        for slot, (name, hint) in enumerate(hints.items()):
            setattr(cls, name, _number(slot, hint) if hint in _NUMBERS else _Reference(slot, name))

    def __new__(cls, *_: object, **__: object) -> Self:
        self = super().__new__(cls)
        self._storage = array("q", bytes(_WORD * len(cls._hints)))
        self._address = self._storage.buffer_info()[0]
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied, as it holds memory addresses")

    @cached_property
    def _numba_type_(self) -> "_StructType":
        kinds = [_kind(getattr(self, name)) for name in self._references]
        return _type_of(cast(Any, type(self)), *kinds)


def _number(slot: int, kind: type) -> property:
    """Return a field that is stored in one word."""
    packing, offset = _Packing({int: "q", float: "d", bool: "?"}[kind]), slot * _WORD
    read, write = packing.unpack_from, packing.pack_into
    return property(
        lambda self: read(self._storage, offset)[0],
        lambda self, value: write(self._storage, offset, value),
    )


class _Reference:
    """A field that points to an array or a Struct, which the instance's dictionary keeps alive."""

    def __init__(self, slot: int, name: str) -> None:
        self._slot, self._name = slot, name

    def __set__(self, instance: Struct, value: object) -> None:
        own = instance.__dict__
        if self._name in own and _kind(value) != _kind(own[self._name]):
            raise TypeError(f"the field '{self._name}' cannot change its type")
        own[self._name] = value
        instance._storage[self._slot] = value._address if isinstance(value, Struct) else id(value)


class Callback(Struct):
    """A function that compiled code can `call` without knowing what it is. It returns a float.

    Give either a compiled function with the one Struct that it takes, or a Python function without
    arguments. An exception in either passes through the compiled caller.
    """

    address: int
    argument: int

    def __init__(self, function: Callable[..., float | None], state: Struct | None = None) -> None:
        self._kept_alive = function, state
        if state is None:
            self.argument = id(function)
        else:
            self.address = _address_of(function, state._numba_type_)
            self.argument = state._address


@cache
def _address_of(kernel: Any, kind: "_StructType") -> int:
    kernel.compile((kind,))
    result = kernel.overloads[kind,]
    assert result.signature.return_type == types.float64
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@_intrinsic
def call(_: Any, callback: Any) -> Any:
    """Call a `Callback`. A Python function that returns None gives 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, argument = (_read(builder, args[0], offset, _POINTER) for offset in (0, _WORD))
        result, convention = cgutils.alloca_once(builder, ir.DoubleType()), context.call_conv
        with builder.if_else(cgutils.is_null(builder, address)) as (in_python, in_kernel):
            with in_python:
                _call_python(context, builder, argument, result)
            with in_kernel:
                kind = convention.get_function_type(types.float64, [callback])
                status, value = convention.call_function(
                    builder, builder.bitcast(address, kind.as_pointer()), types.float64,
                    [callback], [argument],
                )  # fmt: skip
                with builder.if_then(status.is_error, likely=False):
                    convention.return_status_propagate(builder, status)
                builder.store(value, result)
        return builder.load(result)

    return types.float64(callback), emit


def _call_python(context: Any, builder: Any, function: Any, result: Any) -> None:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    returned = python.call_function_objargs(function, [])
    builder.store(ir.DoubleType()(0), result)
    with builder.if_then(cgutils.is_not_null(builder, returned)):
        with builder.if_then(builder.icmp_unsigned("!=", returned, python.borrow_none())):
            builder.store(python.float_as_double(returned), result)
        python.decref(returned)
    failed = cgutils.is_not_null(builder, python.err_occurred())
    python.gil_release(lock)
    with builder.if_then(failed, likely=False):
        context.call_conv.return_exc(builder)


def _bit_generator_function(offset: int, kind: Any) -> Callable[..., Any]:
    """Return a call to one function of the C structure that NumPy documents as `bitgen_t`."""

    def draw(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            generator = builder.inttoptr(args[0], _POINTER)
            function = ir.FunctionType(context.get_value_type(kind), [_POINTER]).as_pointer()
            state = _read(builder, generator, 0, _POINTER)
            return builder.call(_read(builder, generator, offset, function), [state])

        return kind(types.int64), emit

    draw.__name__ = f"next_{kind}"
    return _intrinsic(draw)


next_uint32 = _bit_generator_function(16, types.uint32)
next_double = _bit_generator_function(24, types.float64)


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields
        # numba and the cache of kernels tell types apart by their names.
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")


def _kind(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous
    return None if value is None else value._numba_type_


@cache
def _type_of(kind: type[Struct], *kinds: Any) -> _StructType:
    own = {name: _NUMBERS.get(hint) for name, hint in kind._hints.items()}
    for name, found in zip(kind._references, kinds, strict=True):
        is_array = isinstance(found, tuple)
        assert not is_array or found[2], f"the field '{name}' must be C-contiguous"
        own[name] = types.Array(from_dtype(found[0]), found[1], "C") if is_array else found
    fields = {name: (slot * _WORD, own[name] or types.none) for slot, name in enumerate(own)}
    return _StructType(kind.__name__, fields)


def _field(builder: Any, base: Any, offset: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(base, [_INT64(offset)]), kind.as_pointer())


def _read(builder: Any, base: Any, offset: int, kind: Any) -> Any:
    return builder.load(_field(builder, base, offset, kind))


extending.register_model(_StructType)(extending.models.OpaqueModel)


@extending.unbox(_StructType)  # type: ignore[untyped-decorator]
def _unbox(kind: _StructType, value: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(value, "_address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        return kind.fields[name][1] if name in kind.fields else None


@imputils.lower_getattr_generic(_StructType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: _StructType, base: Any, name: str) -> Any:
    offset, field = kind.fields[name]
    if field in _NUMBERS.values():
        stored = context.get_data_type(field)
        return context.unpack_value(builder, field, _field(builder, base, offset, stored))
    if field == types.none:
        return context.get_dummy_value()
    value = _read(builder, base, offset, _POINTER)
    if isinstance(field, _StructType):
        return value
    view, sizes = (
        context.make_array(field)(context, builder),
        _read(builder, value, _SHAPE, _POINTER),
    )
    shape = [_read(builder, sizes, _WORD * axis, _INT64) for axis in range(field.ndim)]
    strides = [_INT64(context.get_abi_sizeof(context.get_data_type(field.dtype)))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    data = _read(builder, value, _DATA, view.data.type)
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return view._getvalue()


@imputils.lower_setattr_generic(_StructType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    offset, field = signature.args[0].fields[name]
    assert field in _NUMBERS.values(), "compiled code can assign only to numbers"
    value = context.cast(builder, args[1], signature.args[1], field)
    stored = context.get_data_type(field)
    context.pack_value(builder, field, value, _field(builder, args[0], offset, stored))
