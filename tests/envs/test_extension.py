"""A nonlinear or a larger plant needs no new simulator or faces."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import motor_envs
from motor_envs.interfaces.vector import MotorVectorEnv
from motor_envs.lab.benchmark import benchmark
from motor_envs.physics.plants import LinearPlant, Plant
from motor_envs.physics.records import record
from motor_envs.physics.sde import LinearSDE
from motor_envs.tasks.task import Task, Verdict


@dataclass(frozen=True)
class InWater(Plant):
    """A unit mass with quadratic drag, by Euler's method."""

    size = 4

    def sampler(self, field, dt):
        return record(draws=1, dt=dt)

    @staticmethod
    def advance(bank, block, desk, lanes):
        for lane in lanes:
            dt = bank[block.dynamics[lane]].dt
            for k in range(2):
                speed = block.state[2 + k, lane]
                push = desk.command[k, lane] + 1e-6 * desk.normals[0, k, lane]
                desk.after[k, lane] = block.state[k, lane] + speed * dt
                desk.after[2 + k, lane] = speed + (push - 5 * speed * abs(speed)) * dt


@dataclass(frozen=True)
class Swim(Task):
    name = "Swim"
    plant = InWater()
    typical_observation = (1, 1, 1, 1)
    setup = (0.0,)

    dt: float = 0.001
    duration: float = 1.0
    max_command: float = 10.0
    normalize: bool = False

    @property
    def rules(self):
        return record(steps=self.steps)

    @staticmethod
    def begin(rules, setup, chance):
        return (0.0, -1.0, 0.0, 0.0), (0.0,)

    @staticmethod
    def judge(rules, setup, memory, command, state, step):
        return Verdict(-1.0, 1.0, False, step >= rules.steps, state[1] > 0, False, memory)


@dataclass(frozen=True)
class Chain(LinearPlant):
    """Five integrators an axis: more components than a vector register holds."""

    size = 10

    def sde(self, field):
        B = np.eye(10, 2, -8)
        return LinearSDE(np.eye(10, k=2), B, np.zeros(10), B.T, signal=0.0, floor=0.0)


@dataclass(frozen=True)
class Integrate(Swim):
    plant = Chain()
    typical_observation = (1,) * 10

    @staticmethod
    def begin(rules, setup, chance):
        return (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0), (0.0,)


@pytest.fixture(autouse=True)
def registered():
    motor_envs.register("Swim-v0", Swim)
    yield
    del gym.registry["Swim-v0"]


def test_a_nonlinear_plant_follows_its_equation_and_is_drawn():
    envs = gym.make_vec("Swim-v0", 3, render_mode="rgb_array")
    envs.reset(seed=0)
    ends = [envs.step([[0, 1], [0, 2], [0, 8]]) for _ in range(1000)][-1]
    for end, push in zip(ends[0], (1, 2, 8), strict=True):
        exact = solve_ivp(
            lambda t, x, u=push: [x[1], u - 5 * x[1] ** 2], (0, 1), [-1, 0], rtol=1e-8
        )
        assert end[[1, 3]] == pytest.approx(exact.y[:, -1], abs=2e-3)
    assert ends[4]["is_success"].tolist() == [False, False, True]
    assert (envs.render()[0] != envs.render()[2]).any()


def test_a_linear_plant_may_have_any_size():
    envs = MotorVectorEnv(130, Integrate, dt=0.25)  # a whole block, and two lanes on their own
    envs.reset(seed=0)
    ends = [envs.step(np.tile([1, 2], (130, 1))) for _ in range(4)][-1][0]
    exact = np.outer(1 / np.array([120, 24, 6, 2, 1]), [1, 2]).ravel()
    assert ends == pytest.approx(np.tile(exact, (130, 1)))


@dataclass(frozen=True)
class Forgetful(Swim):
    memory_size = 2


@dataclass(frozen=True)
class Misdescribed(Swim):
    typical_observation = (1, 1, 1)


class Noiseless(InWater):
    def sampler(self, field, dt):
        return record(draws=0, dt=dt)


@dataclass(frozen=True)
class Frozen(Swim):
    plant = Noiseless()


@pytest.mark.parametrize(
    ("task", "cause"),
    [(Forgetful, "memory_size"), (Misdescribed, "typical_observation"), (Frozen, "draws")],
)
def test_a_slip_in_a_tasks_sizes_is_named(task, cause):
    with pytest.raises(ValueError, match=cause):
        MotorVectorEnv(3, task).reset()


def test_a_users_task_can_be_benchmarked_without_a_reference(tmp_path, monkeypatch):
    class Paddle:
        def __init__(self, env, seed):
            pass

        def predict(self, observation, *_, **__):
            return np.full((len(observation), 2), 9.0), None

    monkeypatch.setattr(Swim, "__module__", "__main__")  # so that it travels to the worker whole
    monkeypatch.setattr(InWater, "__module__", "__main__")
    (row,) = benchmark(["Swim-v0"], [Paddle], 1, tmp_path, quick=True).results.itertuples()
    assert (row.cost, row.success) == (1000, 1)
    assert np.isnan(row.regret)
