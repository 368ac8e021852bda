"""MATLAB files: the vectors and matrices that share one length become the columns."""

import io
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, matlab

from neuroctl.io.columns import find_name
from neuroctl.io.layout import TableLayout
from neuroctl.io.options import Options, check_width, some
from neuroctl.io.sheets import DataRows
from neuroctl.runtime.errors import InputError


def _variables(content: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _is_signal(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim in (1, 2)


def read_mat(content: bytes, options: Options) -> DataRows:
    try:
        found = dict(_variables(loadmat(io.BytesIO(content), simplify_cells=True)))
    except NotImplementedError as error:
        raise InputError("It is in MATLAB's v7.3 format. Save it with save(..., '-v7').") from error
    except (matlab.MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error) as error:
        raise InputError(f"It is not a whole MATLAB file ({error}). Save it again.") from error
    signals = {name: value for name, value in found.items() if _is_signal(value) and value.size}
    if not signals:
        raise InputError(
            "It holds no vector or matrix of real numbers. Save plain arrays, or turn a MATLAB "
            "table into CSV with writetable."
        )
    if options.sheet is not None:
        wanted = [find_name("variable", list(signals), n) for n in str(options.sheet).split(",")]
        found = signals = {name: signals[name] for name in wanted}
    signals = {name: value.T if options.transpose else value for name, value in signals.items()}
    # A length scores the cells of every array that has it. In a tie, rows stay rows.
    scores: Counter[int] = Counter()
    for value in signals.values():
        scores.update(dict.fromkeys(value.shape, value.size))
    shared = [length for length, score in scores.items() if score == max(scores.values())]
    rows = shared[0]

    columns: list[tuple[str, np.ndarray]] = []
    notes = []
    for name, value in signals.items():
        if rows in value.shape:
            if len(value) != rows:
                notes.append(f"Turned {name}, whose {rows} samples run along its rows.")
            block = (value if len(value) == rows else value.T).reshape(rows, -1)
            check_width(len(columns) + block.shape[1])
            for j, column in enumerate(block.T.astype(float), start=1):
                columns.append((name if value.ndim == 1 else f"{name}{j}", column))
    if left := [name for name in found if name not in signals or rows not in signals[name].shape]:
        notes.append(
            f"Left out {some(left)}, which do not hold {rows} numbers; --sheet A,B picks variables."
        )
    table = pd.DataFrame(dict(enumerate(column for _, column in columns)), range(1, rows + 1))
    layout = TableLayout(0, len(columns), set(), [name for name, _ in columns])
    layout.readings = set(table.index[table.isna().all(axis=1)])
    return DataRows(table, layout, None, notes)
