"""A batch of trials of one task."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.physics.fields import NULL, Field
from motor_envs.physics.plants import Plant
from motor_envs.physics.records import Records, aligned, record
from motor_envs.simulator import kernels, layout, threads
from motor_envs.simulator.kernels import BAD_ACTION
from motor_envs.simulator.lanes import LANES
from motor_envs.simulator.layout import COMMANDS, Flags, Results
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.senses import Senses
from motor_envs.tasks.task import MAX_STEPS, Task

MAX_TRIALS = 2**22
NOT_FINITE = "the action holds NaN or infinity"
SPARE_FIELDS = 256  # a larger bank is cleared of the fields that no trial uses


@lru_cache(maxsize=1024)
def _sampler(plant: Plant, field: Field, dt: float) -> Records:
    return plant.sampler(field, dt)


meter = SimpleNamespace(steps=0)  # of all simulators in this process, for the benchmark


class Simulator:
    """Runs `size` trials side by side, each on its own stream of noise.

    A trial that has ended stays as it is, and earns nothing, until it is started again. The arrays
    of `results` are overwritten by each call.
    """

    def __init__(self, task: Task, size: int, step_limit: int = MAX_STEPS) -> None:
        self.task = task
        self.size = size = checks.whole("the number of envs", size, 1, MAX_TRIALS)
        typical = np.array(task.typical_observation)
        self.observation_scale = typical if task.normalize else np.ones_like(typical)
        self.action_scale = task.max_command if task.normalize else 1.0
        self.results = self._perfect = Results(
            observation=np.zeros((size, len(typical)), np.float32 if task.normalize else float),
            reward=np.zeros(size),
            terminated=np.zeros(size, bool),
            truncated=np.zeros(size, bool),
            ended=np.ones(size, bool),
            success=np.zeros(size, bool),
            field_off=np.zeros(size, bool),
            cost=np.zeros(size),
        )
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
        # The bank holds the discretised dynamics of each field in use. The first two stay.
        self._fields = list(dict.fromkeys([NULL, task.force_field]))
        self._permanent = len(self._fields)
        self._bank = aligned(*(_sampler(task.plant, f, task.dt) for f in self._fields))
        self._usual = self._prepare([task])
        self._link()

    def reset(self, chosen: Flags, seeds: Seeds, variants: Variants) -> None:
        """Begin trials of the given variants where `chosen`, with new streams where seeded."""
        if len(variants.which) not in (1, self.size):  # the kernel checks no index
            raise ValueError(f"{len(variants.which)} variants do not fit {self.size} trials")
        setups = self._prepare(variants.tasks)[variants.which]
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
        flat = self._take(actions, shape)
        if len(self._shares) > 1:
            endings = self._step_in_threads(flat, lambda *_: None)
        else:
            blocks, desk = self._blocks, self._desks[0]
            endings = self._step(blocks, self._settings, self._bank, self._perfect, desk, flat)
        if endings == BAD_ACTION:
            raise ValueError(NOT_FINITE)
        meter.steps += self.size
        if self._senses:
            out = self.results
            self._senses.sense(~out.ended | out.terminated | out.truncated, starting=False)
        return endings

    def turn(self, actions: ArrayLike, waiting: Flags | None) -> tuple[int, NDArray[Any], Array]:
        """Step, then restart the trials that were `waiting`. Returns the number of endings, and
        the observations and rewards as arrays to keep."""
        out, shape = self.results, (self.size, COMMANDS)
        if len(self._shares) == 1 or self._senses:
            endings = self.step(actions, shape)
            if waiting is not None:
                self.restart(waiting)
            return endings, out.observation.copy(), out.reward.copy()

        # Each thread finishes its own share, which is slow for another core to touch.
        observation, reward = np.empty_like(out.observation), np.empty_like(out.reward)

        def finish(share: slice, blocks: Records, own: Results) -> None:
            if waiting is not None:
                self._start(blocks, self._settings, self._bank, own, waiting[share], self._usual)
            observation[share], reward[share] = own.observation, own.reward

        endings = self._step_in_threads(self._take(actions, shape), finish)
        meter.steps += self.size
        return endings, observation, reward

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

    def _step_in_threads(
        self, actions: Array, then: Callable[[slice, Records, Results], None]
    ) -> int:
        if not np.isfinite(actions).all():  # before any thread changes anything
            raise ValueError(NOT_FINITE)

        def job(share: slice, desk: Records) -> int:
            blocks = self._blocks[share.start // LANES : share.stop // LANES]
            out = Results._make(array[share] for array in self._perfect)
            own = actions[COMMANDS * share.start : COMMANDS * share.stop]
            endings = self._step(blocks, self._settings, self._bank, out, desk, own)
            then(share, blocks, out)
            return endings

        return threads.total(
            [partial(job, *own) for own in zip(self._shares, self._desks, strict=True)]
        )

    def _begin(self, chosen: Flags, setups: Records) -> None:
        self._start(self._blocks, self._settings, self._bank, self._perfect, chosen, setups)
        if self._senses:
            self._senses.sense(chosen, starting=True)

    def _prepare(self, variants: Sequence[Task]) -> Records:
        """A setup for each variant of the task, with its field added to the bank."""
        if len(self._fields) > SPARE_FIELDS:
            self._forget_unused_fields()
        known = set(self._fields)
        new = [f for f in dict.fromkeys(v.force_field for v in variants) if f not in known]
        if new:
            samplers = [_sampler(self.task.plant, field, self.task.dt) for field in new]
            self._bank = aligned(self._bank, *samplers)
            self._fields += new
        place = {field: i for i, field in enumerate(self._fields)}
        layout = [("dynamics", np.int64), ("setup", float, (len(self.task.setup),))]
        return np.array([(place[v.force_field], v.setup) for v in variants], layout)

    def _forget_unused_fields(self) -> None:
        places = self._blocks["dynamics"]
        used = np.union1d(places, np.arange(self._permanent))
        places[...] = np.searchsorted(used, places)
        self._bank = aligned(self._bank[used])
        self._fields = [self._fields[i] for i in used]

    def _link(self) -> None:
        """Numba's dispatch would cost more than a small step."""
        start, step = kernels.kernels(type(self.task), type(self.task.plant))
        self._blocks, self._bank = aligned(self._blocks), aligned(self._bank)
        self._desks = [aligned(desk) for desk in self._desks]
        shared = (self._blocks, self._settings, self._bank, self._perfect)
        self._step = entry_point(step, *shared, self._desks[0], np.zeros_like(self._actions))
        self._start = entry_point(start, *shared, self.results.ended, self._usual)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_step", "_start")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()


def entry_point(kernel: Any, *arguments: Any) -> Any:
    """The kernel for arguments of just these types, without the checks that Numba would make."""
    return kernel.compile(tuple(numba.typeof(argument) for argument in arguments))
