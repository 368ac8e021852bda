"""A model of a table, for one row: a weighted mean of networks, or Gaussian units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neuroctl.network import sample
from neuroctl.network.layout import CODE, SOURCE, WIDTH, Layout
from neuroctl.runtime.arrays import Floats, Ints

OFFSET, SCALE = range(2)
COLUMN, LABEL = range(2)
Adder = Callable[[Floats, Floats], None]


class Committee(NamedTuple):
    """The members' layouts and weights, one after another.

    Attributes:
        first: each member's first row of blocks, and one row more.
        blocks: a row for each weight matrix. It multiplies the WIDTH signals from SOURCE on by
            the matrix at WEIGHTS, and gives the UNITS signals from TARGET on.
        slopes: of each block's transfer function.
        columns: for each input of a network, its COLUMN of x and the LABEL that it flags, or -1.
        x_scaling, y_scaling: for each member. scaled = (value - OFFSET) / SCALE.
        signals: scratch, [inputs, 1, first layer, 1, ..., outputs].
    """

    first: Ints
    blocks: Ints
    slopes: Floats
    weights: Floats
    shares: Floats
    columns: Ints
    x_scaling: Floats
    y_scaling: Floats
    signals: Floats


class Radial(NamedTuple):
    centres: Floats
    widths: Floats
    weights: Floats
    bias: Floats
    normalised: bool


def add_members(c: Committee, x: Floats, sums: Floats) -> None:
    for member in range(c.shares.size):
        first, last = c.first[member], c.first[member + 1]
        for b in range(first, last):
            if c.blocks[b, CODE] >= 0:  # The constant input, whose weight is the bias.
                c.signals[c.blocks[b, SOURCE] + c.blocks[b, WIDTH] - 1] = 1.0
        for i in range(len(c.columns)):
            value = x[c.columns[i, COLUMN]]
            if c.columns[i, LABEL] >= 0:
                value = 1.0 if value == c.columns[i, LABEL] else 0.0
            c.signals[i] = (value - c.x_scaling[member, OFFSET, i]) / c.x_scaling[member, SCALE, i]
        layout = Layout(c.blocks[first:last], c.slopes[first:last])
        start = sample.forward(layout, c.weights, c.signals)
        for j in range(sums.size):
            scaled = c.signals[start + j] * c.y_scaling[member, SCALE, j]
            sums[j] += c.shares[member] * (scaled + c.y_scaling[member, OFFSET, j])


def _exponent(net: Radial, x: Floats, unit: int) -> float:
    total = 0.0
    for i in range(x.size):
        gap = (x[i] - net.centres[unit, i]) / net.widths[i]
        total += gap * gap
    return -0.5 * total


def add_units(net: Radial, x: Floats, sums: Floats) -> None:
    """y = bias + the sum of weights[j] exp(-|(x - centres[j]) / widths|^2 / 2)."""
    strongest = total = 0.0
    if net.normalised:
        # The units are scaled to sum to 1. Comparing each with the strongest never gives 0 / 0.
        strongest = _exponent(net, x, 0)
        for unit in range(1, len(net.centres)):
            exponent = _exponent(net, x, unit)
            strongest = max(strongest, exponent)
    for unit in range(len(net.centres)):
        output = np.exp(_exponent(net, x, unit) - strongest)
        total += output
        for j in range(sums.size):
            sums[j] += net.weights[unit, j] * output
    for j in range(sums.size):
        sums[j] = (sums[j] / total if net.normalised else sums[j]) + net.bias[j]


def scan(add_outputs: Adder, labels: Ints, sums: Floats, x: Floats, y: Floats) -> bool:
    """Set y, unless an input is not finite or is none of its categories."""
    for i in range(x.size):
        if not np.isfinite(x[i]):
            return False
        if labels[i] > 0 and not (0 <= x[i] < labels[i] and x[i] == int(x[i])):
            return False
    for j in range(sums.size):
        sums[j] = 0.0
    add_outputs(x, sums)
    for j in range(sums.size):
        y[j] = sums[j]
    return True


def predict(add_outputs: Adder, labels: Ints, sums: Floats, x: Floats, y: Floats) -> None:
    """The outputs y for the inputs x. They are NaN if an input is not finite, or is a category
    that is not listed above."""
    if not scan(add_outputs, labels, sums, x, y):
        for j in range(sums.size):
            y[j] = np.nan
