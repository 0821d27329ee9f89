import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from motor_envs.lab.benchmark import benchmark, summary

USERS_AGENTS = """
import os, time, pathlib

class Servo:
    default_steps = 300

    def __init__(self, env, seed):
        self.env = env

    def predict(self, x, state=None, episode_start=None, deterministic=True):
        return -x[..., :2] - 0.5 * x[..., 2:4] - 0.2 * x[..., 4:], None

    def learn(self, trials):
        for _ in range(trials):
            x, ended = self.env.reset()[0], False
            while not ended:
                x, _, terminated, truncated, _ = self.env.step(self.predict(x)[0])
                ended = terminated or truncated
        return self

class Peeking(Servo):
    def learn(self, trials):
        self.env.unwrapped.model()

class Broken(Servo):
    def learn(self, trials):
        raise RuntimeError("<b>no idea</b>")

class Crashing(Servo):
    def learn(self, trials):
        os._exit(1)

class Slow(Servo):
    def learn(self, trials):
        with open(os.environ["STARTS"], "a") as log:
            log.write(f"{os.getpid()}\\n")
        time.sleep(0.7)
"""
VF = ["ArmReach-VF-v0"]


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))
    Path("mine.py").write_text(USERS_AGENTS)
    yield
    sys.modules.pop("mine", None)


def starts():
    return Path("starts").read_text().split() if Path("starts").exists() else []


def test_steps_are_counted_planners_marked_and_failures_kept_apart():
    agents = [
        "lqr",
        "olspi",
        "fas",
        *(f"mine:{n}" for n in ("Servo", "Peeking", "Broken", "Crashing")),
    ]
    done = benchmark(VF, agents, seeds=1, out="out")
    results = pd.read_csv("out/results.csv")
    assert " ".join(results.columns[:8]) == "env agent seed steps cost regret success seconds"
    results = results.set_index("agent")
    assert results.steps.to_dict() == {
        "lqr": 0,
        "olspi": 10_000,
        "mine:Servo": 300,
        "mine:Peeking": 0,
    }
    assert results.knows_model.tolist() == [True, False, False, True]
    assert (
        results.regret["lqr"] == 0 < results.regret["olspi"] < 0.01 < results.regret["mine:Servo"]
    )
    assert results.cost["lqr"] == pytest.approx(13.5288, rel=0.002)
    assert results.regret_error.max() < 0.003
    assert 100 <= results.steps_to_5_percent["olspi"] <= 3000
    assert np.isnan(results.steps_to_5_percent["mine:Servo"])
    assert set(done.failures.agent) == {"mine:Broken", "mine:Crashing"}
    assert "&lt;b&gt;no idea" in Path("out/report.html").read_text()


def test_changed_settings_never_mix_with_old_results():
    def run(**changes):
        arguments = {"seeds": 1, "out": "out", "quick": True, "jobs": 1} | changes
        return benchmark(VF, ["mine:Slow"], **arguments).results

    first = run()
    pd.testing.assert_frame_equal(run(), first)
    with pytest.raises(FileExistsError, match="other noise"):
        run(noise=[0, 1])
    assert run(noise=[0, 1], overwrite=True).cost.nunique() == 2
    assert len(starts()) == 2
    Path("mine.py").write_text(USERS_AGENTS + "# edited\n")
    with pytest.raises(FileExistsError, match="other agent code"):
        run(noise=[0, 1])


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_resumes_and_repeats_nothing(blow, request):
    # A background job ignores Ctrl-C, and its children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    command = [Path(sys.executable).with_name("motor-envs"), "benchmark", "--quick", "--jobs", "1"]
    command += ["--envs", "ArmReach-VF", "--agents", "mine:Slow", "--seeds", "3"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE) as process:
        while not (stored := list(Path().glob("results/*/runs/*.json"))):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, blow)
        assert b"Traceback" not in process.communicate()[1]
    seconds = json.loads(stored[0].read_text())["values"]["seconds"]
    Path("starts").unlink()
    subprocess.run(command, check=True, capture_output=True)
    assert len(starts()) == 2
    results = pd.read_csv(stored[0].parents[1] / "results.csv")
    assert results.seed.tolist() == [0, 1, 2]
    assert results.seconds[0] == pytest.approx(seconds)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_same_results_even_if_it_loses_a_worker():
    def kill_one(done, total):
        if done == 1:
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)

    arguments = (VF, ["olspi", "mine:Slow"], 2)
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        address = cluster.scheduler_address
        there = benchmark(*arguments, "there", quick=True, scheduler=address, on_progress=kill_one)
    here = benchmark(*arguments, "here", quick=True)
    assert len(there.results) == 4
    pd.testing.assert_frame_equal(*(b.results.drop(columns="seconds") for b in (here, there)))


def test_the_interval_is_that_of_a_median():
    values = np.random.default_rng(0).normal(size=400)
    middle, low, high = summary.interval(values)
    assert middle == np.median(values)
    assert high - low == pytest.approx(2 * 1.96 * (np.pi / 2 / 400) ** 0.5, rel=0.3)
    assert summary.interval(np.array([1, 2, np.inf])).tolist() == [2, 1, np.inf]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"envs": ["ArmRaech-VF"]}, "did you mean"),
        ({"agents": ["fas"]}, "none of these agents"),
        ({"agents": ["lqr", "LQR"]}, "both called lqr"),
        ({"seeds": 0}, "seeds"),
        ({"noise": [-1]}, "noise"),
    ],
)
def test_misuse_is_named_before_anything_is_written(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        benchmark(**{"envs": VF, "agents": ["lqr"], "out": "out"} | arguments)
    assert not Path("out").exists()
