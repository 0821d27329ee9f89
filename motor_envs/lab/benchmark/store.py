"""A benchmark's folder: its settings, and each finished run under a digest of all that made it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from motor_envs.lab import output
from motor_envs.lab.benchmark.training import Run

VERSION = 1
SETTINGS = "settings.json"


def digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class Store:
    def __init__(self, folder: Path, settings: Mapping[str, Any], overwrite: bool) -> None:
        """Take the folder for a benchmark of these settings, unless it holds another's."""
        self._runs = folder / "runs"
        if (folder / SETTINGS).exists() and not overwrite:
            earlier = _read(folder / SETTINGS)
            if changed := [name for name in settings if earlier.get(name) != settings[name]]:
                raise FileExistsError(
                    f"{folder} holds a benchmark with other {', '.join(changed)}: choose another "
                    "--out, or pass --overwrite, which reuses only the runs that still apply"
                )
        _write(folder / SETTINGS, settings)

    def find(self, run: Run) -> dict[str, Any] | None:
        return _read(self._path(run)) if self._path(run).exists() else None

    def keep(self, run: Run, result: Mapping[str, Any]) -> None:
        _write(self._path(run), result)

    def _path(self, run: Run) -> Path:
        return self._runs / f"{digest(run)}.json"


def _write(path: Path, values: Mapping[str, Any]) -> None:
    with output.drafting(path.parent, overwrite=True) as draft:
        (draft / path.name).write_text(json.dumps({"format": VERSION, "values": values}))


def _read(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        version, values = saved["format"], saved["values"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged or not a benchmark's: move it away") from None
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}: upgrade motor-envs to open it")
    return values
