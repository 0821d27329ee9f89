"""One self-contained HTML page of text, tables and figures. All text in it is escaped."""

import base64
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

from motor_envs.extras import needs
from motor_envs.lab import plots

with needs("lab"):
    import jinja2
    import pandas as pd

FILE = "report.html"
LIBRARIES = ("motor-envs", "gymnasium", "numpy", "scipy", "numba", "stable-baselines3", "torch")


class Picture(NamedTuple):
    name: str  # of its file, without the suffix
    figure: plots.Figure
    caption: str


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Picture | pd.DataFrame]  # a string is a paragraph


def write(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    settings: Mapping[str, Any],
    figure_format: str = "png",
) -> None:
    """Write report.html, and each of its figures as a file beside it."""
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        sections=[
            (section.title, [_shown(part, folder, figure_format) for part in section.parts])
            for section in sections
        ],
        settings={**settings, **versions()},
    )
    (folder / FILE).write_text(page, "utf-8")


def versions() -> dict[str, str]:
    found = (d for name in LIBRARIES for d in metadata.distributions(name=name))
    return {"python": platform.python_version()} | {d.name: d.version for d in found}


def _shown(part: str | Picture | pd.DataFrame, folder: Path, figure_format: str) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, Picture):
        path = folder / f"{part.name}.{figure_format}"
        plots.save(part.figure, path)
        kind = "svg+xml" if figure_format == "svg" else figure_format
        data = base64.b64encode(path.read_bytes()).decode()
        return {"image": f"data:image/{kind};base64,{data}", "caption": part.caption}
    return {"header": list(part.columns), "rows": part.astype(object).map(_cell).to_numpy()}


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)
