from itertools import pairwise

import control
import gymnasium as gym
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from agents.policy_iteration import G, evaluate, policy_iteration, problem

MODEL = gym.make("motor_envs:ArmReach-NF-v0").unwrapped.model()
ARM = MODEL.continuous.A, MODEL.continuous.B, MODEL.Q, MODEL.R
FIRST = np.kron([100.0, 10, 10], np.eye(2))
INTEGRATOR = [[0, 1], [0, 0]], [[0], [1]], np.eye(2), [[1]]


def test_G_has_the_printed_blocks():
    A, B, Q, R = ARM
    P = np.cov(np.random.default_rng(0).normal(size=(6, 20)))
    expected = np.block([[Q + A.T @ P + P @ A, P @ B], [B.T @ P, R]])
    np.testing.assert_allclose(G(P, *ARM), expected, atol=1e-10)


def test_the_printed_gain_of_the_null_field():
    printed = [
        [447.19, -5.91, 49.70, -0.94, 1.41, -0.01],
        [-4.27, 316.17, -0.91, 43.34, -0.01, 1.3],
    ]
    np.testing.assert_allclose(policy_iteration(*ARM, FIRST)[-1].gain, printed, atol=0.011)


@pytest.mark.parametrize("seed", range(10))
def test_kleinman_descends_to_the_riccati_solution(seed):
    rng = np.random.default_rng(seed)
    A, B, Q, R = rng.normal(size=(4, 4)), rng.normal(size=(4, 2)), np.eye(4), np.diag([1, 0.1])
    history = policy_iteration(A, B, Q, R, control.place(A, B, [-1, -2, -3, -4]), 30)
    for earlier, later in pairwise(history):
        assert np.linalg.eigvalsh(earlier.P - later.P)[0] > -1e-8 * np.abs(earlier.P).max()
    K, P, _ = control.lqr(A, B, Q, R)
    np.testing.assert_allclose(history[-1].gain, K, rtol=1e-6)
    np.testing.assert_allclose(history[-1].P, P, rtol=1e-6)


def test_a_finite_horizon_follows_the_lyapunov_flow():
    K, (A, B, Q, R) = np.array([[11.0, 9]]), map(np.array, INTEGRATOR)
    F = A - B @ K

    def flow(_, p):
        return (F.T @ p.reshape(2, 2) + p.reshape(2, 2) @ F + Q + K.T @ R @ K).ravel()

    expected = solve_ivp(flow, (0, 0.3), np.zeros(4), rtol=1e-9).y[:, -1].reshape(2, 2)
    np.testing.assert_allclose(evaluate(*problem(*INTEGRATOR), K, 0.3), expected, rtol=1e-5)


def gain_errors(size, seed=0):
    """‖Kᵢ - K*‖ when ‖ΔGᵢ‖ = size(i). K* = (1, √3)."""
    rng = np.random.default_rng(seed)

    def estimate(i, exact):
        error = rng.normal(size=(3, 3))
        return exact + size(i) * (error + error.T) / np.linalg.norm(error + error.T)

    history = policy_iteration(*INTEGRATOR, [[11, 9]], 60, estimate)
    return np.array([np.linalg.norm(step.gain - [1, 3**0.5]) for step in history])


@pytest.mark.parametrize("size", [1e-1, 1e-3, 1e-5])
def test_theorem_1_the_gain_ends_as_near_as_the_error_is_small(size):
    assert size / 3 < gain_errors(lambda _: size)[20:].max() < 3 * size


def test_theorem_1_a_vanishing_error_leaves_none():
    errors = gain_errors(lambda i: 0.1 * 0.7**i)
    assert errors[10] > 1e-5
    assert errors[-1] < 1e-9


def test_a_large_error_loses_stability_and_says_so():
    with pytest.raises(ValueError, match=r"gain \d+ does not stabilise"):
        gain_errors(lambda _: 10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gain": [[0, 0]]}, "gain 1 does not stabilise"),
        ({"gain": [[1, 1, 1]]}, "gain must have shape"),
        ({"B": [0, 1]}, "B must have shape"),
        ({"A": [[0, np.nan], [0, 0]]}, "A holds NaN"),
        ({"R": [[0]]}, "R must be positive"),
    ],
)
def test_bad_input_is_named(change, message):
    good = dict(zip("ABQR", INTEGRATOR, strict=True), gain=[[11, 9]])
    with pytest.raises(ValueError, match=message):
        policy_iteration(**good | change)
