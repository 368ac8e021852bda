"""Which readings to believe, and whether a sensor or an actuator has stopped answering.

`s` is the table of settings and `h` the history. Both have a column for each measured disturbance
and then for each reading.
"""

from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.jit import inlined

NONE = 1e15  # Stands for a setting that never applies. Unlike infinity, it is safe to compute with.

# Rows of the settings; see `Guards`. A row for each move's effect starts at EFFECTS.
VALID_LOW, VALID_HIGH, FAR_LOW, FAR_HIGH, JUMP, NEEDED, GAP, LONGEST_GAP = range(8)
FAINT, WAIT, TRAVEL, MAIN = range(8, 12)
LOWEST, HIGHEST, RAMP, EDGE_LOW, EDGE_HIGH, CREEP, EFFECTS = range(12, 19)

# Rows of the history.
GOOD, RAW, SUSPECT = range(3)  # The last reading believed, the last of all, and jumps in a row.
MISSED, LAST_GAP, USUAL_GAP = range(3, 6)  # In samples.
AGE = 6  # The samples that this reading stands for, or 0 if there is none to use.
CHANGE, SIZE = 7, 8  # The last change of the reading, and the usual size of one.
TURNING, NOISY, SAME = range(9, 12)  # How often it turns, that at its last change, and repeats.
FROZEN_DRIVE, FROZEN_FOR, STILL_AT, STILL_DRIVE, STILL_FOR = range(12, 17)
SETPOINT = 17  # As the law was last given it.
ANSWERED = 18  # The drive that the good readings have had time to show.
HISTORY = 19

_LONGEST_SPIKE = 3
_SURPRISE = 8.0  # White noise never changes by this many times its mean change.
_SETTLED = 5.0  # A move's effect grows to at most about this many times its first answer.
_FLAT = 0.05  # A reading that changes by less of its usual change is a constant.
_PAUSES = 4.0  # Waits for which a move is held before its actuator is blamed.
_MEMORY = 32.0  # Readings over which the noise is judged.
_NOISY = 0.2  # White noise turns at two readings of three, and a quiet sensor at under one in ten.
_REPEATS = 12.0  # A noisy sensor does not rest for this many times its usual wait for a turn.
_CLEAR = 4.0  # An effect of this many usual changes cannot hide in a reading.
_SCATTER = 6.0  # Two readings of a still output never lie so many usual changes apart.
_PROGRESS = 0.2  # A reading that has moved by this share of its error is answering.
_JITTER = 1.5  # A slow sensor's gaps vary up to this factor.


@inlined
def arrive(s: Floats, h: Floats, j: int) -> float:
    """Learn the usual gap from a reading's arrival, and return the samples that it stands for."""
    gap = h[MISSED, j] + 1
    h[USUAL_GAP, j] = max(min(gap, h[LAST_GAP, j], s[LONGEST_GAP, j]), s[GAP, j])
    # The wait for the first reading after a reset may be only the end of a gap.
    h[MISSED, j], h[LAST_GAP, j] = 0.0, gap if h[LAST_GAP, j] < NONE else NONE / 2
    return float(min(gap, h[USUAL_GAP, j]))


@inlined
def overdue(h: Floats, j: int) -> bool:
    """Count a sample with no reading, and say whether one should have come by now."""
    h[MISSED, j] += 1
    return bool(h[USUAL_GAP, j] == 1 or h[MISSED, j] >= _JITTER * h[USUAL_GAP, j])


@inlined
def believable(s: Floats, h: Floats, j: int, value: float, drive: float) -> bool:
    """A jump is believed once it has lasted, unless it is to a constant far outside the log.

    One that the moves account for, as after an interlock or an outage, is believed at once.
    """
    far = not s[FAR_LOW, j] <= value <= s[FAR_HIGH, j]
    most = min(s[JUMP, j], (s[FAR_HIGH, j] - s[FAR_LOW, j]) / 2) if far else s[JUMP, j]
    most = max(most * h[USUAL_GAP, j], _SURPRISE * h[SIZE, j])
    step, away = value - h[RAW, j], h[RAW, j] - h[GOOD, j]
    h[RAW, j] = value
    change, pushed = value - h[GOOD, j], _SETTLED * (drive - h[ANSWERED, j])
    steady = abs(step) <= _FLAT * h[SIZE, j]
    explained = not steady and change * change < change * pushed
    if h[GOOD, j] == NONE or abs(change) <= most or explained:
        return True
    onward = 0 < step * away < 3 * away * away  # As in a runaway, and unlike another fault code.
    h[SUSPECT, j] = 1.0 if far and abs(step) > most and not onward else h[SUSPECT, j] + 1
    return bool(h[SUSPECT, j] > _LONGEST_SPIKE and not (far and steady))


@inlined
def accept(s: Floats, h: Floats, j: int, value: float, drive: float) -> None:
    """Take a reading into the history, with what it shows of the sensor's noise."""
    change = 0.0 if h[GOOD, j] == NONE else value - h[GOOD, j]
    turned = 1.0 if change * h[CHANGE, j] < 0 else 0.0
    h[TURNING, j] += (turned - h[TURNING, j]) / _MEMORY
    h[SAME, j] += 1
    if change != 0:
        h[SIZE, j] += (abs(change) - h[SIZE, j]) / _SURPRISE
        h[CHANGE, j], h[NOISY, j], h[SAME, j] = change, h[TURNING, j], 0.0
    h[ANSWERED, j] += (drive - h[ANSWERED, j]) / s[WAIT, j]
    h[GOOD, j], h[SUSPECT, j] = value, 0.0


@inlined
def frozen(s: Floats, h: Floats, j: int, drive: float) -> bool:
    """Whether a noisy reading has stopped changing, though the moves must have shown in it.

    `drive` is the sum of the moves, each times its effect.
    """
    if h[SAME, j] == 0:
        h[FROZEN_DRIVE, j], h[FROZEN_FOR, j] = drive, 0.0
    elif h[FROZEN_FOR, j] > 0 or abs(drive - h[FROZEN_DRIVE, j]) > _CLEAR * h[SIZE, j]:
        h[FROZEN_FOR, j] += 1
    noisy = h[NOISY, j] > _NOISY and h[SIZE, j] > s[FAINT, j]
    return bool(noisy and h[FROZEN_FOR, j] > s[WAIT, j] and h[SAME, j] * h[NOISY, j] > _REPEATS)


@inlined
def unanswered(s: Floats, h: Floats, j: int, drive: float) -> float:
    """For how long the moves have stood a long way against an error, and left it just as it was.

    Past 0 the move should pause: a growing load looks the same, but then moves the reading.
    Past 1 the actuator is at fault. Outside the log, where dead zones may lie, it is never so.
    """
    error = h[SETPOINT, j] - h[STILL_AT, j]
    band = max(_SCATTER * h[SIZE, j], _PROGRESS * abs(error))
    gone = drive - h[STILL_DRIVE, j] if error > 0 else h[STILL_DRIVE, j] - drive
    still = abs(h[GOOD, j] - h[STILL_AT, j]) <= band < abs(error)
    if not (still and s[EDGE_LOW, j] <= h[GOOD, j] <= s[EDGE_HIGH, j]):
        h[STILL_AT, j], h[STILL_DRIVE, j] = h[GOOD, j], drive
        gone = 0.0
    least = 0.0 if h[STILL_FOR, j] > s[WAIT, j] else max(s[TRAVEL, j], 2 * band)
    h[STILL_FOR, j] = h[STILL_FOR, j] + 1 if gone > least else 0.0
    return float((h[STILL_FOR, j] / s[WAIT, j] - 1) / _PAUSES)


@inlined
def approach(s: Floats, h: Floats, j: int, wanted: float, samples: float) -> float:
    """How far the set-point may get in so many samples: ramped, and slowly beyond the log."""
    now, ramp, creep = h[SETPOINT, j], samples * s[RAMP, j], samples * s[CREEP, j]
    highest = min(max(s[EDGE_HIGH, j], now, h[GOOD, j]) + creep, now + ramp)
    lowest = max(min(s[EDGE_LOW, j], now, h[GOOD, j]) - creep, now - ramp)
    return float(max(min(wanted, highest), lowest))
