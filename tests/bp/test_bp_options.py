import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import SINE_X, SINE_Y, random_network, rmse

import neuroctl as nc


def test_the_textbook_network_starts_from_the_given_weights():
    weights = np.arange(7) / 10
    options = {"transfer": "sigmoid", "output": "sigmoid", "scale": False, "validation": 0}
    model = nc.BPRegressor(2, init=weights, epochs=0, **options).fit(SINE_X, SINE_Y)
    hidden = 1 / (1 + np.exp(-(SINE_X * [0.0, 0.2] + [0.1, 0.3])))
    assert_allclose(model.predict(SINE_X), 1 / (1 + np.exp(-(hidden @ [0.4, 0.5] + 0.6))))


@pytest.mark.parametrize(("init", "low", "high"), [(0.1, -0.1, 0.1), ((2, 3), 2, 3)])
def test_a_uniform_start_fills_its_range(init, low, high):
    weights = nc.BPRegressor(50, init=init, epochs=0).fit(SINE_X, SINE_Y).network_.weights
    assert_allclose([weights.min(), weights.max()], [low, high], atol=0.05 * (high - low))


def test_a_given_network_brings_its_structure():
    start = random_network((1, 3, 1), ["sigmoid", "linear"], bypass=True)
    model = nc.BPRegressor(init=start, epochs=0).fit(SINE_X, SINE_Y)
    assert_allclose(model.predict(SINE_X), start(SINE_X)[:, 0])


@pytest.mark.parametrize("output", ["sigmoid", "tanh"])
def test_bounded_outputs_reach_every_target(output):
    y = 300 + 50 * SINE_Y
    assert rmse(nc.BPRegressor(6, output=output).fit(SINE_X, y).predict(SINE_X), y) < 0.5


def test_decay_gives_ridge_regression():
    x = (SINE_X - SINE_X.mean())[:, 0]
    model = nc.BPRegressor(0, trainer="lm", scale=False, decay=5.0, validation=0)
    assert model.fit(SINE_X, SINE_Y).network_.weights[0] == pytest.approx(x @ SINE_Y / (x @ x + 5))


def test_training_stops_on_sse_time_and_gradient():
    def fit(**options):
        return nc.BPRegressor(6, trainer="lm", validation=0, **options).fit(SINE_X, SINE_Y)

    errors = len(SINE_X) * fit(sse_goal=0.02).history_.train
    assert errors[-1] <= 0.02 < errors[-2]
    assert fit(seconds=1e-9).stop_reason_ == "time limit"
    assert fit(min_gradient=1.0).stop_reason_ == "small gradient"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transfer": "step"}, "step units have no gradient.*immune"),
        ({"output": "sign"}, "sign units have no gradient"),
        ({"init": [1, 2, 3]}, "3 values.*7 weights"),
        ({"init": random_network((2, 1), ["linear"])}, r"init has the sizes \(2, 1\)"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.BPRegressor(2, **options).fit(SINE_X, SINE_Y)
