"""A process model as a recurrence, so that it runs, saves and exports like any other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.log import Run, held
from neuroctl.dynamics.process import (
    GAIN,
    SELF_REGULATING,
    UNSTABLE,
    discretise,
)
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import Candidate, gauss_newton, refine
from neuroctl.identification.growth import linear_variables, with_states
from neuroctl.identification.process.fitting import ProcessFit
from neuroctl.network.network import Network
from neuroctl.network.scaling import Scaling
from neuroctl.training.lm import LevenbergMarquardt

_NOISELESS = 1e-4  # A scaled error that is the filter's own, and that least squares can remove.


def _recurrence(fit: ProcessFit, scaling: Scaling) -> Recurrence:
    """Each input moves a state of its own and, if it has two lags, that state's rate.

    The output is their sum, or adds their sum up. In this form the weights stay well conditioned
    however slow the plant is.
    """
    rows: list[dict[tuple[int, int], float]] = [{}]  # For each state, weights by (channel, lag).
    rests, inputs = [], len(fit.pairs)
    for i in np.flatnonzero(fit.terms[:, GAIN]).tolist():
        a1, a2, *b, first = discretise(fit.pairs[i], fit.kind != SELF_REGULATING)
        x, speed = len(rows), np.sqrt(1 + a1 + a2)
        change = {
            (i - inputs, int(first) + n): gain
            for n, gain in enumerate(b)
            if abs(gain) > 1e-7 * max(map(abs, b))
        }
        change |= {(x, 1): -(speed**2)} | ({(x + 1, 1): a2 * speed} if abs(a2) > 1e-9 else {})
        rows.append(change | {(x, 1): 1 - speed**2})
        rests.append(fit.pairs[i, GAIN] * np.eye(inputs + 2)[1 + i])
        rows[0] |= rows[x]
        if (x + 1, 1) in change:
            rows.append({tap: gain / speed for tap, gain in change.items()})
            rests.append(np.zeros(inputs + 2))
    if fit.kind != SELF_REGULATING or len(rows) == 1:
        rows[0][0, 1] = np.exp(fit.growth) * (fit.kind != SELF_REGULATING)
    taps = sorted({tap for row in rows for tap in row}, key=lambda tap: (tap[0] < 0, tap))
    weights = np.array([[*(row.get(tap, 0.0) for tap in taps), 0.0] for row in rows])
    (channels, lags), further = np.array(taps).T, len(rows) - 1
    network = Network.zeros((len(taps), len(rows)), ["linear"]).with_weights(weights.ravel())
    rest = np.array(rests) if further else None
    return Recurrence(
        network,
        lags,
        channels % (len(rows) + inputs),
        with_states(scaling, 1, further),
        1,
        rest=rest,
    )


def process_candidate(fit: ProcessFit, runs: Sequence[Run], scaling: Scaling) -> Candidate:
    """The fit as a model, with the level and the initial states that suit these runs."""
    rec = _recurrence(fit, scaling)
    variables = linear_variables(rec.network, np.ones(rec.states), True)
    level = np.arange(variables.free.size) == len(rec.lags)
    first = np.array(
        [
            rec.tape(u[:1], np.nan_to_num(held(y[::-1])[-1:], nan=scaling.offset[0]))[0]
            for u, y in runs
        ]
    )
    model = Candidate(rec, replace(variables, free=level), first[:, rec.slots[1]], np.ones(1))
    if fit.kind == UNSTABLE:  # It has no free run. The level balances the mean drive.
        y = fit.log.y
        left = y[1:] - np.exp(fit.growth) * y[:-1] - fit.responses.sum(axis=0)[1:]
        rec.network.weights[level] = np.mean(np.nan_to_num(left[~fit.log.first[1:]]))
        return replace(model, variables=replace(variables, free=0 * level > 0))
    model = refine(model, runs, 4, rule=gauss_newton())
    if fit.kind == SELF_REGULATING and model.error < _NOISELESS:
        every = replace(variables, free=level | (rec.network.weights != 0))
        model = refine(replace(model, variables=every), runs, 5, rule=LevenbergMarquardt(1e-12))
    return replace(model, variables=replace(variables, free=0 * level > 0), training=None)
