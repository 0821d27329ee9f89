"""Write tables as CSV files."""

from pathlib import Path
from typing import Any

from motor_envs.extras import needs

with needs("lab"):
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

# A spreadsheet runs a cell that begins with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Numbers keep all their digits. Text that looks like a formula gets a leading apostrophe."""
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: words[name].astype("category").map(_as_text) for name in words})
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), path)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
