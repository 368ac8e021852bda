"""Where a model comes to rest, and how it answers steps from there. A *row* is one of a tape."""

import numpy as np

from neuroctl.dynamics.jacobian import Jacobian
from neuroctl.dynamics.recurrence import Recurrence, holding
from neuroctl.runtime.arrays import Bools, Floats

_LONGEST_SETTLING = 60_000
_LONGEST_STEP = 5000
_RUNAWAY = 30.0  # A scaled response, over the step that caused it.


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
        with np.errstate(over="ignore"):  # An unstable model is followed only until it runs away.
            runaway = ~(
                np.abs(moved).max(axis=(1, 2)) < _RUNAWAY * max(np.abs(steps).max(), 1e-300)
            )
        moved = (
            moved[: max(np.argmax(runaway), 20)]
            if runaway.any() and not abs(moved[-1]).max() < 1e6
            else moved
        )
        unsettled = (np.abs(moved - moved[-1]) > 0.01 * np.abs(moved).max()).any(axis=(1, 2))
        moved = moved[: max(int(1.3 * np.flatnonzero(unsettled).max(initial=0)), 20)]
    return moved * rec.output_scaling.scale[:, None]


def nearest_rest(
    rec: Recurrence, row: Floats, target: Floats, weights: Floats, reach: float
) -> Floats | None:
    """Newton's method from `row` for the rest nearest to `target`, in steps of about `reach`.

    Only the leading cells move, one for each of the `weights` of the distance.
    """
    n, free = rec.states, weights.size
    for _ in range(40):
        linear = Jacobian.at(rec, row)
        J, miss = linear.slopes.sum(axis=0)[:, :free] - np.eye(n, free), linear.states - row[:n]
        if not (np.isfinite(J).all() and np.isfinite(miss).all()):
            return None
        step, along = -np.linalg.pinv(J) @ miss, np.linalg.svd(J)[2][n:].T
        wanted = weights * (target[:free] - row[:free] - step)
        step += along @ np.linalg.lstsq(weights[:, None] * along, wanted, rcond=1e-12)[0]
        size = np.abs(step).max() / max(1.0, reach, np.abs(row).max())
        row[:free] += step / max(size, 1.0)
        if size < 1e-7:
            return row if np.abs(miss).max() < 1e-5 * (1 + np.abs(row).max()) else None
    return None
