"""Looking a log over before any model is fitted: spikes, feedback, and inputs too poor to learn."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from neuroctl.dynamics.correlations import correlation_time
from neuroctl.dynamics.log import Log, Run, delayed, held
from neuroctl.identification.dead_time import LONGEST_DELAY, hides_dead_time, regress
from neuroctl.runtime.arrays import Bools, Floats

_SPIKE = 3.0  # Times the 90th percentile of the steps between readings: 7 sigma of white noise.


def excerpt(runs: Sequence[Run], rows: int, pieces: int = 2) -> list[Run]:
    """About `rows` rows from all over the log; more if the outputs are too slow to show in them."""
    total = sum(len(run.y) for run in runs)
    if total <= 1.25 * rows:
        return list(runs)
    longest = max(runs, key=lambda run: len(run.y)).y[:200_000]
    centred = np.nan_to_num(held(longest) - np.nanmean(np.concatenate([y for _, y in runs]), 0))
    slowest = max(map(correlation_time, centred.T))
    rows = int(np.clip(60 * slowest, rows, 4 * rows))
    if total <= 1.25 * rows:
        return list(runs)
    length = rows // pieces
    parts = [
        Run(*pair)
        for u, y in runs
        for pair in zip(*(np.array_split(v, max(len(y) // length, 1)) for v in (u, y)), strict=True)
    ]
    count = int(np.clip(round(len(parts) * rows / total), 1, len(parts)))
    return [parts[int((i + 0.5) * len(parts) / count)] for i in range(count)]


def _lagged(values: Floats, lags: Sequence[int]) -> Floats:
    return np.hstack([delayed(values, lag) for lag in lags])


def _sticks_out(values: Floats) -> Floats:
    return np.asarray(values - median_filter(values, 5, mode="mirror"))


def spikes(run: Run) -> Bools:
    """Readings that leap away for a sample or two, where no brief move of an input explains it."""
    found = np.zeros(run.y.shape, dtype=bool)
    for o, column in enumerate(run.y.T):
        rows = np.flatnonzero(~np.isnan(column))
        if rows.size < max(30, 0.7 * column.size):
            continue
        y = column[rows]
        leap = _sticks_out(y)
        limit = max(_SPIKE * np.quantile(np.abs(np.diff(y)), 0.9), 0.2 * y.std())
        odd = np.abs(leap) > limit
        odd[[0, -1]] &= np.abs(y[[0, -1]] - y[[1, -2]]) > limit + 3 * np.abs(
            y[[1, -2]] - y[[2, -3]]
        )
        if odd.any() and run.u.shape[1]:
            reach = min(LONGEST_DELAY, rows.size // (8 * run.u.shape[1]), 300 // run.u.shape[1])
            moves = np.diff(run.u, axis=0, prepend=run.u[:1]) / (run.u.std(axis=0) + 1e-300)
            for block in np.array_split(np.arange(rows.size), 1 + rows.size // 20_000):
                X = np.hstack([moves[np.maximum(rows[block] - n, 0)] for n in range(reach + 1)])
                fit = regress(X, np.diff(y[block], prepend=y[block[0]])[:, None])[0]
                unexplained = _sticks_out(y[block] - np.cumsum(X @ fit[:-1]))
                odd[block] &= np.abs(unexplained) > 0.6 * np.abs(leap[block])
        found[rows[odd], o] = True
    return found


def has_feedback(runs: Sequence[Run]) -> bool:
    """Whether an input of a scaled log answers its outputs, as under a controller."""
    u, y = max(runs, key=lambda run: len(run.y))
    order = min(8, len(y) // (10 * (u.shape[1] + y.shape[1])))
    moving = np.mean(np.diff(u, axis=0) != 0, axis=0) > 0.6
    if order < 2 or not moving.any() or np.isnan(y).mean() > 0.3:
        return False
    y, memory = np.nan_to_num(held(y)), min(40, len(y) // (6 * u.shape[1]), 1 + 200 // u.shape[1])
    past = _lagged(u, range(1, max(memory, order) + 1))

    def innovations(target: Floats, X: Floats) -> Floats:
        """What X does not predict, refitted without the largest, such as set-point steps."""
        X, target = X[max(memory, order) :], target[max(memory, order) :]
        left = np.zeros(target.shape)
        for _ in range(3):
            usual = np.abs(left) <= np.quantile(np.abs(left), 0.9, axis=0)
            fit = regress(X, np.where(usual, target, np.nan))
            left = target - X @ fit[:, :-1].T - fit[:, -1]
        return left

    def standard(values: Floats) -> Floats:
        values = np.clip(values, *np.quantile(values, [0.02, 0.98], axis=0))
        return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6))

    both = np.hstack([past, _lagged(y, range(1, order + 1))])
    moves, unforced = (
        innovations(u[:, moving], past),
        innovations(u[:, moving], np.hstack([both, y])),
    )
    # A control law explains the input exactly, except where its set-point moves.
    usual = np.median(np.abs(unforced), axis=0)
    lawful = usual < 0.2 * np.median(np.abs(moves), axis=0)
    if np.any(lawful & (unforced.std(axis=0) > 10 * usual + 1e-4)):
        return True
    outputs, inputs = standard(innovations(y, both)), standard(moves)
    answers = [np.abs(outputs[:-lag].T @ inputs[lag:]).max() / len(inputs) for lag in (1, 2, 3)]
    return bool(max(answers) > max(4.5 / np.sqrt(len(inputs)), 0.15))


def input_notes(log: Log) -> list[str]:
    """What the inputs of this log cannot have taught a model."""
    notes, u = [], log.u
    for name, column, hidden in zip(log.input_names, u.T, hides_dead_time(log.runs), strict=True):
        if not np.ptp(column):
            notes.append(f"{name} never moves, so nothing is known of its effect.")
            continue
        bins = np.rint(20 * (column - column.min()) / np.ptp(column)).astype(int)
        if np.sort(np.bincount(bins))[-2:].sum() > 0.99 * column.size:
            notes.append(
                f"{name} takes only two levels, which cannot show a nonlinear gain. The model is "
                "a guess between and beyond them: log a staircase of several levels."
            )
        elif hidden:
            notes.append(
                f"{name} is one sine, a ramp, or still within each run, so the log cannot tell its "
                "dead time from a lag: log some steps, with the samples before them."
            )
        elif (moves := np.count_nonzero(np.diff(column))) < 6:
            notes.append(f"{name} moves only {moves} times, too few to trust: log more steps.")
    moving = np.flatnonzero(np.ptp(u, axis=0))
    if moving.size > 1:
        together = np.triu(np.abs(np.corrcoef(u[:, moving].T)), 1) > 0.98
        notes += [
            f"{log.input_names[a]} and {log.input_names[b]} move together, so their effects "
            "cannot be told apart: move them separately."
            for a, b in moving[np.argwhere(together)][:5]
        ]
    return notes
