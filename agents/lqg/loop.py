"""One step of the feedback loop, for a batch: sense, correct the old estimate, predict, command."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.base import Array
from agents.lqg.kernels import compiled


class Memory(NamedTuple):
    """What each trial of a batch carries from step to step."""

    step: NDArray[np.int64]
    sector: NDArray[np.int64]  # of the reach's direction
    estimate: Array  # of the state that the senses last showed
    surprise: Array  # what they showed, less what was expected
    sent: Array  # a ring of the commands that they have yet to show
    coming: Array  # a ring of the observations that the agent's own delay holds back


@compiled
def advance(A: Array, B: Array, x: Array, u: Array, scratch: Array) -> None:
    for i in range(len(x)):
        total = 0.0
        for j in range(len(x)):
            total += A[i, j] * x[j]
        for k in range(len(u)):
            total += B[i, k] * u[k]
        scratch[i] = total
    for i in range(len(x)):
        x[i] = scratch[i]


@compiled
def respond(
    observed: Array,
    blur: Array,
    A: Array,
    B: Array,
    L: Array,
    K: Array,
    components: NDArray[np.int64],
    start: Array,
    limits: Array,
    lanes: NDArray[np.int64],
    commands: Array,
    step: NDArray[np.int64],
    sector: NDArray[np.int64],
    estimate: Array,
    surprise: Array,
    sent: Array,
    coming: Array,
) -> None:
    """Fill in the `commands` of `lanes`, given `observed` + `blur`, and update their `Memory`."""
    ring, held = sent.shape[1], coming.shape[1]
    now, scratch = np.zeros(len(A)), np.zeros(len(A))
    for lane in lanes:
        t, old = step[lane], estimate[lane]
        if t == 0:
            for i in range(len(A)):
                old[i] = start[i]
        elif t >= ring:
            advance(A, B, old, sent[lane, t % ring], scratch)
        for j, component in enumerate(components):
            coming[lane, t % held, j] = observed[lane, j]
            seen = coming[lane, max(t + 1 - held, 0) % held, j] + (blur[lane, j] if t else 0.0)
            surprise[lane, j] = seen - old[component]
        for i in range(len(A)):
            for j in range(len(components)):
                old[i] += K[t, i, j] * surprise[lane, j]
            now[i] = old[i]
        for past in range(max(t + 1 - ring, 0), t):
            advance(A, B, now, sent[lane, past % ring], scratch)
        for k in range(B.shape[1]):
            wanted = 0.0
            for i in range(len(A)):
                wanted -= L[t, k, i] * now[i]
            commands[lane, k] = min(max(wanted, limits[0, k]), limits[1, k])
            sent[lane, t % ring, k] = commands[lane, k]
        step[lane] = (t + 1) % len(L)
