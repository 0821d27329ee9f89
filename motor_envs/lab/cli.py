"""The `motor-envs` command. Each command imports what it needs, so that `--help` is quick."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from motor_envs.lab import cli_values as parse
from motor_envs.lab.output import unused_folder

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Out = Annotated[
    Path | None, typer.Option(help="Folder for the results.", show_default="a new one in results/")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results already in --out.")]
Quick = Annotated[bool, typer.Option("--quick", help="Take fewer samples, for a first look.")]
ExperimentName = Annotated[
    str, typer.Argument(help="A TOML file, or an experiment or env from `list`.")
]
AgentName = Annotated[
    str | None,
    typer.Option(
        help="A name from `list`, a saved agent, or module:Class.", show_default="olspi or fas"
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the agent; may be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="One seed gives one result.")]


@app.callback()
def motor_envs() -> None:
    """Human reaching under control-dependent noise: envs, agents and experiments."""


@app.command()
def demo(
    out: Out = None, seed: Seed = 0, quick: Quick = False, overwrite: Overwrite = False
) -> None:
    """Train O-LSPI and PPO on ArmReach-VF, and compare them with the optimum."""
    from motor_envs.lab.demo import demo

    demo(out or unused_folder("demo"), seed, quick, overwrite)


@app.command("list")
def list_() -> None:
    """Show the envs, the agents and the built-in experiments."""
    from motor_envs import env_ids
    from motor_envs.lab import catalog, terminal
    from motor_envs.lab.experiments.files import BUILT_IN, load

    terminal.print_table(["env"], [[id] for id in env_ids()])
    agents = [(name, entry.only or "any", entry.about) for name, entry in catalog.AGENTS.items()]
    terminal.print_table(["agent", "task", ""], agents, names=3)
    terminal.print_table(["experiment", ""], [(n, load(n).title) for n in BUILT_IN], names=2)


@app.command()
def run(
    experiment: ExperimentName,
    agent: AgentName = None,
    settings: Settings = None,
    subjects: Annotated[int | None, typer.Option(help="Instead of the file's number.")] = None,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Run an agent through an experiment, and write tables and a report."""
    from motor_envs.lab import output, terminal
    from motor_envs.lab.experiments import load, results
    from motor_envs.lab.experiments.run import run

    design = load(experiment).with_subjects(subjects)
    folder = output.claim(out or unused_folder(Path(experiment).stem), results.FILES, overwrite)
    with terminal.counting("Subjects") as show:
        done = run(design, agent, seed, None, show, **parse.settings(settings))
    done.write(folder, overwrite)
    print(f"Wrote {', '.join(results.FILES)} to {folder}")


@app.command()
def reproduce(
    out: Out = None,
    figures: Annotated[str, typer.Option(help="png or svg.")] = "png",
    seed: Seed = 0,
    quick: Quick = False,
    overwrite: Overwrite = False,
) -> None:
    """Simulate both papers' results again, test their claims, and score agents against people."""
    from motor_envs.lab import terminal
    from motor_envs.lab.papers.reproduce import reproduce

    folder = out or unused_folder("reproduce")
    with terminal.counting("Parts") as show:
        claims = reproduce(folder, seed, quick, figures, overwrite, show)
    failed = claims[~claims.holds]
    terminal.print_table(["does not hold", "measured"], failed[["claim", "measured"]].to_numpy(), 2)
    print(f"{claims.holds.sum()} of {len(claims)} claims hold. Report: {folder / 'report.html'}")


@app.command()
def benchmark(
    envs: Annotated[str | None, typer.Option(help="Comma-separated.", show_default="all")] = None,
    agents: Annotated[
        str | None,
        typer.Option(help="Comma-separated names or module:Class.", show_default="the main ones"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="How many runs of each.")] = 5,
    noise: Annotated[str, typer.Option(help="Multiples of ArmReach's noise, as 0,1,2.")] = "1",
    steps: Annotated[
        int | None, typer.Option(help="One budget for all.", show_default="each agent's own")
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Processes.", show_default="all cores")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Address of a Dask scheduler.")] = None,
    seed: Seed = 0,
    out: Out = None,
    quick: Quick = False,
    overwrite: Overwrite = False,
) -> None:
    """Measure each agent's regret and the samples that it takes. Repeat the command to resume."""
    from motor_envs.lab import terminal
    from motor_envs.lab.benchmark import benchmark, summary

    with terminal.counting("Runs") as show:
        done = benchmark(
            None if envs is None else parse.items(envs),
            None if agents is None else parse.items(agents),
            seeds,
            out,
            noise=parse.numbers("--noise", noise),
            steps=steps,
            seed=seed,
            quick=quick,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            on_progress=show,
        )
    shown = summary.readable(done.summary, intervals=False)
    terminal.print_table(list(shown), shown.to_numpy(), names=2)
    print(f"Wrote results.csv and report.html to {done.folder}")
    if len(done.failures):
        lines = (
            f"  {f.agent} on {f.env}, seed {f.seed}: {f.error}" for f in done.failures.itertuples()
        )
        sys.exit("\n".join(["These runs failed:", *lines]))


@app.command()
def watch(
    experiment: ExperimentName = "pang-vf",
    agent: Annotated[
        list[str] | None,
        typer.Option(help="As for `run`. Several go side by side.", show_default="olspi or fas"),
    ] = None,
    trials: Annotated[
        str | None, typer.Option(help="Those to show, as 1,31-35.", show_default="all")
    ] = None,
    speed: Annotated[float, typer.Option(help="Under 1 is slow motion.")] = 1.0,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="A .gif or .mp4, instead of a window.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Watch agents learn or go through an experiment, live or as a video."""
    from motor_envs.lab import catalog
    from motor_envs.lab.experiments import load
    from motor_envs.lab.live.watch import watch

    design = load(experiment)
    names = parse.items(agent) or [catalog.default_for(design.task)]
    shown = parse.trial_numbers(trials, design.trials)
    watch(design, [catalog.maker(name) for name in names], seed, shown, speed, out, overwrite)
    if out:
        print(f"Wrote {out}")


@app.command()
def play(
    experiment: ExperimentName = "pang-vf",
    stiffness: Annotated[float, typer.Option(help="Of the mouse's spring, in N/m.")] = 250.0,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Do an experiment yourself, with the mouse. The tables are written after every trial."""
    from motor_envs.lab.experiments import load
    from motor_envs.lab.live.play import play

    folder = out or unused_folder(f"play-{Path(experiment).stem}")
    trials = play(load(experiment), folder, seed, stiffness, overwrite)
    print(f"Wrote {trials} trials to {folder}" if trials else "No trial was finished")


@app.command()
def analyze(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx table with trial, t, x and y.")],
    columns: Annotated[
        list[str] | None, typer.Option(help="The file's names for ours, as trial=pair,fx=force.")
    ] = None,
    units: Annotated[
        list[str] | None,
        typer.Option(help="As cm,ms or x=mm,y=mm. Headings such as x_cm need none."),
    ] = None,
    kinds: Annotated[
        list[str] | None, typer.Option(help="The file's names for kinds of trial, as FC=clamp.")
    ] = None,
    blocks: Annotated[
        list[str] | None, typer.Option(help="Blocks by trial number, as baseline=1-5,field=6-31.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="The target's x,y in metres, if the file has none.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(help="The field's viscosity by rows, as 0,15,-15,0, for force compensation."),
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Put recorded reaches through the same measures and report as a simulated run."""
    from motor_envs.lab import output
    from motor_envs.lab.analysis import read_samples
    from motor_envs.lab.analysis.analyze import FILES, analyze

    folder = output.claim(out or unused_folder(file.stem), FILES, overwrite)
    reading: dict[str, Any] = {
        "columns": parse.pairs("--columns", parse.items(columns)),
        "units": parse.items(units),
        "kinds": parse.pairs("--kinds", parse.items(kinds)),
        "blocks": {
            k: parse.span(v) for k, v in parse.pairs("--blocks", parse.items(blocks)).items()
        },
        "target": parse.numbers("--target", target) or None,
    }
    given = {"field": parse.viscous_field("--field", field)} if field else {}
    samples = read_samples(file, **reading)
    notes = {name: value for name, value in samples.attrs.items() if value}
    settings = {"file": file.name} | {name: value for name, value in reading.items() if value}
    trials = analyze(samples, folder, file.name, settings | given | notes, overwrite, **given)
    print(f"Measured {trials.problem.isna().sum():,} of {len(trials):,} trials. Results: {folder}")
    for problem, count in trials.problem.value_counts().items():
        print(f"  {count:,} unusable ({problem}), named in trials.csv and the report")
    for note, count in trials.note.value_counts().items():
        print(f"  {count:,} noted ({note})")
    for name, value in notes.items():
        print(f"  {name}: {value}")


def main() -> None:
    """Run a command. A user's mistake gets one line; MOTOR_ENVS_DEBUG=1 gives the traceback."""
    sys.path.append(str(Path.cwd()))  # for module:Class, and the modules of users' envs
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("MOTOR_ENVS_DEBUG"):
            raise
        sys.exit(f"Error: {error or type(error).__name__}")
