"""The calls that exported code offers, around any law.

Where a `Controller` in Python refuses a bad value, these do without it.
"""

from collections.abc import Callable

import numpy as np

from neuroctl.control.laws.shell import HIGH, LAST, LEAST, LOW, MOST, Shell, clip
from neuroctl.runtime.arrays import Floats, Ints

# Nothing here is compiled, only translated, so it can be handed the bound kernels of a law.
Law = Callable[[], int]


def _plausible(shell: Shell, at: int, value: float) -> bool:
    return bool(shell.ranges[LEAST, at] <= value <= shell.ranges[MOST, at])


def _hold(shell: Shell, i: int, value: float) -> bool:
    """Take input i as being in force, unless the value is bad."""
    good = _plausible(shell, i, value)
    if good:
        shell.held[i] = value
    return good


def _take_over(shell: Shell, rest: Law, good: bool) -> None:
    """Rest at the held inputs and the readings, or else at the first good reading."""
    shell.started[0] = 0.0
    for j in range(shell.y.size):
        good = good and _plausible(shell, shell.held.size + j, shell.y[j])
    if good:
        for j in range(shell.y.size):
            shell.angles[LAST, j] = shell.y[j]
        rest()


def _take_signals(shell: Shell, r: Floats, y: Floats, d: Floats | None) -> None:
    for j in range(shell.r.size):
        shell.r[j] = r[j]
    for j in range(shell.y.size):
        shell.y[j] = y[j]
    for i in range(shell.d.size):
        shell.d[i] = shell.held[shell.proposal.size + i] if d is None else d[i]


def resume(shell: Shell, rest: Law, order: Ints, u: Floats, y: Floats) -> None:
    """Take over, with no bump, a plant that rests at the inputs u and the readings y.
    What has been learnt is kept."""
    good = True
    for i in range(shell.held.size):
        good = _hold(shell, i, u[order[i]]) and good
    for j in range(shell.y.size):
        shell.y[j] = y[j]
    _take_over(shell, rest, good)


def step(shell: Shell, law: Law, r: Floats, y: Floats, d: Floats | None, move: Floats) -> int:
    """One sample: the set-points r, readings y and measured disturbances d give the move, and the
    status is returned. With d NULL, the disturbances keep their last good values."""
    _take_signals(shell, r, y, d)
    status = law()
    for i in range(shell.proposal.size):
        move[i] = shell.held[i]
    return status


def step_ahead(
    shell: Shell,
    previewing: Law,
    targets: Floats,
    r: Floats,
    rows: int,
    y: Floats,
    d: Floats | None,
    move: Floats,
) -> int:
    """A step in which r has further rows: the set-points of the coming samples."""
    good = rows > 0
    if good:
        _take_signals(shell, r, y, d)
        for t in range(len(targets)):
            for j in range(shell.r.size):
                targets[t, j] = r[min(t + 1, rows - 1) * shell.r.size + j]
                good = good and np.isfinite(targets[t, j])
    if not good:
        shell.r[0] = np.nan
    status = previewing()
    for i in range(shell.proposal.size):
        move[i] = shell.held[i]
    return status


def override(shell: Shell, applied: Floats) -> None:
    """After a step, say which move was really applied, as in manual mode or under an interlock.
    A move that is NaN, infinite or absurd is ignored."""
    for i in range(shell.proposal.size):
        if not _plausible(shell, i, applied[i]):
            return
    for i in range(shell.proposal.size):
        shell.held[i] = applied[i]


def scan(
    shell: Shell,
    rest: Law,
    law: Law,
    running: Ints,
    r: Floats,
    y: Floats,
    d: Floats,
    applied: Floats,
    automatic: bool,
    overridden: bool,
    bad_reading: bool,
    restart: bool,
    move: Floats,
) -> int:
    """One sample of a block in a PLC or a simulator. The first takes over from the applied move."""
    _take_signals(shell, r, y, d)
    for j in range(shell.y.size):
        if bad_reading:
            shell.y[j] = np.nan
    if restart or not running[0]:
        running[0], good = True, True
        for i in range(shell.proposal.size):
            good = _hold(shell, i, applied[i]) and good
        for i in range(shell.d.size):
            good = _hold(shell, shell.proposal.size + i, shell.d[i]) and good
        _take_over(shell, rest, good)
    elif overridden or not automatic:
        override(shell, applied)
    status = law()
    if not automatic:  # The law has followed the plant, and its own move is dropped.
        override(shell, applied)
    for i in range(shell.proposal.size):
        move[i] = clip(shell.held[i], shell.limits[LOW, i], shell.limits[HIGH, i])
    return status
