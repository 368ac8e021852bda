"""A controller and a plant in closed loop."""

import time
from collections import Counter, deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from neuroctl.control.controller import STATUSES, Controller
from neuroctl.control.metrics import StepResponse, step_responses
from neuroctl.control.predictive import MPC
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.signals import check_sample_time
from neuroctl.runtime.arrays import Floats, as_columns, in_order
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.summary import Summarised, Summary, Table

_LONGEST_PREVIEW = 100


class PlantLike(Protocol):
    @property
    def dt(self) -> float: ...

    def reset(self) -> tuple[Any, Any]:
        """Go to the start; return the inputs and outputs there."""

    def step(self, u: Any) -> Any:
        """Apply u[k]; return y[k+1]."""


class ModelPlant:
    """A dynamic model standing in for the plant, starting at the inputs u and outputs y.

    `gain` multiplies the inputs' changes from u, and `delay` adds samples of dead time to them.
    """

    def __init__(
        self, model: DynamicModel, u: Any, y: Any, gain: Any = 1.0, delay: int = 0
    ) -> None:
        self.model, self.dt, self.start = model, model.dt, (u, y)
        self.gain, self.delay = gain, whole_number("delay", delay, 0)
        self.reset()

    def reset(self) -> tuple[Any, Any]:
        stepper = self.model.stepper(*self.start)
        # With an input at lag 0, a reading is the model's answer to the move before it.
        self._advance = stepper.respond if self.model.recurrence.lags.min() else stepper.step
        self._rest = np.array(self.start[0], dtype=float).ravel()
        self._pipe = deque([self._rest] * self.delay)
        return self.start

    def step(self, u: Any) -> Any:
        self._pipe.append(np.array(u, dtype=float).ravel())
        move = self._pipe.popleft()
        return self._advance(move + (move - self._rest) * np.subtract(self.gain, 1))


def _plain(values: Any) -> Any:
    return values[0] if len(values) == 1 else values


@dataclass(frozen=True, eq=False)
class LoopResult(Summarised):
    """Row k holds the set-point, the reading and the move at k. A single loop gives 1-D signals.

    Measures have one value for each signal, or are plain numbers for a single one.

    Attributes:
        statuses, step_times: the controller's status and the seconds it took, at each sample.
        limits: the low and high limit of each signal that may have them.
        violations: for each signal with limits, the samples at which it was beyond them.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    dt: float
    r: Floats
    y: Floats
    u: Floats
    statuses: list[str]
    step_times: Floats
    violations: dict[str, int]
    limits: dict[str, tuple[float, float]]
    time_unit: str | None = None

    @property
    def _errors(self) -> Floats:
        return np.where(np.isfinite(self.y), self.r - self.y, 0.0)

    @property
    def iae(self) -> Any:
        """The integral of |r - y|, over the samples with a reading."""
        return np.abs(self._errors).sum(axis=0) * self.dt

    @property
    def ise(self) -> Any:
        """The integral of (r - y)^2."""
        with np.errstate(over="ignore"):
            return (self._errors**2).sum(axis=0) * self.dt

    @property
    def movement(self) -> Any:
        """The sum of |du|."""
        return np.abs(np.diff(self.u, axis=0)).sum(axis=0)

    @cached_property
    def steps(self) -> list[list[StepResponse]]:
        """For each output, its response to each step of its set-point."""
        r, y = (np.reshape(v, (len(v), -1)).T for v in (self.r, self.y))
        return [step_responses(*pair, self.dt) for pair in zip(r, y, strict=True)]

    @property
    def overshoot(self) -> Any:
        """The largest, in percent of its step; None if the set-point has no steps."""
        return _plain([max((s.overshoot for s in own), default=None) for own in self.steps])

    @property
    def settling_time(self) -> Any:
        """The longest time to stay within 2 % of a step; None if any step has not settled."""
        times: list[list[Any]] = [[s.settling_time for s in own] for own in self.steps]
        return _plain([None if None in own else max(own, default=None) for own in times])

    @property
    def status_counts(self) -> dict[str, int]:
        return dict(Counter(self.statuses))

    def output_rows(self) -> list[list[Any]]:
        """For each output: its name, IAE, ISE, overshoot and settling time."""
        measures = (np.ravel(v).tolist() for v in (self.iae, self.ise, self.overshoot))
        times = zip(np.ravel(self.settling_time).tolist(), self.steps, strict=True)
        settling = ["not settled" if own and value is None else value for value, own in times]
        return [list(row) for row in zip(self.outputs, *measures, settling, strict=True)]

    def notes(self) -> list[str]:
        counts, total = self.status_counts, len(self.statuses)
        notes = [
            f'The status was "{status}" at {counts[status]} of {total} samples.'
            for status in STATUSES[1:]
            if status in counts
        ]
        passed = ((name, count) for name, count in self.violations.items() if count)
        return notes + [f"{name} was beyond its limits at {n} samples." for name, n in passed]

    def summary(self) -> Summary:
        columns = ["output", "IAE", "ISE", "overshoot %", "settling time"]
        moves = [list(row) for row in zip(self.inputs, np.ravel(self.movement), strict=True)]
        tables = [
            Table("Tracking", columns, self.output_rows()),
            Table("Moves", ["input", "movement"], moves),
        ]
        median, slow = np.percentile(1e6 * self.step_times, [50, 99]).tolist()
        facts = {
            "samples": len(self.statuses),
            "limit violations": sum(self.violations.values()),
            "median step time, µs": median,
            "99th percentile, µs": slow,
        }
        return Summary("Closed loop", notes=self.notes(), tables=tables, facts=facts)


def _schedule(data: Any, names: tuple[str, ...], what: str) -> Floats:
    named = set(names) & set(getattr(data, "columns", ()))
    rows = as_columns(in_order(data, names if named else None, what), what)
    if rows.shape[1] != len(names) or not len(rows):
        raise InputError(
            f"{what} has shape {rows.shape}. Give one row for each sample, and one column for "
            f"each of {list(names)}."
        )
    return rows


def closed_loop(
    plant: PlantLike,
    controller: Controller,
    reference: Any,
    disturbances: Any = None,
    preview: bool = False,
) -> LoopResult:
    """Reset both, and follow `reference`, which has one row of set-points for each sample.

    Args:
        disturbances: likewise for the inputs that the controller does not move. By default they
            stay as the plant starts.
        preview: whether the controller is told the coming set-points.
    """
    if not all(hasattr(plant, name) for name in ("dt", "reset", "step")):
        raise InputError(
            f"A {type(plant).__name__} is not a plant, which has dt, reset and step. For a model, "
            "give ModelPlant(model, u, y) with the point where it starts; call a built-in plant."
        )
    check_sample_time(controller.dt, plant.dt, "plant")
    channels, r = controller.channels, _schedule(reference, controller.outputs, "reference").copy()
    start, reading = plant.reset()
    controller.reset(start, reading)
    first, count = controller.shell.held.copy(), len(channels.manipulated)
    inputs, y = np.tile(first, (len(r), 1)), np.empty((len(r), len(channels.measured)))
    if disturbances is not None:
        d = _schedule(disturbances, channels.disturbances, "disturbances")
        if len(d) != len(r):
            raise InputError(f"disturbances has {len(d)} rows. Give {len(r)}, as in reference.")
        inputs[:, count:] = d
    predictive = controller.settings if isinstance(controller, MPC) else None
    ahead = 1 + (predictive.horizon if predictive else _LONGEST_PREVIEW)
    levels = r[:, 0].tolist() if r.shape[1] == 1 else r
    statuses, seconds, back = [], np.empty(len(r)), np.argsort(channels.input_order)
    for k, row in enumerate(inputs):
        d_now = row[count:] if count < row.size else None
        began = time.perf_counter()
        move = controller.step(r[k : k + ahead] if preview else levels[k], reading, d_now)
        seconds[k] = time.perf_counter() - began
        row[:count], y[k] = move, controller.shell.y
        if channels.periods is not None:
            r[k] = np.where(channels.turns[: r.shape[1]], controller.shell.r, r[k])
        statuses.append(controller.status)
        reading = plant.step(move if row.size == 1 else row[back])
    u, (low, high, rate) = inputs[:, :count], channels.limits
    fast = np.abs(np.diff(u, axis=0, prepend=first[None, :count])) > rate * (1 + 1e-9)
    violations = dict(
        zip(channels.manipulated, ((u < low) | (u > high) | fast).sum(0).tolist(), strict=True)
    )
    limits = dict(zip(channels.manipulated, zip(low, high, strict=True), strict=True))
    if predictive:
        (floor, ceiling), slack = predictive.output_limits, predictive.slack
        passed = ((y < floor - slack) | (y > ceiling + slack)).sum(axis=0).tolist()
        limits |= dict(zip(channels.measured, zip(floor, ceiling, strict=True), strict=True))
        violations |= dict(zip(channels.measured, passed, strict=True))
    r, y, u = (v[:, 0] if v.shape[1] == 1 else v for v in (r, y[:, : r.shape[1]], u))
    names = controller.inputs, controller.outputs
    return LoopResult(
        *names, plant.dt, r, y, u, statuses, seconds, violations, limits, channels.time_unit
    )
