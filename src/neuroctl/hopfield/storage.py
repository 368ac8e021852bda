"""The rules that turn patterns, as rows of -1 and +1, into symmetric weights."""

from typing import Any

import numpy as np

from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.memory import require_memory


def require_room(units: int) -> None:
    require_memory(24 * units**2, f"A network of {units:,} units", "Use fewer units.")


def square(matrix: Any, what: str) -> Floats:
    values = as_columns(matrix, what)
    if not values.size or values.shape[0] != values.shape[1]:
        raise InputError(f"{what} has shape {values.shape}. Give a square matrix.")
    return values


def is_symmetric(weights: Floats) -> bool:
    """Whether it is so apart from rounding. The exact test goes first, as it is far quicker."""
    if np.array_equal(weights, weights.T):
        return True
    return bool(np.abs(weights - weights.T).max() <= 1e-12 * np.abs(weights).max())


def hebb(patterns: Floats) -> Floats:
    """W = X'X / N."""
    return _without_diagonal(patterns.T @ patterns / patterns.shape[1])


def storkey(patterns: Floats) -> Floats:
    """Each pattern adds (x_i x_j - x_i h_ji - h_ij x_j) / N, with h_ij = (W x)_i - W_ij x_j.

    As x_j^2 = 1, that is (x a' + a x' + 2 W) / N with a = x/2 - W x.
    """
    units = patterns.shape[1]
    weights = np.zeros((units, units))
    for x in patterns:
        pair = np.stack([x, (x / 2 - weights @ x) / units])
        weights *= 1 + 2 / units
        weights += pair.T @ pair[::-1]
        _without_diagonal(weights)
    return (weights + weights.T) / 2


def projector(rows: Floats) -> Floats:
    """The orthogonal projector onto the span of the rows."""
    axes, sizes, _ = np.linalg.svd(rows.T, full_matrices=False)
    axes = axes[:, sizes > 1e-10 * sizes[0]]
    return np.asarray(axes @ axes.T)


def projection(patterns: Floats) -> Floats:
    """W = pinv(X) X, under which every pattern is stable."""
    weights = projector(patterns)
    # Rounding must not break what is really a tie.
    weights[(weights < 1e-13) & (weights > -1e-13)] = 0.0
    return _without_diagonal(weights)


def _without_diagonal(weights: Floats) -> Floats:
    np.fill_diagonal(weights, 0.0)
    return weights


RULES = {"hebb": hebb, "storkey": storkey, "projection": projection}
