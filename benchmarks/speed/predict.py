"""`predict` beside scikit-learn's MLPRegressor with the same layers."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.runtime.summary import Table


def _repeat(model: Any, X: np.ndarray, calls: int) -> None:
    for _ in range(calls):
        model.predict(X)


def speed_table() -> Table:
    X, y = make_friedman1(1_000_000, random_state=0)
    rows = []
    for hidden in ((20,), (14, 8), (100,)):
        own = nc.BPRegressor(hidden, epochs=2).fit(X[:2000], y[:2000])
        peer = MLPRegressor(hidden_layer_sizes=hidden, activation="tanh", max_iter=2)
        with warnings.catch_warnings(action="ignore"):
            peer.fit(X[:2000], y[:2000])
        for count, calls in ((1, 2000), (len(X), 1)):
            times = [best_time(partial(_repeat, m, X[:count], calls)) / calls for m in (own, peer)]
            rows.append([hidden, count, 1e6 * times[0], 1e6 * times[1], times[1] / times[0]])
    return Table("predict, µs", ["hidden", "rows", "neuroctl", "scikit-learn", "speed-up"], rows)


def memory_table() -> Table:
    setup = (
        "import numpy as np, neuroctl as nc\n"
        "X = np.random.default_rng(0).uniform(size=(1000000, 10))\n"
        "model = nc.BPRegressor(100, epochs=1).fit(X[:2000], X[:2000, 0]); model.predict(X[:9999])"
    )
    rows = [[1_000_000, 100, extra_memory(setup, "model.predict(X)")]]
    return Table("predict memory", ["rows", "hidden", "MB above the data"], rows)


def run(data: Path | None) -> list[Table]:
    return [speed_table(), memory_table()]
