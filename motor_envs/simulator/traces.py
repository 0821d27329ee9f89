"""The true course of trials, for drawing and recording."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from motor_envs.physics.checks import Array
from motor_envs.simulator.layout import Flags
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.simulator import Simulator
from motor_envs.tasks.task import Task

HISTORY = 8  # trials kept besides the current one


class Outcome(NamedTuple):
    cost: float
    success: bool


class Trace:
    """One trial, from the moment that it starts. `commands[i]` leads from `states[i]`."""

    def __init__(self, simulator: Simulator, index: int, task: Task) -> None:
        self.task = task
        self.memory = simulator.memory_of(index)
        self.states = [simulator.state_of(index)]
        self.commands: list[Array] = []
        self.field_steps = task.steps + 1  # how many of the states have the field on
        self.outcome: Outcome | None = None

    def extend(self, simulator: Simulator, index: int) -> None:
        """Add the step that the simulator has just taken."""
        out = simulator.results
        if out.field_off[index]:
            self.field_steps = min(self.field_steps, len(self.states))
        self.states.append(simulator.state_of(index))
        self.commands.append(simulator.commands(index))
        if out.ended[index]:
            self.outcome = Outcome(out.cost.item(index), out.success.item(index))


class TracedSimulator(Simulator):
    """Keeps the latest traces of each lane, the current one last, and reports each change."""

    watched = True

    def __init__(
        self, task: Task, size: int, step_limit: int, on_change: Callable[[], Any]
    ) -> None:
        super().__init__(task, size, step_limit)
        self.traces: list[deque[Trace]] = [deque(maxlen=HISTORY + 1) for _ in range(self.size)]
        self._on_change = on_change

    def reset(self, chosen: Flags, seeds: Seeds, variants: Variants) -> None:
        super().reset(chosen, seeds, variants)
        for i in chosen.nonzero()[0].tolist():
            self._open_trace(i, variants.tasks[variants.which[i % len(variants.which)]])
        self._on_change()

    def restart(self, chosen: Flags) -> None:
        indices = chosen.nonzero()[0].tolist()
        super().restart(chosen)
        for i in indices:
            self._open_trace(i, self.task)

    def step(self, actions: ArrayLike, shape: tuple[int, ...]) -> int:
        endings = super().step(actions, shape)
        for i, traces in enumerate(self.traces):
            if traces[-1].outcome is None:
                traces[-1].extend(self, i)
        self._on_change()
        return endings

    def _open_trace(self, index: int, task: Task) -> None:
        traces = self.traces[index]
        if traces and not traces[-1].commands:
            traces.pop()
        traces.append(Trace(self, index, task))
