"""Plant logs from files, cut into evenly sampled runs. No row is sorted, joined or made up."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from neuroctl.dynamics import Log
from neuroctl.dynamics.log import automatic
from neuroctl.io.clock import Clock, find_clock, sampling
from neuroctl.io.columns import find_columns, has_column
from neuroctl.io.options import Options, on_lines, quoted, some
from neuroctl.io.table import read_numbered
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.errors import InputError, positive_number, warn
from neuroctl.runtime.files import PathLike

Columns = Sequence[str | int] | str | int

_SWITCH = {"on": 1, "off": 0, "open": 1, "closed": 0, "yes": 1, "no": 0, "开": 1, "关": 0}
_SECONDS = {"ms": 1e-3, "min": 60, "h": 3600, "d": 86400, "毫": 1e-3, "分": 60, "小": 3600}


@dataclass
class _File:
    """The runs of one file. Each has a row for each sample, with the inputs before the outputs."""

    names: list[str]
    runs: list[Floats]
    rows: pd.DataFrame
    dt: float | None
    unit: str
    notes: list[str]


def read_log(
    path: PathLike | Sequence[PathLike],
    inputs: Columns = (),
    outputs: Columns = (),
    dt: float | None = None,
    *,
    hold: Columns = (),
    setpoints: Columns = (),
    mode: str | int | None = None,
    **options: Any,
) -> Log:
    """Read a log from one file or several; `log.notes` tells what was found.

    The sample time comes from the time column, in its unit, or in seconds for dates and clock
    times. `time="name"` picks that column, and `time="none"` ignores it. A new run starts with
    each file, and at a gap, a repeated or backward time stamp, or a missing input. A missing
    output stays missing. The inputs in `hold` keep their last value until the next one is logged.
    `setpoints` and `mode` name the columns of a controller that ran; see `Log`.
    The other options are those of `read_table`.
    """
    return _read(path, inputs, outputs, dt, hold, Options(**options), False, setpoints, mode)[0]


def read_signals(
    path: PathLike | Sequence[PathLike],
    inputs: Columns = (),
    outputs: Columns = (),
    dt: float | None = None,
    *,
    hold: Columns = (),
    **options: Any,
) -> tuple[Log, pd.DataFrame]:
    """Like `read_log`, but an output that the file lacks is missing throughout.

    Also returns a row for each sample, indexed by its line, with its time stamp if there is one.
    """
    return _read(path, inputs, outputs, dt, hold, Options(**options), True)


def _listed(columns: Columns | None) -> list[str | int]:
    return [columns] if isinstance(columns, str | int) else [] if columns is None else list(columns)


def _read(
    path: PathLike | Sequence[PathLike],
    inputs: Columns,
    outputs: Columns,
    dt: float | None,
    hold: Columns,
    options: Options,
    optional: bool,
    setpoints: Columns = (),
    mode: str | int | None = None,
) -> tuple[Log, pd.DataFrame]:
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    inputs, outputs = _listed(inputs), _listed(outputs)
    if not paths or not (inputs or outputs):
        raise InputError("Give at least one file, and name its input and output columns.")
    dt = None if dt is None else positive_number("dt", dt)
    files, loops = [], []
    for one in paths:
        table = read_numbered(one, options)
        try:
            for name in outputs if optional else ():
                if not has_column(table, name):
                    table[str(name)] = np.nan
            files.append(_cut(table, inputs, outputs, dt, _listed(hold)))
            loops.append(_loop(table, files[-1], _listed(setpoints), mode))
        except InputError as error:
            raise InputError(f"{one}: {error}") from error

    steps = {str(one): file.dt for one, file in zip(paths, files, strict=True) if file.dt}
    if steps and not math.isclose(min(steps.values()), max(steps.values()), rel_tol=0.01):
        listed = some([f"{step:g} in {one}" for one, step in steps.items()])
        raise InputError(f"The sample times differ: {listed}. Use logs sampled at one rate.")
    notes = [
        f"{one}: {note}" if len(paths) > 1 else note
        for one, file in zip(paths, files, strict=True)
        for note in file.notes
    ]
    runs, names, count = [run for file in files for run in file.runs], files[0].names, len(inputs)
    log = Log(
        [run[:, :count] for run in runs] if count else None,
        [run[:, count:] for run in runs],
        next(iter(steps.values()), None),
        setpoints=np.concatenate([r for r, _ in loops]) if _listed(setpoints) else None,
        mode=None if mode is None else np.concatenate([auto for _, auto in loops]),
        input_names=names[:count],
        output_names=names[count:],
        time_unit=files[0].unit or None,
        notes=notes,
    )
    return log, pd.concat([file.rows for file in files])


def _cut(
    table: pd.DataFrame,
    inputs: list[str | int],
    outputs: list[str | int],
    dt: float | None,
    hold: list[str | int],
) -> _File:
    notes, restarts = list(table.attrs["notes"]), table.attrs["restarts"]
    names, held = find_columns(table, inputs + outputs), find_columns(table, hold)
    driving = names[: len(inputs)]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(
            f"{some(twice)} is named twice among the inputs and outputs. Name each column once; "
            "a model feeds its own outputs back by itself."
        )
    if strays := [name for name in held if name not in driving]:
        raise InputError(f"--hold names {some(strays)}, but only inputs can be held.")
    values = np.column_stack([_signal(table[name], notes) for name in names])

    breaks, unit = np.zeros(len(table), dtype=bool), ""
    if clock := find_clock(table):
        step, breaks = sampling(clock, notes)
        dt = _agreed(dt, step, clock)
        if clock.unit and dt and step:
            unit = clock.unit if math.isclose(dt, step, rel_tol=0.01) else "s"
    else:
        breaks[[i for i in table.index.searchsorted(restarts) if i < len(table)]] = True
        if "time" not in table.attrs:
            notes.append("Found no time column, so gaps cannot be seen; --time names one.")
    for name in held:
        column = pd.Series(values[:, names.index(name)])
        filled = column.groupby(breaks.cumsum()).ffill()
        notes.append(f"Held the last value of {name} on {filled.count() - column.count()} rows.")
        values[:, names.index(name)] = filled

    missing = np.isnan(values[:, : len(inputs)])
    lost = np.asarray(missing.any(axis=1))
    edges = np.flatnonzero(breaks[1:] | (lost[1:] != lost[:-1])) + 1
    runs = [values[a:b] for a, b in pairwise([0, *edges, len(table)]) if not lost[a]]
    if lost.any():
        _tell_losses(pd.DataFrame(missing, table.index, driving), runs, notes)
    rows = clock.stamps.to_frame() if clock else pd.DataFrame(index=table.index)
    return _File(names, runs, rows[~lost], dt, unit, notes)


def _loop(
    table: pd.DataFrame, file: _File, setpoints: list[str | int], mode: str | int | None
) -> tuple[Floats, Bools]:
    """The set-points and the mode at the file's samples. Each holds until the next is logged."""
    names = find_columns(table, setpoints + _listed(mode))
    if both := [name for name in names if name in file.names]:
        raise InputError(
            f"{some(both)} is named as a set-point or mode, and as an input or output. "
            "Name it once."
        )
    kept = table[names].ffill().bfill().loc[file.rows.index]
    r = np.array([_signal(kept[name], file.notes) for name in names[: len(setpoints)]]).T
    return r, np.empty(0, bool) if mode is None else automatic(kept[names[-1]])


def _signal(column: pd.Series, notes: list[str]) -> Floats:
    if column.dtype.kind in "biuf":
        return np.asarray(column, dtype=float)
    text = column.dropna().astype(str)
    states = text.str.lower().map(_SWITCH)
    if states.notna().all():
        first = f"{quoted(text.iloc[0])} as {states.iloc[0]}"
        notes.append(f"Read {column.name} as a switch, with {first}.")
        return np.asarray(states.reindex(column.index), dtype=float)
    line = (pd.to_numeric(text, errors="coerce").isna() & states.isna()).idxmax()
    raise InputError(
        f"{column.name} has {quoted(text[line])} on line {line}, where a number is needed. "
        "Choose another column, or name the marks of missing numbers with --missing."
    )


def _agreed(dt: float | None, step: float | None, clock: Clock) -> float | None:
    """The user's sample time must be the column's, in its own unit or in seconds."""
    if dt is None or step is None:
        return dt or step
    factor = next((n for unit, n in _SECONDS.items() if clock.unit.startswith(unit)), 1)
    if not any(math.isclose(dt, same, rel_tol=0.01) for same in (step, step * factor)):
        raise InputError(
            f"The sample time is given as {dt:g}, but {clock.name} advances by "
            f"{clock.length(step)}. Leave --dt out, or add --time none to ignore that column."
        )
    return dt


def _tell_losses(missing: pd.DataFrame, runs: list[Floats], notes: list[str]) -> None:
    lost, counts = missing.any(axis=1), missing.sum().sort_values(ascending=False)
    notes.append(
        f"Left out {on_lines(missing.index[lost])}, where an input is missing. "
        "No run continues across them."
    )
    if lost.mean() > 0.2:
        message = (
            f"Missing inputs cost {lost.mean():.0%} of the rows: "
            f"{some([f'{name} lacks {n}' for name, n in counts.items() if n])}. If an input is "
            f"logged slowly, keep its last value with --hold {counts.index[0]}; "
            "otherwise leave it out of the inputs."
        )
        if max(map(len, runs), default=0) < 2:
            raise InputError(message)
        notes.append(message)
        warn(message)
