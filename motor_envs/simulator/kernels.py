"""The compiled loops that start and advance trials, for any task on any plant.

The arithmetic is never reordered, so a trial's result does not depend on its lane or its batch.

Three things keep LLVM vectorising, here and in stages.py: lanes are unsigned (no check for negative
indices), a function with a loop takes records rather than their fields (shapes stay constant), and
a loop writes fields of one width (overlaps can be ruled out). Run scripts/speed.py after a change.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from motor_envs.physics.checks import Array
from motor_envs.physics.plants import Plant
from motor_envs.physics.records import Record, Records
from motor_envs.physics.sde import NO_FIELD
from motor_envs.physics.simd import bits_unlike, take_lowest
from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.lanes import LANES, get, put
from motor_envs.simulator.layout import COMMANDS, Flags, Results
from motor_envs.simulator.noise import next_word, seeded, uniform
from motor_envs.simulator.stages import (
    add_outcomes,
    apply_law,
    draw_normals,
    fetch,
    finite,
    note_ended,
    publish,
    settle,
    show,
    take_commands,
)
from motor_envs.tasks.task import Task

BAD_ACTION = -1
CACHED_BLOCKS = 256  # about as many as stay in the processor's cache from one step to the next


class Kernels(NamedTuple):
    start: Any
    step: Any
    follow: Any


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
        for b in range(len(blocks)):
            block, first, lanes = blocks[b], b * LANES, _lanes(b, out)
            own = setups[first:] if len(setups) > 1 else setups
            start_lanes(fixed, bank, block, chosen[first : first + LANES], own)
            note_ended(block, out.ended[first:], lanes)
            observe_lanes(fixed, block, out.observation[first:], lanes)

    def step(
        blocks: Records,
        settings: Records,
        bank: Records,
        out: Results,
        desks: Records,
        actions: Array,
        setups: Records,
    ) -> int:
        """Advance the running trials, and restart the others if `setups` holds one for them.

        Returns how many end now, or BAD_ACTION.
        """
        if not finite(actions):
            return BAD_ACTION
        fixed, desk, endings = settings[0], desks[0], 0
        for b in range(len(blocks)):
            block, first, lanes = blocks[b], b * LANES, _lanes(b, out)
            if len(blocks) > CACHED_BLOCKS:
                fetch(blocks[b : b + 1])
            endings += step_lanes(fixed, bank, block, desk, actions[COMMANDS * first :], lanes)
            publish(desk, out, first, lanes)
            if len(setups):
                start_lanes(fixed, bank, block, out.ended[first : first + LANES], setups)
            note_ended(block, out.ended[first:], lanes)
            observe_lanes(fixed, block, out.observation[first:], lanes)
        return endings

    def follow(
        blocks: Records,
        settings: Records,
        bank: Records,
        out: Results,
        desks: Records,
        actions: Array,
        laws: Records,
    ) -> int:
        """Run fresh trials to their ends under a linear law for each step, a block at a time.

        Returns the number of steps that all took, or BAD_ACTION.
        """
        fixed, desk, steps = settings[0], desks[0], 0
        for b in range(len(blocks)):
            block, first, lanes = blocks[b], b * LANES, _lanes(b, out)
            seen, own = out.observation[first:], actions[: COMMANDS * len(lanes)]
            running, count = len(lanes), 0
            while running:
                apply_law(laws[count % len(laws)], seen, own, lanes)
                if not finite(own):
                    return BAD_ACTION
                endings = step_lanes(fixed, bank, block, desk, own, lanes)
                observe_lanes(fixed, block, seen, lanes)
                if endings:
                    add_outcomes(desk, out, first, lanes)
                running, count, steps = running - endings, count + 1, steps + running
            note_ended(block, out.ended[first:], lanes)
        return steps

    def start_lanes(
        fixed: Record, bank: Records, block: Record, chosen: Flags, setups: Records
    ) -> None:
        for first in range(0, len(chosen), 64):
            picked = bits_unlike(chosen[first : first + 64], False)
            while picked:
                lane, picked = take_lowest(picked, first)
                own = setups[lane if len(setups) > 1 else uint64(0)]
                put(block.setup, lane, own.setup)
                word, stream = next_word(get(block.stream, lane))
                state, memory = begin(fixed.rules, get(block.setup, lane), uniform(word))
                if len(state) != len(block.state):  # known when compiling, so free
                    raise ValueError("begin() must return a state of the plant's size")
                if len(memory) != len(block.memory):
                    raise ValueError("begin() must return a memory of the task's memory_size")
                put(block.stream, lane, stream)
                put(block.state, lane, state)
                put(block.memory, lane, memory)
                block.cost[lane], block.step[lane] = 0, 0
                block.dynamics[lane], block.draws[lane] = own.dynamics, bank[own.dynamics].draws

    def step_lanes(
        fixed: Record, bank: Records, block: Record, desk: Record, actions: Array, lanes: range
    ) -> int:
        take_commands(fixed, desk, actions, lanes)
        draw_normals(block, desk, lanes)
        advance(bank, block, desk, lanes)
        return judge_lanes(fixed, block, desk, bank[NO_FIELD].draws, lanes)

    # Each loop over lanes has a function to itself: LLVM gives up on them in a larger one.
    def judge_lanes(
        fixed: Record, block: Record, desk: Record, bare_draws: int, lanes: range
    ) -> int:
        endings = 0
        for lane in lanes:
            setup, memory = get(block.setup, lane), get(block.memory, lane)
            command, after = get(desk.command, lane), get(desk.after, lane)
            verdict = judge(fixed.rules, setup, memory, command, after, block.step[lane] + 1)
            endings += settle(block, desk, lane, verdict, fixed.step_limit, bare_draws)
        return endings

    def observe_lanes(fixed: Record, block: Record, observations: Array, lanes: range) -> None:
        for lane in lanes:
            setup, memory = get(block.setup, lane), get(block.memory, lane)
            seen = observe(fixed.rules, setup, memory, get(block.state, lane), block.step[lane])
            show(fixed, observations, lane, seen)

    return Kernels(compiled(start), compiled(step), compiled(follow))


def _lanes(b: int, out: Results) -> range:
    return range(uint64(min(LANES, len(out.ended) - b * LANES)))
