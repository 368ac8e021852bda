"""Logs on which a plain fit to the free run finds the wrong plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from support import rmse

import neuroctl as nc
from neuroctl.plants import staircase


def lag(u, pole):
    return lfilter([0, 1 - pole], [1, -pole], u)


def noise(size, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, size)


def drifting(seed):
    u = staircase(2000, [-1, -1], [1, 1], hold=(2, 15), random_state=seed)
    drift = np.cumsum(noise(2000, 0.012, seed))
    plant = lag(u[:, 0], 0.9) - 0.5 * lag(u[:, 1], 0.8)
    return u, plant + drift + noise(2000, 0.08, seed + 1), drift


def test_drift_is_not_taken_for_a_slow_response():
    model = nc.identify(nc.Log(*drifting(0)[:2]), effort=0.1)
    assert "y drifts" in str(model.summary())
    assert_allclose(model.linearize().gain, [[1, -0.5]], atol=0.06)


def test_a_slow_response_is_kept():
    u = staircase(1500, -1, 1, hold=(5, 60))
    y = lag(u, 0.85) + 2 * lag(u, 0.998) + noise(1500, 0.01)
    assert nc.identify(nc.Log(u, y), effort=0.1).linearize().gain == pytest.approx(3, rel=0.05)


def test_a_level_behind_a_bent_valve_is_followed_far_outside_its_log(tmp_path):
    def level(u):
        return 0.05 * np.cumsum(lag(np.tanh(2 * u) + 0.3 * u * u - 0.1, 0.7))

    u = staircase(1000, -1, 1, hold=(3, 30))
    model = nc.identify(nc.Log(u, level(u) + noise(1000, 0.05)), effort=0.3)
    assert "y integrates" in str(model.summary())
    filling = staircase(1000, 0, 1, hold=(3, 30), random_state=1)
    nc.save(model, tmp_path / "model.json")
    with pytest.warns(nc.NeuroctlWarning, match="outside the range"):
        simulated = nc.load(tmp_path / "model.json").simulate(filling, [0])
    assert level(filling)[-1] > 3 * np.ptp(level(u))
    assert simulated[-1] == pytest.approx(level(filling)[-1], rel=0.03)

    controller, moves = nc.PredictiveController(model, limits=(-1, 1)), [0.0]
    controller.reset(0.0, 0.0)
    for _ in range(200):
        moves.append(controller.step(1.0, level(np.array([*moves, 0]))[-1]))
    assert level(np.array(moves))[-1] == pytest.approx(1, abs=0.01)


def test_an_output_without_its_sign():
    def speed(seed):
        u = np.sign(staircase(400, -1, 1, hold=(3, 15), random_state=seed))
        return u, np.abs(lag(lfilter([0, 0.1], [1, -1.7, 0.8], u), 0.5))

    (u, y), (new_u, new_y) = speed(0), speed(5)
    model = nc.identify(nc.Log(u, y + noise(400, 0.03)), effort=0.3)
    assert rmse(model.simulate(new_u, new_y[:20]), new_y) < 0.15 * new_y.std()


def test_a_model_from_a_smooth_log_answers_steps_smoothly():
    u = np.clip(1 + 1.9 * lag(lag(lag(noise(1000, 1), 0.85), 0.85), 0.8), 0.1, 2)
    upper, lower, y = 1.0, 1.0, []
    for flow in u + 0.25 * lag(noise(1000, 1, 1), 0.95):
        y.append(lower)
        spill = max(upper, 0) ** 0.5
        upper, lower = upper + 0.07 * (flow - spill), lower + 0.06 * (spill - max(lower, 0) ** 0.5)
    model = nc.identify(nc.Log(u, y + noise(1000, 0.004)), effort=0.3)
    for start in (0.8, 1.0):
        step = model.step_response(start, size=0.15, samples=400)
        assert np.abs(np.diff(step, prepend=0)).sum() < 1.3 * step[-1]


def test_a_resonance_in_mid_sweep_is_not_taken_for_dead_time():
    u = np.sin(np.cumsum(np.linspace(0.3, 2.2, 500))) + noise(500, 0.05)
    y = sum(lfilter([0, 0.1], [1, -1.99 * np.cos(w), 0.99], u) for w in (0.8, 1.5))
    model = nc.identify(nc.Log(u[120:], y[120:]), effort=0.1)
    assert rmse(model.simulate(u[200:], y[200:220]), y[200:]) < 0.01 * y.std()


def test_hundreds_of_short_runs_are_all_used():
    u = staircase(9000, -1, 1, hold=(2, 12))
    y = lag(u, 0.8) + noise(9000, 0.1)
    model = nc.identify(nc.Log(np.split(u, 450), np.split(y, 450)), effort=0.02)
    assert not model.summary().notes
    assert model.linearize().gain == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("runs", "pole"), [(60, 0.94), (1, 0.999)])
def test_a_lag_as_slow_as_its_runs_is_no_integrator(runs, pole):
    u = staircase(960, -1, 1, hold=(2, 12)) + np.repeat(noise(runs, 0.5), 960 // runs)
    y = lag(u, pole) + noise(960, 0.001)
    model = nc.identify(nc.Log(np.split(u, runs), np.split(y, runs)), effort=0.1)
    assert model.linearize().gain == pytest.approx(1, rel=0.1)


def test_a_double_integrator():
    u = staircase(1000, -1, 1, hold=(5, 40))
    y = 4e-4 * np.cumsum(np.cumsum(lag(u, 0)))
    model = nc.identify(nc.Log(u, y + noise(1000, 0.01)), effort=0.1)
    assert model.step_response(size=1.0, samples=300)[-1] == pytest.approx(18, rel=0.05)


def test_an_integrator_that_is_seldom_read_beside_an_output_that_settles():
    u = staircase(1500, -1, 1, hold=(5, 40))
    y = np.column_stack([0.05 * np.cumsum(lag(u, 0)), 2 * lag(u, 0.8)]) + noise((1500, 2), 0.02)
    y[1::2, 0] = y[1000:, 0] = np.nan
    model = nc.identify(nc.Log([u[:1000], u[1000:]], [y[:1000], y[1000:]]), effort=0.1)
    assert_allclose(model.step_response(size=1.0, samples=101)[-1, :, 0], [5, 2], rtol=0.02)
    assert_allclose(model.linearize().gain, [[np.nan], [2]], rtol=0.02)
    assert_allclose(model.steady_state(0.5), [np.nan, 1], rtol=0.02)


@pytest.mark.parametrize(
    "runs", [[np.full(60, level) for level in (-1, -0.4, 0.5, 1)], [np.sin(np.arange(800) / 12)]]
)
def test_an_input_that_cannot_show_a_dead_time_is_given_none(runs):
    y = [lag(u, 0.88) + noise(len(u), 0.002, n) for n, u in enumerate(runs)]
    model = nc.identify(nc.Log(runs, y), effort=0.1)
    assert model.delays == {"u": 1}
    assert "cannot tell its dead time" in str(model.summary())


@pytest.mark.parametrize("drift", [np.arange(2000) / 2000, -np.exp(-np.arange(2000) / 400)])
def test_a_ramp_or_a_warm_up_leaves_the_gain_right(drift):
    u = staircase(2000, -1, 1, hold=(3, 25))
    model = nc.identify(nc.Log(u, lag(u, 0.85) + drift + noise(2000, 0.02)), effort=0.1)
    assert model.linearize().gain == pytest.approx(1, rel=0.05)
