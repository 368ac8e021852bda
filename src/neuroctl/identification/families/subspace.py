"""State-space models of all outputs together, up to high orders, by PBSID (Chiuso 2007).

A long ARX model gives the predictor. The states are the combinations of past signals that count
most in its forecasts. Since it is a predictor, feedback does not bias it.
"""

import itertools
from collections.abc import Sequence
from functools import partial

import numpy as np

from neuroctl.dynamics.linearization import stabilised
from neuroctl.dynamics.log import Run, by_run, delayed, held, is_dense, scaled_runs
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.diagnostics.screening import excerpt
from neuroctl.identification.filters import regress
from neuroctl.identification.fitting import Candidate
from neuroctl.identification.growth import with_states
from neuroctl.identification.holdout import FOLDS, Folds, Proposal
from neuroctl.network.network import Network, linear_part
from neuroctl.network.scaling import Scaling
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.threads import map_blocks
from neuroctl.training.variables import Variables

_ORDERS = 4, 8, 12, 20, 30, 45, 60
_LONGEST_PAST, _MOST_COLUMNS, _ROWS_A_COLUMN = 50, 400, 8
_MOST_ROWS = 25_000  # More would gain little, and their past signals take much memory.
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


def _started(rec: Recurrence, runs: Sequence[Run]) -> Candidate:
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


class _Past:
    """A log's past signals, each input delayed by its dead time, and the rows that have them."""

    def __init__(self, runs: Sequence[Run], scaling: Scaling, delays: Ints) -> None:
        self.runs, self.scaling, self.delays = runs, scaling, delays
        scaled, self.longest = scaled_runs(runs, scaling), max(len(y) for _, y in runs)
        self.late, place = (
            np.maximum(delays, 1),
            np.concatenate([np.arange(len(y)) for _, y in runs]),
        )
        columns = min(place.size // _ROWS_A_COLUMN, _MOST_COLUMNS)
        self.lags = max(min(_LONGEST_PAST, columns // len(scaling), self.longest // 4), 1)
        self.u = np.vstack(
            [np.column_stack(list(map(delayed, u.T, self.late - 1))) for u, _ in scaled]
        )
        self.y, self.direct = (
            np.nan_to_num(np.vstack([held(y) for _, y in scaled])),
            self.u[:, delays == 0],
        )
        signals = np.hstack([self.y, self.u])
        self.past = np.hstack(
            [delayed(signals - signals.mean(axis=0), lag) for lag in range(1, self.lags + 1)]
        )
        self.rows = np.flatnonzero(place >= self.lags + self.late.max())

    def states(self, rows: Ints, order: int) -> Floats:
        return (
            self.past
            @ _directions(self.past[rows], self.y[rows], self.direct[rows], self.lags)[:, :order]
        )

    def fitted(self, x: Floats, rows: Ints) -> Recurrence:
        outputs, order = self.y.shape[1], x.shape[1]
        inputs = np.append(np.arange(self.delays.size), np.flatnonzero(self.delays == 0))
        lags = np.r_[np.ones(order), self.late, np.zeros(self.direct.shape[1])]
        network = Network.zeros((lags.size, outputs + order), ["linear"])
        network = network.with_weights(_weights(x, self.u, self.y, self.direct, rows))
        channels = outputs + np.append(np.arange(order), order + inputs)
        rec = Recurrence(
            network, lags, channels, with_states(self.scaling, outputs, order), outputs
        )
        return stabilised(rec, 1 - 1 / self.longest)


def propose(runs: Sequence[Run], scaling: Scaling, folds: Sequence[Folds]) -> list[list[Proposal]]:
    """For each output, the proposals of the same joint models."""
    found: list[list[Proposal]] = [[] for _ in folds]
    log = _Past(runs, scaling, np.min([own.evidence.delays[-1] for own in folds], axis=0))
    orders = [order for order in _ORDERS if order <= 0.7 * log.lags * len(folds)]
    if not (orders and is_dense(runs)) or log.rows.size < 3 * log.past.shape[1]:
        return found
    withheld = (np.concatenate([own.parts[fold] for own in folds]) for fold in range(FOLDS))
    subsets = [log.rows, *(np.setdiff1d(log.rows, rows) for rows in withheld)]
    if min(map(len, subsets)) < 2 * log.past.shape[1]:
        return found
    states = map_blocks(partial(log.states, order=orders[-1]), subsets)

    def fitted(order: int, number: int) -> tuple[Candidate, Floats]:
        model = _started(log.fitted(states[number][:, :order], subsets[number]), runs)
        return model, model.simulate(runs)

    for order in orders:
        (model, _), *others = map_blocks(partial(fitted, order), range(len(subsets)))
        for o, own in enumerate(folds):
            found[o].append(own.proposal("subspace", model, [run[:, o] for _, run in others], o))
        scores = np.array([[proposal.score for proposal in own] for own in found])
        if np.all(scores.argmin(axis=1) < scores.shape[1] - 2):
            break
    return found


def on_all(model: Candidate, runs: Sequence[Run], scaling: Scaling, compared: int) -> Candidate:
    """A model that was `compared` on so many rows, fitted to the rest too."""
    rec = model.recurrence
    if sum(len(y) for _, y in runs) == compared:
        return model
    log = _Past(excerpt(runs, _MOST_ROWS)[:: 1 + len(runs) // 100], scaling, rec.delays)
    if compared < log.rows.size < 2 * _MOST_ROWS and model.order <= log.lags * rec.outputs:
        rec = log.fitted(log.states(log.rows, model.order), log.rows)
    return _started(rec, runs)
