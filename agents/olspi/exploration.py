"""One trial under u = -Kx + exploration (Pang et al. 2022, eq. 10), recorded in SI."""

from typing import NamedTuple

import numpy as np

from agents.base import Agent, Array
from agents.quadratic import form

LONGEST_TRIAL = 10_000  # steps, since an env need not end its episodes
RUNAWAY = 1e15  # a diverging state is stopped here, while its square still fits a float32


class Trial(NamedTuple):
    z: Array  # each step's state and clipped command, while the field was on
    following: Array  # the state after each of those steps
    end: Array  # the last state
    steps: int  # all that were taken
    failed: bool  # it was terminated or ran away


def explore(agent: Agent, x: Array, gain: Array, size: Array, smoothness: float) -> Trial:
    """Run the agent's env from the state `x`, to which it has just been reset.

    The exploration is Gaussian, with SD `size` and a correlation of `smoothness` between steps.
    """
    env, draw = agent.env, agent.rng.standard_normal
    offset, kick = size * draw(len(size)), size * np.sqrt(1 - smoothness**2)
    states, field_off = [x], []
    commands: list[Array] = []
    failed = truncated = False
    while not (failed or truncated) and len(commands) < LONGEST_TRIAL:
        action = agent.to_action(offset - gain @ x)
        commands.append(action * agent.action_scale)
        observation, _, terminated, truncated, info = env.step(action)
        x = agent.to_si(observation)
        states.append(x)
        field_off.append(bool(info.get("field_off")))
        failed = bool(terminated or not x @ x < RUNAWAY**2)
        offset = smoothness * offset + kick * draw(len(size))

    # The step that leaves the safety zone is still under the field; later ones are not.
    usable = field_off.index(True) + 1 if any(field_off) else len(commands)
    if not np.isfinite(x).all():
        raise ValueError("the env returned an observation that holds NaN or infinity")
    path = np.array(states[: usable + 1])
    return Trial(np.hstack([path[:-1], commands[:usable]]), path[1:], x, len(commands), failed)


def weights(z: Array, cost: Array, typical: float, size: Array) -> Array:
    """Each step's inverse variance: if the noise is proportional to the command, and if additive.

    `typical` is a step's usual cost, and `size` the exploration's SD.
    """
    n = len(cost) - len(size)
    spent, effort = form(cost, z), form(cost[n:, n:], z[:, n:])
    probe = np.diag(cost)[n:] @ size**2
    # A row's variance is about its cost times the noise's. The floors keep the quietest rows from
    # taking over, and the last term does the same for a runaway's.
    proportional = (spent + typical / 10) * (effort + probe / 4)
    additive = (spent + typical) * (1 + spent / (100 * typical))
    return 1 / np.array([proportional, additive])
