"""A network as a list of its connections, run forward together with its derivatives.

A committee is mostly zero weights, and has a state for every member. So one pass over the
connections, carrying the slopes with respect to the whole plan, costs far less than a backward
pass for each state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroctl.network import Network
from neuroctl.network.simd import LANES, add_scaled, load, padded, store, zero
from neuroctl.network.transfer import LINEAR, activate, times_slope
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.jit import inlined

START, STOP, CODE = range(3)
VALUES, GAINS = range(2)


class SparseNetwork(NamedTuple):
    """Signals have the places that `network.layout` gives them.

    Attributes:
        layers: rows of START, STOP and CODE: a layer's places, and its transfer function.
        ends: for each place, where its connections end. They start where those before it end.
        sources, weights: of each connection. The weight includes the transfer function's slope.
        signals: scratch rows VALUES and GAINS.
        slopes: scratch, (places, variables).
    """

    layers: Ints
    ends: NDArray[np.uint64]
    sources: NDArray[np.uint32]
    weights: Floats
    signals: Floats
    slopes: Floats


def sparse_network(network: Network, variables: int = 0) -> SparseNetwork:
    places, first = network.signals().size, network.sizes[0] + 1
    matrix, layers = np.zeros((places - first, places)), []
    for (width, units, at, source, target, code), slope in zip(*network.layout, strict=True):
        rows = matrix[target - first :][:units]
        rows[:, source : source + width] += network.weights[at:][: units * width].reshape(units, -1)
        if code >= 0:  # A bypass is only further connections of the layer after it.
            rows *= slope
            layers.append([target, target + units, code])
    targets, sources = np.nonzero(matrix)
    return SparseNetwork(
        np.array(layers, dtype=np.int64),
        np.bincount(first + targets, minlength=places).cumsum().astype(np.uint64),
        sources.astype(np.uint32),
        matrix[targets, sources],
        np.ones((2, places)),
        padded(places, variables),
    )


@inlined
def carry(c: SparseNetwork) -> None:
    """From the values and slopes of the inputs, which lead the signals, find all the others."""
    values, gains, packs = c.signals[VALUES], c.signals[GAINS], c.slopes.shape[1] // LANES
    for layer in range(len(c.layers)):
        start, stop, code = c.layers[layer, START], c.layers[layer, STOP], c.layers[layer, CODE]
        for pack in range(packs):
            for unit in range(start, stop):
                value, slope = 0.0, zero()
                for n in range(c.ends[unit - 1], c.ends[unit]):
                    weight, source = c.weights[n], c.sources[n]
                    value += weight * values[source]
                    slope = add_scaled(slope, weight, load(c.slopes, source * packs + pack))
                values[unit], gains[unit] = value, 1.0
                store(c.slopes, unit * packs + pack, slope)
        if code != LINEAR:
            activate(code, 1.0, values[start:stop], 1)
            times_slope(code, 1.0, values[start:stop], gains[start:stop])
            for pack in range(packs):
                for unit in range(start, stop):
                    at = unit * packs + pack
                    store(c.slopes, at, add_scaled(zero(), gains[unit], load(c.slopes, at)))
