"""The env that `gym.make_vec` returns: one compiled batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from motor_envs.interfaces.face import Face
from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.simulator.layout import Flags
from motor_envs.simulator.requests import Variants
from motor_envs.tasks.task import Task


class MotorVectorEnv(Face, VectorEnv):
    """`num_envs` trials side by side. Seeded s, sub-env i replays the single env seeded s + i."""

    def __init__(
        self,
        num_envs: int,
        task: type[Task] | str,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(task, keywords, num_envs, render_mode, max_episode_steps)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.known("autoreset_mode", [autoreset_mode], [m.value for m in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self._metadata() | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = self.simulator.size
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all = self._everyone()
        self._waiting: Flags | None = None  # the sub-envs whose trials have ended, if any

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        chosen = self._all
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_mask(options.pop("reset_mask"))
        self._reset(chosen, seed, Variants.parse(self.task, options, self.num_envs))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        out = self.simulator.results
        self._waiting = out.ended.copy() if out.ended.any() else None
        return out.observation.copy(), self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[NDArray[Any], Array, Flags, Flags, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("call reset() before step()")
        waiting, simulator, out = self._waiting, self.simulator, self.simulator.results
        if waiting is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"the trial of sub-env {waiting.argmax()} has ended and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        endings, observation, reward = simulator.turn(actions, waiting)
        self._waiting = None
        if not endings:
            info = self._info(self._all)
        elif self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._restart_at_once(out.ended.copy())
            observation = out.observation.copy()
        else:
            self._waiting = out.ended.copy()
            info = self._info(self._all) | self._outcomes()
        return observation, reward, out.terminated.copy(), out.truncated.copy(), info

    def render(self) -> Any:
        frames = self._frames()
        return tuple(frames) if frames else None

    def close_extras(self, **_: Any) -> None:
        self._close_viewer()

    def _restart_at_once(self, ended: Flags) -> dict[str, Any]:
        """Restart the ended trials, and report their last steps as Gymnasium's own envs do."""
        last = self.simulator.results.observation[ended]
        final_obs = np.empty(self.num_envs, object)
        final_obs[ended] = np.fromiter(last, object, len(last))
        final_info = self._info(ended) | self._outcomes()
        self.simulator.restart(ended)
        return self._info(self._all) | {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended.copy(),
        }

    def _info(self, present: Flags) -> dict[str, Any]:
        if not self.task.switches_field:
            return {}
        field_off = self.simulator.results.field_off
        field_off = field_off.copy() if present is self._all else field_off & present
        return {"field_off": field_off, "_field_off": present.copy()}

    def _outcomes(self) -> dict[str, Any]:
        out = self.simulator.results
        return {
            "is_success": out.success.copy(),
            "_is_success": out.ended.copy(),
            "cost": out.cost.copy(),
            "_cost": out.ended.copy(),
        }

    def _checked_mask(self, mask: ArrayLike) -> Flags:
        mask = np.array(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, not {mask.shape} of {mask.dtype}"
            )
        if not self._started and not mask.all():
            raise ResetNeeded("the first reset() must cover every sub-env")
        return mask
