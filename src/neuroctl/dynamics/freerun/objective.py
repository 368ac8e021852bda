"""The free-run error of a recurrence, as an objective for any training rule."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.freerun import schur
from neuroctl.dynamics.freerun.schedule import Schedule, schedule, stacked
from neuroctl.dynamics.freerun.sensitivity import JacobianLayout, Summer, simulate
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.threads import map_blocks
from neuroctl.training import Objective
from neuroctl.training.variables import Variables


class Starts(NamedTuple):
    """Each run starts from the state `centre + basis @ z`, with a variable z of its own."""

    centre: Floats
    basis: Floats
    group: int = -1


class FreeRunObjective(Objective):
    """SSE / 2 of the scaled outputs when the model runs on its own. Missing readings are left out.

    With `Starts` as `span`, each run is simulated whole, and the variables end with its initial
    state. With a number, the model runs for that many samples at a time from the measured
    history, so 1 is the one-step error. `emphasis` weighs each output. `whitening` is the
    correlation of neighbouring errors to allow for, as in generalised least squares.

    Attributes:
        size: the number of free weights.
        narrow: set it to get J'J in the form of `schur`, which suits many runs.
    """

    narrow = False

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
        self.variables = own = variables or Variables.plain(rec.network)
        self.starts = span if isinstance(span, Starts) else None
        horizon = None if isinstance(span, Starts) else span
        self._each = self.starts.basis.shape[1] if self.starts else 0
        self.size = int(own.free.sum())
        self._tape, self._first = tape, first = stacked(rec, runs)
        each_output = np.ones(rec.outputs)
        plan = schedule(rec, tape, first, horizon, emphasis * each_output, whitening * each_output)
        self._plan, readings = plan, int(np.count_nonzero(plan.emphasis))
        if not readings:
            raise InputError(
                f"The longest run has {max(len(run.y) for run in runs)} samples and the longest "
                f"lag is {rec.depth}, which leaves no complete row to train on. "
                "Give longer runs or shorter lags."
            )
        self._free = np.flatnonzero(own.free)
        self._anchor, self._scale = own.anchor[own.free], own.scale[own.free]
        self._cells = first[:, None] - rec.slots[0], rec.slots[1]
        self._weights = rec.network.weights.copy()
        self._parts = [
            (part, Schedule._make(v[part] for v in plan), rec.machine(self._weights), rec.ring())
            for part in plan.parts()
        ]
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
        return weights[self.size :].reshape(len(self._first), self._each)

    def simulate(self, weights: Floats, states: int | None = None) -> Floats:
        """The scaled outputs of the simulated rows of all runs, or as many `states`."""
        self._load(weights)
        rec = self.recurrence
        out = np.empty((self._plan.rows.size, states or rec.outputs))

        def run(number: int) -> None:
            part, plan, machine, ring = self._parts[number]
            simulate(machine, self._tape, rec.depth, plan.rows, plan.restarts, ring, out[part])

        map_blocks(run, range(len(self._parts)))
        return out

    def residuals(self, weights: Floats) -> list[Floats]:
        """For each output, the weighted residuals of all its readings."""
        simulated, residuals = self.simulate(weights), []
        for o, (known, measured, weight, carry) in enumerate(self._readings):
            errors = simulated[known, o] - measured
            if carry is not None:
                errors[1:] -= carry * errors[:-1]
            residuals.append(weight * errors)
        return residuals

    def error(self, weights: Floats) -> float:
        return 0.5 * sum(float(r @ r) for r in self.residuals(weights))

    def error_gradient(self, weights: Floats) -> tuple[float, Floats]:
        return self._sum(weights, with_gram=False)[:2]

    def normal_equations(self, weights: Floats) -> tuple[float, Floats, Floats]:
        error, gradient, gram = self._sum(weights, with_gram=True)
        return error, gradient, gram if self.narrow else schur.square(gram, self.size)

    @property
    def width(self) -> int:
        return self.size + self._each if self.narrow else super().width

    def solve(self, gram: Floats, diagonal: Floats, right: Floats) -> Floats | None:
        if len(gram) == gram.shape[1]:
            return super().solve(gram, diagonal, right)
        return schur.solve(gram, self.size, diagonal, right)

    @cached_property
    def _readings(self) -> list[tuple[Ints | slice, Floats, Floats, Floats | None]]:
        plan, readings = self._plan, []
        for o, weight in enumerate(plan.emphasis.T):
            known = slice(None) if weight.all() else np.flatnonzero(weight)
            carry = plan.carry[known, o][1:] if plan.carry[:, o].any() else None
            readings.append((known, self._tape[plan.rows[known], o], weight[known], carry))
        return readings

    @cached_property
    def _layout(self) -> JacobianLayout:
        own, basis = self.variables, self.starts.basis if self.starts else None
        return JacobianLayout(self.recurrence, own.free, own.scale, basis)

    @cached_property
    def _summers(self) -> list[Summer]:
        return [Summer(self._layout, machine, plan, ring) for _, plan, machine, ring in self._parts]

    def _load(self, weights: Floats) -> None:
        self._weights[self._free] = self._anchor + self._scale * weights[: self.size]
        if self.starts:
            z = self.start_variables(weights)
            self._tape[self._cells] = self.starts.centre + z @ self.starts.basis.T

    def _sum(self, weights: Floats, with_gram: bool) -> tuple[float, Floats, Floats]:
        self._load(weights)
        size, used, depth = self.size, self.size + self._each, self.recurrence.depth
        by_run = np.zeros((len(self._first), self._each, self._layout.width))
        parts = map_blocks(
            lambda own: own.products(self._tape, depth, by_run, with_gram), self._summers
        )
        total, states = reduce(np.add, parts), by_run.reshape(-1, self._layout.width)
        gram = np.concatenate([total[:size, :used], states[:, :used]])
        return 0.5 * float(total[-1, -1]), np.append(total[-1, :size], states[:, -1]), gram


EXACT = 1e-20  # A mean squared error, in scaled units, that is rounding alone.
