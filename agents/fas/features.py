"""Features of a value function, with analytic derivatives: Simpkins et al., eq. 19-22."""

from dataclasses import dataclass

import numpy as np

from agents.base import Array


@dataclass(frozen=True)
class Features:
    """Gaussians exp(-‖metric (x - centre)‖²), then the quadratics z_i z_j, z_i and 1.

    z is x / scale. As in the paper, z_i z_j and z_j z_i are both there, so six states have 43
    quadratics. Every method takes states by row, and returns a row for each.
    """

    centres: Array
    metric: Array
    scale: Array

    def values(self, x: Array) -> Array:
        z = x / self.scale
        return np.hstack([self._gaussians(x), _outer(z, z), z, np.ones((len(x), 1))])

    def slopes(self, x: Array, directions: Array) -> Array:
        """dᵀφ_x, with a direction d for each state."""
        z, d = x / self.scale, directions / self.scale
        gaussians = -2 * self._gaussians(x) * self._offsets_along(x, directions)
        return np.hstack([gaussians, _outer(z, d) + _outer(d, z), d, np.zeros((len(x), 1))])

    def curvatures(self, x: Array, directions: Array) -> Array:
        """dᵀφ_xx d. Summed over the columns d of C, it is tr(C Cᵀ φ_xx)."""
        d = directions / self.scale
        lengths = ((directions @ self.metric.T) ** 2).sum(1, keepdims=True)
        gaussians = self._gaussians(x) * (4 * self._offsets_along(x, directions) ** 2 - 2 * lengths)
        return np.hstack([gaussians, 2 * _outer(d, d), np.zeros((len(x), x.shape[1] + 1))])

    def gradient(self, x: Array, weights: Array) -> Array:
        """v_x (eq. 20), without forming each feature's own gradient."""
        size = x.shape[1]
        heights, P, linear, _ = np.split(weights, np.cumsum([len(self.centres), size**2, size]))
        P = P.reshape(size, size)
        gaussians = self._gaussians(x)
        pull = gaussians @ (heights[:, None] * self.centres) - (gaussians @ heights)[:, None] * x
        quadratic = (x / self.scale @ (P + P.T) + linear) / self.scale
        return 2 * pull @ self.metric.T @ self.metric + quadratic

    def _gaussians(self, x: Array) -> Array:
        points, centres = x @ self.metric.T, self.centres @ self.metric.T
        exponent = 2 * points @ centres.T
        exponent -= (points**2).sum(1, keepdims=True)
        exponent -= (centres**2).sum(1)
        return np.exp(exponent, out=exponent)

    def _offsets_along(self, x: Array, directions: Array) -> Array:
        """dᵀQ (x - centre), where Q = metricᵀ metric."""
        weighted = directions @ self.metric.T @ self.metric
        return (weighted * x).sum(1, keepdims=True) - weighted @ self.centres.T


def _outer(left: Array, right: Array) -> Array:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
