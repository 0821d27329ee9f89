"""Turn what users pass into clean values, or say what is wrong with it."""

import difflib
import math
import reprlib
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

# Far beyond any arm, and small enough that products of settings stay finite.
LARGEST = 1e12


def number(name: str, value: Any, least: float = -LARGEST, most: float = LARGEST) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    if not least <= cast(float, value) <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value!s:.30}")
    # A float32 means its shortest decimal: 0.01, not 0.0099999998, which would add a step.
    return float(str(value)) if isinstance(value, np.float32) else float(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, Real) and value <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number(name, value, least=1 / LARGEST)


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {value:,}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def array(
    name: str, value: Any, shape: tuple[int, ...], least: float = -LARGEST, most: float = LARGEST
) -> Any:
    """`value` as nested tuples, which can be hashed, compared and never changed."""
    entries = np.array(value, dtype=object)
    if entries.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {entries.shape}")
    if len(shape) > 1:
        return tuple(array(name, row, shape[1:], least, most) for row in entries)
    return tuple(number(f"each entry of {name}", entry, least, most) for entry in entries)


def depth(value: Any) -> int:
    """How many sequences deep the first entry of `value` lies."""
    if isinstance(value, np.ndarray):
        value = value[:1].tolist() if value.ndim else value.item()
    if not isinstance(value, list | tuple | range):
        return 0
    return 1 + depth(value[0]) if value else 1


class _Weights(tuple[Vector, ...]):
    """Marks a matrix as checked, so that a task's variants need not check it again."""


def weights(name: str, value: Any, size: int) -> Matrix:
    """A symmetric, positive semidefinite matrix, up to the rounding of a computed one."""
    if isinstance(value, _Weights) and len(value) == size:
        return value
    matrix = np.array(array(name, value, (size, size)))
    slack = 1e-6 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > slack:
        raise ValueError(f"{name} must be symmetric")
    if np.linalg.eigvalsh(matrix)[0] < -slack:
        raise ValueError(f"{name} must be positive semidefinite")
    return _Weights(map(tuple, ((matrix + matrix.T) / 2).tolist()))


def known(kind: str, names: Iterable[Any], valid: Iterable[str], error: type = ValueError) -> None:
    """Refuse the first of `names` that is not valid, and suggest the nearest that is."""
    spelling = {name.lower(): name for name in valid}
    for name in names:
        if name not in spelling.values():
            nearest = difflib.get_close_matches(str(name).lower(), spelling, n=1)
            hint = f"did you mean {spelling[nearest[0]]!r}? " if nearest else ""
            raise error(f"unknown {kind} {name!r}: {hint}(valid: {', '.join(spelling.values())})")


def spelt(kind: str, name: Any, valid: Iterable[str]) -> str:
    """The valid name that `name` is, in whatever letter case."""
    spelling = {name.lower(): name for name in valid}
    match = spelling.get(str(name).lower(), name)
    known(kind, [match], spelling.values())
    return match


def settle(frozen: object, **values: Any) -> None:
    """Replace a frozen dataclass's arguments by their checked forms."""
    vars(frozen).update(values)
