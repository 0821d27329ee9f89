"""How far a policy is from the optimum."""

from functools import lru_cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from agents.base import Agent
from agents.lqr import LQR
from agents.mdp import MDP
from motor_envs.interfaces.env import MotorEnv
from motor_envs.interfaces.face import Face
from motor_envs.lab import rollouts
from motor_envs.lab.policies import Policy
from motor_envs.lab.rollouts import Outcomes
from motor_envs.lab.seeds import base_seed
from motor_envs.tasks.task import Task


class Score(NamedTuple):
    cost: float
    regret: float  # mean cost / the reference's mean cost on the same seeds - 1
    success: float
    regret_error: float  # the standard error of the regret


def evaluate(policy: Policy, env: Any, trials: int = 1000, seed: int = 0) -> Score:
    """Score a policy without its exploration, on seeds that no training run uses.

    A bare env is left untouched. A wrapped one is stepped, as the policy may need its wrappers.
    """
    task, first = rollouts.task_of(env), base_seed(seed, "evaluation")
    _check_fit(policy, env if isinstance(env, gym.Env) else MotorEnv(type(task), **task.keywords))
    if isinstance(env, Face):
        own = rollouts.outcomes(policy, task, trials, first)
    elif isinstance(env, gym.Wrapper):
        own = rollouts.outcomes_through(policy, env, trials, first)
    elif hasattr(env, "env_method"):
        own = rollouts.outcomes_through_sb3(policy, env, trials, first)
    else:
        raise TypeError(f"cannot score through {env}: wrap a single env, or pass env.unwrapped")
    if task.model() is None:  # a user's task, with no known optimum
        return Score(float(own.cost.mean()), np.nan, float(own.success.mean()), np.nan)
    best = _reference_outcomes(task.with_perfect_senses(), trials, first).cost
    ratio = own.cost.mean() / best.mean()
    # The delta method for a ratio of paired means.
    error = np.std(own.cost - ratio * best) / best.mean() / np.sqrt(trials - 1 or np.nan)
    return Score(float(own.cost.mean()), float(ratio - 1), float(own.success.mean()), float(error))


@lru_cache(maxsize=8)
def reference(task: Task) -> Agent:
    """The planner that regret is measured against."""
    env = MotorEnv(type(task), **task.keywords)
    return (MDP if task.name == "TargetJump" else LQR)(env).learn()


@lru_cache(maxsize=8)
def _reference_outcomes(task: Task, trials: int, seed: int) -> Outcomes:
    return rollouts.outcomes(reference(task), task, trials, seed)


def _check_fit(policy: Policy, env: gym.Env) -> None:
    if isinstance(policy, Agent):
        policy.check_env(env)
        policy.check_units(env)
    elif (own := getattr(policy, "action_space", None)) not in (None, given := env.action_space):
        raise ValueError(
            f"the policy acts in {own} but the env in {given}: give both the same `normalize`"
        )
