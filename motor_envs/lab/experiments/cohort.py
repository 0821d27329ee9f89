"""Many subjects with one fixed policy, as one batch. Each gets the trials that it would alone."""

from collections.abc import Sequence

import numpy as np

from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.recorder import Recording, samples
from motor_envs.lab.policies import Policy, drive
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.simulator import Simulator


def run_cohort(design: Experiment, policy: Policy, seeds: Sequence[int]) -> list[list[Recording]]:
    task, size = design.task, len(seeds)
    simulator, everyone = Simulator(task, size), np.ones(size, bool)
    schedules = [design.draw(np.random.default_rng(seed)) for seed in seeds]
    subjects: list[list[Recording]] = [[] for _ in seeds]
    for number, trials in enumerate(zip(*schedules, strict=True), start=1):
        variants = [task.with_options(trial.options) for trial in trials]
        first = Seeds.parse(seeds if number == 1 else None, size)
        simulator.reset(everyone, first, Variants(variants, np.arange(size)))
        memories = [simulator.memory_of(i) for i in range(size)]

        out, states, commands = simulator.results, [simulator.state], []
        cost, success = np.zeros(size), np.zeros(size, bool)
        steps, steps_off = np.zeros(size, int), np.zeros(size, int)
        for _ in drive(policy, simulator):
            states.append(simulator.state)
            commands.append(simulator.commands(slice(None)))
            steps += ~out.ended | out.terminated | out.truncated
            steps_off += out.field_off
            cost, success = cost + out.cost, success | out.success

        by_trial = zip(np.stack(states, axis=1), np.stack(commands, axis=1), steps, strict=True)
        for i, (path, pushes, end) in enumerate(by_trial):
            field_steps = end + 1 - steps_off[i]
            rows = samples(variants[i], path[: end + 1], pushes[:end], field_steps, memories[i])
            subjects[i].append(Recording(number, trials[i], rows, cost.item(i), success.item(i)))
    return subjects
