"""State-space models of all outputs together, up to high orders, by PBSID (Chiuso 2007).

A long ARX model gives the predictor. The states are the combinations of past signals that count
most in its forecasts. Since it is a predictor, feedback does not bias it.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from neuroctl.dynamics.linearization import stabilised
from neuroctl.dynamics.log import Run, by_run, delayed, held, is_dense, scaled_runs
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.filters import regress
from neuroctl.identification.fitting import Candidate
from neuroctl.identification.growth import with_states
from neuroctl.identification.holdout import FOLDS, Folds, Proposal
from neuroctl.network.network import Network, linear_part
from neuroctl.network.scaling import Scaling
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.training.variables import Variables

_ORDERS = 4, 8, 12, 20, 30, 45, 60
_LONGEST_PAST, _MOST_COLUMNS, _ROWS_A_COLUMN = 50, 400, 8
_START_ROWS = 300  # The readings to which a run's initial state is fitted.


def _directions(past: Floats, y: Floats, extra: Floats, lags: int) -> Floats:
    """Combinations of the `past` signals, newest first, in order of their part in the forecasts."""
    width = past.shape[1]
    weights = regress(np.hstack([past, extra]), y)[:, :width]
    shifted = np.vstack(
        [
            np.pad(weights[:, n * width // lags :], [(0, 0), (0, n * width // lags)])
            for n in range(lags)
        ]
    )
    values, vectors = np.linalg.eigh(shifted @ (past.T @ past / len(past)) @ shifted.T)
    return np.asarray(
        shifted.T @ (vectors / np.sqrt(np.abs(values) + 1e-14 * values[-1] + 1e-300))[:, ::-1]
    )


def _weights(x: Floats, u: Floats, y: Floats, direct: Floats, rows: Ints) -> Floats:
    """From x[k-1], u[k-1], the direct inputs and 1 to y[k] and x[k], fitted on these rows."""
    order, present = x.shape[1], np.hstack([x, direct])
    C = regress(present[rows], y[rows])
    innovations = y - present @ C[:, :-1].T - C[:, -1]
    step = regress(np.hstack([x, u, innovations])[rows - 1], x[rows])
    step = np.hstack(
        [step[:, : order + u.shape[1]], np.zeros((order, direct.shape[1])), step[:, -1:]]
    )
    outputs = C[:, :order] @ step
    outputs[:, order + u.shape[1] :] += C[:, order:]
    return np.vstack([outputs, step]).ravel()


def started(rec: Recurrence, runs: Sequence[Run]) -> Candidate:
    """With initial states by linear least squares, which at high order is the far quicker way."""
    order, fixed = (
        rec.states - rec.outputs,
        Variables.plain(rec.network, np.zeros(rec.network.weights.size, bool)),
    )
    model = Candidate(rec, fixed, np.zeros((len(runs), order)), np.ones(rec.outputs))
    heads = [Run(u[:_START_ROWS], y[:_START_ROWS]) for u, y in runs]
    gains = linear_part(rec.network)[0][:, :order]
    seen = np.array(
        list(
            itertools.accumulate(
                [gains[rec.outputs :]] * (_START_ROWS - 1), np.matmul, initial=gains[: rec.outputs]
            )
        )
    )
    for start, (_, y), forced in zip(
        model.starts, heads, by_run(heads, model.simulate(heads)), strict=True
    ):
        left = rec.output_scaling.apply(y) - forced
        X = seen[: len(y)][~np.isnan(left)]
        start[:] = np.linalg.solve(X.T @ X + 1e-4 * np.eye(order), left[~np.isnan(left)] @ X)
    return model


def propose(runs: Sequence[Run], scaling: Scaling, folds: Sequence[Folds]) -> list[list[Proposal]]:
    """For each output, the proposals of the same joint models."""
    found: list[list[Proposal]] = [[] for _ in folds]
    delays = np.min([own.evidence.delays[-1] for own in folds], axis=0)
    scaled, outputs, longest = scaled_runs(runs, scaling), len(folds), max(len(y) for _, y in runs)
    columns = min(folds[0].rows // _ROWS_A_COLUMN, _MOST_COLUMNS)
    lags = min(_LONGEST_PAST, columns // len(scaling), longest // 4)
    if lags < 2 or not is_dense(runs):
        return found
    late = np.maximum(delays, 1)
    u = np.vstack(
        [
            np.column_stack([delayed(v, lag - 1) for v, lag in zip(own.T, late, strict=True)])
            for own, _ in scaled
        ]
    )
    y, direct = np.nan_to_num(np.vstack([held(own) for _, own in scaled])), u[:, delays == 0]
    place = np.concatenate([np.arange(len(run.y)) for run in runs])
    past = np.hstack([delayed(np.hstack([y, u]), lag) for lag in range(1, lags + 1)])
    past -= past.mean(axis=0)
    rows = np.flatnonzero(place >= lags + late.max())
    if rows.size < 3 * past.shape[1]:
        return found
    subsets = [
        rows,
        *(
            np.setdiff1d(rows, np.concatenate([own.parts[fold] for own in folds]))
            for fold in range(FOLDS)
        ),
    ]
    orders = [order for order in _ORDERS if order <= lags * outputs * 0.7]
    states = [
        past @ _directions(past[own], y[own], direct[own], lags)[:, : max(orders, default=0)]
        for own in subsets
    ]
    inputs = np.append(np.arange(delays.size), np.flatnonzero(delays == 0))
    for order in orders:
        taps = (
            np.r_[np.ones(order), late, np.zeros(direct.shape[1])],
            outputs + np.append(np.arange(order), order + inputs),
        )
        network = Network.zeros((order + inputs.size, outputs + order), ["linear"])
        empty = Recurrence(network, *taps, with_states(scaling, outputs, order), outputs)
        fits = (
            empty.with_weights(_weights(x[:, :order], u, y, direct, own))
            for x, own in zip(states, subsets, strict=True)
        )
        model, *others = (started(stabilised(rec, 1 - 1 / longest), runs) for rec in fits)
        simulated = [other.simulate(runs) for other in others]
        for o, own in enumerate(folds):
            found[o].append(own.proposal("subspace", model, [run[:, o] for run in simulated], o))
        if len(found[0]) > 2 and all(
            min(p.score for p in own[-2:]) > min(p.score for p in own) for own in found
        ):
            break
    return found
