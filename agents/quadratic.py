"""Quadratic forms as vectors, so that xᵀPx = features(x) · svec(P) (Pang et al. 2022, eq. 12).

Every function acts on the last axes, and so takes one value or a stack of them.
"""

from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from agents.base import Array


def svec(matrix: Array) -> Array:
    """The upper triangle of a symmetric matrix, scaled to keep inner products."""
    rows, columns, scale = _triangle(matrix.shape[-1])
    return matrix[..., rows, columns] * scale


def smat(vector: Array) -> Array:
    """The inverse of `svec`."""
    size = isqrt(2 * vector.shape[-1])
    rows, columns, scale = _triangle(size)
    matrix = np.empty((*vector.shape[:-1], size, size))
    matrix[..., rows, columns] = matrix[..., columns, rows] = vector / scale
    return matrix


def features(x: Array) -> Array:
    """svec(xxᵀ)."""
    rows, columns, scale = _triangle(x.shape[-1])
    return x[..., rows] * x[..., columns] * scale


def form(matrix: Array, x: Array) -> Array:
    """xᵀ matrix x."""
    return (x @ matrix * x).sum(-1)


def congruence(transform: Array) -> Array:
    """The matrix that takes svec(G) to svec(transformᵀ G transform)."""
    return svec(transform.T @ _basis(len(transform)) @ transform).T


@cache
def _triangle(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2))


@cache
def _basis(size: int) -> Array:
    return smat(np.eye(size * (size + 1) // 2))
