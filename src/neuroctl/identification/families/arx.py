"""ARX models by least squares: plain, and of high order with a prior of smooth decay."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from neuroctl.dynamics.linearization import radius, stabilised
from neuroctl.dynamics.log import held, is_dense
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import Candidate, on_runs
from neuroctl.identification.holdout import Folds, Proposal
from neuroctl.network.network import Network
from neuroctl.runtime.arrays import Floats
from neuroctl.training.variables import Variables

_ORDERS = 1, 2, 3, 4, 6, 8, 12, 20, 40
_READINGS_A_WEIGHT = 6
_MOST_WEIGHTS = 400  # Beyond this, the normal equations would outlast the rest of the search.
_DECAY, _PRIORS = 0.85, (0.03, 3.0)  # Of the prior variance with each lag, and at the first.


def _tuned_correlated(count: int) -> Floats:
    """The inverse of the stable-spline covariance decay^max(i, j) (Pillonetto and others 2014)."""
    lags = np.arange(count)
    return np.asarray(np.linalg.inv(_DECAY ** np.maximum(lags, lags[:, None])))


def _proposals(
    folds: Folds, order: int, delays: Sequence[int], priors: Sequence[float]
) -> Iterator[Proposal]:
    """A prior of infinity is plain least squares."""
    log, runs = folds.log, folds.runs
    by_signal = [range(1, order + 1), *(range(d, max(d, 1) + order) for d in delays)]
    channels, lags = np.array([(c, lag) for c, own in enumerate(by_signal) for lag in own]).T
    rows = np.arange(folds.rows)
    place = rows - np.maximum.accumulate(rows * log.first)
    signals = np.vstack([held(log.y[:, None])[:, 0], log.u])
    table = np.column_stack(
        [
            signals[channels, rows[:, None] - np.minimum(lags, place[:, None])],
            np.ones(folds.rows),
            log.y,
        ]
    )
    usable = (place >= lags.max()) & ~np.isnan(table).any(axis=1)
    if usable.sum() < 2 * lags.size:
        return
    table[~usable] = 0.0
    whole = table.T @ table
    grams = [whole, *(whole - table[part].T @ table[part] for part in folds.parts)]
    shape = block_diag(*(_tuned_correlated(len(own)) for own in by_signal), 0.0)
    plain = np.linalg.lstsq(whole[:-1, :-1], whole[:-1, -1], rcond=1e-13)[0]
    noise = abs(whole[-1, -1] - plain @ whole[:-1, -1]) / (usable.sum() - lags.size)
    empty = Recurrence(Network.zeros((lags.size, 1), ["linear"]), lags, channels, folds.scaling, 1)
    for prior in priors:
        ridge = shape * noise / prior + 1e-13 * whole.trace() * np.eye(len(shape))
        models = [
            empty.with_weights(np.linalg.solve(g[:-1, :-1] + ridge, g[:-1, -1])) for g in grams
        ]
        if radius(models[0]) < 1:
            fixed = Variables.plain(empty.network, np.zeros(len(shape), bool))
            model = on_runs(Candidate(models[0], fixed, np.empty(0), np.ones(1)), runs)
            others = [
                replace(model, recurrence=stabilised(rec)).simulate(runs)[:, 0]
                for rec in models[1:]
            ]
            yield folds.proposal("ARX" if prior == math.inf else "regularised ARX", model, others)


def propose(folds: Folds) -> list[Proposal]:
    if not is_dense(folds.runs):
        return []
    options, found = folds.evidence.delays, list[Proposal]()
    most = min(folds.scored.size / _READINGS_A_WEIGHT, _MOST_WEIGHTS) / (1 + len(options[0]))
    for delays in dict.fromkeys([options[0], folds.evidence.soonest]):
        for order in (order for order in _ORDERS if order <= max(most, 1)):
            found += _proposals(folds, order, delays, [math.inf])
    return found + list(
        _proposals(folds, int(np.clip(2 * most, 2, 25)), options[len(options) // 2], _PRIORS)
    )
