"""A user's file as a table of samples in SI, like the one that a simulated run gives."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from motor_envs.lab.analysis import headers
from motor_envs.lab.analysis.sheets import read_cells
from motor_envs.lab.experiments.design import KINDS
from motor_envs.lab.measures.recordings import KEYS, REQUIRED
from motor_envs.lab.tables import pd
from motor_envs.physics import checks

# A typical trial beyond these is taken for a mistake in the units.
LONGEST_TRIAL, LONGEST_REACH = 60.0, 1.5  # s, m
MISMATCH = 3.0  # the most by which recorded speeds may differ from those of the positions


def read_samples(
    path: str | PathLike[str],
    columns: Mapping[str, str] | None = None,
    units: Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    blocks: Mapping[str, tuple[int, int]] | None = None,
    target: Sequence[float] | None = None,
) -> pd.DataFrame:
    """docs/analyze.md explains each argument."""
    named = {checks.spelt("quantity", k, headers.QUANTITIES): v for k, v in (columns or {}).items()}
    given = headers.parse_units([units] if isinstance(units, str) else units)
    cells = read_cells(Path(path), lambda row: len(headers.candidates(row, named)))
    places = headers.locate(list(cells), named)
    if len(cells) and headers.plain(cells.iloc[0, places["x"]]) in headers.UNITS["x"]:
        # A row of units under the header.
        cells = cells.iloc[1:].set_axis([f"{h} {u}" for h, u in cells.iloc[0].items()], axis=1)
    if cells.empty:
        raise ValueError(f"{path} has a header but no samples")
    text = {quantity: cells.iloc[:, place] for quantity, place in places.items()}
    samples = pd.DataFrame(
        _numbers({q: column for q, column in text.items() if q in headers.UNITS})
    )
    stated = {q: headers.unit_of(q, cells.columns[places[q]], given) for q in samples}
    _check_axes_agree(stated)
    samples *= [headers.UNITS[quantity].get(unit or "", 1.0) for quantity, unit in stated.items()]

    for label in text.keys() & {"subject", "trial", "block"}:
        samples[label] = _labels(text[label], samples.t.notna())
    if "kind" in text:
        samples["kind"] = _kinds(text["kind"], kinds or {})
    if blocks:
        samples["block"] = _blocks(samples.trial, blocks)
    if target is not None:
        samples["target_x"], samples["target_y"] = checks.array("target", target, (2,))
    trials = samples.groupby([key for key in KEYS if key in samples], observed=True)[
        ["t", "x", "y"]
    ]
    _check_plausible(samples, trials.max() - trials.min(), stated)
    if "vx" in samples or "vy" in samples:
        _check_velocities(samples, trials.diff())
    ignored = [name for place, name in enumerate(cells) if name and place not in places.values()]
    samples.attrs = {"ignored columns": ", ".join(ignored)}
    return samples


def _numbers(text: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    """Commas are decimal marks unless that is in doubt. Other text is a gap in its trial."""
    cells = pd.concat(text.values(), ignore_index=True)
    commas = cells[cells.str.contains(",", regex=False)]
    commas = commas[commas.str.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?")]
    if len(commas):
        points = cells.str.contains(r"\d\.\d").any()
        if points or commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+").all():
            raise ValueError(
                f"the comma in {commas.iloc[0]!r} could mark decimals or thousands: save the "
                "numbers with one decimal mark and no thousands separator"
            )
    numbers = {}
    for quantity, column in text.items():
        column = column.str.replace(",", ".").str.replace("−", "-")
        numeric = column.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
        words = column[~numeric]
        if len(negatives := words[words.str.fullmatch(r"\([\d.]+\)|[\d.]+-")]):
            raise ValueError(f"save negative numbers as -1.5, not as {negatives.iloc[0]!r}")
        column = column.where(numeric)
        numbers[quantity] = column.astype("float64[pyarrow]").astype(float)
        if quantity in REQUIRED and column.isna().all():
            example = text[quantity].iloc[0]
            raise ValueError(f"the column {column.name!r} holds no numbers, but {example!r}")
    return numbers


def _labels(text: pd.Series, timed: pd.Series) -> pd.Series:
    """Whole numbers if all are, however written (1, 1.0, 1,0); else the text."""
    if (blank := timed & (text == "")).any() and (text != "").any():
        raise ValueError(f"{blank.sum():,} samples have no {text.name!r}: fill that column down")
    labels = _tidy(text)
    whole = [re.fullmatch(r"(-?\d{1,15})([.,]0*)?", label) for label in labels.cat.categories]
    if not all(whole):
        return labels
    return np.array([int(match[1]) for match in whole if match])[labels.cat.codes]


def _tidy(text: pd.Series) -> pd.Series:
    """One spelling for words that look alike, less the apostrophe that keeps a formula as text."""
    spellings: dict[str, str] = {}
    tidied = {}
    for word in text.value_counts().index:  # the commonest letter case first
        plain = unicodedata.normalize("NFKC", word).removeprefix("'")
        tidied[word] = spellings.setdefault(plain.casefold(), plain)
    return text.astype("category").map(tidied).astype("category")


def _kinds(text: pd.Series, kinds: Mapping[str, str]) -> pd.Series:
    meanings = {"": "normal"} | {kind: kind for kind in KINDS}
    meanings |= {k.casefold(): checks.spelt("kind", kind, KINDS) for k, kind in kinds.items()}
    if unused := {k.casefold() for k in kinds} - {kind.casefold() for kind in text.unique()}:
        raise ValueError(f"--kinds names {unused.pop()!r}, which is not a kind in the file")
    return _tidy(text).map(lambda kind: meanings.get(kind.casefold(), kind))


def _blocks(trials: pd.Series, blocks: Mapping[str, tuple[int, int]]) -> pd.Categorical:
    if trials.dtype.kind != "i":
        raise ValueError("--blocks needs trials that are numbered")
    inside = np.array([trials.between(*span) for span in blocks.values()])
    if (stray := inside.sum(axis=0) != 1).any():
        raise ValueError(f"--blocks must put trial {trials[stray].iloc[0]} in exactly one block")
    return pd.Categorical.from_codes(inside.argmax(axis=0), list(blocks))


def _check_axes_agree(stated: Mapping[str, str | None]) -> None:
    """A length or speed with no unit beside one in cm or mm is unlikely to be in metres."""
    lengths = {q: unit for q, unit in stated.items() if q not in ("t", "fx", "fy")}
    scaled = [q for q, unit in lengths.items() if unit not in (None, "m", "m/s")]
    if scaled and (bare := [q for q, unit in lengths.items() if unit is None]):
        raise ValueError(
            f"{scaled[0]} is in {lengths[scaled[0]]}, but {', '.join(bare)} has no unit: "
            "give one with --units"
        )


def _check_plausible(
    samples: pd.DataFrame, spans: pd.DataFrame, stated: Mapping[str, str | None]
) -> None:
    seconds, metres = spans.t.median(), np.hypot(spans.x, spans.y).median()
    if stated["t"] is None and seconds > LONGEST_TRIAL:
        raise ValueError(f"a typical trial lasts {seconds:.0f} s: say --units ms, or s if it does")
    if "target_x" in samples:
        away = np.hypot(samples.target_x - samples.x, samples.target_y - samples.y).median()
        if away > 20 * metres > 0:
            raise ValueError(
                f"the target is {away:.3g} m away, but reaches span {metres:.2g} m: check its unit"
            )
    if stated["x"] is None and metres > LONGEST_REACH:
        raise ValueError(f"a typical reach spans {metres:.3g} m: say --units cm or mm, or m if so")


def _check_velocities(samples: pd.DataFrame, steps: pd.DataFrame) -> None:
    """Over its fastest samples, a velocity must add up to about the distance covered."""
    speeds = samples.filter(["vx", "vy"]).abs()
    sound = steps.t.between(0, 0.1) & (np.hypot(steps.x, steps.y) < LONGEST_REACH)
    fast = speeds.quantile(0.9)
    for name in fast.index[fast > fast.max() / 3]:  # an axis that hardly moves holds only noise
        chosen = sound & (speeds[name] >= fast[name])
        claimed = (speeds[name] * steps.t)[chosen].sum()
        covered = (np.sign(samples[name]) * steps[name[1]])[chosen].sum()
        if claimed > 0 and not claimed / MISMATCH < covered < claimed * MISMATCH:
            raise ValueError(
                f"{name[1]} changes at {covered / claimed:.2g} times the rate that {name} gives: "
                f"check their units and signs, or rename {name} to have it derived"
            )
