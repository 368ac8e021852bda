"""The capacity of the Hopfield storage rules, and LVQ and clustering against scikit-learn."""

import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import neuroctl as nc
from neuroctl.runtime.summary import Table

UNITS, PROBES = 2000, 100
SETS = ("iris", "wine", "breast_cancer", "digits")


def retrieved(rule: str, units: int, load: float) -> float:
    """The % of stored patterns from which the network drifts by under 5 % of its units."""
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (round(load * units), units))
    with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
        states = nc.Hopfield(rule).fit(patterns).recall(patterns[:PROBES]).states
    return float(100 * np.mean((states != patterns[:PROBES]).mean(axis=1) < 0.05))


def capacity() -> Table:
    loads = [0.1, 0.12, 0.138, 0.15, 0.16, 0.18, 0.2, 0.3, 0.5]
    cases = [("hebb", 500), ("hebb", UNITS), ("storkey", 500), ("projection", 500)]
    rows = [[rule, n, *(retrieved(rule, n, load) for load in loads)] for rule, n in cases]
    columns = ["rule", "units", *map(str, loads)]
    return Table("Random patterns retrieved, %, by patterns per unit", columns, rows)


def prototypes() -> Table:
    folds, rows = StratifiedKFold(5, shuffle=True, random_state=0), []
    neighbours = make_pipeline(StandardScaler(), KNeighborsClassifier())
    for name in SETS:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        models = [nc.LVQ(), nc.LVQ(rule="lvq1"), neighbours]
        scores = [100 * cross_val_score(model, X, y, cv=folds).mean() for model in models]
        ours = np.sum(nc.Competitive(8, scale=True).fit_transform(X).min(axis=1) ** 2)
        peer = KMeans(8, n_init=3, random_state=0).fit(scale(X)).inertia_
        rows.append([name, *scores, float(ours / peer)])
    columns = ["data", "LVQ, %", "LVQ1, %", "5 neighbours, %", "squared error over k-means'"]
    return Table("Five-fold accuracy, and 8 competitive units against k-means", columns, rows)


def run(data: Path | None) -> list[Table]:
    return [capacity(), prototypes()]
