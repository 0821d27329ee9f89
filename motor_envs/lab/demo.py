"""O-LSPI and PPO learn to reach through the velocity field, beside the optimum."""

from functools import partial
from pathlib import Path

import gymnasium as gym

from agents.base import Agent
from agents.olspi import OLSPI
from agents.sb3 import PPO
from motor_envs.lab import output, plots, rollouts, terminal
from motor_envs.lab.curves import Curve
from motor_envs.lab.evaluation import evaluate, reference
from motor_envs.lab.seeds import base_seed
from motor_envs.sb3 import make_vec_env

ENV_ID = "ArmReach-VF-v0"
FIGURE = "demo.png"
REACHES = 30
SCORING_TRIALS = 500


def demo(folder: Path, seed: int, quick: bool, overwrite: bool) -> None:
    output.claim(folder, [FIGURE], overwrite)
    env = gym.make(ENV_ID)
    task = rollouts.task_of(env)
    olspi = OLSPI(env, seed=base_seed(seed, "run", 0))
    ppo = PPO(env, seed=base_seed(seed, "run", 1), make_batch=partial(make_vec_env, ENV_ID))
    curves = {name: Curve(env, SCORING_TRIALS, seed) for name in ("O-LSPI", "PPO")}

    with terminal.progress() as progress:
        for reach in progress.track(range(1, REACHES + 1), description="Training O-LSPI"):
            curves["O-LSPI"].note(olspi.learn(trials=1), olspi.num_timesteps, reach == REACHES)
        budget = ppo.default_steps // (10 if quick else 1)
        bar = progress.add_task("Training PPO", total=budget)

        def show(_: Agent) -> None:
            curves["PPO"].note(ppo, ppo.num_timesteps)
            progress.update(bar, completed=ppo.num_timesteps)

        ppo.learn(steps=budget, on_progress=show)
        curves["PPO"].note(ppo, ppo.num_timesteps, last=True)
        progress.update(bar, completed=budget)

    agents = {"O-LSPI": olspi, "PPO": ppo, "Optimum (LQR)": reference(task)}
    rows = []
    for name, agent in agents.items():
        score = evaluate(agent, env, SCORING_TRIALS, seed)
        steps_taken = f"{agent.num_timesteps:,}" if name in curves else "knows the model"
        rows.append(
            (name, steps_taken, f"{score.cost:.2f}", f"{score.regret:.2%}", f"{score.success:.0%}")
        )
    terminal.print_table((ENV_ID, "steps", "cost", "regret", "success"), rows)
    with output.drafting(folder, overwrite) as draft:
        plots.save(_figure(env, agents, curves, seed), draft / FIGURE)
    print(f"Figure: {folder / FIGURE}")


def _figure(
    env: gym.Env, agents: dict[str, Agent], curves: dict[str, Curve], seed: int
) -> plots.Figure:
    task = rollouts.task_of(env)
    figure, grid = plots.panels(1, 4, (11, 4.4), width_ratios=(1, 1, 1, 2.4))
    *path_panels, learning = grid[0]
    for axes, (name, agent), colour in zip(
        path_panels, agents.items(), plots.COLOURS, strict=False
    ):
        states = rollouts.paths(agent, task, 10, base_seed(seed, "figure"))
        plots.draw_paths(axes, states[..., 0], states[..., 1], color=colour)
        plots.draw_target(axes, task.keywords["target_radius"])
        axes.set(title=name, xlim=(-6, 6), ylim=(-26.5, 3))
        if name in curves:
            steps, scores = zip(*curves[name].points, strict=True)
            learning.loglog(steps, [100 * s.regret for s in scores], ".-", color=colour, label=name)
    learning.set(
        title="Learning", xlabel="environment steps", ylabel="regret (% above the optimum)"
    )
    learning.yaxis.set_major_formatter("{x:g}")
    learning.legend(frameon=False)
    figure.suptitle(f"{ENV_ID}: ten reaches of each final policy, and how each was learnt")
    return figure
