import random
import subprocess
import sys
import zipfile
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch
from stable_baselines3.common.evaluation import evaluate_policy

from agents.lqr import LQR
from agents.sb3 import PPO, SAC, SB3, TD3
from motor_envs.lab.evaluation import evaluate
from motor_envs.sb3 import make_vec_env

REACH, JUMP = "motor_envs:ArmReach-VF-v0", "motor_envs:TargetJumpDense-v0"
# Settings under which a few trials of ten steps already bring updates.
_OFF_POLICY = {"n_envs": 2, "train_freq": 2, "learning_starts": 8, "batch_size": 8}
SMALL = {
    "PPO": {"n_envs": 2, "n_steps": 8, "batch_size": 16, "n_epochs": 1},
    "SAC": _OFF_POLICY | {"gradient_steps": 1},
    "TD3": _OFF_POLICY | {"gradient_steps": 2, "policy_delay": 2},
}
each_algorithm = pytest.mark.parametrize("algorithm", SMALL)
STATES = np.random.default_rng(0).normal(size=(50, 6)) * [0.02, 0.1, 0.2, 0.5, 5, 5]


class Log(gym.Wrapper):
    """Notes each reset's seed, and the steps that follow it."""

    def __init__(self, env):
        super().__init__(env)
        self.seeds, self.lengths = [], []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.lengths.append(0)
        return super().reset(seed=seed, options=options)

    def step(self, action):
        self.lengths[-1] += 1
        return super().step(action)


def short(**keywords):
    return gym.make(REACH, duration=0.1, workspace=None, **keywords)


def small(algorithm, env=None, seed=0, batch=False, **settings):
    make_batch = partial(make_vec_env, REACH, duration=0.1, workspace=None) if batch else None
    return SB3(env or short(), algorithm, seed, make_batch, **SMALL[algorithm] | settings)


def commands(agent):
    return agent.predict(STATES / agent.observation_scale)[0] * agent.action_scale


def test_tuned_ppo_learns_to_reach():
    env = gym.make(REACH)
    agent = PPO(env, 0, partial(make_vec_env, REACH), default_steps=90_000)
    assert evaluate(agent, env, 50).regret > 2
    assert evaluate(agent.learn(), env, 50).regret < 0.5
    assert agent.num_timesteps == 90_000


@pytest.mark.parametrize("name", ["PPO", "SAC", "TD3", "a2c", "Ddpg"])
@pytest.mark.parametrize("env_id", [REACH, JUMP, "Pendulum-v1"])
def test_every_algorithm_runs_with_its_shipped_settings(name, env_id):
    env = gym.make(env_id)
    agent = SB3(env, name, seed=0).learn(steps=12)
    assert type(agent.model).__name__ == name.upper()
    assert agent.predict(env.reset(seed=0)[0])[0] in env.action_space


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_training_is_stable_baselines3s_own(algorithm):
    """Stopping and going on at odd places gives the weights of one plain call of its `learn`."""
    ours, theirs = (small(algorithm, batch=True, default_steps=64) for _ in range(2))
    ours.learn(steps=6).learn(steps=22).learn(steps=36)

    theirs.learn(steps=0)  # makes and seeds the batch
    model, trainer = theirs.model, theirs._batch
    model.env, model.n_envs = trainer.env, 2
    model._last_obs, model._last_episode_starts = trainer._observation, trainer._starts
    if algorithm == "PPO":
        model.n_steps, model.rollout_buffer = 8, trainer._buffer
    else:
        model.replay_buffer = trainer._buffer
    with theirs._random:
        model.learn(64, reset_num_timesteps=False)
    assert np.array_equal(commands(ours), commands(theirs))
    assert not np.allclose(commands(ours), commands(small(algorithm)))


@each_algorithm
def test_trials_are_whole_and_only_the_first_is_seeded(algorithm):
    env = Log(short())
    agent = small(algorithm, env, batch=True)
    assert env.seeds == []
    before = commands(agent)
    for _ in range(3):
        assert agent.learn(trials=1) is agent
    agent.learn(trials=0).learn(trials=2)
    assert env.lengths == [10] * 5
    assert [seed is not None for seed in env.seeds] == [True] + [False] * 4
    assert agent.num_timesteps == 50
    assert not np.allclose(commands(agent), before)
    assert np.array_equal(commands(agent), commands(small(algorithm).learn(trials=5)))


@each_algorithm
def test_steps_go_to_the_batch_if_there_is_one(algorithm):
    env = Log(short())
    agent = small(algorithm, env, batch=True).learn(steps=41)
    assert (agent.num_timesteps, env.lengths) == (40, [])
    assert agent.learn(trials=2).learn(steps=20).num_timesteps == 80

    env = Log(short())
    agent = small(algorithm, env).learn(steps=25).learn(trials=1)
    assert (agent.num_timesteps, env.lengths) == (35, [10, 10, 5, 10])


@each_algorithm
def test_the_seed_alone_decides_the_result(algorithm, monkeypatch):
    monkeypatch.setattr("agents.sb3.agent.PROGRESS_EVERY", 16)
    seen = []

    def meddle(agent):
        seen.append(agent.num_timesteps)
        agent.predict(STATES, deterministic=False)
        torch.rand(3), np.random.rand(3)  # noqa: NPY002

    watched = commands(small(algorithm, batch=True).learn(steps=56, on_progress=meddle))
    assert seen == [16, 32, 48, 56]
    assert np.array_equal(watched, commands(small(algorithm, batch=True).learn(steps=56)))
    assert not np.allclose(watched, commands(small(algorithm, seed=1, batch=True).learn(steps=56)))


def test_global_state_is_left_alone():
    def state():
        drawn = np.random.get_state()[1].tolist()  # noqa: NPY002
        return torch.get_num_threads(), torch.get_rng_state().tolist(), drawn, random.getstate()

    class Spy(gym.Wrapper):
        def step(self, action):
            inside.add(torch.get_num_threads())
            return super().step(action)

    threads, inside = torch.get_num_threads(), set()
    torch.set_num_threads(2)
    try:
        before = state()
        small("SAC", Spy(short())).learn(trials=2).predict(STATES, deterministic=False)
        assert (state(), inside) == (before, {1})
    finally:
        torch.set_num_threads(threads)


def test_the_learning_rate_decays_over_the_budget_and_stays_there():
    agent = small("PPO", batch=True, default_steps=64, learning_rate=1e-3, decay_to=0.2)
    rates = [agent.learn(steps=32).model.policy.optimizer.param_groups[0]["lr"] for _ in range(3)]
    assert rates == pytest.approx([6e-4, 2e-4, 2e-4])


@each_algorithm
def test_normalize_changes_only_the_units(algorithm):
    on, off = (small(algorithm, short(normalize=flag)).learn(trials=3) for flag in (True, False))
    assert commands(off) == pytest.approx(commands(on), abs=0.01)


@pytest.mark.parametrize("batch", [False, True])
def test_the_networks_see_when_the_field_is_off(batch):
    env_id, keywords = "motor_envs:ArmReach-DF-v0", {"duration": 0.3, "workspace": None}
    env = gym.make(env_id, safety_zone=0.002, **keywords)
    make_batch = partial(make_vec_env, env_id, safety_zone=0.002, **keywords) if batch else None
    settings = {"n_envs": 1, "learning_starts": 1000, "sees_field_off": True}
    agent = SAC(env, 0, make_batch, **settings).learn(steps=60)
    buffer = (agent._batch or agent._single)._buffer
    assert buffer.observations[[0, 29, 30], 0, -1].tolist() == [0, 1, 0]
    assert buffer.next_observations[29, 0, -1] == 1


@each_algorithm
def test_predict(algorithm):
    agent = small(algorithm)
    many = np.tile(STATES[0], (3000, 1))
    one = agent.predict(STATES[0])[0]
    assert agent.predict(many)[0] == pytest.approx(np.tile(one, (3000, 1)), abs=1e-6)
    assert agent.predict(many, deterministic=False)[0].std(axis=0).min() > 0.01
    first, second = (agent.predict(STATES[0], deterministic=False)[0] for _ in range(2))
    assert first in agent.action_space
    assert not np.array_equal(first, second)
    assert evaluate_policy(agent, make_vec_env(REACH, 2, duration=0.1), 2)[0] < 0


@each_algorithm
def test_save_and_load(algorithm, tmp_path):
    agent, path = small(algorithm).learn(trials=2), tmp_path / "new" / "agent"
    agent.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert getattr(stable_baselines3, algorithm).load(path).num_timesteps == 20

    bare = {"PPO": PPO, "SAC": SAC, "TD3": TD3}[algorithm].load(path)
    assert np.array_equal(commands(bare), commands(agent))
    assert (bare.settings, bare.default_steps) == (agent.settings, agent.default_steps)
    with pytest.raises(ValueError, match="without an env"):
        bare.learn(trials=1)

    same, again, other = (SB3.load(path, short(normalize=False)) for _ in range(3))
    assert commands(same) == pytest.approx(commands(agent), abs=1e-3)
    other.reseed(5)
    learnt = [commands(copy.learn(trials=2)) for copy in (same, again, other)]
    assert same.num_timesteps == 40
    if algorithm != "PPO":
        assert same.model.replay_buffer.n_steps == agent.settings["n_steps"]
    assert np.array_equal(learnt[0], learnt[1])
    assert not np.array_equal(learnt[0], learnt[2])


def test_bad_files(tmp_path):
    agent, path = small("PPO"), tmp_path / "agent.zip"
    agent.save(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        agent.save(path)
    agent.save(path, overwrite=True)
    with pytest.raises(ValueError, match="not for TargetJump"):
        SB3.load(path, gym.make(JUMP))
    with pytest.raises(ValueError, match="PPO agent, not SAC"):
        SAC.load(path)

    (tmp_path / "cut").write_bytes(path.read_bytes()[:-100])
    LQR(short()).learn().save(tmp_path / "lqr")
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "hollow", "w") as hollow:
        hollow.writestr("agent.json", whole.read("agent.json"))
    for name in ("cut", "lqr", "hollow"):
        with pytest.raises(ValueError, match="or is cut short"):
            SB3.load(tmp_path / name)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: SB3(short(), "dqn"), "only discrete actions"),
        (lambda: SB3(short(), "POP"), "use one of .*PPO"),
        (lambda: PPO(gym.make("CartPole-v1")), "flat Box"),
        (lambda: PPO(short(), lerning_rate=1), "lerning_rate"),
        (lambda: PPO(short(), n_envs=0), "n_envs"),
        (lambda: PPO(short(), learning_rate=-1), "learning_rate"),
        (lambda: PPO(short(), command_share=2), "command_share"),
        (lambda: PPO(short(), typical_observation=[1, 1]), "6 positive numbers"),
        (lambda: PPO(short(), policy_kwargs={"activation_fn": "relu"}), "ReLU"),
        (lambda: PPO(short(), make_batch=make_vec_env(REACH)), "function of n_envs"),
        (lambda: PPO(short(), 0, partial(make_vec_env, JUMP)).learn(), "task_name TargetJump"),
        (lambda: small("PPO", short(normalize=False), batch=True).learn(), "env's id and keywords"),
        (lambda: PPO(short()).learn(trials=1, steps=1), "not both"),
        (lambda: PPO(short()).learn(steps=-1), "steps must be"),
        (lambda: PPO(short()).predict(np.full(6, np.nan)), "NaN"),
    ],
)
def test_misuse_names_its_cause(misuse, message):
    with pytest.raises((TypeError, ValueError), match=message):
        misuse()


def test_a_missing_library_names_the_install_command():
    code = "import sys; sys.modules['torch'] = None; import agents.sb3"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.strip().endswith('in the motor-envs folder, run pip install ".[sb3]"')
    assert error.count("Traceback") == 1
