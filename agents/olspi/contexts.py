"""Sort trials by the system that they came from, and decide when the world has changed.

A context is the sum of trials that one map P ↦ θ(P) explains. Contexts are the records of a NumPy
array, so that a save holds them as they are. The first is the one that the agent believes it is
in; its rivals follow, the most recently seen first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.base import Array
from agents.olspi.lookahead import moments, solve
from agents.quadratic import features

Contexts = NDArray[Any]

KEPT = 6  # contexts; one more displaces the rival that has gone longest unseen
FLOOR = 1e-3  # no mix of entries counts as having less than this share of their own noise
ROUNDING = 1e-12  # nor less than this share of their sum of squares
SURPRISE = 40.0  # the F ratio above which two sets of steps are from different systems
AGREEMENT = 3  # trials that a rival needs, with none between them that fits the present context
WARIEST = 6  # the same, for a rival that has often come and gone, as catch and clamp trials do
LOST = 10  # trials without one that fits, after which the best rival will do
SUMS = ("moments", "squares", "visited", "rows", "trials", "run")


def summarise(z: Array, following: Array, weights: Array, typical: float, fold: int) -> Contexts:
    """One trial as a context of its own, with its first step in `fold`."""
    x, targets = z[:, : following.shape[1]], features(following)
    parts: dict[str, Any] = {
        "moments": moments(z, following, weights, fold),
        "squares": targets.T * weights[:, None] @ targets,  # ΨᵀWΨ
        "visited": x.T @ x / typical,
        "rows": len(z),
        "trials": 1,
        "run": 1,  # trials since the last that fitted the present context
        "lapses": 0,  # runs that came to nothing
    }
    layout = [(name, np.asarray(part).dtype, np.shape(part)) for name, part in parts.items()]
    return np.array([tuple(parts.values())], layout)


def surprise(one: np.void, other: np.void) -> float:
    """Chow's F ratio: how much better two maps fit than one, in units of the noise.

    It is taken for the P whose x'ᵀPx' tells the two apart best (Roy's largest root), under the
    weighting that is kinder to them. On an arm, that P finds what motor noise leaves untouched.
    """
    apart = np.array([one["moments"].sum(axis=1), other["moments"].sum(axis=1)])
    squares = np.array([one["squares"], other["squares"]])
    together = apart.sum(axis=0)
    unknowns = together.shape[1]
    spare = np.array([one["rows"], other["rows"]]) - unknowns
    measured = spare >= unknowns / 2
    if not measured.any():
        return 0.0  # too few steps to tell
    own = solve(apart, apart)
    gram, cross = apart[..., :unknowns], apart[..., unknowns:]
    shift = own - solve(together, together)
    # A short trial has fewer degrees of freedom, but it was cut short because its noise was large.
    excess = (shift.mT @ gram @ shift).sum(axis=0) / unknowns
    explained = own.mT @ cross
    residual = squares - explained - explained.mT + own.mT @ gram @ own
    # The smaller set's noise is what moves the two maps apart by chance.
    noise = np.average(
        residual[measured] / spare[measured, None, None, None], axis=0, weights=1 / spare[measured]
    )
    floor = FLOOR * np.abs(noise) + ROUNDING * squares.sum(axis=0) + np.finfo(float).tiny ** 0.5
    whiten = np.linalg.inv(np.linalg.cholesky(noise + floor * np.eye(floor.shape[-1])))
    return float(np.linalg.eigvalsh(whiten @ excess @ whiten.mT)[:, -1].min())


def assign(contexts: Contexts, trial: Contexts) -> tuple[Contexts, bool]:
    """Add `trial` to the first context that it fits. Also says whether that is the present one."""
    if not len(contexts):
        return trial, True
    fitting = (i for i, known in enumerate(contexts) if surprise(known, trial[0]) < SURPRISE)
    index = next(fitting, None)
    if index is None:
        return np.concatenate([contexts[:1], trial, contexts[1 : KEPT - 1]]), False
    for name in SUMS:
        contexts[name][index] += trial[name][0]
    if index:
        return _move(contexts, index, 1), False
    contexts["lapses"][1:] += contexts["run"][1:] > 0
    contexts["run"] = 0
    return contexts, True


def challenger(contexts: Contexts, misses: int) -> int:
    """The index of the context to believe in, after `misses` trials that did not fit the first."""
    best = 1 + int(contexts["run"][1:].argmax())
    present, rival = contexts[0], contexts[best]
    needed = min(AGREEMENT + rival["lapses"], WARIEST)
    outnumbered = present["trials"] < min(AGREEMENT, rival["trials"])  # it began with an odd trial
    return best if rival["run"] >= needed or misses >= LOST or outnumbered else 0


def adopt(contexts: Contexts, index: int) -> Contexts:
    """Make the context at `index` the present one."""
    contexts["run"] = contexts["lapses"][index] = 0
    return _move(contexts, index, 0)


def _move(contexts: Contexts, index: int, place: int) -> Contexts:
    order = [i for i in range(len(contexts)) if i != index]
    order.insert(place, index)
    return contexts[order]
