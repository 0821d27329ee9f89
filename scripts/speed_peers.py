"""Steps a second of an optional peer: `python speed_peers.py NAME SIZE`.

speed.py runs this with --peers, in an environment that has envpool, gymnax and motornet.
"""

import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

STEPS = 200
Run = Callable[[], Any]  # takes STEPS steps of every env


def envpool(size: int) -> Run:
    envs = import_module("envpool").make("Pendulum-v1", env_type="gymnasium", num_envs=size)
    envs.reset()
    actions = np.random.default_rng(0).uniform(-2, 2, (STEPS, size, 1)).astype(np.float32)
    return lambda: [envs.step(action) for action in actions]


def gymnax(size: int) -> Run:
    jax = import_module("jax")
    env, parameters = import_module("gymnax").make("Pendulum-v1")
    gain = jax.numpy.array([[0.1, 2.0, 0.5]])

    def trial(key: Any) -> Any:
        def step(carry: Any, key: Any) -> Any:
            seen, state, reward, *_ = env.step(key, carry[1], -gain @ carry[0], parameters)
            return (seen, state), reward

        return jax.lax.scan(step, env.reset(key, parameters), jax.random.split(key, STEPS))[1].sum()

    trials, keys = jax.jit(jax.vmap(trial)), jax.random.split(jax.random.key(0), size)
    return lambda: trials(keys).block_until_ready()


def motornet(size: int) -> Run:
    torch, library = import_module("torch"), import_module("motornet")
    env = library.environment.RandomTargetReach(
        effector=library.effector.ReluPointMass24(), max_ep_duration=STEPS * 0.01
    )
    gain = 0.01 * torch.ones(env.observation_space.shape[0], env.n_muscles)

    @torch.no_grad()
    def run() -> None:
        seen, _ = env.reset(options={"batch_size": size})
        for _ in range(STEPS):
            seen = env.step(seen @ gain)[0]

    return run


def main() -> None:
    name, size = sys.argv[1], int(sys.argv[2])
    run, seconds = {"envpool": envpool, "gymnax": gymnax, "motornet": motornet}[name](size), []
    for _ in range(6):
        began = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - began)
    print(STEPS * size / statistics.median(seconds[1:]))  # the first includes compiling


if __name__ == "__main__":
    main()
