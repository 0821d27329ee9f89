"""Compile plain Python with Numba, and keep the result on disk for as long as it is current."""

import hashlib
import inspect
import marshal
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba.extending import register_jitable

from motor_envs.physics import simd
from motor_envs.simulator import lanes, wide

# Reference counts and checks for division by zero would each stop loops from vectorising.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "pipeline_class": wide.WidePipeline}


def compiled(kernel: Callable[..., Any]) -> Any:
    """`kernel` as machine code, with every plain function that it calls by name inlined.

    Numba's cache watches only the kernel's own file. The cache is keyed by name, so a digest of
    all the code and constants involved goes into the name.
    """
    functions = _reachable(kernel, {})
    for function in functions[1:]:
        if function is not lanes.get:
            _inline(function)
    digest = hashlib.sha256("".join(map(inspect.getsource, (lanes, simd, wide))).encode())
    for function in functions:
        digest.update(marshal.dumps(function.__code__, 2))
        for name, value in sorted(_used_names(function).items()):
            digest.update(
                repr(getattr(value, "_fields", name) if callable(value) else value).encode()
            )
    named = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
    named.__qualname__ = f"{kernel.__name__}_{digest.hexdigest()[:16]}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(named)


def _used_names(function: Callable[..., Any]) -> dict[str, Any]:
    names = inspect.getclosurevars(function)
    return {**names.globals, **names.nonlocals}


def _reachable(function: Callable[..., Any], found: dict[Any, None]) -> list[Any]:
    if function not in found:
        found[function] = None
        for _, value in sorted(_used_names(function).items()):
            if isinstance(value, FunctionType):
                _reachable(value, found)
    return list(found)


@cache
def _inline(function: FunctionType) -> None:
    register_jitable(forceinline=True, **_OPTIONS)(function)
