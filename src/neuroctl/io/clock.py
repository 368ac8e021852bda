"""A table's time column, as numbers in a known unit."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from neuroctl.io.columns import is_time, time_unit
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.durations import unit_named
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.summary import show

_DAY = 86400.0
_MILLISECONDS = re.compile(r"millitm|m(illi)?s(ec(ond)?s?)?|毫秒", re.IGNORECASE)


@dataclass(frozen=True)
class Clock:
    """`stamps` are as the user knows them. `times` are in `unit`, counted from any `origin`."""

    stamps: pd.Series
    times: Floats
    unit: str
    origin: Any = None

    @property
    def name(self) -> str:
        return str(self.stamps.name)

    def length(self, span: float) -> str:
        return f"{show(float(span))} {self.unit}".strip()

    def stamps_at(self, times: Floats) -> pd.Series:
        if self.origin is None:
            return pd.Series(np.round(times, 9), name=self.name)
        return pd.Series(self.origin + np.rint(1e6 * times).astype("m8[us]"), name=self.name)

    def between(self, start: float, end: float) -> str:
        ends = (
            str(stamp).removesuffix(".0").removeprefix("0 days ")
            for stamp in self.stamps_at(np.array([start, end]))
        )
        return "from {} to {}".format(*ends)

    def __getitem__(self, rows: Any) -> "Clock":
        return replace(self, stamps=self.stamps.iloc[rows], times=self.times[rows])


def find_clock(table: pd.DataFrame) -> Clock | None:
    """The clock of the chosen or else the first time column."""
    stamps = find_stamps(table, [name for name in table if is_time(table[name])])
    return None if stamps is None else clock_of(stamps, table.attrs.get("units", {}))


def find_stamps(table: pd.DataFrame, found: list[str]) -> pd.Series | None:
    """The time among the columns `found`. A date, a clock time and milliseconds make one."""
    if (name := table.attrs.get("time", found[0] if found else None)) is None:
        return None
    stamps = table[name]
    clocks = [n for n in found if table[n].dtype.kind == "m"]
    dates = [n for n in found if len(found) > 1 and _holds_whole_days(table[n])]
    if dates and clocks and name in (dates[0], clocks[0]):
        stamps = (table[dates[0]] + table[clocks[0]]).rename(f"{dates[0]} {clocks[0]}")
    elif name in dates and "time" not in table.attrs and not stamps.is_unique:
        stamps = table[next((n for n in found if n not in dates), name)]
    return _with_fractions(stamps, table) if stamps.dtype.kind in "mM" else stamps


def _holds_whole_days(column: pd.Series) -> bool:
    return column.dtype.kind == "M" and bool(
        (column.dt.normalize() == column)[column.notna()].all()
    )


def _with_fractions(stamps: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Stamps in whole seconds, with the rest that some control systems keep in another column."""
    for name in table:
        counted = name == "Time_ms" and stamps.dtype.kind == "M"
        if (counted or _MILLISECONDS.fullmatch(name)) and table[name].dtype.kind in "if":
            rest = table[name] / 1000
            if counted:  # WinCC counts millionths of a day since 1900.
                since = (stamps - pd.Timestamp("1899-12-30")).dt.total_seconds()
                rest = table[name] * (_DAY / 1e6) - since
                if (rest.abs() < 0.1).all():  # That is only the rounding of its last digit.
                    continue
            if rest.abs().max() < 1 and (stamps.dt.floor("s") == stamps).all():
                return stamps + pd.to_timedelta((1000 * rest).round(), "ms").rename(stamps.name)
    return stamps


def clock_of(stamps: pd.Series, units: dict[str, str], tags: Any = None) -> Clock:
    """`units` are those of a row of units. `tags` tells apart series that share the column."""
    if stamps.dtype.kind in "iuf":
        unit = time_unit(str(stamps.name)) or unit_named(units.get(str(stamps.name))) or ""
        return _numeric_clock(stamps, unit)
    if stamps.dtype.kind not in "mM":
        raise InputError(
            f"The column {stamps.name!r} holds neither numbers nor full dates. Give --time another "
            "column. If the rows are evenly spaced, --time none with --dt ignores it."
        )
    if stamps.dtype.kind == "M" and stamps.dt.tz:
        stamps = stamps.dt.tz_convert(None)
    origin = stamps.min()
    times = pd.Series((stamps.to_numpy() - origin.to_numpy()) / np.timedelta64(1, "s"))
    if stamps.dtype.kind == "m" and times.max() < _DAY:
        times = (
            _past_midnight(times) if tags is None else times.groupby(tags).transform(_past_midnight)
        )
    return Clock(stamps, times.to_numpy(), "s", origin.to_numpy())


def _past_midnight(times: pd.Series) -> pd.Series:
    """A clock starts again at midnight, whichever way the rows run."""
    steps = times.ffill().diff()
    way = -1 if (steps < 0).sum() > max(1, (steps > 0).sum()) else 1
    days = way * (way * steps < -_DAY / 2).cumsum()
    return times + _DAY * (days - days.min())


def _numeric_clock(stamps: pd.Series, unit: str) -> Clock:
    """Numbers with no unit may be dates, counted as Unix or a spreadsheet does."""
    numbers, first, last = stamps.to_numpy(dtype=float), stamps.min(), stamps.max()
    for ticks in () if unit else (1e3, 1e6, 1e9):
        if 1e9 < first / ticks <= last / ticks < 4e9:  # From 2001 to 2096.
            origin = np.datetime64(round(first / ticks * 1e6), "us")
            return Clock(stamps, (stamps - first).to_numpy(dtype=float) / ticks, "s", origin)
    if not unit and 25_569 < first < last < 73_051 and _steps_by_seconds(numbers):
        origin = np.datetime64("1899-12-30") + np.timedelta64(round(first * _DAY), "s")
        return Clock(stamps, np.round((numbers - first) * _DAY, 2), "s", origin)
    return Clock(stamps, numbers, unit)


def _steps_by_seconds(days: Floats) -> bool:
    """A round step such as 0.01 is whole seconds too, and is taken as written."""
    steps = np.diff(np.unique(days[~np.isnan(days)]))
    step = float(np.quantile(steps, 0.5, method="lower"))
    whole = step * _DAY >= 0.5 and abs(step * _DAY - round(step * _DAY)) < 0.01
    return steps.size > 1 and whole and step < 1 and abs(step - round(step, 4)) > 1e-9
