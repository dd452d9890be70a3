"""SIMD vectors of 64 bytes for compiled code. LLVM maps them onto any processor's registers.

numba vectorises simple loops by itself, but cannot keep a tile of running sums in registers. A
"lane" is one element of a vector. Offsets count elements from the start of a C-contiguous array,
and are not checked against its bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numpy.typing import DTypeLike, NDArray

BYTES = 64
HAS_MANY_REGISTERS = "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features())
"""Whether the registers hold 32 vectors. Those of other processors hold only 8."""
SQUARE = 8
"""The side of the block that `transpose_square` moves."""

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector spans two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + BYTES, np.uint8)
    start = -raw.ctypes.data % BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, size: int = BYTES) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(f"Vector({dtype}, {size})")


class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        lanes = vector.size * 8 // vector.dtype.bitwidth
        super().__init__(manager, vector, ir.VectorType(element, lanes))


extending.register_model(Vector)(_VectorModel)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: int) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    vector = ir.VectorType(context.get_value_type(kind.dtype), lanes)
    return builder.bitcast(element, vector.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        left, right, ir.Constant(ir.VectorType(_INT32, len(picks)), picks)
    )


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), None)
    return _shuffle(builder, builder.insert_element(blank, value, _INT32(0)), blank, [0] * lanes)


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = context.get_value_type(signature.return_type).count
        return builder.load(_address(context, builder, array, args[0], args[1], lanes), align=4)

    return Vector(array.dtype)(array, types.int64), emit


@_intrinsic
def load_one(_: Any, array: Any, offset: Any) -> Any:
    """Return a vector with the same element of the array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.load(_address(context, builder, array, args[0], args[1], 1), align=4)
        lanes = context.get_value_type(signature.return_type).count
        return _broadcast(builder, builder.extract_element(single, _INT32(0)), lanes)

    return Vector(array.dtype)(array, types.int64), emit


@_intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask the processor to load an element's cache line, because it will be read soon."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, array, args[0], args[1], 1), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return types.void(array, types.int64), emit


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[2].type.count)
        builder.store(args[2], address, align=4)

    return types.void(array, types.int64, Vector(array.dtype, vector.size)), emit


@_intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """Return a vector of the array's type, with this value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[1], context.get_value_type(signature.return_type).count)

    return Vector(array.dtype)(array, array.dtype), emit


@_intrinsic
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return total(total, total, total), emit


@_intrinsic
def load_pairs(_: Any, array: Any, first: Any, second: Any) -> Any:
    """Return a vector whose int32 lanes each hold one int16 from each of the two offsets."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = context.get_value_type(signature.return_type)
        halves = [
            builder.load(_address(context, builder, array, args[0], offset, pairs.count), align=2)
            for offset in args[1:]
        ]
        zipped = [lane + side for lane in range(pairs.count) for side in (0, pairs.count)]
        return builder.bitcast(_shuffle(builder, halves[0], halves[1], zipped), pairs)

    return Vector(types.int32)(array, types.int64, types.int64), emit


@_intrinsic
def multiply_pairs_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    """Add each lane's two int16 products to `total`. On x86 the products take one instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = 2 * args[0].type.count
        narrow, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(_INT32, count)
        products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in args[:2]))
        sides = (_shuffle(builder, products, products, [*range(side, count, 2)]) for side in (0, 1))
        return builder.add(args[2], builder.add(*sides))

    return total(total, total, total), emit


@_intrinsic
def to_float(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, vector.size)(Vector(types.int32, vector.size)), emit


@_intrinsic
def to_integer(_: Any, vector: Any) -> Any:
    """Round each float32 lane to the nearest int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rounded = _call(builder, "rint", vector, args)
        return builder.fptosi(rounded, context.get_value_type(signature.return_type))

    return Vector(types.int32)(Vector(types.float32)), emit


@_intrinsic
def join_pairs(_: Any, low: Any, high: Any) -> Any:
    """Return what `load_pairs` would, from two int32 vectors whose values fit in 16 bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        low, high = builder.and_(args[0], kind(0xFFFF)), builder.shl(args[1], kind(16))
        return builder.or_(low, high)

    return low(low, low), emit


@_intrinsic
def first_half(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[0], [*range(args[0].type.count // 2)])

    return Vector(vector.dtype, vector.size // 2)(vector), emit


@_intrinsic
def joined(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[1], [*range(2 * args[0].type.count)])

    return Vector(left.dtype, 2 * left.size)(left, left), emit


@_intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.int64), emit


@_intrinsic
def pack_flags(_: Any, flags: Any, offset: Any) -> Any:
    """Return a 64-bit word in which bit i is set if the byte at `offset + i` is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature.args[0], args[0], args[1], 64)
        loaded = builder.load(address, align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, loaded.type(None)), _INT64)

    return types.uint64(types.Array(types.uint8, 1, "C", readonly=True), types.int64), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, "f" * _holds_floats(left) + instruction)(*args)

        return left(left, left), emit

    def for_vectors(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None

    extending.overload(symbol, strict=False)(for_vectors)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")


def _holds_floats(vector: Vector) -> bool:
    return isinstance(vector.dtype, types.Float)


def _compare(builder: Any, symbol: str, kind: Vector, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _holds_floats(kind) else builder.icmp_signed)(
        symbol, left, right
    )


def _call(builder: Any, name: str, kind: Vector, args: Any, **options: Any) -> Any:
    """Call one of LLVM's functions whose arguments and result are all of one type of vector."""
    vector, letter = args[0].type, "f" if _holds_floats(kind) else "i"
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * len(args)),
        f"llvm.{name}.v{vector.count}{letter}{kind.dtype.bitwidth}",
    )
    return builder.call(function, args, **options)


@_intrinsic
def if_equal(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_compare(builder, "==", left, *args[:2]), *args[2:])

    return then(left, left, then, then), emit


@_intrinsic
def at_most(_: Any, left: Any, right: Any) -> Any:
    """Return an integer in which bit i is set if `left` is at most `right` in lane i."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(
            _compare(builder, "<=", left, *args), ir.IntType(args[0].type.count)
        )
        return builder.zext(flags, _INT64)

    return types.int64(left, left), emit


@_intrinsic
def keep_lanes(_: Any, vector: Any, bits: Any) -> Any:
    """Return the float64 vector with lane i set to zero unless bit i of `bits` is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(args[1], ir.VectorType(ir.IntType(1), args[0].type.count))
        return builder.select(flags, args[0], args[0].type(None))

    return vector(Vector(types.float64), types.uint8), emit


@_intrinsic
def look_up(_: Any, table: Any, places: Any) -> Any:
    """Return `table[place]` for each lane. The places are floats with integer values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = args[1]
        offsets = builder.fptosi(found, ir.VectorType(_INT32, found.type.count))
        data = context.make_array(table)(context, builder, args[0]).data
        for lane in map(_INT32, range(found.type.count)):
            element = builder.load(builder.gep(data, [builder.extract_element(offsets, lane)]))
            found = builder.insert_element(found, element, lane)
        return found

    return places(table, Vector(table.dtype)), emit


@_intrinsic
def in_order(_: Any, left: Any, right: Any) -> Any:
    """Return the minimum and the maximum of two vectors, lane by lane. NaN is not allowed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Selects would become masked stores, which are slow.
        names = ("minnum", "maxnum") if _holds_floats(left) else ("smin", "smax")
        flags = ("nnan", "nsz") if _holds_floats(left) else ()
        pair = [_call(builder, name, left, args, fastmath=flags) for name in names]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(left, 2)(left, left), emit


@_intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", vector, args)

    return vector(vector), emit


@_intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Convert a float32 vector into two float64 vectors: its first half and its second half."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = context.get_value_type(signature.return_type.dtype)
        halves = [list(range(start, start + wide.count)) for start in (0, wide.count)]
        pair = [builder.fpext(_shuffle(builder, args[0], args[0], half), wide) for half in halves]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(Vector(types.float64), 2)(Vector(types.float32)), emit


@_intrinsic
def tag(_: Any, vector: Any, low_bits: Any, number: Any) -> Any:
    """Store a number in the lowest bits of each int32 lane, so that sorting carries it along."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.or_(builder.and_(args[0], builder.not_(args[1])), args[2])

    return vector(vector, vector, vector), emit


@_intrinsic
def bit_field(_: Any, vector: Any, start: Any, stop: Any) -> Any:
    """Return, as a float, the integer in bits `start` to `stop - 1` of each 32-bit lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[0].type.count
        mask = builder.sub(builder.shl(_INT32(1), args[2]), _INT32(1))
        bits = builder.bitcast(args[0], ir.VectorType(_INT32, lanes))
        bits = builder.and_(bits, _broadcast(builder, mask, lanes))
        bits = builder.lshr(bits, _broadcast(builder, args[1], lanes))
        return builder.sitofp(bits, context.get_value_type(signature.return_type))

    return Vector(types.float32)(vector, types.int32, types.int32), emit


@_intrinsic
def transpose_square(_: Any, array: Any, source: Any, target: Any, stride: Any) -> Any:
    """Copy the square whose corner is at `source`, transposed, to `target`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(corner: Any, index: int) -> Any:
            offset = builder.add(corner, builder.mul(args[3], args[3].type(index)))
            return _address(context, builder, array, args[0], offset, SQUARE)

        half = SQUARE // 2
        zipped = [lane + side for lane in range(SQUARE) for side in (0, SQUARE)]
        rows = [builder.load(row(args[1], index), align=4) for index in range(SQUARE)]
        for _round in range(half.bit_length()):  # Three perfect shuffles transpose eight rows.
            rows = [
                _shuffle(builder, rows[index], rows[index + half], picks)
                for index in range(half)
                for picks in (zipped[:SQUARE], zipped[SQUARE:])
            ]
        for index, vector in enumerate(rows):
            builder.store(vector, row(args[2], index), align=4)

    return types.void(array, types.int64, types.int64, types.int64), emit


@_intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@_intrinsic
def count_flags(_: Any, counts: Any, offset: Any, word: Any) -> Any:
    """Add bit i of the word to the int32 count at `offset + i`, for each of its 64 bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, counts, args[0], args[1], 64)
        flags = builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        before = builder.load(address, align=4)
        builder.store(builder.add(before, builder.zext(flags, before.type)), address, align=4)

    return types.void(counts, types.int64, types.uint64), emit
