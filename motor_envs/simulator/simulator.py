"""A batch of trials of one task."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.physics.records import Records, aligned, record
from motor_envs.simulator import kernels, layout, threads
from motor_envs.simulator.bank import Bank
from motor_envs.simulator.kernels import BAD_ACTION
from motor_envs.simulator.lanes import LANES
from motor_envs.simulator.layout import COMMANDS, Flags, Results
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.senses import Senses
from motor_envs.tasks.task import MAX_STEPS, Task

MAX_TRIALS = 2**22
NOT_FINITE = "the action holds NaN or infinity"

meter = SimpleNamespace(steps=0)  # of all simulators in this process, for the benchmark


class Simulator:
    """Runs `size` trials side by side, each on its own stream of noise.

    A trial that has ended stays as it is, and earns nothing, until it is started again. The arrays
    of `results` are overwritten by each call, except that `turn` returns its own.
    """

    watched = False  # whether a subclass must see every step and restart

    def __init__(self, task: Task, size: int, step_limit: int = MAX_STEPS) -> None:
        self.task = task
        self.size = size = checks.whole("the number of envs", size, 1, MAX_TRIALS)
        typical = np.array(task.typical_observation)
        self.observation_scale = typical if task.normalize else np.ones_like(typical)
        self.action_scale = task.max_command if task.normalize else 1.0
        observation = np.zeros((size, len(typical)), np.float32 if task.normalize else float)
        self.results = self._perfect = Results.around(observation, np.ones(size, bool), np.zeros)
        self._blocks = np.zeros(-(-size // LANES), layout.empty_block(task).dtype)
        self._shares = threads.shares(size)
        self._desks = [layout.empty_desk(task) for _ in self._shares]
        self._settings = record(
            rules=task.rules[0],
            observation_factor=1 / self.observation_scale,
            action_scale=self.action_scale,
            max_command=task.max_command,
            step_limit=step_limit,
        )
        self._senses = None
        if task.sensing:
            self._senses = Senses(task.sensing, self._perfect.observation, self.observation_scale)
            self.observation_scale = self._senses.scale
            self.results = self._perfect._replace(observation=self._senses.observation)
        self._actions = np.zeros(size * COMMANDS, self.results.observation.dtype)  # the latest
        self._bank = Bank(task)
        self._usual = self._bank.setups([task])
        self._no_setup = self._usual[:0]
        self._link()

    def reset(self, chosen: Flags, seeds: Seeds, variants: Variants) -> None:
        """Begin trials of the given variants where `chosen`, with new streams where seeded."""
        if len(variants.which) not in (1, self.size):  # the kernel checks no index
            raise ValueError(f"{len(variants.which)} variants do not fit {self.size} trials")
        self._bank.tidy(self._blocks["dynamics"])
        setups = self._bank.setups(variants.tasks).take(variants.which)
        reseeded = chosen[seeds.trials]
        trials, values = seeds.trials[reseeded], seeds.values[reseeded]
        kernels.seed(self._blocks, trials, values)
        if self._senses:
            self._senses.seed(trials, values)
        self._begin(chosen, setups)

    def restart(self, chosen: Flags) -> None:
        """Begin trials of the batch's own task where `chosen`."""
        self._begin(chosen, self._usual)

    def step(self, actions: ArrayLike, shape: tuple[int, ...]) -> int:
        """Advance all running trials by actions of that shape. Returns how many have just ended."""
        endings = self._advance(self._take(actions, shape), self._perfect, self._no_setup)
        if self._senses:
            out = self.results
            self._senses.sense(~out.ended | out.terminated | out.truncated, starting=False)
        return endings

    def turn(self, actions: ArrayLike) -> tuple[int, Results]:
        """Restart the trials that have ended, and step the others.

        Returns the number of endings, and results that are the caller's to keep, except `ended`.
        """
        out, shape = self.results, (self.size, COMMANDS)
        if self._senses or self.watched:
            waiting = out.ended.copy()
            endings = self.step(actions, shape)
            if waiting.any():
                self.restart(waiting)
            return endings, Results._make(map(np.copy, out))
        kept = Results.around(np.empty_like(out.observation), out.ended, np.empty)
        return self._advance(self._take(actions, shape), kept, self._usual), kept

    def follow(self, gains: Array, offsets: Array) -> None:
        """Finish trials that have just begun, acting by offsets[step] - gains[step] @ observation.

        `results` then holds each one's cost and success. The senses must be perfect.
        """
        out = self._perfect
        laws = np.empty(len(gains), [("gain", float, gains.shape[1:]), ("offset", float, COMMANDS)])
        laws["gain"], laws["offset"] = gains, offsets
        out.cost[:], out.success[:] = 0, False
        shared = (self._blocks, self._settings, self._bank.samplers, out, self._desks[0])
        steps = self._kernels.follow(*shared, np.empty_like(self._actions), laws)
        if steps == BAD_ACTION:
            raise ValueError(NOT_FINITE)
        meter.steps += steps

    @property
    def state(self) -> Array:
        """The true state of each trial, in SI units."""
        by_trial = self._blocks["state"].swapaxes(1, 2).copy()
        return by_trial.reshape(-1, self.task.plant.size)[: self.size]

    def state_of(self, trial: int) -> Array:
        return self._blocks["state"][trial // LANES, :, trial % LANES].copy()

    def commands(self, trials: int | slice) -> Array:
        """Those of the latest step, in SI and clipped, as the plant received them."""
        most, actions = self.task.max_command, self._actions.reshape(-1, COMMANDS)[trials]
        return np.minimum(np.maximum(actions.astype(float) * self.action_scale, -most), most)

    def memory_of(self, trial: int) -> Array:
        return self._blocks["memory"][trial // LANES, :, trial % LANES].copy()

    def _take(self, actions: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
        try:
            actions = np.asarray(actions).astype(self._actions.dtype, "C", "same_kind", copy=False)
            if actions.shape != shape:
                raise ValueError(f"its shape is {actions.shape}")
        except (TypeError, ValueError) as error:
            message = f"the action must be real numbers of shape {shape}, but {error}"
            raise ValueError(message) from None
        self._actions = actions.ravel()
        return self._actions

    def _advance(self, actions: Array, out: Results, setups: Records) -> int:
        blocks, settings, bank = self._blocks, self._settings, self._bank.samplers
        if len(self._shares) == 1:
            endings = self._step(blocks, settings, bank, out, self._desks[0], actions, setups)
        elif not np.isfinite(actions).all():  # before any thread changes anything
            endings = BAD_ACTION
        else:
            jobs = []
            for share, desk in zip(self._shares, self._desks, strict=True):
                own = blocks[share.start // LANES : share.stop // LANES]
                news = Results._make(array[share] for array in out)
                pushes = actions[COMMANDS * share.start : COMMANDS * share.stop]
                jobs.append(partial(self._step, own, settings, bank, news, desk, pushes, setups))
            endings = sum(threads.together(jobs))
        if endings == BAD_ACTION:
            raise ValueError(NOT_FINITE)
        meter.steps += self.size
        return endings

    def _begin(self, chosen: Flags, setups: Records) -> None:
        bank = self._bank.samplers
        self._start(self._blocks, self._settings, bank, self._perfect, chosen, setups)
        if self._senses:
            self._senses.sense(chosen, starting=True)

    @property
    def _kernels(self) -> kernels.Kernels:
        return kernels.kernels(type(self.task), type(self.task.plant))

    def _link(self) -> None:
        """Numba's dispatch would cost more than a small step."""
        start, step, _ = self._kernels
        self._blocks, self._bank.samplers = aligned(self._blocks), aligned(self._bank.samplers)
        self._desks = [aligned(desk) for desk in self._desks]
        shared = (self._blocks, self._settings, self._bank.samplers, self._perfect)
        actions = np.zeros_like(self._actions)
        self._step = _entry_point(step, *shared, self._desks[0], actions, self._usual)
        self._start = _entry_point(start, *shared, self.results.ended, self._usual)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_step", "_start")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()


def _entry_point(kernel: Any, *arguments: Any) -> Any:
    """The kernel for arguments of just these types, without the checks that Numba would make."""
    return kernel.compile(tuple(numba.typeof(argument) for argument in arguments))
