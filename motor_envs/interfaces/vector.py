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
from motor_envs.simulator.layout import Flags, Results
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
        return out.observation.copy(), self._info(np.zeros_like(chosen), chosen)

    def step(self, actions: ArrayLike) -> tuple[NDArray[Any], Array, Flags, Flags, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("call reset() before step()")
        simulator, mode = self.simulator, self.autoreset_mode
        if mode is AutoresetMode.DISABLED and simulator.results.ended.any():
            raise ResetNeeded(
                f"the trial of sub-env {simulator.results.ended.argmax()} has ended and autoreset "
                'is disabled: call reset(options={"reset_mask": terminated | truncated})'
            )
        endings, out = simulator.turn(actions)
        observation = out.observation
        if not endings:
            info = self._info(out.field_off, self._all)
        elif mode is AutoresetMode.SAME_STEP:
            info = self._restart_at_once(out)
            observation = simulator.results.observation.copy()
        else:
            info = self._info(out.field_off, self._all) | _outcomes(out)
        return observation, out.reward, out.terminated, out.truncated, info

    def render(self) -> Any:
        frames = self._frames()
        return tuple(frames) if frames else None

    def close_extras(self, **_: Any) -> None:
        self._close_viewer()

    def _restart_at_once(self, out: Results) -> dict[str, Any]:
        """Restart the ended trials, and report their last steps as Gymnasium's own envs do."""
        ended = out.ended.copy()
        last = out.observation[ended]
        final_obs = np.empty(self.num_envs, object)
        final_obs[ended] = np.fromiter(last, object, len(last))
        final_info = self._info(out.field_off & ended, ended) | _outcomes(out)
        self.simulator.restart(ended)
        return self._info(out.field_off & ~ended, self._all) | {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended.copy(),
        }

    def _info(self, field_off: Flags, present: Flags) -> dict[str, Any]:
        if not self.task.switches_field:
            return {}
        return {"field_off": field_off, "_field_off": present.copy()}

    def _checked_mask(self, mask: ArrayLike) -> Flags:
        mask = np.array(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, not {mask.shape} of {mask.dtype}"
            )
        if not self._started and not mask.all():
            raise ResetNeeded("the first reset() must cover every sub-env")
        return mask


def _outcomes(out: Results) -> dict[str, Any]:
    return {
        "is_success": out.success,
        "_is_success": out.ended.copy(),
        "cost": out.cost,
        "_cost": out.ended.copy(),
    }
