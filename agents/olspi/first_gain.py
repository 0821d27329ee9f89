"""The gain that O-LSPI starts from, and whether the data show that it stabilises."""

from typing import NoReturn

import gymnasium as gym
import numpy as np

from agents.base import Array, attribute
from agents.olspi.lookahead import variance

MARGINAL = 1 - 1e-6  # a growth factor that rounding cannot tell from 1


def default_gain(env: gym.Env, dt: float, shape: tuple[int, int]) -> Array:
    """A stiff arm, the same in every field; softer if commands are held long. Else no feedback."""
    if not str(attribute(env, "task_name")).startswith("ArmReach") or shape != (2, 6):
        return np.zeros(shape)
    per_axis = (1000, 80, 1) if dt <= 0.025 else (800, 45, 1.4)
    return np.hstack([weight * np.eye(2) for weight in per_axis])


def is_proven(growth: Array) -> bool:
    return bool(growth[0] + 3 * np.sqrt(variance(growth)) < MARGINAL)


def check_decay(growth: Array, horizon: int, stuck: bool) -> None:
    """Refuse a gain whose growth is near 1 or above. `stuck`: a quiet trial got nowhere."""
    estimate, error = growth[0], np.sqrt(variance(growth))
    # No sample proves a growth of exactly 1, so settle for: it does not halve in a trial.
    slow = 0.5 ** (1 / max(horizon, 100))
    # A constant force can hold up a stable loop too, so `stuck` only shifts the burden of proof.
    if estimate + (2 if stuck else -4) * error > slow:
        refuse(f"the state does not decay (mean square × {estimate:.3f} ± {error:.3f} a step)")


def refuse(evidence: str) -> NoReturn:
    raise ValueError(
        f"the initial gain does not stabilise this env: {evidence}. "
        "Pass an initial_gain K for which u = -Kx does"
    )
