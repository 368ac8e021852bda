"""Where a model comes to rest, and how it answers steps from there. A *row* is one of a tape."""

import numpy as np

from neuroctl.dynamics.recurrence import Recurrence, holding
from neuroctl.runtime.arrays import Bools, Floats

_LONGEST_SETTLING = 60_000
_LONGEST_STEP = 5000


def settle(rec: Recurrence, u: Floats) -> tuple[Floats, Bools]:
    """The tape row at which the model comes to rest under the inputs `u`, and which cells do.

    The others are left where they started.
    """
    start = rec.tape(u[None], rec.output_scaling.offset[None])[-1]
    for samples, tolerance in ((1000 + 4 * rec.depth, 1e-10), (_LONGEST_SETTLING, 1e-4)):
        rows = holding(rec, start, samples)
        with np.errstate(invalid="ignore"):
            settled = np.ptp(rows[-samples // 10 :], axis=0) < tolerance
        if settled.all():
            break
    if rec.bounds is not None:
        stuck = (rec.bounds == rows[-1, : rec.states]).any(axis=0)
        settled[: rec.states] &= ~_downstream(rec, stuck)
    return np.where(settled, rows[-1], start), settled


def _downstream(rec: Recurrence, states: Bools) -> Bools:
    """These states, and all that any weights connect them to."""
    net = rec.network.with_weights(1.0 * (rec.network.weights != 0))
    while True:
        taps = reached = np.append(1.0 * states, np.zeros(rec.inputs))[rec.channels]
        for layer in net.layers:
            reached = layer.weights @ reached
        reached = reached + (0 if net.bypass_weights is None else net.bypass_weights @ taps)
        if not np.any((reached > 0) & ~states):
            return states
        states = states | (reached > 0)


def resting_at(rec: Recurrence, u: Floats, y: Floats) -> Floats:
    """The tape row with these inputs and outputs whose further states move least."""
    from scipy.optimize import least_squares

    row: Floats = rec.tape(u[None], y[None])[-1]
    further = slice(rec.outputs, rec.states)

    def movement(states: Floats) -> Floats:
        row[further] = states
        return np.asarray(holding(rec, row, 1)[0] - row)[: rec.states]

    if rec.states > rec.outputs:
        row[further] = least_squares(movement, row[further].copy()).x
    return row


def step_responses(rec: Recurrence, row: Floats, sizes: Floats, samples: int | None) -> Floats:
    """(samples, outputs, inputs): what a step of each input at sample 0 adds to the outputs."""
    u, count = row[rec.states :], samples or _LONGEST_STEP
    steps = np.diag(sizes / rec.input_scaling.scale)
    moved = np.stack([holding(rec, row, count, u + step)[:, : rec.outputs] for step in steps], -1)
    moved -= holding(rec, row, count, u)[:, : rec.outputs, None]
    if samples is None:
        unsettled = (np.abs(moved - moved[-1]) > 0.01 * np.abs(moved).max()).any(axis=(1, 2))
        moved = moved[: max(int(1.3 * np.flatnonzero(unsettled).max(initial=0)), 20)]
    return moved * rec.output_scaling.scale[:, None]
