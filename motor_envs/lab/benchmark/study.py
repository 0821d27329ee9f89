"""Plan a benchmark's runs, do those that are not yet stored, and write the results."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import motor_envs
from motor_envs.interfaces.registration import find_id, task_for
from motor_envs.lab import catalog, output, report, tables, workers
from motor_envs.lab.benchmark import summary
from motor_envs.lab.benchmark.store import SETTINGS, Store, digest
from motor_envs.lab.benchmark.training import Run, perform
from motor_envs.lab.tables import pd
from motor_envs.physics import checks

DEFAULT_AGENTS = ("lqr", "olspi", "mdp", "fas", "ppo", "sac", "td3")
FILES = ("results.csv", "curves.csv", "summary.csv", report.FILE)
COLUMNS = ("env", "agent", "seed", "steps", "cost", "regret", "success", "seconds")
SCORING_TRIALS = 16_384
QUICK_SHARE = 0.05  # of each budget, and of the scoring trials
MAX_RUNS = 100_000


class Benchmark(NamedTuple):
    folder: Path
    results: pd.DataFrame  # a row for each run
    summary: pd.DataFrame  # a row for each env, noise and agent
    failures: pd.DataFrame


def benchmark(
    envs: Iterable[str] | None = None,
    agents: Iterable[catalog.Choice] | None = None,
    seeds: int = 5,
    out: str | PathLike[str] | None = None,
    *,
    noise: float | Sequence[float] = 1,
    steps: int | None = None,
    seed: int = 0,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: Callable[[int, int], Any] = lambda done, total: None,
) -> Benchmark:
    """Train and score each agent on each env that it suits; docs/benchmark.md has the method."""
    if isinstance(envs, str) or isinstance(agents, str):
        raise TypeError("envs and agents are lists, even of one")
    makers = catalog.distinct(DEFAULT_AGENTS if agents is None else agents)
    settings: dict[str, Any] = {
        "envs": list(dict.fromkeys(map(find_id, motor_envs.env_ids() if envs is None else envs))),
        "agents": [maker.name for maker in makers],
        "noise": sorted({checks.number("noise", factor, 0, 100) for factor in np.ravel(noise)}),
        "seeds": checks.whole("seeds", seeds, 1, 1000),
        "seed": checks.whole("seed", seed, 0),
        "steps": None if steps is None else checks.whole("steps", steps, 1, 10**10),
        "quick": quick,
        "agent code": {maker.name: digest(maker.source()) for maker in makers},
        "versions": report.versions(),
    }
    runs = _plan(settings, makers)
    jobs = workers.cores() if jobs is None else checks.whole("jobs", jobs, 1, 1024)
    # The default folder depends on the settings alone, so that the same command resumes.
    folder = output.RESULTS / f"benchmark-{digest(settings)[:8]}" if out is None else Path(out)
    output.claim(folder, FILES, overwrite or (folder / SETTINGS).exists())
    store = Store(folder, settings, overwrite)

    errors = _perform_missing(runs, store, jobs, scheduler, on_progress)
    failures = pd.DataFrame([run.label | {"error": error} for run, error in errors.items()])
    rows = [row for run in runs if (row := store.find(run))]
    if not rows:
        raise ValueError(f"every run failed; the first with {next(iter(errors.values()))}")
    return _write(folder, pd.DataFrame(rows), failures, settings)


def _plan(settings: dict[str, Any], makers: Sequence[catalog.Maker]) -> list[Run]:
    share = QUICK_SHARE if settings["quick"] else 1.0
    trials = round(share * SCORING_TRIALS)
    cells = []
    for env, maker in itertools.product(settings["envs"], makers):
        task = task_for(env, {})
        if maker.suits(task):
            code = digest((settings["agent code"][maker.name], settings["versions"]))
            rest = (settings["seed"], settings["steps"], share, trials, code, maker.pickled())
            factors = settings["noise"] if "noise" in task.keywords else [1.0]
            cells += [(env, factor, maker.name, rest) for factor in factors]
    if not cells:
        raise ValueError("none of these agents can do any of these envs: see `motor-envs list`")
    checks.whole("the number of runs", len(cells) * settings["seeds"], 1, MAX_RUNS)
    return [
        Run(env, factor, name, seed, *rest)
        for env, factor, name, rest in cells
        for seed in range(settings["seeds"])
    ]


def _perform_missing(
    runs: list[Run],
    store: Store,
    jobs: int,
    scheduler: str | None,
    on_progress: Callable[[int, int], Any],
) -> dict[Run, str]:
    """Store each run as it finishes, and return what went wrong with the others."""
    missing = sorted((run for run in runs if store.find(run) is None), key=lambda run: run.seed)
    done, errors = len(runs) - len(missing), {}
    on_progress(done, len(runs))
    finishing = (
        workers.on_cluster(perform, missing, scheduler)
        if scheduler and missing
        else workers.locally(perform, missing, jobs)
    )
    with closing(finishing):
        for run, future in finishing:
            try:
                result = future.result()
            except (Exception, SystemExit) as error:
                errors[run] = f"{type(error).__name__}: {' '.join(str(error).split())}"
            else:
                store.keep(run, result)
            done += 1
            on_progress(done, len(runs))
    return errors


def _write(
    folder: Path, rows: pd.DataFrame, failures: pd.DataFrame, settings: dict[str, Any]
) -> Benchmark:
    points = rows[["env", "agent", "seed", "noise", "curve"]].explode("curve", ignore_index=True)
    curves = points.join(pd.DataFrame(points.pop("curve").tolist(), columns=["steps", "regret"]))
    results = rows[list(dict.fromkeys([*COLUMNS, *rows]))].drop(columns="curve")
    results = results.astype({"steps_to_5_percent": "Int64"})
    overview = summary.table(results)
    shown = {name: value for name, value in settings.items() if name != "versions"}
    with output.drafting(folder, overwrite=True) as draft:
        for name, table in zip(FILES, (results, curves, overview), strict=False):
            tables.write_csv(table, draft / name)
        report.write(
            draft, "motor-envs benchmark", summary.sections(overview, curves, failures), shown
        )
    return Benchmark(folder, results, overview, failures)
