"""Turn an agent's settings into clean values, or say what is wrong with them."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np


def count(name: str, value: int, most: int = 1_000_000) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 <= value <= most:
        raise ValueError(f"{name} must be from 0 to {most:,}, not {value:,}")
    return int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    if not least <= _real(name, value) <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
    return float(value)


def positive(name: str, value: Any, most: float = math.inf) -> float:
    if not 0 < _real(name, value) <= min(most, sys.float_info.max):
        limit = "finite" if most == math.inf else f"at most {most:g}"
        raise ValueError(f"{name} must be positive and {limit}, not {value}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _real(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(str(value)) if isinstance(value, int) else float(value)  # a huge int is infinite
