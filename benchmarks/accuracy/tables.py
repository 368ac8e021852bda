"""The accuracy of BPRegressor() and BPClassifier() with no options set.

    python -m benchmarks.accuracy.tables --data DIR [--splits 20] [SET...]

Each split trains on a random 90 % of the rows, drawn as Hernández-Lobato and Adams (2015) did.
"""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neuroctl as nc
from benchmarks.common import data_folder, machine, markdown
from neuroctl.runtime.summary import Table

REGRESSION = ["concrete", "energy", "yacht", "kin8nm", "power_plant", "airfoil"]
NOISY = ["diabetes", "noise"]
CLASSES = ["banknote", "seeds", "sonar", "iris", "wine", "breast_cancer", "digits"]
# Small tables need many rows tested to tell classifiers apart, so theirs is a fivefold split.
_FOLDS = 5


def load(name: str, data: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if name == "noise":
        table = np.random.default_rng(0).normal(size=(300, 9))
        return table[:, :-1], table[:, -1]
    if hasattr(datasets, f"load_{name}"):
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    table = pd.read_csv(data_folder(data, "tables") / f"{name}.csv")
    table = table.iloc[:, :-1] if name == "energy" else table  # The heating load alone is scored.
    return table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()


def splits(rows: int, count: int) -> Iterator[list[np.ndarray]]:
    state = np.random.RandomState(1)
    for _ in range(count):
        yield np.split(state.permutation(rows), [round(0.9 * rows)])


def regression_row(name: str, data: Path | None, count: int) -> list[Any]:
    X, y = load(name, data)
    results = []
    for train, test in splits(len(X), count):
        start = time.perf_counter()
        model = nc.BPRegressor().fit(X[train], y[train])
        seconds = time.perf_counter() - start
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 5, 33)))
        errors = [
            root_mean_squared_error(y[test], fitted.predict(X[test]))
            for fitted in (model, ridge.fit(X[train], y[train]))
        ]
        low, high = model.predict_interval(X[test])
        results.append([*errors, 100 * np.mean((low <= y[test]) & (y[test] <= high)), seconds])
    own, ridge, covered, seconds = np.transpose(results)
    scores = own.mean(), own.std() / np.sqrt(max(count - 1, 1)), ridge.mean(), covered.mean()
    return [name, len(X), *map(float, scores), float(np.median(seconds))]


def classification_row(name: str, data: Path | None, count: int) -> list[Any]:
    X, y = load(name, data)
    models = [
        nc.BPClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0)),
        HistGradientBoostingClassifier(random_state=0),
    ]
    order, results = np.random.RandomState(1).permutation(len(X)), []
    for test in np.array_split(order, _FOLDS)[:count]:
        train = np.setdiff1d(order, test, assume_unique=True)
        fitted = [model.fit(X[train], y[train]) for model in models]
        results.append(
            [100 * (1 - model.score(X[test], y[test])) for model in fitted]
            + [log_loss(y[test], m.predict_proba(X[test]), labels=m.classes_) for m in fitted]
        )
    return [name, *np.mean(results, axis=0).tolist()]


def run(data: Path | None, sets: Sequence[str] = (), count: int = 20) -> list[Table]:
    sets, tables = sets or REGRESSION + NOISY + CLASSES, []
    with warnings.catch_warnings(action="ignore"):
        if rows := [regression_row(name, data, count) for name in sets if name not in CLASSES]:
            columns = ["set", "rows", "RMSE", "its standard error", "ridge RMSE"]
            columns += ["% in the 90 % interval", "seconds a fit"]
            tables.append(Table(f"BPRegressor(), mean of {count} test splits", columns, rows))
        if rows := [classification_row(name, data, count) for name in sets if name in CLASSES]:
            rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
            names = ["neuroctl", "logistic", "MLP", "boosting"]
            columns = [f"{name} {score}" for score in ("% wrong", "log loss") for name in names]
            title = f"BPClassifier() beside scikit-learn, {min(count, _FOLDS)} of {_FOLDS} folds"
            tables.append(Table(title, ["set", *columns], rows))
    return tables


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=str(REGRESSION + NOISY + CLASSES))
    parser.add_argument("--data", type=Path, metavar="DIR", help="folder with tables/")
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    print(machine())
    for table in run(arguments.data, arguments.sets, arguments.splits):
        print(f"\n{markdown(table)}")
