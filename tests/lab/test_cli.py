import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from motor_envs.lab import cli


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line, and returns its exit code or message, and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def command(line):
        monkeypatch.setattr(sys, "argv", ["motor-envs", *line.split()])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code, capsys.readouterr().out

    return command


def test_the_demo_compares_three_agents_and_draws_them(command):
    code, printed = command("demo --quick")
    rows = {line.split()[0]: line.split() for line in printed.splitlines() if "%" in line}
    assert code == 0
    assert rows["O-LSPI"][1] == "3,000"
    assert float(rows["O-LSPI"][-2].rstrip("%")) < 1 < float(rows["PPO"][-2].rstrip("%"))
    assert rows["Optimum"][-2:] == ["0.00%", "100%"]
    with Image.open("results/demo/demo.png") as figure:
        assert figure.width > 1000


def test_a_second_run_gets_a_folder_of_its_own(command):
    for _ in range(2):
        assert command("run simpkins-peaks --agent lqr --set anticipate=False --subjects 1")[0] == 0
    first, second = (pd.read_csv(path) for path in sorted(Path().glob("results/*/trials.csv")))
    pd.testing.assert_frame_equal(first, second)
    assert abs(first.anticipation.mean()) < 0.001
    assert "--overwrite" in command("run curl --out results/simpkins-peaks")[0]


def test_reproduce_reports_every_figure_and_claim(command):
    assert command("reproduce --quick --out .")[0] == 0
    claims = pd.read_csv("claims.csv")
    assert list(claims)[:5] == ["paper", "claim", "published", "measured", "holds"]
    assert claims[claims.claim.str.contains(r"printed K\*|Table 2|Theorem 1")].holds.all()
    failing = claims[~claims.holds]
    assert failing.claim.str.contains("bell-shaped|second iteration|paper's own noise").sum() == 3
    assert failing.reason.notna().all()
    figures = {path.stem for path in Path().glob("*.png")}
    assert {*(f"pang-{n}" for n in range(1, 11)), "simpkins-2", "simpkins-3"} <= figures
    assert Path("report.html").read_text("utf-8").count("data:image/png") == len(figures)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run pang", "unknown experiment"),
        ("run nowhere.toml", "no experiment file"),
        ("run curl --agent mdp", "mdp is for TargetJump"),
        ("run curl --agent gone.npz", "no saved agent"),
        ("run curl --set nonsense=1", "nonsense"),
        ("run curl --set nonsense", "NAME=VALUE"),
        ("run curl --subjects 0", "subjects"),
        ("benchmark --noise loud", "--noise takes numbers"),
        ("benchmark --envs CartPole-v1", "unknown env"),
        ("reproduce --figures bmp", "unknown figure format"),
        ("watch --trials 500 --out a.gif", "from 1 to 95"),
        ("watch --out a.avi", ".gif or .mp4"),
        ("analyze nowhere.csv", "nowhere.csv"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, line, cause):
    message, _ = command(line)
    assert cause in message
    assert "\n" not in message
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "said"), [("list", "pang-vf"), ("demo", "pip install"), ("run curl", '".[lab]"')]
)
def test_without_the_extras_list_works_and_others_name_what_to_install(arguments, said, tmp_path):
    absent = ["torch", "stable_baselines3", "pandas", "matplotlib", "pygame", "loky"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from motor_envs.lab.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments.split()],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert said in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
