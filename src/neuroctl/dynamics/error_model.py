"""What a model fitted to the free run makes of noisy readings.

Readings never enter such a model's state directly. The initial state is fitted to the first of
them, and later ones correct a forecast of the model's own error, which is added to the free run.
So a prediction falls back to the free run where readings are old, sparse or mere noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from neuroctl.dynamics.freerun.objective import FreeRunObjective, Starts
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import LONGEST_LAG, Recurrence, fill, run_on
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.jit import leaf
from neuroctl.training import LevenbergMarquardt, Stopping, train
from neuroctl.training.variables import Variables


@leaf
def track(errors: Floats, memory: Floats, gain: float, out: Floats) -> float:
    """The filtered error at each row. Returns the sum of squared innovations."""
    total = 0.0
    for k in range(errors.size):
        expected = 0.0
        for lag in range(min(memory.size, k)):
            expected += memory[lag] * out[k - 1 - lag]
        innovation = 0.0 if np.isnan(errors[k]) else errors[k] - expected
        out[k] = expected + gain * innovation
        total += innovation * innovation
    return total


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The statistics of the training log that turn readings into states and corrections.

    Attributes:
        window: how many first samples set the initial state.
        spread: (slots, n). Times standard normal numbers, how far the state lies from rest.
        errors: the RMS free-run error of each scaled output.
        correlation: of each output's errors at neighbouring samples.
        memory: (outputs, lags), the autoregression that forecasts the error.
        gain: the share of a reading's innovation that is believed.
    """

    window: int
    spread: Floats
    errors: Floats
    correlation: Floats
    memory: Floats
    gain: Floats

    def check(self, rec: Recurrence) -> None:
        if whole_number("window", self.window) > 2 * LONGEST_LAG:
            raise InputError(f"window is {self.window}. Give at most {2 * LONGEST_LAG}.")
        arrays = self.spread, self.memory, self.errors, self.correlation, self.gain
        shapes = [(np.ndim(array), len(array)) for array in arrays]
        needed = [(2, rec.slots[0].size), (2, rec.outputs)] + [(1, rec.outputs)] * 3
        if shapes != needed or not all(np.isfinite(array).all() for array in arrays):
            raise InputError("The model's noise statistics do not fit its states. Fit it again.")

    def estimate(self, rec: Recurrence, u: Floats, y: Floats) -> Floats:
        """The tape of a free run, from the state that best explains the latest of the readings."""
        tape = first_tape(rec, u, y)
        readings = np.flatnonzero(~np.isnan(y).all(axis=1))
        end = readings[-1] + 1 if readings.size else 0
        if end <= 1:
            run_on(rec.machine(), tape, rec.depth + 1)
            return tape
        span = max(3 * self.window, 60)
        self._fit_start(rec, tape, u[: min(end, span)], y[: min(end, span)])
        if end > span:
            lead = min(rec.depth, end - span)  # Rows that supply the inputs still on their way.
            at = end - span - lead
            self._fit_start(rec, tape[at:], u[at:end], y[at:end])
        return tape

    def _fit_start(self, rec: Recurrence, tape: Floats, u: Floats, y: Floats) -> None:
        """The most probable state before the tape's first row; then the free run from it."""
        cells, size = (rec.depth - rec.slots[0], rec.slots[1]), self.spread.shape[1]
        skipped = min(unanswered(rec), len(y) - min(size, 5))
        if skipped > 0 and not np.isnan(y[skipped:]).all():
            y = np.where(np.arange(len(y))[:, None] < skipped, np.nan, y)
        if size and not np.isnan(y).all():
            objective = FreeRunObjective(
                replace(rec, bounds=None),
                [Run(u, y)],
                Starts(tape[cells], self.spread, group=0),
                Variables.plain(rec.network, np.zeros(rec.network.weights.size, bool)),
                1 / (self.errors * np.sqrt(1 - self.correlation**2)),
                self.correlation,
            )
            objective.decay[:] = 1.0
            axes = np.eye(size)[: 3 * (len(rec.network.sizes) > 2)]
            best, least = np.zeros(size), np.inf
            for guess in (best, *axes, *-axes):
                rule = LevenbergMarquardt(0.1, 0.1, 10.0, max_damping=1e6 / self.errors.min() ** 2)
                found = train(objective, guess, rule, Stopping(8, min_gradient=1e-3)).weights
                with np.errstate(all="ignore"):
                    if (loss := objective.loss(found)) < least:
                        best, least = found, loss
                if least < objective.count + 2:  # The model's own error would give half.
                    break
            tape[cells] += self.spread @ best
        run_on(rec.machine(), tape, rec.depth)

    def corrections(self, errors: Floats, steps: int) -> Floats:
        """The forecast of each row's error, from the errors known `steps` rows before it."""
        out, lags = np.zeros(errors.shape), self.memory.shape[1]
        for o, memory in enumerate(self.memory if steps < len(errors) and lags else []):
            tracked = np.empty(len(errors))
            track(errors[:, o].copy(), memory.astype(float), float(self.gain[o]), tracked)
            companion = np.vstack([memory, np.eye(lags)[:-1]])
            ahead = np.linalg.matrix_power(companion, steps)[0]
            out[steps:, o] = np.convolve(tracked, ahead)[: len(errors) - steps]
        return out


def unanswered(rec: Recurrence) -> int:
    """How many first readings of a run answer inputs from before it."""
    return max(int(rec.lags[rec.channels >= rec.states].max(initial=1)) - 1, 0)


def first_tape(rec: Recurrence, u: Floats, y: Floats) -> Floats:
    """A run's tape. An output with no first reading starts where the first input would hold it."""
    missing = np.isnan(y[0])
    if missing.any():
        y = y.copy()
        y[0, missing] = rec.output_scaling.offset[missing]
        tape = rec.tape(np.repeat(u[:1], 5000, axis=0), y[:1])
        fill(rec.machine(), tape, rec.depth + 1)
        if np.allclose(tape[-1000:], tape[-1], atol=0.02):
            y[0, missing] = rec.read(tape)[-1, missing]
    return rec.tape(u, y)
