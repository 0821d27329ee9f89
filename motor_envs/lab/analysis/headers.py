"""Which column of a file is which quantity, and in what unit."""

import re
from collections.abc import Mapping, Sequence

from motor_envs.lab.measures.recordings import KEYS, REQUIRED
from motor_envs.physics import checks

_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_SPEEDS = {f"{unit}/s": size for unit, size in _LENGTHS.items()}
_FORCES = {"N": 1.0, "mN": 0.001}
UNITS = {
    "t": {"s": 1.0, "ms": 0.001},
    **dict.fromkeys(("x", "y", "target_x", "target_y"), _LENGTHS),
    **dict.fromkeys(("vx", "vy"), _SPEEDS),
    **dict.fromkeys(("fx", "fy"), _FORCES),
}
QUANTITIES = (*KEYS, *UNITS)
_ALSO = {
    "t": ("time",),
    "target_x": ("tx", "targetx"),
    "target_y": ("ty", "targety"),
    "subject": ("participant", "subj", "subject_id", "participant_id"),
}


def plain(name: str) -> str:
    """Lower case, with one underscore for any punctuation: "Vy (cm/s)" gives "vy_cm_s"."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def candidates(header: Sequence[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """The places in `header` that could hold each quantity. `columns` names some outright."""
    cells, found = [plain(cell) for cell in header], {}
    taken = set(map(plain, columns.values()))
    for quantity in QUANTITIES:
        if quantity in columns:
            names = {plain(columns[quantity])}
        else:
            endings = ["", *(f"_{plain(unit)}" for unit in UNITS.get(quantity, ()))]
            stems = (quantity, *_ALSO.get(quantity, ()))
            names = {stem + ending for stem in stems for ending in endings} - taken
        if places := [place for place, cell in enumerate(cells) if cell in names]:
            found[quantity] = places
    return found


def locate(header: Sequence[str], columns: Mapping[str, str]) -> dict[str, int]:
    found = candidates(header, columns)
    target = ("target_x", "target_y") if {"target_x", "target_y"} & found.keys() else ()
    for quantity in (*columns, *REQUIRED, *target):
        if quantity not in found:
            raise ValueError(
                f"no column {columns.get(quantity, quantity)!r} among {', '.join(header)[:300]}: "
                f"name it with --columns {quantity}=NAME"
            )
    for quantity, places in found.items():
        if len(places) > 1:
            rivals = " and ".join(repr(header[place]) for place in places)
            raise ValueError(f"{rivals} could both be {quantity}: choose with --columns, or rename")
    return {quantity: place for quantity, (place,) in found.items()}


def parse_units(units: Sequence[str]) -> dict[str, str]:
    """From "x=cm", or from "cm" or "ms" alone, which holds for every length and speed or time."""
    parsed: dict[str, str] = {}
    for item in sorted(units, key=lambda item: "=" in item):
        name, _, unit = (part.strip() for part in item.rpartition("="))
        if name:
            quantity = checks.spelt("quantity", name, UNITS)
            parsed[quantity] = checks.spelt(f"unit of {quantity}", unit, UNITS[quantity])
            continue
        unit = checks.spelt("unit", unit, [unit for sizes in UNITS.values() for unit in sizes])
        for quantity, sizes in UNITS.items():
            if fitting := sizes.keys() & {unit, f"{unit}/s"}:
                parsed[quantity] = fitting.pop()
    return parsed


def unit_of(quantity: str, heading: str, units: Mapping[str, str]) -> str | None:
    """As the heading ends, or as given."""
    written = [unit for unit in UNITS[quantity] if plain(heading).endswith(f"_{plain(unit)}")]
    if written and units.get(quantity, written[0]) != written[0]:
        raise ValueError(f"the column {heading!r} is in {written[0]}, but --units says otherwise")
    return written[0] if written else units.get(quantity)
