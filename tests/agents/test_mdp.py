import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quantecon.markov import DiscreteDP, backward_induction

from agents.lqr import LQR
from agents.mdp import MDP
from agents.mdp import plan as mdp_plan
from agents.mdp.grid import Problem, discretise_normal
from agents.mdp.matrices import matrices
from motor_envs.lab.rollouts import outcomes, paths

COARSE = 0.6


def make(name="TargetJump", **keywords):
    return gym.make(f"motor_envs:{name}-v0", **keywords)


def play(agent, trials=500):
    return outcomes(agent, agent.env.unwrapped.task, trials, seed=7)


def anticipation(agent):
    return paths(agent, agent.env.unwrapped.task, 100, seed=7)[7, :, 0].mean()


def test_the_default_meets_its_target_on_three_peaks():
    cost, success = play(MDP(make()).learn(), 4000)
    assert success.mean() >= 0.99
    assert cost.mean() <= 20.6


def test_without_a_jump_the_cost_is_near_the_closed_form():
    # The least effort to cover d in t from rest, ending at speed v: 12d²/t³ - 12dv/t² + 4v²/t.
    t, d, v = 0.05 * np.arange(1, 15), 0.2, 0.2
    noiseless = (12 * d**2 / t**3 - 12 * d * v / t**2 + 4 * v**2 / t + 20 * t).min()
    assert noiseless < play(MDP(make(jump_size=0)).learn()).cost.mean() < 1.1 * noiseless


@pytest.mark.filterwarnings("ignore:infinite horizon")
@pytest.mark.parametrize("seen", [True, False])
def test_values_match_quantecon(seen):
    problem = Problem.of(make(jump_time=1, target_radius=0.03).unwrapped.model())
    if seen:
        values = mdp_plan.after_jump(problem, 0.25)
    else:
        values = mdp_plan.before_jump(problem, 0.25, (0.2, 0.1, 0.7), 3.0)
    full = matrices(values.stage)
    general = DiscreteDP(-full.costs, full.transitions, 1, full.states, full.commands)
    theirs = -backward_induction(general, problem.steps, -full.final_costs)[0][:, :-2]
    ours = np.array([values.at(step).ravel() for step in range(problem.steps + 1)])
    assert ours.min() < problem.miss_cost / 2
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@given(mean=st.floats(-0.3, 0.3), sd=st.floats(0.04, 0.12))
def test_a_discretised_normal_keeps_its_moments(mean, sd):
    nodes = np.sinh(np.linspace(-2, 2, 61)) / 3
    (chances,) = discretise_normal(np.array([mean]), np.array([sd]), nodes)
    assert chances.min() >= 0
    assert chances @ nodes == pytest.approx(mean, abs=2e-4)
    assert np.sqrt(chances @ (nodes - mean) ** 2) == pytest.approx(sd, rel=0.02)


@pytest.mark.parametrize(
    "keywords",
    [
        {"dt": 0.025, "normalize": False},
        {"distance": 0.05, "jump_size": 0.02, "target_radius": 0.003},
        {"jump_time": 0, "visual_delay": 0},
        {"target_radius": 0.05, "max_speed": 5},
        {"w_time": 0},
    ],
)
def test_it_beats_the_linear_baseline_on_other_tasks(keywords):
    env = make(**keywords)
    cost, success = play(MDP(env, resolution=COARSE).learn())
    assert success.mean() > 0.98
    assert cost.mean() < play(LQR(env).learn()).cost.mean()


def test_a_jump_that_is_never_seen_is_met_by_a_bet_on_the_likeliest():
    agent = MDP(make(jump_time=2, jump_probs=(0.6, 0.1, 0.3)), resolution=COARSE).learn()
    assert play(agent, 1000).success.mean() == pytest.approx(0.6, abs=0.05)


def test_a_jump_that_shows_sooner_than_planned_is_followed():
    agent = MDP(make(), resolution=COARSE).learn()
    assert outcomes(agent, make(jump_time=0).unwrapped.task, 300, 0).cost.mean() < 17


def test_anticipation_follows_the_probabilities_told_and_falls_with_its_price():
    def lean(**options):
        return anticipation(MDP(make("TargetJumpDense"), resolution=COARSE, **options).learn())

    right = lean(jump_probs=(0, 0.5, 0.5))
    assert right > 0.015
    assert lean(jump_probs=(0.5, 0.5, 0)) == pytest.approx(-right, abs=0.003)
    assert abs(lean(jump_probs=(0, 0.5, 0.5), anticipation_price=100)) < right / 4


def test_a_planner_takes_no_trials_and_reuses_the_values_after_the_jump(monkeypatch):
    MDP(make(), resolution=COARSE).learn()
    stages, backup = [], mdp_plan._backup
    monkeypatch.setattr(mdp_plan, "_backup", lambda *a: stages.append(a[0]) or backup(*a))
    agent = MDP(make(jump_probs=(0.33, 0.33, 0.34)), resolution=COARSE).learn(trials=5)
    assert agent.planner
    assert agent.num_timesteps == 0
    assert [stage.mirrored for stage in stages] == [False] * 8


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(mdp_plan, "cache", {})
    monkeypatch.setattr(mdp_plan, "CACHE_BYTES", 2e6)
    for price in range(12):
        MDP(make(), anticipation_price=price, resolution=0.25).learn()
    assert 0 < sum(values.most_bytes for values in mdp_plan.cache.values()) <= 2e6


class Blocks(gym.Wrapper):
    """Jumps right for 100 trials and then left, whatever the model says."""

    def __init__(self):
        super().__init__(make())
        self.seeds = []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        probs = (0, 0.2, 0.8) if len(self.seeds) <= 100 else (0.8, 0.2, 0)
        return self.env.reset(seed=seed, options={"jump_probs": probs})


def test_a_learner_follows_a_change_of_block():
    env = Blocks()
    agent = MDP(env, seed=0, jump_probs="learn", resolution=0.5).learn()
    assert not agent.planner
    assert abs(anticipation(agent)) < 0.005
    assert anticipation(agent.learn(trials=100)) > 0.015
    assert anticipation(agent.learn(trials=100)) < -0.015
    np.testing.assert_allclose(agent.jump_probs, (0.8, 0.2, 0), atol=0.15)
    assert [seed is None for seed in env.seeds] == [False] + [True] * 199
    assert 200 * 9 < agent.num_timesteps <= 200 * 14


def test_a_jump_that_never_shows_teaches_nothing():
    agent = MDP(make(jump_time=2), seed=0, jump_probs="learn", resolution=0.3).learn(trials=5)
    np.testing.assert_allclose(agent.jump_probs, 1 / 3)


def test_a_saved_learner_goes_on_as_if_never_stopped(tmp_path):
    whole, part = (MDP(make(), 3, "learn", resolution=0.4) for _ in range(2))
    part.learn(trials=10).save(tmp_path / "mdp")
    resumed = MDP.load(tmp_path / "mdp", env=part.env).learn(trials=10)
    np.testing.assert_array_equal(resumed.jump_probs, whole.learn(trials=20).jump_probs)
    assert resumed.num_timesteps == whole.num_timesteps


def test_a_save_is_small_and_acts_without_an_env(tmp_path, monkeypatch):
    agent = MDP(make(), jump_probs=(0, 0, 1), anticipation_price=2, resolution=0.4).learn()
    agent.save(tmp_path / "mdp")
    assert (tmp_path / "mdp").stat().st_size < 20_000
    monkeypatch.setattr(mdp_plan, "cache", {})
    loaded = MDP.load(tmp_path / "mdp")
    cost = outcomes(loaded, agent.env.unwrapped.task, 50, seed=7).cost
    np.testing.assert_array_equal(cost, play(agent, 50).cost)
    with pytest.raises(ValueError, match="is for TargetJump"):
        MDP.load(tmp_path / "mdp", env=make("ArmReach-NF"))


@given(seed=st.integers(0, 1000), scale=st.sampled_from([0.5, 3, 1e30]))
def test_any_batch_gets_the_actions_of_its_rows(seed, scale):
    agent = MDP(make(), resolution=0.4).learn()
    observations = scale * np.random.default_rng(seed).normal(size=(8, 6))
    actions = agent.predict(observations)[0]
    assert all(agent.action_space.contains(action) for action in actions)
    np.testing.assert_array_equal(actions, [agent.predict(row)[0] for row in observations])


@pytest.mark.parametrize(("keywords", "resolution"), [({}, 3), ({}, 100), ({"dt": 1e-5}, None)])
def test_a_grid_too_large_is_refused_before_it_is_allocated(keywords, resolution):
    agent = MDP(make(**keywords), resolution=resolution)
    tracemalloc.start()
    with pytest.raises(ValueError, match="GB of memory"):
        agent.learn()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize(
    "options",
    [
        {"jump_probs": "guess"},
        {"jump_probs": (0.5, 0.5)},
        {"jump_probs": (-0.5, 0.5, 1)},
        {"jump_probs": (np.nan, 0.5, 0.5)},
        {"anticipation_price": -1},
        {"resolution": np.nan},
        {"resolution": "fine"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        MDP(make(), **options)


def test_it_refuses_another_task_and_predicting_before_learning():
    with pytest.raises(TypeError, match="solves TargetJump"):
        MDP(make("ArmReach-NF")).learn()
    with pytest.raises(ValueError, match="call learn"):
        MDP(make()).predict(np.zeros(6))
