from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import dlsim, lfilter
from support import known_model, rmse

import neuroctl as nc
from neuroctl.identification import fitting, growth, linear, merging
from neuroctl.plants import staircase

A = np.array([[0.8, 0.3, 0], [-0.3, 0.8, 0], [0, 0, 0.95]])
B, C = np.array([[1, 0], [0, 0.5], [0.1, 0.2]]), np.array([[1, 0, 1], [0, 2, -1.0]])


def coupled(seed, samples=200):
    rng = np.random.default_rng(seed)
    u = rng.normal(size=(samples, 2))
    return u, dlsim((A, B, C, np.zeros((2, 2)), 1), u, x0=rng.normal(size=3))[1]


def wiener(seed):
    u = staircase(500, -1, 1, hold=(2, 20), random_state=seed)
    return u, np.tanh(2 * lfilter([0, 0.1, 0.1], [1, -1.5, 0.7], u))


@pytest.fixture(scope="module")
def bent():
    return nc.StateSpace(order=2, hidden=4).fit(nc.Log(*wiener(0), dt=0.1))


def test_a_linear_plant_and_its_initial_state_are_recovered_from_several_runs():
    model = nc.StateSpace(order=3, hidden=0).fit(
        nc.Log(*map(list, zip(coupled(0), coupled(1), strict=True)))
    )
    u, y = coupled(2, 60)
    assert_allclose(model.free_run(u, y[:6]), y, atol=1e-6)
    assert_allclose(model.linearize().gain, C @ np.linalg.solve(np.eye(3) - A, B), atol=1e-6)


def test_a_network_learns_a_bent_sensor_and_starts_in_mid_run(bent):
    u, y = wiener(1)
    assert rmse(bent.simulate(u[100:], y[100:110]), y[100:]) < 0.01
    assert bent.validate(nc.Log(u, y)).linear.rmse > 0.1


def test_one_sample_at_rest_stays_near_rest(bent):
    stepper = bent.stepper(0.3, np.tanh(0.6))
    assert_allclose([stepper.step(0.3) for _ in range(40)], np.tanh(0.6), atol=0.03)


def test_steady_state_steps_and_linearisation_agree_with_the_plant(bent):
    u = np.array([-0.6, 0.0, 0.4])
    assert_allclose(bent.steady_state(u), np.tanh(2 * u), atol=0.01)
    local = bent.linearize(0.4)
    assert local.gain.item() == pytest.approx(2 / np.cosh(0.8) ** 2, rel=0.05)
    linear_step = dlsim((local.A, local.B, local.C, local.D, 1), np.ones(30))[1][:, 0]
    assert_allclose(bent.step_response(0.4, size=1e-6, samples=30) * 1e6, linear_step, atol=1e-4)
    assert_allclose(bent.linearize(0.4, local.y).gain, local.gain, rtol=1e-4)


def test_an_integrator_has_no_steady_state():
    model = known_model([1.0], [0.1])
    assert np.isnan(model.steady_state(1.0))
    assert np.isnan(model.linearize(0.0, 5.0).gain).all()


def test_models_convert_to_python_control(bent):
    control = pytest.importorskip("control")
    u, local = np.append(0.2, wiener(1)[0][:50]), bent.linearize(0.2)
    assert control.dcgain(local.to_control()) == pytest.approx(local.gain.item())
    response = control.input_output_response(bent.to_control(0.2), 0.1 * np.arange(51), u)
    settled = bent.free_run(np.append(np.full(500, 0.2), u)[:, None], local.y[None])[500:, 0]
    assert_allclose(response.outputs, settled, atol=1e-7)


def test_additions_and_merging_keep_the_function():
    log, rng = nc.Log(*wiener(0)), np.random.default_rng(0)
    runs, scaling = log.runs, nc.Scaling.standard(np.hstack([log.y, log.u]))
    start = linear.state_space(linear.subspaces(runs, scaling, np.array([2]), 2), 2)
    network = fitting.refine(growth.grow(start, runs, 3, rng), runs, 5)
    narx = linear.narx_start(np.array([1, 2, 1]), np.array([0, 0, 1]), scaling, runs)
    expected = network.simulate(runs)[0]
    larger = growth.with_earlier_taps(
        growth.with_state(growth.grow(network, runs, 2, rng), rng), [0]
    )
    assert_allclose(larger.simulate(runs)[0], expected, atol=1e-12)
    merged = merging.merge(
        dict.fromkeys([larger, narx, start], np.full((1, 1), 1 / 3)), scaling, [0]
    )
    mean = (expected + narx.simulate(runs)[0] + start.simulate(runs)[0]) / 3
    assert_allclose(merged.simulate(runs)[0], mean, atol=1e-12)


def test_damaged_statistics_are_refused(bent):
    error_model = replace(bent.fitted.error_model, spread=np.eye(5))
    with pytest.raises(nc.InputError, match="do not fit its states"):
        replace(bent.fitted, error_model=error_model)
    with pytest.raises(nc.InputError, match="bounds"):
        replace(bent.recurrence, bounds=np.zeros((2, 1)))


def test_residual_tests_tell_a_missing_term_from_noise():
    rng = np.random.default_rng(0)
    u, noise = rng.uniform(-1, 1, 1000), rng.normal(0, 0.05, 1000)
    model, delayed = known_model([0.5], [1]), np.append(0, u[:-1])

    def failed(drive):
        result = model.validate(nc.Log(u, lfilter([1], [1, -0.5], drive + noise)))
        return [test.signal for test in result.correlations if not test.passed]

    assert failed(delayed) == []
    assert failed(delayed + 0.2 * delayed**2) == ["u squared"]
    assert failed(1.1 * delayed) == ["u"]


def test_validation_says_when_two_levels_cannot_show_a_gain():
    u = nc.plants.prbs(200, 0, 1)
    model = nc.NARX(1, 1, 0).fit(nc.Log(u, lfilter([0, 0.5], [1, -0.5], u)))
    text = str(model.validate(nc.Log(3 * u, lfilter([0, 1.5], [1, -0.5], u))))
    assert "only two levels" in text
    assert "u reaches 3, outside the range trained on, 0 to 1" in text


def test_adaptation_follows_a_drifting_gain_and_does_not_wind_up():
    u = np.append(staircase(1500, -1, 1, hold=(3, 20)), np.full(5000, 0.5))
    gain = np.minimum(1 + np.arange(u.size) / 1000, 2)
    y = lfilter([0, 0.2], [1, -0.8], gain * u) + np.random.default_rng(0).normal(0, 0.02, u.size)
    y[[700, 1200]] = np.nan, 50
    model = known_model([0.8], [0.2])
    adapter = model.adapter(u[0], 0.0)
    expected = np.array([adapter.step(*sample) for sample in zip(u, y, strict=True)])
    assert rmse(expected[800:1200], y[800:1200]) < 0.06
    assert np.linalg.eigvalsh(adapter.covariance).max() <= 1 + 1e-9
    assert adapter.model.linearize().gain.item() == pytest.approx(2, rel=0.1)
    assert model.linearize().gain.item() == pytest.approx(1)


def test_a_network_adapts_too(bent):
    u, y = wiener(2)
    adapter = bent.adapter(0.0, 0.0)
    expected = [adapter.step(*sample) for sample in zip(u, 1.3 * y + 0.1, strict=True)]
    assert rmse(expected[250:], 1.3 * y[250:] + 0.1) < 0.03
