import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import SINE_X, SINE_Y, rmse

import neuroctl as nc
from neuroctl.classical.hebb import Hebb

pytestmark = pytest.mark.filterwarnings("ignore::neuroctl.NeuroctlWarning")


@parametrize_with_checks(
    [
        nc.Perceptron(),
        nc.Adaline(),
        nc.RBFRegressor(),
        nc.GRNN(),
        nc.PNN(),
        nc.CMAC(tilings=16, epochs=5, span=2),
        Hebb(epochs=10),
    ]
)
def test_passes_the_estimator_checks(estimator, check):
    check(estimator)


REGRESSORS = [
    (nc.RBFRegressor(), 1e-4),
    (nc.RBFRegressor("kmeans"), 1e-3),
    (nc.RBFRegressor("ols"), 1e-3),
    (nc.GRNN(), 0.01),
    (nc.CMAC(), 0.02),
]


@pytest.mark.parametrize(("model", "bound"), REGRESSORS)
def test_learns_a_sine_in_any_units(model, bound):
    x = np.linspace(-0.97, 0.97, 57)[:, None]
    model.fit(1.5e5 + 5e4 * SINE_X, 2e-6 + 1e-7 * SINE_Y)
    assert rmse(model.predict(1.5e5 + 5e4 * x), 2e-6 + 1e-7 * np.sin(3 * x[:, 0])) < 1e-7 * bound


@pytest.mark.parametrize("kind", [nc.RBFRegressor, nc.GRNN, nc.CMAC])
def test_warns_outside_the_training_range(kind):
    model = kind().fit(SINE_X, SINE_Y)
    with pytest.warns(nc.NeuroctlWarning, match=r"1 of 3 rows .* row 2: x is 1e\+200.*\[-1, 1\]"):
        assert np.isfinite(model.predict([[0], [0.9], [1e200]])).all()


@pytest.mark.parametrize(
    "model",
    [
        nc.Perceptron(trace=True, epochs=3),
        nc.Adaline(delays=2),
        nc.RBFRegressor("ols"),
        nc.GRNN(),
        nc.PNN(),
        nc.CMAC(),
    ],
)
def test_survives_saving(model, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 2))
    model.fit(X, (X[:, 0] * X[:, 1] > 0) * 1)
    nc.save(model, tmp_path / "model.json")
    loaded = nc.load(tmp_path / "model.json")
    assert (loaded.predict(X) == model.predict(X)).all()
    assert str(loaded.summary()) == str(model.summary())
    assert "<h4>" in loaded._repr_mimebundle_()["text/html"]
