"""The sampler against independent answers: fine Euler-Maruyama, closed forms, the paper."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_continuous_are

from motor_envs.lab.papers.pang_printed import OPTIMAL_GAINS as PRINTED_GAINS
from motor_envs.physics import fields, sde
from motor_envs.physics.plants import Arm

FORCES = {
    "NF": lambda p, v: 0 * p,
    "VF": lambda p, v: 0.7 * v @ np.array([[13, -18], [18, 13]]).T,
    "DF": lambda p, v: p * [300, 0],
    "clamp": lambda p, v: (-6000 * p - 20 * v) * [1, 0],
}


def euler_maruyama(force, commands, dt, samples, substeps=400):
    """Eq. 22, written out with nothing from the package."""
    rng, h = np.random.default_rng(0), dt / substeps
    p, v, a = np.zeros((3, samples, 2))
    p += [0, -0.25]
    C1, C2 = np.array([[0.075, 0], [0.025, 0]]), np.array([[0, 0.025], [0, 0.075]])
    for u in commands:
        for _ in range(substeps):
            noise = rng.normal(0, h**0.5, (samples, 2)) @ np.array([C1 @ u, C2 @ u])
            p, v, a = (
                p + v * h,
                v + (a - 10 * v + force(p, v)) / 1.3 * h,
                a + ((u - a) * h + noise) / 0.05,
            )
    return np.hstack([p, v, a])


@pytest.mark.parametrize("field", FORCES)
@pytest.mark.parametrize("commands", [[(30, -60)], [(30, -60), (-50, 20)]], ids=["one", "two"])
def test_moments_match_a_fine_euler_maruyama_simulation(field, commands):
    samples, commands = 10_000, np.array(commands, float)
    fine = euler_maruyama(FORCES[field], commands, 0.01, samples)
    envs = gym.make_vec("ArmReach-NF-v0", 200_000, field=field, normalize=False)
    envs.reset(seed=0)
    for command in commands:
        exact = envs.step(np.tile(command, (envs.num_envs, 1)))[0]

    sd = fine.std(axis=0)
    assert (abs(exact.mean(axis=0) - fine.mean(axis=0)) < 0.05 * sd).all()
    assert exact.std(axis=0) == pytest.approx(sd, rel=0.03)
    assert np.corrcoef(exact.T) == pytest.approx(np.corrcoef(fine.T), abs=0.03)


@pytest.mark.parametrize("field", PRINTED_GAINS)
def test_the_continuous_model_gives_the_papers_printed_gains(field):
    model = gym.make(f"ArmReach-{field}-v0").model()
    A, B = model.continuous.A, model.continuous.B
    gain = np.linalg.solve(model.R, B.T @ solve_continuous_are(A, B, model.Q, model.R))
    assert gain == pytest.approx(np.array(PRINTED_GAINS[field]), abs=0.01)


@pytest.mark.parametrize("rate", [0.1, 20, 1e5])
def test_a_leaky_integrator_has_its_closed_form_however_stiff(rate):
    one = np.ones((1, 1))
    step = sde.discretise(sde.LinearSDE(-rate * one, 2 * one, np.array([3.0]), one, 1, 0), 0.1)
    settled = -np.expm1(-rate * 0.1) / rate
    assert (step.B.item(), step.c.item()) == pytest.approx((2 * settled, 3 * settled))
    assert step.W.item() == pytest.approx(-np.expm1(-2 * rate * 0.1) / (2 * rate))


@given(
    name=st.sampled_from(fields.NAMES),
    direction=st.floats(0, 360),
    dt=st.floats(1e-4, 0.3),
    tau=st.floats(1e-3, 0.5),
    mass=st.floats(0.5, 5),
    noise=st.tuples(*[st.sampled_from([0, 0.025, 0.3])] * 2),
)
def test_dropped_noise_never_exceeds_four_percent(name, direction, dt, tau, mass, noise):
    plant = Arm(mass, 10, tau, noise)
    step = sde.discretise(plant.sde(fields.named(name, direction, 0.7, 300)), dt)
    sampler = sde.sampler(step)[0]
    kept = (sampler["directions"][: sampler["draws"], :, :6] ** 2).sum(axis=0)
    assert kept == pytest.approx(np.einsum("kii->ki", step.W), rel=0.04, abs=1e-30)


def test_dt_adds_no_integration_error():
    ends = []
    for dt in (0.001, 0.1):
        env = gym.make("ArmReach-VF-v0", dt=dt, duration=0.3, noise=(0, 0), normalize=False)
        env.reset(seed=0)
        ends.append([env.step([1, 2])[0] for _ in range(env.task.steps)][-1])
    assert ends[0] == pytest.approx(ends[1], rel=1e-10)


def test_a_step_that_needs_more_draws_gets_them():
    envs = gym.make_vec("ArmReach-NF-v0", 100_000, field="clamp", dt=0.1, normalize=False)
    step = envs.model().transition
    assert sde.sampler(step)["draws"] > 2
    envs.reset(seed=0)
    states = envs.step(np.tile([3.0, 2.0], (envs.num_envs, 1)))[0]
    assert states.var(axis=0) == pytest.approx(np.diag(9 * step.W[0] + 4 * step.W[1]), rel=0.05)
