import numpy as np
import pandas as pd
import pytest

from motor_envs.lab import report
from motor_envs.lab.people.scorecard import scorecard, section
from motor_envs.lab.people.studies import Finding, studies
from motor_envs.lab.people.summaries import SUMMARIES


def test_lqg_is_within_two_sds_of_people_on_every_measure():
    table = scorecard(["lqg"])
    assert len(table) == sum(len(study.findings) for study in studies())
    assert table["lqg"].between(table["low"], table["high"]).all(), table.to_string()


def test_the_report_shows_where_a_planner_is_unlike_people(tmp_path):
    table = scorecard("lqr", quick=True)
    away = table.groupby("measure")["lqr (SDs)"].max()
    assert away["time to peak speed / duration"] < -3
    assert away["late force compensation"] < -8
    assert np.isnan(away["learning time constant, trials"])
    report.write(tmp_path, "People", [section(table)], {})
    page = (tmp_path / "report.html").read_text("utf-8")
    counted = table[~table["measure"].str.endswith("cm")]
    assert f"lqr on {counted['lqr'].between(counted['low'], counted['high']).sum()} of 13" in page
    assert "eLife 6:e28075" in page
    assert (tmp_path / "scorecard.png").exists()


def test_summaries_recover_a_made_up_learning_curve():
    step = np.arange(52)
    error = 0.01 + 0.04 * np.exp(-step / 8)
    exposure = pd.DataFrame({"trial": step + 4, "block": "exposure", "max_lateral_error": error})
    exposure["kind"] = np.where(step % 4 == 3, "clamp", "normal")
    exposure.loc[step % 4 == 3, "max_lateral_error"] = 0
    exposure["force_compensation"] = np.where(step < 32, 0.1, 0.8)
    others = pd.DataFrame(
        {
            "trial": [1, 2, 3, 56, 57],
            "block": ["baseline"] * 3 + ["washout"] * 2,
            "kind": "normal",
            "movement_time": [0.4, 0.5, 3.0, 9, 9],
            "max_lateral_error": [0, 0, 0, -0.03, -0.01],
        }
    )
    trials = pd.concat([exposure, others]).sort_values("trial", ignore_index=True).assign(subject=1)
    late = error[(step >= 32) & (step % 4 != 3)].mean()
    expected = {"movement_time": 0.5, "first_error": 5, "after_effect": -3, "after_ratio": -0.6}
    expected |= {"late_ratio": late / 0.05, "late_compensation": 0.8, "time_constant": 8}
    found = {name: SUMMARIES[name].by_subject(trials).item() for name in expected}
    assert found == pytest.approx(expected, rel=1e-4)


def test_distances_are_two_at_the_bounds():
    for finding in Finding("a", 0.4, 0.05), Finding("b", 11, interval=(7, 22)):
        values = (*finding.bounds, finding.mean)
        assert list(map(finding.distance, values)) == pytest.approx([-2, 2, 0])


@pytest.mark.parametrize(
    ("agents", "cause"), [([], "at least one"), (["lqg", "LQG"], "both"), (["mdp"], "TargetJump")]
)
def test_bad_agents_are_named(agents, cause):
    with pytest.raises(ValueError, match=cause):
        scorecard(agents)
