"""Run every part of the reproduction, and write one report."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from operator import call
from os import PathLike
from typing import Any

from motor_envs.lab import output, report, tables, workers
from motor_envs.lab.papers import pang, pang_integrator, simpkins
from motor_envs.lab.papers.claims import Findings
from motor_envs.lab.people import scorecard
from motor_envs.lab.tables import pd
from motor_envs.physics import checks

FILES = ("claims.csv", "scorecard.csv", report.FILE)
FORMATS = ("png", "svg")
# In the order of the report.
PAPERS = (pang_integrator.study, pang.study, pang.single_reaches, simpkins.study)


def reproduce(
    out: str | PathLike[str],
    seed: int = 0,
    quick: bool = False,
    figure_format: str = "png",
    overwrite: bool = False,
    on_progress: Callable[[int, int], Any] = lambda done, total: None,
) -> pd.DataFrame:
    """Returns the table of claims."""
    figure_format = checks.spelt("figure format", figure_format, FORMATS)
    folder = output.claim(out, FILES, overwrite)
    jobs = {part: partial(part, seed=seed, quick=quick) for part in (*PAPERS, scorecard.scorecard)}
    longest_first = sorted(jobs.values(), key=lambda job: job.func is not pang.study)
    done: dict[Any, Any] = {}
    on_progress(0, len(jobs))
    with closing(workers.locally(call, longest_first, workers.cores())) as finishing:
        for job, future in finishing:
            done[job.func] = future.result()
            on_progress(len(done), len(jobs))

    findings: list[Findings] = [done[part] for part in PAPERS]
    claims = pd.DataFrame(
        {"paper": found.paper, **claim._asdict()} for found in findings for claim in found.claims
    ).astype({"holds": bool})
    claims["reason"] = claims.reason.mask(claims.holds, "")
    verdict = (
        f"{claims.holds.sum()} of {len(claims)} claims hold. Each rule is fixed in the source, and "
        "is the same for every seed. Claims that fail are shown with the reason."
    )
    sections = [
        report.Section("Claims", [verdict + " This quick run took few samples." * quick, claims]),
        *(section for found in findings for section in found.sections),
        scorecard.section(done[scorecard.scorecard]),
    ]
    with output.drafting(folder, overwrite) as draft:
        tables.write_csv(claims, draft / "claims.csv")
        tables.write_csv(done[scorecard.scorecard], draft / "scorecard.csv")
        settings = {"seed": seed, "quick": quick}
        report.write(
            draft, "Two papers, reproduced from samples", sections, settings, figure_format
        )
    return claims
