"""A log's time column: its sample time, and where the even sampling breaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from neuroctl.io.columns import is_time, time_unit
from neuroctl.io.options import on_lines
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.durations import unit_named
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.summary import show

_DAY = 86400.0
_IGNORE = "add --time none and --dt to take the rows as evenly spaced"


@dataclass(frozen=True)
class Clock:
    """`times` is in `unit`, and `stamps` is the same as the user knows it."""

    stamps: pd.Series
    times: Floats
    unit: str

    @property
    def name(self) -> str:
        return str(self.stamps.name)

    def length(self, span: float) -> str:
        return f"{show(float(span))} {self.unit}".strip()


def find_clock(table: pd.DataFrame) -> Clock | None:
    """The chosen or else the first time column. A date and a clock time beside it make one."""
    found = [name for name in table if is_time(table[name])]
    if (name := table.attrs.get("time", found[0] if found else None)) is None:
        return None
    stamps = table[name]
    dates = [n for n in found if table[n].dtype.kind == "M" and _whole_days(table[n])]
    clocks = [n for n in found if table[n].dtype.kind == "m"]
    if dates and clocks and name in (dates[0], clocks[0]):
        stamps = (table[dates[0]] + table[clocks[0]]).rename(f"{dates[0]} {clocks[0]}")
    elif name in dates and "time" not in table.attrs and not stamps.is_unique:
        stamps = table[next((n for n in found if n not in dates), name)]
    if stamps.dtype.kind in "iuf":
        unit = (
            time_unit(str(stamps.name))
            or unit_named(table.attrs.get("units", {}).get(stamps.name))
            or ""
        )
        numbers = stamps.to_numpy(dtype=float)
        if not unit and _are_spreadsheet_days(numbers):
            return Clock(stamps, np.round((numbers - np.nanmin(numbers)) * _DAY, 2), "s")
        return Clock(stamps, numbers, unit)
    if stamps.dtype.kind not in "mM":
        raise InputError(
            f"The column {name!r} holds neither numbers nor full dates. Give --time another "
            f"column, or {_IGNORE}."
        )
    times = (stamps - stamps.min()).dt.total_seconds()
    if stamps.dtype.kind == "m" and times.max() < _DAY:  # A clock starts again at midnight.
        times += _DAY * (times.ffill().diff() < -_DAY / 2).cumsum()
    return Clock(stamps, times.to_numpy(), "s")


def _are_spreadsheet_days(numbers: Floats) -> bool:
    """Whether these are days since 1900, from 1970 to 2100, that step by whole seconds.

    A round step such as 0.01 is whole seconds too, and is taken as written.
    """
    known = numbers[~np.isnan(numbers)]
    if known.size < 3 or not 25_569 < known.min() < known.max() < 73_051:
        return False
    step = float(np.median(np.diff(known)))
    whole = step * _DAY >= 0.5 and abs(step * _DAY - round(step * _DAY)) < 0.01
    return whole and step < 1 and abs(step - round(step, 4)) > 1e-9


def _whole_days(column: pd.Series) -> bool:
    return bool((column.dt.normalize() == column)[column.notna()].all())


def _rounded(value: float, tolerance: float) -> float:
    """The shortest decimal within `tolerance`, so that logs with the same jitter agree."""
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(near for near in shorter if abs(near - value) <= tolerance)


def sampling(clock: Clock, notes: list[str]) -> tuple[float | None, Bools]:
    """The sample time, if there are rows enough to show it, and the rows that follow a break."""
    known = np.flatnonzero(~np.isnan(clock.times))
    steps, lines = np.diff(clock.times[known]), clock.stamps.index[known[1:]]
    breaks = np.zeros(len(clock.times), dtype=bool)
    if not len(steps):
        return None, breaks
    if (steps < 0).sum() > (steps > 0).sum():
        raise InputError(
            f"{clock.name} runs backwards. Put the oldest row first, or add --time none."
        )
    if not (steps > 0).any() or (steps == 0).sum() > max(10, 0.2 * len(steps)):
        raise InputError(
            f"{clock.name} repeats on {on_lines(lines[steps == 0])}, so its stamps may be coarser "
            f"than the sampling. Save them with every digit, or {_IGNORE}."
        )
    each = steps / np.diff(known)  # A row without a stamp still took a sample's time.
    usual = np.quantile(each[each > 0], 0.5, method="lower")
    even = (each > 0.5 * usual) & (each < 1.5 * usual)
    if (~even).sum() > max(10, 0.2 * len(steps)):
        raise InputError(
            f"{clock.name} is unevenly sampled: {(~even).mean():.0%} of its steps are far from "
            f"{clock.length(usual)} ({on_lines(lines[~even])}). Resample the log, or {_IGNORE}."
        )
    mean, spread = each[even].mean(), each[even].std()
    dt = _rounded(mean, min(spread, 0.002 * mean) + 1e-9 * mean)
    notes.append(f"The sample time is {clock.length(dt)}, from the column {clock.name}.")
    if spread > 0.05 * dt:
        low, high = each[even].min(), each[even].max()
        notes.append(f"Steps from {show(float(low))} to {clock.length(high)} were taken as even.")
    if (gaps := each >= 1.5 * usual).any():
        longest = np.where(gaps, steps, 0).argmax()
        ends = [str(clock.stamps.iloc[known[longest + i]]).removesuffix(".0") for i in (0, 1)]
        notes.append(
            f"A new run starts after each gap in time ({on_lines(lines[gaps])}). "
            f"The longest gap is from {ends[0]} to {ends[1]}."
        )
    for how, where in (
        ("repeats", steps == 0),
        ("jumps backward", steps < 0),
        ("comes early", ~even & ~gaps & (steps > 0)),
    ):
        if where.any():
            notes.append(f"A new run starts where the time {how} ({on_lines(lines[where])}).")
    breaks[known[1:][~even]] = True
    return dt, breaks
