"""Overshoot and settling time of each set-point step."""

from typing import NamedTuple

import numpy as np

from neuroctl.runtime.arrays import Floats

_STAIRS, _TREAD = 4, 20  # So many changes one way, each within so many samples, are a ramp.


class StepResponse(NamedTuple):
    """One set-point step, at the sample `start`.

    `overshoot` is in percent of the step. `settling_time` runs from the step to the first sample
    from which the output stays within the band, and is None if it has not settled.
    """

    start: int
    size: float
    overshoot: float
    settling_time: float | None


def step_responses(r: Floats, y: Floats, dt: float = 1.0, band: float = 0.02) -> list[StepResponse]:
    """The steps of one output. A first set-point away from the first reading counts as one.

    `band` is a share of the step. A ramp counts as one step, at its end.
    Missing readings are passed over.

    >>> step_responses([40] * 7, [50, 46, 39, 40.1, 40.5, 40.1, 40])
    [StepResponse(start=0, size=-10.0, overshoot=10.0, settling_time=5.0)]
    """
    r, y = np.asarray(r, dtype=float), np.asarray(y, dtype=float)
    y = np.where(np.isfinite(y), y, np.nan)
    sizes = np.diff(r, prepend=y[:1])
    starts = np.flatnonzero(np.abs(sizes) > 0)
    ends = dict(zip(starts, [*starts[1:], len(r)], strict=False))
    apart = (np.diff(starts) > _TREAD) | (np.diff(np.sign(sizes[starts])) != 0)
    for ramp in np.split(starts, np.flatnonzero(apart) + 1):
        if ramp.size >= _STAIRS:
            sizes[ramp[-1]], sizes[ramp[:-1]] = sizes[ramp].sum(), 0.0
    # Beside real steps, a small gap at the start is only noise on the first reading.
    least = 0.1 * np.nanmax(np.abs(sizes[1:]), initial=0.0)
    steps = []
    for start, end in ends.items():
        if sizes[start] and end - start > 2 and (start > 0 or abs(sizes[0]) > least):
            beyond = (y[start:end] - r[start]) / sizes[start]
            settled = np.flatnonzero(np.abs(beyond) > band).max(initial=-1) + 1
            time = float(settled * dt) if np.isfinite(beyond[settled:]).any() else None
            overshoot = 100 * float(np.nanmax(beyond, initial=0.0))
            steps.append(StepResponse(int(start), float(sizes[start]), overshoot, time))
    return steps
