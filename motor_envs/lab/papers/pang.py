"""The arm-reaching results of Pang, Cui & Jiang 2022."""

import numpy as np

from motor_envs.lab import plots
from motor_envs.lab.experiments.run import run
from motor_envs.lab.papers import pang_fitts, pang_learning, pang_reaches, pang_theory
from motor_envs.lab.papers.claims import Claim, Findings
from motor_envs.lab.papers.pang_printed import PAPER
from motor_envs.lab.report import Picture, Section
from motor_envs.lab.seeds import base_seed

METHOD = (
    "The paper perturbed exact moments. Here Algorithm 3 learns from sampled reaches, an ensemble "
    "of 5 s runs for each of 30 iterations, with commands held for 2 ms. The gains of the first "
    "seed, in SI:"
)


def study(seed: int, quick: bool) -> Findings:
    courses = pang_learning.learn(seed, quick)
    sections = [Section("Pang et al.: the gains", [METHOD, pang_learning.gain_table(courses)])]
    claims = [*pang_theory.claims(seed), *pang_learning.claims(courses, seed)]
    for field, title, numbers, judge in (
        ("VF", "velocity", (2, 3, 4, 5), pang_reaches.velocity_field_claims),
        ("DF", "divergent", (6, 7, 8, 9), pang_reaches.divergent_field_claims),
    ):
        states = pang_reaches.reaches(courses, field, 4 if quick else 20, seed)
        pictures = pang_reaches.figures(states, courses, field, numbers[:3])
        pictures.append(pang_learning.estimation_figure(courses, field, numbers[3]))
        sections.append(Section(f"Pang et al.: the {title} field", pictures))
        claims += judge(states, courses)
    fitts, laws = pang_fitts.study(courses, 20 if quick else 200, base_seed(seed, "Fitts"))
    return Findings(PAPER, [*sections, fitts], claims + laws)


def single_reaches(seed: int, quick: bool) -> Findings:
    """The paper's two experiments with the default O-LSPI, which has one reach for each update."""
    figure, grid = plots.panels(1, 2, (10, 3.4), sharey=True)
    claims = []
    for axes, field in zip(grid[0], ("VF", "DF"), strict=True):
        trials = run(f"pang-{field}", "olspi", seed, subjects=3 if quick else 20).trials
        size = plots.CM * trials.max_lateral_error.abs()
        low, middle, high = (
            size.groupby(trials.trial).quantile([0.25, 0.5, 0.75]).unstack().T.to_numpy()
        )
        numbers = np.arange(len(middle)) + 1
        exposed = trials.trial[trials.block == "exposure"].unique()
        axes.axvspan(exposed.min() - 0.5, exposed.max() + 0.5, color="0.93")
        axes.plot(numbers, middle, ".-")
        axes.fill_between(numbers, low, high, alpha=0.25, linewidth=0)
        axes.set(title=field, xlabel="trial", ylabel="largest lateral error (cm)", ylim=(0, None))
        first, last = middle[exposed.min() - 1], middle[exposed[-5:] - 1].mean()
        claims.append(
            Claim(
                f"One reach for each trial is enough to adapt to the {field} (our estimator)",
                "adapts in 30 trials",
                f"lateral error falls from {first:.1f} to {last:.1f} cm",
                last < first / 2,
                "trials 31 to 35 in the field err under half as much as the first",
            )
        )
    caption = (
        "Default O-LSPI, told nothing of the field (shaded): median and quartiles of subjects."
    )
    picture = Picture("pang-single-reaches", figure, caption)
    return Findings(
        PAPER, [Section("Pang et al.: learning from single reaches", [picture])], claims
    )
