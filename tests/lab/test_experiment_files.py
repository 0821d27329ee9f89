from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env

from motor_envs.lab.experiments import Scheduled, load, make_env
from motor_envs.lab.experiments.files import BUILT_IN

EXAMPLE = """env = "ArmReach-NF-v0"
subjects = 2
[options]
distance = 0.1
[[block]]
name = "baseline"
trials = 8
direction = [0, 90, 180, 270]
[[block]]
name = "exposure"
trials = 20
field = { viscosity = [[0, 15], [-15, 0]] }
catch = 0.05
clamp = 0.15
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "study.toml"
        path.write_bytes(text.encode(encoding))
        return load(path)

    return read


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_experiments_pass_sb3s_checker(name):
    check_env(make_env(name))


def test_a_schedule_has_exact_shares_and_balanced_directions(read):
    orders = set()
    for seed in range(20):
        trials = read(EXAMPLE).draw(np.random.default_rng(seed))
        directions = [trial.options["direction"] for trial in trials[:8]]
        assert sorted(directions[:4]) == sorted(directions[4:]) == [0, 90, 180, 270]
        assert Counter(t.kind for t in trials[8:]) == {"normal": 16, "catch": 1, "clamp": 3}
        assert trials[8].kind == "normal"
        assert {t.options["field"] for t in trials if t.kind == "catch"} == {"NF"}
        orders.add(tuple(t.kind for t in trials))
    assert len(orders) > 15


def test_files_as_people_save_them_read_alike(read):
    clean = read(EXAMPLE)
    shouted = EXAMPLE.replace("trials", "Trials").replace("[block]", "[Block]")
    assert read(shouted.replace("ArmReach-NF-v0", "armreach-nf")) == clean
    assert read(EXAMPLE.replace("\n", "\r\n\r\n"), "utf-8-sig") == clean
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read(EXAMPLE, "utf-16")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("trials = 20", "trails = 20", "line 11: block 2: .*did you mean 'trials'"),
        ("distance = 0.1", "distanse = 0.1", r"line 4: \[options\]: .*did you mean 'distance'"),
        ("distance = 0.1", "mass = -1", "line 4: .*mass must be positive"),
        ("subjects = 2", "subject = 2", "line 2: .*did you mean 'subjects'"),
        ("ArmReach-NF-v0", "ArmRech-NF-v0", "line 1: .*did you mean 'ArmReach-NF-v0'"),
        ("{ viscosity", "{ viscocity", "line 12: block 2: .*did you mean 'viscosity'"),
        ("catch = 0.05", "catch = 5", "line 13: block 2: catch must be from 0 to 1"),
        ("catch = 0.05", "catch = 0.9", "line 13: block 2: .*add up to 1.05"),
        ("trials = 8\n", "", "line 5: block 1: 'trials' is missing"),
        ("trials = 8", "trials = 8.5", "line 7: .*whole number"),
        ("trials = 8", "trials = 1000000000", "line 7: .*100,000"),
        ('"exposure"', '"baseline"', "line 10: block 2: .*taken"),
        ("[0, 90, 180, 270]", "[]", "line 8: block 1: .*direction"),
        ("[options]", "[option]", "line 3: .*did you mean 'options'"),
        ("catch = 0.05", "catch = 0,05", "not valid TOML.*line 13"),
    ],
)
def test_a_mistake_is_reported_with_its_place(read, right, wrong, message):
    with pytest.raises(ValueError, match=f"study.toml.*{message}"):
        read(EXAMPLE.replace(right, wrong))


def test_a_missing_experiment_is_named():
    with pytest.raises(ValueError, match="did you mean 'pang-vf'"):
        load("pang_vf")
    with pytest.raises(FileNotFoundError, match=r"absent\.toml"):
        load("absent.toml")


def test_the_wrapper_advances_by_trial_and_restarts_with_a_seed(read):
    env = make_env(read(EXAMPLE))

    def starts(seed):
        first = [env.reset(seed=seed)[0].tolist()]
        env.reset()  # with no step between, this is still the first trial
        return first + [(env.step([0, 0]), env.reset()[0].tolist())[1] for _ in range(40)]

    first = starts(0)
    assert (env.number, env.trial.block) == (41, "exposure")
    assert len(set(map(tuple, first[:4]))) == 4
    assert starts(0) == first != starts(1)
    assert set(env.reset()[1]) == set(env.step([0, 0])[4]) == {"field_off"}


def test_the_wrapper_refuses_an_env_that_would_change_the_experiment():
    with pytest.raises(ValueError, match="TargetJump"):
        Scheduled(gym.make("TargetJump-v0"), "curl")
    with pytest.raises(ValueError, match="distance"):
        Scheduled(gym.make("ArmReach-NF-v0"), "curl")


def test_every_direction_gets_its_share_of_channels():
    block = {"trials": 80, "direction": list(range(0, 360, 45)), "clamp": 0.1, "catch": 0.2}
    for seed in range(5):
        trials = load({"env": "ArmReach-NF-v0", "block": [block]}).draw(np.random.default_rng(seed))
        for kind, each in (("clamp", 1), ("catch", 2)):
            directions = Counter(t.options["direction"] for t in trials if t.kind == kind)
            assert list(directions.values()) == [each] * 8


@pytest.mark.parametrize("slip", [{"jump_time": 350}, {"jump_size": 10}])
def test_a_jump_that_no_one_could_follow_is_refused(slip):
    with pytest.raises(ValueError, match=next(iter(slip))):
        load({"env": "TargetJump-v0", "block": [{"trials": 1, **slip}]})
