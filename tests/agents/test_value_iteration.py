import control
import gymnasium as gym
import numpy as np
import pytest

from agents.lqr import LQR
from agents.olspi.sampling import sample
from agents.value_iteration import value_iteration, value_iteration_from


@pytest.mark.parametrize("seed", range(20))
def test_it_solves_the_riccati_equation_at_any_pace(seed):
    rng = np.random.default_rng(seed)
    pace = 10 ** rng.uniform(-3, 3)
    A, B = pace * rng.normal(size=(5, 5)), pace * rng.normal(size=(5, 2))
    Q, R = np.diag(10 ** rng.uniform(-2, 2, 5)), np.diag(10 ** rng.uniform(-2, 2, 2))
    K, P, _ = control.lqr(A, B, Q, R)
    result = value_iteration(A, B, Q, R)
    np.testing.assert_allclose(result.gain, K, atol=1e-6 * np.abs(K).max())
    np.testing.assert_allclose(result.P, P, atol=1e-6 * np.abs(P).max())


@pytest.mark.parametrize(("B", "Q"), [([[0], [1]], np.eye(2)), ([[1], [1]], np.diag([0, 1]))])
def test_an_unstable_mode_out_of_reach_or_sight_is_refused(B, Q):
    with pytest.raises(ValueError, match="no stabilising gain"):
        value_iteration(np.diag([1, -1]), B, Q, [[1]])


def test_it_learns_the_divergent_field_from_runs_without_feedback():
    env = gym.make(
        "motor_envs:ArmReach-DF-v0", dt=0.002, max_command=1000, workspace=None, safety_zone=None
    )
    model, agent = env.unwrapped.model(), LQR(env, seed=0)
    A, B, Q, R = model.continuous.A, model.continuous.B, model.Q, model.R
    assert np.linalg.eigvals(A).real.max() > 10
    data = [sample(agent, np.zeros((2, 6)), Q, R, 0.002, windows=125) for _ in range(60)]
    best = control.lqr(A, B, Q, R)[0]
    assert np.linalg.norm(value_iteration_from(data, Q, R).gain - best) < 0.05 * np.linalg.norm(
        best
    )


def test_no_data_is_refused():
    with pytest.raises(ValueError, match="one or more ensembles"):
        value_iteration_from([], np.eye(2), [[1]])
