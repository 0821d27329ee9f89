"""The file that an agent is saved in: a NumPy .npz of arrays and one JSON header, no pickle."""

import json
import tokenize
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

FORMAT = "motor-envs agent"
VERSION = 1
# What a changed byte can make zipfile, NumPy or json raise.
DAMAGE = (
    zipfile.BadZipFile,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    RuntimeError,
    OSError,
    SyntaxError,
    tokenize.TokenError,
)


def write(path: str | PathLike[str], kind: str, values: dict[str, Any], overwrite: bool) -> None:
    """Save an agent of class `kind`. The file appears whole or not at all."""
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    plain = {name: value for name, value in values.items() if name not in arrays}
    header = {"format": FORMAT, "version": VERSION, "agent": kind, "values": plain}
    with drafting(path, overwrite, "agent.npz") as draft:
        text = json.dumps(header, default=np.generic.item)
        np.savez(draft, allow_pickle=False, header=text, **arrays)


@contextmanager
def drafting(path: str | PathLike[str], overwrite: bool, name: str) -> Iterator[Path]:
    """A scratch file of this name, which becomes `path` once it is written whole."""
    path = Path(path)
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists: choose another path, or pass overwrite=True")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        yield Path(folder, name)
        Path(folder, name).replace(path)


def read(path: str | PathLike[str], kind: str, names: Iterable[str]) -> dict[str, Any]:
    """The values `names` of a saved agent of class `kind`."""
    saved_kind, values = read_any(path)
    if saved_kind != kind:
        raise ValueError(f"{path} holds an agent of class {saved_kind}, not {kind}")
    if missing := [name for name in names if name not in values]:
        raise ValueError(f"{path} is damaged: it lacks {', '.join(missing)}")
    return values


def read_any(path: str | PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The class name and values of a saved agent."""
    with Path(path).open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file))
            header = json.loads(arrays.pop("header").item())
            if header["format"] != FORMAT:
                raise ValueError(header["format"])
            version, kind, plain = header["version"], header["agent"], header["values"]
        except DAMAGE as error:
            raise ValueError(f"{path} is not a saved agent, or is cut short") from error
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}: upgrade motor-envs to open it")
    return kind, plain | arrays
