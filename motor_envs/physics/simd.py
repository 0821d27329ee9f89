"""One vector instruction that Numba will not write by itself.

Numba vectorises across trials only when they share their matrices. Working across the components
of one trial instead lets each trial have a field of its own at no cost.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 8
ZEROS = (-0.0,) * WIDTH  # unlike 0.0, adding this changes nothing, so the compiler drops it


@intrinsic
def add_scaled(_: Any, total: Any, row: Any, weight: Any) -> Any:
    """total + weight × row, for a tuple and a contiguous row of WIDTH doubles."""
    vector = ir.VectorType(ir.DoubleType(), WIDTH)
    places = [cgutils.int32_t(i) for i in range(WIDTH)]

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def gather(values: list[Any]) -> Any:
            packed = vector(ir.Undefined)
            for value, place in zip(values, places, strict=True):
                packed = builder.insert_element(packed, value, place)
            return packed

        data = context.make_array(row)(context, builder, arguments[1]).data
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=8)
        product = builder.fmul(loaded, gather([arguments[2]] * WIDTH), flags=["contract"])
        so_far = gather(cgutils.unpack_tuple(builder, arguments[0]))
        result = builder.fadd(so_far, product, flags=["contract"])
        parts = [builder.extract_element(result, place) for place in places]
        return context.make_tuple(builder, total, parts)

    return total(total, row, weight), emit
