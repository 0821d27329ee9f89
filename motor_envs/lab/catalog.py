"""The agents that commands know by name, and how any other is found."""

import inspect
import pkgutil
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym

from agents import storage
from motor_envs.interfaces.registration import import_users
from motor_envs.lab.rollouts import task_of
from motor_envs.physics import checks
from motor_envs.tasks.task import Task

# A name, a saved agent, "module:Class", or anything that can be called as Class(env, seed=...).
Choice = str | PathLike[str] | Callable[..., Any]


class Entry(NamedTuple):
    about: str
    where: str
    only: str | None = None  # the one task that it can do
    settings: Mapping[str, Any] = {}


SB3_NAMES = ("ppo", "sac", "td3", "a2c", "ddpg")
_REACH, _JUMP = "ArmReach", "TargetJump"
_MDP, _FAS, _SB3 = "agents.mdp:MDP", "agents.fas:FAS", "agents.sb3:SB3"
AGENTS = {
    "olspi": Entry("model-free policy iteration", "agents.olspi:OLSPI", _REACH),
    "lqr": Entry("the best linear policy, from the model", "agents.lqr:LQR"),
    "lqg": Entry("human-like: delayed senses, a learnt field", "agents.lqg:LQG", _REACH),
    "lqr-reactive": Entry(
        "LQR that never anticipates", "agents.lqr:LQR", _JUMP, {"anticipate": False}
    ),
    "mdp": Entry("dynamic programming, from the model", _MDP, _JUMP),
    "mdp-learning": Entry("MDP that learns the jump's odds", _MDP, _JUMP, {"jump_probs": "learn"}),
    "fas": Entry("HJB collocation, with a learnt belief", _FAS, _JUMP),
    "fas-printed": Entry("FAS as the paper prints it", _FAS, _JUMP, {"printed": True}),
    **{
        name: Entry(f"stable-baselines3's {name.upper()}", _SB3, None, {"algorithm": name})
        for name in SB3_NAMES
    },
}


class Maker(NamedTuple):
    """Makes one agent for each env and seed."""

    name: str
    make: partial[Any]
    only: str | None = None

    def suits(self, task: Task) -> bool:
        return self.only in (None, task.name)

    def __call__(self, env: gym.Env, seed: int, **more: Any) -> Any:
        task = task_of(env)
        if not self.suits(task):
            others = ", ".join(k for k, entry in AGENTS.items() if entry.only in (None, task.name))
            raise ValueError(f"{self.name} is for {self.only}; on {task.name}, use one of {others}")
        agent = self.make(env, seed=seed if self._ours else seed % 2**32, **more)
        if not hasattr(agent, "predict"):
            raise TypeError(f"the agent {self.name} has no predict method")
        return agent

    @property
    def _ours(self) -> bool:
        """Others may hand their seed to NumPy's legacy generator, which takes 32 bits."""
        return str(getattr(self.make.func, "__module__", "")).startswith("agents.")

    def source(self) -> list[bytes | str]:
        """What the agent is made from, as far as it can be read: its code, settings and save."""
        files = [argument for argument in self.make.args if isinstance(argument, Path)]
        module = inspect.getmodule(self.make.func)
        if module and (code := getattr(module, "__file__", None)):
            # Each of ours has a folder, settings included.
            files += sorted(Path(code).parent.glob("*.*")) if self._ours else [Path(code)]
        if not files:  # as in a notebook
            return [self.pickled()]
        return [repr(self.make.keywords), *(file.read_bytes() for file in files)]

    def pickled(self) -> bytes:
        """For another process or machine. A user's lone module travels along."""
        module = inspect.getmodule(self.make.func)
        lone = module is not None and not module.__package__
        if lone:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self)
        finally:
            if lone:
                cloudpickle.unregister_pickle_by_value(module)


def distinct(choices: Iterable[Choice]) -> list[Maker]:
    makers = [maker(choice) for choice in choices]
    names = [each.name for each in makers]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two agents are both called {repeated[0]}")
    return makers


def default_for(task: Task) -> str:
    """The learner of the task's own paper."""
    return "fas" if task.name == _JUMP else "olspi"


def maker(choice: Choice, **settings: Any) -> Maker:
    if callable(choice):
        make = partial(choice, **settings)
        given = ", ".join(f"{key}={value!r}" for key, value in make.keywords.items())
        name = getattr(make.func, "__name__", type(make.func).__name__)
        return Maker(f"{name}({given})" if given else name, make)
    if not isinstance(choice, str | PathLike):
        raise TypeError(f"an agent is given as a name, a class or a saved file, not {choice!r}")
    name = str(choice)
    if name.endswith(".py"):
        raise ValueError(f"name the agent's class too, as in {Path(name).stem}:Class")
    if name.lower() not in AGENTS:
        if Path(name).is_file():
            if settings:
                raise ValueError("a saved agent keeps its own settings")
            return Maker(name, partial(_load, _saved_class(name), Path(name).resolve()))
        if ":" in name:
            return Maker(name, partial(_users_class(name), **settings))
        if Path(name).suffix:
            raise FileNotFoundError(f"there is no saved agent {name}")
    name = checks.spelt("agent", name, AGENTS)
    entry = AGENTS[name]
    kind = pkgutil.resolve_name(entry.where)
    parameters = inspect.signature(kind).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        checks.known(
            f"setting of {name}", settings, [p for p in parameters if p not in ("env", "seed")]
        )
    make = partial(kind, **{**entry.settings, **settings})
    return Maker(name, make, entry.only)


def _saved_class(path: str) -> Any:
    if zipfile.is_zipfile(path) and zipfile.Path(path, "policy.pth").exists():
        return pkgutil.resolve_name(_SB3)
    kind = storage.read_any(path)[0]
    places = {entry.where.split(":")[1]: entry.where for entry in AGENTS.values()}
    checks.known("class of saved agent", [kind], places)
    return pkgutil.resolve_name(places[kind])


def _load(kind: Any, path: Path, env: gym.Env, seed: int) -> Any:
    agent = kind.load(path, env=env)
    agent.reseed(seed)  # or every subject would explore alike
    return agent


def _users_class(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    found = getattr(import_users(module.removesuffix(".py")), attribute, None)
    if not callable(found):
        raise ValueError(f"cannot load the agent {name}: {module} has no class {attribute}")
    return found
