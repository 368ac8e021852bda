"""Stable linear models, fitted to the free run: the baseline, and the start of every network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from neuroctl.dynamics.freerun.objective import FreeRunObjective
from neuroctl.dynamics.linearization import radius, stabilised
from neuroctl.dynamics.log import Run, by_run, is_dense, scaled_runs
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.filters import FilterBank, regress
from neuroctl.identification.fitting import Candidate, on_runs, refine
from neuroctl.identification.growth import linear_variables, with_states
from neuroctl.network import Network, Scaling
from neuroctl.network.network import linear_part
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.training.variables import Variables

_EPOCHS = 30


def fit_stable(candidate: Candidate, runs: Sequence[Run], epochs: int = _EPOCHS) -> Candidate:
    """Fit the free run, with no pole outside the unit circle."""
    return within(refine(candidate, runs, epochs), runs, 1.0, epochs)


def within(candidate: Candidate, runs: Sequence[Run], limit: float, epochs: int) -> Candidate:
    """Poles beyond `limit` are put back on it and held there, while the rest is fitted again."""
    rec, own = candidate.recurrence, candidate.variables
    if radius(rec) <= limit:
        return candidate
    free = rec.network.with_weights(own.free.astype(float))
    linear_part(free)[0][np.ix_(np.unique(rec.slots[1]), rec.channels < rec.states)] = 0
    rest = replace(own, free=free.weights > 0)
    held = replace(candidate, recurrence=stabilised(rec, limit), variables=rest)
    return replace(refine(held, runs, max(epochs // 2, 1)), variables=own)


def least_squares(linear: Recurrence, runs: Sequence[Run], intercept: bool) -> Recurrence:
    """The linear NARX model with the least one-step error."""
    free = linear_variables(linear.network, np.ones(linear.states), intercept).free
    objective = FreeRunObjective(linear, runs, 1, Variables.plain(linear.network, free))
    weights = np.zeros(objective.size)
    for _ in range(2):  # The second pass removes the rounding of the normal equations.
        _, gradient, gram = objective.normal_equations(weights)
        weights = weights - np.linalg.lstsq(gram, gradient, rcond=1e-13)[0]
    return linear.with_weights(objective.all_weights(weights))


def narx_candidate(linear: Recurrence, runs: Sequence[Run], intercept: bool) -> Candidate:
    rates = np.ones(linear.outputs)
    steps = np.concatenate([np.diff(linear.output_scaling.apply(y), axis=0) for _, y in runs])
    for o, column in enumerate(steps.T):
        if (known := column[~np.isnan(column)]).size:
            rates[o] = np.sqrt(np.mean(known**2))
    variables = linear_variables(linear.network, rates, intercept)
    starts = np.zeros((len(runs), linear.slots[0].size))
    return Candidate(linear, variables, starts, np.ones(linear.outputs))


def narx_start(
    lags: Ints, channels: Ints, scaling: Scaling, runs: Sequence[Run], intercept: bool = True
) -> Candidate:
    """A stable linear NARX model near the least one-step error."""
    outputs = runs[0].y.shape[1]
    linear = Recurrence(
        Network.zeros((len(lags), outputs), ["linear"]), lags, channels, scaling, outputs
    )
    try:
        linear = stabilised(least_squares(linear, runs, intercept), 1 - 1e-4)
    except InputError:
        if max(len(y) for _, y in runs) <= linear.depth:
            raise
        # Readings too sparse for a one-step error: each output starts as a slow decay.
        newest = (lags == lags[0]) & (channels == np.arange(outputs)[:, None])
        linear_part(linear.network)[0][:] = 0.8 * newest
    return on_runs(narx_candidate(linear, runs, intercept), runs)


class Subspace:
    """State-space models of any order, reduced from one linear model on a bank of filters.

    The states are the combinations of the filters that vary most in the log and show most in the
    outputs (balanced truncation, with the logged covariance as the controllability Gramian).
    With `feedback` the past outputs are filtered too, which suits resonances and integrators.
    Without it the readings may be sparse.
    """

    def __init__(
        self, runs: Sequence[Run], scaling: Scaling, delays: Ints, feedback: bool, order: int
    ) -> None:
        self.runs, self.scaling, self.delays = runs, scaling, delays
        self.outputs = outputs = runs[0].y.shape[1]
        self.bank = bank = FilterBank.suiting(runs, len(delays) + feedback * outputs, order)
        scaled = scaled_runs(runs, scaling)
        parts = [bank.regressors(run, delays, feedback) for run in scaled]
        self.filters, self.inputs = (np.concatenate(part) for part in zip(*parts, strict=True))
        self.y = np.concatenate([run.y for run in scaled])
        self.first = np.cumsum([0, *(len(run.y) for run in runs[:-1])])
        size = self.filters.shape[1]
        C = regress(np.hstack([self.filters, self.inputs]), self.y)[:, :size]
        A, B = (np.kron(np.eye(size // len(bank.A)), m) for m in (bank.A, bank.B[:, None]))
        if feedback:
            A += B[:, -outputs:] @ C
        A *= (1 - 10 / max(len(self.y), 100)) / max(np.abs(np.linalg.eigvals(A)).max(), 1)
        shown = solve_discrete_lyapunov(A.T, C.T @ C, method="bilinear")
        self.filters = self.filters - self.filters.mean(axis=0)
        values, vectors = np.linalg.eigh(self.filters.T @ self.filters / len(self.y))
        root = np.sqrt(np.maximum(values, 1e-12 * values[-1]) + 1e-30)
        half = vectors * root
        self.directions = (vectors / root) @ np.linalg.eigh(half.T @ shown @ half)[1][:, ::-1]

    @property
    def highest(self) -> int:
        return int(self.directions.shape[1])

    def start(self, order: int) -> Candidate:
        x = self.filters @ self.directions[:, :order]
        following = np.roll(x, -1, axis=0)
        following[self.first - 1] = np.nan
        weights = regress(np.hstack([x, self.inputs]), np.hstack([self.y, following]))
        outputs, inputs, scaling = self.outputs, len(self.delays), self.scaling
        rec = Recurrence(
            Network.zeros((order + inputs, outputs + order), ["linear"]).with_weights(
                weights.ravel()
            ),
            np.append(np.ones(order), self.delays).astype(int),
            outputs + np.arange(order + inputs),
            with_states(scaling, outputs, order),
            outputs,
        )
        rec = stabilised(rec, 1 - 1 / len(x))
        return _state_candidate(rec, x[self.first], x)


def _state_candidate(rec: Recurrence, starts: Floats, states: Floats) -> Candidate:
    rates = np.append(np.ones(rec.outputs), np.diff(states, axis=0).std(axis=0))
    return Candidate(rec, linear_variables(rec.network, rates, True), starts, np.ones(rec.outputs))


def normalised(candidate: Candidate, runs: Sequence[Run]) -> Candidate:
    """The same linear state-space model, in states that are centred, of unit variance, nearly
    uncorrelated, and ordered from slow to fast.
    """
    rec, outputs = candidate.recurrence, candidate.recurrence.outputs
    x = candidate.simulate(runs, rec.states)[:, outputs:]
    steps = np.concatenate([np.diff(part, axis=0) for part in by_run(runs, x)])
    order, mean, spread = x.shape[1], x.mean(axis=0), x.std(axis=0) + 1e-9
    if not np.isfinite(x).all():
        return candidate
    standard = (x - mean) / spread
    values, vectors = np.linalg.eigh(standard.T @ standard / len(x) + 1e-3 * np.eye(order))
    white = vectors / np.sqrt(values) / spread[:, None]
    T = (white @ np.linalg.eigh((steps @ white).T @ (steps @ white))[1]).T
    network = rec.network.with_weights(rec.network.weights)
    gains, bias = linear_part(network)
    bias += gains[:, :order] @ mean
    gains[:, :order] = gains[:, :order] @ np.linalg.inv(T)
    gains[outputs:], bias[outputs:] = T @ gains[outputs:], T @ (bias[outputs:] - mean)
    new = _state_candidate(replace(rec, network=network), (candidate.starts - mean) @ T.T, x @ T.T)
    return replace(candidate, recurrence=new.recurrence, variables=new.variables, starts=new.starts)


def subspaces(runs: Sequence[Run], scaling: Scaling, delays: Ints, order: int) -> list[Subspace]:
    """The kinds of `Subspace` that the log allows."""
    kinds = [True] * (is_dense(runs) or not len(delays)) + [False] * bool(len(delays))
    return [Subspace(runs, scaling, delays, feedback, order) for feedback in kinds]


def state_space(sources: Sequence[Subspace], order: int, epochs: int = _EPOCHS) -> Candidate:
    """The best linear state-space model of this order from any of the sources."""
    runs = sources[0].runs
    candidates = [refine(source.start(order), runs, epochs // 4) for source in sources]
    best = min(candidates, key=lambda candidate: candidate.error)
    return normalised(fit_stable(best, runs, epochs), runs)
