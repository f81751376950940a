"""Fixed-width vectors for numba kernels.

A `Vector` holds `width` numbers, one in each lane, and an operation acts on all lanes at once. It
is an LLVM vector, so one source compiles to the widest instructions of any CPU. Arithmetic is plain
IEEE, so a lane's result is the same at every width.

Floats have `+ - * / >`. Integers have `+ - * & | ^ << >>`, where `>>` shifts in zeros. Either side
of an operator may be a scalar.

To `load`, `load_bits` and `store`, an array is just its memory, cut into *rows* as long as the
vector. So `row` indexes the first axis only if the array's rows have that length too.

The intrinsics can be called only from compiled code, with a `width` that is a constant there. None
checks its bounds. Each is written as numba requires: it receives the types of its arguments, and
returns a signature and a function that emits LLVM instructions. Its docstring describes the call as
a kernel makes it, without `typing`.
"""

import math
import operator
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from sweep.task import compiling

_INDEX = ir.IntType(32)

_Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value]
_Intrinsic = tuple[Signature, _Emitter]


class _OnStart(event.Listener):
    """Calls a function when numba starts compiling, which it does not if it has a cache."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def on_start(self, _: event.Event) -> None:
        self._function()

    def on_end(self, _: event.Event) -> None: ...


@cache
def _digest_of_sources(folder: Path) -> int:
    """Return a checksum of this file and of a folder's kernels, which may call one another."""
    files = [Path(__file__), *sorted(folder.glob("*_kernel.py"))]
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def kernel(signature: Signature, *variant: int) -> Callable[[Any], Any]:
    """Return a decorator that compiles a function at once, and caches it on disk.

    `variant` lists the constants that the function closes over, such as a vector width. Each
    variant has a cache of its own, which a change here or in a kernel beside it makes stale.
    """

    def compile_function(function: Any) -> Any:
        # numba names its cache after the function and watches only the function's own file.
        digest = _digest_of_sources(Path(function.__code__.co_filename).parent)
        function.__qualname__ = "_".join(map(str, [function.__name__, *variant, digest]))
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
        lock_file = Path(compiled.stats.cache_path, f"{function.__qualname__}.lock")
        with compiling(lock_file) as tell, event.install_listener("numba:compile", _OnStart(tell)):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled

    return compile_function


def readonly(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """Return the type of a contiguous input array. It accepts writable arrays too."""
    return types.Array(dtype, dimensions, "C", readonly=True)


# The type of a NumPy random generator, for a kernel's signature.
GENERATOR = numba.typeof(np.random.default_rng(0))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 64, np.uint8)
    offset = -buffer.ctypes.data % 64
    return buffer[offset : offset + size].view(dtype).reshape(shape)


# The increment of the SplitMix64 generator.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@numba.njit(inline="always")
def scramble(bits: Any) -> Any:
    """Return the random bits that SplitMix64 makes of `key + counter * GOLDEN_GAMMA`.

    `bits` is a uint64, or a vector of them.
    """
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


class Vector(types.Type):
    """The numba type of `width` numbers of type `dtype`."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _as_vector(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, source: types.Type, target: Vector
) -> ir.Value:
    """Return a vector as it is, or a scalar copied into every lane."""
    if isinstance(source, Vector):
        return value
    undefined = ir.Constant(context.get_value_type(target), ir.Undefined)
    scalar = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(undefined, scalar, _INDEX(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(_INDEX, target.width)(None))


def _common_vector(*operands: types.Type) -> Vector | None:
    """Return the one vector type among the operands, or None if there is not exactly one."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define_operator(operation: Any, on_integers: Any, on_floats: Any, compares: bool) -> None:
    """Teach numba a binary operator on vectors, given its instruction for each kind of number."""

    @type_callable(operation)
    def type_operation(context: TypingContext) -> Any:
        def result_type(left: types.Type, right: types.Type) -> Vector | None:
            vector = _common_vector(left, right)
            return Vector(types.boolean, vector.width) if vector and compares else vector

        return result_type

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    @lower_builtin(operation, types.Number, Vector)
    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        vector = _common_vector(*signature.args)
        assert vector is not None
        operands = [
            _as_vector(context, builder, value, source, vector)
            for value, source in zip(arguments, signature.args, strict=True)
        ]
        emit = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return emit(builder, *operands)


for _operation, _on_integers, _on_floats in [
    (operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul),
    (operator.truediv, None, ir.IRBuilder.fdiv),
    (operator.and_, ir.IRBuilder.and_, None),
    (operator.or_, ir.IRBuilder.or_, None),
    (operator.xor, ir.IRBuilder.xor, None),
    (operator.lshift, ir.IRBuilder.shl, None),
    (operator.rshift, ir.IRBuilder.lshr, None),
]:
    _define_operator(_operation, _on_integers, _on_floats, compares=False)
_define_operator(
    operator.gt, None, lambda builder, *sides: builder.fcmp_ordered(">", *sides), compares=True
)


def _row_pointer(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: Sequence[ir.Value],
    row_type: ir.Type,
) -> ir.Value:
    """Return the address of row `arguments[1]` of array `arguments[0]`, made of `row_type` rows."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, row_type.as_pointer()), [row])


@intrinsic(prefer_literal=True)
def full(typing: TypingContext, value: types.Type, width: types.IntegerLiteral) -> _Intrinsic:
    """Return a vector with `value` in every lane."""
    vector = Vector(types.unliteral(value), width.literal_value)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return _as_vector(context, builder, arguments[0], signature.args[0], vector)

    return vector(value, width), emit


def _loader(vector: Vector) -> _Emitter:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        row_type = context.get_value_type(vector)
        pointer = _row_pointer(context, builder, signature, arguments, row_type)
        return builder.load(pointer, align=1)

    return emit


@intrinsic(prefer_literal=True)
def load(
    typing: TypingContext, array: types.Array, row: types.Integer, width: types.IntegerLiteral
) -> _Intrinsic:
    """Return `array.reshape(-1, width)[row]`."""
    vector = Vector(array.dtype, width.literal_value)
    return vector(array, row, width), _loader(vector)


@intrinsic(prefer_literal=True)
def load_from(
    typing: TypingContext, array: types.Array, start: types.Integer, width: types.IntegerLiteral
) -> _Intrinsic:
    """Return `array[start:start + width]`, for a flat array."""
    vector = Vector(array.dtype, width.literal_value)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        row_type = context.get_value_type(vector)
        pointer = _row_pointer(context, builder, signature, arguments, row_type.element)
        return builder.load(builder.bitcast(pointer, row_type.as_pointer()), align=1)

    return vector(array, start, width), emit


@intrinsic(prefer_literal=True)
def load_bits(
    typing: TypingContext, array: types.Array, row: types.Integer, width: types.IntegerLiteral
) -> _Intrinsic:
    """Return `width` bits of an array's memory as booleans, starting at bit `row * width`.

    Lane i is bit `i % 8` of byte `i // 8`, counted from the least significant.
    """
    vector = Vector(types.boolean, width.literal_value)
    load_bytes = _loader(Vector(types.uint8, vector.width // 8))

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        _, _, cpu_features = context.codegen().magic_tuple()
        if vector.width <= 64 or "+avx512bw" in cpu_features:
            return _loader(vector)(context, builder, signature, arguments)
        # Without mask registers, LLVM would unpack a longer row one bit at a time, which is ten
        # times slower. So each lane gets a copy of its byte, and tests its own bit there.
        lanes, as_bytes = range(vector.width), ir.VectorType(ir.IntType(8), vector.width)
        packed = load_bytes(context, builder, signature, arguments)
        byte_of_lane = ir.VectorType(_INDEX, vector.width)([lane // 8 for lane in lanes])
        bit_of_lane = as_bytes([1 << lane % 8 for lane in lanes])
        bits = builder.and_(builder.shuffle_vector(packed, packed, byte_of_lane), bit_of_lane)
        return builder.icmp_unsigned("==", bits, bit_of_lane)

    return vector(array, row, width), emit


@intrinsic
def store(
    typing: TypingContext, array: types.Array, row: types.Integer, vector: Vector
) -> _Intrinsic:
    """Write a vector to the place that `load` reads it from, or `load_bits` if it has booleans."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pointer = _row_pointer(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], pointer, align=1)

    return types.void(array, row, vector), emit


@intrinsic
def where(
    typing: TypingContext, mask: Vector, chosen: types.Type, otherwise: types.Type
) -> _Intrinsic:
    """Return `chosen if mask else otherwise` in each lane. One of the two may be a scalar."""
    vector = _common_vector(chosen, otherwise)
    assert vector is not None

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        sides = [
            _as_vector(context, builder, arguments[side], signature.args[side], vector)
            for side in (1, 2)
        ]
        return builder.select(arguments[0], *sides)

    return vector(mask, chosen, otherwise), emit


@intrinsic
def convert(typing: TypingContext, vector: Vector, dtype: types.Type) -> _Intrinsic:
    """Return a vector's integers, read as signed, as floats or as wider integers."""
    result = Vector(dtype.instance_type, vector.width)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        cast = builder.sitofp if isinstance(result.dtype, types.Float) else builder.sext
        return cast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def view(typing: TypingContext, vector: Vector, dtype: types.Type) -> _Intrinsic:
    """Return the bits of a vector, read as another type of the same size."""
    result = Vector(dtype.instance_type, vector.width)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _as_one_integer(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    return builder.bitcast(vector, ir.IntType(vector.type.count * vector.type.element.width))


@intrinsic
def any_lane(typing: TypingContext, vector: Vector) -> _Intrinsic:
    """Return whether any lane of a vector of booleans or integers is not 0."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        bits = _as_one_integer(builder, arguments[0])
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector), emit


@intrinsic
def nonzero_lanes(typing: TypingContext, vector: Vector) -> _Intrinsic:
    """Return an integer whose bit i is set if lane i is not 0. There must be under 64 lanes."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        flags = builder.icmp_unsigned("!=", arguments[0], arguments[0].type(None))
        return builder.zext(_as_one_integer(builder, flags), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def count_bits(typing: TypingContext, vector: Vector) -> _Intrinsic:
    """Return how many bits are set in a whole vector, which must have at least 64 bits."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.trunc(builder.ctpop(_as_one_integer(builder, arguments[0])), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def prefetch(typing: TypingContext, array: types.Array, byte_offset: types.Integer) -> _Intrinsic:
    """Start to bring part of an array into the cache. Any offset is safe."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pointer = _row_pointer(context, builder, signature, arguments, ir.IntType(8))
        prototype = ir.FunctionType(ir.VoidType(), [pointer.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        for_reading, keep_close, data_cache = _INDEX(0), _INDEX(3), _INDEX(1)
        builder.call(function, [pointer, for_reading, keep_close, data_cache])

    return types.void(array, byte_offset), emit


_BITS_OF_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
_BITS_OF_ONE = np.float64(1).view(np.uint64)
_MANTISSA = np.uint64(2**52 - 1)
_LOG_2 = math.log(2)


@numba.njit(inline="always")
def log(values: Any) -> Any:
    """Return the logarithm of a vector of positive float64, to 10 significant digits.

    It writes x as 2^e m with m near 1, and sums the series of log m = 2 atanh((m - 1) / (m + 1)).
    """
    bits = view(values, numba.uint64) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    exponents = convert(bits >> 52, numba.float64) - 1023.0
    mantissas = view((bits & _MANTISSA) + _BITS_OF_ROOT_HALF, numba.float64)
    ratios = (mantissas - 1.0) / (mantissas + 1.0)
    squares = ratios * ratios
    series = 2 / 7 + squares * (2 / 9 + squares * (2 / 11))
    return exponents * _LOG_2 + ratios * (
        2.0 + squares * (2 / 3 + squares * (2 / 5 + squares * series))
    )


@intrinsic
def append_lanes(
    typing: TypingContext,
    array: types.Array,
    length: types.Integer,
    vector: Vector,
    lanes: types.Integer,
) -> _Intrinsic:
    """Write those lanes of a vector whose bits are set in `lanes` to `array[length:]`.

    The result is the new length. The array needs room for a whole vector from `length`.
    """

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        _, _, values, lanes = arguments
        kind, (_, _, cpu_features) = values.type, context.codegen().magic_tuple()
        end = _row_pointer(context, builder, signature, arguments, kind.element)
        count = lanes.type(0)
        if "+avx512f" in cpu_features and kind == ir.VectorType(ir.IntType(32), 16):
            flags = ir.VectorType(ir.IntType(1), 16)
            mask = builder.bitcast(builder.trunc(lanes, ir.IntType(16)), flags)
            compress = cgutils.get_or_insert_function(
                builder.module,
                ir.FunctionType(kind, [kind, kind, flags]),
                "llvm.x86.avx512.mask.compress.v16i32",
            )
            packed = builder.call(compress, [values, kind(None), mask])
            builder.store(packed, builder.bitcast(end, kind.as_pointer()), align=1)
            count = builder.ctpop(lanes)
        else:  # Every lane is written, and the next one overwrites it unless its bit is set.
            for lane in map(lanes.type, range(kind.count)):
                builder.store(builder.extract_element(values, lane), builder.gep(end, [count]))
                count = builder.add(count, builder.and_(builder.lshr(lanes, lane), lanes.type(1)))
        return builder.add(arguments[1], count)

    return types.int64(array, types.int64, vector, types.int64), emit
