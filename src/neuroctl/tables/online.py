"""A table's error in other portions: row by row, by mini-batch, and for a whole population."""

from typing import Any

import numpy as np

from neuroctl.network import Network, batch, sample
from neuroctl.network.layout import CODE, TARGET, Layout
from neuroctl.network.transfer import SOFTMAX
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.jit import kernel, leaf
from neuroctl.runtime.threads import map_blocks

# A mini-batch's gradient is noisy anyway, so networks of more weights than this find it in float32.
_SINGLE_PRECISION_ABOVE = 1000
_PORTION = 256  # Rows whose signals stay in the cache together.

# X in the user's units, its offset and scale, the scaled targets, and the rows' weights.
Data = tuple[Floats, Floats, Floats, Floats, Floats]


@leaf
def epoch(
    layout: Layout,
    data: Data,
    order: Ints,
    rate: float,
    momentum: float,
    shrink: Floats,
    weights: Floats,
    move: Floats,
    signals: Floats,
    deltas: Floats,
) -> None:
    """`Objective.online_epoch` in one loop. `shrink` is rate * decay / rows."""
    X, offset, scale, T, row_weights = data
    for n in order:
        for i in range(X.shape[1]):
            signals[i] = (X[n, i] - offset[i]) / scale[i]
        first = sample.forward(layout, weights, signals)
        for j in range(T.shape[1]):
            deltas[first + j] = row_weights[n] * (signals[first + j] - T[n, j])
        sample.backward(layout, weights, signals, deltas)
        for i in range(weights.size):
            # A move that only fades would end as a slow subnormal number.
            kept = momentum * move[i] if abs(move[i]) > 1e-200 else 0.0
            move[i] = kept - shrink[i] * weights[i]
        sample.add_gradient(layout, signals, deltas, -rate, move)
        batch.add(move, weights)


@kernel
def _gradient(layout: Layout, data: Data, rows: Ints, weights: Floats, out: Floats) -> None:
    X, offset, scale, T, row_weights = data
    signals = batch.new_signals(layout, min(len(rows), _PORTION)).astype(weights.dtype)
    deltas, first = np.zeros_like(signals), layout.blocks[-1, TARGET]
    for start in range(0, len(rows), signals.shape[1]):
        part = rows[start : start + signals.shape[1]]
        for n in range(len(part)):
            for i in range(X.shape[1]):
                signals[i, n] = (X[part[n], i] - offset[i]) / scale[i]
        batch.forward(layout, weights, signals)
        for j in range(T.shape[1]):
            seeds = deltas[first + j]
            for n in range(len(part)):
                seeds[n] = row_weights[part[n]] * (signals[first + j, n] - T[part[n], j])
            for n in range(len(part), len(seeds)):
                seeds[n] = 0.0
        batch.backward(layout, weights, signals, deltas)
        batch.add_gradient(layout, signals, deltas, out)


def rows_gradient(network: Network, data: Data, weights: Floats, rows: Ints) -> Floats:
    """dE/dw of these rows, which are read where they lie."""
    large = weights.size > _SINGLE_PRECISION_ABOVE and len(rows) > 1
    used: Any = weights.astype(np.float32) if large else weights

    def part(ends: tuple[int, int]) -> Floats:
        gradient = np.zeros(weights.size)
        _gradient(network.layout, data, rows[slice(*ends)], used, gradient)
        return gradient

    if not large:
        return part((0, len(rows)))
    first, *others = map_blocks(part, batch.split_rows(len(rows), 2 * weights.size, most=2))
    return sum(others, first)


@kernel
def _errors(layout: Layout, data: Data, population: Floats, out: Floats) -> None:
    X, offset, scale, T, row_weights = data
    signals = batch.new_signals(layout, len(X))
    outputs = signals[layout.blocks[-1, TARGET] :]
    seeds, softmax = np.zeros(outputs.shape), layout.blocks[-1, CODE] == SOFTMAX
    for start in range(0, len(X), signals.shape[1]):
        stop = start + signals.shape[1]
        batch.load(X[start:stop], offset, scale, signals)
        for m in range(len(population)):
            batch.forward(layout, population[m], signals)
            batch.residuals(outputs, T[start:stop], row_weights[start:stop], softmax, seeds, out[m])


def errors(network: Network, data: Data, population: Floats) -> Floats:
    """E for each row of `population`. Each batch of the table is loaded once for all of them."""
    out = np.zeros((len(population), network.sizes[-1]))
    halves = 2 if population.size * len(data[0]) > 8e6 else 1

    def fill(half: int) -> None:
        members = slice(len(out) * half // halves, len(out) * (half + 1) // halves)
        _errors(network.layout, data, population[members], out[members])

    map_blocks(fill, range(halves))
    return np.asarray(out.sum(axis=1))
