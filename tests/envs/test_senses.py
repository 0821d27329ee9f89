import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from agents.lqr import LQR
from motor_envs.lab.evaluation import evaluate
from motor_envs.sb3 import make_vec_env

DULL = {"delay": 0.03, "sensor_noise": 0.001, "sensed": ("position", "velocity")}


def course(steps, size=2, **keywords):
    envs = gym.make_vec("ArmReach-VF-v0", size, normalize=False, workspace=None, **keywords)
    first = envs.reset(seed=0)[0]
    results = [envs.step(np.full((size, 2), 5.0)) for _ in range(steps)]
    return np.array([first, *(r[0] for r in results)]), np.array([r[1] for r in results])


@pytest.mark.parametrize("hundredths", [1, 7, 14, 29])
def test_a_delay_shows_the_past_and_changes_nothing_else(hundredths):
    (now, rewards), (late, late_rewards) = course(40), course(40, delay=hundredths / 100)
    assert (late[hundredths:] == now[:-hundredths]).all()
    assert (late[:hundredths] == now[0]).all()
    assert (late_rewards == rewards).all()


def test_a_new_trial_shows_nothing_of_the_last():
    seen = course(9, delay=0.02, duration=0.05)[0]
    assert (seen[6:9] == seen[0]).all()
    assert (seen[9] != seen[0]).all()


def test_sensor_noise_is_white_with_the_given_sizes():
    error = course(3, 20_000, sensor_noise=(0.01, 0.2, 3))[0] - course(3, 20_000)[0]
    assert error.std(axis=(0, 1)) == pytest.approx(np.repeat([0.01, 0.2, 3], 2), rel=0.02)
    assert abs(np.corrcoef(np.hstack(error).T) - np.eye(24)).max() < 0.03


def test_only_what_is_sensed_is_observed():
    assert (course(5, sensed=["Force", "position"])[0] == course(5)[0][..., [0, 1, 4, 5]]).all()
    env = gym.make("ArmReach-NF-v0", sensed="velocity")
    assert (env.observation_space.shape, env.observation_scale.tolist()) == ((2,), [1, 1])


def test_all_faces_and_copies_sense_alike():
    check_env(gym.make("ArmReach-DF-v0", **DULL))
    native = gym.make_vec("ArmReach-DF-v0", 3, **DULL)
    loop = gym.make_vec("ArmReach-DF-v0", 3, "sync", **DULL)
    at_once = gym.make_vec("ArmReach-DF-v0", 3, "sync", {"autoreset_mode": "SameStep"}, **DULL)
    sb3 = make_vec_env("ArmReach-DF-v0", 3, seed=0, **DULL)
    native.reset(seed=0), loop.reset(seed=0), at_once.reset(seed=0), sb3.reset()
    for step, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (150, 3, 2))):
        native = copy.deepcopy(native) if step == 7 else native
        assert (native.step(actions)[0] == loop.step(actions)[0]).all()
        assert (sb3.step(actions)[0] == at_once.step(actions)[0]).all()


def test_regret_is_measured_against_perfect_senses():
    late = gym.make("ArmReach-NF-v0", delay=0.02)
    score = evaluate(LQR(gym.make("ArmReach-NF-v0")).learn(), late)
    assert score.cost / (1 + score.regret) == pytest.approx(13.3549, rel=0.01)
    assert score.regret > 0.02
    with pytest.raises(ValueError, match="LQG"):
        LQR(late).learn()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"delay": 0.015}, "whole number of steps"),
        ({"delay": 2}, "duration"),
        ({"sensed": ["speed"]}, "unknown sensed quantity"),
        ({"sensed": []}, "at least one"),
        ({"sensor_noise": (1, 2)}, "position, velocity, force"),
        ({"delay": 1, "dt": 1e-5, "num_envs": 1000}, "fewer envs"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec("ArmReach-NF-v0", **keywords)
