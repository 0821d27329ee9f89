import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st


def batch(size, env_id="TargetJump-v0", **keywords):
    envs = gym.make_vec(env_id, size, normalize=False, **keywords)
    return envs, envs.reset(seed=0)[0]


def test_one_step_has_the_closed_form_moments():
    envs, _ = batch(200_000)
    command, dt = np.array([8.0, 0.0]), 0.05
    states = envs.step(np.tile(command, (envs.num_envs, 1)))[0][:, :4]
    integrator = np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    covariance = np.kron(integrator, np.diag((0.0335 * command) ** 2 + 0.0224**2))
    assert states.mean(axis=0) == pytest.approx([8 * dt**2 / 2, -0.2, 8 * dt, 0], abs=5e-4)
    sd = np.sqrt(np.diag(covariance))
    assert (abs(np.cov(states.T) - covariance) < 0.01 * np.outer(sd, sd)).all()


@pytest.mark.parametrize(
    ("keywords", "first"),
    [({}, 9), ({"jump_time": 0}, 2), ({"jump_time": 0, "visual_delay": 0}, 0)],
)
def test_the_jump_shows_after_the_delay_with_its_probabilities(keywords, first):
    envs, start = batch(20_000, **keywords)
    seen = [start] + [envs.step(np.zeros((20_000, 2)))[0] for _ in range(10)]
    assert [bool(x[:, 4].any()) for x in seen] == [step >= first for step in range(11)]
    assert seen[-1][0, 5] == pytest.approx(0.5)
    shares = [(seen[-1][:, 4] == x).mean() for x in (-0.1, 0, 0.1)]
    assert shares == pytest.approx([0.2, 0.1, 0.7], abs=0.01)


def test_each_sub_env_takes_its_own_jump():
    envs, _ = batch(2, visual_delay=0)
    options = {"jump_probs": [(1, 0, 0), (0, 0, 1)], "jump_size": [0.03, 0.05], "jump_time": 0}
    assert envs.reset(options=options)[0][:, 4].tolist() == [-0.03, 0.05]
    options["jump_probs"] = np.array([1, 0, 0])
    assert envs.reset(options=options)[0][:, 4].tolist() == [-0.03, -0.05]


def test_endings_and_both_rewards_follow_the_rules():
    size = 4000
    (plain, x), (dense, _) = batch(size), batch(size, "TargetJumpDense-v0")
    gain = np.random.default_rng(0).uniform(40, 120, (size, 1))
    running, effort, hits, late_hits = np.ones(size, bool), np.zeros(size), 0, 0
    for step in range(1, 15):
        aim = np.column_stack([x[:, 4], np.full(size, 0.012)])
        command = gain * (aim - x[:, :2]) - 1.6 * gain**0.5 * x[:, 2:4]
        x, reward, terminated, truncated, info = plain.step(command)
        _, shaped, _, _, dense_info = dense.step(command)
        paid = 0.05 * (command.clip(-10, 10) ** 2).sum(axis=1)
        effort += paid
        ends = running & ((x[:, 1] >= 0) | (step == 14))
        assert (terminated[running] == ends[running]).all()
        assert not truncated.any()
        going = running & ~ends
        assert reward[going] == pytest.approx(-paid[going])
        assert (shaped[going] == reward[going]).all()
        if ends.any() and step >= 9:
            near = np.hypot(x[:, 0] - x[:, 4], x[:, 1]) <= 0.01
            hit = (x[:, 1] >= 0) & near & (np.hypot(x[:, 2], x[:, 3]) < 0.2)
            final = np.where(hit, 20 * 0.05 * step, 100)
            assert (info["is_success"] == hit)[ends].all()
            assert info["cost"][ends] == pytest.approx((effort + final)[ends])
            assert (dense_info["cost"] == info["cost"]).all()
            assert (shaped == reward)[ends & hit].all()
            assert (-shaped - paid > 14)[ends & ~hit].all()
            hits, late_hits = hits + (ends & hit).sum(), (ends & hit).sum()
        running = going
    assert 0 < late_hits < hits < size


def test_the_final_target_counts_even_if_it_was_never_seen():
    envs, x = batch(500, jump_time=5, jump_probs=(0, 0.5, 0.5), target_radius=0.05, max_speed=9)
    for _ in range(4):
        x, _, terminated, _, info = envs.step(np.tile([0, 10.0], (500, 1)))
    assert not x[:, 4].any()
    assert info["is_success"][terminated].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"jump_probs": (0.5, 0.5)}, r"shape \(3,\)"),
        ({"jump_probs": (0.5, 0.5, 0.5)}, "sum to 1"),
        ({"jump_probs": (-1, 1, 1)}, "jump_probs"),
        ({"visual_delay": -0.1}, "visual_delay"),
        ({"max_speed": 0}, "max_speed must be positive"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("TargetJump-v0", **keywords)


@given(hundredths=st.integers(0, 60), delay=st.integers(0, 30))
def test_rounding_never_delays_the_jump(hundredths, delay):
    env = gym.make("TargetJump-v0", dt=0.01, jump_time=hundredths / 100, visual_delay=delay / 100)
    assert env.model().seen_step == hundredths + delay
