"""From the move that a law asks for to what an actuator is sent.

`a` is the table of settings and `m` the memory, with a column for each manipulated input.
"""

from neuroctl.control.laws.sensors import NONE
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.jit import inlined

# Rows of the settings; see `Guards`. A row for each fixed position starts at LEVELS.
SAFE, LOGGED_LOW, LOGGED_HIGH, BEYOND, PACE, PARTNER, RATIO = range(7)
DWELL, SLACK, PATIENCE, LEVELS = range(7, 11)

# Rows of the memory.
SENT = 0  # What the actuator was told. It differs from the law's move if it has fixed positions.
POSITION = 1  # Its read-back for this sample, or NONE.
AVERAGE, ROOM_LOW, ROOM_HIGH = range(2, 5)  # The recent mean move, and the room for the next.
OWED, HELD_FOR = 5, 6  # The summed move that its positions have fallen short by, and since when.
OVERRIDDEN, OVERRIDE = 7, 8  # Whether the last move was, and by what value.
IGNORED, IGNORED_FOR = 9, 10  # The summed moves that this same value has displaced, and how many.
LAGGING_FOR = 11  # Samples for which the read-back has been far from what was sent.
MEMORY = 12

_IGNORED = 4.0  # Times the slack, so that noise in the moves of a loop in manual says nothing.


@inlined
def net(a: Floats, low: Floats, proposal: Floats) -> None:
    """Give each pair of opposed actuators the same net effect with only one of them on."""
    for i in range(proposal.size):
        other = int(a[PARTNER, i])
        if other > i:
            effect = proposal[i] - low[i] - a[RATIO, i] * (proposal[other] - low[other])
            proposal[i] = low[i] + max(effect, 0.0)
            proposal[other] = low[other] + max(-effect, 0.0) / a[RATIO, i]


@inlined
def make_room(a: Floats, m: Floats, i: int, held: float) -> None:
    """A move may go only so far beyond the log and beyond where it has been of late."""
    m[AVERAGE, i] += a[PACE, i] * (held - m[AVERAGE, i])
    m[ROOM_LOW, i] = min(min(a[LOGGED_LOW, i], m[AVERAGE, i]) - a[BEYOND, i], held)
    m[ROOM_HIGH, i] = max(max(a[LOGGED_HIGH, i], m[AVERAGE, i]) + a[BEYOND, i], held)


@inlined
def lagging(a: Floats, m: Floats, i: int) -> bool:
    """Whether the read-back, or the overrides, have long failed to follow the moves.

    That never changes the move, since the read-back may be what has failed.
    """
    position, slack = m[POSITION, i], a[SLACK, i]
    behind = position != NONE and abs(m[SENT, i] - position) > slack
    m[LAGGING_FOR, i] = m[LAGGING_FOR, i] + 1 if behind else 0.0
    if m[OVERRIDDEN, i] == 0:
        m[IGNORED, i] = m[IGNORED_FOR, i] = 0.0
    ignored = abs(m[IGNORED, i]) > _IGNORED * slack
    m[POSITION, i], m[OVERRIDDEN, i] = NONE, 0.0
    return bool(max(m[LAGGING_FOR, i], m[IGNORED_FOR, i] if ignored else 0.0) > a[PATIENCE, i])


@inlined
def send(a: Floats, m: Floats, i: int, move: float) -> None:
    """Send the move, or else switch between the nearest positions, with it as their mean."""
    if len(a) == LEVELS or a[LEVELS, i] == NONE:
        m[SENT, i] = move
        return
    below = above = a[LEVELS, i]
    for row in range(LEVELS + 1, len(a)):
        if above < move:
            below, above = above, a[row, i]
    if move <= below or move >= above:
        m[OWED, i] = 0.0
    position = above if move + m[OWED, i] / a[DWELL, i] > (below + above) / 2 else below
    if position != m[SENT, i] and m[HELD_FOR, i] >= a[DWELL, i]:
        m[SENT, i], m[HELD_FOR, i] = position, 0.0
    most = a[DWELL, i] * (above - below)
    m[OWED, i] = max(min(m[OWED, i] + move - m[SENT, i], most), -most)
    m[HELD_FOR, i] += 1
