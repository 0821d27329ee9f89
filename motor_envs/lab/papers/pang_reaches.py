"""Reaches under the learnt gains, without exploration: Fig. 2-4 and 6-8."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agents.base import Agent
from motor_envs.lab import catalog, measures, plots
from motor_envs.lab.experiments import load
from motor_envs.lab.experiments.subjects import Subject
from motor_envs.lab.papers.claims import Claim
from motor_envs.lab.papers.pang_learning import HOLD, Courses
from motor_envs.lab.report import Picture
from motor_envs.physics.checks import Array
from motor_envs.tasks.reach import Reach

PHASES = ("null field", "first exposure", "after learning", "after-effect")
TRIALS = 5  # in each phase
TASK = Reach(**HOLD)
TIME = TASK.dt * np.arange(TASK.steps + 1)
STRAIGHT = 0.025  # m: a tenth of the distance


class Fixed(Agent):
    """u = -Kx, for whichever gain it is given."""

    def __init__(self, env: gym.Env, seed: int | None = None, gain: Any = None) -> None:
        super().__init__(env, seed)
        self.gain = gain

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        return -observed @ self.gain.T

    def learn(self, trials: int = 0) -> "Fixed":
        return self


def reaches(courses: Courses, field: str, subjects: int, seed: int) -> Array:
    """States by phase, subject, trial, step and component. Subjects share the seeds' gains."""
    fields = ("NF", field, field, "NF")
    blocks = [
        {"name": n, "trials": TRIALS, "field": f} for n, f in zip(PHASES, fields, strict=True)
    ]
    design = load({"env": "ArmReach-NF-v0", "options": HOLD, "block": blocks})
    states = []
    for index in range(subjects):
        before, during = (courses[f][index % len(courses[f])].gains for f in ("NF", field))
        # The VF is learnt from the second trial on; the DF's first five all use the old gain.
        first = [
            before[-1],
            *(during[: TRIALS - 1] if field == "VF" else [before[-1]] * (TRIALS - 1)),
        ]
        subject = Subject(design, catalog.maker(Fixed), seed, index)
        for gain in [*[before[-1]] * TRIALS, *first, *[during[-1]] * 2 * TRIALS]:
            subject.agent.gain = gain
            subject.advance(1)
            states.append(subject.env.trace.states)
    return np.reshape(states, (subjects, len(PHASES), TRIALS, len(TIME), 6)).swapaxes(0, 1)


def figures(states: Array, courses: Courses, field: str, numbers: Sequence[int]) -> list[Picture]:
    paths, path_grid = plots.panels(1, 4, (9, 4.6), sharex=True, sharey=True)
    curves, grid = plots.panels(4, 4, (10, 7.5), sharex=True, sharey="row")
    labels = ("x-velocity (m/s)", "y-velocity (m/s)", "x-force (N)", "y-force (N)")
    for column, (phase, trials) in enumerate(zip(PHASES, states[:, 0], strict=True)):
        axes, title = path_grid[0, column], f"{'abcd'[column]}  {phase}"
        plots.draw_paths(axes, trials[..., 0].T, trials[..., 1].T)
        plots.draw_target(axes, TASK.target_radius)
        axes.set(title=title, xlim=(-10, 8))
        axes.label_outer()
        if field == "DF" and column in (1, 2):
            for side in (-1, 1):
                axes.axvline(
                    side * plots.CM * (TASK.safety_zone or 0), color="black", linewidth=0.8
                )
        for row, label in enumerate(labels):
            grid[row, column].plot(TIME, trials[..., 2 + row].T, linewidth=0.7)
            grid[row, column].set(xlabel="time (s)", ylabel=label, title=title * (row == 0))
            grid[row, column].label_outer()
    path_grid[0, 0].legend(
        path_grid[0, 0].lines, range(1, TRIALS + 1), title="trial", frameon=False
    )

    ellipses, ((axes,),) = plots.panels(1, 1, (6, 3.8))
    for name, colour in (("NF", plots.BLUE), (field, plots.RED)):
        outline = measures.stiffness_ellipse(courses[name][0].gains[-1]).outline
        axes.plot(*outline.T, color=colour, label=name)
    axes.set(aspect="equal", xlabel="x (N/m)", ylabel="y (N/m)")
    ellipses.legend(frameon=False, loc="outside right upper")
    captions = (
        f"Hand paths before, in and after the {field}.",
        "Velocity and endpoint force (the actuator's state) in the same trials.",
        "Stiffness: the position gains applied to a unit displacement in each direction.",
    )
    return [
        Picture(f"pang-{number}", figure, f"Fig. {number}. {caption}")
        for number, figure, caption in zip(
            numbers, (paths, curves, ellipses), captions, strict=True
        )
    ]


def velocity_field_claims(states: Array, courses: Courses) -> Iterator[Claim]:
    lateral = measures.max_lateral_error(states[..., :2], (0, 0))
    yield _straight("Fig. 2a: null-field paths are nearly straight", lateral[0])
    peak = np.median(measures.movement(TIME, states[0, ..., 2:4]).time_to_peak)
    yield Claim(
        "Fig. 3: velocity profiles are bell-shaped",
        "bell-shaped",
        f"speed peaks at {peak:.2f} of the movement",
        0.3 <= peak <= 0.7,
        "the peak lies between 0.3 and 0.7 of the movement",
        "A fixed gain pushes hardest at the start, so speed peaks early and tails off.",
    )
    by_trial = np.median(lateral[1], axis=0)
    yield Claim(
        "Fig. 2b: the first reach in the VF is pushed far to the left",
        "heavily distorted",
        f"{_cm(by_trial[0])}",
        by_trial[0] < -2 * STRAIGHT,
        "the median largest lateral error is over 5 cm to the left",
    )
    entry = measures.entry_time(TIME, states[1, :, 0, :, :2], (0, 0), TASK.target_radius)
    yield Claim(
        "§3.2: that first reach still gets to the target",
        "successfully reaches it",
        f"{np.isfinite(entry).mean():.0%} enter it within 1 s",
        np.isfinite(entry).mean() > 0.5,
        "most enter the target within the trial's 1 s",
        "The hand overshoots and circles back too slowly.",
    )
    yield Claim(
        "Fig. 2b: the first five reaches get straighter",
        "straighter and straighter",
        ", ".join(_cm(abs(error)) for error in by_trial),
        abs(by_trial[-1]) < abs(by_trial[0]) / 2,
        "the fifth's lateral error is under half the first's",
    )
    yield _straight("Fig. 2c: paths are straight again after 30 trials in the VF", lateral[2])
    adapted, pushed = states[2].reshape(-1, 6), Reach(field="VF").force_field
    sideways = pushed.force(adapted[:, :2], adapted[:, 2:4])[:, 0]
    share = -(adapted[:, 4] @ sideways) / (sideways @ sideways)
    yield Claim(
        "Fig. 3c: a sideways force counters the VF",
        "a compensation force",
        f"{share:.0%} of the field's force",
        share > 0.5,
        "the x-force, regressed on the field's, cancels over half of it",
    )
    yield Claim(
        "Fig. 2d: after-effects mirror the first errors",
        "clear after-effects",
        _cm(np.median(lateral[3])),
        np.median(lateral[3]) > STRAIGHT,
        "the median largest lateral error is over 2.5 cm to the right",
    )
    ratio = _stiffening(courses, "VF", pushed.force((0, 0), (0, 1)))
    yield Claim(
        "Fig. 4: stiffness grows in the direction of the VF's force",
        "increases significantly",
        f"{ratio:.2f} times the NF's",
        ratio >= 1.2,
        "the ellipse reaches at least 20% further in that direction",
        "The optimal ellipse turns towards the force, but hardly grows.",
    )


def divergent_field_claims(states: Array, courses: Courses) -> Iterator[Claim]:
    widest = np.abs(states[..., 0]).max(axis=-1)
    left_zone = (widest[1] > TASK.safety_zone).mean()
    yield Claim(
        "Fig. 6b: the null-field gain is unstable in the DF",
        "unstable",
        f"{left_zone:.0%} leave the safety zone",
        left_zone > 0.5,
        "most reaches leave the safety zone",
    )
    yield _straight("Fig. 6c: paths are straight again after 30 trials in the DF", widest[2])
    before, after = np.sqrt((states[[0, 3], ..., 0] ** 2).mean(axis=(1, 2, 3)))
    yield Claim(
        "Fig. 6d: after-effects of the DF are straighter than null-field reaches",
        "even straighter",
        f"{_cm(after)} against {_cm(before)}",
        after < before,
        "a smaller RMS distance from the straight line",
        "Both are about a millimetre, and differ by less than these trials can show.",
    )
    across, along = (_stiffening(courses, "DF", axis) for axis in np.eye(2))
    yield Claim(
        "Fig. 8: stiffness grows across the reach, and not along it",
        "increases significantly across",
        f"{across:.2f} and {along:.2f} times the NF's",
        across >= 1.2 and abs(along - 1) < 0.1,
        "at least 20% more across, and within 10% along",
    )


def _straight(claim: str, lateral: Array) -> Claim:
    size = np.median(np.abs(lateral))
    rule = "the median largest lateral error is under a tenth of the distance"
    return Claim(claim, "straight", _cm(size), size < STRAIGHT, rule)


def _stiffening(courses: Courses, field: str, direction: Array) -> float:
    """How much further the ellipse reaches in this direction than the NF's."""
    ours, null = (
        measures.stiffness_ellipse(courses[f][0].gains[-1]).outline for f in (field, "NF")
    )
    return float((ours @ direction).max() / (null @ direction).max())


def _cm(metres: Any) -> str:
    return f"{plots.CM * metres:.2g} cm"
