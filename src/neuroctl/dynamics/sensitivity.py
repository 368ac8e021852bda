"""The kernel of training: a free run with the derivatives of its errors, a block at a time.

The derivative of state s with respect to a variable v follows the recurrence itself,

    S[k, s, v] = reach[s, v] * drive[v] + sum over taps of gain[s, tap] * S[k - lag, channel, v],

where `drive` is the signal that a weight multiplies, times the slope of the unit it feeds. With
at most one hidden layer, `reach` is the same for every row and `gain` is linear in the units'
slopes, so nothing is back-propagated and every inner loop runs over all the variables.
"""

import math
from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.recurrence import Machine, Recurrence, advance, copy_row, load_history
from neuroctl.network import Network, sample
from neuroctl.network.layout import SOURCE, TARGET, UNITS, WEIGHTS, WIDTH
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.jit import inlined, leaf

_LANES, _TAPS_A_PASS = 8, 4


def lanes(*shape: int) -> Floats:
    """Zeros that start on a cache line. Vector loads that straddle two cost a third more."""
    room = np.zeros(math.prod(shape) + _LANES)
    return room[-room.ctypes.data // 8 % _LANES :][: math.prod(shape)].reshape(shape)


class Schedule(NamedTuple):
    """The rows of a tape to simulate, and how their errors count.

    The state is taken from the tape at `restarts`. A row's residual is `emphasis` times its error
    less `carry` times the last counted error. An emphasis of 0 leaves the reading out.
    """

    rows: Ints
    restarts: Bools
    emphasis: Floats
    carry: Floats


class Columns(NamedTuple):
    """The variables of the Jacobian, and room to compute their derivatives."""

    units: Ints
    sources: Ints
    scales: Floats
    taps: Ints
    constant: Floats
    through: Floats
    reach: Floats
    gain: Floats
    drive: Floats
    slopes: Floats
    deep: bool


class Wiring:
    """Where each free weight sits in the network, for a Jacobian with `extra` further columns.

    If the weights are `changing` during a run, every row is back-propagated.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        free: Bools,
        scales: Floats,
        extra: int,
        changing: bool = False,
    ) -> None:
        net = recurrence.network
        units, sources = np.zeros((2, net.weights.size), dtype=np.int64)
        for block in net.layout.blocks:
            at = np.arange(block[UNITS] * block[WIDTH])
            units[block[WEIGHTS] + at] = block[TARGET] + at // block[WIDTH]
            sources[block[WEIGHTS] + at] = block[SOURCE] + at % block[WIDTH]
        self.units, self.sources, self.scales = units[free], sources[free], scales[free]
        self.width = (self.units.size + extra) // _LANES * _LANES + _LANES  # One is the residual.
        self.fed_back = np.flatnonzero(recurrence.channels < recurrence.states)
        spare = -self.fed_back.size % _TAPS_A_PASS if self.fed_back.size else _TAPS_A_PASS
        self.taps = np.concatenate([self.fed_back, np.full(spare, -1)])
        self.deep = changing or not _is_shallow(net)
        self._rows = 1 << int(recurrence.slots[0].max(initial=1)).bit_length()
        self.network = net

    def slope_ring(self) -> Floats:
        return lanes(self._rows, self.network.sizes[-1], self.width)

    def columns(self, weights: Floats) -> Columns:
        """For these weights of the whole network. Each thread needs its own."""
        net = self.network.with_weights(weights)
        layers, bypass, taps, states = net.layers, net.bypass_weights, net.sizes[0], net.sizes[-1]
        first, last, fed = layers[0].weights, layers[-1].weights, self.fed_back
        hidden = len(first) if len(layers) == 2 and not self.deep else 0
        constant = np.zeros((states, self.taps.size))
        through = np.zeros((hidden, *constant.shape))
        places = self.network.signals()
        reach, by_unit = lanes(states, self.width), np.zeros((states, places.size))
        if not self.deep:
            by_unit[:, self.network.layout.blocks[-1, TARGET] + np.arange(states)] = np.eye(states)
            if bypass is not None:
                constant[:, : fed.size] = bypass[:, fed]
            if hidden:
                by_unit[:, taps + 1 : taps + 1 + hidden] = last
                through[:, :, : fed.size] = last.T[:, :, None] * first[:, None, fed]
            else:
                constant[:, : fed.size] += last[:, fed]
            reach[:, : self.units.size] = by_unit[:, self.units] * self.scales
        return Columns(
            self.units,
            self.sources,
            self.scales,
            self.taps,
            constant.ravel(),
            through.reshape(hidden, constant.size),
            reach,
            np.zeros(constant.size),
            lanes(self.width),
            places,
            self.deep,
        )


def _is_shallow(network: Network) -> bool:
    kinds = [(transfer.name, transfer.slope) for transfer in network.transfers]
    return kinds in ([("linear", 1)], [("tanh", 1), ("linear", 1)])


@inlined
def local_slopes(m: Machine, c: Columns) -> None:
    """After `advance`, fill in `gain`, `drive` and, for a deep network, `reach`."""
    gain, signals = c.gain, m.signals
    for i in range(gain.size):
        gain[i] = c.constant[i]
    for j in range(len(c.through)):
        place = m.lags.size + 1 + j
        slope, row = 1.0 - signals[place] * signals[place], c.through[j]
        c.slopes[place] = slope
        for i in range(gain.size):
            gain[i] += slope * row[i]
    for v in range(c.units.size):
        c.drive[v] = signals[np.uint64(c.sources[v])] * c.slopes[np.uint64(c.units[v])]
    for state in range(m.states if c.deep else 0):
        sample.differentiate(m.layout, m.weights, signals, m.deltas, state)
        for t in range(c.taps.size):
            gain[state * c.taps.size + t] = m.deltas[c.taps[t]] if c.taps[t] >= 0 else 0.0
        for v in range(c.units.size):
            c.reach[state, v] = m.deltas[c.units[v]] * c.scales[v]


@inlined
def carry_slopes(m: Machine, c: Columns, slopes: Floats, k: int) -> None:
    mask, drive = len(slopes) - 1, c.drive
    for t in range(0, c.taps.size, _TAPS_A_PASS):
        p, q, r, s = c.taps[t], c.taps[t + 1], c.taps[t + 2], c.taps[t + 3]
        spare = slopes[(k - 1) & mask, 0]  # Stands in for a missing tap, whose gain is 0.
        sp = slopes[(k - m.lags[p]) & mask, m.channels[p]] if p >= 0 else spare
        sq = slopes[(k - m.lags[q]) & mask, m.channels[q]] if q >= 0 else spare
        sr = slopes[(k - m.lags[r]) & mask, m.channels[r]] if r >= 0 else spare
        ss = slopes[(k - m.lags[s]) & mask, m.channels[s]] if s >= 0 else spare
        for state in range(m.states):
            at, target, reach = state * c.taps.size + t, slopes[k & mask, state], c.reach[state]
            gp, gq, gr, gs = c.gain[at], c.gain[at + 1], c.gain[at + 2], c.gain[at + 3]
            if t == 0:
                for v in range(target.size):
                    fed = gp * sp[v] + gq * sq[v] + gr * sr[v] + gs * ss[v]
                    target[v] = reach[v] * drive[v] + fed
            else:
                for v in range(target.size):
                    target[v] += gp * sp[v] + gq * sq[v] + gr * sr[v] + gs * ss[v]


@leaf
def simulate(
    m: Machine, tape: Floats, depth: int, rows: Ints, restarts: Bools, ring: Floats, out: Floats
) -> None:
    """Put the leading states of each scheduled row into `out`."""
    mask = len(ring) - 1
    for i in range(rows.size):
        k = rows[i]
        if restarts[i]:
            load_history(tape, k, depth, ring)
        copy_row(tape[k], ring[k & mask], m.states)
        advance(m, ring, k, mask)
        for state in range(out.shape[1]):
            out[i, state] = ring[k & mask, state]


@leaf
def fill_jacobian(
    m: Machine,
    c: Columns,
    plan: Schedule,
    tape: Floats,
    depth: int,
    first: int,
    ring: Floats,
    slopes: Floats,
    last: Floats,
    jacobian: Floats,
) -> tuple[int, int]:
    """Go on from row `first` of the plan until `jacobian` is full, one row for each reading.

    The residual is the last column. `ring`, `slopes` and `last` carry the run from call to call.
    Returns the next row of the plan, and the rows filled.
    """
    mask, filled, outputs = len(ring) - 1, 0, len(last)
    for i in range(first, plan.rows.size):
        if filled + outputs > len(jacobian):
            return i, filled
        k = plan.rows[i]
        if plan.restarts[i]:
            load_history(tape, k, depth, ring)
            for row in range(len(slopes)):
                for state in range(m.states):
                    for v in range(slopes.shape[2]):
                        slopes[row, state, v] = 0.0
        copy_row(tape[k], ring[k & mask], m.states)
        advance(m, ring, k, mask)
        local_slopes(m, c)
        carry_slopes(m, c, slopes, k)
        for output in range(outputs):
            emphasis, carry = plan.emphasis[i, output], plan.carry[i, output]
            if emphasis != 0.0:
                source, before = slopes[k & (len(slopes) - 1), output], last[output]
                target, error_before = jacobian[filled], before[-1]
                for v in range(target.size):
                    target[v] = emphasis * (source[v] - carry * before[v])
                    before[v] = source[v]
                before[-1] = ring[k & mask, output] - tape[k, output]
                target[-1] = emphasis * (before[-1] - carry * error_before)
                filled += 1
    return plan.rows.size, filled
