"""What a model fitted to the free run makes of noisy readings.

Readings never enter such a model's state directly. The initial state is fitted to the first of
them, and later ones correct a forecast of the model's own error, which is added to the free run.
So a prediction falls back to the free run where readings are old, sparse or mere noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neuroctl.dynamics.fitting import EXACT, Draft, correlation, correlation_time, past_dead_time
from neuroctl.dynamics.growth import linear_part
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.objective import FreeRunObjective, Starts, Variables
from neuroctl.dynamics.recurrence import LONGEST_LAG, WHOLE, Machine, Recurrence, advance, fill
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.jit import leaf
from neuroctl.training import LevenbergMarquardt, Stopping, train

_LONGEST_AUTOREGRESSION = 12
_MARGIN = 0.5  # How far a network's states may leave their logged range, in widths of that range.
_INTEGRATOR_MARGIN = 1000.0


@leaf
def _track(errors: Floats, memory: Floats, gain: float, out: Floats) -> float:
    """The filtered error at each row. Returns the sum of squared surprises."""
    total = 0.0
    for k in range(errors.size):
        expected = 0.0
        for lag in range(min(memory.size, k)):
            expected += memory[lag] * out[k - 1 - lag]
        surprise = 0.0 if np.isnan(errors[k]) else errors[k] - expected
        out[k] = expected + gain * surprise
        total += surprise * surprise
    return total


@leaf
def run_on(m: Machine, tape: Floats, start: int) -> None:
    """Overwrite the states from row `start` on with the free run."""
    for k in range(start, len(tape)):
        advance(m, tape, k, WHOLE)


def holding(rec: Recurrence, row: Floats, samples: int, u: Floats | None = None) -> Floats:
    """The tape rows that follow rest in `row`, with its inputs held, or moved to the scaled `u`."""
    tape = np.tile(row, (rec.depth + samples, 1))
    if u is not None:
        tape[rec.depth :, rec.states :] = u
    run_on(rec.machine(), tape, rec.depth)
    return tape[rec.depth :]


@dataclass(frozen=True, eq=False)
class Observer:
    """The statistics of the training log that turn readings into states and corrections.

    Attributes:
        window: how many first samples set the initial state.
        spread: (slots, n). Times standard normal numbers, how far the state lies from rest.
        errors: the RMS free-run error of each scaled output.
        correlation: of each output's errors at neighbouring samples.
        memory: (outputs, lags), the autoregression that forecasts the error.
        gain: the share of a reading's surprise that is believed.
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
                Variables.plain(rec, np.zeros(rec.network.weights.size, bool)),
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
            _track(errors[:, o].copy(), memory.astype(float), float(self.gain[o]), tracked)
            companion = np.vstack([memory, np.eye(lags)[:-1]])
            ahead = np.linalg.matrix_power(companion, steps)[0]
            out[steps:, o] = np.convolve(tracked, ahead)[: len(errors) - steps]
        return out


def unanswered(rec: Recurrence) -> int:
    """How many first readings of a run answer inputs from before it."""
    return max(int(rec.lags[rec.channels >= rec.states].max(initial=1)) - 1, 0)


def _persistence(errors: Floats) -> float:
    """The correlation of neighbouring errors, lowered where even their changes are smooth."""
    rho = correlation(errors)
    smoothness = min(correlation_time(errors[1:] - rho * errors[:-1]), 30.0)
    return float(rho ** max(smoothness, 1.0))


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


def _error_model(errors: Floats) -> tuple[Floats, float]:
    """A stable autoregression (Burg's method) or, for sparse readings, a pole and a gain."""
    known, memory = errors[~np.isnan(errors)], np.zeros(_LONGEST_AUTOREGRESSION)
    if known.size < 0.7 * errors.size:
        poles = np.append(0, np.exp(-1 / np.geomspace(2, 10 * errors.size, 14)))
        trials = [(pole, gain) for pole in poles for gain in (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)]
        room = np.empty(errors.size)
        memory[0], gain = min(trials, key=lambda t: _track(errors, np.array(t[:1]), t[1], room))
        return memory, gain
    forward, backward, best, gained, least = known, known, memory.copy(), 0.0, 0.0
    for order in range(min(memory.size, known.size // 10)):
        forward, backward = forward[1:], backward[:-1]
        step = float(2 * (forward @ backward) / (forward @ forward + backward @ backward + 1e-300))
        forward, backward = forward - step * backward, backward - step * forward
        memory[:order], memory[order] = memory[:order] - step * memory[:order][::-1], step
        gained += known.size * np.log(max(1 - step**2, 1e-16)) + np.log(known.size)
        if gained < least:
            best, least = memory.copy(), gained
    # Training takes slow noise for signal, which leaves errors that seem to alternate a little.
    return best * (best.sum() > 0 or least < known.size * np.log(0.8)), 1.0


def _rest_map(rec: Recurrence, logged: Floats) -> Floats:
    """Regress the further states on outputs and inputs, trusting the rows that move least."""
    rows, low, high = [logged[:: 1 + len(logged) // 5000]], logged.min(0), logged.max(0)
    speeds = [np.abs(np.diff(logged, axis=0, prepend=np.inf)).sum(1)[:: 1 + len(logged) // 5000]]
    hold = int(np.clip(10 * correlation_time(logged[:, 0] - logged[:, 0].mean()), 200, 3000))
    for row in logged[np.linspace(0, len(logged) - 1, 30).astype(int)]:
        tape = holding(rec, row, hold)
        if np.all((tape[-1] >= low) & (tape[-1] <= high)):
            rows.append(np.tile(tape[-1], (1 + len(rows[0]) // 30, 1)))
            speeds.append(np.full(len(rows[-1]), np.abs(tape[-1] - tape[-2]).sum()))
    table, speed = np.concatenate(rows), np.concatenate(speeds)
    trust = 1 / (speed + 0.2 * np.median(speeds[0]) + 1e-9)
    trust = (trust / (trust.max() or 1.0))[:, None]
    known = np.hstack([table[:, : rec.outputs], table[:, rec.states :], np.ones_like(trust)])
    further = table[:, rec.outputs : rec.states]
    return np.asarray(np.linalg.lstsq(known * trust, further * trust, rcond=1e-5)[0].T)


def bounded(rec: Recurrence, states: Floats) -> Recurrence:
    """A network's states kept near the range of these scaled ones. A linear model stays linear."""
    if len(rec.network.sizes) == 2:
        return rec
    low, high = np.nanmin(states, axis=0), np.nanmax(states, axis=0)
    gains, read = linear_part(rec.network)[0], rec.network.layers[0].weights.any(axis=0)
    own = rec.channels == np.arange(rec.states)[:, None]
    integrators = (own & (gains == 1)).any(axis=0) & ~read
    adding = gains[:, integrators].any(axis=1)  # These only ramp, and may go anywhere.
    margin = np.where(adding, _INTEGRATOR_MARGIN, _MARGIN) * np.maximum(high - low, 2.0)
    return replace(rec, bounds=np.array([low - margin, high + margin]))


def finish(
    draft: Draft, runs: Sequence[Run], held_out: Floats | float = 0.0
) -> tuple[Recurrence, Observer]:
    """The recurrence with its bounds and resting state, and its observer, from the training log.

    `held_out` is the scaled error to expect on other logs, if that is known.
    """
    rec = draft.recurrence
    waiting = unanswered(rec)
    runs = past_dead_time(runs, waiting + 1)
    inputs = rec.input_scaling.apply(np.concatenate([run.u for run in runs]))
    logged = np.hstack([draft.simulate(runs, rec.states), inputs])
    if not np.all(np.abs(logged) < 1e50):
        raise InputError(
            "The model's free run diverges on this log. If the plant is unstable, fit "
            "NARX(..., horizon=10); otherwise use fewer lags or states."
        )
    rec = bounded(rec, logged[:, : rec.states])
    if rec.states > rec.outputs:
        rec = replace(rec, rest=_rest_map(rec, logged))
    known = np.hstack(
        [logged[:, : rec.outputs], logged[:, rec.states :], np.ones((len(logged), 1))]
    )
    resting = known[:, : rec.outputs]
    if rec.rest is not None:
        resting = np.hstack([resting, known @ rec.rest.T])
    errors = (
        rec.output_scaling.apply(np.concatenate([run.y for run in runs])) - known[:, : rec.outputs]
    )
    present = [column[~np.isnan(column)] for column in errors.T]
    sizes = np.array([max(np.mean(e**2) if e.size else 1.0, EXACT) ** 0.5 for e in present])
    lags, channels = rec.slots
    first = np.cumsum([0, *(len(run.y) for run in runs[:-1])])
    rows = np.concatenate(
        [at + np.arange(rec.depth, len(y)) for at, (_, y) in zip(first, runs, strict=True)]
    )
    rows = rows[:: 1 + rows.size // 20_000]
    away = logged[rows[:, None] - lags, channels] - resting[rows][:, channels]
    opening = draft.starts - resting[first][:, channels]
    moment = away.T @ away / max(rows.size, 1) + 0.05 * opening.T @ opening / len(opening)
    for o in range(rec.outputs):  # The first reading is noisy, and the resting state follows it.
        shift = np.append(np.eye(rec.outputs)[o], [] if rec.rest is None else rec.rest[:, o])
        moment += np.outer(shift[channels], shift[channels]) * sizes[o] ** 2
    values, vectors = np.linalg.eigh(moment)
    spread = (1.5 * vectors * np.sqrt(np.abs(values)))[:, ::-1]
    models = [_error_model(column.copy()) for column in errors.T]
    gaps = [max(len(errors) / max(e.size, 1), 1) for e in present]
    window = max(rec.depth, min(waiting + 10, min(len(run.y) for run in runs) // 3), 1)
    return rec, Observer(
        window,
        np.ascontiguousarray(spread),
        np.maximum(sizes, held_out),
        np.array([_persistence(e) ** (1 / gap) for e, gap in zip(present, gaps, strict=True)]),
        np.array([memory for memory, _ in models]),
        np.array([gain for _, gain in models]),
    )
