"""Networks of McCulloch-Pitts neurons that are built, not trained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from neuroctl.network import Network
from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.memory import require_memory
from neuroctl.runtime.summary import Summary, Table


class ThresholdNetwork(Network):
    """A `Network` whose units give 1 when their weighted sum reaches their threshold, else 0.

    It has one output, so rows of inputs give a 1-D result.
    """

    def __call__(self, X: Any) -> Floats:
        return super().__call__(X).ravel()

    def summary(self) -> Summary:
        rows = [
            [number, unit + 1, weights.tolist(), float(layer.threshold[unit]) + 0.0]
            for number, layer in enumerate(self.layers, start=1)
            for unit, weights in enumerate(layer.weights)
        ]
        table = Table("Units", ["layer", "unit", "weights", "threshold"], rows)
        return Summary("Threshold network", tables=[table], facts={"sizes": list(self.sizes)})


def _build(*layers: tuple[Any, Any]) -> Network:
    """From the weights and thresholds of each layer."""
    return ThresholdNetwork.from_layers([(W, np.negative(at), "step") for W, at in layers])


def mcculloch_pitts(weights: Any, threshold: float) -> Network:
    """One neuron, which fires when weights . x >= threshold: it decides a half-plane."""
    return _build((as_columns(weights, "weights").ravel(), as_columns(threshold, "threshold")))


def threshold_network(outputs: Any) -> Network:
    """The Boolean function with this truth table, first input most significant.

    Each hidden unit recognises one row of the rarer outcome; the output is their OR, or NOR.

    >>> threshold_network([0, 1, 1, 0])([[0, 1], [1, 1]]).tolist()
    [1.0, 0.0]
    """
    table = as_columns(outputs, "outputs")
    inputs = len(table).bit_length() - 1
    if table.shape[1] != 1 or inputs < 1 or len(table) != 2**inputs:
        raise InputError(
            f"The truth table has shape {np.shape(outputs)}. Give one list of outputs whose "
            "length is 2^n for n inputs: 2, 4, 8, 16 and so on."
        )
    if not np.isin(table, (0, 1)).all():
        other = table[~np.isin(table, (0, 1))][0]
        raise InputError(f"The truth table holds {other:g}. Give only zeros and ones.")
    rare = int(table.mean() <= 0.5)
    rows = np.flatnonzero(table == rare)
    require_memory(48.0 * rows.size * inputs, "This threshold network", "Use fewer inputs.")
    bits = (rows[:, None] >> np.arange(inputs)[::-1]) & 1
    hidden = (2 * bits - 1, bits.sum(axis=1) - 0.5) if rows.size else (np.zeros(inputs), 0.5)
    sign = 2 * rare - 1
    return _build(hidden, (np.full(max(rows.size, 1), sign), 0.5 * sign))


def _sides(vertices: Any) -> tuple[Floats, Floats]:
    """One unit for each side of a convex polygon, which fires on the inner side."""
    corners = as_columns(vertices, "The polygon")
    corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
    if corners.shape[1] != 2 or len(corners) < 3:
        raise InputError("A polygon needs at least three different corners, each an (x, y) row.")
    normals = (np.roll(corners, -1, axis=0) - corners) @ [[0, 1], [-1, 0]]
    inward = np.sign(((corners.mean(axis=0) - corners) * normals).sum(axis=1, keepdims=True))
    slack = 1e-15 * np.abs(normals) @ np.abs(corners).max(axis=0)  # Keeps the boundary inside.
    normals = normals * inward
    thresholds = (normals * corners).sum(axis=1) - 4 * slack
    if abs(inward.sum()) != len(corners) or (corners @ normals.T < thresholds).any():
        raise InputError(
            "The polygon is not convex, or its corners are not in order around it. Split a "
            "concave shape into convex parts, and give them to union_network."
        )
    return normals, thresholds


def polygon_network(vertices: Any) -> Network:
    """One hidden layer: 1 inside or on a convex polygon, as the AND of its sides."""
    normals, thresholds = _sides(vertices)
    return _build((normals, thresholds), (np.ones(len(normals)), len(normals) - 0.5))


def union_network(polygons: Sequence[Any]) -> Network:
    """Two hidden layers: 1 in any of several convex polygons, as the OR of their ANDs."""
    if not len(polygons):
        raise InputError("There are no polygons. Give at least one list of corners.")
    normals, thresholds = zip(*map(_sides, polygons), strict=True)
    counts = np.array([len(part) for part in normals])
    return _build(
        (np.vstack(normals), np.concatenate(thresholds)),
        (block_diag(*map(np.ones, counts)), counts - 0.5),
        (np.ones(len(counts)), 0.5),
    )
