"""Idioms of the processor that Numba will not find by itself. For compiled code only.

A pack is a fixed number of doubles in vector registers. A row that one is read from or written to
must be contiguous, and at least as long.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, models, register_model
from numpy import uint64
from numpy.typing import NDArray

Pack = Any
WIDE = "+avx512f" in get_host_cpu_features()  # affects speed, and never a result


class _PackType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"pack{width}")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _PackType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.width))


@intrinsic(prefer_literal=True)
def repeated(_: Any, value: Any, width: Any) -> Any:
    """A pack of one value. The width must be a constant."""
    pack = _PackType(width.literal_value)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[0], context.get_value_type(pack))

    return pack(types.float64, width), emit


@intrinsic
def add_scaled(_: Any, total: Any, row: Any, weight: Any) -> Any:
    """The pack total + weight × row."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        so_far, array, factor = arguments
        entries = builder.load(_address(context, builder, row, array, so_far.type), align=8)
        weights = _broadcast(builder, factor, so_far.type)
        product = builder.fmul(entries, weights, flags=["contract"])
        return builder.fadd(so_far, product, flags=["contract"])

    return total(total, row, types.float64), emit


@intrinsic
def entry(_: Any, pack: Any, index: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float64(pack, index), emit


@intrinsic
def store(_: Any, row: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array, values = arguments
        builder.store(values, _address(context, builder, row, array, values.type), align=8)

    return types.void(row, pack), emit


@intrinsic
def either(_: Any, condition: Any, new: Any, old: Any) -> Any:
    """`new if condition else old`, for numbers or tuples of them, to be stored where `old` was.

    From plain Python LLVM would make a masked store, which is slow on AMD before AVX-512.
    """

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _blend(builder, *arguments)

    return old(types.boolean, old, old), emit


@intrinsic
def touch(_: Any, array: Any, offset: Any) -> Any:
    """Read the byte at `offset`, to bring its line into the cache. A prefetch may be ignored."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        start = _address(context, builder, array, arguments[0], cgutils.int8_t)
        # The compiler would drop a plain load whose value is unused.
        builder.load_atomic(builder.gep(start, [arguments[1]]), "monotonic", align=1)

    return types.void(array, types.intp), emit


def bits_unlike(values: NDArray[Any], usual: Any) -> uint64:
    """A bit for each of up to 64 values, so that the few unusual ones cost no test of the rest."""
    bits = uint64(0)
    for i in range(uint64(len(values))):
        bits |= uint64(values[i] != usual) << i
    return bits


def take_lowest(bits: uint64, offset: int) -> tuple[uint64, uint64]:
    """The place of the lowest bit plus `offset`, and the other bits."""
    return uint64(offset) + trailing_zeros(bits), bits & (bits - uint64(1))


def _blend(builder: Any, condition: Any, new: Any, old: Any) -> Any:
    if isinstance(old.type, ir.Aggregate):
        pairs = zip(*(cgutils.unpack_tuple(builder, each) for each in (new, old)), strict=True)
        return cgutils.pack_array(builder, [_blend(builder, condition, *pair) for pair in pairs])
    disguised = ir.Instruction(builder.block, old.type, "freeze", [old])  # the same value
    builder._insert(disguised)
    return builder.select(condition, new, disguised)


def _broadcast(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, content: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, content.as_pointer())
