"""`watch` and `play` in a real window on a virtual screen, with a scripted mouse and keyboard."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageGrab

from motor_envs.interfaces.view import canvas

COMMAND = Path(sys.executable).with_name("motor-envs")
HEADLESS = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "SDL_VIDEODRIVER"}
PUSHED = """env = "ArmReach-NF-v0"
options = { noise = [0, 0] }
[[block]]
trials = 1
[[block]]
trials = 2
field = { bias = [10, 0] }
"""


class Screen:
    """A screen exactly the size of one frame, so that its pixels are the window's."""

    def __init__(self, display):
        self.environment = HEADLESS | {"DISPLAY": display}

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.environment, check=True)

    def look(self):
        return np.array(ImageGrab.grab(xdisplay=self.environment["DISPLAY"]))

    def find(self, colour):
        places = np.argwhere((self.look()[:, :512] == colour).all(axis=-1))
        return places.mean(axis=0)[::-1].round().astype(int) if len(places) else None

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def start(self, *arguments):
        process = subprocess.Popen([COMMAND, *map(str, arguments)], env=self.environment)
        self.processes.append(process)
        self.until(lambda: self.look().mean() > 200)
        self.do("mousemove", 700, 90)
        return process


@pytest.fixture
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    arguments = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "768x512x24"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        screen = Screen(f":{server.stdout.readline().strip()}")
        screen.processes = []
        yield screen
        for process in screen.processes:
            process.kill(), process.wait()
        server.terminate()


def test_a_person_reaches_with_the_mouse_and_loses_nothing_by_stopping(screen, tmp_path):
    (tmp_path / "pushed.toml").write_text(PUSHED)
    out = tmp_path / "out"
    process = screen.start("play", tmp_path / "pushed.toml", "--out", out)
    screen.do("click", 1)
    screen.until(lambda: screen.find(canvas.BLUE) is not None)
    start, target = screen.find(canvas.BLUE), screen.find(canvas.GREEN)

    for trial in (1, 2):
        screen.do("mousemove", *start, "sleep", 1.8 if trial > 1 else 0.8)
        began = time.time()
        path = np.linspace(start, target, 12).round().astype(int)[1:]
        screen.do(*(word for point in path for word in ("mousemove", *point, "sleep", 0.015)))
        screen.until(lambda: (out / "trials.csv").exists())
        screen.until(lambda n=trial: len(pd.read_csv(out / "trials.csv")) == n)
        assert (out / "trials.csv").stat().st_mtime - began > 1  # simulated time does not run ahead

    screen.do("key", "Escape")
    screen.until(lambda: screen.find(canvas.RED) is not None)  # the optimal agent's reaches
    screen.do("click", 1)
    assert process.wait(30) == 0
    ends = pd.read_csv(out / "samples.csv").groupby("trial").last()
    assert ends.t.tolist() == [1, 1]
    assert ends.x.tolist() == pytest.approx([0, 10 / 250], abs=0.003)  # Hooke's law
    assert pd.read_csv(out / "trials.csv").success.tolist() == [True, False]
    assert {"report.html", "comparison.png"} <= {file.name for file in out.iterdir()}


def test_watch_pauses_steps_and_quits(screen):
    process = screen.start("watch", "ArmReach-VF", "--agent", "lqr", "--speed", 0.1)
    screen.do("key", "space", "sleep", 0.5)
    paused = screen.look()
    time.sleep(0.3)
    assert (screen.look() == paused).all()
    screen.do("key", "Right")
    screen.until(lambda: (screen.look()[100:140, 512:] != paused[100:140, 512:]).any())  # the time
    screen.do("key", "q")
    assert process.wait(30) == 0


def test_without_a_display_watch_says_so_and_can_save_a_video(tmp_path):
    def watch(*more):
        arguments = [COMMAND, "watch", "simpkins-peaks", "--agent", "lqr,lqr-reactive", *more]
        return subprocess.run(arguments, env=HEADLESS, capture_output=True, text=True)

    assert "no display" in (said := watch().stderr)
    assert "--out" in said
    assert watch("--trials", "2-3", "--out", tmp_path / "a:%d.gif").returncode == 0
    with Image.open(tmp_path / "a:%d.gif") as gif:
        assert gif.size == (2 * 768, 512)
        assert 50 <= gif.n_frames <= 56  # two trials of 0.7 s and a pause, at 25 frames a second
