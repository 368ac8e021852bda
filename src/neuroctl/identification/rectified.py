"""Starts for an output that has lost its sign, such as a speed: no linear model resembles it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.log import Run, scaled_runs, with_outputs
from neuroctl.identification.filters import FilterBank
from neuroctl.identification.fitting import Candidate
from neuroctl.identification.growth import with_units
from neuroctl.network import Scaling
from neuroctl.network.network import linear_part

_STARTS, _PASSES = 200, 25
_MUST_GAIN = 0.9
_STEEPNESS, _SHIFT = 0.8, 0.7  # tanh(a z - b) + tanh(-a z - b) is then near |z| for |z| < 2.


def with_signs(runs: Sequence[Run], scaling: Scaling, seed: int) -> list[Run] | None:
    """The log with signs given back to its one output, if the inputs then explain it much better.

    From many random starts, a regression on filtered inputs and the signs of its predictions
    are improved in turn (Gerchberg and Saxton 1972). The lowest readings stand for zero.
    """
    scaled = scaled_runs(runs, scaling)
    inputs, y = runs[0].u.shape[1], np.concatenate([run.y[:, 0] for run in scaled])
    bank, known = FilterBank.suiting(runs, inputs), ~np.isnan(y)
    parts = [np.hstack(bank.regressors(run, np.zeros(inputs, int), False)) for run in scaled]
    X = np.column_stack([np.concatenate(parts), np.ones(len(y))])[known]
    basis, sizes, _ = np.linalg.svd(X, full_matrices=False)
    size = y[known] - np.quantile(y[known], 0.01)
    basis, sizes = basis[:, sizes > 1e-9 * sizes[0]], sizes[sizes > 1e-9 * sizes[0]]
    weights = sizes[:, None] * np.random.default_rng(seed).normal(size=(sizes.size, _STARTS))
    for _ in range(_PASSES):
        weights = basis.T @ np.copysign(size[:, None], basis @ weights)
    best = basis @ weights[:, np.argmax(np.linalg.norm(weights, axis=0))]
    plain = size - basis @ (size @ basis)
    if np.linalg.norm(np.abs(best) - size) > _MUST_GAIN * np.linalg.norm(plain):
        return None
    y[known] = np.copysign(size, best)
    return with_outputs(runs, scaling[:1].undo(y[:, None]))


def rectified(signed: Candidate, runs: Sequence[Run]) -> Candidate:
    """A linear state-space model of the signed output, with two units that drop the sign again."""
    z = signed.simulate(runs)[:, 0]
    gains, bias = linear_part(signed.recurrence.network)
    along = _STEEPNESS / z.std() * np.append(gains[0], bias[0])
    rows = np.array([along, -along]) - _SHIFT * np.eye(along.size)[-1]
    candidate = with_units(signed, rows, "full")
    folded = np.tanh(np.outer(z, [1, -1]) * _STEEPNESS / z.std() - _SHIFT).sum(axis=1)
    y = signed.recurrence.output_scaling.apply(np.concatenate([run.y for run in runs]))[:, 0]
    slope, level = np.polyfit(folded[~np.isnan(y)], y[~np.isnan(y)], 1)
    network = candidate.recurrence.network
    anchor = network.with_weights(candidate.variables.anchor)
    linear_part(network)[0][0] = linear_part(anchor)[0][0] = 0
    network.layers[-1].weights[0], network.layers[-1].bias[0] = slope, level
    return replace(candidate, variables=replace(candidate.variables, anchor=anchor.weights))
