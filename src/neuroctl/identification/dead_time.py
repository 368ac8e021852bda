"""A long memory in few terms: recent lags and slow filters. It finds dead times and starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroctl.dynamics.correlations import correlation_time
from neuroctl.dynamics.log import Run, delayed, held, is_dense
from neuroctl.runtime.arrays import Bools, Floats, Ints

LONGEST_DELAY = 55


def regress(X: Floats, Y: Floats) -> Floats:
    """Least squares for each column of Y where it is known: a row of weights, the constant last."""
    X, rows = np.column_stack([X, np.ones(len(X))]), []
    for y in Y.T:
        known = ~np.isnan(y)
        gram = X[known].T @ X[known]
        gram += (1e-12 * np.trace(gram) / len(gram) + 1e-30) * np.eye(len(gram))
        rows.append(np.linalg.solve(gram, y[known] @ X[known]))
    return np.array(rows)


def lagging(values: Floats, pole: float) -> Floats:
    """The answer of a first-order lag with a gain of 1, from rest at zero."""
    from scipy.signal import lfilter  # It is slow to import, and only fitting needs it.

    return np.asarray(lfilter([0, 1 - pole], [1, -pole], values))


@dataclass(frozen=True)
class FilterBank:
    """For a signal v, s[k+1] = A s[k] + B v[k]: `lags` past values, then first-order filters."""

    lags: int
    poles: tuple[float, ...]

    @classmethod
    def suiting(cls, runs: Sequence[Run], signals: int, least: int = 2) -> "FilterBank":
        """As rich as the number of readings allows, with at least `least` terms in all."""
        readings = sum(int((~np.isnan(y)).sum(axis=0).min()) for _, y in runs)
        terms = int(max(min(readings // (8 * signals), 160 // signals, 18), least / signals + 1, 2))
        slowest = max(max(len(y) for _, y in runs) / 12, 4)
        times = np.geomspace(2.5, slowest, int(min(np.log(slowest) + 1, terms // 2 + 1, terms - 1)))
        return cls(terms - times.size, tuple(np.exp(-1 / times)))

    @property
    def A(self) -> Floats:
        A = np.diag(np.append(np.zeros(self.lags), self.poles))
        A[: self.lags, : self.lags] = np.eye(self.lags, k=-1)
        return A

    @property
    def B(self) -> Floats:
        return np.append(np.arange(self.lags) == 0, 1 - np.array(self.poles))

    def states(self, v: Floats) -> Floats:
        """s[k] for each row of one signal, from rest at its first value."""
        slow = [lagging(v - v[0], pole) + v[0] for pole in self.poles]
        return np.column_stack([delayed(v, lag + 1) for lag in range(self.lags)] + slow)

    def regressors(self, run: Run, delays: Ints, feedback: bool) -> tuple[Floats, Floats]:
        """The states for the delayed inputs and, with `feedback`, the outputs; and those inputs."""
        inputs = np.empty_like(run.u)
        for i, delay in enumerate(delays):
            inputs[:, i] = delayed(run.u[:, i], delay)
        signals = np.hstack([inputs, np.nan_to_num(held(run.y))]) if feedback else inputs
        return np.hstack([self.states(v) for v in signals.T]), inputs


def _unexplained(y: Floats, X: Floats, basis: Floats) -> float:
    """The squared error of y on X and an orthonormal basis, which y is already free of."""
    X = X - basis @ (basis.T @ X)
    fit = regress(X, y[:, None])[0]
    return float(np.sum((y - X @ fit[:-1] - fit[-1]) ** 2))


def hides_dead_time(runs: Sequence[Run]) -> Bools:
    """The inputs whose dead time looks like any lag: still within each run, one sine, or a ramp.

    Such a signal follows from two of its earlier values, however far back they lie.
    """
    u = np.concatenate([run.u for run in runs])
    hidden = ~np.any([np.ptp(run.u, axis=0) for run in runs], axis=0)
    for i in np.flatnonzero(~hidden):
        gap = max(round(correlation_time(u[:, i] - u[:, i].mean()) / 2), 1)
        rows = np.concatenate(
            [np.column_stack([v[2 * gap :, i], v[gap:-gap, i], v[: -2 * gap, i]]) for v, _ in runs]
        )
        if len(rows) > len(u) / 4:
            fit = regress(rows[:, 1:], rows[:, :1])[0]
            hidden[i] = np.std(rows[:, 0] - rows[:, 1:] @ fit[:-1]) < 0.05 * np.std(rows[:, 0])
    return np.asarray(hidden)


def dead_times(runs: Sequence[Run]) -> tuple[Ints, Ints, Bools]:
    """For each input of a scaled log with one output, the lag at which it first acts.

    Each input in turn is delayed by every amount, and the output is regressed on its filters,
    beside those of the other signals. Returns the best lags and the shortest that fit about as
    well, both at least 1, and whether the input also acts within the same sample.
    """
    inputs, y = runs[0].u.shape[1], np.concatenate([run.y[:, 0] for run in runs])
    longest = int(np.clip(max(len(run.y) for run in runs) // 6, 1, LONGEST_DELAY))
    rows = np.concatenate([np.arange(len(run.y)) for run in runs])
    used = np.flatnonzero(~np.isnan(y) & (rows >= longest))
    best, shortest = np.ones((2, inputs), dtype=np.int64)
    direct = np.zeros(inputs, dtype=bool)
    if used.size < 8 * (inputs + 1):
        return best, shortest, direct
    bank, y = FilterBank.suiting(runs, inputs + 1), y[used]
    lean = FilterBank(min(bank.lags, 2), bank.poles)
    filters = [
        np.concatenate([np.column_stack([u[:, i], lean.states(u[:, i])]) for u, _ in runs])
        for i in range(inputs)
    ]
    own = [np.ones((used.size, 1))]
    if is_dense(runs):
        own.append(
            np.concatenate([bank.states(np.nan_to_num(held(v)[:, 0])) for _, v in runs])[used]
        )
    else:  # Nothing else could stand for an integrator.
        sums = np.concatenate([np.cumsum(u, axis=0) / len(u) for u, _ in runs])
        filters = [np.column_stack([lags, sums[:, i]]) for i, lags in enumerate(filters)]
        own.append(rows[used, None] / rows.max())
    for i in np.flatnonzero(~hides_dead_time(runs)).tolist() * min(inputs, 2):
        others = np.hstack(own + [f[used - best[j]] for j, f in enumerate(filters) if j != i])
        basis, sizes, _ = np.linalg.svd(others, full_matrices=False)
        basis = basis[:, sizes > 1e-9 * sizes[0]]
        left = y - basis @ (y @ basis)
        errors = [_unexplained(left, filters[i][used - d], basis) for d in range(1, longest + 1)]
        floor = 1e-9 * (left @ left) + 1e-20
        excess = y.size * np.log(np.maximum(errors, floor))
        excess -= excess.min()
        shortest[i] = best[i] = 1 + np.argmax(
            excess <= 10 + 4 * np.log(inputs) + 0.01 * excess.max()
        )
        while best[i] < longest and excess[best[i]] <= max(excess[best[i] - 1], 2):
            best[i] += 1
        X, lag, error = filters[i][used - shortest[i]], shortest[i], errors[shortest[i] - 1]
        while lag > 0:  # Few terms favour a late start, so see whether earlier lags add anything.
            X = np.column_stack([X, filters[i][used - lag + 1, 0]])
            before, error = error, max(_unexplained(left, X, basis), floor)
            if y.size * np.log(before / error + 1e-300) < (12 if lag > 1 else 25):
                break
            lag -= 1
        best[i] = best[i] if lag == shortest[i] else max(lag, 1)
        shortest[i], direct[i] = max(lag, 1), lag == 0
        if y.size * np.log(left @ left / (min(errors) + 1e-300) + 1e-300) < 25:
            shortest[i] = best[i] = 1  # No lag shows any effect of this input.
    return best, shortest, direct
