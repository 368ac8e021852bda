"""On-line BP and Adam beside scikit-learn, and every rule's time to one error goal."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import neuroctl as nc
from benchmarks.common import best_time
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.summary import Table
from neuroctl.training import RULES, Adam, OnlineBP, Rule


def friedman(rows: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Standardised, so that the peer does not suffer from the units."""
    X, y = make_friedman1(rows, noise=0.5, random_state=seed)
    return (X - 0.5) * 12**0.5, (y - 14.4) / 4.9


def race(
    rows: int, hidden: tuple[int, ...], epochs: int, rule: Rule, **settings: object
) -> list[object]:
    """Whole fits of equal epochs. The peer has its fastest precision and number of threads."""
    (X, y), (X_test, y_test) = friedman(rows), friedman(2000, seed=1)
    ours = nc.BPRegressor(hidden, trainer=rule, epochs=epochs, validation=0, decay=0)
    peer = MLPRegressor(
        hidden_layer_sizes=hidden, activation="tanh", alpha=0, max_iter=epochs, random_state=0
    ).set_params(n_iter_no_change=epochs, **settings)
    own = best_time(partial(ours.fit, X, y))
    theirs = np.inf
    for kind, threads in (("f8", 1), ("f4", 1), ("f4", None)):
        with warnings.catch_warnings(action="ignore"), threadpool_limits(threads):
            theirs = min(theirs, best_time(partial(peer.fit, X.astype(kind), y.astype(kind)), 1))
    errors = [4.9 * np.sqrt(np.mean((m.predict(X_test) - y_test) ** 2)) for m in (ours, peer)]
    times = [1e6 * spent / rows / epochs for spent in (own, theirs)]
    return [rows, hidden, settings["batch_size"], *times, theirs / own, *errors]


COLUMNS = ["rows", "hidden", "batch", "neuroctl", "scikit-learn", "speed-up", "RMSE", "its RMSE"]


def online_table() -> Table:
    peer = {"solver": "sgd", "batch_size": 1, "momentum": 0, "learning_rate_init": 0.01}
    cases = [(1000, (10,), 10), (1000, (14, 8), 10), (5000, (20,), 2)]
    rows = [race(*case, OnlineBP(0.01), **peer) for case in cases]
    return Table("On-line BP, µs a sample", COLUMNS, rows)


def adam_table() -> Table:
    cases = [((20,), 32), ((20,), 200), ((14, 8), 200), ((64, 64), 200), ((64, 64), 1000)]
    rows = [
        race(10_000, hidden, 10, Adam(0.005, batch), batch_size=batch, learning_rate_init=0.005)
        for hidden, batch in cases
    ]
    return Table("Adam, µs a sample", COLUMNS, rows)


def goal_table() -> Table:
    result = nc.study(*friedman(1000), {"trainer": list(RULES)}, hidden=10, goal=0.015, seeds=5)
    table = result.summary().tables[0]
    return Table("Each rule to an MSE of 0.015 (Friedman-1, 10 units)", table.columns, table.rows)


def run(data: Path | None) -> list[Table]:
    return [online_table(), adam_table(), goal_table()]
