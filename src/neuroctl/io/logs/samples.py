"""One file's signals as even samples, whether it holds them so or they must be resampled."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from neuroctl.dynamics.log import period_of
from neuroctl.io.clock import Clock
from neuroctl.io.logs import records
from neuroctl.io.logs.layouts import Columns, Tags
from neuroctl.io.logs.records import Stretch, Track
from neuroctl.io.logs.resampling import resample
from neuroctl.io.logs.rows import even_sampling, in_order
from neuroctl.io.logs.values import Role
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.errors import InputError


@dataclass
class Samples:
    """A run ends before each of the `breaks`. `rows` has any stamps, and is indexed by line if
    the samples are the file's own rows.
    """

    values: Floats
    breaks: Bools
    rows: pd.DataFrame


@dataclass
class Recording:
    """A file's signals: as its `own` samples if its rows are even, or else as `stretches`.

    `step` is the sample time that the file suggests, and `polled` says that it was logged at it.
    """

    names: list[str]
    roles: Ints
    clock: Clock | None
    step: float | None
    polled: bool
    own: Samples | None
    uneven: list[Stretch]

    def stretches(self) -> list[Stretch]:
        if self.own is None:
            return self.uneven
        assert self.clock
        found, values = [], self.own.values
        for a, b in pairwise([0, *np.flatnonzero(self.own.breaks), len(values)]):
            elapsed = (self.step or 0.0) * np.arange(b - a)
            times = np.nan_to_num(pd.Series(self.clock.times[a:b] - elapsed).max()) + elapsed
            found.append(Stretch([Track(times, v) for v in values[a:b].T], times[0], times[-1]))
        return found

    def resampled(self, found: list[Stretch], dt: float) -> Samples:
        assert self.clock
        signals = zip(*(own.tracks for own in found), strict=True)
        periods = [period_of(np.concatenate([t.values for t in own])) for own in signals]
        parts = [resample(own, self.roles, periods, dt, self.step or dt) for own in found]
        times, values = (np.concatenate(part) for part in zip(*parts, strict=True))
        breaks = np.concatenate([np.arange(own.size) == 0 for own, _ in parts])
        return Samples(values, breaks, self.clock.stamps_at(times).to_frame())


def from_tags(tags: Tags, roles: Ints, notes: list[str]) -> Recording:
    return _uneven(tags.names, roles, tags.clock, records.from_tags(tags, notes), notes)


def from_columns(
    rows: Columns, roles: Ints, held: list[str], restarts: list[int], notes: list[str]
) -> Recording:
    """With no clock, a new run starts at each of the lines `restarts`."""
    if rows.clock is None:
        step, breaks = None, np.isin(np.arange(len(rows.lines)), rows.lines.searchsorted(restarts))
        stamps = pd.DataFrame(index=rows.lines)
    else:
        rows = in_order(rows, notes)
        assert rows.clock
        if (even := even_sampling(rows, roles == Role.OUTPUT, notes)) is None:
            return _uneven(rows.names, roles, rows.clock, records.from_rows(rows, notes), notes)
        (step, breaks), stamps = even, rows.clock.stamps.to_frame()
    breaks[0] = False
    values = _holding(rows, roles, held, breaks, notes)
    own = Samples(values, breaks, stamps.rename_axis("line"))
    return Recording(rows.names, roles, rows.clock, step, True, own, [])


def _holding(
    rows: Columns, roles: Ints, held: list[str], breaks: Bools, notes: list[str]
) -> Floats:
    """An input that is blank on most rows is logged on change. It holds until a bad value."""
    values = rows.values.copy(order="K")
    for j in np.flatnonzero(roles == Role.INPUT):
        name, column, logged = rows.names[j], pd.Series(values[:, j]), rows.logged[:, j]
        if name in held:
            filled = column.groupby(breaks.cumsum()).ffill()
        elif logged.mean() <= 1 / 3:
            filled = column.groupby((breaks | logged).cumsum()).ffill()
        else:
            continue
        notes.append(f"Held the last value of {name} on {filled.count() - column.count()} rows.")
        values[:, j] = filled
    for j in np.flatnonzero(roles >= Role.SETPOINT):
        values[:, j] = pd.Series(values[:, j]).ffill()
    return values


def _uneven(
    names: list[str], roles: Ints, clock: Clock, parts: list[list[Track]], notes: list[str]
) -> Recording:
    if not (found := records.stretches(parts, roles, clock, notes)):
        raise InputError(f"{names[0]} has no value with a time. Check the column {clock.name}.")
    step = records.natural_step(parts, roles)
    polled = any(
        track.period == step for tracks in parts for track in tracks if track.steps.size > 20
    )
    return Recording(names, roles, replace(clock, times=clock.times[:0]), step, polled, None, found)
