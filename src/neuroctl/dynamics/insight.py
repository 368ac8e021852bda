"""What a model says about its plant: where it settles, its steps, and its local linear form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroctl.dynamics.observer import holding
from neuroctl.dynamics.recurrence import WHOLE, Recurrence, advance, propagate
from neuroctl.dynamics.signals import Signals
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.errors import optional_module
from neuroctl.runtime.summary import Summarised, Summary, Table

_LONGEST_SETTLING = 60_000
_LONGEST_STEP = 5000


@dataclass(frozen=True, eq=False)
class Linearization(Summarised):
    """x[k+1] = A x[k] + B du[k] and dy[k] = C x[k] + D du[k], for changes from `u` and `y`.

    Inputs and outputs are in the user's units. Dead time is part of the state.
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    u: Floats
    y: Floats
    signals: Signals

    @property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.A)

    @property
    def gain(self) -> Floats:
        """The steady-state gain, (outputs, inputs). NaN where an output integrates an input."""

        def at(z: float) -> Floats:
            return self.C @ np.linalg.solve(z * np.eye(len(self.A)) - self.A, self.B) + self.D

        if np.abs(self.poles - 1).min(initial=1) > 1e-9:
            return at(1.0)
        near, nearer = at(1 + 1e-7), at(1 + 1e-8)
        return np.where(np.isclose(near, nearer, rtol=0.01, atol=0), nearer, np.nan)

    def to_control(self) -> Any:
        """A python-control `StateSpace`."""
        control = optional_module("control", "control")
        return control.ss(self.A, self.B, self.C, self.D, **_labels(self.signals))

    def summary(self) -> Summary:
        own, slowest = self.signals, float(np.abs(self.poles).max(initial=0))
        rows = [[name, *gains] for name, gains in zip(own.outputs, self.gain.tolist(), strict=True)]
        facts = {"u": self.u.tolist(), "y": self.y.tolist(), "largest pole": slowest}
        if 0 < slowest < 1:
            facts["slowest time constant"] = -(own.dt or 1.0) / float(np.log(slowest))
        table = Table("Steady-state gains", ["output", *own.inputs], rows)
        return Summary("Linearised model", tables=[table], facts=facts)


def _labels(signals: Signals) -> dict[str, Any]:
    """python-control keeps the dot for naming a signal of a subsystem."""
    u, y = ([n.replace(".", "_") for n in names] for names in (signals.inputs, signals.outputs))
    return {"dt": signals.dt or True, "inputs": u, "outputs": y}


def settle(rec: Recurrence, u: Floats) -> tuple[Floats, Bools]:
    """The tape row at which the model comes to rest under the inputs `u`, and which cells do.

    The others are left where they started.
    """
    start = rec.tape(u[None], rec.output_scaling.offset[None])[-1]
    for samples, tolerance in ((1000 + 4 * rec.depth, 1e-10), (_LONGEST_SETTLING, 1e-4)):
        rows = holding(rec, start, samples)
        with np.errstate(invalid="ignore"):
            settled = np.ptp(rows[-samples // 10 :], axis=0) < tolerance
        if settled.all():
            break
    if rec.bounds is not None:
        stuck = (rec.bounds == rows[-1, : rec.states]).any(axis=0)
        settled[: rec.states] &= ~_downstream(rec, stuck)
    return np.where(settled, rows[-1], start), settled


def _downstream(rec: Recurrence, states: Bools) -> Bools:
    """These states, and all that any weights connect them to."""
    net = rec.network.with_weights(1.0 * (rec.network.weights != 0))
    while True:
        taps = reached = np.append(1.0 * states, np.zeros(rec.inputs))[rec.channels]
        for layer in net.layers:
            reached = layer.weights @ reached
        reached = reached + (0 if net.bypass_weights is None else net.bypass_weights @ taps)
        if not np.any((reached > 0) & ~states):
            return states
        states = states | (reached > 0)


def resting_at(rec: Recurrence, u: Floats, y: Floats) -> Floats:
    """The tape row with these inputs and outputs whose further states move least."""
    from scipy.optimize import least_squares

    row: Floats = rec.tape(u[None], y[None])[-1]
    further = slice(rec.outputs, rec.states)

    def movement(states: Floats) -> Floats:
        row[further] = states
        return np.asarray(holding(rec, row, 1)[0] - row)[: rec.states]

    if rec.states > rec.outputs:
        row[further] = least_squares(movement, row[further].copy()).x
    return row


def step_responses(rec: Recurrence, row: Floats, sizes: Floats, samples: int | None) -> Floats:
    """(samples, outputs, inputs): what a step of each input at sample 0 adds to the outputs."""
    u, count = row[rec.states :], samples or _LONGEST_STEP
    steps = np.diag(sizes / rec.input_scaling.scale)
    moved = np.stack([holding(rec, row, count, u + step)[:, : rec.outputs] for step in steps], -1)
    moved -= holding(rec, row, count, u)[:, : rec.outputs, None]
    if samples is None:
        unsettled = (np.abs(moved - moved[-1]) > 0.01 * np.abs(moved).max()).any(axis=(1, 2))
        moved = moved[: max(int(1.3 * np.flatnonzero(unsettled).max(initial=0)), 20)]
    return moved * rec.output_scaling.scale[:, None]


def _cells(rec: Recurrence) -> tuple[Ints, Ints]:
    """The lag and channel of every past value that the model keeps, inputs included."""
    deepest = [rec.lags[rec.channels == c].max(initial=0) for c in range(len(rec.scaling))]
    cells = [(lag, c) for c, lags in enumerate(deepest) for lag in range(1, lags + 1)]
    lags, channels = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    return lags, channels


def linearize(rec: Recurrence, row: Floats, signals: Signals) -> Linearization:
    (lags, channels), now, machine = _cells(rec), rec.depth, rec.machine()
    tape, size, scale = np.tile(row, (now + 1, 1)), lags.size, rec.scaling.scale
    slopes = np.zeros((*tape.shape, size + rec.inputs))
    slopes[now - lags, channels, np.arange(size)] = 1 / scale[channels]
    slopes[now, rec.states :, size:] = np.diag(1 / rec.input_scaling.scale)
    advance(machine, tape, now, WHOLE)
    for state in range(rec.states):
        propagate(machine, slopes, now, WHOLE, state, len(scale))
    slopes *= scale[:, None]
    update, output = slopes[now + 1 - lags, channels], slopes[now, : rec.outputs]
    point = rec.scaling.undo(row)
    A, B, C, D = update[:, :size], update[:, size:], output[:, :size], output[:, size:]
    return Linearization(A, B, C, D, point[rec.states :], point[: rec.outputs], signals)


def to_control(rec: Recurrence, row: Floats, signals: Signals) -> Any:
    """A python-control nonlinear system, whose state is zero at rest in `row`."""
    (lags, channels), now, scale = _cells(rec), rec.depth, rec.scaling.scale

    def stepped(x: Floats, u: Floats) -> Floats:
        tape = np.tile(row, (now + 1, 1))
        tape[now - lags, channels] += x / scale[channels]
        tape[now, rec.states :] = rec.input_scaling.apply(u)
        advance(rec.machine(), tape, now, WHOLE)
        return tape

    return optional_module("control", "control").nlsys(
        lambda t, x, u, _: ((stepped(x, u) - row) * scale)[now + 1 - lags, channels],
        lambda t, x, u, _: rec.output_scaling.undo(stepped(x, u)[now, : rec.outputs]),
        states=lags.size,
        **_labels(signals),
    )
