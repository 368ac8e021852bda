"""The kernel of training: a free run with the derivatives of its errors, a block at a time.

The derivative of state s with respect to a variable v follows the recurrence itself,

    S[k, s, v] = reach[s, v] * drive[v] + sum over taps of gain[s, tap] * S[k - lag, channel, v],

where `drive` is the signal that a weight multiplies, times the slope of the unit it feeds. With
at most one hidden layer, `reach` is the same for every row and `gain` is linear in the units'
slopes, so nothing is back-propagated and every inner loop runs over all the variables.
"""

from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.freerun.schedule import Schedule
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import Network, sample
from neuroctl.network.layout import SOURCE, TARGET, UNITS, WEIGHTS, WIDTH
from neuroctl.network.tape import Machine, advance, copy_row, load_history
from neuroctl.runtime.arrays import Bools, Floats, Ints, aligned
from neuroctl.runtime.jit import inlined, leaf

_LANES, _TAPS_A_PASS, _BLOCK = 8, 4, 1024
_FORGOTTEN = 1e-30  # A derivative by the initial state that no longer counts.


class Columns(NamedTuple):
    """The variables of the Jacobian, and room to compute their derivatives.

    `seeds` is (lag - 1, state, variable): the derivatives of a run's initial state.
    """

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
    seeds: Floats
    deep: bool


class JacobianLayout:
    """Where each free weight sits in the network.

    The Jacobian has further columns for the z of an initial state `basis @ z`. If the weights are
    `changing` during a run, every row is back-propagated.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        free: Bools,
        scales: Floats,
        basis: Floats | None = None,
        changing: bool = False,
    ) -> None:
        (lags, channels), extra = recurrence.slots, 0 if basis is None else basis.shape[1]
        net = recurrence.network
        units, sources = np.zeros((2, net.weights.size), dtype=np.int64)
        for block in net.layout.blocks:
            at = np.arange(block[UNITS] * block[WIDTH])
            units[block[WEIGHTS] + at] = block[TARGET] + at // block[WIDTH]
            sources[block[WEIGHTS] + at] = block[SOURCE] + at % block[WIDTH]
        self.units, self.sources, self.scales = units[free], sources[free], scales[free]
        self.width = (self.units.size + extra) // _LANES * _LANES + _LANES  # One is the residual.
        fed = np.flatnonzero(recurrence.channels < recurrence.states)
        spare = -fed.size % _TAPS_A_PASS if fed.size else _TAPS_A_PASS
        self.taps = np.concatenate([fed, np.full(spare, -1)])
        self.deep, self.network = changing or not _is_shallow(net), net
        self.seeds = np.zeros((lags.max(initial=1), recurrence.states, extra))
        if basis is not None:
            self.seeds[lags - 1, channels] = basis
        self._places = _places(net, self.taps, self.units, self.deep)

    def slope_ring(self) -> Floats:
        return np.asarray(
            aligned(1 << len(self.seeds).bit_length(), self.network.sizes[-1], self.width)
        )

    def columns(self) -> Columns:
        """Room for one thread, to be filled by `load`."""
        hidden, states = self._places[1].shape[:2]
        gains = states * self.taps.size
        return Columns(
            self.units,
            self.sources,
            self.scales,
            self.taps,
            np.zeros(gains),
            np.zeros((hidden, gains)),
            aligned(states, self.width),
            np.zeros(gains),
            aligned(self.width),
            self.network.signals(),
            self.seeds,
            self.deep,
        )

    def load(self, weights: Floats, into: Columns) -> None:
        """Fill in what is the same for every row, given the network's whole weight vector."""
        if not self.deep:
            padded = np.concatenate([weights, (1.0, 0.0)])
            constant, last, first, reach = (padded[places] for places in self._places)
            into.constant[:] = constant.ravel()
            into.through[:] = (last * first).reshape(into.through.shape)
            into.reach[:, : self.units.size] = reach * self.scales


class Summer:
    """One thread's room for summing J'J over a plan, a block of the Jacobian at a time."""

    def __init__(
        self, places: JacobianLayout, machine: Machine, plan: Schedule, ring: Floats
    ) -> None:
        outputs, rows = plan.emphasis.shape[1], min(plan.emphasis.size, _BLOCK)
        self._layout, self._fixed = places, (machine, places.columns(), plan)
        self._state = ring, places.slope_ring(), aligned(outputs, places.width)
        self._jacobian = aligned(rows + outputs, places.width)

    def products(self, tape: Floats, depth: int, by_run: Floats, with_gram: bool) -> Floats:
        """[J r]' [J r], or only its last row. See `fill_jacobian` for `by_run`."""
        (machine, columns, plan), slopes = self._fixed, self._state[1]
        self._layout.load(machine.weights, columns)
        row, total = 0, None
        while True:
            row, filled = fill_jacobian(
                *self._fixed, tape, depth, row, *self._state, by_run, self._jacobian
            )
            block = self._jacobian[:filled]
            own: Floats = (block if with_gram else block[:, -1:]).T @ block
            total = own if total is None else np.add(total, own, out=total)
            if row == plan.rows.size:
                return total
            slopes[np.abs(slopes) < _FORGOTTEN**3] = 0.0  # Or they fade into slow subnormals.


def _places(net: Network, taps: Ints, units: Ints, deep: bool) -> tuple[Ints, Ints, Ints, Ints]:
    """Places in the weights, followed by a 1 and a 0, of a shallow network's linear gains, its
    output and hidden weights, and what each variable's unit adds to each state.
    """
    numbered, one, zero = net.with_weights(np.arange(net.weights.size, dtype=float)), -2, -1
    (first, *_), (last, *_) = numbered.layers[0], numbered.layers[-1]
    states, hidden = len(last), len(first) if len(net.sizes) == 3 and not deep else 0
    linear = last if len(net.sizes) == 2 else numbered.bypass_weights
    by_unit = np.full((states, net.signals().size), zero)
    by_unit[np.arange(states), net.layout.blocks[-1, TARGET] + np.arange(states)] = one
    by_unit[:, net.sizes[0] + 1 :][:, :hidden] = last[:, :hidden]

    def fed(matrix: Floats) -> Ints:
        return np.where(taps >= 0, matrix[:, taps], zero).astype(int)

    constant = fed(np.full((states, net.sizes[0]), zero) if linear is None else linear)
    outgoing = last.T[:hidden, :, None].astype(int)
    return constant, outgoing, fed(first[:hidden])[:, None], by_unit[:, units]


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
    by_run: Floats,
    jacobian: Floats,
) -> tuple[int, int]:
    """Go on from row `first` of the plan until `jacobian` is full, one row for each reading.

    The residual is the last column. `ring`, `slopes` and `last` carry the run from call to call.
    The products of each row with its initial-state columns are added to its run's `by_run`.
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
            for lag in range(len(c.seeds)):
                for state in range(m.states):
                    seeded = slopes[(k - 1 - lag) & (len(slopes) - 1), state, c.units.size :]
                    for z in range(by_run.shape[1]):
                        seeded[z] = c.seeds[lag, state, z]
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
                for z in range(by_run.shape[1]):
                    factor = target[c.units.size + z]
                    if abs(factor) > _FORGOTTEN:
                        sums = by_run[plan.runs[i], z]
                        for v in range(target.size):
                            sums[v] += factor * target[v]
                filled += 1
    return plan.rows.size, filled
