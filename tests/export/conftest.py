from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import random_network

import neuroctl as nc
from neuroctl.dynamics.model import Fit
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.dynamics.signals import Signals


@pytest.fixture(scope="session")
def one_unit():
    """x in [0, 100] and y in [100, 300] are mapped to [-1, 1]; x = 75 gives 249.317573589."""
    layers = [([[0.8]], [0.1], "tanh"), ([[1.5]], [-0.2], "linear")]
    return nc.Network.from_layers(layers, None, nc.Scaling(50, 50), nc.Scaling(200, 100))


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "温度 */ 1",
        "/* ??/\n#error out",
        '=1+1,"\\',
        "a\u202eb\r\x00%}\\end{align*}",
        "{{ 7 * 7 }}*\\\n/",
    ]


def categories(numbers, y, awkward_names):
    """A committee of unequal shares, with nominal, two-valued and ordered inputs."""
    k, labels = np.arange(len(y)), np.array([*sorted(awkward_names), "温\t度" * 100])
    X = numbers.assign(x2=labels[k % 6], x3=np.array(["no", "yes"])[k // 3 % 2])
    X["x4"] = pd.Categorical.from_codes(k // 7 % 3, ["low", "mid", "high"], ordered=True)
    model = nc.BPRegressor(3, members=2, epochs=8, trainer="lm").fit(X, y + k % 6 + k // 7 % 3)
    first, second = model.members_
    model.members_ = [replace(first, share=0.7), replace(second, share=0.3)]
    codes = model.encoding_.contract(model.encode(X))
    return model, codes, X, model.predict(X)[:, None]


@pytest.fixture(scope="session")
def tables(awkward_names):
    """By name: a model, some rows as numbers and as the user has them, and its results."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 3)) * [1, 20, 0.1] + [0, 300, 1])
    X.columns = awkward_names[:3]
    a, b, c = ((X - X.mean()) / X.std()).to_numpy().T
    Y = pd.DataFrame(dict(zip(awkward_names[3:], [np.sin(a) * b, 50 + 9 * c**2], strict=True)))
    labels = np.array(["*/", "b", "c\n"])[(a > 0).astype(int) + (b > 0)]
    quick = {"epochs": 8, "trainer": "lm"}
    models = {
        "committee": nc.BPRegressor((5, 4), members=3, **quick).fit(X, Y),
        "classifier": nc.BPClassifier(4, members=2, **quick).fit(X, labels),
        "rbf": nc.RBFRegressor("kmeans", units=12, width=1.0).fit(X, Y),
        "grnn": nc.GRNN(0.5).fit(X, Y),
        "pnn": nc.PNN(0.5).fit(X, labels),
    }
    cases = {
        name: (model, X.to_numpy(), X, getattr(model, "predict_proba", model.predict)(X))
        for name, model in models.items()
    }
    cases["categories"] = categories(X.iloc[:, :1], a, awkward_names)
    sloped = [nc.Transfer(name, 1.7) for name in ("relu", "saturation", "sigmoid", "tanh")]
    networks = {
        "bypass": random_network((3, 6, 5, 4, 2), sloped, bypass=True),
        "steps": random_network((3, 6, 5, 2), ["sign", "step", nc.Transfer("linear", 0.3)]),
        "softmax": random_network((3, 4), [nc.Transfer("softmax", 2.0)]),
    }
    Z = rng.normal(size=(60, 3)) * 2
    return cases | {name: (net, Z, pd.DataFrame(Z), net(Z)) for name, net in networks.items()}


@pytest.fixture(scope="session")
def dynamic_models(awkward_names):
    rng = np.random.default_rng(1)
    net = random_network((7, 6, 4), ["tanh", "linear"], bypass=True, scaled=False)
    recurrence = Recurrence(
        net.with_weights(0.4 * net.weights),
        lags=[1, 2, 1, 3, 0, 1, 6],
        channels=[2, 2, 3, 0, 4, 5, 5],
        scaling=nc.Scaling([300, 5, 0, 0, 50, -2], [20, 0.5, 1, 1, 30, 4]),
        outputs=2,
        bounds=[[-0.3, -np.inf, -5, -0.2], [0.3, np.inf, 5, np.inf]],
        rest=rng.normal(0, 0.3, (2, 5)),
    )
    signals = Signals(tuple(awkward_names[:2]), tuple(awkward_names[2:4]), 0.5, False)
    series = nc.Network.from_layers([([[1.6, -0.9]], [0.1], "linear")])
    narx = random_network((4, 5, 1), ["tanh", "linear"])
    return {
        "states": nc.DynamicModel(fit_=Fit(recurrence, signals)),
        "narx": nc.NARX.from_network(narx, output_lags=2, input_lags=[7, 8], dt=2.0),
        "series": nc.NARX.from_network(series, output_lags=2, input_lags=0),
    }
