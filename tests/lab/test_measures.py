"""The plain functions, against closed forms."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize, signal

from motor_envs.lab import measures as m

TARGET = np.array([0, 0.2])
# A minimum-jerk reach has the speed 30 s²(1 - s)², which is at 5% of its peak at this s.
EDGE = (1 - np.sqrt(1 - np.sqrt(0.05))) / 2


def progress(s):
    return 10 * s**3 - 15 * s**4 + 6 * s**5


def reach(t, bow=0.0, duration=0.5):
    """Position and velocity of a minimum-jerk reach along a parabola, `bow` to the right."""
    s = np.clip(t / duration, 0, 1)
    p, rate = progress(s), 30 * (s * (1 - s)) ** 2 / duration
    position = np.stack([4 * bow * p * (1 - p), 0.2 * p], -1)
    return position, np.stack([4 * bow * (1 - 2 * p) * rate, 0.2 * rate], -1)


def rotation(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[c, -s], [s, c]])


def test_import_is_light():
    code = (
        "import sys, motor_envs.lab.measures; assert not {'pandas', 'matplotlib'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_minimum_jerk_without_threshold():
    t = np.linspace(0, 0.5, 500)
    assert m.movement(t, reach(t)[1], 0) == pytest.approx((0, 0.5, 0.5, 0.5, 0.75, 1.875), abs=1e-6)


@pytest.mark.parametrize(("dt", "tolerance"), [(0.001, 1e-4), (0.01, 0.003), (0.035, 0.03)])
@pytest.mark.parametrize("phase", [0, 0.3, 0.7])
def test_minimum_jerk_at_any_sampling(dt, tolerance, phase):
    t = np.arange(-0.1, 0.7, dt) + phase * dt
    found = m.movement(t, reach(t)[1])
    mean = (1 - 2 * progress(EDGE)) / (1 - 2 * EDGE)
    assert found[2:] == pytest.approx((0.5 - EDGE, 0.5, 0.75, 1.875 / mean), rel=tolerance)


def test_a_correction_is_not_part_of_the_movement():
    t = np.arange(0, 1.5, 0.005)
    assert m.movement(t, reach(t)[1] + reach(t - 0.7)[1] / 3) == m.movement(t, reach(t)[1])


def test_rest_is_no_movement():
    assert np.isnan(m.movement(np.arange(9), np.zeros((9, 2)))).all()


def test_velocity_is_scipys_on_even_samples():
    position = np.random.default_rng(0).normal(size=(80, 2))
    expected = signal.savgol_filter(position, 15, 3, deriv=1, delta=0.005, axis=0)
    assert m.velocity(np.arange(80) * 0.005, position)[7:-7] == pytest.approx(expected[7:-7])


def test_velocity_on_uneven_samples():
    t = np.random.default_rng(0).uniform(0.002, 0.012, 100).cumsum() - 0.1
    position, velocity = reach(t, 0.03)
    assert m.velocity(t, position) == pytest.approx(velocity, abs=0.006)


def everything(t, position, target):
    return np.array(
        [
            *m.movement(t, m.velocity(t, position)),
            m.max_lateral_error(position, target),
            m.endpoint_error(position, target),
            m.initial_heading(position, target),
            m.anticipation(t, position, target, 0.2),
            m.entry_time(t, position, target, 0.05),
        ]
    )


@pytest.mark.parametrize("seed", range(5))
def test_rotation_origin_and_stacking_change_nothing(seed):
    rng = np.random.default_rng(seed)
    t = np.append(0, rng.uniform(0.004, 0.012, 90).cumsum())
    position = reach(t, rng.uniform(-0.05, 0.05))[0] + rng.normal(0, 2e-4, (91, 2))
    turn, shift = rotation(rng.uniform(0, 360)), rng.normal(size=2)
    padded = np.minimum(np.arange(91), 69)
    stack = everything(
        np.stack([t, t[padded]]),
        np.stack([position @ turn + shift, position[padded]]),
        np.stack([TARGET @ turn + shift, TARGET]),
    )
    assert stack[:, 0] == pytest.approx(everything(t, position, TARGET))
    assert stack[:, 1] == pytest.approx(everything(t[:70], position[:70], TARGET))


def test_path_measures():
    t = np.linspace(0, 0.5, 501)
    assert m.max_lateral_error(reach(t, -0.03)[0], TARGET) == pytest.approx(-0.03)
    slanted = reach(t)[0] @ rotation(20)  # row vectors, so clockwise
    sin = np.sin(np.radians([20, 10]))
    assert m.initial_heading(slanted, TARGET) == pytest.approx(20)
    assert m.endpoint_error(slanted, TARGET) == pytest.approx(0.4 * sin[1])
    assert m.anticipation(t, slanted, TARGET, 0.25) == pytest.approx(0.1 * sin[0])
    assert np.isnan(m.anticipation(t, slanted, TARGET, 0.6))


def test_a_swing_on_the_way_back_keeps_the_errors_sign():
    assert m.max_lateral_error([[0, 0], [0.05, 0.1], [0, 0.21], [-0.09, 0.15]], TARGET) == 0.05
    assert m.max_lateral_error([[0, 0], [0, 0.01], [-0.09, -0.1]], TARGET) == -0.09


def test_entry_is_found_between_samples():
    flyby = [[0.03, 0], [0.03, 0.4]]
    assert m.entry_time([0, 1], flyby, TARGET, 0.05) == pytest.approx(0.4)
    assert m.entry_time([0, 1], flyby, TARGET, [0.02, 1]) == pytest.approx([np.nan, 0], nan_ok=True)


def test_force_compensation_ignores_force_along_the_channel():
    t = np.linspace(0, 0.5, 51)
    field = reach(t)[1] @ np.array([[13, -18], [18, 13]]).T
    assert m.force_compensation(t, field * [0.6, -3], field, TARGET) == pytest.approx(0.6)
    assert m.force_compensation(t, 0.6 * field + 2, field, TARGET) == pytest.approx(0.6)
    steady = np.ones_like(field)
    assert m.force_compensation(t, 0.6 * steady, steady, TARGET) == pytest.approx(0.6)


def test_stiffness_ellipse():
    gain = np.hstack([rotation(30) @ np.diag([900, 300]) @ rotation(70), np.ones((2, 4))])
    ellipse = m.stiffness_ellipse(gain)
    assert ellipse[:3] == pytest.approx((900, 300, 30))
    assert np.hypot(*(ellipse.outline @ rotation(30) / [900, 300]).T) == pytest.approx(1)


def test_fitts_laws():
    width = 0.5 / np.arange(4, 64)
    time = 0.07 + 0.1 * np.log2(0.5 / width)
    assert m.fit_fitts(0.25, width, time)[1:] == pytest.approx((0.07, 0.1, 1))
    time = 0.25 * (0.25 / width) ** 0.3
    fit = m.fit_fitts(0.25, width, np.append(time[:-1], np.nan), "power")
    assert fit[1:] == pytest.approx((np.log(0.25), 0.3, 1))
    assert fit.predict(0.25, width) == pytest.approx(time)


def test_learning_fit_agrees_with_scipy_and_its_interval_covers():
    def curve(n, tau, initial, final):
        return final + (initial - final) * np.exp(-n / tau)

    n, rng = np.arange(80), np.random.default_rng(0)
    assert m.fit_learning(curve(n, 11, 5, 1)) == pytest.approx((11, 11, 11, 5, 1), rel=1e-5)
    noisy = curve(n, 11, 5, 1) + rng.normal(0, 0.4, (200, 80))
    fits = [m.fit_learning(values) for values in noisy]
    expected = optimize.curve_fit(curve, n, noisy[0], (11, 5, 1))[0]
    assert (fits[0].time_constant, *fits[0][3:]) == pytest.approx(expected, rel=1e-4)
    assert 0.91 <= np.mean([fit.low < 11 < fit.high for fit in fits]) <= 0.99


def test_learning_fit_claims_no_more_than_the_data_show():
    noise = np.random.default_rng(0).normal(size=(100, 40))
    assert np.mean([np.isfinite(m.fit_learning(row).time_constant) for row in noise]) < 0.1
    assert np.isnan([m.fit_learning(np.ones(20)), m.fit_learning([3, 2, 1])]).all()
    assert m.fit_learning(np.arange(40) + noise[0]).high == np.inf
    assert m.fit_learning(100 * (np.arange(40) == 0) + noise[0]).low == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.movement([0, 1, 2], np.ones((2, 3))), "velocity must have shape"),
        (lambda: m.movement([0, 1], np.ones((3, 2))), "t must have shape"),
        (lambda: m.velocity([0, 2, 1], np.ones((3, 2))), "backwards"),
        (lambda: m.endpoint_error(np.ones((3, 2)), np.ones((3, 2))), "target"),
        (lambda: m.fit_fitts(0.2, [0.1, 0.1], [1, 2]), "two or more"),
        (lambda: m.fit_fitts(0.2, [0.1, 0.2], [1, 2], "powr"), "did you mean 'power'"),
        (lambda: m.stiffness_ellipse(np.ones((6, 2))), "2 rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
