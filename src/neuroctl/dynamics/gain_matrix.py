"""A model's process models as tables: the gain matrix, its relative gains, and the times."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroctl.dynamics.signals import Signals
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.summary import Table, show

_MOST_ROWS = 64


def _with_interval(row: Mapping[str, Any], name: str) -> str | None:
    if math.isnan(row[name]):
        return None
    value, low, high = (show(float(f"{row[name + end]:.3g}")) for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def relative_gains(gains: Floats) -> Floats:
    """Bristol's array. Scaling a row changes nothing, so an integrator's slopes serve as gains."""
    known = np.nan_to_num(gains, posinf=0, neginf=0)
    for axis in (1, 0)[: 1 + (len(known) == np.count_nonzero(known.any(axis=0)))]:
        known = known / (np.abs(known).max(axis=axis, keepdims=True) + 1e-300)
    return np.where(np.isfinite(gains), known * np.linalg.pinv(known).T + 0.0, np.nan)


def process_tables(rows: Sequence[Mapping[str, Any]], signals: Signals) -> list[Table]:
    """From the rows of `process_models`."""
    width, columns = len(signals.inputs), ["output", *signals.inputs]
    by_output = {name: rows[o * width :][:width] for o, name in enumerate(signals.outputs)}
    unit = signals.time_unit if signals.dt else "sample"
    rates = f"; an integrator's are per {unit}" * any(row["kind"] == "integrating" for row in rows)
    gains = [
        [name, *(_with_interval(row, "gain") for row in own)] for name, own in by_output.items()
    ]
    tables = [Table(f"Gains, with 90 % intervals{rates}", columns, gains)]
    if min(width, len(by_output)) > 1:
        shares = relative_gains(np.reshape([row["gain"] for row in rows], (-1, width))).round(2)
        tables.append(
            Table(
                "Relative gains",
                columns,
                [[n, *own] for n, own in zip(by_output, shares.tolist(), strict=True)],
            )
        )
    times = [
        "lag",
        "second_lag",
        "dead_time",
        *["damping"] * any(row["damping"] < 1 for row in rows),
    ]
    cells = [
        [row["output"], row["input"], row["kind"], *(_with_interval(row, name) for name in times)]
        for row in rows
        if not math.isnan(row["dead_time"])
    ]
    title = f"Process models, in {unit if signals.dt else 'samples'}"
    heads = ["output", "input", "kind", *(name.replace("_", " ") for name in times)]
    return [
        *tables,
        Table(f"{title}; a move shows one sample after its dead time", heads, cells[:_MOST_ROWS]),
    ]
