"""The parts of a step that are the same for every task. kernels.py inlines them."""

import math
from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from motor_envs.physics.checks import Array, Vector
from motor_envs.physics.records import CACHE_LINE, Record
from motor_envs.physics.sde import NO_FIELD
from motor_envs.physics.simd import either, touch
from motor_envs.simulator.lanes import Lane, get, put, put_if
from motor_envs.simulator.layout import COMMANDS, Flags, Results
from motor_envs.simulator.noise import halves, next_word, normal_pair
from motor_envs.tasks.task import Verdict


def fetch(array: NDArray[Any]) -> None:
    """Read it from end to end. Memory is slow to serve the order in which a step needs it."""
    for offset in range(0, array.size * array.itemsize, CACHE_LINE):
        touch(array, offset)


def finite(values: Array) -> bool:
    so_far = True
    for i in range(len(values)):
        so_far &= abs(values[i]) < math.inf
    return so_far


def apply_law(law: Record, observations: NDArray[Any], actions: Array, lanes: range) -> None:
    seen, n = observations.flat, law.gain.shape[1]
    for lane in lanes:
        for k in range(COMMANDS):
            action = law.offset[k]
            for j in range(n):
                action -= law.gain[k, j] * seen[lane * uint64(n) + uint64(j)]
            actions[lane * uint64(COMMANDS) + uint64(k)] = action


def take_commands(fixed: Record, desk: Record, actions: Array, lanes: range) -> None:
    scale, most = fixed.action_scale, fixed.max_command
    for lane in lanes:
        for k in range(COMMANDS):
            action = actions[uint64(COMMANDS) * lane + uint64(k)]
            desk.command[k, lane] = min(max(action * scale, -most), most)


def draw_normals(block: Record, desk: Record, lanes: range) -> None:
    """Each stream gives up only what its own trial needs, whatever its neighbours need."""
    most = 0
    for lane in lanes:
        most = max(most, block.draws[lane])
    desk.draws = most
    for d in range(most):
        for lane in lanes:
            word, stream = next_word(get(block.stream, lane))
            put_if(d < block.draws[lane], block.stream, lane, stream)
            put(desk.halves, lane, halves(word))
        for lane in lanes:  # apart from the 64-bit work, twice as many fit an instruction
            put(desk.singles, lane, normal_pair(desk.halves[0, lane], desk.halves[1, lane]))
        for k in range(COMMANDS):
            for lane in lanes:
                desk.normals[d, k, lane] = desk.singles[k, lane]


def settle(
    block: Record, desk: Record, lane: int, verdict: Verdict, step_limit: int, bare_draws: int
) -> bool:
    """Make the step count if the trial is running. Returns whether it has just ended."""
    if len(verdict.memory) != len(block.memory):  # known when compiling, so free
        raise ValueError("judge() must return a memory of the task's memory_size")
    running = block.draws[lane] > 0
    terminated = running & verdict.terminated
    truncated = running & (verdict.truncated | (block.step[lane] + 1 >= step_limit))
    ends = terminated | truncated
    field_off, cost = running & verdict.field_off, block.cost[lane] + verdict.cost
    desk.reward[lane] = verdict.reward if running else 0.0
    desk.cost[lane] = cost if ends else 0.0
    desk.flags[0, lane], desk.flags[1, lane] = terminated, truncated
    desk.flags[2, lane] = verdict.success & running & (verdict.terminated | verdict.truncated)
    desk.flags[3, lane] = field_off
    put_if(running, block.state, lane, get(desk.after, lane))
    put_if(running, block.memory, lane, verdict.memory)
    block.step[lane] += running
    block.cost[lane] = either(running, cost, block.cost[lane])
    block.dynamics[lane] = either(field_off, NO_FIELD, block.dynamics[lane])
    block.draws[lane] = either(ends, 0, either(field_off, bare_draws, block.draws[lane]))
    return ends


def show(fixed: Record, observations: NDArray[Any], row: Lane, seen: Vector) -> None:
    if len(seen) != len(fixed.observation_factor):
        raise ValueError("observe() must return as many values as typical_observation has")
    flat = observations.flat  # a row length known when compiling lets the stores vectorise
    for j in range(len(seen)):
        flat[row * uint64(len(seen)) + uint64(j)] = seen[j] * fixed.observation_factor[j]


def publish(desk: Record, out: Results, first: int, lanes: range) -> None:
    _copy(desk.reward, out.reward[first:], lanes)
    _copy(desk.cost, out.cost[first:], lanes)
    _copy(desk.flags[0], out.terminated[first:], lanes)
    _copy(desk.flags[1], out.truncated[first:], lanes)
    _copy(desk.flags[2], out.success[first:], lanes)
    _copy(desk.flags[3], out.field_off[first:], lanes)


def add_outcomes(desk: Record, out: Results, first: int, lanes: range) -> None:
    cost, success = out.cost[first:], out.success[first:]
    for lane in lanes:
        cost[lane] += desk.cost[lane]
    for lane in lanes:
        success[lane] |= desk.flags[2, lane] > 0


def note_ended(block: Record, ended: Flags, lanes: range) -> None:
    for lane in lanes:
        ended[lane] = block.draws[lane] == 0


def _copy(source: NDArray[Any], target: NDArray[Any], lanes: range) -> None:
    for lane in lanes:
        target[lane] = source[lane]
