"""The simulated results of Simpkins, Liu & Todorov: Fig. 2b-d, Fig. 3, early and late jumps."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from agents.fas import FAS
from motor_envs.lab import plots
from motor_envs.lab.experiments.run import run
from motor_envs.lab.papers.claims import Claim, Findings
from motor_envs.lab.report import Picture, Section
from motor_envs.lab.tables import pd

PAPER = "Simpkins et al."
CONDITIONS: dict[str, dict[str, Any]] = {
    "two peaks": {"jump_probs": (0, 0.5, 0.5)},
    "three peaks": {"jump_probs": (0.2, 0.1, 0.7)},
    "late": {"jump_probs": (0.1, 0.1, 0.8)},
    "early": {"jump_probs": (0.1, 0.1, 0.8), "jump_time": 0},
}
PEAKS, TIMINGS = ("two peaks", "three peaks"), ("late", "early")
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "MDP": ("mdp", {}),
    "MDP, anticipation priced": ("mdp", {"anticipation_price": 10}),
    "printed FAS, no mixing": ("fas-printed", {"solver": "paper", "mixing": False}),
    "printed FAS": ("fas-printed", {"solver": "paper"}),
    "default FAS": ("fas", {}),
}


class Block(NamedTuple):
    """The second half of a block, which is what the paper averages."""

    samples: pd.DataFrame
    trials: pd.DataFrame

    def mean(self, measure: str) -> float:
        return float(self.trials[measure].mean())


class Blocks:
    """Simulates each block when it is first asked for."""

    def __init__(self, seed: int, quick: bool) -> None:
        self._seed, self._trials = seed, 60 if quick else 400
        self._grid: dict[str, Any] = {"resolution": 0.6} if quick else {}
        self.of = cache(self._run)

    def _run(self, model: str, condition: str, **options: Any) -> Block:
        agent, settings = MODELS[model]
        options |= CONDITIONS[condition]
        design = {"env": "TargetJump-v0", "options": options, "block": [{"trials": self._trials}]}
        done = run(design, agent, self._seed, **settings, **self._grid if agent == "mdp" else {})
        return Block(*(t[t.trial > self._trials / 2] for t in (done.samples, done.trials)))


def study(seed: int, quick: bool) -> Findings:
    blocks = Blocks(seed, quick)
    fig_2 = {"b": "MDP", "c": "printed FAS, no mixing", "d": "printed FAS", "": "default FAS"}
    timing = {"a": "MDP", "b": "MDP, anticipation priced", "c": "default FAS"}
    note = "Mean paths to each final target. Fig. 2a and 2e show people, so are left out."
    solver = FAS(gym.make("TargetJump-v0"), solver="paper")
    parts = [
        Picture("simpkins-2", _paths(blocks, fig_2, PEAKS), f"Fig. 2b-d, and our FAS. {note}"),
        Picture(
            "simpkins-3", _convergence(solver), "Fig. 3. The collocation's errors and weights."
        ),
        Picture("simpkins-timing", _paths(blocks, timing, TIMINGS), "Late and early jumps."),
        pd.DataFrame(
            {
                "model": model,
                "condition": condition,
                "hits (%)": 100 * (block := blocks.of(model, condition)).mean("success"),
                "cost": block.mean("cost"),
                "x at the jump (cm)": round(plots.CM * block.mean("anticipation"), 2),
                "first heading (°)": round(block.mean("initial_heading"), 1),
            }
            for models, conditions in ((fig_2, PEAKS), (timing, TIMINGS))
            for model in models.values()
            for condition in conditions
        ),
    ]
    claims = [*_mdp_claims(blocks), *_fas_claims(blocks), *_solver_claims(solver)]
    return Findings(PAPER, [Section("Simpkins et al.: target jumps", parts)], claims)


def _paths(blocks: Blocks, models: Mapping[str, str], conditions: tuple[str, ...]) -> plots.Figure:
    figure, grid = plots.panels(1, len(models), (3 * len(models), 3.4), sharex=True, sharey=True)
    for axes, (letter, model) in zip(grid[0], models.items(), strict=True):
        for condition, colour in zip(conditions, plots.COLOURS, strict=False):
            samples = blocks.of(model, condition).samples
            final = samples.groupby("trial").target_x.transform("last")
            for _, rows in samples.groupby(final):
                # A trial that has ended stays where it is.
                mean = rows.pivot(index="t", columns="trial", values=["x", "y"]).ffill()
                x, y = mean.x.mean(axis=1), mean.y.mean(axis=1)
                plots.draw_paths(axes, x, y, 1.5, color=colour, label=condition)
        for x in (-0.1, 0, 0.1):
            plots.draw_target(axes, 0.01, x)
        axes.set_title(f"{letter}  {model}".strip(), fontsize="medium")
        axes.label_outer()
    keys = {line.get_label(): line for line in grid[0, 0].lines}
    grid[0, 0].legend(keys.values(), keys, frameon=False, loc="lower left", fontsize="small")
    return figure


def _convergence(solver: FAS) -> plots.Figure:
    figure, ((errors, weights),) = plots.panels(1, 2, (9, 3.2))
    for name, agent in (("the paper's iteration", solver), ("policy iteration", FAS(solver.env))):
        errors.semilogy(np.arange(len(agent.errors)) + 1, agent.errors, "o-", label=name)
    errors.set(xlabel="iteration", ylabel="Bellman error (share of that at w = 0)")
    errors.legend(frameon=False)
    index = np.arange(len(solver.weights))
    for name, part in (("Gaussian", slice(None, -43)), ("quadratic", slice(-43, None))):
        weights.plot(index[part], solver.weights[part], ".", markersize=3, label=name)
    weights.set(xlabel="feature", ylabel="weight")
    weights.legend(frameon=False)
    return figure


def _mdp_claims(blocks: Blocks) -> Iterator[Claim]:
    aim = 20 * np.tan(np.radians(blocks.of("MDP", "two peaks").mean("initial_heading")))
    yield Claim(
        "Fig. 2b: with two peaks the MDP heads for the mean jump, as people do",
        "about 5 cm to the right",
        f"{aim:.1f} cm",
        abs(aim - 5) < 2,
        "the first heading meets the target line within 2 cm of the mean",
        "It anticipates, but by another amount.",
    )

    def anticipation(**options: float) -> list[float]:
        return [plots.CM * blocks.of("MDP", c, **options).mean("anticipation") for c in PEAKS]

    (two, three), (two_at_once, three_at_once) = anticipation(), anticipation(visual_delay=0)
    yield Claim(
        "Fig. 2b: with three peaks the MDP goes further right than with two, unlike people",
        "further right",
        f"{three_at_once:.1f} against {two_at_once:.1f} cm; but {three:.1f} against {two:.1f} cm, "
        "the people's order, with our default visual delay of 0.1 s",
        three_at_once > two_at_once,
        "a larger x at the time of the jump, with no visual delay, as the paper gives none",
        "The grid is too coarse.",
    )
    early, priced = (blocks.of(m, "early").mean("initial_heading") for m in list(MODELS)[:2])
    yield Claim(
        "The MDP cannot explain people's straight start when the jump is early",
        "cannot",
        f"starts {early:.0f}° to the right ({priced:z.0f}° with anticipation priced)",
        early > 5,
        "its first heading is over 5° from straight",
    )


def _fas_claims(blocks: Blocks) -> Iterator[Claim]:
    def both(model: str, measure: str) -> np.ndarray:
        return np.array([blocks.of(model, condition).mean(measure) for condition in PEAKS])

    def cm(lengths: np.ndarray) -> str:
        return "{:.1f} and {:.1f} cm".format(*plots.CM * lengths)

    unmixed, mixed = (both(m, "endpoint_error") for m in ("printed FAS, no mixing", "printed FAS"))
    yield Claim(
        "Fig. 2c: without the mixing term, FAS does not reach the target",
        "does not reach it",
        f"ends {cm(unmixed)} away",
        (unmixed > 0.01).all(),
        "the mean endpoint error exceeds the target's radius, with two peaks and with three",
    )
    yield Claim(
        "Fig. 2d: with it, the target is reached more closely",
        "more closely",
        f"ends {cm(mixed)} away, and hits {both('printed FAS', 'success').mean():.0%}",
        (mixed < unmixed).all(),
        "a smaller mean endpoint error than without, with two peaks and with three",
        "The hand settles between the target and the predicted jump, and a small variance "
        "weights the prediction more than an even blend does.",
    )
    ahead = both("printed FAS", "anticipation")
    yield Claim(
        "Fig. 2d: FAS moves towards the likely target before the jump",
        "anticipates",
        cm(ahead),
        (ahead > 0.005).all(),
        "over 0.5 cm to the right at the time of the jump",
    )


def _solver_claims(solver: FAS) -> Iterator[Claim]:
    yield Claim(
        "Fig. 3a: FAS converges on the second iteration",
        "2 iterations",
        f"{len(solver.errors)} iterations",
        len(solver.errors) <= 2,
        "the paper's iteration settles within two",
        "Eq. 30 lacks an absolute value, so as printed any decrease stops the loop.",
    )
    yield Claim(
        "FAS converges to a Bellman error of 2e-11",
        "2e-11",
        f"{solver.errors[-1]:.0e} of the error at w = 0",
        solver.errors[-1] < 2e-10,
        "within ten times that",
        "743 features do not fit the HJB equation that closely. The paper's scale is not given.",
    )
    gaussian, quadratic = (np.abs(part).max() for part in np.split(solver.weights, [-43]))
    yield Claim(
        "Fig. 3b: the quadratic weights dominate",
        "dominate",
        f"largest quadratic weight {quadratic:.2g}, largest Gaussian {gaussian:.2g}",
        quadratic > gaussian,
        "the largest weight is a quadratic's",
        "The comparison depends on how the features are scaled, which the paper does not say.",
    )
