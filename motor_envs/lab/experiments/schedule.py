"""A wrapper that takes any RL script through an experiment's trials."""

from typing import Any

import gymnasium as gym
import numpy as np

from motor_envs.lab.experiments.design import Trial
from motor_envs.lab.experiments.files import Source, load
from motor_envs.lab.rollouts import task_of


class Scheduled(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Each reset after a step starts the next trial. Observations and infos do not tell which.

    A seeded reset returns to the first trial. After the last, the last block repeats, as RL
    libraries reset once more than they step.
    """

    def __init__(self, env: gym.Env, experiment: Source) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, experiment=experiment)
        gym.Wrapper.__init__(self, env)
        self.experiment = load(experiment)
        own, wanted = task_of(env), self.experiment.task
        if own.name != wanted.name:
            raise ValueError(f"the experiment is on {wanted.name}, but the env is {own.name}")
        if unmet := [
            k
            for k in self.experiment.options.keys() - {"normalize"}
            if getattr(own, k) != getattr(wanted, k)
        ]:
            raise ValueError(
                f"the experiment sets another {unmet[0]} than the env has: use make_env"
            )
        self.number = 0  # of the current trial, from 1
        self._coming: list[Trial] = []
        self._stepped = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None or not self.number:
            self._rng = np.random.default_rng(seed)
            self._coming, self.number = self.experiment.draw(self._rng)[::-1], 0
        if self._stepped or not self.number:
            self._coming = self._coming or self.experiment.blocks[-1].draw(self._rng)[::-1]
            self.trial = self._coming.pop()
            self.number += 1
        self._stepped = False
        return self.env.reset(seed=seed, options={**self.trial.options, **(options or {})})

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._stepped = True
        return result

    def model(self, **options: Any) -> Any:
        """The model of the first block outside the channel, which is all that a planner is told."""
        for block in self.experiment.blocks:
            if free := [{**c, **options} for c in block.conditions if c.get("field") != "clamp"]:
                if len({task_of(self).with_options(each).force_field for each in free}) > 1:
                    raise ValueError(
                        f"a planner solves for one field, but {block.name!r} has several (the DF "
                        "turns with the direction): begin with a block of one"
                    )
                options = free[0]
                break
        return self.env.get_wrapper_attr("model")(**options)


def make_env(experiment: Source, **keywords: Any) -> Scheduled:
    """The experiment's own env, on its schedule."""
    design = load(experiment)
    return Scheduled(gym.make(design.env, **{**design.options, **keywords}), design)
