"""From an algorithm's name and settings to a stable-baselines3 model, and to and from its file."""

import copy
import inspect
import json
import tomllib
import zipfile
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from agents import storage
from agents.base import Agent
from agents.checks import count, flag, positive
from agents.sb3.envs import Units
from agents.sb3.training import MAX_STEPS, Pace

ALGORITHMS: dict[str, Any] = {
    name: kind
    for name, kind in vars(stable_baselines3).items()
    if isinstance(kind, type) and issubclass(kind, BaseAlgorithm) and name != "DQN"
}
ACTIVATIONS = ("ReLU", "Tanh", "SiLU", "GELU", "ELU")
HEADER = "agent.json"  # stable-baselines3 passes over this member of its zip
VERSION = 1


def algorithm_name(name: str) -> str:
    spelt = str(name).upper()
    if spelt not in ALGORITHMS:
        why = "takes only discrete actions" if spelt == "DQN" else "is not in stable-baselines3"
        raise ValueError(f"the algorithm {name!r} {why}: use one of {', '.join(ALGORITHMS)}")
    return spelt


def tuned(algorithm: str, task_name: str | None) -> dict[str, Any]:
    """The shipped settings. What they leave out takes stable-baselines3's default."""
    text = Path(__file__).with_name("settings.toml").read_text(encoding="utf-8")
    task = tomllib.loads(text).get(str(task_name), {})
    shared = {key: value for key, value in task.items() if key not in ALGORITHMS}
    on_policy = issubclass(ALGORITHMS[algorithm], OnPolicyAlgorithm)
    defaults = {"default_steps": 300_000 if on_policy else 50_000, "n_envs": 1}
    return defaults | shared | task.get(algorithm, {})


def take_pace(settings: dict[str, Any]) -> Pace:
    """Remove from `settings` those of a Pace."""
    sizes = {name: settings.pop(name) for name in ("n_envs", "default_steps")}
    for name, size in sizes.items():
        positive(name, size)
    actor_rate = positive("actor_rate", settings.pop("actor_rate", 1), most=1)
    return Pace(
        **{k: count(k, size, MAX_STEPS) for k, size in sizes.items()}, actor_rate=actor_rate
    )


def take_units(agent: Agent, settings: dict[str, Any]) -> Units:
    """Remove from `settings` those that scale what the networks see and do."""
    space = agent.action_space
    if not space.is_bounded():
        raise ValueError(f"stable-baselines3 needs bounded actions, not {space}")
    low, high = space.low * agent.action_scale, space.high * agent.action_scale
    typical = np.array(settings.pop("typical_observation", agent.observation_scale), float)
    if typical.shape != agent.observation_scale.shape or not (typical > 0).all():
        size = len(agent.observation_scale)
        raise ValueError(f"typical_observation must be {size} positive numbers, not {typical}")
    share = positive("command_share", settings.pop("command_share", 1), most=1)
    reward = positive("typical_reward", settings.pop("typical_reward", 1))
    flags = {name: flag(name, settings.pop(name, False)) for name in ("sees_field_off", "compress")}
    return Units(typical, (high + low) / 2, share * (high - low) / 2, reward, **flags)


def build(algorithm: str, env: VecEnv, n_envs: int, settings: dict[str, Any]) -> Any:
    """A model on the single `env`, whose updates take as many samples as on `n_envs`."""
    kind = ALGORITHMS[algorithm]
    keywords: dict[str, Any] = {"policy": "MlpPolicy", "device": "cpu"} | settings
    defaults = inspect.signature(kind).parameters
    if issubclass(kind, OnPolicyAlgorithm):
        keywords["n_steps"] = n_envs * keywords.get("n_steps", defaults["n_steps"].default)
    decay_to = positive("decay_to", keywords.pop("decay_to", 1), most=1)
    rate = keywords.get("learning_rate", defaults["learning_rate"].default)
    if not callable(rate):
        rate = positive("learning_rate", rate)
        keywords["learning_rate"] = LinearSchedule(rate, rate * decay_to, end_fraction=1)
    if isinstance(keywords.get("action_noise"), Real):
        ones = np.ones(env.action_space.shape or ())
        keywords["action_noise"] = NormalActionNoise(0 * ones, keywords["action_noise"] * ones)
    keywords = copy.deepcopy(keywords)  # the model writes into policy_kwargs
    network = keywords.get("policy_kwargs") or {}
    if isinstance(name := network.get("activation_fn"), str):
        if name not in ACTIVATIONS:
            raise ValueError(f"activation_fn must be a class, or one of {', '.join(ACTIVATIONS)}")
        network["activation_fn"] = getattr(nn, name)
    return kind(env=env, **keywords)


def write(path: str | PathLike[str], model: Any, header: dict[str, Any], overwrite: bool) -> None:
    """Save in stable-baselines3's format, plus a header. The file appears whole or not at all."""
    with storage.drafting(path, overwrite, "agent.zip") as draft:
        # A load chooses this class again from n_steps, and warns if it finds it already chosen.
        chosen = getattr(model, "replay_buffer_class", None) is NStepReplayBuffer
        model.save(draft, exclude=["replay_buffer_class"] if chosen else [])
        text = json.dumps(header | {"version": VERSION}, default=lambda value: value.tolist())
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(HEADER, text)


def read(path: str | PathLike[str]) -> tuple[Any, dict[str, Any]]:
    """The model and header that `write` saved."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(HEADER))
                for member in ("data", "policy.pth"):
                    archive.read(member)  # checks that it is there, and whole
            version, kind = header["version"], ALGORITHMS[header["algorithm"]]
        except storage.DAMAGE as error:
            raise ValueError(f"{path} was not saved by agents.sb3, or is cut short") from error
        if version != VERSION:
            raise ValueError(f"{path} has format version {version}: upgrade motor-envs to open it")
        return kind.load(file, device="cpu"), header
