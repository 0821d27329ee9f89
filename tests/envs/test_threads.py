import multiprocessing

import gymnasium as gym
import numba
import numpy as np
import pytest

from motor_envs.simulator.threads import LEAST_SHARE

SIZE = 3 * LEAST_SHARE + 77


def course(env_id):
    envs = gym.make_vec(env_id, SIZE)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (SIZE, 2))
    return np.array([np.column_stack(envs.step(actions)[:4]) for _ in range(20)]), len(
        envs.simulator._shares
    )


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr(numba.config, "reload_config", lambda: None)


def test_threads_change_no_result(env_id, monkeypatch):
    shared, threads = course(env_id)
    monkeypatch.setattr("motor_envs.simulator.threads.LEAST_SHARE", SIZE)
    alone, one = course(env_id)
    assert (threads, one) == (3, 1)
    assert (shared == alone).all()


def test_a_bad_action_in_one_share_moves_no_other():
    envs, twin = gym.make_vec("ArmReach-VF-v0", SIZE), gym.make_vec("ArmReach-VF-v0", SIZE)
    envs.reset(seed=0), twin.reset(seed=0)
    actions = np.ones((SIZE, 2))
    with pytest.raises(ValueError, match="NaN"):
        envs.step(np.vstack([actions[1:], [np.nan, 0]]))
    assert (envs.step(actions)[0] == twin.step(actions)[0]).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_workers_of_a_threaded_parent_can_use_threads(method):
    envs = gym.make_vec("TargetJump-v0", SIZE)
    envs.reset(seed=0), envs.step(np.ones((SIZE, 2)))
    with multiprocessing.get_context(method).Pool(1) as pool:
        theirs = pool.apply_async(envs.step, [np.ones((SIZE, 2))]).get(60)
    assert (theirs[0] == envs.step(np.ones((SIZE, 2)))[0]).all()
