"""What a part of a reproduction finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.lab.report import Section


class Claim(NamedTuple):
    claim: str
    published: str
    measured: str
    holds: bool | np.bool_
    rule: str  # written before the measurement, and the same for any seed
    reason: str = ""  # shown only if the claim fails


class Findings(NamedTuple):
    paper: str
    sections: Sequence[Section]
    claims: Sequence[Claim]


def relative_error(estimate: ArrayLike, truth: ArrayLike) -> float:
    return float(np.linalg.norm(np.subtract(estimate, truth)) / np.linalg.norm(truth))
