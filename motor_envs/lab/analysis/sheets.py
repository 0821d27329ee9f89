"""The cells of a CSV file or a workbook, as text, from its header on."""

from collections.abc import Callable, Sequence
from pathlib import Path

from motor_envs.extras import needs

with needs("lab"):
    import duckdb
    import pandas as pd
    from python_calamine import CalamineError

MAX_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
HEADER_WITHIN = 50  # rows


def read_cells(path: Path, likeness: Callable[[Sequence[str]], int]) -> pd.DataFrame:
    """The header is the early row with the greatest `likeness`. Empty rows are left out."""
    workbook = path.suffix.lower() in WORKBOOKS
    if path.stat().st_size > (limit := MAX_WORKBOOK_BYTES if workbook else MAX_BYTES):
        raise ValueError(f"{path} is over the limit of {limit // 10**6:,} MB: split it by subject")
    sheets = _workbook(path) if workbook else {"": _text(path)}
    found = {}
    for name, cells in sheets.items():
        cells = cells.astype("string").apply(lambda column: column.str.strip()).fillna("")
        cells = cells[(cells != "").any(axis=1)]
        scores = [likeness(row) for row in cells.head(HEADER_WITHIN).to_numpy().tolist()]
        if scores:
            found[name] = max(scores), cells.iloc[scores.index(max(scores)) :]
    if not found:
        raise ValueError(f"{path} is empty")
    best = max(score for score, _ in found.values())
    names = [name for name, (score, _) in found.items() if score == best]
    if len(names) > 1 and best:
        raise ValueError(f"{path} has samples on several sheets ({', '.join(names)}): keep one")
    cells = found[names[0]][1]
    repeats_header = (cells == cells.iloc[0]).all(axis=1)  # as where files were joined
    if (cells.isin(set(cells.iloc[0])) & (cells != "")).sum(axis=1)[~repeats_header].ge(4).any():
        raise ValueError(f"{path} joins tables whose columns differ: give them all one header")
    return cells[~repeats_header].set_axis(cells.iloc[0].tolist(), axis=1)


def _workbook(path: Path) -> dict[str, pd.DataFrame]:
    try:
        return pd.read_excel(path, None, header=None, dtype=str, engine="calamine", na_filter=False)
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from None


def _text(path: Path) -> pd.DataFrame:
    """DuckDB finds the separator and the line ends. An open file is no glob or URL."""
    try:
        with duckdb.connect() as database, path.open(encoding="utf-8-sig") as file:
            table = database.read_csv(
                file,
                header=False,
                all_varchar=True,
                null_padding=True,
                parallel=False,
                quotechar='"',  # it would guess from the first rows, which may have none
                escapechar='"',
            )
            return table.to_arrow_table().to_pandas()
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{path} cannot be read; save it as CSV UTF-8 or xlsx ({cause})") from None
