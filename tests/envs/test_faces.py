"""What must hold for every registered task, through each of its three faces."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3
from stable_baselines3.common.env_util import make_vec_env as make_looping_vec_env

from motor_envs.sb3 import make_vec_env


def random_actions(steps, size):
    return np.random.default_rng(0).uniform(-1.1, 1.1, (steps, size, 2)).astype(np.float32)


def same(a, b):
    return data_equivalence(a, b, exact=True)


def test_both_checkers_pass_without_a_warning(env_id):
    check_env(gym.make(env_id))
    check_env_for_sb3(gym.make(env_id))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 7}], ids=["whole", "cut"])
def test_the_native_batch_equals_gymnasiums_loop_over_single_envs(env_id, mode, limit):
    size = 131  # a whole block, and a remainder
    native = gym.make_vec(env_id, size, autoreset_mode=mode, **limit)
    loop = gym.make_vec(env_id, size, "sync", {"autoreset_mode": mode}, **limit)
    assert same(native.reset(seed=5), loop.reset(seed=5))
    endings = 0
    for actions in random_actions(130, size):
        (*ours, info), (*theirs, their_info) = native.step(actions), loop.step(actions)
        assert same(ours, theirs)
        assert limit or same(info, their_info)  # TimeLimit cannot add the trial's cost
        ended = ours[2] | ours[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            ours, theirs = (e.reset(options={"reset_mask": ended}) for e in (native, loop))
            assert same(ours, theirs)
    assert endings >= size


def test_the_sb3_batch_equals_sb3s_loop_over_single_envs(env_id):
    native = make_vec_env(env_id, 5, seed=3)
    loop = make_looping_vec_env(lambda: gym.make(env_id), 5, seed=3)
    assert same(native.reset(), loop.reset())
    episodes = 0
    for actions in random_actions(220, 5):
        (*ours, infos), (*theirs, their_infos) = native.step(actions), loop.step(actions)
        assert same(ours, theirs)
        for info, their_info in zip(infos, their_infos, strict=True):
            if "episode" in their_info:
                episode, theirs = info.pop("episode"), their_info.pop("episode")
                assert (episode["r"], episode["l"]) == pytest.approx((theirs["r"], theirs["l"]))
                episodes += 1
            assert same(info, their_info)
    assert episodes >= 10


def test_normalising_only_changes_the_units(env_id):
    scaled, si = gym.make(env_id), gym.make(env_id, normalize=False)
    scaled.reset(seed=0), si.reset(seed=0)
    for action in random_actions(5, 1)[:, 0].astype(float):
        a, b = scaled.step(action), si.step(action * si.max_command)
        assert (a[0].dtype, b[0].dtype) == (np.float32, np.float64)
        assert a[0] * scaled.observation_scale == pytest.approx(b[0], rel=1e-6)
        assert a[1:] == b[1:]


def test_seeds_restart_everything_and_nothing_else_repeats(env_id):
    envs = gym.make_vec(env_id, 3)

    def trial(**seed):
        envs.reset(**seed)
        return np.array([envs.step(np.full((3, 2), 0.1))[0] for _ in range(9)])

    unseeded, first, second = trial(), trial(seed=0), trial()
    assert same(first, trial(seed=0))
    assert same(first[:, ::-1], trial(seed=[2, np.int64(1), 0]))
    ends = np.concatenate([unseeded[-1], first[-1], second[-1], trial(seed=2**70 + 9)[-1]])
    assert len(np.unique(ends, axis=0)) == 12


def test_a_reset_restarts_the_step_count(env_id):
    envs, still = gym.make_vec(env_id, 2), np.zeros((2, 2))
    envs.reset(seed=0)
    for _ in range(envs.task.steps):
        envs.step(still)
    envs.reset()
    ended = [np.logical_or(*envs.step(still)[2:4]).all() for _ in range(envs.task.steps)]
    assert ended == [False] * (envs.task.steps - 1) + [True]


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, make_vec_env])
def test_returned_arrays_are_the_callers_own(env_id, make):
    env = make(env_id)
    action = np.ones(2 if make is gym.make else (1, 2))
    kept = [env.reset(), env.step(action)]
    before = copy.deepcopy(kept)
    env.step(-action), env.reset()
    assert same(kept, before)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_scribbling_on_returned_arrays_changes_nothing(env_id, mode):
    envs, twin = (gym.make_vec(env_id, 3, autoreset_mode=mode, max_episode_steps=4) for _ in "ab")
    envs.reset(seed=0), twin.reset(seed=0)
    for actions in random_actions(12, 3):
        *arrays, info = result = envs.step(actions)
        assert same(result, twin.step(actions))
        for array in (*arrays, *info.values()):
            if isinstance(array, np.ndarray):
                array[...] = 1
    first_only = {"reset_mask": np.arange(3) == 0}
    assert same(envs.reset(options=first_only), twin.reset(options=first_only))


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, make_vec_env])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_from_the_middle_of_a_trial(env_id, make, clone):
    env = make(env_id)
    action = np.full(2 if make is gym.make else (1, 2), 0.2)
    env.reset(), env.step(action)
    twin = clone(env)
    assert same([twin.step(-action) for _ in range(3)], [env.step(-action) for _ in range(3)])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_gymnasiums_vector_wrappers_work(env_id, mode):
    envs = wrappers.RecordEpisodeStatistics(gym.make_vec(env_id, 4, autoreset_mode=mode))
    if mode is AutoresetMode.NEXT_STEP:  # the only mode that observation wrappers take
        envs = wrappers.NormalizeObservation(envs)
    envs = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.ClipAction(envs)))
    envs.reset(seed=0)
    lengths = []
    for _ in range(2 * envs.unwrapped.task.steps + 1):
        infos = envs.step(np.zeros((4, 2)))[4]
        lengths += [info["episode"]["l"] for info in infos if "episode" in info]
    assert lengths == [envs.unwrapped.task.steps] * 8


def test_ids_resolve_in_spawned_workers():
    envs = gym.make_vec("motor_envs:ArmReach-VF-v0", 2, "async", {"context": "spawn"})
    native = gym.make_vec("ArmReach-VF-v0", 2)
    envs.reset(seed=0), native.reset(seed=0)
    assert same(envs.step(np.ones((2, 2))), native.step(np.ones((2, 2))))
    envs.close()


def test_importing_the_package_is_light():
    script = "import sys, motor_envs; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "motor_envs" in loaded
    assert not {"numba", "torch", "pygame", "pandas", "matplotlib", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([np.nan, 0], "NaN"),
        ([0, np.inf], "infinity"),
        ([0, 0, 0], r"shape \(2,\)"),
        (0.5, r"shape \(2,\)"),
        ([[0, 0]], r"shape \(2,\)"),
        (["a", "b"], "real numbers"),
        ([1j, 0], "real numbers"),
        (None, "real numbers"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(env_id, action, cause):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        env.step(action)
    assert same(env.step((1, 0)), twin.step([1.0, 0.0]))


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"seed": [1, 2, 3]}, "each of 2 envs"),
        ({"seed": 1, "options": {"nonsense": 1}}, "unknown reset option"),
        ({"options": {"reset_mask": [0, 1]}}, "reset_mask"),
        ({"options": 3}, "options"),
    ],
)
def test_a_bad_reset_is_named_and_changes_nothing(env_id, request_, cause):
    envs, twin = gym.make_vec(env_id, 2), gym.make_vec(env_id, 2)
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match=cause):
        envs.reset(**request_)
    assert same(envs.step(np.ones((2, 2))), twin.step(np.ones((2, 2))))


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, make_vec_env])
def test_misuse_is_named(env_id, make):
    with pytest.raises(TypeError, match="did you mean 'duration'"):
        make(env_id, durration=1)
    with pytest.raises(ResetNeeded):
        make(env_id).step(np.zeros((1, 2)))


def test_an_ended_trial_needs_a_reset(env_id):
    for env in gym.make(env_id), gym.make_vec(env_id, autoreset_mode="Disabled"):
        still = np.zeros(env.action_space.shape)
        env.reset(seed=0)
        for _ in range(env.task.steps):
            env.step(still)
        with pytest.raises(ResetNeeded):
            env.step(still)
