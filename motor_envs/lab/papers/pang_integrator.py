"""Fig. 1: Algorithm 3 on the double integrator of §2.5."""

from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv

from agents.olspi import OLSPI
from motor_envs.lab import plots
from motor_envs.lab.papers.claims import Claim, Findings, relative_error
from motor_envs.lab.papers.pang_printed import PAPER
from motor_envs.lab.report import Picture, Section
from motor_envs.lab.seeds import base_seed
from motor_envs.physics import sde
from motor_envs.physics.checks import Array

DT = 0.001
A, B = np.array([[0.0, 1], [0, 0]]), np.array([[0.0], [1]])
BEST_GAIN, BEST_VALUE = [[1, 3**0.5]], [[3**0.5, 1], [1, 3**0.5]]
ITERATIONS = 10
PRINTED_WINDOWS, MORE_WINDOWS = 7, 20


class Integrator(gym.Env):
    """Eq. 21, from (1, 1)."""

    observation_space = gym.spaces.Box(-1e9, 1e9, (2,), np.float64)
    action_space = gym.spaces.Box(-1e9, 1e9, (1,), np.float64)

    def __init__(self, num_envs: int | None = None) -> None:
        self._shape = (2,) if num_envs is None else (num_envs, 2)
        self._step = sde.discretise(sde.LinearSDE(A, B, np.zeros(2), B.T, 0.1, 0), DT)
        self._spread = self._step.signal * np.linalg.cholesky(self._step.W[0]).T

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._rng, self._x = np.random.default_rng(seed), np.ones(self._shape)
        return self._x, {}

    def step(self, action: Array) -> Any:
        noise = self._rng.standard_normal(self._shape) @ self._spread
        self._x = self._x @ self._step.A.T + action * (self._step.B[:, 0] + noise)
        return self._x, 0.0, False, False, {}


class Integrators(Integrator, VectorEnv):  # type: ignore[misc]
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012


SPEC = EnvSpec(
    "Integrator-v0",
    f"{__name__}:Integrator",
    disable_env_checker=True,
    vector_entry_point=f"{__name__}:Integrators",
)


def errors(windows: int, seed: int) -> Array:
    """The relative errors of K̂ and P̂ after each iteration: NaN once an evaluation has diverged."""
    agent = OLSPI(gym.make(SPEC), [[11, 9]], "ensemble", np.eye(2), [[1]], DT, seed)
    settings = {"runs": 10_000, "window": 0.05, "windows": windows, "horizon": 10, "amplitude": 1}
    frequencies = agent.rng.normal(-250, 500, 100)
    found = np.full((ITERATIONS, 2), np.nan)
    with suppress(ValueError):
        for row in found:
            agent.learn(1, frequencies=frequencies, tolerance=np.inf, **settings)
            assert agent.evaluation is not None
            row[:] = (
                relative_error(agent.gain, BEST_GAIN),
                relative_error(agent.evaluation.P, BEST_VALUE),
            )
    return found


def study(seed: int, quick: bool) -> Findings:
    seeds = [base_seed(seed, "integrator", i) for i in range(1 if quick else 5)]
    runs = {
        m: np.array([errors(m, each) for each in seeds]) for m in (PRINTED_WINDOWS, MORE_WINDOWS)
    }
    figure, grid = plots.panels(1, 2, (8, 3.2), sharey=True)
    for column, (axes, symbol) in enumerate(zip(grid[0], "KP", strict=True)):
        for (windows, found), colour in zip(runs.items(), (plots.RED, plots.BLUE), strict=True):
            lines = axes.semilogy(
                range(1, ITERATIONS + 1), found[..., column].T, ".-", color=colour
            )
            lines[0].set_label(f"M = {windows}" + " (as printed)" * (windows == PRINTED_WINDOWS))
        axes.set(xlabel="iteration", ylabel=f"relative error of {symbol}")
    grid[0, 0].legend(frameon=False)
    caption = "Fig. 1. The double integrator, a line for each seed. A line stops where it diverged."

    converged = {m: int((found[:, -1].max(axis=1) < 0.05).sum()) for m, found in runs.items()}
    claim = Claim(
        "Fig. 1: O-LSPI converges on the double integrator with the printed settings",
        "errors fall to near zero",
        f"{converged[PRINTED_WINDOWS]} of {len(seeds)} seeds converge",
        converged[PRINTED_WINDOWS] > len(seeds) / 2,
        "in most seeds, K and P end within 5%",
        f"M = 7 gives 7 noisy equations for 6 unknowns. With M = {MORE_WINDOWS}, "
        f"{converged[MORE_WINDOWS]} of {len(seeds)} converge.",
    )
    section = Section("Pang et al.: the double integrator", [Picture("pang-1", figure, caption)])
    return Findings(PAPER, [section], [claim])
