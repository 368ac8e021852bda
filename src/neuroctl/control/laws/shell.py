"""The shell around every control law: limits, bumpless start, overrides and bad readings.

A law's step kernel calls `screen`, writes `shell.proposal` unless the reading is bad, and returns
`commit`. A law learns what was really applied from `shell.held` at its next step, so that
`override` is the same for all of them.
"""

from typing import NamedTuple

import numpy as np

from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.jit import inlined

OK, BAD_READING, FAILED, OUTPUT_LIMIT, OUTSIDE = range(5)
# In that order: each code's name in exported code, its `Controller.status`, and its meaning.
STATUS_TABLE = (
    ("OK", "ok", "All is well."),
    ("BAD_READING", "bad reading", "A signal is NaN, infinite or absurd. The last move is held."),
    ("FAILED", "solver failed", "The law gave no finite move. The last move is held."),
    ("OUTPUT_LIMIT", "output limit cannot be met", "A limit is passed. The move is a compromise."),
    ("OUTSIDE", "outside the logged range", "Outside the logged range the model is a guess."),
)

LOW, HIGH, RATE = range(3)  # Rows of `Shell.limits`.
# Rows of `Shell.ranges` after LOW and HIGH, which are the logged range with a margin.
LEAST, MOST = 2, 3
PERIOD, LAST = range(2)


class Shell(NamedTuple):
    """What every law's kernels share, in the user's units.

    Attributes:
        limits: rows LOW, HIGH and RATE for the manipulated inputs.
        ranges: rows LOW, HIGH, LEAST and MOST for the manipulated inputs, the disturbances and the
            measured outputs. A reading beyond LEAST or MOST cannot be true.
        r, y, d: this sample's set-points, readings and disturbances, written by the caller.
        proposal: the move that the law asks for.
        held: the move in force, and then the last good disturbances.
        started: one cell, which is 0 until the law has been put at rest at a good reading.
        angles: rows PERIOD (0 unless it wraps) and LAST, for the readings.
    """

    limits: Floats
    ranges: Floats
    r: Floats
    y: Floats
    d: Floats
    proposal: Floats
    held: Floats
    started: Floats
    angles: Floats


@inlined
def clip(value: float, low: float, high: float) -> float:
    """NaN passes through."""
    return low if value < low else high if value > high else value


@inlined
def nearest_turn(shell: Shell, j: int, value: float) -> float:
    """If reading j is an angle, the value's twin that lies nearest to the last reading."""
    period = shell.angles[PERIOD, j]
    if period == 0.0:
        return value
    return float(value - period * np.floor((value - shell.angles[LAST, j]) / period + 0.5))


@inlined
def screen(shell: Shell) -> int:
    """BAD_READING, OUTSIDE or OK for r, y and d. An absurd but finite set-point is reined in."""
    status, ranges, n_mv = OK, shell.ranges, shell.proposal.size
    for i in range(shell.d.size + shell.y.size):
        value, at = shell.d[i] if i < shell.d.size else shell.y[i - shell.d.size], n_mv + i
        if not ranges[LEAST, at] <= value <= ranges[MOST, at]:
            return BAD_READING
        if not ranges[LOW, at] <= value <= ranges[HIGH, at]:
            status = OUTSIDE
    for j in range(shell.y.size):
        shell.angles[LAST, j] = shell.y[j] = nearest_turn(shell, j, shell.y[j])
    for j in range(shell.r.size):
        at, shell.r[j] = shell.held.size + j, nearest_turn(shell, j, shell.r[j])
        if not np.isfinite(shell.r[j]):
            return BAD_READING
        if not ranges[LOW, at] <= shell.r[j] <= ranges[HIGH, at]:
            shell.r[j] = clip(shell.r[j], ranges[LEAST, at], ranges[MOST, at])
            status = OUTSIDE
    return status


@inlined
def commit(shell: Shell, status: int) -> int:
    """Put the proposal in force within the limits, or hold the last move; return the status.

    After an override beyond the limits, the limits win over the rate.
    """
    n_mv, limits = shell.proposal.size, shell.limits
    if status != BAD_READING:
        for i in range(shell.d.size):
            shell.held[n_mv + i] = shell.d[i]
        for i in range(n_mv):
            if not np.isfinite(shell.proposal[i]):
                status = FAILED
    for i in range(n_mv):
        u = shell.held[i]
        if status != BAD_READING and status != FAILED:
            u = clip(shell.proposal[i], u - limits[RATE, i], u + limits[RATE, i])
        shell.held[i] = u = clip(u, limits[LOW, i], limits[HIGH, i])
        if status == OK and not shell.ranges[LOW, i] <= u <= shell.ranges[HIGH, i]:
            status = OUTSIDE
    return status
