"""Named values in a form that compiled code can read."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Inside a kernel, one element of a structured array. Its fields read as attributes.
Record = Any
Records = NDArray[np.void]

CACHE_LINE = 64  # bytes


def record(**values: ArrayLike) -> Records:
    """A structured array of one element. Shapes are part of its type, so loops on them unroll."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    layout = np.dtype([(name, a.dtype, a.shape) for name, a in arrays.items()], align=True)
    whole_lines = -(-layout.itemsize // CACHE_LINE) * CACHE_LINE
    names, formats = list(arrays), [layout[name] for name in arrays]
    padded = np.dtype({"names": names, "formats": formats, "itemsize": whole_lines}, align=True)
    return np.array([tuple(arrays.values())], padded)


def aligned(*parts: Records) -> Records:
    """The parts joined, starting on a cache line so that no SIMD load straddles two."""
    layout, size = parts[0].dtype, sum(map(len, parts))
    room = np.empty(size * layout.itemsize + CACHE_LINE, np.uint8)
    joined = np.ndarray(size, layout, room, offset=-room.ctypes.data % CACHE_LINE)
    return np.concatenate(parts, out=joined)
