from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import solve_continuous_are
from scipy.optimize import lsq_linear

from agents import storage
from agents.fas import FAS, servo
from agents.fas import model as fas_model
from agents.fas.belief import WANDER, Belief
from agents.fas.collocation import DivergenceError, Solution, solve
from agents.fas.features import Features
from motor_envs.lab import rollouts

TWO_PEAKS, LATE = (0, 0.5, 0.5), (0.1, 0.1, 0.8)


def make(**keywords):
    return gym.make("motor_envs:TargetJump-v0", **keywords)


def mean_path(agent, env):
    return rollouts.paths(agent, rollouts.task_of(env), 100, 0).mean(1)


def hits(agent, env, trials=300):
    return rollouts.outcomes(agent, rollouts.task_of(env), trials, 7).success.mean()


class Watched(gym.Wrapper):
    """Notes resets and steps, and hides all that would give the jump away."""

    def __init__(self, env):
        super().__init__(env)
        self.seeds, self.steps, self.options = [], 0, None

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return self.env.reset(seed=seed, options=self.options)[0], {}

    def step(self, action):
        self.steps += 1
        return *self.env.step(action)[:4], {}

    def get_wrapper_attr(self, name):
        assert name in {*servo.Rules._fields, "observation_scale", "task_name", "own_spaces"}
        return self.env.get_wrapper_attr(name)

    @property
    def unwrapped(self):
        raise AssertionError("a learner looked inside the env")


def test_derivatives_match_finite_differences():
    rng = np.random.default_rng(0)
    features = Features(rng.normal(size=(9, 3)), rng.normal(size=(2, 3)) / 2, np.array([1, 2, 3]))
    (x, d), h = rng.normal(size=(2, 20, 3)), 1e-4
    behind, here, ahead = (features.values(x + k * h * d) for k in (-1, 0, 1))
    slopes, weights = (ahead - behind) / (2 * h), rng.normal(size=9 + 13)
    assert features.slopes(x, d) == pytest.approx(slopes, abs=1e-6)
    assert features.curvatures(x, d) == pytest.approx((ahead - 2 * here + behind) / h**2, abs=1e-5)
    assert (features.gradient(x, weights) * d).sum(1) == pytest.approx(slopes @ weights, abs=1e-6)


@dataclass
class LinearQuadratic:
    A: np.ndarray
    control: np.ndarray
    C: np.ndarray
    Q: np.ndarray
    discount: float

    def cost(self, x):
        return (x @ self.Q * x).sum(1) / 2

    def drift(self, x):
        return x @ self.A.T

    def noise(self, x):
        return np.array([np.broadcast_to(column, x.shape) for column in self.C.T])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("solver", "discount"), [("policy", 1), ("policy", 12), ("paper", 12)])
def test_recovers_the_riccati_solution(seed, solver, discount):
    rng = np.random.default_rng(seed)
    A, B, C, root = (rng.normal(size=(3, columns)) for columns in (3, 2, 2, 3))
    A, Q = A / 2 - 2 * np.eye(3), root @ root.T
    x, fresh = rng.normal(size=(2, 300, 3))
    features = Features(x[:20], np.eye(3), np.ones(3))
    solution = solve(LinearQuadratic(A, B, C, Q, discount), features, x, solver)
    P = solve_continuous_are(A - discount / 2 * np.eye(3), B, Q, np.eye(2))
    value = (fresh @ P * fresh).sum(1) / 2 + np.trace(C.T @ P @ C) / (2 * discount)
    assert features.values(fresh) @ solution.weights == pytest.approx(value, abs=1e-5)
    assert solution.policy(fresh) == pytest.approx(-fresh @ P @ B, abs=1e-5)


@pytest.mark.parametrize("mixing", [True, False])
def test_the_solvers_agree_and_fit_fresh_states(mixing):
    policy, paper = (FAS(make(), solver=solver, mixing=mixing) for solver in ("policy", "paper"))
    assert max(policy.residual(1000), paper.residual(1000)) < 0.02
    assert policy.weights.shape == (700 + 43,)
    assert len(policy.errors) < len(paper.errors)
    x = fas_model.random_states(200, np.random.default_rng(1))
    assert paper.solution.policy(x) == pytest.approx(policy.solution.policy(x), abs=0.02)


def test_near_a_sure_target_the_policy_is_the_linear_one():
    x = np.zeros((3, 6))
    x[1, 0] = x[2, 1] = 0.01
    wanted = fas_model.velocity(FAS(make()).solution, x)
    assert wanted == pytest.approx(-5 * x[:, :2], abs=2e-3)
    assert wanted[0] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"solver": "paper", "discount": 5, "gain": 8}, "diverged.*raise the discount"),
        ({"gaussians": 0, "cost_width": 0.1}, "fresh states.*add gaussians"),
    ],
)
def test_a_failed_solve_names_the_cause(options, cause):
    with pytest.raises(DivergenceError, match=cause):
        FAS(make(), **options)


def test_the_servos_plan_is_the_bounded_least_squares_one():
    a, b = np.linspace(11, 1, 5), np.full(5, 25.0)
    for goal in (2.0, -9.0, 13.5):  # the last is out of reach of an unbounded plan
        best = lsq_linear(np.vstack([np.eye(5), a, b]), [0] * 5 + [goal, 0], (-1, 1), "bvls").x
        plan = servo._least_effort(a[:, None], b[:, None], np.array([goal]), np.zeros(1))
        assert plan[:, 0] == pytest.approx(best)
    assert abs(best).max() == 1


def test_the_belief_is_unbiased_and_its_gain_is_the_steady_kalman_one():
    belief, history = Belief(), []
    for jump in np.random.default_rng(0).choice([-0.1, 0, 0.1], 20_000, p=[0.2, 0.1, 0.7]):
        history.append((belief := belief.after(jump))[:2])
    assert np.mean(history, axis=0) == pytest.approx([0.05, 0.0065], rel=0.05)
    assert belief.doubt == pytest.approx((np.sqrt(WANDER**2 + 4 * WANDER) - WANDER) / 2)


def test_a_trial_that_ends_before_the_jump_would_show_is_no_evidence():
    belief = Belief(mean=0.05, shown_at=9)
    assert belief.after_trial(np.zeros(9)) == belief
    assert belief.after_trial(np.zeros(10)).mean < 0.05


def test_learns_from_trials_alone_and_follows_a_change():
    env = Watched(make(jump_probs=(0, 0, 1)))
    agent = FAS(env, seed=0).learn(trials=50)
    assert (agent.belief.mean, agent.belief.shown_at) == (pytest.approx(0.1, abs=0.003), 9)
    env.options = {"jump_probs": (1, 0, 0), "jump_size": 0.05, "jump_time": 0.1}
    agent.learn(trials=100)
    assert (agent.belief.mean, agent.belief.shown_at) == (pytest.approx(-0.05, abs=0.004), 4)
    assert agent.belief.variance < 0.0006
    assert [seed is not None for seed in env.seeds] == [True] + [False] * 149
    assert agent.num_timesteps == env.steps


@pytest.mark.parametrize(
    "keywords",
    [
        {"jump_probs": TWO_PEAKS},
        {},
        {"jump_probs": LATE},
        {"jump_probs": LATE, "jump_time": 0},
        {"jump_probs": (0.7, 0.1, 0.2), "normalize": False},
        {"jump_size": 0.03, "dt": 0.025},
        {"jump_size": 0.2, "distance": 0.5, "duration": 1.2},
    ],
    ids=str,
)
def test_hits(keywords):
    env = make(**keywords)
    assert hits(FAS(env, seed=3).learn(trials=40), env) >= 0.9


def test_only_mixing_makes_anticipation_fall_with_the_variance():
    env = make()

    def lead(variance, mixing):
        agent = FAS(env, mixing=mixing)
        agent._belief = Belief(0.05, variance, shown_at=9)
        return mean_path(agent, env)[7, 0]

    assert 0.005 < lead(0.0065, True) < 0.6 * lead(0.0025, True)
    assert lead(0.0065, False) == pytest.approx(lead(0.0025, False), rel=0.1)


def test_as_printed_the_hand_settles_between_target_and_prediction():
    env = make(jump_probs=(0, 0, 1), duration=3, distance=0.1, jump_time=0)
    agent = FAS(env, printed=True)
    agent._belief = Belief(0.05, 0.004)
    assert mean_path(agent, env)[-1, 0] == pytest.approx(0.4 * 0.1 + 0.6 * 0.05, abs=0.005)
    assert hits(agent, env, 50) == 0


def test_the_hjb_solution_drives_the_hand(monkeypatch):
    env = make()
    agent = FAS(env)
    monkeypatch.setattr(Solution, "policy", lambda _, x: np.zeros((len(x), 2)))
    assert mean_path(agent, env)[-1, :2] == pytest.approx([0, -0.2], abs=0.02)


def test_a_batch_acts_as_its_rows_do_in_either_units():
    scaled, plain = (FAS(make(normalize=on), seed=0).learn(5) for on in (True, False))
    observations = np.random.default_rng(0).uniform(-1, 1, (600, 6))
    observations[::2, 4] = 0
    actions = scaled.predict(observations)[0]
    assert actions[::50] == pytest.approx(
        np.array([scaled.predict(row)[0] for row in observations[::50]]), abs=1e-5
    )
    assert plain.predict(scaled.to_si(observations))[0] == pytest.approx(10 * actions, abs=1e-4)


def test_learning_continues_across_calls_and_saves_without_solving_again(tmp_path):
    whole = FAS(make(), seed=5, mixing=False).learn(trials=12)
    solves, env = fas_model.solved.cache_info().misses, make()
    agent = FAS(env, seed=5, mixing=False)
    for _ in range(12):
        agent.save(tmp_path / "fas", overwrite=True)
        agent = FAS.load(tmp_path / "fas", env).learn(trials=1)
    assert (agent.belief, agent.num_timesteps) == (whole.belief, whole.num_timesteps)
    agent.save(tmp_path / "last")
    assert np.array_equal(mean_path(FAS.load(tmp_path / "last"), env), mean_path(whole, env))
    assert fas_model.solved.cache_info().misses == solves


def test_wrong_tasks_and_bad_files_are_refused(tmp_path):
    path, reach = tmp_path / "fas", gym.make("motor_envs:ArmReach-NF-v0")
    FAS(make()).save(path)
    with pytest.raises(TypeError, match="for TargetJump, not for ArmReach"):
        FAS(reach)
    with pytest.raises(ValueError, match="for TargetJump"):
        FAS.load(path, reach)
    kind, values = storage.read_any(path)
    values["_settings"]["points"] = 10**9
    storage.write(path, kind, values, overwrite=True)
    with pytest.raises(ValueError, match="points"):
        FAS.load(path).predict(np.zeros(6))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="cut short"):
        FAS.load(path)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "newton"},
        {"mixing": "no"},
        {"printed": 1},
        {"discount": 0},
        {"gain": float("nan")},
        {"cost_width": "wide"},
        {"gaussians": 10**9},
        {"gaussians": 7},
        {"points": 10**12},
        {"points": 700},
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        FAS(make(), **options)
