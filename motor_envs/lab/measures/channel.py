"""Force compensation in clamp trials, against a field that is given or inferred.

Each subject's block gets the least-squares field f = stiffness·p + viscosity·v + bias of its
normal trials.
"""

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab.measures import series
from motor_envs.lab.measures.forces import force_compensation
from motor_envs.lab.measures.recordings import Recordings, groups
from motor_envs.lab.measures.screening import Flags, Index
from motor_envs.physics.checks import Array
from motor_envs.physics.fields import Field

with needs("lab"):
    import pandas as pd

# A force sensor has an offset and noise, and feels the handle's inertia. So an RMS force under this
# share of the subject's strongest, or under this many newtons, is no field unless it fits exactly.
FAINT, SENSOR = 0.1, 0.5
EXACT, FAIR = 0.99, 0.5  # shares of the squared force that a fitted field explains
OFF = 1 / 3  # under this share of the force in a block's stronger trials, the field is off
_TERMS = 5  # 1, x, y, vx, vy


def compensation(
    recordings: Recordings, usable: Flags, line: Array, field: Field | None
) -> tuple[Array, Flags]:
    """A value for each clamp trial, whose channel runs along `line`, and which lack a field."""
    labels, result = recordings.labels, np.full(len(line), np.nan)
    clamp, normal = (usable & labels["kind"].isin([k]).to_numpy() for k in ("clamp", "normal"))
    if not clamp.any() or not {"fx", "fy"} & set(recordings.columns):
        return result, np.zeros_like(clamp)
    block = groups(labels, ["subject", "block"])
    subject = groups(labels, ["subject"])[np.unique(block, return_index=True)[1]]
    if field is None:
        fields, strength = _fields(_moments(recordings, normal, block), subject)
    else:
        given = np.column_stack([field.bias, field.stiffness, field.viscosity]).T
        fields, strength = np.tile(given, (len(subject), 1, 1)), np.full(len(subject), SENSOR)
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
    return result, clamp & np.isnan(result)


def _terms(position: Array, velocity: Array) -> Array:
    return np.concatenate([np.ones_like(position[..., :1]), position, velocity], -1)


def _moments(recordings: Recordings, normal: Flags, block: Index) -> Array:
    """For each block, the mean products of the terms and forces, over the time that force acts."""
    each = np.zeros((len(block), _TERMS + 2, _TERMS + 2))
    for stack in recordings.stacks(normal):
        rows = np.concatenate([_terms(stack.position, stack.velocity), stack.force], -1)
        acts = (series.length(stack.force) > 0) & (np.diff(stack.t, prepend=-1) > 0)
        rows[~acts] = 0
        each[stack.trials] = rows.mT @ rows
    # A table without blocks mixes trials with the field and trials without.
    force = pd.Series(np.sqrt(series.ratio(each[:, -2, -2] + each[:, -1, -1], each[:, 0, 0])))
    on = (force >= OFF * force.groupby(block).transform("quantile", 0.9)).to_numpy()
    sums = np.zeros((block.max() + 1, *each.shape[1:]))
    np.add.at(sums, block[on], each[on])
    return series.ratio(sums, sums[:, :1, :1], 0)


def _fields(moments: Array, subject: Index) -> tuple[Array, Array]:
    """The coefficients and RMS force of the field that each block is measured against."""
    mean = moments[:, 0, 1:]
    covariance = moments[:, 1:, 1:] - mean[:, :, None] * mean[:, None]
    gains = np.linalg.pinv(covariance[:, :-2, :-2], 1e-10, True) @ covariance[:, :-2, -2:]
    bias = mean[:, None, -2:] - mean[:, None, :-2] @ gains
    fields = np.concatenate([bias, gains], 1)
    # Mean squares: of the force, of its constant part, and of what the fit explains.
    power, steady = moments[:, -2, -2] + moments[:, -1, -1], (mean[:, -2:] ** 2).sum(1)
    explained = (fields * moments[:, :-2, -2:]).sum((1, 2))
    fair = explained >= FAIR * power
    exact = (explained - steady > EXACT * (power - steady)) & (steady < FAIR * power)
    fields[~fair] = np.nan  # such as two fields mixed in one block
    strength, source = np.sqrt(power), np.arange(len(power))
    for blocks in np.split(source.copy(), np.flatnonzero(np.diff(subject)) + 1):
        # A force that nothing explains is the sensor's, unless it rivals the strongest.
        least = np.maximum(np.where(fair[blocks], FAINT, 0.5) * strength[blocks].max(), SENSOR)
        real = (strength[blocks] > least) | exact[blocks]
        fields[blocks[~real]] = np.nan
        if len(donors := blocks[real]):
            # The field last met, or before any, the first.
            source[blocks] = donors[np.maximum(np.searchsorted(donors, blocks, "right") - 1, 0)]
    return fields[source], strength[source]
