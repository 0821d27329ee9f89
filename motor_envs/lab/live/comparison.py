"""A person's reaches beside those of the optimal agent in the same conditions."""

from collections.abc import Sequence

import numpy as np

from agents.mdp import MDP
from motor_envs.interfaces.env import MotorEnv
from motor_envs.interfaces.view import arena
from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.canvas import Canvas, pygame
from motor_envs.interfaces.view.painter import SIZE
from motor_envs.lab import rollouts
from motor_envs.lab.evaluation import reference
from motor_envs.lab.seeds import base_seed
from motor_envs.simulator.traces import Trace

FILE = "comparison.png"
SEARCH = 10_000  # seeds
SHOWN = 20  # of the latest trials


def beside_the_optimum(traces: Sequence[Trace], camera: arena.Camera, seed: int) -> Canvas:
    """The optimal agent is told each trial's field or jump statistics, as the person was not."""
    own = traces[-SHOWN:]
    best = [_optimal(trace, base_seed(seed, "optimum", i)) for i, trace in enumerate(own)]
    page, half = Canvas.blank(*SIZE), SIZE[0] // 2
    for left, name, trials, colour in (
        (0, "You", own, ink.BLUE),
        (half, "Optimal agent", best, ink.RED),
    ):
        table = Canvas.blank(arena.SIDE, arena.SIDE)
        for task in dict.fromkeys(trace.task for trace in trials):
            arena.draw_scenery(table, camera, task, reveal=False, field_on=False)
        for trace in trials:
            table.path(colour, camera.pixels(np.array(trace.states)[:, :2]))
        page.surface.blit(pygame.transform.smoothscale(table.surface, (half, half)), (left, 84))
        cost, success = np.mean([trace.outcome for trace in trials], axis=0)  # type: ignore[arg-type]
        page.text(name, (left + half / 2, 30), 32, colour, "center")
        score = f"{success:.0%} success, mean cost {cost:.1f}"
        page.text(score, (left + half / 2, 60), 24, ink.INK, "center")
    footer = f"Your last {len(own)} trials. The results are saved; click to close."
    page.text(footer, (half, SIZE[1] - 20), 22, ink.GREY, "center")
    return page


def _optimal(trace: Trace, first_seed: int) -> Trace:
    task = trace.task.with_perfect_senses()
    env = MotorEnv(type(task), render_mode="rgb_array", **task.keywords)
    for seed in range(first_seed, first_seed + SEARCH):  # one whose target jumps the same way
        env.reset(seed=seed)
        if (env.simulator.memory_of(0) == trace.memory).all():
            break
    # The reference's finer grid would keep the person waiting.
    agent = MDP(env, resolution=0.6).learn() if task.name == "TargetJump" else reference(task)
    rollouts.play(agent, env, seed)
    assert env.viewer is not None
    return env.viewer.simulator.traces[0][-1]
