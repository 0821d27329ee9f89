import tracemalloc

import control
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from gymnasium.vector.utils import batch_space

from agents.base import Agent
from agents.olspi import OLSPI
from agents.olspi.ensemble import iterate
from agents.olspi.sampling import BATCH, sample
from agents.policy_iteration import policy_iteration
from motor_envs import Field
from motor_envs.lab.evaluation import evaluate
from motor_envs.tasks.reach import PAPER_Q, PAPER_R

ROOM = {"dt": 0.002, "duration": 5, "max_command": 1000, "workspace": None, "safety_zone": None}
STIFF = np.kron([1000.0, 80, 1], np.eye(2))


class Body(Agent):
    command = learn = None


class Integrator(gym.Env):
    """Eq. 21, exact for a held command but for the noise that reaches the position in a step."""

    observation_space = Box(-1e9, 1e9, (2,), np.float64)
    action_space = Box(-1e9, 1e9, (1,), np.float64)
    shape = ()

    def __init__(self, dt):
        self.dt = dt

    def reset(self, *, seed=None, options=None):
        self.noise, self.x = np.random.default_rng(seed), np.ones((*self.shape, 2))
        return self.x, {}

    def step(self, action):
        kick = action[..., 0] * (self.dt + self.noise.normal(0, 0.1 * self.dt**0.5, self.shape))
        p, v = self.x.T
        self.x = np.stack([p + (v + kick / 2) * self.dt, v + kick], -1)
        return self.x, 0.0, False, False, {}


class Integrators(Integrator, gym.vector.VectorEnv):
    def __init__(self, num_envs, dt):
        self.dt, self.shape = dt, (num_envs,)
        self.metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
        self.action_space = batch_space(self.action_space, num_envs)


def integrator(dt, vector=Integrators, **keywords):
    spec = EnvSpec("Integrator-v0", Integrator, kwargs={"dt": dt}, vector_entry_point=vector)
    spec.disable_env_checker = True
    vars(spec).update(keywords)
    return Body(gym.make(spec), seed=0)


def arm(field="NF", **keywords):
    return gym.make("motor_envs:ArmReach-NF-v0", field=field, **ROOM | keywords)


def step(env, gain=STIFF, seed=0, **settings):
    return iterate(Body(env, seed), gain, PAPER_Q, PAPER_R, env.unwrapped.dt, **settings)


def plant(env):
    continuous = env.unwrapped.model().continuous
    return continuous.A, continuous.B, np.array(PAPER_Q), np.array(PAPER_R)


def error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def figure_1(windows):
    agent, gain = integrator(dt=0.001), [[11, 9]]
    η = np.random.default_rng(0).normal(-250, 500, 100)
    settings = {"runs": 10_000, "window": 0.05, "windows": windows, "horizon": 10, "amplitude": 1}
    for _ in range(10):
        P, _, gain = iterate(agent, gain, np.eye(2), 1, 0.001, frequencies=η, **settings)
    assert agent.num_timesteps == 10 * 10_000 * 50 * windows
    return P, gain


def test_the_double_integrator_of_figure_1_with_twenty_windows():
    P, gain = figure_1(windows=20)
    assert error(gain, [[1, 3**0.5]]) < 0.05
    assert error(P, [[3**0.5, 1], [1, 3**0.5]]) < 0.05


def test_the_printed_seven_windows_are_too_few():
    with pytest.raises(ValueError, match="uncertain"):
        figure_1(windows=7)


def test_an_env_with_no_vector_form_and_a_time_limit():
    agent, gain = integrator(dt=0.05, vector=None, max_episode_steps=300), [[2, 3]]
    for _ in range(3):
        gain = iterate(agent, gain, np.eye(2), 1, 0.05, runs=60, windows=320).gain
    assert error(gain, [[1, 3**0.5]]) < 0.1
    assert agent.num_timesteps == 3 * 60 * 300


@pytest.mark.parametrize("normalize", [True, False])
def test_without_noise_it_is_kleinmans_step_with_no_bias_from_the_hold(normalize):
    env = arm("VF", noise=(0, 0), normalize=normalize)
    exact = policy_iteration(*plant(env), STIFF, 1)[0]
    for estimate, truth in zip(step(env, runs=4), exact, strict=True):
        assert error(estimate, truth) < 1e-3  # an error of order dt would be dt / τ = 4e-2


def test_the_null_field_from_the_papers_first_gain():
    env, gain = arm(), np.kron([100.0, 10, 10], np.eye(2))
    for seed in range(6):
        gain = step(env, gain, seed, runs=1000).gain
    assert error(gain, control.lqr(*plant(env))[0]) < 0.01


@pytest.mark.parametrize("limit", [{"safety_zone": 0.1}, {"workspace": 0.215}])
def test_steps_after_the_field_or_the_trial_has_ended_are_left_out(limit):
    env = arm("DF", **limit)
    agent, free = Body(env, 0), Body(arm("DF"), 0)
    data = [sample(a, STIFF, PAPER_Q, PAPER_R, 0.002, runs=64) for a in (agent, free)]
    assert 0 < agent.num_timesteps < free.num_timesteps
    # d(y²) = 2 y vy dt holds whoever is dropped, but not across a reset.
    Φ, Ψ = data[0].Φ.sum(0), data[0].Ψ.sum(0)
    np.testing.assert_allclose(Ψ[:, 6], 2**0.5 * Φ[:, 10], atol=1e-3 * np.abs(Ψ[:, 6]).max())
    assert agent.num_timesteps < 64 * len(Φ)


def test_a_seed_gives_one_result():
    gains = [step(arm(), seed=seed, runs=512, window=0.01).gain for seed in (1, 1, 2)]
    assert (gains[0] == gains[1]).all()
    assert (gains[0] != gains[2]).all()


def test_memory_does_not_grow_with_the_runs():
    peaks = []
    for runs in (BATCH, 30 * BATCH):
        agent = Body(arm(), 0)
        tracemalloc.start()
        sample(agent, STIFF, PAPER_Q, PAPER_R, 0.002, runs=runs, windows=20)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("field", ["NF", "VF", "DF"])
@pytest.mark.parametrize("seed", range(4))
def test_a_cramped_reach_gives_a_fair_gain_or_names_the_settings(field, seed):
    env, message = (
        gym.make(
            f"motor_envs:ArmReach-{field}-v0",
            duration=1,
            max_command=100,
            workspace=0.3,
            safety_zone=0.025,
        ),
        "",
    )
    try:
        gain = step(env, seed=seed, windows=100).gain
    except ValueError as refusal:
        message = str(refusal)
    exact = policy_iteration(*plant(env), STIFF, 1)[0].gain
    assert "duration=5" in message or error(gain, exact) < 0.25


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        (arm, {"windows": 20}, "Assumption 1 fails"),
        (arm, {"runs": 4, "amplitude": 0.01}, "duration=5"),
        (lambda: arm("DF"), {"gain": STIFF / 10}, "does not stabilise"),
        (lambda: arm("DF", beta=510, duration=1), {"windows": 500}, "evaluation diverges"),
        (lambda: arm("DF"), {"horizon": 0.02, "runs": 512}, "not mean-square stable"),
        (lambda: arm(Field(bias=(2, 0))), {"runs": 512}, "constant force"),
        (lambda: gym.wrappers.RecordEpisodeStatistics(arm()), {}, "RecordEpisodeStatistics"),
        (arm, {"window": 0.003}, "multiple of dt"),
        (arm, {"window": 1, "windows": 1000}, "at most"),
        (arm, {"runs": 1}, "runs must be at least"),
        (arm, {"amplitude": 0}, "amplitude must be positive"),
        (arm, {"horizon": np.nan}, "horizon holds NaN"),
        (arm, {"frequencies": [1, 2, 3, 4]}, "frequencies must have shape"),
        (arm, {"frequencies": [[], []]}, "frequencies must have shape"),
    ],
)
def test_what_cannot_work_is_named(env, keywords, message):
    with pytest.raises(ValueError, match=message):
        step(env(), **keywords)


def test_an_unregistered_env_is_refused():
    with pytest.raises(ValueError, match="register"):
        iterate(Body(Integrator(0.01)), [[1, 1]], np.eye(2), 1, 0.01)


@pytest.mark.parametrize("field", ["NF", "VF", "DF"])
def test_the_ensemble_estimator_works_at_the_envs_defaults(field):
    env = gym.make(f"ArmReach-{field}-v0")
    agent = OLSPI(env, estimator="ensemble", seed=0).learn(trials=6)
    assert evaluate(agent, env).regret < 0.02
