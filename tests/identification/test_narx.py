import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from support import known_model, rmse

import neuroctl as nc


def test_one_time_axis():
    model = known_model([0.5, 0.25], [1])
    u, y = [0, 1, 0, 0, 0, 0], [0, 0, 1, 0.5, 0.5, 0.375]
    assert_allclose(model.simulate(u, [0, 0]), y)
    assert_allclose(model.simulate(u, [0]), y)
    assert_allclose(model.predict(nc.Log(u, y)), y)
    stepper = model.stepper(0.0, 0.0)
    assert_allclose([stepper.step(move) for move in u], y)
    assert model.validate(nc.Log(u, y)).scored.tolist() == [False] * 2 + [True] * 4


def test_horizons_differ():
    model, log = known_model([0.5]), nc.Log(None, [8.0] * 6)
    assert [model.predict(log, steps)[5] for steps in (1, 2, 3, 9)] == [4, 2, 1, 0.25]
    free = model.simulate(None, [8.0], steps=6)
    assert free[5] == 0.25
    assert_array_equal(model.simulate(None, [8.0] + [np.nan] * 5, steps=6), free)


def test_a_good_one_step_fit_does_not_pass_a_useless_model():
    u = 1.0 * (np.arange(600) // 100 % 2 == 0)
    result = known_model([1.01], [0.02]).validate(nc.Log(u, lfilter([0, 0.02], [1, -0.98], u)))
    assert result.one_step.fit == pytest.approx(93.3, abs=0.05)
    assert result.repeat_last.fit == pytest.approx(96.4, abs=0.05)
    assert result.free_run.predicted[-1] == pytest.approx(564.7, abs=0.05)
    assert not result.passed
    text = str(result.summary())
    assert text.index("Failed") < text.index("free run") < text.index("one step")


def test_input_lag_zero():
    u = np.random.default_rng(0).uniform(-1, 1, 400)
    y = lfilter([2], [1, -0.5], np.r_[0, u[1:]])
    log = nc.Log(u, y)
    model = nc.NARX([1], [0], hidden=0, horizon=1).fit(log)
    assert_allclose(model.network_.weights, [0.5, 2, 0], atol=1e-9)
    late = nc.NARX([1], [1], hidden=0, horizon=1).fit(log)
    assert late.validate(log).one_step.fit == pytest.approx(11, abs=1)


def test_impossible_lags_and_signals_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["u", "y"])
    log = nc.Log(table.u, table.y)
    with pytest.raises(nc.InputError, match="output_lags has the lag 0"):
        nc.NARX([0, 1]).fit(log)
    with pytest.raises(nc.InputError, match="input_lags has the lag -1"):
        nc.NARX(1, [-1]).fit(log)
    with pytest.raises(nc.InputError, match="'y' is listed twice"):
        nc.Log(table, table.y)
    with pytest.raises(nc.InputError, match=r"30 samples.*longest lag is 40"):
        nc.NARX(1, [40]).fit(log)
    with pytest.raises(nc.InputError, match=r"\(29, 1\).*\(30, 1\)"):
        nc.Log(table.u[1:], table.y)
    with pytest.raises(nc.InputError, match=r"is 0\.001 s, but the log's is 1 s"):
        known_model([0.5], [1], dt=0.001).predict(nc.Log(table.u, table.y, dt=1))


@pytest.mark.parametrize("order", [1, -1])
def test_runs_are_never_joined(order):
    runs = [[8, 4, 2, 1], [80, 40, 20, 10, 5]][::order]
    log = nc.Log(None, runs)
    model = nc.NARX(1, hidden=0, horizon=1, intercept=False).fit(log)
    assert_allclose(model.network_.weights, [0.5, 0], atol=1e-12)
    result = model.validate(log)
    assert result.scored.sum() == 7
    assert_allclose(result.free_run.predicted[:, 0], np.concatenate(runs))


def test_network_inputs_go_by_lag_and_then_by_channel():
    W = np.zeros((2, 6))
    W[0, 1], W[1, 4] = 0.5, 3  # y1 takes y2[k-1], and y2 takes u1[k-2].
    model = nc.NARX.from_network(nc.Network.from_layers([(W, [0, 0], "linear")]), 1, 2)
    u = np.zeros((5, 2))
    u[1, 0] = 1
    assert_allclose(model.simulate(u, [0, 0]).T, [[0, 0, 0, 0, 1.5], [0, 0, 0, 3, 0]])


def test_free_run_training_sees_through_output_noise():
    rng = np.random.default_rng(0)
    u = nc.plants.staircase(800, -2, 2, hold=(3, 30))
    clean = lfilter([0, 0.1], [1, -0.9], np.tanh(1.5 * u))
    log = nc.Log(u, clean + rng.normal(0, 0.1, 800))
    models = [nc.NARX(1, 1, 4), nc.NARX(1, 1, 4, horizon=1), nc.NARX(1, 1, 0)]
    free, one_step, linear = (rmse(m.fit(log).simulate(u, [0]), clean) for m in models)
    assert free < 0.03
    assert free < 0.5 * min(one_step, linear)


def test_named_signals_are_matched_by_name():
    rng = np.random.default_rng(0)
    u = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    y = pd.Series(lfilter([0, 1], [1, -0.5], u.a + np.r_[0, 3 * u.b[:-1]]), name="T")
    model = nc.NARX(1, {"a": [1], "b": [2]}, hidden=0).fit(nc.Log(u, y))
    assert_allclose(model.simulate(u[["b", "a"]], y[:2]), y, atol=1e-8)
    assert_allclose(model.predict(nc.Log(u[["b", "a"]], y)), y, atol=1e-8)
