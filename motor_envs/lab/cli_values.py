"""Lists, pairs and ranges as they are typed on the command line."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from motor_envs.physics.fields import Field

Typed = str | list[str] | None  # an option's text, or the texts of one that is repeated


def items(typed: Typed) -> list[str]:
    text = typed if isinstance(typed, str) else ",".join(typed or ())
    return [item.strip() for item in text.split(",") if item.strip()]


def pairs(option: str, typed: Iterable[str]) -> dict[str, str]:
    split = [item.partition("=") for item in typed]
    if bad := [name for name, equals, _ in split if not equals]:
        raise ValueError(f"{option} takes NAME=VALUE, not {bad[0]!r}")
    return {name.strip(): value.strip() for name, _, value in split}


def numbers(option: str, typed: Typed) -> list[float]:
    try:
        return [float(item) for item in items(typed)]
    except ValueError:
        raise ValueError(f"{option} takes numbers between commas, not {typed!r}") from None


def viscous_field(option: str, typed: Typed) -> Field:
    if len(entries := numbers(option, typed)) != 4:
        raise ValueError(f"{option} takes the 4 entries of a viscosity, by rows, not {typed!r}")
    return Field(viscosity=[entries[:2], entries[2:]])


def span(text: str) -> tuple[int, int]:
    """The ends of "3-5", or of "3"."""
    found = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise ValueError(f"expected a trial or a range such as 3-5, not {text!r}")
    return int(found[1]), int(found[2] or found[1])


def trial_numbers(typed: Typed, most: int) -> set[int]:
    spans = [span(item) for item in items(typed)]
    if not all(first >= 1 and last <= most for first, last in spans):
        raise ValueError(f"the trials are numbered from 1 to {most}, not {typed!r}")
    return {number for first, last in spans for number in range(first, last + 1)}


def settings(typed: list[str] | None) -> dict[str, Any]:
    """Each value is read as in TOML, or else is a word."""
    parsed: dict[str, Any] = pairs("--set", typed or ())
    if own := parsed.keys() & {"seed", "subjects", "agent"}:
        raise ValueError(f"use --{own.pop()} for that, not --set")
    for name, value in parsed.items():
        with suppress(tomllib.TOMLDecodeError):
            parsed[name] = tomllib.loads(f"value = {value.lower()}")["value"]
    return parsed
