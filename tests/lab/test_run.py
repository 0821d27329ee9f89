import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from agents.lqr import LQR
from agents.olspi import OLSPI
from motor_envs.lab.experiments.run import run

CURL = {"viscosity": [[0, 15], [-15, 0]]}
REACHES = {
    "env": "ArmReach-NF-v0",
    "subjects": 2,
    "block": [
        {"name": "baseline", "trials": 3},
        {"name": "=<b>curl</b>", "trials": 8, "field": CURL, "catch": 0.25, "clamp": 0.25},
    ],
}
JUMPS = {
    "env": "TargetJump-v0",
    "block": [
        {"name": "right", "trials": 3, "jump_probs": [0, 0, 1]},
        {"name": "left", "trials": 3, "jump_probs": [1, 0, 0], "jump_time": 0.1},
    ],
}


@pytest.fixture(scope="module")
def planned():
    return run(REACHES, "lqr")


def test_samples_hold_the_true_forces_and_commands(planned):
    samples = planned.samples
    assert len(samples) == 2 * 11 * 101
    exposed = samples[samples.block != "baseline"]
    normal, catch, clamp = (exposed[exposed.kind == k] for k in ("normal", "catch", "clamp"))
    assert normal.fx.to_numpy() == pytest.approx(15 * normal.vy)
    assert not catch[["fx", "fy"]].any(axis=None)
    assert clamp.fx.to_numpy() == pytest.approx(-6000 * clamp.x - 20 * clamp.vx)
    first = samples[samples.t == 0]
    gain = LQR(gym.make("ArmReach-NF-v0")).learn().gain
    assert first.uy.to_numpy() == pytest.approx(0.25 * gain[1, 1], rel=1e-6)
    assert samples[samples.t == 1].ux.isna().all()


def test_a_planner_knows_only_the_first_block(planned):
    error = planned.trials.groupby(["block", "kind"], observed=True).max_lateral_error.mean()
    assert error["=<b>curl</b>", "normal"] > 0.03
    assert abs(error["=<b>curl</b>", "catch"]) < 0.01


def test_the_force_stops_with_the_safety_zone():
    design = {"env": "ArmReach-NF-v0", "block": [{"trials": 1}, {"trials": 3, "field": "DF"}]}
    samples = run(design, "lqr").samples.query("trial > 1")
    off = (samples.x.abs() > 0.025).groupby(samples.trial).cummax()
    assert off.any()
    assert samples.fx.to_numpy() == pytest.approx(300 * samples.x * ~off)


def test_the_target_is_recorded_when_it_jumps():
    samples = run(JUMPS, "lqr").samples
    right = samples.block == "right"
    expected = np.where(right, 0.1 * (samples.t >= 0.35), -0.1 * (samples.t >= 0.1))
    assert samples.target_x.tolist() == expected.tolist()


def test_a_seed_gives_one_result_and_every_agent_the_same_schedule(planned):
    learnt = run(REACHES, "olspi")
    pd.testing.assert_frame_equal(learnt.samples, run(REACHES, OLSPI).samples)
    assert learnt.trials.kind.equals(planned.trials.kind)
    assert learnt.trials.cost.nunique() == 22
    assert run(REACHES, "olspi", subjects=1).trials.cost.equals(learnt.trials.cost[:11])
    assert not run(REACHES, "olspi", seed=1).trials.cost.isin(learnt.trials.cost).any()


def test_saved_agents_and_users_classes_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    LQR(gym.make("ArmReach-NF-v0", field=CURL)).learn().save("adapted.npz")
    trials = run(REACHES, "adapted.npz").trials
    assert trials[trials.kind == "catch"].max_lateral_error.max() < -0.02  # an after-effect

    (tmp_path / "idle_agent.py").write_text(
        "class Idle:\n"
        "    def __init__(self, env, seed): pass\n"
        "    def predict(self, obs, state, episode_start, deterministic): return [0, 0], None\n"
    )
    assert run(REACHES, "idle_agent:Idle").trials.cost.to_numpy() == pytest.approx(62.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"agent": "olsp"}, "did you mean 'olspi'"),
        ({"agent": "fas"}, "fas is for TargetJump"),
        ({"agent": "nowhere:Agent"}, "cannot load nowhere"),
        ({"subjects": 100_000}, "limit"),
    ],
)
def test_misuse_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        run(REACHES, **arguments)


def test_results_are_written_once_and_names_stay_text(planned, tmp_path):
    planned.write(tmp_path)
    written = pd.read_csv(tmp_path / "samples.csv")
    assert written.x.to_numpy() == pytest.approx(planned.samples.x, rel=1e-14)
    assert set(written.block) == {"baseline", "'=<b>curl</b>"}
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;curl" in page
    assert "<b>" not in page
    with pytest.raises(FileExistsError, match="--overwrite"):
        planned.write(tmp_path)
    planned.write(tmp_path, overwrite=True)


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError("No space left on device")])
def test_a_failed_write_leaves_the_old_results_whole(planned, tmp_path, monkeypatch, mishap):
    def fail(*_):
        raise mishap

    (tmp_path / "samples.csv").write_text("old")
    monkeypatch.setattr("motor_envs.lab.report.write", fail)
    with pytest.raises(type(mishap)):
        planned.write(tmp_path, overwrite=True)
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("samples.csv", "old")]


@pytest.mark.parametrize(
    "design", [JUMPS, REACHES | {"block": [{"trials": 1}, {"trials": 4, "field": ["NF", "DF"]}]}]
)
def test_a_planners_subjects_in_one_batch_match_those_run_alone(design):
    class Alone(LQR):
        planner = False

    batched, alone = (run(design, agent, subjects=3) for agent in (LQR, Alone))
    pd.testing.assert_frame_equal(batched.samples, alone.samples, atol=1e-5)
    pd.testing.assert_frame_equal(batched.trials, alone.trials, atol=1e-5)


def test_other_processes_change_no_result(monkeypatch):
    here = run(REACHES, "olspi", subjects=5)
    monkeypatch.setattr("motor_envs.lab.experiments.run.WORTH_WORKERS", 0)
    monkeypatch.setattr("motor_envs.lab.workers.cores", lambda: 2)
    assert run(REACHES, "olspi", subjects=5).samples.equals(here.samples)


def test_olspi_comes_out_of_a_block_of_channels_with_a_stable_gain():
    blocks = [{"trials": 20}, {"trials": 15, "field": "clamp"}, {"trials": 5}]
    trials = run({"env": "ArmReach-NF-v0", "block": blocks}, "olspi", subjects=4).trials
    assert trials[trials.trial > 20].cost.max() < 25


def test_compensation_is_against_the_field_last_met():
    opposite = {"viscosity": [[0, -15], [15, 0]]}
    fields = [(CURL, 15), ("clamp", 1), ("clamp", 1), (opposite, 2)]
    design = {"env": "ArmReach-NF-v0", "block": [{"field": f, "trials": n} for f, n in fields]}
    assert run(design, "lqr").trials.force_compensation.dropna().gt(0.3).tolist() == [True, True]


def test_a_planner_is_told_one_field_and_never_the_channel():
    design = {"env": "ArmReach-NF-v0", "block": [{"trials": 1, "field": "clamp"}, {"trials": 2}]}
    assert run(design, "lqr").trials.success.all()
    with pytest.raises(ValueError, match="one field"):
        run({"env": "ArmReach-DF-v0", "block": [{"trials": 2, "direction": [0, 90]}]}, "lqr")
