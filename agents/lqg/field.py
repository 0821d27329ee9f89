"""What a trial teaches LQG about the field, and how far that carries to other directions.

A field is a 2 × 5 array of weights on [px, py, vx, vy, 1]: stiffness, viscosity and bias. The
agent keeps one for each sector of directions.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from agents.base import Array
from agents.lqg import kernels
from agents.lqg.body import Body
from agents.lqg.plan import FEATURES, Plan
from agents.lqg.settings import Settings

SECTORS = 24
TURN = 360 / SECTORS
# How strong a field may plausibly be: N/m, N·s/m and N. A reach teaches little about a weight
# unless a field of this size would have been felt.
PLAUSIBLE = np.tile([300.0, 300.0, 15.0, 15.0, 5.0], 2)
SMOOTHING = 0.05  # s
RUNAWAY = 10  # m; steps further out would swamp the rest in rounding error


def sector_of(start: Array) -> NDArray[np.int64]:
    """Of the reach from each start. Sector i is centred on i TURN degrees from +x."""
    direction = np.degrees(np.arctan2(-start[..., 1], -start[..., 0]))
    return np.rint(direction / TURN).astype(np.int64) % SECTORS


def field_error(body: Body, used: Plan, estimates: Array, surprises: Array) -> Array:
    """How far the field was from the one planned for, judging by one trial's surprises."""
    steps = np.cumprod(np.abs(estimates[:, :2]).max(1) < RUNAWAY).sum()
    # A force acts over a whole step, so take the state halfway through it.
    features = ((estimates + estimates @ used.problem.A.T) / 2)[:steps, FEATURES].copy()
    if body.doubt and body.noise.any():
        # A doubting filter follows the senses' noise, so its raw estimate foretells the next
        # surprises, and would teach a drag that is not there.
        features = gaussian_filter1d(features, SMOOTHING / body.dt, axis=0, mode="nearest")
    found = kernels.evidence(
        used.problem, used.push, used.K, used.precision, surprises[:steps], features
    )
    information = found[:, :-1] + np.diag(PLAUSIBLE**-2)
    return (kernels.inverse(information) @ found[:, -1]).reshape(2, -1)


def revised(fields: Array, sector: int, error: Array, settings: Settings) -> Array:
    """The fields after a reach in `sector`. Near directions learn, and forget, along with it."""
    apart = ((np.arange(SECTORS) - sector) * TURN + 180) % 360 - 180
    share = np.exp(-((apart / settings.generalisation) ** 2) / 2)[:, None, None]
    # Forgetting spreads wider than learning, or long practice would level all the directions.
    kept = 1 - settings.forgetting * np.sqrt(share)
    return kept * fields + settings.learning_rate * share * error
