"""What the single env and the vector env have in common."""

import secrets
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from motor_envs.interfaces.registration import task_class
from motor_envs.interfaces.view.viewer import MODES, Viewer
from motor_envs.physics import checks
from motor_envs.simulator.layout import COMMANDS, Flags
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.simulator import Simulator
from motor_envs.tasks.task import MAX_STEPS, Task

# Finite, as stable-baselines3 asks, and beyond anything that a trial can reach.
OBSERVATION_BOUND = 1e36


class Face:
    """A simulator, and what agents may know of its task."""

    def __init__(
        self,
        task: type[Task] | str,
        keywords: Mapping[str, Any],
        size: int,
        render_mode: str | None,
        max_episode_steps: int | None = None,
    ) -> None:
        self.task = task_class(task).from_keywords(keywords)
        limit = MAX_STEPS if max_episode_steps in (None, -1) else max_episode_steps
        limit = min(checks.whole("max_episode_steps", limit, 1), MAX_STEPS)
        self.render_mode = render_mode
        self.viewer = None if render_mode is None else Viewer(render_mode, self.task, size, limit)
        self.simulator = self.viewer.simulator if self.viewer else Simulator(self.task, size, limit)
        self._started = False

        self.task_name = self.task.name
        self.dt = self.task.dt
        self.max_command = self.task.max_command
        self.observation_scale = self.simulator.observation_scale
        self.own_spaces = self._spaces()  # by which agents notice a wrapper that changes them
        vars(self).update(self.task.published)

    def model(self, **options: Any) -> Any:
        """The task as plain data, as reset `options` would change it. For planners only."""
        return self.task.with_options(options).model()

    def _metadata(self) -> dict[str, Any]:
        return {"render_modes": MODES, "render_fps": max(round(1 / self.dt), 1)}

    def _frames(self) -> list[NDArray[np.uint8]] | None:
        if self.viewer is None:
            warnings.warn("render() draws nothing: make the env with a render_mode", stacklevel=3)
            return None
        return self.viewer.render()

    def _close_viewer(self) -> None:
        if self.viewer is not None:
            self.viewer.close()

    def _spaces(self) -> tuple[Box, Box]:
        """The observation and action spaces of one trial."""
        sample = self.simulator.results.observation[0]
        most = self.max_command / self.simulator.action_scale
        return (
            Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, sample.shape, sample.dtype),
            Box(-most, most, (COMMANDS,), sample.dtype),
        )

    def _reset(
        self, chosen: Flags, seed: int | Sequence[int | None] | None, variants: Variants
    ) -> None:
        seeds = Seeds.parse(seed, len(chosen))
        if not self._started and len(seeds.trials) < len(chosen):
            fresh = Seeds.parse(secrets.randbits(64), len(chosen))
            fresh.values[seeds.trials] = seeds.values
            seeds = fresh
        self.simulator.reset(chosen, seeds, variants)
        self._started = True

    def _everyone(self) -> Flags:
        return np.ones(self.simulator.size, bool)
