"""The folder that a command writes to: never over old results unasked, never half a file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

RESULTS = Path("results")


def unused_folder(name: str) -> Path:
    """results/NAME, or the first of results/NAME-2, -3, ... that is not there."""
    candidates = (RESULTS / (name if i == 1 else f"{name}-{i}") for i in count(1))
    return next(folder for folder in candidates if not folder.exists())


def claim(folder: str | PathLike[str], names: Iterable[str], overwrite: bool = False) -> Path:
    """Check, before any long work, that files of these names can go into `folder`."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and the results need a folder")
    for name in names:
        if (folder / name).exists() and not overwrite:
            raise FileExistsError(
                f"{folder / name} exists: choose another --out, or pass --overwrite"
            )
    return folder


@contextmanager
def drafting(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        yield Path(scratch)
        drafts = sorted(Path(scratch).iterdir())
        claim(folder, [draft.name for draft in drafts], overwrite)
        for draft in drafts:
            draft.replace(folder / draft.name)
