"""The reaches here are synthetic: minimum-jerk paths with a known bow."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from motor_envs.lab.analysis import read_samples
from motor_envs.lab.cli import app
from motor_envs.lab.experiments.run import run
from motor_envs.lab.measures.trials import trial_table


def reach(trial, angle):
    t = np.sort(np.random.default_rng(trial).uniform(0, 0.6, 200))
    t[[0, -1]] = 0, 0.6
    share = np.polyval([6, -15, 10, 0, 0, 0], t / 0.6)
    path = (0.15 * share - 0.01j * np.sin(np.pi * share)) * np.exp(1j * angle) + 0.3 - 0.2j
    return pd.DataFrame({"subject": "Zoë", "trial": trial, "t": t, "x": path.real, "y": path.imag})


CLEAN = pd.concat([reach(trial, angle=trial) for trial in (1, 2, 3)]).round(7)
TEXT = CLEAN.to_csv(index=False)
IN_MM = CLEAN.assign(t=1000 * CLEAN.t, x=1000 * CLEAN.x, y=1000 * CLEAN.y)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "data[1].csv").write_bytes(text.encode(encoding))
        return read_samples(tmp_path / "data[1].csv", **options)

    return read


def assert_clean(samples):
    assert samples[["t", "x", "y"]].to_numpy() == pytest.approx(CLEAN[["t", "x", "y"]].to_numpy())
    assert samples.trial.tolist() == CLEAN.trial.tolist()
    assert set(samples.subject) == {"Zoë"}


def test_any_direction_origin_and_sampling_give_the_known_measures(read):
    trials = trial_table(read(TEXT))
    assert trials.time_to_peak.tolist() == pytest.approx([0.5] * 3, abs=0.03)
    assert trials.max_lateral_error.tolist() == pytest.approx([0.01] * 3, abs=3e-4)
    assert trials.direction.tolist() == pytest.approx(np.degrees([1, 2, 3]), abs=0.2)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.to_csv(index=False, sep=";", decimal=","),
        CLEAN.to_csv(sep="\t"),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "Pilot study; day 1\n\n" + TEXT.replace("subject,trial,t,x,y", "Subject, TRIAL ,Time,X,Y"),
        TEXT.replace("\nZoë,2", "\n,,,,\n\nZoë,2.0", 1),
        TEXT.replace("\nZoë,3", "\nsubject,trial,t,x,y\nZoe\u0308,3", 1),
        TEXT.replace("\nZoë,1", "\nZOË,1", 5),
        IN_MM.to_csv(index=False, header=["subject", "trial", "t (ms)", "x_mm", "Y [mm]"]),
        IN_MM.to_csv(index=False).replace("x,y\n", "x,y\n,,ms,mm,mm\n"),
    ],
    ids=["semicolons", "tabs", "bom", "title", "gaps", "joined", "case", "headings", "units row"],
)
def test_files_as_spreadsheets_save_them_read_alike(read, text):
    assert_clean(read(text))


def test_a_first_quoted_cell_may_come_late(read):
    text = "trial,t,x,y,block\n" + "1,0,0,0,first\n" * 40_000 + '2,0,0,0,"wash, late"\n'
    assert read(text).block.iloc[-1] == "wash, late"


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # from inside pandas
def test_a_workbook_reads_alike(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="about")
        CLEAN.to_excel(book, sheet_name="samples", startrow=3, startcol=1, index=False)
    assert_clean(read_samples(tmp_path / "data.XLSX"))


def test_columns_units_kinds_blocks_and_target_can_be_given(read):
    text = IN_MM.assign(kind="FC").rename(columns={"trial": "Pair", "x": "a"}).to_csv(index=False)
    samples = read(
        text,
        columns={"trial": "pair", "X": "a"},
        units=["mm", "t=ms"],
        kinds={"fc": "clamp"},
        blocks={"z": (1, 1), "a": (2, 9)},
        target=(0, 0.1),
    )
    assert_clean(samples)
    assert list(samples.block.unique()) == ["z", "a"]
    assert (set(samples.kind), set(samples.target_y)) == ({"clamp"}, {0.1})


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("trial,t,x,y\n", {}, "no samples"),
        (TEXT.replace("trial", "rep"), {}, "--columns trial=NAME"),
        (TEXT.replace("subject", "time"), {}, "could both be t"),
        (TEXT, {"units": ["x=cm"]}, "y has no unit"),
        (TEXT, {"units": ["inch"]}, "unknown unit"),
        (TEXT, {"blocks": {"a": (1, 2)}}, "trial 3"),
        (TEXT, {"encoding": "cp1252"}, "CSV UTF-8"),
        (TEXT.replace("Zoë,2,", "Zoë,,"), {}, "fill that column down"),
        (TEXT + 'Zoë,3,"1,234",0.1,0.1', {}, "'1,234' could mark decimals or thousands"),
        (TEXT + "subject,trial,t,y,x\nZoë,4,0,0,0", {}, "columns differ"),
        (CLEAN.assign(vx=100 * CLEAN.x.diff() / CLEAN.t.diff()).to_csv(), {}, "rate that vx gives"),
        (TEXT + "Zoë,3,0.61,(0.1),0", {}, "negative numbers"),
        (IN_MM.to_csv(), {}, "--units ms"),
        (IN_MM.to_csv(), {"units": ["ms"]}, "--units cm or mm"),
    ],
    ids=lambda value: "" if len(str(value)) > 60 else None,
)
def test_doubt_is_named_rather_than_guessed(read, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, **options)


def test_a_simulated_run_is_measured_as_it_measured_itself(tmp_path):
    blocks = [{"name": "=1", "trials": 3}, {"trials": 6, "field": "VF", "clamp": 0.3}]
    results = run({"env": "ArmReach-NF-v0", "block": blocks}, "lqr")
    results.write(tmp_path / "run", with_report=False)
    done = CliRunner().invoke(
        app, ["analyze", f"{tmp_path}/run/samples.csv", "--out", str(tmp_path)]
    )
    assert "Measured 9 of 9" in done.output
    theirs, ours = (pd.read_csv(tmp_path / path) for path in ("run/trials.csv", "trials.csv"))
    pd.testing.assert_frame_equal(ours, theirs.drop(columns=["cost", "success"]))


def test_the_field_can_be_given(tmp_path):
    t = np.linspace(0, 1, 101)
    clamp = pd.DataFrame(
        {"trial": 1, "kind": "clamp", "t": t, "x": 0, "y": -0.1 * np.cos(np.pi * t)}
    )
    clamp.assign(fx=6 * 0.1 * np.pi * np.sin(np.pi * t)).to_csv(tmp_path / "data.csv")
    command = ["analyze", f"{tmp_path}/data.csv", "--field", "0,15,-15,0", "--out", str(tmp_path)]
    CliRunner().invoke(app, command)
    assert pd.read_csv(tmp_path / "trials.csv").force_compensation[0] == pytest.approx(0.4, 0.01)


def test_unusable_trials_are_counted_and_named(tmp_path):
    (tmp_path / "data.csv").write_text(
        TEXT + "Zoë,2,0.61,,0\nZoë,4,0,0,0\n" + "Zoë,3,0.61,n/a,0\n" * 30, "utf-8"
    )
    done = CliRunner().invoke(app, ["analyze", f"{tmp_path}/data.csv", "--out", str(tmp_path)])
    assert "Measured 2 of 4" in done.output
    assert "1 noted (bad samples left out)" in done.output
    problems = pd.read_csv(tmp_path / "trials.csv").set_index("trial").problem.dropna()
    assert problems.to_dict() == {3: "missing t, x or y", 4: "too few samples"}
