"""Step 2 of Algorithm 3 (Pang, Cui & Jiang 2022): the second moments of N runs of one policy."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from agents.base import Agent, Array, attribute
from agents.blas import one_thread
from agents.checks import count
from agents.policy_iteration import states
from agents.quadratic import svec
from agents.regulator import matrix, step_cost

GROUPS = 4  # the runs are summed in this many groups, whose disagreement gives a standard error
BATCH = 2048  # runs held in memory at once
LONGEST_RUN = 100_000  # steps
MOST_WINDOWS = 10_000
DEFAULT_RUN = 2500  # steps, since an env need not end its trials
SINES = 10  # for each command
RUNAWAY = 1e9  # in SI


@dataclass(frozen=True)
class Settings:
    """Step 1 of Algorithm 3. Times are in seconds.

    Args:
        runs: N. Memory does not grow with it.
        window: Δt, a whole number of the env's steps. By default one step.
        windows: M. By default a whole trial, up to 2,500 steps.
        horizon: s. By default the evaluation is taken to its limit.
        amplitude: Of each sine. By default their sum's effort matches the first state's cost.
        frequencies: In rad/s, a row for each command. By default drawn afresh for each ensemble.
        tolerance: The relative standard error past which a new gain is refused.
    """

    runs: int = 2048
    window: float | None = None
    windows: int | None = None
    horizon: float = np.inf
    amplitude: float | None = None
    frequencies: ArrayLike | None = None
    tolerance: float = 0.1

    def __post_init__(self) -> None:
        if count("runs", self.runs, 100_000_000) < GROUPS:
            raise ValueError(f"runs must be at least {GROUPS}, not {self.runs}")
        if self.windows is not None:
            count("windows", self.windows, MOST_WINDOWS)
        for name in ("window", "windows", "horizon", "amplitude", "tolerance"):
            value = getattr(self, name)
            if value is None or (name in ("horizon", "tolerance") and value == np.inf):
                continue
            if matrix(name, value, (1, 1)) <= 0:
                raise ValueError(f"{name} must be positive, not {value}")


class Moments(NamedTuple):
    """Eq. 13's matrices, summed over each group of runs: shape (groups, windows, features)."""

    Φ: Array
    Ψ: Array
    starts: Array  # as Φ, but with z taken at the start of each step

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and of commands."""
        return states(self.Ψ), states(self.Φ) - states(self.Ψ)


@one_thread()
def sample(
    agent: Agent, gain: ArrayLike, Q: ArrayLike, R: ArrayLike, dt: float, **keywords: Any
) -> Moments:
    """Run u = -Kx + y (eq. 10) on copies of the agent's env, and count the steps as the agent's."""
    owner, agent = agent, agent.on(_roomy(agent.env))
    n, m = len(agent.observation_scale), len(agent.action_scale)
    K, cost = matrix("gain", gain, (m, n)), step_cost(Q, R, dt, n, m)
    settings = Settings(**keywords)
    stride = 1 if settings.window is None else round(settings.window / dt)
    if settings.window is not None and not np.isclose(stride * dt, settings.window, atol=0):
        raise ValueError(f"window must be a multiple of dt = {dt:g}, not {settings.window:g}")
    windows = settings.windows or max(DEFAULT_RUN // stride, 1)
    if windows * stride > LONGEST_RUN:
        raise ValueError(f"window × windows must be at most {LONGEST_RUN:,} steps")
    batches = -(-settings.runs // BATCH)
    size = GROUPS * -(-settings.runs // (batches * GROUPS))
    sums = np.zeros((windows, GROUPS, 2 * n + m, 2 * n + m))
    step = np.empty((2 * n + m, size))  # x, u and the next x, a column for each run
    x, u, following = step[:n], step[n:-n], step[-n:]
    grouped = step.reshape(-1, GROUPS, size // GROUPS).swapaxes(0, 1)
    scale, action_scale = agent.observation_scale[:, None], agent.action_scale[:, None]

    with closing(_copies(agent.env, size)) as envs:
        for first in range(0, settings.runs, size):
            x[:] = envs.reset(seed=int(agent.rng.integers(2**63)))[0].T * scale
            if not first:
                y = _exploration(agent, x, cost, dt, windows * stride, settings)
            # Whether a step counts is known before it is taken, so dropping runs adds no bias.
            dropped = np.arange(size) >= settings.runs - first
            for k, offset in enumerate(y):
                action = agent.to_action((offset - K @ x).T)
                observation, _, terminated, truncated, info = envs.step(action)
                np.multiply(action.T, action_scale, out=u)
                np.multiply(observation.T, scale, out=following)
                if gone := np.count_nonzero(dropped):
                    step[:, dropped] = 0
                if not np.abs(following).max() < RUNAWAY:
                    raise ValueError(
                        f"the state ran away, or is NaN, after {k * dt:g} s: the gain does not "
                        "stabilise this env. Pass one that does"
                    )
                sums[k // stride] += grouped @ grouped.mT
                owner.num_timesteps += size - int(gone)
                dropped |= terminated | truncated | info.get("field_off", False)
                if dropped.all():
                    break
                x[:] = following
    sums = sums[sums.any(axis=(1, 2, 3))].swapaxes(0, 1)
    # The trapezoid rule, with the held command at both ends, leaves an error of order dt².
    end = np.r_[n + m : 2 * n + m, n : n + m]
    before, after = sums[..., : n + m, : n + m], sums[..., end[:, None], end]
    return Moments(
        svec(before + after) * dt / 2, svec((after - before)[..., :n, :n]), svec(before) * dt
    )


def _exploration(
    agent: Agent, start: Array, cost: Array, dt: float, steps: int, settings: Settings
) -> Array:
    """y = amplitude Σ sin(ηt), as a column for each step."""
    n, m = len(start), len(agent.action_scale)
    if settings.frequencies is None:
        # Two decades up from one cycle a run. Random signs avoid a kick at the start.
        slowest = 2 * np.pi / steps
        η = np.geomspace(slowest, min(100 * slowest, 1), SINES * m).reshape(SINES, m).T / dt
        η *= agent.rng.choice([-1, 1], η.shape) * agent.rng.uniform(0.95, 1.05, η.shape)
    else:
        η = matrix(
            "frequencies", settings.frequencies, (m, max(np.size(settings.frequencies) // m, 1))
        )
    amplitude = settings.amplitude
    if amplitude is None:
        state_cost = (cost[:n, :n] @ start * start).sum(0).mean()
        if not state_cost > 0:
            raise ValueError("the first state costs nothing, so it sets no scale: give amplitude")
        amplitude = np.sqrt(2 * state_cost / np.trace(cost[n:, n:]) / η.shape[1])
    t = dt * np.arange(steps)
    return amplitude * np.sin(np.multiply.outer(t, η)).sum(-1, keepdims=True)


def _copies(env: gym.Env, size: int) -> gym.vector.VectorEnv:
    assert env.spec is not None
    envs = gym.make_vec(env.spec, size)
    if envs.metadata["autoreset_mode"] is not gym.vector.AutoresetMode.NEXT_STEP:
        raise ValueError("an ensemble needs a vector env whose autoreset mode is NextStep")
    return envs


def _roomy(env: gym.Env) -> gym.Env:
    """A copy with the keywords that the env offers for long runs, where the user has set none."""
    if env.spec is None:
        raise ValueError("an ensemble is made from env.spec: register the env and use gym.make")
    if wrappers := [wrapper.name for wrapper in env.spec.additional_wrappers]:
        raise ValueError(
            f"an ensemble cannot share the state of {', '.join(wrappers)}: pass env.unwrapped, "
            'or use estimator="trial"'
        )
    room = attribute(env, "room")
    return gym.make(env.spec, **room | env.spec.kwargs) if room else env
