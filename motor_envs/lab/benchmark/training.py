"""One run of the benchmark: train an agent with every step counted, and score it."""

import inspect
import math
import pickle
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym

from motor_envs.interfaces.env import MotorEnv
from motor_envs.interfaces.registration import task_for
from motor_envs.lab.curves import SPACING, Curve
from motor_envs.lab.evaluation import evaluate
from motor_envs.lab.seeds import base_seed
from motor_envs.simulator.simulator import meter

DEFAULT_TRIALS = 100  # the budget, in full trials, of an agent that names none
CURVE_TRIALS = 512
GOOD_ENOUGH = 0.05
PRECISION = 0.003  # the standard error of regret on ArmReach

# SB3 draws from global generators, so two runs in a worker's threads would disturb each other.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Run:
    env: str
    noise: float  # as a multiple of the paper's
    agent: str
    seed: int  # its number among the seeds
    base: int  # the benchmark's seed
    steps: int | None  # the budget; None leaves it to the agent
    share: float  # of that budget
    trials: int  # for the final score
    code: str  # a digest of the agent's source and of library versions
    maker: bytes = field(repr=False, compare=False)  # pickled

    @property
    def label(self) -> dict[str, Any]:
        return {"env": self.env, "agent": self.agent, "seed": self.seed, "noise": self.noise}


class Watched(MotorEnv):
    """Notes a look at the model, so that nothing rests on an agent's word."""

    model_read = False

    def model(self, **options: Any) -> Any:
        self.model_read = True
        return super().model(**options)


def perform(run: Run) -> dict[str, Any]:
    """The run's row of results, with its learning curve."""
    with _ONE_AT_A_TIME:
        keywords: dict[str, Any] = {}
        if run.noise != 1:
            keywords["noise"] = [run.noise * c for c in task_for(run.env, {}).keywords["noise"]]
        exam = gym.make(run.env, **keywords)
        assert exam.spec is not None
        env = Watched(**exam.spec.kwargs)
        env.spec = exam.spec
        seed = base_seed(run.base, "run", run.seed)
        env.reset(seed=base_seed(seed, "training"))  # in case the agent seeds nothing

        maker = pickle.loads(run.maker)
        curve = Curve(exam, min(CURVE_TRIALS, run.trials), run.base)
        began, counted = time.perf_counter(), meter.steps
        batched = "make_batch" in inspect.signature(maker.make).parameters
        agent = maker(env, seed, **{"make_batch": _batches(run.env, keywords)} if batched else {})
        steps = _train(agent, env, run, batched, curve, counted)
        seconds = time.perf_counter() - began - curve.seconds
        for trials in (run.trials, 4 * run.trials, 16 * run.trials):
            score = evaluate(agent, exam, trials, run.base)
            # Only an erratic policy needs more. TargetJump's hit-or-miss cost would need too many.
            if score.regret_error < PRECISION or run.share < 1 or env.task.name != "ArmReach":
                break

    points = [(p.steps, p.score.regret) for p in curve.points if p.steps < steps]
    points.append((steps, score.regret))
    return run.label | {
        "steps": steps,
        **score._asdict(),
        "seconds": seconds,
        "steps_to_5_percent": next((n for n, regret in points if regret <= GOOD_ENOUGH), None),
        "knows_model": env.model_read,
        "curve": points,
    }


def _batches(env: str, keywords: dict[str, Any]) -> Any:
    from motor_envs.sb3 import make_vec_env  # slow to import, so only for the agents that need it

    return partial(make_vec_env, env, **keywords)


def _train(agent: Any, env: Watched, run: Run, batched: bool, curve: Curve, counted: int) -> int:
    """Spend the budget, and return the steps taken."""
    usual = getattr(agent, "default_steps", DEFAULT_TRIALS * env.task.steps)
    budget = math.ceil(run.share * (run.steps or usual))

    def taken() -> int:
        # The meter sees copies and batches of the env too; only other processes are beyond it.
        return max(meter.steps - counted - curve.steps, getattr(agent, "num_timesteps", 0))

    if batched:
        agent.learn(steps=budget, on_progress=lambda _: curve.note(agent, taken()))
        return taken()
    while hasattr(agent, "learn") and (before := taken()) < budget:
        wanted = min(before * (SPACING - 1), budget - before)
        agent.learn(trials=max(1, math.ceil(wanted / env.task.steps)))
        if taken() == before:  # a planner
            break
        curve.note(agent, taken())
    return taken()
