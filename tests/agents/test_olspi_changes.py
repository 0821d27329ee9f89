"""O-LSPI when the field changes without notice."""

import gymnasium as gym
import numpy as np
import pytest

from agents.olspi import OLSPI
from agents.olspi.contexts import KEPT
from motor_envs.lab.evaluation import evaluate

CURL = {"viscosity": [[0, 15], [-15, 0]]}


def arm(field="NF", **keywords):
    return gym.make("motor_envs:ArmReach-NF-v0", field=field, **keywords)


class Fields(gym.Wrapper):
    """Each trial takes the next of `fields`, and leaves its sideways path in `paths`."""

    def __init__(self, fields, **keywords):
        super().__init__(arm(normalize=False, **keywords))
        self.fields, self.paths = fields, []

    def reset(self, *, seed=None, options=None):
        self.paths.append([])
        return self.env.reset(seed=seed, options={"field": self.fields[len(self.paths) - 1]})

    def step(self, action):
        outcome = self.env.step(action)
        self.paths[-1].append(outcome[0][0])
        return outcome


def regret(agent, field, **keywords):
    return evaluate(agent, arm(field, normalize=False, **keywords), 200).regret


@pytest.mark.parametrize("field", ["VF", "DF"])
@pytest.mark.parametrize("seed", range(2))
def test_it_follows_a_field_on_and_off(field, seed):
    agent = OLSPI(Fields(["NF"] * 30 + [field] * 30 + ["NF"] * 30), seed=seed).learn(30)
    assert regret(agent, field) > 0.3
    assert regret(agent.learn(30), field) < 0.03
    assert regret(agent.learn(30), "NF") < 0.01
    on, off = agent.changes
    assert 33 <= on <= 37
    assert 63 <= off <= 67


def test_it_recovers_from_a_field_that_its_gain_does_not_stabilise():
    field = {"stiffness": [[400, 0], [0, 0]]}  # divergent, and with no safety zone
    plant = arm(field).unwrapped.model().transition
    agent = OLSPI(Fields(["NF"] * 30 + [field] * 30), seed=0).learn(30)
    assert np.abs(np.linalg.eigvals(plant.A - plant.B @ agent.gain)).max() > 1
    assert regret(agent.learn(30), field) < 0.03


def test_first_exposure_and_after_effect_stand_out_from_exploration():
    env = Fields(["NF"] * 30 + ["VF"] * 30 + ["NF"])
    agent = OLSPI(env, seed=0)
    for trials, field, side in (30, "VF", -1), (29, "NF", 1):
        gain, model = agent.learn(trials).gain, arm(field).unwrapped.model()
        loop = model.transition.A - model.transition.B @ gain
        noiseless = [(np.linalg.matrix_power(loop, k) @ model.start)[0] for k in range(1, 101)]
        path = np.array(agent.learn(1).env.paths[-1])
        assert (side * path).max() > 0.04
        assert np.abs(path - noiseless).max() < 0.015


def test_odd_trials_leave_the_gain_alone():
    odd = ["clamp", "NF", "clamp", "NF"]
    agent = OLSPI(Fields([CURL] * 20 + odd + [CURL] + ["clamp"] * 3, distance=0.1), seed=0)
    before = agent.learn(20).gain.copy()
    assert np.array_equal(agent.learn(4).gain, before)
    assert agent.learn(4).changes == []


@pytest.mark.parametrize("opening", [["clamp"], ["NF", "clamp"], [CURL, "clamp", "clamp"]], ids=str)
def test_odd_trials_at_the_very_start(opening):
    agent = OLSPI(Fields(opening + [CURL] * 30, distance=0.1), seed=0).learn(30)
    assert regret(agent, CURL, distance=0.1) < 0.01
    assert agent.changes == []


def test_one_field_raises_no_alarm():
    assert OLSPI(arm("DF"), seed=0).learn(300).changes == []


@pytest.mark.parametrize("seed", [1042, 1105])
def test_trials_cut_short_by_the_safety_zone_are_not_taken_for_another_field(seed):
    agent = OLSPI(arm("DF"), seed=seed).learn(30)
    assert agent._rows < 2900  # these seeds do leave the zone
    assert agent.changes == []
    assert evaluate(agent, arm("DF"), 200).regret < 0.03


@pytest.mark.parametrize("baseline", [0, 20])
def test_a_bias_does_not_make_it_diverge(baseline):
    field = {"bias": [10, -5]}
    agent = OLSPI(Fields(["NF"] * baseline + [field] * 40), seed=0).learn(baseline + 40)
    plant = arm().unwrapped.model().transition
    assert np.abs(np.linalg.eigvals(plant.A - plant.B @ agent.gain)).max() < 1


def test_a_world_that_never_settles_takes_bounded_memory():
    fields = [{"viscosity": [[0, k], [-k, 0]]} for k in range(-20, 20, 2)]
    assert len(OLSPI(Fields(fields), seed=0).learn(20)._contexts) == KEPT


def test_a_save_in_the_middle_of_a_change_loses_nothing(tmp_path):
    fields = ["NF"] * 8 + ["VF", "clamp"] + ["VF"] * 6
    whole, agent = OLSPI(Fields(fields), seed=0).learn(16), OLSPI(Fields(fields), seed=0)
    for trial in range(16):
        agent.save(tmp_path / f"{trial}.npz")
        agent = OLSPI.load(tmp_path / f"{trial}.npz", agent.env).learn(1)
    assert np.array_equal(agent.gain, whole.gain)
    assert agent.changes == whole.changes == [12]
