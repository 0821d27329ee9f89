"""Read and write one trial's column of a block as a tuple.

A strided view would do in Python, but it hides the memory layout and loops stop vectorising.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload
from numpy.typing import NDArray

from motor_envs.physics.simd import either

LANES = 128
Lane = int | np.uint64


def get(rows: NDArray[Any], lane: Lane) -> tuple[Any, ...]:
    return tuple(rows[:, lane])


@overload(get, strict=False, jit_options={"forceinline": True, "_nrt": False})
def _compiled_get(rows: Any, lane: Any) -> Any:
    blank = (rows.dtype(0),) * rows.shape[0]

    def fill(rows: NDArray[Any], lane: Lane) -> tuple[Any, ...]:
        values = blank
        for i in range(len(blank)):
            values = tuple_setitem(values, i, rows[i, lane])
        return values

    return fill


def put(rows: NDArray[Any], lane: Lane, values: Any) -> None:
    for i in range(len(values)):
        rows[i, lane] = values[i]


def put_if(condition: bool, rows: NDArray[Any], lane: Lane, values: Any) -> None:
    old = get(rows, lane)
    put(rows, lane, values)  # only to give them the rows' type: the compiler drops this write
    put(rows, lane, either(condition, get(rows, lane), old))
