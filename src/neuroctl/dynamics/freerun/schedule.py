"""The runs of a log on one tape: which rows a free run visits, and how their errors count."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.runtime.arrays import Bools, Floats, Ints

_READINGS_WORTH_THREADS, _MOST_PARTS = 4000, 8


class Schedule(NamedTuple):
    """The rows of a tape to simulate, and the number of each one's run.

    The state is taken from the tape at `restarts`. A row's residual is `emphasis` times its error
    less `carry` times the last counted error. An emphasis of 0 leaves the reading out.
    """

    rows: Ints
    runs: Ints
    restarts: Bools
    emphasis: Floats
    carry: Floats

    def parts(self) -> list[slice]:
        """Whole runs in a few even parts, for threads. They depend on the log alone."""
        count = min(
            1 + int(np.count_nonzero(self.emphasis)) // _READINGS_WORTH_THREADS, _MOST_PARTS
        )
        if count == 1:
            return [slice(None)]
        edges = np.flatnonzero(np.diff(self.runs, prepend=-1, append=-1))
        nearest = np.abs(edges - np.linspace(0, self.rows.size, count + 1)[:, None]).argmin(axis=1)
        return [slice(*pair) for pair in itertools.pairwise(np.unique(edges[nearest]))]


def stacked(rec: Recurrence, runs: Sequence[Run]) -> tuple[Floats, Ints]:
    """One tape, on which each run follows `depth` copies of its first row; and those first rows."""
    tape = rec.tape(*(np.concatenate(part) for part in zip(*runs, strict=True)))
    first = rec.depth + np.cumsum([0, *(len(y) for _, y in runs[:-1])])
    if len(runs) > 1:
        later = np.repeat(first[1:], rec.depth)
        tape = np.insert(tape, later, tape[later], axis=0)
    return tape, first + rec.depth * np.arange(len(runs))


def schedule(
    rec: Recurrence,
    tape: Floats,
    first: Ints,
    horizon: int | None,
    emphasis: Floats,
    whitening: Floats,
) -> Schedule:
    """Whole runs or stretches of `horizon`. Errors correlated by `whitening` ^ gap become white."""
    rows = np.arange(len(tape))
    runs = np.searchsorted(first - rec.depth, rows, "right") - 1
    places = rows - first[runs]
    used, restarts = places >= 0, places == 0
    if horizon is not None:
        used, restarts = _stretches(rec, tape, places >= rec.depth, runs, horizon)
    rows, runs = rows[used], runs[used]
    weight = emphasis * ~np.isnan(tape[rows, : rec.outputs])
    carry = np.zeros(weight.shape)
    for o in np.flatnonzero(whitening):
        known = np.flatnonzero(weight[:, o])
        carry[known[1:], o] = whitening[o] ** np.diff(known) * (np.diff(runs[known]) == 0)
        weight[:, o] *= np.sqrt((1 - whitening[o] ** 2) / (1 - carry[:, o] ** 2))
    return Schedule(rows, runs, restarts[used], weight, carry)


def _stretches(
    rec: Recurrence, tape: Floats, ready: Bools, runs: Ints, horizon: int
) -> tuple[Bools, Bools]:
    """The rows to simulate, and where to restart: only where every tap is known."""
    for lag, channel in zip(rec.lags, rec.channels, strict=True):
        ready = ready & ~np.isnan(np.roll(tape[:, channel], lag))
    if horizon == 1 or not ready.any():
        return ready, ready
    starts, rows = np.flatnonzero(ready), np.arange(len(tape))
    numbers, places = np.unique(runs[starts], return_index=True)
    opening = np.full(runs[-1] + 1, len(tape))
    opening[numbers] = starts[places]
    stretch = (starts - opening[runs[starts]]) // horizon
    restarts = np.zeros(len(tape), dtype=bool)
    restarts[starts[np.diff(stretch, prepend=-1) != 0]] = restarts[starts[places]] = True
    return rows >= opening[runs], restarts
