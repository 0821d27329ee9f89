import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motor_envs import Field
from motor_envs.sb3 import make_vec_env


def make(field="NF", **keywords):
    return gym.make("ArmReach-NF-v0", field=field, normalize=False, **keywords)


def play(env, policy, **reset):
    """The states (the first included), rewards and infos of one trial, and how it ended."""
    states, rewards, infos = [env.reset(seed=0, **reset)[0]], [], []
    while True:
        state, reward, terminated, truncated, info = env.step(policy(states[-1]))
        states.append(state), rewards.append(reward), infos.append(info)
        if terminated or truncated:
            return np.array(states), np.array(rewards), infos, terminated


def servo(x):
    return -400 * x[:2] - 50 * x[2:4] - x[4:]


def test_the_reward_is_the_trapezoid_cost_of_the_clipped_command():
    env = make("VF", max_command=30)
    x, rewards, infos, terminated = play(env, servo)
    u = np.clip([servo(state) for state in x[:-1]], -30, 30)
    state_cost = np.einsum("ti,ij,tj->t", x, env.Q, x)
    expected = 0.01 * ((state_cost[:-1] + state_cost[1:]) / 2 + 0.01 * (u**2).sum(axis=1))
    assert -rewards == pytest.approx(expected)
    assert infos[-1]["cost"] == pytest.approx(expected.sum())
    assert infos[0] == {"field_off": False}
    assert not terminated


def test_standing_still_costs_62_5_and_fails():
    assert play(make(), lambda x: (0, 0))[2][-1] == pytest.approx(
        {"field_off": False, "is_success": False, "cost": 62.5}
    )


def test_leaving_the_workspace_ends_the_trial_and_costs_100():
    x, rewards, _, terminated = play(make(), lambda x: (0, -20))
    _, free_rewards, _, free_terminated = play(make(workspace=None), lambda x: (0, -20))
    assert terminated
    assert not free_terminated
    assert x[-1, 1] < -0.125 - 0.3 <= x[-2, 1]
    assert rewards[-1] == pytest.approx(free_rewards[len(rewards) - 1] - 100)


@pytest.mark.parametrize("direction", [90, 30])
def test_the_safety_zone_turns_the_field_off_and_costs_10_once(direction):
    angle = np.radians(direction)
    across = np.array([np.sin(angle), -np.cos(angle)])
    keywords = {"noise": (0, 0), "direction": direction, "Q": np.diag([1000, 1000, 0, 0, 0, 0])}
    x, rewards, infos, _ = play(make("DF", **keywords), lambda x: 0.3 * across)
    free, free_rewards, free_infos, _ = play(
        make("DF", safety_zone=None, **keywords), lambda x: 0.3 * across
    )
    off = [info["field_off"] for info in infos]
    crossing = off.index(True)
    assert all(off[crossing:])
    assert x[crossing, :2] @ across <= 0.025 < x[crossing + 1, :2] @ across
    assert rewards[crossing] == pytest.approx(free_rewards[crossing] - 10)
    assert rewards[crossing + 1 :].min() > -2
    assert x[-1, 2:4] @ across == pytest.approx(0.3 / 10, rel=0.15)  # coasting on the command
    assert free[-1, :2] @ across > 0.25
    assert not free_infos[-1]["field_off"]


def test_success_needs_the_whole_last_30_percent_inside_the_target():
    x = play(make(noise=(0, 0)), servo)[0]
    distance = np.hypot(x[:, 0], x[:, 1])
    for radius, success in ((distance[70] * 1.001, True), (distance[70] * 0.999, False)):
        info = play(make(noise=(0, 0), target_radius=radius), servo)[2][-1]
        assert info["is_success"] is success


@pytest.mark.parametrize("direction", [90, 200])
def test_the_channel_is_stable_and_as_stiff_as_stated(direction):
    across = np.array([np.sin(np.radians(direction)), -np.cos(np.radians(direction))])
    x = play(make("clamp", direction=direction, noise=(0, 0)), lambda x: 30 * across)[0]
    assert x[-1, :2] @ across == pytest.approx(30 / 6000, rel=1e-3)


@pytest.mark.parametrize("wrap", [dict, Field])
def test_a_users_field_settles_where_its_forces_balance(wrap):
    field = wrap(stiffness=[[-100, 0], [0, -50]], viscosity=-5 * np.eye(2), bias=(2, -3))
    x = play(make(field, duration=5), lambda x: (0, 0))[0]
    assert x[-1, :2] == pytest.approx([2 / 100, -3 / 50], rel=1e-4)


def test_options_last_one_trial_and_equal_the_keywords():
    options = {"field": "df", "direction": 10, "distance": 0.1}
    env = make("VF")
    assert (play(env, servo, options=options)[1] == play(make(**options), servo)[1]).all()
    assert (play(env, servo)[1] == play(make("VF"), servo)[1]).all()


def test_each_sub_env_takes_its_own_options_until_it_resets():
    own = ["DF", "clamp", {"bias": [1, 0]}, Field(bias=[0, 1]), "DF"]
    directions = np.array([0, 45, 90, 135, 0])
    envs = gym.make_vec("ArmReach-VF-v0", 5, normalize=False, dt=0.05)
    x = envs.reset(seed=0, options={"field": own, "direction": directions, "distance": 0.1})[0]
    for _ in range(20):
        x = envs.step(np.ones((5, 2)))[0]
    for i in range(5):
        single = make(own[i], direction=directions[i], distance=0.1, dt=0.05)
        single.reset(seed=i)
        assert (x[i] == [single.step((1, 1))[0] for _ in range(20)][-1]).all()
    assert (envs.step(np.ones((5, 2)))[0] == [0, -0.25, 0, 0, 0, 0]).all()


def test_sb3_options_reach_the_sub_envs():
    envs = make_vec_env("motor_envs:ArmReach-NF-v0", 2)
    envs.set_options([{"direction": 0}, {}])
    assert envs.reset()[:, :2].tolist() == [[-1, 0], [0, -1]]


def test_a_long_line_of_fields_neither_piles_up_nor_disturbs_a_running_trial():
    envs = gym.make_vec("ArmReach-NF-v0", 2, normalize=False, duration=7, workspace=None)
    twin = make(duration=7, workspace=None)
    for env in envs, twin:
        env.reset(seed=0, options={"field": {"bias": [1, 0]}})
    for i in range(600):
        envs.reset(options={"reset_mask": np.array([False, True]), "field": {"bias": [0, i]}})
        assert (envs.step(np.ones((2, 2)))[0][0] == twin.step((1, 1))[0]).all()
    assert len(envs.simulator._bank.samplers) < 300


@pytest.mark.parametrize(
    ("dt", "duration", "steps"), [(0.01, 0.07, 7), (0.002, 5, 2500), (np.float32(0.01), 1, 100)]
)
def test_rounding_adds_no_step(dt, duration, steps):
    assert len(play(make(dt=dt, duration=duration), lambda x: (0, 0))[1]) == steps


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"mass": -1}, "mass must be positive"),
        ({"mass": "1"}, "mass must be a number"),
        ({"tau": np.nan}, "tau"),
        ({"distance": 0.7}, "outside the workspace"),
        ({"field": "VG"}, "unknown field"),
        ({"field": {"viscocity": 1}}, "did you mean 'viscosity'"),
        ({"field": {"stiffness": [1, 2]}}, r"shape \(2, 2\)"),
        ({"field": {"stiffness": 1e9 * np.eye(2)}}, "unstable"),
        ({"noise": (-1, 0)}, "noise"),
        ({"Q": -np.eye(6)}, "semidefinite"),
        ({"R": [[1, 1], [0, 1]]}, "symmetric"),
        ({"dt": 2}, "longer than duration"),
        ({"dt": 1e-9}, "limit"),
        ({"normalize": "no"}, "True or False"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        gym.make("ArmReach-VF-v0", **keywords)


def test_ints_lists_and_computed_matrices_are_taken():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0].astype(np.float32)
    Q = turn @ np.diag([1e3, 1e3, 1, 1, 0, 0]).astype(np.float32) @ turn.T
    env = make(mass=2, noise=[0, 0], Q=Q, R=[[1, 0], [0, 1]], duration=np.int64(1))
    assert pytest.approx(Q, abs=1e-3) == env.Q


@given(
    field=st.sampled_from(["NF", "VF", "DF", "clamp"]),
    dt=st.floats(0.002, 0.5),
    duration=st.floats(0.5, 20),
    mass=st.floats(0.5, 100),
    tau=st.floats(1e-4, 10),
    viscosity=st.floats(0, 1000),
    direction=st.floats(-720, 720),
    workspace=st.none() | st.floats(0.2, 10),
    normalize=st.booleans(),
)
def test_any_arm_stays_inside_its_spaces(**keywords):
    envs = gym.make_vec("ArmReach-NF-v0", 3, safety_zone=None, **keywords)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    action = envs.action_space.sample()
    for _ in range(min(envs.task.steps, 300)):
        observation, reward, *_ = envs.step(action)
        assert observation in envs.observation_space
        assert np.isfinite(reward).all()


def test_sb3_options_of_the_wrong_length_are_refused():
    envs = make_vec_env("ArmReach-NF-v0", 3)
    envs.set_options([{"direction": 0}, {}])
    with pytest.raises(ValueError, match="each of 3"):
        envs.reset()
    envs.set_options({"direction": [0, 90, 180]})
    assert envs.reset()[:, 0].tolist() == [-1, 0, 1]
