"""What the trials so far say about the next jump: Simpkins et al., eq. 2-4, once a trial."""

from typing import NamedTuple, Self

import numpy as np

from agents.base import Array
from agents.fas.model import MAX_VARIANCE

# How far the jump's mean may wander between trials, as a share of the jump's own variance. The
# Kalman gain settles near its root, so a trial's weight halves in about 17 trials.
WANDER = 0.04**2


class Belief(NamedTuple):
    """Before any trial: a jump to either side, with the weight of one trial."""

    mean: float = 0.0  # m̂, in m
    variance: float = MAX_VARIANCE  # Σ: that of the next jump about m̂, in m²
    doubt: float = 1.0  # the variance of m̂ itself, over Σ
    shown_at: int | None = None  # the step at which a jump last came into view

    def within_trial(self, target: Array, step: Array) -> tuple[Array, Array]:
        """m̂ and Σ given the target as seen: exact, once it has jumped or would have by now."""
        known = (target != 0) | (step >= (np.inf if self.shown_at is None else self.shown_at))
        return np.where(known, target, self.mean), np.where(known, 0, self.variance)

    def after_trial(self, targets: Array) -> Self:
        """The belief once a trial has shown these target positions, one at each step."""
        if targets[-1]:
            return self.after(float(targets[-1]))._replace(shown_at=int(targets.nonzero()[0][0]))
        too_soon_to_tell = self.shown_at is not None and len(targets) <= self.shown_at
        return self if too_soon_to_tell else self.after(0.0)

    def after(self, jump: float) -> Self:
        """The Kalman update by one trial's final target."""
        doubt = self.doubt + WANDER
        gain, surprise = doubt / (doubt + 1), jump - self.mean
        return self._replace(
            mean=self.mean + gain * surprise,
            variance=(1 - gain) * (self.variance + gain * surprise**2),
            doubt=gain,
        )
