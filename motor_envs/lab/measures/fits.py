"""Laws fitted across trials, by least squares. Missing values (NaN) are left out."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from motor_envs.physics import checks
from motor_envs.physics.checks import Array

Law = Literal["log", "power"]
CONFIDENCE = 0.95
LEAST_TRIALS = 5


class FittsFit(NamedTuple):
    """Pang et al. §3.4. Log: T = a + b log₂(2 d / w). Power: ln T = a + b ln(d / w)."""

    law: Law
    intercept: float
    slope: float
    r_squared: float

    def predict(self, distance: ArrayLike, width: ArrayLike) -> Array:
        line = self.intercept + self.slope * _difficulty(self.law, distance, width)
        return line if self.law == "log" else np.exp(line)


def fit_fitts(distance: ArrayLike, width: ArrayLike, time: ArrayLike, law: Law = "log") -> FittsFit:
    """`width` is the target's diameter, and `time` that of first entry."""
    checks.known("law", [law], ("log", "power"))
    x, time = np.broadcast_arrays(_difficulty(law, distance, width), np.asarray(time, float))
    x, time = x[np.isfinite(time)], time[np.isfinite(time)]
    if len(np.unique(x)) < 2 or (time <= 0).any():
        raise ValueError("a Fitts fit needs positive times, at two or more ratios of the sizes")
    line = stats.linregress(x, time if law == "log" else np.log(time))
    return FittsFit(law, float(line.intercept), float(line.slope), float(line.rvalue**2))


def _difficulty(law: Law, distance: ArrayLike, width: ArrayLike) -> Array:
    distance, width = np.asarray(distance, float), np.asarray(width, float)
    if not ((distance > 0).all() and (width > 0).all()):
        raise ValueError("distance and width must be positive")
    return np.log2(2 * distance / width) if law == "log" else np.log(distance / width)


class LearningFit(NamedTuple):
    """value = final + (initial - final) exp(-n / time_constant), n trials after the first value."""

    time_constant: float
    low: float  # the 95% interval; 0 or inf where the data set no bound
    high: float
    initial: float
    final: float


def fit_learning(values: ArrayLike, trials: ArrayLike | None = None) -> LearningFit:
    """Fit a curve of values by trial. All is NaN if it is too short, or no better than a level.

    The interval holds the time constants that an F test does not reject (a profile likelihood).
    """
    y = np.asarray(values, float)
    n = np.arange(y.size, dtype=float) if trials is None else np.asarray(trials, float)
    if y.ndim != 1 or n.shape != y.shape:
        raise ValueError(f"values and trials must be lists of one length, not {y.shape}, {n.shape}")
    known = np.isfinite(y) & np.isfinite(n)
    n, y, nothing = n[known], y[known], LearningFit(*[np.nan] * 5)
    if len(np.unique(n)) < LEAST_TRIALS or np.ptp(y) <= 1e-9 * np.abs(y).max():
        return nothing
    n, change, freedom = n - n.min(), y - y.mean(), len(y) - 3

    def solve(log_tau: float) -> tuple[float, float, float]:
        """Given the time constant the fit is linear: its squared error, first and final value."""
        decay = np.exp(-n / np.exp(log_tau))
        centred = decay - decay.mean()
        size = (centred * change).sum() / (centred**2).sum()
        final = y.mean() - size * decay.mean()
        return ((change - size * centred) ** 2).sum(), final + size, final

    def error(log_tau: float) -> float:
        return solve(log_tau)[0]

    grid = np.linspace(np.log(np.diff(np.unique(n)).min() / 10), np.log(10 * n.max()), 60)
    errors = np.array([error(point) for point in grid])
    around = grid[np.clip(errors.argmin() + np.array([-1, 1]), 0, len(grid) - 1)]
    best = optimize.minimize_scalar(error, bounds=around, options={"xatol": 1e-8}).x
    least, initial, final = solve(best)

    def tolerated(parameters: int) -> float:
        return least * (1 + parameters * stats.f.ppf(CONFIDENCE, parameters, freedom) / freedom)

    if (change**2).sum() <= tolerated(2):
        return nothing
    limit = tolerated(1)
    inside = [best, *grid[errors <= limit]]

    def edge(inner: float, outer: Array, unbounded: float) -> float:
        if not len(outer):
            return unbounded
        return float(np.exp(optimize.brentq(lambda point: error(point) - limit, inner, outer[0])))

    low = edge(min(inside), grid[grid < min(inside)][::-1], 0.0)
    high = edge(max(inside), grid[grid > max(inside)], np.inf)
    return LearningFit(float(np.exp(best)), low, high, float(initial), float(final))
