"""The loops that start and advance trials, for any task on any plant.

The arithmetic is never reordered, so a trial's result does not depend on its lane or its batch.

Three things keep LLVM vectorising: lanes are unsigned (no check for negative indices), a function
with a loop takes records rather than their fields (shapes stay constant), and a loop writes
fields of one width (overlaps can be ruled out). Run scripts/speed.py after any change.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64
from numpy.typing import NDArray

from motor_envs.physics.checks import Array, Vector
from motor_envs.physics.plants import Plant
from motor_envs.physics.records import Record, Records
from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.lanes import LANES, Lane, get, put
from motor_envs.simulator.layout import COMMANDS, NO_FIELD, Flags, Results
from motor_envs.simulator.noise import halves, next_word, normal_pair, seeded, uniform
from motor_envs.tasks.task import Task, Verdict

BAD_ACTION = -1


class Kernels(NamedTuple):
    start: Any
    step: Any


@compiled
def seed(blocks: Records, trials: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
    for i in range(len(trials)):
        put(blocks[trials[i] // LANES].stream, trials[i] % LANES, seeded(seeds[i]))


@cache
def kernels(task: type[Task], plant: type[Plant]) -> Kernels:
    begin, judge, observe, advance = task.begin, task.judge, task.observe, plant.advance

    def start(
        blocks: Records,
        settings: Records,
        bank: Records,
        out: Results,
        chosen: Flags,
        setups: Records,
    ) -> None:
        """Begin a trial wherever `chosen`, from one setup for all or from one each."""
        fixed = settings[0]
        for first in range(0, len(chosen), 64):
            picked = _as_bits(chosen[first : first + 64])
            while picked:
                i, picked = uint64(first) + trailing_zeros(picked), picked & (picked - uint64(1))
                block, lane = blocks[i // uint64(LANES)], i % uint64(LANES)
                own = setups[i if len(setups) > 1 else uint64(0)]
                put(block.setup, lane, own.setup)
                setup = get(block.setup, lane)
                word, stream = next_word(get(block.stream, lane))
                state, memory = begin(fixed.rules, setup, uniform(word))
                put(block.stream, lane, stream)
                put(block.state, lane, state)
                put(block.memory, lane, memory)
                block.cost[lane], block.step[lane] = 0, 0
                block.dynamics[lane], block.draws[lane] = own.dynamics, bank[own.dynamics].draws
                seen = observe(fixed.rules, setup, memory, state, 0)
                _show(fixed, out.observation, i, seen)
                out.ended[i], out.field_off[i] = False, False

    def step(
        blocks: Records,
        settings: Records,
        bank: Records,
        out: Results,
        desks: Records,
        actions: Array,
    ) -> int:
        """Advance every trial that has not ended. Returns how many end now, or BAD_ACTION."""
        if not _finite(actions):
            return BAD_ACTION
        fixed, desk, endings = settings[0], desks[0], 0
        for b in range(len(blocks)):
            block, first = blocks[b], b * LANES
            lanes = range(uint64(min(LANES, len(out.reward) - first)))
            _take_commands(fixed, desk, actions[COMMANDS * first :], lanes)
            _draw_normals(block, desk, lanes)
            advance(bank, block, desk, lanes)
            endings += judge_lanes(fixed, block, desk, bank[NO_FIELD].draws, lanes)
            observe_lanes(fixed, block, out.observation[first:], lanes)
            _publish(block, desk, out, first, lanes)
        return endings

    # Each loop over lanes has a function to itself: LLVM gives up on them in a larger one.
    def judge_lanes(
        fixed: Record, block: Record, desk: Record, bare_draws: int, lanes: range
    ) -> int:
        endings = 0
        for lane in lanes:
            setup, memory = get(block.setup, lane), get(block.memory, lane)
            command, after = get(desk.command, lane), get(desk.after, lane)
            verdict = judge(fixed.rules, setup, memory, command, after, block.step[lane] + 1)
            endings += _settle(block, desk, lane, verdict, fixed.step_limit, bare_draws)
        return endings

    def observe_lanes(fixed: Record, block: Record, observations: Array, lanes: range) -> None:
        for lane in lanes:
            setup, memory = get(block.setup, lane), get(block.memory, lane)
            seen = observe(fixed.rules, setup, memory, get(block.state, lane), block.step[lane])
            _show(fixed, observations, lane, seen)

    return Kernels(compiled(start), compiled(step))


def _as_bits(flags: Flags) -> np.uint64:
    """Up to 64 flags in one word, so that the few that are set cost no test of the others."""
    bits = uint64(0)
    for lane in range(uint64(len(flags))):
        bits |= uint64(flags[lane]) << lane
    return bits


def _finite(values: Array) -> bool:
    finite = True
    for i in range(len(values)):
        finite &= abs(values[i]) < math.inf
    return finite


def _take_commands(fixed: Record, desk: Record, actions: Array, lanes: range) -> None:
    scale, most = fixed.action_scale, fixed.max_command
    for lane in lanes:
        for k in range(COMMANDS):
            action = actions[uint64(COMMANDS) * lane + uint64(k)]
            desk.command[k, lane] = min(max(action * scale, -most), most)


def _draw_normals(block: Record, desk: Record, lanes: range) -> None:
    """Each stream gives up only what its own trial needs, whatever its neighbours need."""
    most = 0
    for lane in lanes:
        most = max(most, block.draws[lane])
    desk.draws = most
    for d in range(most):
        for lane in lanes:
            word, stream = next_word(get(block.stream, lane))
            if d < block.draws[lane]:
                put(block.stream, lane, stream)
            put(desk.halves, lane, halves(word))
        for lane in lanes:  # apart from the 64-bit work, twice as many fit an instruction
            put(desk.singles, lane, normal_pair(desk.halves[0, lane], desk.halves[1, lane]))
        for k in range(COMMANDS):
            for lane in lanes:
                desk.normals[d, k, lane] = desk.singles[k, lane]


def _settle(
    block: Record, desk: Record, lane: int, verdict: Verdict, step_limit: int, bare_draws: int
) -> bool:
    """Make the step count if the trial is running. Returns whether it has just ended."""
    running = block.draws[lane] > 0
    terminated = running & verdict.terminated
    truncated = running & (verdict.truncated | (block.step[lane] + 1 >= step_limit))
    ends = terminated | truncated
    desk.reward[lane] = verdict.reward if running else 0.0
    desk.cost[lane] = block.cost[lane] + verdict.cost if ends else 0.0
    desk.flags[0, lane], desk.flags[1, lane] = terminated, truncated
    desk.flags[2, lane] = verdict.success & running & (verdict.terminated | verdict.truncated)
    desk.flags[3, lane] = verdict.field_off & running
    if running:
        put(block.state, lane, get(desk.after, lane))
        put(block.memory, lane, verdict.memory)
        block.step[lane] += 1
        block.cost[lane] += verdict.cost
        block.dynamics[lane] = NO_FIELD if verdict.field_off else block.dynamics[lane]
        block.draws[lane] = 0 if ends else bare_draws if verdict.field_off else block.draws[lane]
    return ends


def _show(fixed: Record, observations: NDArray[Any], row: Lane, seen: Vector) -> None:
    flat = observations.flat  # a row length known when compiling lets the stores vectorise
    for j in range(len(seen)):
        flat[row * uint64(len(seen)) + uint64(j)] = seen[j] * fixed.observation_factor[j]


def _publish(block: Record, desk: Record, out: Results, first: int, lanes: range) -> None:
    _copy(desk.reward, out.reward[first:], lanes)
    _copy(desk.cost, out.cost[first:], lanes)
    _copy(desk.flags[0], out.terminated[first:], lanes)
    _copy(desk.flags[1], out.truncated[first:], lanes)
    _copy(desk.flags[2], out.success[first:], lanes)
    _copy(desk.flags[3], out.field_off[first:], lanes)
    ended = out.ended[first:]
    for lane in lanes:
        ended[lane] = block.draws[lane] == 0


def _copy(source: NDArray[Any], target: NDArray[Any], lanes: range) -> None:
    for lane in lanes:
        target[lane] = source[lane]
