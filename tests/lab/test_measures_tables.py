"""The table of trials and its report, on synthetic reaches whose measures are known."""

import numpy as np
import pandas as pd
import pytest

from motor_envs import Field
from motor_envs.lab import report
from motor_envs.lab.measures.summary import sections
from motor_envs.lab.measures.trials import MEASURES, trial_table

T = np.arange(71) * 0.01
FINE = np.arange(-0.1, 0.7, 0.005)
MOVEMENT_TIME = 0.5 * np.sqrt(1 - np.sqrt(0.05))  # of a minimum-jerk reach of 0.5 s
CURL = -15j  # as a complex factor on the velocity: a push to the right


def reach(trial, direction=90, bow=0.0, start=0.3 - 1j, field=0j, t=T, **labels):
    s, ahead = np.clip(t / 0.5, 0, 1), np.exp(1j * np.radians(direction))
    p, rate = 10 * s**3 - 15 * s**4 + 6 * s**5, 60 * (s * (1 - s)) ** 2
    position = start + ahead * (0.2 * p - 4j * bow * p * (1 - p))
    velocity = ahead * rate * (0.2 - 4j * bow * (1 - 2 * p))
    columns = {"trial": trial, "t": t, **labels}
    pairs = {"": position, "v": velocity, "f": field * velocity, "target_": start + 0.2 * ahead}
    for name, z in pairs.items():
        columns |= {f"{name}x": z.real, f"{name}y": z.imag}
    return pd.DataFrame(columns)


def joined(reaches):
    return pd.concat(reaches, ignore_index=True)


def test_any_direction_and_order_of_rows():
    samples = joined(reach(i, 45 * i, 0.02, t=T[: 55 + 2 * i]) for i in range(8))
    table = trial_table(samples)
    assert table.direction.tolist() == pytest.approx(45 * np.arange(8))
    found = table[["distance", "max_lateral_error", "endpoint_error", "time_to_peak"]].to_numpy()
    assert found == pytest.approx(np.tile([0.2, 0.02, 0, 0.5], (8, 1)), abs=1e-9)
    assert table[["problem", "anticipation", "force_compensation"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(trial_table(samples.sample(frac=1, random_state=0)), table)


@pytest.mark.parametrize(("dt", "stamp"), [(1 / 130, 0.001), (0.001, 0.01), (0.005, 0.02)])
def test_bare_columns_with_coarse_stamps(dt, stamp):
    samples = reach("a", 200, t=np.arange(-0.2, 0.8, dt))[["trial", "t", "x", "y"]]
    row = trial_table(samples.assign(t=1.7e9 + (samples.t / stamp + 0.01) // 1 * stamp)).iloc[0]
    assert (row.movement_time, row.peak_speed) == pytest.approx((MOVEMENT_TIME, 0.75), rel=0.02)
    assert (row.direction, row.distance) == pytest.approx((200, 0.2), rel=0.01)
    assert np.isnan(row.endpoint_error)


def test_trial_numbers_may_restart():
    order = [("pre", 1), ("pre", 2), ("field", 1), ("field", 2)]
    table = trial_table(joined(reach(i, subject="Ann", block=block) for block, i in order))
    assert list(zip(table.block, table.trial, strict=True)) == order


def troubled():
    gap = reach(3).astype({"x": object})
    gap.loc[:9, "x"] = "n/a"
    still, frozen = reach(4).assign(x=0.3, y=-1.0), reach(5).assign(t=0.0)
    return joined([reach(1), reach(2)[:3], gap, still, frozen, reach(6), reach(6), reach(7)[:9]])


def test_unusable_trials_keep_their_rows():
    table = trial_table(troubled())
    assert table.problem[1:].tolist() == [
        *("too few samples", "missing t, x or y", "no movement"),
        *("time does not advance", "time restarts", "no movement"),
    ]
    assert table[MEASURES][1:].isna().all(axis=None)
    assert table.movement_time[0] == pytest.approx(MOVEMENT_TIME, rel=0.01)


def measures_of(samples, **options):
    return trial_table(samples, **options).iloc[0]


def assert_as_clean(samples, note=pd.NA, columns=("t", "x", "y", "target_x", "target_y")):
    found, clean = (
        measures_of(s[["trial", *columns]]) for s in (samples, reach(1, 30, 0.02, t=FINE))
    )
    names = [name for name in MEASURES if name != "final_speed"]
    assert found[names].tolist() == pytest.approx(clean[names].tolist(), 0.02, 1e-3, True)
    assert found.final_speed < 0.01 * found.peak_speed
    assert str(found.note) == str(note)


@pytest.mark.parametrize("columns", ["t x y", "t x y vx vy target_x target_y"])
@pytest.mark.parametrize("rest", [0.0, 0.4])
def test_a_faster_return_is_left_out(columns, rest):
    out = reach(1, 30, 0.02, t=np.arange(-0.1, 0.5 + rest, 0.005))
    back = reach(1, 210, start=out.x.iloc[-1] + 1j * out.y.iloc[-1])
    back = back.assign(t=0.5 + rest + back.t / 2, vx=2 * back.vx, vy=2 * back.vy)
    assert_as_clean(joined([out, back]), "return left out", columns.split())


def test_a_wide_loop_to_the_target_is_no_return():
    row = measures_of(reach(1, bow=0.5))
    assert (row.endpoint_error, row.max_lateral_error) == pytest.approx((0, 0.5))


@pytest.mark.parametrize("stand_in", [np.nan, 0.0, -9999.0, -3.7e28])
@pytest.mark.parametrize("rows", [[0], [60], [3, 4, 5, 90, 91], [-2, -1]], ids=str)
def test_a_trackers_dropouts_are_left_out(stand_in, rows):
    samples = reach(1, 30, 0.02, t=FINE)
    samples.loc[samples.index[rows], ["x", "y"]] = stand_in
    if rows == [0]:  # times count from the first sample that is kept
        samples.loc[1, "t"] = FINE[0] + 1e-9
    assert_as_clean(samples, "bad samples left out")


def test_a_stalled_tracker_is_bridged():
    samples = reach(1, t=FINE).assign(t=FINE / 2, y=lambda s: 2 * s.y)[["trial", "t", "x", "y"]]
    clean = measures_of(samples)
    samples.loc[66:74, "y"] = samples.y[65]
    assert measures_of(samples).peak_speed == pytest.approx(clean.peak_speed, rel=0.02)


def test_a_gap_matters_only_if_the_hand_moves_in_it():
    samples = reach(1, 30, 0.02, t=FINE)
    assert_as_clean(samples[~samples.t.between(0.55, 0.68)])
    assert measures_of(samples[~samples.t.between(0.2, 0.33)]).problem == "gap in the movement"


def test_two_reaches_of_one_name_are_not_merged():
    one, other = reach(1), reach(1, 0)
    assert measures_of(joined([one, other.assign(t=T + 5)])).problem == "gap in the movement"
    assert measures_of(joined([one, other]).sort_values("t")).problem == "position leaps"


def test_a_target_that_marks_the_start_is_no_jump():
    samples = reach(1, 30, 0.02, t=FINE)
    samples.loc[~samples.t.between(-0.05, 0.6), ["target_x", "target_y"]] = 0.302, -1.001
    assert_as_clean(samples)


def test_a_reach_cut_off_before_its_peak_has_no_duration():
    row = measures_of(reach(1)[:20])
    assert row[["movement_time", "time_to_peak", "peak_to_mean"]].isna().all()
    assert (row.note, row.direction) == ("speed peaks at an end", 90)


def test_bad_tables_are_refused():
    with pytest.raises(ValueError, match="no column t, y"):
        trial_table(reach(1).drop(columns=["t", "y"]))
    with pytest.raises(ValueError, match="no samples"):
        trial_table(reach(1)[:0])


def adaptation(subject, blocks):
    """Each block is (name, field, the channel's force as a field)."""
    for name, field, met in blocks:
        labels = {"subject": subject, "block": name}
        yield from (reach(i, 90 * i, 0.01, field=field, kind="normal", **labels) for i in range(3))
        yield reach(3, bow=-0.02, kind="catch", **labels)
        yield reach(4, 45, field=met, kind="clamp", **labels)


def test_compensation_is_against_each_subjects_latest_field():
    one = [("base", 0j, CURL / 10), ("A", CURL, 0.8 * CURL), ("wash", 0j, 0.3 * CURL)]
    one += [("B", -2 * CURL, CURL), ("end", 0j, -CURL)]
    two = [("A", -CURL, -0.7 * CURL), ("B", 5 + 0j, CURL)]  # the last has no push across the line
    samples = joined([*adaptation(1, one), *adaptation(2, two), *adaptation(3, one[:1])])
    table = trial_table(samples)
    expected = [0.1, 0.8, 0.3, -0.5, 0.5, 0.7, np.nan, np.nan]
    clamp = table.kind == "clamp"
    assert table.force_compensation[clamp].tolist() == pytest.approx(expected, nan_ok=True)
    assert table.force_compensation[~clamp].isna().all()


PHASES = [("base", 0j, CURL / 10), ("A", CURL, 0.7 * CURL), ("wash", 0j, 0.3 * CURL)]


def compensations(samples, **options):
    table = trial_table(samples, **options)
    return table[table.kind == "clamp"]


@pytest.mark.parametrize("blocks", [True, False])
@pytest.mark.parametrize(("offset", "noise", "mass"), [(0.3, 0, 0), (0, 0.3, 0), (0.2, 0.1, 0.2)])
def test_compensation_with_a_real_force_sensor(offset, noise, mass, blocks):
    rng, reaches = np.random.default_rng(0), []
    for number, samples in enumerate(adaptation(1, PHASES)):
        inertia = mass * np.gradient(samples[["vx", "vy"]], T, axis=0)
        samples[["fx", "fy"]] += offset + rng.normal(0, noise, inertia.shape) - inertia
        reaches.append(samples.assign(trial=number))
    samples = joined(reaches).drop(columns=[] if blocks else "block")
    found = compensations(samples).force_compensation
    assert found.tolist() == pytest.approx([0.1, 0.7, 0.3], abs=0.03)


def test_a_field_can_be_given_where_none_was_recorded():
    samples = joined(adaptation(1, PHASES)).query("kind == 'clamp'")
    assert set(compensations(samples).note) == {"field or force unknown"}
    given = compensations(samples, field=Field(viscosity=[[0, 15], [-15, 0]]))
    assert given.force_compensation.tolist() == pytest.approx([0.1, 0.7, 0.3])


def jumping(trial, block, jump, when):
    samples = reach(trial, 80, start=-0.2j, block=block)
    return samples.assign(target_x=np.where(when <= T, jump, 0), target_y=0.0)


def test_anticipation_with_late_early_and_no_jumps():
    plan = [("late", 0.1, 0.25), ("late", 0, 0.25), ("early", -0.1, 0), ("early", 0, 0)]
    table = trial_table(joined(jumping(i, *row) for i, row in enumerate(plan)))
    halfway = 0.1 * np.sin(np.radians(10))
    assert table.anticipation.tolist() == pytest.approx([halfway, halfway, 0, 0])
    assert table.jump.tolist() == pytest.approx([0.1, 0, -0.1, 0])
    assert table.initial_heading.tolist() == pytest.approx([10] * 4)


def test_a_sideways_target_is_no_jump():
    chance = reach(1, 0, start=-0.001j).assign(target_y=0.0)
    assert trial_table(joined([chance, reach(2, start=0j)])).anticipation.isna().all()


def page(samples, folder):
    report.write(folder, "title", sections(samples, trial_table(samples)), {})
    return (folder / report.FILE).read_text("utf-8")


def test_report_keeps_names_as_text(tmp_path):
    blocks = [("<b>$x^$", CURL, 0.5 * CURL), ("wash", 0j, 0j)]
    html = page(
        joined([*adaptation("a", blocks), *adaptation("b", [("<b>$x^$", CURL, CURL)])]), tmp_path
    )
    assert "&lt;b&gt;$x^$" in html
    assert "<b>" not in html
    assert "0.75 ± 0.35" in html
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        "paths",
        "speeds",
        "learning",
        "directions",
    }


def test_report_gives_the_time_constant():
    samples = joined(reach(n, bow=0.05 * np.exp(-n / 7)) for n in range(30))
    learning = next(s for s in sections(samples, trial_table(samples)) if s.title == "Learning")
    assert learning.parts[-1]["size of lateral error"][0] == "7.0 (7.0 to 7.0)"


def test_report_names_unusable_trials(tmp_path):
    html = page(troubled(), tmp_path)
    assert "6 of 7 trials could not be measured" in html
    assert "<td>time restarts</td>" in html
    assert "1 of 1 trials" in page(reach(1)[:2], tmp_path)
