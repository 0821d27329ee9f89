"""How a batch is stored: blocks of LANES trials, by component, so that loops become SIMD code."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics.checks import Array
from motor_envs.physics.records import Records, record
from motor_envs.simulator.lanes import LANES
from motor_envs.tasks.task import Task

COMMANDS = 2

Flags = NDArray[np.bool_]


class Results(NamedTuple):
    """The latest news of each trial. The kernels write into these arrays."""

    observation: NDArray[Any]
    reward: Array
    terminated: Flags
    truncated: Flags
    ended: Flags  # stays set until the trial is started again
    success: Flags
    field_off: Flags
    cost: Array  # of the whole trial, on its last step

    @classmethod
    def around(cls, observation: NDArray[Any], ended: Flags, new: Callable[..., Any]) -> Self:
        """Those two arrays, and the rest from `new`, such as np.zeros."""
        size = len(ended)
        terminated, truncated = new(size, bool), new(size, bool)
        success, field_off = new(size, bool), new(size, bool)
        reward, cost = new(size), new(size)
        return cls(observation, reward, terminated, truncated, ended, success, field_off, cost)


def empty_block(task: Task) -> Records:
    """What LANES trials keep from one step to the next."""
    return record(
        state=np.zeros((task.plant.size, LANES)),
        setup=np.zeros((len(task.setup), LANES)),
        memory=np.zeros((task.memory_size, LANES)),
        stream=np.zeros((4, LANES), np.uint64),
        cost=np.zeros(LANES),
        step=np.zeros(LANES, np.int64),
        dynamics=np.zeros(LANES, np.int64),  # places in the bank
        draws=np.zeros(LANES, np.int64),  # pairs of normals a step; 0 once the trial has ended
    )


def empty_desk(task: Task) -> Records:
    """The room in which one block after another is worked on."""
    size = task.plant.size
    return record(
        command=np.zeros((COMMANDS, LANES)),
        normals=np.zeros((size, COMMANDS, LANES)),
        after=np.zeros((size, LANES)),
        reward=np.zeros(LANES),
        cost=np.zeros(LANES),
        flags=np.zeros((4, LANES), np.int64),
        halves=np.zeros((2, LANES), np.uint32),
        singles=np.zeros((2, LANES), np.float32),
        draws=0,  # the most that any lane needs
    )
