"""What LQG knows before its first trial: its arm, its senses and its costs."""

from typing import Any, NamedTuple, Self

import numpy as np

from agents import moments
from agents.base import Array
from agents.lqg.settings import Settings

# The state is the arm's, then where the reach began, then a 1. With the start in it, one plan
# serves reaches of any direction and length.
SIZE, ARM, BEGAN = 9, slice(0, 6), slice(6, 8)
ADDED = (0, SIZE - 6)  # pads an axis from the arm's state to the whole
# The SDs of the agent's own senses for each metre of `sensor_noise`, in a sample of GLANCE seconds.
BLUR, GLANCE = np.repeat([1.0, 10.0, 50.0], 2), 0.01
DRIFT = 0.1  # s; a speed costs as much as the error that it would make in this time


def at_rest(position: Array) -> Array:
    return np.array([*position, 0, 0, 0, 0, *position, 1.0])


class Body(NamedTuple):
    """Plain arrays and numbers, for saving."""

    drift: Array  # of [x, u] without a field, in continuous time
    W: Array
    Q: Array
    R: Array
    start: Array
    dt: float
    doubt: float
    components: Any
    delay: int  # in steps
    noise: Array  # the SD of each sensed component
    own_senses: bool  # the agent, not the env, delays and blurs

    @property
    def sees_position(self) -> bool:
        return 0 in self.components

    @classmethod
    def of(cls, model: Any, settings: Settings) -> Self:
        """From the env's model without a field."""
        drift = np.zeros((SIZE + 2, SIZE + 2))
        drift[ARM, ARM], drift[ARM, SIZE:] = model.continuous.A, model.continuous.B
        W = np.pad(model.transition.W * model.transition.signal**2, ((0, 0), ADDED, ADDED))
        Q, R = _human_prices(model, settings) if settings.cost == "human" else _env_prices(model)
        components, delay, noise = model.sensing or (
            range(6),
            min(round(settings.delay / model.dt), model.steps),
            settings.sensor_noise * BLUR * np.sqrt(GLANCE / model.dt),
        )
        senses = np.array(components), delay, np.array(noise, float), not model.sensing
        return cls(drift, W, Q, R, at_rest(model.start[:2]), model.dt, settings.doubt, *senses)


def _env_prices(model: Any) -> tuple[Array, Array]:
    """Of the state at each instant, by the trapezoid rule, and of the command."""
    spans = np.full(model.steps + 1, model.dt)
    spans[[0, -1]] /= 2
    return np.multiply.outer(spans, np.pad(model.Q, ADDED)), model.R * model.dt


def _human_prices(model: Any, settings: Settings) -> tuple[Array, Array]:
    """Effort; missing the target or moving, from `arrival` on; and leaving the usual path."""
    # The share of each instant's span that comes after arrival. The end always counts.
    late = np.clip(np.arange(model.steps + 1) - settings.arrival / model.dt + 0.5, 0, 1)
    late[-1] = 1
    Q = np.multiply.outer(late, np.diag(np.repeat([1, DRIFT, 0], 2) / settings.tolerance) ** 2)
    astray = np.tile(np.eye(2, SIZE), (len(Q), 1, 1))
    astray[..., BEGAN] = -_usual_path(model, Q)
    straying = np.einsum("t,tki,tkj->tij", 1 - late, astray, astray) / settings.leeway**2
    return (np.pad(Q, ((0, 0), ADDED, ADDED)) + straying) * model.dt, np.eye(2) * model.dt


def _usual_path(model: Any, Q: Array) -> Array:
    """The best mean position without a field, as a matrix on the start for each instant."""
    step, gains, P = model.transition, [], np.pad(Q[-1], (0, 1))
    for price in Q[-2::-1]:
        H = moments.action_value(step, P)
        H[ARM, ARM] += price
        H[-2:, -2:] += np.eye(2)
        gains.append(moments.best_gain(H, len(P)))
        P = moments.under(gains[-1], H)
    states = [np.eye(6, 2)]
    for gain in reversed(gains):
        states.append((step.A - step.B @ gain[:, ARM]) @ states[-1])
    return np.array(states)[:, :2]
