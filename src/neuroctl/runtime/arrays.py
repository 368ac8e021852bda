"""Array types, and the one way in which user data become checked float arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroctl.runtime.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_CHEAP_COPY = 10_000_000

# Exported code has that of its own precision.
EPSILON = float(np.finfo(np.float64).eps)


def aligned(*shape: int, dtype: type = np.float64) -> Any:
    """Zeros that start on a cache line. Vector loads that straddle two cost a third more."""
    room: Any = np.zeros(math.prod(shape) + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][: room.size - 16].reshape(shape)


def column_names(data: Any) -> tuple[str, ...] | None:
    """The names that a DataFrame or a named Series carries."""
    labels = list(data.columns) if hasattr(data, "columns") else [getattr(data, "name", None)]
    return tuple(map(str, labels)) if all(isinstance(label, str) for label in labels) else None


def default_names(letter: str, count: int) -> tuple[str, ...]:
    """`y` for one signal; `y1`, `y2` and so on for several."""
    return (letter,) if count == 1 else tuple(f"{letter}{i + 1}" for i in range(count))


def in_order(data: Any, names: Any, what: str) -> Any:
    """Pick the columns `names` from a DataFrame with named columns; pass anything else through."""
    given = column_names(data) if hasattr(data, "columns") else None
    if given is None or names is None or given == tuple(names):
        return data
    missing = [name for name in names if name not in given]
    if missing:
        raise InputError(
            f"{what} lacks the column {', '.join(map(repr, missing))}; it has "
            f"{', '.join(given)}. Add or rename the column."
        )
    return data[list(names)]


def as_columns(data: Any, what: str, missing: bool = False) -> Floats:
    """Return `data` as a C-ordered (rows, columns) float array; a 1-D signal is one column.

    Text and infinity are refused with their position, and so is NaN unless `missing` is set.
    """
    try:
        values = np.asarray(data, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(_describe_text(data, what)) from error
    if values.ndim > 2:
        raise InputError(f"{what} has shape {values.shape}. Give one row for each sample.")
    values = values if values.ndim == 2 else values.reshape(-1, 1)
    if not values.flags.writeable and values.size < _CHEAP_COPY:
        values = values.copy()  # pandas lends read-only views, for which Numba compiles again.
    bad = np.isinf(values) if missing else ~np.isfinite(values)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        found = "NaN (a missing value)" if np.isnan(values[row, column]) else "infinity"
        remedy = ". Fill it in or remove that row."
        if bad.sum() > 1:
            remedy = f", and {bad.sum()} such cells in all. Fill them in or remove those rows."
        raise InputError(f"{what} has {found} at {_place(data, row, column)}{remedy}")
    return values


def _place(data: Any, row: int, column: int) -> str:
    names = column_names(data)
    return f"row {row} (counting from 0), column {repr(names[column]) if names else column}"


def _describe_text(data: Any, what: str) -> str:
    cells = np.atleast_1d(np.asarray(data, dtype=object))
    for (row, column), cell in np.ndenumerate(cells.reshape(len(cells), -1)):
        if np.ndim(cell):
            break
        try:
            float(cell)
        except (TypeError, ValueError):
            return (
                f"{what} has {cell!r} at {_place(data, row, column)}, where a number is needed. "
                "Correct the cell or leave that column out."
            )
    return f"The rows of {what} differ in length. Give the same number of values in each row."
