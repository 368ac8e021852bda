"""Telling a log, whose neighbouring rows nearly repeat each other, from a table of cases."""

import numpy as np

from neuroctl.bp.member import Recipe, fit_member
from neuroctl.network import Transfer
from neuroctl.runtime.arrays import Floats
from neuroctl.tables.rows import Rows
from neuroctl.training import BayesianRegularisation, Stopping

_FEWEST_ROWS, _MOST_ROWS, _MOST_INPUTS = 40, 5000, 40
_PERSISTENT = 0.5
_SMOOTH = 0.85
_CORRELATED_ERRORS = 0.3
_NEGLIGIBLE_ERROR = 0.005


def lag_one(values: Floats) -> Floats:
    """The correlation of each column with its own previous row; 0 for a constant."""
    centred = values - values.mean(axis=0)
    power = (centred**2).sum(axis=0)
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / np.where(power > 0, power, 1.0))


def serial_correlation(X: Floats, Y: Floats) -> float:
    """The lag-one correlation of a small network's errors if the rows form a log, or else 0.

    Sorted tables and designed sweeps are smooth from row to row too, but a block cut out of one
    asks for extrapolation that nobody wants. So a log must have an input that wanders, no sweep
    (most inputs held while one jumps), and errors that matter and persist.
    """
    middle = slice(max(0, (len(X) - _MOST_ROWS) // 2), (len(X) + _MOST_ROWS) // 2)
    X, Y = X[middle], Y[middle]
    if len(X) < _FEWEST_ROWS or lag_one(Y).max() < _PERSISTENT:
        return 0.0
    X = X[:, np.ptp(X, axis=0) > 0]
    steps, persistence = np.diff(X, axis=0), lag_one(X)
    sorted_by = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    if not (persistence[~sorted_by] > _PERSISTENT).any():
        return 0.0
    held = steps == 0
    mostly_held = (held.mean(axis=0) > 0.5).mean() >= 0.5
    if mostly_held and held.all(axis=1).mean() < 0.5 and persistence.min() < _SMOOTH:
        return 0.0
    X = np.ascontiguousarray(X[:, np.argsort(-persistence)[:_MOST_INPUTS]])
    units = int(np.clip(len(X) // (10 * X.shape[1]), 2, 6))
    rule = BayesianRegularisation(warm_up=15)
    pilot = Recipe((units,), Transfer("tanh"), Transfer("linear"), rule, Stopping(40))
    errors = fit_member(pilot, Rows(X, Y), (0,)).network.evaluate(X) - Y
    matter = errors.var(axis=0) > _NEGLIGIBLE_ERROR * Y.var(axis=0)
    correlation = float(np.max(lag_one(errors) * matter))
    return correlation if correlation > max(_CORRELATED_ERRORS, 3 / len(X) ** 0.5) else 0.0
