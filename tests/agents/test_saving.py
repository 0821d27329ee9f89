"""What holds for every agent's saves. SB3's own format is tested with SB3."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents.fas import FAS
from agents.lqg import LQG
from agents.lqr import LQR
from agents.mdp import MDP
from agents.olspi import OLSPI
from motor_envs.lab.rollouts import play

REACH, JUMP = "ArmReach-VF-v0", "TargetJump-v0"
AGENTS = {
    "olspi": (OLSPI, REACH, {}),
    "lqr": (LQR, REACH, {}),
    "lqg": (LQG, REACH, {}),
    "lqr-jump": (LQR, JUMP, {}),
    "mdp": (MDP, JUMP, {"jump_probs": "learn", "resolution": 0.3}),
    "fas": (FAS, JUMP, {}),
}
SAVED = Path(__file__).with_name("saved")


def trained(name):
    kind, env_id, settings = AGENTS[name]
    return kind(gym.make(env_id), seed=0, **settings).learn(trials=8)


@pytest.mark.parametrize("name", AGENTS)
def test_a_save_acts_alike_in_either_units_and_only_on_its_task(name, tmp_path):
    kind, env_id, _ = AGENTS[name]
    agent, path = trained(name), tmp_path / "agent"
    agent.save(path)
    in_si = gym.make(env_id, normalize=False)
    bare, converted = kind.load(path), kind.load(path, in_si)
    cost = play(agent, gym.make(env_id), seed=1)["cost"]
    assert play(bare, gym.make(env_id), seed=1)["cost"] == cost
    assert play(converted, in_si, seed=1)["cost"] == pytest.approx(cost, rel=1e-3)
    with pytest.raises(ValueError, match=env_id.split("-")[0]):
        kind.load(path, gym.make(JUMP if env_id == REACH else REACH))
    with pytest.raises(FileExistsError):
        agent.save(path)


@pytest.mark.parametrize("name", AGENTS)
def test_files_of_format_1_still_open_whole(name):
    """Never write these files again: a change of format needs a migration instead."""
    kind, env_id, _ = AGENTS[name]
    agent = kind.load(SAVED / f"{name}-1.npz", gym.make(env_id))
    cost = play(agent, gym.make(env_id), seed=1)["cost"]
    assert cost == pytest.approx(json.loads((SAVED / "costs.json").read_text())[name], rel=0.02)
    before = agent.num_timesteps
    assert (agent.learn(trials=1).num_timesteps > before) == (kind is not LQR)


def test_a_damaged_foreign_or_newer_file_is_named(tmp_path):
    path = tmp_path / "agent.npz"
    whole = (SAVED / "lqr-1.npz").read_bytes()
    flipped = whole[:3000] + bytes([whole[3000] ^ 1]) + whole[3001:]
    for content in (b"", b"text", whole[: len(whole) // 2], flipped):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a saved agent"):
            LQR.load(path)
    np.savez(path, header=np.array([{}], object))
    with pytest.raises(ValueError, match="not a saved agent"):
        LQR.load(path)
    header = {"format": "motor-envs agent", "version": 2, "agent": "LQR", "values": {}}
    np.savez(path, header=json.dumps(header))
    with pytest.raises(ValueError, match="upgrade"):
        LQR.load(path)
    with pytest.raises(ValueError, match="LQR, not OLSPI"):
        OLSPI.load(SAVED / "lqr-1.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(path, **_):
        Path(path).write_bytes(b"half")
        raise OSError("No space left on device")

    (tmp_path / "agent").write_text("old")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="space"):
        trained("lqr").save(tmp_path / "agent", overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
