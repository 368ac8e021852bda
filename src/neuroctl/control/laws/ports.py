"""The calls that exported code offers, around any law.

A `Controller` in Python calls some of them too, but first refuses a bad value.
"""

from collections.abc import Callable

import numpy as np

from neuroctl.control.laws.actuators import (
    AVERAGE,
    HELD_FOR,
    IGNORED,
    IGNORED_FOR,
    LEVELS,
    OVERRIDDEN,
    OVERRIDE,
    OWED,
    POSITION,
    SENT,
    SLACK,
    make_room,
)
from neuroctl.control.laws.sensors import (
    AGE,
    ANSWERED,
    GAP,
    GOOD,
    LAST_GAP,
    NONE,
    RAW,
    SETPOINT,
    STILL_AT,
    USUAL_GAP,
    VALID_HIGH,
    VALID_LOW,
)
from neuroctl.control.laws.shell import (
    BAD_FOR,
    HIGH,
    KNOWN,
    LAST,
    LEAST,
    LOW,
    MOST,
    Shell,
    clip,
    drive,
)
from neuroctl.runtime.arrays import Floats, Ints

# Nothing here is compiled, only translated, so it can be handed the bound kernels of a law.
Law = Callable[[], int]
_STILL = 4.0  # Overrides within its slack over this are an actuator that stands still.


def _plausible(shell: Shell, at: int, value: float) -> bool:
    return bool(shell.ranges[LEAST, at] <= value <= shell.ranges[MOST, at])


def _hold(shell: Shell, i: int, value: float) -> bool:
    """Take input i as being in force, unless the value is bad. False for a bad move."""
    good = _plausible(shell, i, value)
    if good:
        shell.held[i] = value
    return good or i >= shell.proposal.size


def _clear(shell: Shell) -> None:
    """Make the guards forget all but the held inputs."""
    h, m, n_mv = shell.history, shell.drives, shell.proposal.size
    for column in range(h.shape[1]):
        for row in range(len(h)):
            h[row, column] = 0.0
        h[GOOD, column] = h[SETPOINT, column] = h[LAST_GAP, column] = NONE
        h[STILL_AT, column] = NONE
        h[USUAL_GAP, column], h[AGE, column] = shell.sensors[GAP, column], 1.0
        h[ANSWERED, column] = drive(shell, column)
    for i in range(shell.d.size):
        h[GOOD, i] = h[RAW, i] = shell.held[n_mv + i]
    for i in range(n_mv):
        for row in range(len(m)):
            m[row, i] = 0.0
        m[SENT, i] = m[AVERAGE, i] = shell.held[i]
        m[POSITION, i] = m[HELD_FOR, i] = NONE
        make_room(shell.actuators, m, i, shell.held[i])
    shell.started[0] = shell.alarm[BAD_FOR] = 0.0


def take_over(shell: Shell, rest: Law, known: bool) -> None:
    """Rest at the held inputs, if `known`, and the readings, or else the first good ones."""
    _clear(shell)
    shell.alarm[KNOWN], good = 1.0 if known else 0.0, known
    for j in range(shell.y.size):
        column = shell.d.size + j
        valid = shell.sensors[VALID_LOW, column] <= shell.y[j] <= shell.sensors[VALID_HIGH, column]
        good = good and valid
    if good:
        for j in range(shell.y.size):
            column = shell.d.size + j
            shell.angles[LAST, j] = shell.history[GOOD, column] = shell.y[j]
            shell.history[RAW, column] = shell.y[j]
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
    take_over(shell, rest, good)


def step(shell: Shell, law: Law, r: Floats, y: Floats, d: Floats | None, move: Floats) -> int:
    """One sample: the set-points r, readings y and measured disturbances d give the move, and the
    status is returned. With d NULL, the disturbances keep their last good values."""
    _take_signals(shell, r, y, d)
    status = law()
    for i in range(shell.proposal.size):
        move[i] = shell.drives[SENT, i]
    return status


def step_ahead(
    shell: Shell,
    law: Law,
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
    status = previewing() if rows > 1 else law()
    for i in range(shell.proposal.size):
        move[i] = shell.drives[SENT, i]
    return status


def _start_dwell(shell: Shell, i: int) -> None:
    """An actuator that was put at one of its fixed positions dwells there, but not between them."""
    a, m = shell.actuators, shell.drives
    if len(a) > LEVELS:
        m[HELD_FOR, i] = NONE
        for row in range(LEVELS, len(a)):
            if m[SENT, i] == a[row, i]:
                m[HELD_FOR, i] = 1.0


def override(shell: Shell, applied: Floats) -> None:
    """After a step, say which move was really applied, as in manual mode or under an interlock.
    A move that is NaN, infinite or absurd is ignored."""
    for i in range(shell.proposal.size):
        if not _plausible(shell, i, applied[i]):
            return
    m = shell.drives
    for i in range(shell.proposal.size):
        if shell.alarm[KNOWN] == 0 or applied[i] != m[SENT, i]:
            same = abs(applied[i] - m[OVERRIDE, i]) <= shell.actuators[SLACK, i] / _STILL
            m[IGNORED, i] = m[IGNORED, i] + m[SENT, i] - applied[i] if same else 0.0
            m[IGNORED_FOR, i] = m[IGNORED_FOR, i] + 1 if same else 0.0
            m[OVERRIDE, i] = m[OVERRIDE, i] if same else applied[i]
            shell.held[i] = m[SENT, i] = applied[i]
            m[OWED, i], m[OVERRIDDEN, i] = 0.0, 1.0
            make_room(shell.actuators, m, i, applied[i])
            _start_dwell(shell, i)
            for j in range(shell.r.size if abs(m[IGNORED, i]) > shell.actuators[SLACK, i] else 0):
                shell.history[SETPOINT, shell.d.size + j] = NONE  # In manual, a ramp waits.
    if shell.alarm[KNOWN] == 0:
        _clear(shell)
        shell.alarm[KNOWN] = 1.0


def read_back(shell: Shell, position: Floats) -> None:
    """Before a step, say where the actuators report that they are. A bad value is ignored."""
    for i in range(shell.proposal.size):
        if _plausible(shell, i, position[i]):
            shell.drives[POSITION, i] = position[i]


def _follow(shell: Shell, move: Floats) -> None:
    """In manual the law's own move is dropped, which is no fault of the actuator.
    A set-point's ramp waits at the reading."""
    override(shell, move)
    for i in range(shell.proposal.size):
        shell.drives[IGNORED_FOR, i] = shell.drives[IGNORED, i] = 0.0
    for j in range(shell.r.size):
        shell.history[SETPOINT, shell.d.size + j] = NONE


def scan(
    shell: Shell,
    rest: Law,
    law: Law,
    was_manual: Ints,
    r: Floats,
    y: Floats,
    d: Floats,
    applied: Floats,
    automatic: bool,
    overridden: bool,
    bad_reading: bool,
    restart: bool,
    has_read_back: bool,
    move: Floats,
) -> int:
    """One sample of a block in a PLC or a simulator. The first takes over from the applied move."""
    _take_signals(shell, r, y, d)
    for j in range(shell.y.size):
        if bad_reading:
            shell.y[j] = np.inf  # NaN would pass for a slow sensor's reading that is yet to come.
    if restart or shell.alarm[KNOWN] == 0:
        good = True
        for i in range(shell.proposal.size):
            good = _hold(shell, i, applied[i]) and good
        for i in range(shell.d.size):
            good = _hold(shell, shell.proposal.size + i, shell.d[i]) and good
        take_over(shell, rest, good)
    elif overridden or was_manual[0] or not automatic:
        override(shell, applied)
    elif has_read_back:
        read_back(shell, applied)
    was_manual[0] = not automatic
    for i in range(shell.proposal.size):
        move[i] = shell.drives[SENT, i]
    status = law()
    if not automatic and shell.alarm[KNOWN] != 0:
        _follow(shell, move)
    for i in range(shell.proposal.size):
        move[i] = clip(shell.drives[SENT, i], shell.limits[LOW, i], shell.limits[HIGH, i])
    return status
