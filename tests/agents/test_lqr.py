import control
import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy

from agents import moments
from agents.lqr import LQR
from motor_envs.lab.evaluation import evaluate
from motor_envs.lab.rollouts import outcomes, paths
from motor_envs.sb3 import make_vec_env


@pytest.mark.parametrize(
    ("field", "optimum", "noise_blind"),
    [("NF", 13.3549, 13.4432), ("VF", 13.5288, 13.6649), ("DF", 13.3684, 13.4624)],
)
def test_expected_and_simulated_costs_are_the_reference_values(field, optimum, noise_blind):
    env = gym.make(f"ArmReach-{field}-v0")
    agent, model = LQR(env).learn(), env.model()
    assert agent.expected_cost == pytest.approx(optimum, abs=1e-4)
    gain = control.lqr(model.continuous.A, model.continuous.B, model.Q, model.R)[0]
    assert moments.expected_cost(model, gain) == pytest.approx(noise_blind, abs=1e-4)

    cost, success = outcomes(agent, env.task, 100_000, seed=0)
    assert cost.mean() == pytest.approx(optimum, abs=3.5 * cost.std() / len(cost) ** 0.5)
    assert success.mean() > 0.99


def test_without_noise_it_is_python_controls_regulator():
    env = gym.make("ArmReach-VF-v0", noise=(0, 0), duration=5)
    step = env.model().transition
    gain = control.dlqr(step.A, step.B, env.Q, env.R)[0]
    assert LQR(env).learn().gain == pytest.approx(gain, rel=1e-6)


def test_it_cancels_a_constant_force():
    env = gym.make("ArmReach-NF-v0", field={"bias": (5, 0)}, normalize=False)
    agent = LQR(env).learn()
    cost, success = outcomes(agent, env.task, 20_000, seed=0)
    assert cost.mean() == pytest.approx(agent.expected_cost, rel=0.003)
    assert agent.expected_cost < moments.expected_cost(env.model(), agent.gain)
    assert success.mean() > 0.5


def test_sb3_can_evaluate_it():
    agent = LQR(gym.make("ArmReach-VF-v0")).learn()
    mean, _ = evaluate_policy(agent, make_vec_env("ArmReach-VF-v0", 100, seed=0), 400)
    assert -mean == pytest.approx(agent.expected_cost, rel=0.015)


def test_ignoring_a_field_has_the_known_price():
    unadapted = LQR(gym.make("ArmReach-NF-v0")).learn()
    score = evaluate(unadapted, gym.make("ArmReach-VF-v0"), 5000)
    assert score.cost == pytest.approx(18.7, abs=0.1)
    assert score.regret == pytest.approx(18.7 / 13.5288 - 1, abs=0.005)
    assert score.success < 0.01


def test_evaluation_goes_through_wrappers():
    bare = gym.make("ArmReach-VF-v0")
    wrapped = gym.wrappers.RescaleAction(bare, np.float32(-4), np.float32(4))
    assert evaluate(LQR(wrapped).learn(), wrapped, 5).regret == pytest.approx(0, abs=1e-5)
    with pytest.raises(ValueError, match="normalize"):
        evaluate(LQR(bare).learn(), gym.make("ArmReach-VF-v0", normalize=False))


def test_misuse_is_named():
    with pytest.raises(ValueError, match="learn"):
        LQR(gym.make("ArmReach-NF-v0")).predict(np.zeros(6))
    with pytest.raises(TypeError, match="model"):
        LQR(gym.make("Pendulum-v1")).learn()


@pytest.mark.parametrize(
    ("keywords", "reacting_cost"),
    [
        ({"jump_probs": (0, 0.5, 0.5)}, 19.6),
        ({}, 23.2),
        ({"jump_probs": (0.1, 0.1, 0.8), "jump_time": 0}, 15.7),
    ],
)
def test_reacting_to_a_jump_is_enough_to_hit(keywords, reacting_cost):
    env = gym.make("TargetJump-v0", **keywords)
    cost, hit = outcomes(LQR(env, anticipate=False).learn(), env.task, 10_000, seed=0)
    assert hit.mean() > 0.99
    assert cost.mean() == pytest.approx(reacting_cost, rel=0.03)


@pytest.mark.parametrize("side", [-1, 1])
def test_anticipation_heads_for_the_mean_jump_and_pays(side):
    env = gym.make("TargetJump-v0", jump_probs=(0, 0.5, 0.5)[::side])
    agents = [LQR(env, anticipate=anticipate).learn() for anticipate in (False, True)]
    reacting, anticipating = (paths(agent, env.task, 500, 0)[..., 0] for agent in agents)
    assert abs(reacting[9].mean()) < 0.001
    # The path of least effort to 5 cm is a cubic, and the jump is seen after 9 steps.
    share = 9 / (len(anticipating) - 1)
    cubic = 0.05 * share**2 * (3 - 2 * share)
    assert cubic < side * anticipating[9].mean() < 0.05  # noise makes it pay to be early
    costs = [outcomes(agent, env.task, 2000, 0).cost.mean() for agent in agents]
    assert costs[1] < costs[0] - 1
