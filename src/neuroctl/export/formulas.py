"""A model written out as equations in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neuroctl.dynamics import DynamicModel
from neuroctl.export.notation import CellTooLong, Latex, SheetRow, Text
from neuroctl.export.tables import TableModel, table_model
from neuroctl.network import Network
from neuroctl.network.radial import RadialNetwork
from neuroctl.runtime.errors import InputError, choose, whole_number

SUPPORTED = (
    "a Network, a BP or RBF model or a dynamic model; a controller exports to C, ST or an FMU"
)
_TERMS = 100  # A longer sum is cut into parts, each of which fits a spreadsheet cell.


def formula(model: Any, style: str = "text", digits: int = 15) -> str:
    """The model as equations in the user's units, with `digits` significant digits.

    `style` is "text", "latex" or "spreadsheet". The last is a formula for each output, to paste
    to the right of the inputs, which lie in A2, B2 and so on. Tabs separate the cells. A model
    too long for that takes a further cell for each unit.

    >>> print(formula(Network.from_layers([([[2.0]], [-1.0], "tanh"), ([[3.0]], [5.0], "linear")])))
    h1 = tanh(2*x - 1)
    y = 3*h1 + 5
    """
    notation = choose("style", style, {"text": Text, "latex": Latex, "spreadsheet": SheetRow})
    digits = whole_number("digits", digits)
    if isinstance(model, DynamicModel):
        if notation is SheetRow:
            raise InputError("A dynamic model does not fit one row of a sheet. Use text or latex.")
        return _dynamic(model, notation, digits)
    table = table_model(model, SUPPORTED)
    if notation is not SheetRow:
        return _table(table, notation(table.inputs, table.outputs, digits))
    row = partial(SheetRow, table.inputs, table.outputs, digits, table.categories)
    try:
        return _table(table, row(inline=True))
    except CellTooLong:
        return _table(table, row(inline=False))


def _table(model: TableModel, n: Text) -> str:
    x = []
    for i, symbol in enumerate(n.inputs):
        if i not in model.categories:
            x.append(symbol)
            continue
        flags = [n.let(n.is_label(symbol, label)) for label in model.categories[i]]
        # Dividing one value by the number of matches makes an unknown category an error.
        matches = n.let(_sum(n, np.ones(len(flags)), flags))
        values = flags if i in model.flagged else [n.let(_sum(n, range(len(flags)), flags))]
        x += [*values[:-1], n.let(n.apply("over", values[-1], matches))]
    if model.radial is not None:
        results = _radial(model.radial, x, n)
    elif len(model.members) == 1:
        results = _network(model.members[0], x, n)
    else:
        members = [list(map(n.let, _network(net, x, n))) for net in model.members]
        results = [_sum(n, model.shares, values) for values in zip(*members, strict=True)]
    return n.finish(list(zip(n.outputs, results, strict=True)))


def _dynamic(model: DynamicModel, notation: type[Text], digits: int) -> str:
    """Each state at sample k, from its taps. Further states stay in the model's own units."""
    rec, signals = model.recurrence, model.signals
    further = [f"state{i + 1}" for i in range(rec.states - rec.outputs)]
    n = notation(signals.inputs, [*signals.outputs, *further], digits)
    channels, states = n.outputs + n.inputs, rec.scaling[: rec.states]
    taps = [
        n.apply("lagged", channels[channel], f"k-{lag}" if lag else "k")
        for channel, lag in zip(rec.channels, rec.lags, strict=True)
    ]
    net = replace(rec.network, input_scaling=rec.scaling[rec.channels], output_scaling=states)
    limits = np.sort(states.undo(rec.machine().bounds), axis=0).T
    results = []
    for symbol, value, ends in zip(n.outputs, _network(net, taps, n), limits, strict=True):
        if np.isfinite(ends).any():
            value = n.apply("clip", value, *map(n.number, np.clip(ends, -1e300, 1e300)))
        results.append((n.apply("lagged", symbol, "k"), value))
    return n.finish(results)


def _sum(n: Text, weights: Any, symbols: Sequence[str], constant: float = 0.0) -> str:
    terms = list(zip(weights, symbols, strict=True))
    while len(terms) > _TERMS:
        terms = [(1, n.let(n.sum(terms[at : at + _TERMS]))) for at in range(0, len(terms), _TERMS)]
    return n.sum(terms, constant)


def _network(net: Network, x: Sequence[str], n: Text) -> list[str]:
    """An expression for each output."""
    net, symbols = net.in_user_units(), list(x)
    for number, (W, b, transfer) in enumerate(net.layers, start=1):
        last = number == len(net.transfers)
        if last and net.bypass_weights is not None:
            W, symbols = np.hstack([W, net.bypass_weights]), [*symbols, *x]
        rows = zip(transfer.slope * W, transfer.slope * b, strict=True)
        values = [_sum(n, row, symbols, bias) for row, bias in rows]
        if transfer.name == "softmax":
            values = _softmax(values, n)
        elif transfer.name == "saturation":
            values = [n.apply("clip", value, "-1", "1") for value in values]
        elif transfer.name != "linear":
            values = [n.apply(transfer.name, value) for value in values]
        symbols = values if last else list(map(n.let, values))
    ends = zip(symbols, net.output_scaling.scale, net.output_scaling.offset, strict=True)
    return [y if (a, b) == (1, 0) else n.sum([(a, n.let(y))], b) for y, a, b in ends]


def _softmax(exponents: Sequence[str], n: Text) -> list[str]:
    """exp of each over their sum, measured from the largest so that nothing overflows."""
    symbols = list(map(n.let, exponents))
    largest = symbols[0]
    for at in range(1, len(symbols), _TERMS):
        largest = n.let(n.apply("max", ", ".join([largest, *symbols[at : at + _TERMS]])))
    powers = [n.let(n.apply("exp", n.sum([(1, symbol), (-1, largest)]))) for symbol in symbols]
    total = n.let(_sum(n, np.ones(len(powers)), powers))
    return [n.apply("over", power, total) for power in powers]


def _radial(net: RadialNetwork, x: Sequence[str], n: Text) -> list[str]:
    weights = -0.5 / net.widths**2
    if not all(map(math.isfinite, weights)):
        raise InputError("The widths are too small to write out. Give the inputs in smaller units.")
    exponents = []
    for centre in net.centres:
        gaps = [n.apply("square", n.sum([(1, s)], -c)) for s, c in zip(x, centre, strict=True)]
        exponents.append(_sum(n, weights, gaps))
    units = _softmax(exponents, n) if net.normalised else [n.apply("exp", e) for e in exponents]
    symbols = list(map(n.let, units))
    return [_sum(n, row, symbols, bias) for row, bias in zip(net.weights.T, net.bias, strict=True)]
