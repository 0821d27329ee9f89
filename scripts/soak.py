"""100 million random steps of each env: no NaN, nothing outside the spaces, no growth in memory."""

import resource
import sys

import gymnasium as gym
import numpy as np

import motor_envs

STEPS, SIZE = 100_000_000, 4096


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def soak(env_id: str) -> bool:
    envs, rng = gym.make_vec(env_id, SIZE), np.random.default_rng(0)
    envs.reset(seed=0)
    sound, rounds, early = True, -(-STEPS // SIZE), 0
    for step in range(rounds):
        observation, reward, *_ = envs.step(2 * rng.random((SIZE, 2), np.float32) - 1)
        sound &= observation in envs.observation_space and bool(np.isfinite(reward).all())
        early = peak_memory() if step == rounds // 100 else early
    growth = peak_memory() / early - 1
    print(f"{env_id}: {'sound' if sound else 'NOT SOUND'}, peak memory grew {growth:.2%}")
    return sound and growth < 0.01


if __name__ == "__main__":
    results = [soak(env_id) for env_id in motor_envs.env_ids()]
    sys.exit(not all(results))
