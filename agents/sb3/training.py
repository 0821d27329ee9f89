"""Stable-baselines3's loop of collecting and training, made to stop and go on at any step.

Its own `learn` runs whole rollouts, and ties a model to one number of envs. Here each env has a
trainer with its own buffer, and the collecting and the updates are still the model's.
"""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecEnv

MAX_STEPS = 10**10


class Pace(NamedTuple):
    n_envs: int  # the settings `n_steps` and `train_freq` count steps of this many envs
    default_steps: int  # schedules end here, however the steps are split over calls
    actor_rate: float = 1.0  # an off-policy actor's learning rate, as a share of its critic's


class Trainer(ABC):
    def __init__(self, model: Any, env: VecEnv, pace: Pace, period: int) -> None:
        self.model, self.env, self._pace = model, env, pace
        # As many samples go between updates on one env as on the batch.
        self._period = self._until_update = period * pace.n_envs // env.num_envs
        self._observation: Any = None
        self._starts = np.ones(env.num_envs, bool)
        self._callback = model._init_callback(None)
        model.set_logger(Logger(None, []))
        model.ep_info_buffer, model.ep_success_buffer = deque(maxlen=100), deque(maxlen=100)
        model._total_timesteps = pace.default_steps

    def reset(self) -> None:
        self._observation, self._starts = self.env.reset(), np.ones(self.env.num_envs, bool)

    def advance(self, most: int) -> None:
        """Step every env up to `most` times, stopping after an update if one falls due."""
        model, steps = self.model, min(most, self._until_update)
        model._last_obs, model._last_episode_starts = self._observation, self._starts
        self._collect(steps)
        self._observation, self._starts = model._last_obs, model._last_episode_starts
        self._until_update -= steps
        if self._until_update == 0:
            self._until_update = self._period
            spent = model.num_timesteps / self._pace.default_steps
            model._current_progress_remaining = max(1 - spent, 0)
            self._update()

    @abstractmethod
    def _collect(self, steps: int) -> None: ...

    @abstractmethod
    def _update(self) -> None: ...


class OnPolicy(Trainer):
    def __init__(self, model: Any, env: VecEnv, pace: Pace) -> None:
        super().__init__(model, env, pace, model.n_steps // pace.n_envs)
        spaces = env.observation_space, env.action_space
        self._buffer = _PatientBuffer(
            self._period, *spaces, model.device, model.gae_lambda, model.gamma, env.num_envs
        )

    def _collect(self, steps: int) -> None:
        self.model.collect_rollouts(self.env, self._callback, self._buffer, steps)

    def _update(self) -> None:
        self.model.rollout_buffer = self._buffer
        self.model.train()


class OffPolicy(Trainer):
    def __init__(self, model: Any, env: VecEnv, pace: Pace) -> None:
        if model.train_freq.unit != TrainFrequencyUnit.STEP:
            raise ValueError("train_freq must count steps, not episodes")
        super().__init__(model, env, pace, model.train_freq.frequency)
        self._buffer = model.replay_buffer_class(
            model.buffer_size,
            env.observation_space,
            env.action_space,
            model.device,
            env.num_envs,
            **model.replay_buffer_kwargs,
        )
        self._noise = model.action_noise
        if self._noise is not None and env.num_envs > 1:
            self._noise = VectorizedActionNoise(self._noise, env.num_envs)
        self._samples = 0
        if pace.actor_rate != 1:
            model.actor.optimizer.register_step_pre_hook(self._slow_actor)

    def _slow_actor(self, optimizer: Any, *_: Any) -> None:
        """SB3 gives both one rate, and an actor that outruns its critic chases the errors."""
        rate = self.model.critic.optimizer.param_groups[0]["lr"] * self._pace.actor_rate
        for group in optimizer.param_groups:
            group["lr"] = rate

    def _collect(self, steps: int) -> None:
        model, span = self.model, TrainFreq(steps, TrainFrequencyUnit.STEP)
        model.collect_rollouts(
            self.env, self._callback, span, self._buffer, self._noise, model.learning_starts
        )
        self._samples += steps * self.env.num_envs

    def _update(self) -> None:
        model = self.model
        updates = model.gradient_steps
        if updates < 0:
            updates = self._period * self.env.num_envs
        # Counted in this buffer, which is empty after a load, lest a few samples undo the policy.
        if updates and self._samples > model.learning_starts:
            model.replay_buffer = self._buffer
            model.train(updates, model.batch_size)


def trainer(model: Any, env: VecEnv, pace: Pace) -> Trainer:
    return (OnPolicy if isinstance(model, OnPolicyAlgorithm) else OffPolicy)(model, env, pace)


class _PatientBuffer(RolloutBuffer):
    """Fills over several calls of `collect_rollouts`, each of which would start it afresh."""

    def reset(self) -> None:
        if self.full or self.pos == 0:
            super().reset()

    def compute_returns_and_advantage(self, last_values: Any, dones: np.ndarray) -> None:
        if self.full:
            super().compute_returns_and_advantage(last_values, dones)
