"""Test error of the default RBF network, GRNN and CMAC, beside tuned kernel methods."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neuroctl as nc
from benchmarks.common import data_folder
from neuroctl.runtime.summary import Table

INPUTS = {"yacht": 6, "energy": 8, "concrete": 8, "airfoil": 5}  # The next column is the target.
SPLITS = 3


def tuned(model: object, **grid: object) -> object:
    search = GridSearchCV(model, grid, cv=3, scoring="neg_mean_squared_error")
    pipeline = make_pipeline(StandardScaler(), search)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def run(data: Path | None) -> list[Table]:
    models = {
        "RBFRegressor": nc.RBFRegressor(),
        "kernel ridge, grid search": tuned(
            KernelRidge(kernel="rbf"), alpha=np.logspace(-6, 0, 4), gamma=np.logspace(-2, 0, 5)
        ),
        "GRNN": nc.GRNN(),
        "CMAC": nc.CMAC(),
        "nearest neighbours, grid search": tuned(
            KNeighborsRegressor(weights="distance"), n_neighbors=[1, 2, 4, 8, 16]
        ),
    }
    rows = []
    for name, inputs in INPUTS.items():
        table = nc.read_table(data_folder(data, "tables") / f"{name}.csv").to_numpy(float)
        X, y = table[:, :inputs], table[:, inputs]
        errors = np.zeros(len(models))
        for train, test in ShuffleSplit(SPLITS, test_size=0.1, random_state=0).split(X):
            for i, model in enumerate(models.values()):
                with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
                    predicted = clone(model).fit(X[train], y[train]).predict(X[test])
                errors[i] += np.sqrt(np.mean((predicted - y[test]) ** 2)) / SPLITS
        rows.append([name, *errors.tolist()])
    return [Table(f"Test RMSE, mean of {SPLITS} random 90/10 splits", ["table", *models], rows)]
