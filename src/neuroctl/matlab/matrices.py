"""Between MATLAB's matrices, whose samples are columns, and our rows."""

from typing import Any

import numpy as np

from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.errors import InputError


def matrix(data: Any, what: str, missing: bool = False) -> Floats:
    """A checked 2-D array. A flat list is a row, and a list of columns is a sequence."""
    try:
        axes = np.ndim(data)
    except ValueError:  # Ragged rows, which as_columns describes.
        axes = 2
    if axes == 3 and np.shape(data)[2] == 1:
        data = np.asarray(data)[:, :, 0].T
    values = as_columns(data, what, missing)
    return values.T if axes < 2 else values


def samples(
    data: Any, what: str, size: int | None = None, count: int | None = None, missing: bool = False
) -> Floats:
    """One row for each column of `data`, which must have `size` rows and `count` columns.

    A flat list of `size` values is one sample.
    """
    values = matrix(data, what, missing)
    if size and values.shape == (1, size) and np.ndim(data) == 1:
        values = values.T
    wanted = (size or len(values), count or values.shape[1])
    if not values.size:
        raise InputError(f"{what} is empty. Give one column for each sample.")
    if values.shape != wanted:
        needs = [f"{size} rows"] * bool(size) + [f"{count} columns"] * bool(count)
        turned = values.shape[::-1] == (size or values.shape[1], count or len(values))
        remedy = f"check its orientation, and transpose it with {what}.T"
        raise InputError(
            f"{what} is {len(values)} x {values.shape[1]}, but needs {' and '.join(needs)}. "
            f"Samples are columns here: {remedy if turned else 'give one column for each'}."
        )
    return np.ascontiguousarray(values.T)


def pair(P: Any, T: Any, inputs: int | None, outputs: int | None) -> tuple[Floats, Floats]:
    """The rows of inputs and targets, which must be as many."""
    X, shape = samples(P, "P", inputs), matrix(T, "T").shape
    # Equal numbers of rows, and far more of them than of columns, are samples the wrong way round.
    tall = X.shape[1] == shape[0] >= max(4, 2 * len(X)) and not np.array_equal(P, T)
    if inputs is None and (tall or (len(X) != shape[1] and X.shape[1] in shape)):
        raise InputError(
            f"P is {X.shape[1]} x {len(X)} and T is {shape[0]} x {shape[1]}. Samples are columns "
            "here: check the orientation, and transpose P or T. If it is right, give the sizes "
            "first, as newff(minmax(P), sizes) does."
        )
    return X, samples(T, "T", outputs, len(X))


def minmax(P: Any) -> Floats:
    """The least and greatest value of each row, as an R x 2 matrix. NaN is ignored."""
    values = matrix(P, "P", missing=True)
    if not values.size or np.isnan(values).all(axis=1).any():
        raise InputError("A row has no values. Give at least one sample of each.")
    return np.column_stack([np.nanmin(values, axis=1), np.nanmax(values, axis=1)])


def ind2vec(indices: Any, classes: int | None = None) -> Floats:
    """A column with a single 1 for each class number. Classes count from 1, as in MATLAB."""
    numbers = matrix(indices, "The class numbers").ravel()
    classes = classes or int(numbers.max(initial=0))
    if not np.isin(numbers, np.arange(1, classes + 1)).all():
        raise InputError(f"Give class numbers that are whole, from 1 to {classes}.")
    return np.asarray(np.arange(1, classes + 1)[:, None] == numbers, dtype=float)


def vec2ind(vectors: Any) -> np.ndarray:
    """The row of each column's largest value, counted from 1."""
    return np.asarray(matrix(vectors, "The vectors").argmax(axis=0) + 1)


def con2seq(data: Any) -> list[Floats]:
    """A matrix as a sequence: a list with one column for each time step."""
    return list(matrix(data, "The matrix").T[:, :, None])


def cell2mat(sequence: Any) -> Floats:
    """A sequence as a matrix. Results here are matrices already, and pass through."""
    return matrix(sequence, "The sequence", missing=True)


def given(data: Any) -> bool:
    """Whether an optional argument is more than None or MATLAB's empty [] or {}."""
    return data is not None and bool(data if isinstance(data, dict) else np.size(data))


def classes_of(targets: Floats) -> np.ndarray:
    """The class numbers, from 1, of rows that each hold a single 1."""
    if not (np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all()):
        raise InputError("Each column of T needs a single 1. Convert class numbers with ind2vec.")
    return vec2ind(targets.T)
