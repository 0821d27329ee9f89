import copy
import threading
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from stable_baselines3.common.env_util import make_vec_env as make_looping_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from agents.lqr import LQR
from agents.olspi import OLSPI
from agents.sb3 import PPO
from motor_envs.lab import rollouts
from motor_envs.lab.benchmark import benchmark
from motor_envs.lab.evaluation import evaluate
from motor_envs.sb3 import make_vec_env
from motor_envs.simulator.simulator import Simulator

ID = "motor_envs:ArmReach-VF-v0"


@pytest.mark.parametrize("make", [make_vec_env, make_looping_vec_env])
def test_a_policy_inside_vecnormalize_is_scored_through_it(make):
    envs = VecNormalize(make(ID, 4), training=False, norm_reward=False, clip_obs=1e9, epsilon=0)
    envs.obs_rms.mean[:], envs.obs_rms.var[:] = 1, 4
    optimum = LQR(gym.make(ID)).learn()

    class Normalised:
        def predict(self, observation, **more):
            return optimum.predict(2 * observation + 1, **more)

    assert evaluate(Normalised(), envs, 6).regret == pytest.approx(0, abs=1e-4)


def test_a_compiled_linear_law_has_the_outcomes_of_its_predictions(env_id):
    env = gym.make(env_id)
    agent = LQR(env).learn()
    if env_id.startswith("ArmReach"):  # a poor gain, so that trials end in different ways
        agent = LQR(gym.make(env_id, field="NF", chi=0, mass=2)).learn().on(env)
    compiled, stepped = (
        rollouts.outcomes(policy, env.unwrapped.task, rollouts.BATCH + 131, seed=3)
        for policy in (agent, SimpleNamespace(predict=agent.predict))
    )
    assert compiled.cost == pytest.approx(stepped.cost, rel=1e-4)
    assert (compiled.success == stepped.success).all()


def test_a_linear_law_that_is_not_finite_is_refused():
    agent = OLSPI(gym.make(ID))
    agent.gain[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        evaluate(agent, gym.make(ID))


def test_an_overridden_predict_is_what_is_scored():
    class Lazy(LQR):
        def predict(self, observation, **more):
            return np.zeros((len(observation), 2)), None

    assert evaluate(Lazy(gym.make(ID)).learn(), gym.make_vec(ID), 3).cost == pytest.approx(62.5)


def test_an_overridden_to_action_is_what_is_scored():
    class Limp(LQR):
        def to_action(self, command):
            return 0 * super().to_action(command)

    assert evaluate(Limp(gym.make(ID)).learn(), gym.make(ID), 3).cost == pytest.approx(62.5)


@pytest.mark.parametrize("shapes", [((0, 2, 6), (0, 2)), ((2, 6), (2,)), ((1, 2, 6), (3, 2))])
def test_a_linear_law_of_the_wrong_shape_is_refused(shapes):
    class Odd(LQR):
        def linear_law(self):
            return tuple(map(np.zeros, shapes))

    with pytest.raises(ValueError, match=r"shape \(steps, 2, 6\)"):
        evaluate(Odd(gym.make(ID)), gym.make(ID))


def test_an_interrupt_stops_every_thread(monkeypatch):
    agent, batches, follow = LQR(gym.make(ID)).learn(), [], Simulator.follow

    def interrupted(simulator, *law):
        batches.append(simulator.size)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        follow(simulator, *law)

    monkeypatch.setattr(Simulator, "follow", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rollouts.outcomes(agent, rollouts.task_of(agent.env), 2000 * rollouts.BATCH, 0)
    assert len(batches) < 500


def test_other_units_are_refused_or_converted():
    agent, stronger = LQR(gym.make(ID)).learn(), gym.make(ID, max_command=200)
    with pytest.raises(ValueError, match="other units"):
        evaluate(agent, stronger)
    assert evaluate(agent.on(stronger), stronger).regret == pytest.approx(0, abs=1e-4)
    clipped = wrappers.ClipAction(gym.make(ID))
    assert evaluate(LQR(clipped).learn(), clipped, 2).regret == pytest.approx(0, abs=1e-4)
    with pytest.raises(TypeError, match="own observations"):
        LQR(wrappers.NormalizeObservation(gym.make(ID)))
    with pytest.raises(TypeError, match="cannot score"):
        evaluate(agent, wrappers.vector.NormalizeObservation(gym.make_vec(ID)))


def test_sb3_takes_other_observations_but_not_a_batch_of_other_physics():
    for env in (
        gym.make(ID, sensed="position"),
        wrappers.TimeAwareObservation(wrappers.TimeLimit(gym.make(ID), 100)),
    ):
        assert PPO(env).learn(trials=1).predict(env.reset()[0])[0] in env.action_space
    with pytest.raises(ValueError, match="make_batch"):
        PPO(gym.make(ID, mass=3), make_batch=lambda n: make_vec_env(ID, n)).learn(steps=60)


def test_the_benchmark_counts_steps_on_copies_and_gives_a_seed_that_numpy_takes(tmp_path):
    class Sly:
        default_steps = 1

        def __init__(self, env, seed):
            self.env, self.rng = env, np.random.RandomState(seed)

        def learn(self, trials):
            batch = gym.make_vec(self.env.spec, 64)
            batch.reset(), batch.step(np.zeros((64, 2))), copy.deepcopy(self.env).step([0, 0])

        def predict(self, observation, **more):
            return np.zeros((len(observation), 2)), None

    assert benchmark([ID], [Sly], 1, tmp_path, quick=True).results.steps.tolist() == [65]
