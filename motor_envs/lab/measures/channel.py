"""Force compensation in clamp trials, against a field inferred from the normal trials.

Each subject's block gets the least-squares field f = stiffness·p + viscosity·v + bias.
"""

import numpy as np

from motor_envs.lab.measures import series
from motor_envs.lab.measures.forces import force_compensation
from motor_envs.lab.measures.recordings import Flags, Index, Recordings, groups
from motor_envs.physics.checks import Array

FAINT = 0.1  # a force under this share of the subject's strongest, by RMS, is no field
EXACT, FAIR = 0.99, 0.5  # shares of the squared force that a fitted field explains
_TERMS = 5  # 1, x, y, vx, vy


def compensation(recordings: Recordings, usable: Flags, line: Array) -> Array:
    """A value for each trial, whose channel runs along `line`. NaN but for clamp trials."""
    labels, result = recordings.labels, np.full(len(line), np.nan)
    clamp, normal = (usable & labels["kind"].isin([k]).to_numpy() for k in ("clamp", "normal"))
    if not clamp.any() or not {"fx", "fy"} & set(recordings.columns):
        return result
    block = groups(labels, ["subject", "block"])
    subject = groups(labels, ["subject"])[np.unique(block, return_index=True)[1]]
    fields, strength = _fields(_moments(recordings, normal, block), subject)
    for stack in recordings.stacks(clamp):
        trials, start = stack.trials, stack.position[:, :1]
        # Only motion along the channel counts: how far its wall yields depends on the rig.
        ahead = series.unit(line[trials])[:, None]
        position = start + series.dot(stack.position - start, ahead)[..., None] * ahead
        velocity = series.dot(stack.velocity, ahead)[..., None] * ahead
        due = _terms(position, velocity) @ fields[block[trials]]
        # A field that does not push across the line, as the DF, leaves nothing to compensate.
        pushes = np.abs(series.rightward(due, ahead)).max(1) > FAINT * strength[block[trials]]
        slope = force_compensation(stack.t, stack.force, due, line[trials])
        result[trials] = np.where(pushes, slope, np.nan)
    return result


def _terms(position: Array, velocity: Array) -> Array:
    return np.concatenate([np.ones_like(position[..., :1]), position, velocity], -1)


def _moments(recordings: Recordings, normal: Flags, block: Index) -> Array:
    """For each block, the mean products of the terms and forces, over the time that force acts."""
    sums = np.zeros((block.max() + 1, _TERMS + 2, _TERMS + 2))
    for stack in recordings.stacks(normal):
        rows = np.concatenate([_terms(stack.position, stack.velocity), stack.force], -1)
        acts = (series.length(stack.force) > 0) & (np.diff(stack.t, prepend=-1) > 0)
        rows[~acts] = 0
        np.add.at(sums, block[stack.trials], rows.mT @ rows)
    return series.ratio(sums, sums[:, :1, :1], 0)


def _fields(moments: Array, subject: Index) -> tuple[Array, Array]:
    """The coefficients and RMS force of the field that each block is measured against."""
    mean = moments[:, 0, 1:]
    covariance = moments[:, 1:, 1:] - mean[:, :, None] * mean[:, None]
    gains = np.linalg.pinv(covariance[:, :-2, :-2], 1e-10, True) @ covariance[:, :-2, -2:]
    bias = mean[:, None, -2:] - mean[:, None, :-2] @ gains
    fields = np.concatenate([bias, gains], 1)
    power = moments[:, -2, -2] + moments[:, -1, -1]
    explained = series.ratio((fields * moments[:, :-2, -2:]).sum((1, 2)), power, 0)
    fields[explained < FAIR] = np.nan  # such as two fields mixed in one block
    strength, source = np.sqrt(power), np.arange(len(power))
    for blocks in np.split(source.copy(), np.flatnonzero(np.diff(subject)) + 1):
        strong = strength[blocks] > FAINT * strength[blocks].max()
        if len(donors := blocks[strong | (explained[blocks] > EXACT)]):
            # The field last met, or before any, the first.
            source[blocks] = donors[np.maximum(np.searchsorted(donors, blocks, "right") - 1, 0)]
    return fields[source], strength[source]
