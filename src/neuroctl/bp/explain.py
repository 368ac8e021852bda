"""How a prediction depends on each column."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import choose, whole_number
from neuroctl.tables.categories import Encoding
from neuroctl.tables.domain import Domain

_PAIRS, _MOST_ROWS = 4000, 300

Predictor = Callable[[Floats], Floats]


def column_number(encoding: Encoding, column: str | int) -> int:
    """The position of a column given by name, or by position from 0."""
    if isinstance(column, Integral) and 0 <= int(column) < len(encoding.names):
        return int(column)
    return choose("input", column, {name: i for i, name in enumerate(encoding.names)})


def importance(predict: Predictor, encoding: Encoding, rows: Floats, units: Floats) -> pd.Series:
    """The mean squared change of the prediction when one column comes from another row, as shares.

    For independent inputs these are in proportion to Sobol's total indices.
    """
    own, other = np.random.default_rng(0).integers(len(rows), size=(2, _PAIRS))
    before, changes = predict(rows[own]), []
    for place in encoding.places:
        mixed = rows[own]
        mixed[:, place] = rows[other, place]
        changes.append(np.mean(((predict(mixed) - before) / units) ** 2))
    shares = pd.Series(np.divide(changes, sum(changes) or 1.0), encoding.names, name="importance")
    return shares.sort_values(ascending=False, kind="stable")


def response(
    predict: Predictor,
    encoding: Encoding,
    domain: Domain,
    rows: Floats,
    column: str | int,
    points: int,
    outputs: Sequence[Any],
) -> pd.DataFrame:
    """Partial dependence: one row for each value of the column, and one column for each output."""
    number = column_number(encoding, column)
    levels, start = encoding.levels[number], encoding.places[number].start
    grid = np.linspace(domain.low[start], domain.high[start], whole_number("points", points, 2))
    grid = np.arange(len(levels), dtype=float) if levels else grid
    codes = encoding.contract(rows[:: -(-len(rows) // _MOST_ROWS)])
    codes = np.tile(codes, (len(grid), 1, 1))
    codes[:, :, number] = grid[:, None]
    predicted = predict(encoding.expand(codes.reshape(-1, codes.shape[2])))
    means = predicted.reshape(len(grid), -1, len(outputs)).mean(axis=1)
    return pd.DataFrame(means, pd.Index(levels or grid, name=encoding.names[number]), outputs)
