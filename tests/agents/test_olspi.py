import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from agents.olspi import OLSPI
from motor_envs.lab.evaluation import evaluate

INTEGRATOR = [[1, 0.05], [0, 1]], [[0.00125], [0.05]]
OSCILLATOR = [[0.99, 0.05], [-0.1, 0.95]], [[0], [0.05]]


class Linear(gym.Env):
    """A user's env: x' = Ax + Bu (1 + jitter ε) + noise ε', with x and u in units of its own."""

    def __init__(self, A, B, noise=0.0, jitter=0.0, start=1.0, unit=1.0, limit=np.inf, steps=100):
        self.A, self.B = np.array(A, float), np.array(B, float)
        self.noise, self.jitter, self.start, self.steps = noise, jitter, start, steps
        n, m = self.B.shape
        self.unit = np.broadcast_to(unit, n + m)
        self.observation_space = Box(-np.inf, np.inf, (n,), np.float64)
        self.action_space = Box(-limit, limit, (m,), np.float64)
        self.seeds = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.x, self.t = self.start * self.np_random.normal(size=len(self.A)), 0
        return self.x * self.unit[: len(self.A)], {}

    def step(self, action):
        n, draw = len(self.A), self.np_random.normal
        command = action / self.unit[n:] * draw(1, self.jitter)
        self.x = self.A @ self.x + self.B @ command + draw(0, self.noise, n)
        self.t += 1
        return self.x * self.unit[:n], 0.0, False, self.t == self.steps, {}

    def agent(self, gain=None, **keywords):
        weights, n = np.diag(self.unit**-2.0), len(self.A)
        problem = {"Q": weights[:n, :n], "R": weights[n:, n:], "dt": 0.05, "seed": 0}
        return OLSPI(self, gain, **problem | keywords)

    def regret(self, gain):
        """Against SciPy's Riccati solution, for starts spread evenly in every direction."""
        n, m = self.B.shape
        gain = gain * self.unit[:n] / self.unit[n:, None]
        loop = self.A - self.B @ gain
        assert np.abs(np.linalg.eigvals(loop)).max() < 1
        value = solve_discrete_lyapunov(loop.T, np.eye(n) + gain.T @ gain)
        return value.trace() / solve_discrete_are(self.A, self.B, np.eye(n), np.eye(m)).trace() - 1


def arm(field="VF", **keywords):
    return gym.make(f"motor_envs:ArmReach-{field}-v0", **keywords)


def per_axis(*gain):
    return np.kron(gain, np.eye(2))


@pytest.mark.parametrize("field", ["NF", "VF", "DF"])
def test_thirty_reaches_come_near_the_optimum(field):
    env = arm(field)
    regrets = [evaluate(OLSPI(env, seed=seed).learn(30), env).regret for seed in range(3)]
    assert max(regrets) < 0.01


@pytest.mark.parametrize(
    "keywords",
    [{"normalize": False}, {"dt": 0.005}, {"dt": 0.05}, {"direction": 200, "distance": 0.1}],
    ids=str,
)
def test_other_reaches(keywords):
    env = arm(**keywords)
    assert evaluate(OLSPI(env, seed=0).learn(30), env).regret < 0.03


def test_a_gain_that_keeps_leaving_the_safety_zone_is_pulled_back():
    env = arm("DF")
    agent = OLSPI(env, seed=0)
    agent.gain[0, 1] = 600  # the forward error now throws the hand sideways
    assert evaluate(agent.learn(30), env).regret < 0.03


def test_the_first_gain_ignores_the_plant():
    for env in arm("NF"), arm("VF", mass=1.0), arm("DF"):
        assert np.array_equal(OLSPI(env).gain, per_axis(1000, 80, 1))


def test_it_never_asks_for_the_model(monkeypatch):
    env = arm()
    monkeypatch.setattr(type(env.unwrapped), "model", lambda self: pytest.fail("asked"))
    OLSPI(env, seed=0).learn(3)


@pytest.mark.parametrize("limit", [np.inf, 2.0])
def test_without_noise_it_finds_the_riccati_gain_even_when_clipped(limit):
    env = Linear(*INTEGRATOR, limit=limit)
    value = solve_discrete_are(env.A, env.B, np.eye(2), np.eye(1))
    optimum = np.linalg.solve(1 + env.B.T @ value @ env.B, env.B.T @ value @ env.A)
    np.testing.assert_allclose(env.agent([11, 9]).learn(12).gain, optimum, rtol=1e-5)


def test_it_allows_for_noise_that_grows_with_the_command():
    # With a = b = q = r = jitter = 1, p = 1 + p - p²/(1 + 2p) and k = p/(1 + 2p) = √2 - 1.
    # Ignoring the noise would give 0.618.
    agent = Linear([[1]], [[1]], jitter=1.0, steps=20).agent(0.7).learn(150)
    assert agent.gain.item() == pytest.approx(np.sqrt(2) - 1, abs=0.03)


@pytest.mark.parametrize("unit", [1.0, 1e-6, 1e6, (1e-4, 1e3, 1e5)], ids=str)
@pytest.mark.parametrize("start", [0.0, 1.0])
def test_additive_noise_in_any_units(unit, start):
    env = Linear(*OSCILLATOR, noise=0.02, start=start, unit=unit)
    assert env.regret(env.agent().learn(30).gain) < 0.01


def test_five_states_and_three_commands():
    rng = np.random.default_rng(0)
    rotation, _ = np.linalg.qr(rng.normal(size=(5, 5)))
    env = Linear(0.9 * rotation, rng.normal(size=(5, 3)), noise=0.1)
    assert env.regret(env.agent().learn(30).gain) < 0.02


def test_an_env_that_never_ends():
    env = Linear(*OSCILLATOR, steps=None)
    assert env.agent().learn(1).num_timesteps == 10_000


def test_steps_with_the_field_off_are_left_out():
    class Switching(gym.Wrapper):
        def step(self, action):
            *outcome, _ = self.env.step(action if self.env.t < 50 else 0 * action)
            return *outcome, {"field_off": self.env.t >= 50}

    env = Linear(*OSCILLATOR)
    agent = OLSPI(Switching(env), Q=np.eye(2), R=1, dt=0.05, seed=0).learn(10)
    assert env.regret(agent.gain) < 1e-6
    assert agent.num_timesteps == 1000


@pytest.mark.parametrize(
    ("field", "gain"),
    [("NF", (0, 0, 0)), ("DF", (100, 10, 1)), ("VF", (-1000, -80, -1)), ("NF", (100, 10, 10))],
    ids=str,
)
def test_an_arm_gain_that_does_not_stabilise_is_refused(field, gain):
    with pytest.raises(ValueError, match="initial gain does not stabilise"):
        OLSPI(arm(field), per_axis(*gain), seed=0).learn(30)


@pytest.mark.parametrize("gain", [None, [-1, -1], [1, 500]], ids=str)
@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_users_gain_that_does_not_stabilise_is_refused(gain, noise):
    with pytest.raises(ValueError, match="initial gain does not stabilise"):
        Linear(*INTEGRATOR, noise=noise).agent(gain).learn(30)


@pytest.mark.parametrize(("field", "gain"), [("NF", (5, 0, 0)), ("VF", (100, 10, 1))], ids=str)
def test_a_barely_stable_arm_gain_is_improved(field, gain):
    env = arm(field)
    for seed in range(3):
        assert evaluate(OLSPI(env, per_axis(*gain), seed=seed).learn(30), env).regret < 0.03


def test_a_slow_but_stable_gain_is_not_refused():
    for seed in range(10):
        Linear([[0.995]], [[0.05]], noise=0.05).agent(seed=seed).learn(10)


def test_learning_in_pieces_and_through_a_save_changes_nothing(tmp_path):
    whole, env = OLSPI(arm("DF"), seed=1).learn(8), arm("DF")
    agent = OLSPI(env, seed=1)
    for trial in range(8):
        agent.save(tmp_path / f"{trial}.npz")
        agent = OLSPI.load(tmp_path / f"{trial}.npz", env).learn(1)
    assert np.array_equal(agent.gain, whole.gain)
    assert agent.num_timesteps == whole.num_timesteps == 800
    assert not np.array_equal(OLSPI(env, seed=2).learn(8).gain, whole.gain)


def test_a_loaded_agent_repeats_itself_on_a_seeded_env(tmp_path):
    OLSPI(arm(), seed=0).learn(5).save(tmp_path / "agent.npz")
    envs = arm(), arm()
    for env in envs:
        env.reset(seed=3)
    first, second = (OLSPI.load(tmp_path / "agent.npz", env).learn(2) for env in envs)
    assert np.array_equal(first.gain, second.gain)


def test_only_the_first_reset_is_seeded():
    env = Linear(*OSCILLATOR)
    env.agent().learn(2).learn(1)
    assert [seed is None for seed in env.seeds] == [False, True, True]


def test_memory_does_not_grow():
    def size(agent):
        return len(pickle.dumps([getattr(agent, name) for name in agent.stored]))

    agent = Linear(*OSCILLATOR, noise=0.01).agent().learn(5)
    before = size(agent)
    assert size(agent.learn(50)) < before + 20


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"estimator": "batch"}, ValueError, "estimator must be"),
        ({"Q": None, "dt": None}, ValueError, "does not publish Q, dt"),
        ({"gain": np.ones((2, 1))}, ValueError, r"initial_gain must have shape \(1, 2\)"),
        ({"gain": [1, np.nan]}, ValueError, "initial_gain holds NaN"),
        ({"gain": "stiff"}, TypeError, "initial_gain must be a matrix"),
        ({"Q": [[1, 1], [0, 1]]}, ValueError, "Q must be symmetric"),
        ({"Q": -np.eye(2)}, ValueError, "Q must be positive semidefinite"),
        ({"R": 0}, ValueError, "R must be positive definite"),
        ({"dt": 0}, ValueError, "dt must be positive"),
        ({"dt": "0.1"}, TypeError, "dt must be a number"),
    ],
)
def test_bad_arguments(keywords, error, message):
    with pytest.raises(error, match=message):
        Linear(*OSCILLATOR).agent(**keywords)


def test_bad_trials_and_observations():
    with pytest.raises(ValueError, match="trials must be"):
        Linear(*OSCILLATOR).agent().learn(-1)
    with pytest.raises(ValueError, match="observation that holds NaN"):
        Linear([[np.nan]], [[1]]).agent().learn(1)
