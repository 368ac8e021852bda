"""The free-run error of a recurrence, as an objective for any training rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.dynamics.sensitivity import Schedule, Wiring, fill_jacobian, lanes, simulate
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.threads import map_blocks
from neuroctl.training import Objective

_JACOBIAN_CELLS = 1 << 16
_ROWS_WORTH_THREADS = 4000


@dataclass(frozen=True, eq=False)
class Variables:
    """Rules see (weights - anchor) / scale where `free` is set, so decay pulls towards `anchor`."""

    free: Bools
    anchor: Floats
    scale: Floats
    groups: Ints

    @classmethod
    def plain(cls, recurrence: Recurrence, free: Bools | None = None) -> "Variables":
        net, ones = recurrence.network, np.ones(recurrence.network.weights.size)
        return cls(ones > 0 if free is None else free, 0 * ones, ones, net.groups)


class Starts(NamedTuple):
    """Each run starts from the state `centre + basis @ z`, with a variable z of its own."""

    centre: Floats
    basis: Floats
    group: int = -1


def _stretches(recurrence: Recurrence, tape: Floats, horizon: int) -> tuple[Ints, Bools]:
    """The rows of one run to simulate, and where to restart: only where every tap is known."""
    rows = np.arange(2 * recurrence.depth, len(tape))
    ready = np.ones(rows.size, dtype=bool)
    for lag, channel in zip(recurrence.lags, recurrence.channels, strict=True):
        ready &= ~np.isnan(tape[rows - lag, channel])
    if horizon == 1 or not ready.any():
        return rows[ready], ready[ready]
    starts = np.flatnonzero(ready)
    chosen = np.searchsorted(starts, np.arange(starts[0], starts[-1] + 1, horizon))
    restarts = np.zeros(rows.size, dtype=bool)
    restarts[starts[chosen]] = True
    return rows[starts[0] :], restarts[starts[0] :]


class _Piece:
    """One run, with the weighting that turns errors correlated by `whitening` ^ gap into white."""

    def __init__(
        self, rec: Recurrence, run: Run, horizon: int | None, emphasis: Floats, whitening: Floats
    ) -> None:
        self.tape = rec.tape(*run)
        rows = np.arange(rec.depth, len(self.tape))
        restarts = np.zeros(rows.size, dtype=bool)
        if horizon is not None:
            rows, restarts = _stretches(rec, self.tape, horizon)
        self.measured = self.tape[rows, : rec.outputs]
        weight, carry = np.zeros((2, *self.measured.shape))
        self.known = [np.flatnonzero(~np.isnan(column)) for column in self.measured.T]
        for o, known in enumerate(self.known):
            weight[known, o] = emphasis[o]
            if whitening[o]:
                carry[known[1:], o] = whitening[o] ** np.diff(known)
                weight[:, o] *= np.sqrt((1 - whitening[o] ** 2) / (1 - carry[:, o] ** 2))
        self.plan = Schedule(rows, restarts, weight, carry)
        self._terms = [
            (known, self.measured[known, o], weight[known, o], carry[known[1:], o])
            for o, known in enumerate(self.known)
        ]

    def whitened(self, simulated: Floats) -> list[Floats]:
        residuals = []
        for o, (known, measured, weight, carry) in enumerate(self._terms):
            errors = simulated[known, o] - measured
            errors[1:] -= carry * errors[:-1]
            residuals.append(weight * errors)
        return residuals


class FreeRunObjective(Objective):
    """SSE / 2 of the scaled outputs when the model runs on its own. Missing readings are left out.

    With `Starts` as `span`, each run is simulated whole, and the variables end with its initial
    state. With a number, the model runs for that many samples at a time from the measured
    history, so 1 is the one-step error. `emphasis` weighs each output. `whitening` is the
    correlation of neighbouring errors to allow for, as in generalised least squares.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        runs: Sequence[Run],
        span: int | Starts,
        variables: Variables | None = None,
        emphasis: float | Floats = 1.0,
        whitening: float | Floats = 0.0,
    ) -> None:
        self.recurrence = rec = recurrence
        self.variables = own = variables or Variables.plain(rec)
        self.starts = span if isinstance(span, Starts) else None
        horizon = None if isinstance(span, Starts) else span
        self._each = self.starts.basis.shape[1] if self.starts else 0
        self.size = int(own.free.sum())
        each_output = np.ones(rec.outputs)
        weighting = emphasis * each_output, whitening * each_output
        self._pieces = [_Piece(rec, run, horizon, *weighting) for run in runs]
        readings = sum(known.size for piece in self._pieces for known in piece.known)
        if not readings:
            raise InputError(
                f"The longest run has {max(len(run.y) for run in runs)} samples and the longest "
                f"lag is {rec.depth}, which leaves no complete row to train on. "
                "Give longer runs or shorter lags."
            )
        self._wiring = Wiring(rec, own.free, own.scale, self._each)
        self._free = np.flatnonzero(own.free)
        self._anchor, self._scale = own.anchor[own.free], own.scale[own.free]
        parts = min(len(runs), 8, 1 + readings // _ROWS_WORTH_THREADS)
        self._parts = [range(first, len(runs), parts) for first in range(parts)]
        further = np.full(len(runs) * self._each, self.starts.group if self.starts else -1)
        super().__init__(readings, np.concatenate([own.groups[own.free], further]))

    def pack(self, starts: Floats | None = None) -> Floats:
        """The variables for the recurrence's own weights, and for these z of the runs."""
        own = (self.recurrence.network.weights[self._free] - self._anchor) / self._scale
        return own if self.starts is None or starts is None else np.append(own, starts)

    def all_weights(self, weights: Floats) -> Floats:
        """The network's whole weight vector, given the variables."""
        full = self.recurrence.network.weights.copy()
        full[self._free] = self._anchor + self._scale * weights[: self.size]
        return full

    def start_variables(self, weights: Floats) -> Floats:
        return weights[self.size :].reshape(len(self._pieces), self._each)

    def simulate(self, weights: Floats, states: int | None = None) -> list[Floats]:
        """For each run, the scaled outputs of the simulated rows, or as many `states`."""
        rec, full = self.recurrence, self.all_weights(weights)
        width = states or rec.outputs
        results = [np.empty((piece.plan.rows.size, width)) for piece in self._pieces]

        def run(part: range) -> None:
            machine = rec.machine(full)
            for i in part:
                piece, ring = self._pieces[i], self._ring(i, weights)
                simulate(machine, piece.tape, rec.depth, *piece.plan[:2], ring, results[i])

        map_blocks(run, self._parts)
        return results

    def residuals(self, weights: Floats) -> list[Floats]:
        """For each output, the weighted residuals of all its readings."""
        pairs = zip(self._pieces, self.simulate(weights), strict=True)
        by_run = [piece.whitened(simulated) for piece, simulated in pairs]
        return [np.concatenate(parts) for parts in zip(*by_run, strict=True)]

    def error(self, weights: Floats) -> float:
        return 0.5 * sum(float(r @ r) for r in self.residuals(weights))

    def error_gradient(self, weights: Floats) -> tuple[float, Floats]:
        return self._sum(weights, with_gram=False)[:2]

    def normal_equations(self, weights: Floats) -> tuple[float, Floats, Floats]:
        return self._sum(weights, with_gram=True)

    def _ring(self, number: int, weights: Floats) -> Floats:
        rec, ring = self.recurrence, self.recurrence.ring()
        if self.starts:
            ring[: rec.depth] = self._pieces[number].tape[: rec.depth]
            z = self.start_variables(weights)[number]
            ring[rec.depth - rec.slots[0], rec.slots[1]] = self.starts[0] + self.starts[1] @ z
        return ring

    def _sum(self, weights: Floats, with_gram: bool) -> tuple[float, Floats, Floats]:
        rec, full, width = self.recurrence, self.all_weights(weights), self._wiring.width
        size, used = self.size, self.size + self._each
        lags, channels = rec.slots
        gram, gradient = np.zeros((weights.size, weights.size)), np.zeros(weights.size)

        def add_up(part: range) -> Floats:
            fixed = rec.machine(full), self._wiring.columns(full)
            jacobian = lanes(
                min(self.count, max(_JACOBIAN_CELLS // width, 1024)) + rec.outputs, width
            )
            total = np.zeros((width, width))
            for i in part:
                piece, own, row = self._pieces[i], np.zeros((width, width)), 0
                slopes = self._wiring.slope_ring()
                if self.starts:
                    slopes[(rec.depth - lags) % len(slopes), channels, size:used] = self.starts[1]
                state = self._ring(i, weights), slopes, lanes(rec.outputs, width)
                while row < piece.plan.rows.size:
                    row, filled = fill_jacobian(
                        *fixed, piece.plan, piece.tape, rec.depth, row, *state, jacobian
                    )
                    block = jacobian[:filled]
                    if with_gram:
                        own += block.T @ block
                    else:
                        own[-1] += block[:, -1] @ block
                at = slice(size + i * self._each, size + (i + 1) * self._each)
                gram[at, at], gradient[at] = own[size:used, size:used], own[-1, size:used]
                gram[at, :size], gram[:size, at] = own[size:used, :size], own[:size, size:used]
                total += own
            return total

        total = np.sum(map_blocks(add_up, self._parts), axis=0)
        gram[:size, :size], gradient[:size] = total[:size, :size], total[-1, :size]
        return 0.5 * float(total[-1, -1]), gradient, gram
