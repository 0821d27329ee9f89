"""Any value of any keyword or setting gives a finite result in the spaces, or a clear error."""

import inspect
import subprocess
import sys
from contextlib import suppress

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.fas import FAS
from agents.lqg import LQG
from agents.lqg.settings import HUMAN
from agents.lqr import LQR
from agents.mdp import MDP
from agents.olspi import OLSPI
from agents.sb3 import PPO

NUMBERS = st.sampled_from(
    [0, -1, 1e-300, 1e-12, 1e-4, 0.02, 0.5, 3, 1e4, 1e12, 10**400, np.nan, np.inf]
)
ODD = st.sampled_from([None, True, "1", "DF", b"", (), [[]], {}, 1j, object()])
ANYTHING = (
    NUMBERS
    | ODD
    | st.lists(NUMBERS | ODD, max_size=3)
    | st.builds(lambda size, x: [[x] * size] * size, st.sampled_from([2, 6]), NUMBERS)
    | st.builds(
        lambda part, x: {part: [[x, 0], [0, x]]},
        st.sampled_from(["stiffness", "viscosity"]),
        NUMBERS,
    )
)


@pytest.mark.parametrize("env_id", ["ArmReach-DF-v0", "TargetJumpDense-v0"])
@settings(max_examples=600)
@given(data=st.data())
def test_any_keywords(env_id, data):
    names = st.sampled_from(gym.make(env_id).task.keyword_names())
    keywords = data.draw(st.dictionaries(names, NUMBERS | ANYTHING, min_size=1, max_size=2))
    try:
        envs = gym.make_vec(env_id, 2, **keywords)
    except (ValueError, TypeError) as error:
        assert any(name in str(error) for name in (*keywords, "dt", "field"))  # noqa: PT017
        return
    assert envs.reset(seed=0)[0] in envs.observation_space
    for _ in range(30):
        observation, reward, *_ = envs.step(envs.action_space.high)
        assert observation in envs.observation_space
        assert np.isfinite(reward).all()


AGENTS = [
    (OLSPI, "ArmReach-VF-v0", {}, ()),
    (LQG, "ArmReach-VF-v0", {}, vars(HUMAN)),
    (LQR, "TargetJump-v0", {}, ()),
    (MDP, "TargetJump-v0", {"resolution": 0.25}, ()),
    (FAS, "TargetJump-v0", {"gaussians": 40, "points": 300}, ()),
    (PPO, "TargetJump-v0", {}, ("n_envs", "decay_to", "command_share", "typical_observation")),
]


@pytest.mark.parametrize(
    ("kind", "env_id", "cheap", "more"), AGENTS, ids=[a[0].__name__ for a in AGENTS]
)
@given(data=st.data())
def test_any_setting(kind, env_id, cheap, more, data):
    names = sorted({*inspect.signature(kind).parameters, *more} - {"env", "settings", "changes"})
    name, value = data.draw(st.sampled_from(names)), data.draw(NUMBERS | ANYTHING)
    if name == "resolution" and value in (None, 3):  # valid, but slow
        return
    env = gym.make(env_id)
    with suppress(ValueError, TypeError):
        agent = kind(env, **{"seed": 0, **cheap, name: value}).learn(trials=1)
        assert agent.predict(env.reset(seed=0)[0])[0] in env.action_space


OVERSIZED = """
import resource, gymnasium as gym, motor_envs
from agents.fas import FAS
from agents.mdp import MDP
from agents.olspi import OLSPI
from motor_envs.lab.evaluation import evaluate
from motor_envs.lab.experiments.run import run

reach, jump = gym.make("ArmReach-NF-v0"), gym.make("TargetJump-v0")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
for request in (
    lambda: gym.make_vec("ArmReach-NF-v0", 10**9),
    lambda: gym.make("ArmReach-NF-v0", duration=1e9),
    lambda: gym.make_vec("ArmReach-NF-v0", 10**6, delay=1),
    lambda: MDP(jump, resolution=10).learn(),
    lambda: FAS(jump, points=10**8),
    lambda: OLSPI(reach).learn(10**12),
    lambda: evaluate(OLSPI(reach), reach, 10**12),
    lambda: run("curl", subjects=10**5),
):
    try:
        request()
    except ValueError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_oversized_requests_are_refused_under_a_memory_cap():
    assert subprocess.check_output([sys.executable, "-c", OVERSIZED]).count(b"refused") == 8
