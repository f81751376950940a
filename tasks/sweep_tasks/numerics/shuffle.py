"""Rearranging the lanes of a `Vector`, in an order that is known only at run time.

It is an intrinsic like those of `simd.py`.
"""

from collections.abc import Sequence
from functools import partial

from llvmlite import ir
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from sweep_tasks.numerics.simd import _INDEX, Vector, _Intrinsic


def _pieces(builder: ir.IRBuilder, vector: ir.Value, length: int) -> list[ir.Value]:
    order = ir.VectorType(_INDEX, length)
    return [
        builder.shuffle_vector(vector, vector, order([*range(first, first + length)]))
        for first in range(0, vector.type.count, length)
    ]


def _joined(builder: ir.IRBuilder, pieces: list[ir.Value]) -> ir.Value:
    while len(pieces) > 1:
        length = 2 * pieces[0].type.count
        order = ir.VectorType(_INDEX, length)([*range(length)])
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [builder.shuffle_vector(*pair, order) for pair in pairs]
    return pieces[0]


def _take_within(
    builder: ir.IRBuilder, instruction: str | None, source: ir.Value, positions: ir.Value
) -> ir.Value:
    """Emit `source[positions]` for vectors of one width, a lane at a time if need be."""
    if instruction:
        prototype = ir.FunctionType(source.type, [source.type, positions.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, instruction)
        return builder.call(function, [source, positions])
    taken = source
    for lane in map(_INDEX, range(positions.type.count)):
        value = builder.extract_element(source, builder.extract_element(positions, lane))
        taken = builder.insert_element(taken, value, lane)
    return taken


@intrinsic
def take(typing: TypingContext, source: Vector, positions: Vector) -> _Intrinsic:
    """Return `source[positions]`, for float32 and int32 vectors of 8 lanes, or 16, 32 and so on."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        _, _, cpu_features = context.codegen().magic_tuple()
        # LLVM has no portable form of this operation.
        instruction, register = "llvm.x86.avx2.permps" if "+avx2" in cpu_features else None, 8
        if "+avx512f" in cpu_features and min(source.width, positions.width) >= 16:
            instruction, register = "llvm.x86.avx512.permvar.sf.512", 16
        take_within = partial(_take_within, builder, instruction)
        first, *others = _pieces(builder, arguments[0], register)
        pieces = []
        for wanted in _pieces(builder, arguments[1], register):
            within = builder.and_(wanted, wanted.type(register - 1))
            piece = take_within(first, within)
            for number, other in enumerate(others, 1):
                is_there = builder.icmp_unsigned(">=", wanted, wanted.type(number * register))
                piece = builder.select(is_there, take_within(other, within), piece)
            pieces.append(piece)
        return _joined(builder, pieces)

    return Vector(source.dtype, positions.width)(source, positions), emit
