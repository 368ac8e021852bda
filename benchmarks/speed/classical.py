"""Speed of the perceptron and the kernel networks beside scikit-learn, and their memory."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Perceptron, SGDRegressor

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.runtime.summary import Table


def perceptrons() -> Table:
    rows, rng = [], np.random.default_rng(0)
    for count, inputs, classes in (
        (1000, 10, 2),
        (100_000, 20, 2),
        (20_000, 20, 5),
        (20_000, 100, 2),
    ):
        X = rng.normal(size=(count + 10_000, inputs))
        sums = X @ rng.normal(size=(inputs, classes)) / inputs**0.5
        y = (sums + 0.2 * rng.normal(size=sums.shape)).argmax(axis=1)
        for setting, pair in {
            "20 epochs": (nc.Perceptron(20), Perceptron(max_iter=20, tol=None)),
            "defaults": (nc.Perceptron(), Perceptron()),
        }.items():
            ours, peer = (best_time(partial(m.fit, X[:count], y[:count])) for m in pair)
            scores = [model.score(X[count:], y[count:]) for model in pair]
            rows.append([f"{count} x {inputs}, {classes}", setting, ours, peer / ours, *scores])
    columns = ["rows x inputs, classes", "setting", "seconds", "times faster"]
    title = "Perceptron on overlapping classes, separability test included, against scikit-learn"
    return Table(title, [*columns, "test accuracy", "scikit-learn's"], rows)


def regressors() -> Table:
    X = np.random.default_rng(0).normal(size=(100_000, 8))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    lms = nc.Adaline(1e-3, epochs=20, scale=False)
    sgd = SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-3, max_iter=20, tol=None)
    rbf = nc.RBFRegressor("exact", width=2.0, ridge=1e-3, scale=False)
    ridge = KernelRidge(alpha=1e-3, kernel="rbf", gamma=1 / 8)
    jobs = {
        "Adaline, 20 epochs of 100,000 rows; SGDRegressor": [
            partial(model.fit, X, y) for model in (lms, sgd.set_params(shuffle=False))
        ],
        "exact RBF, fit of 1,500 rows; KernelRidge": [
            partial(model.fit, X[:1500], y[:1500]) for model in (rbf, ridge)
        ],
        "exact RBF, 20,000 predictions; KernelRidge": [
            partial(model.predict, X[:20_000]) for model in (rbf, ridge)
        ],
    }
    times = {name: [best_time(job) for job in pair] for name, pair in jobs.items()}
    rows = [[name, ours, peer / ours] for name, (ours, peer) in times.items()]
    return Table("Regressors at given settings", ["job; peer", "seconds", "times faster"], rows)


def memory() -> Table:
    rows = []
    for name in "RBFRegressor", "GRNN", "CMAC":
        setup = (
            "import warnings, numpy as np, neuroctl as nc; warnings.simplefilter('ignore')\n"
            "X = np.random.default_rng(0).normal(size=(50_000, 5)); y = np.sin(X).sum(axis=1)\n"
            f"model = nc.{name}().fit(X[:50], y[:50])"
        )
        rows.append([name, extra_memory(setup, "model.fit(X, y).predict(X[:10_000])")])
    return Table("Default fit of 50,000 rows, and 10,000 predictions", ["model", "extra MB"], rows)


def run(data: Path | None) -> list[Table]:
    with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
        return [perceptrons(), regressors(), memory()]
