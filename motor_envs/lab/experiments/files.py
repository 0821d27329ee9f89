"""Find and read an experiment's file, and say on which line a mistake is."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from motor_envs import env_ids
from motor_envs.lab.experiments.design import Experiment, Mistake
from motor_envs.physics import checks

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}
MAX_BYTES = 1_000_000
PRACTICE_TRIALS = 30

Source = Experiment | Mapping[str, Any] | str | PathLike[str]


def load(source: Source) -> Experiment:
    """An experiment from a TOML file, a built-in name, or a dict laid out as the file is.

    An env's id stands for one block of practice on that env.
    """
    if isinstance(source, Experiment):
        return source
    if isinstance(source, Mapping):
        return Experiment.from_mapping(source)
    path = Path(source)
    if not path.is_file():
        if (
            str(source).lower().startswith(tuple(id.lower().split("-")[0] for id in env_ids()))
            and not path.suffix
        ):
            block = {"name": "practice", "trials": PRACTICE_TRIALS}
            return Experiment.from_mapping({"env": source, "block": [block]}, title=str(source))
        if path.suffix or len(path.parts) > 1:
            raise FileNotFoundError(f"there is no experiment file {path}")
        path = BUILT_IN[checks.spelt("experiment", str(source), BUILT_IN)]
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, too large for an experiment")
    try:
        text = path.read_text("utf-8-sig")
        return Experiment.from_mapping(tomllib.loads(text), title=path.stem)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    except Mistake as mistake:
        raise ValueError(f"{path}, line {_line_of(mistake, text)}: {mistake}") from None


def _line_of(mistake: Mistake, text: str) -> int:
    """The line, in the mistake's table, of the key that it names first; else the table's header."""
    table: str | int | None = None
    blocks, header = 0, 1
    mentions = []
    for number, line in enumerate(text.splitlines(), start=1):
        if found := re.match(r"\s*\[+\s*([A-Za-z_]\w*)\s*\]", line):
            blocks += found[1].lower() == "block"
            table = blocks if found[1].lower() == "block" else found[1].lower()
            header = number if table == mistake.table else header
        elif table != mistake.table or not (found := re.match(r"\s*([\w-]+)\s*[=.]", line)):
            continue
        named = re.search(rf"\b{found[1]}\b", mistake.cause.split("(valid")[0], re.IGNORECASE)
        if named and (table == mistake.table or mistake.table is None):
            mentions.append((named.start(), number))
    return min(mentions)[1] if mentions else header
