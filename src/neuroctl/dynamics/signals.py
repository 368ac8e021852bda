"""The signals that a model was built for: names, sample time, and what the log showed of them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from neuroctl.dynamics.log import Log
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.durations import ratio, same_step
from neuroctl.runtime.errors import InputError, positive_number
from neuroctl.runtime.summary import show

_RANGE_SLACK = 0.1
_OVERLAP = 0.005  # A logger may catch two actuators as one hands over to the other.


def _sensor_noise(column: Floats) -> float:
    """Differences remove what is smooth and leave white noise; the quantile ignores steps."""
    known = column[~np.isnan(column)][:100_000]
    sizes = [
        np.quantile(np.abs(np.diff(known, n)), 0.8) / 1.2816 / math.sqrt(math.comb(2 * n, n))
        for n in range(1, min(5, known.size))
    ]
    return float(min(sizes, default=0.0))


def _exclusive(log: Log) -> tuple[tuple[str, str], ...]:
    switched = np.flatnonzero((log.u.min(axis=0) == 0) & (log.u.max(axis=0) > 0))
    return tuple(
        (log.input_names[a], log.input_names[b])
        for a, b in itertools.combinations(switched, 2)
        if np.mean((log.u[:, a] > 0) & (log.u[:, b] > 0)) <= _OVERLAP
    )


@dataclass(frozen=True, eq=False)
class Signals:
    """The ranges are (2, signals) arrays of the lowest and highest logged values, and `noise` is
    the standard deviation of each output's sensor. They are None for a model with known weights.
    `flat` says that the output was given as a 1-D signal. `periods` has, for each output that is
    an angle, the value at which its readings wrap, and 0 for the others. `exclusive` has the pairs
    of inputs that were each off, at 0, whenever the other was on.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    dt: float | None
    flat: bool
    named: bool = False
    input_range: Floats | None = None
    output_range: Floats | None = None
    noise: Floats | None = None
    time_unit: str = "s"
    periods: Floats | None = None
    exclusive: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if self.dt is not None:
            positive_number("dt", self.dt)
        needed = (2, len(self.inputs)), (2, len(self.outputs)), *[(len(self.outputs),)] * 2
        given = self.input_range, self.output_range, self.noise, self.periods
        if any(v is not None and np.shape(v) != n for v, n in zip(given, needed, strict=True)):
            raise InputError("Give one range for each signal, and one noise level for each output.")

    @classmethod
    def of(cls, log: Log) -> "Signals":
        u, y = (np.array([np.nanmin(v, axis=0), np.nanmax(v, axis=0)]) for v in (log.u, log.y))
        noise = np.array([_sensor_noise(column) for column in log.y.T])
        names = log.input_names, log.output_names
        return cls(
            *names, log.dt, log.flat, log.named, u, y, noise, log.time_unit, None, _exclusive(log)
        )

    def outside(self, u: Floats, y: Floats) -> list[str]:
        """A sentence for each signal of a simulation that clearly leaves the range trained on."""
        notes = []
        kinds = (self.inputs, self.input_range, u), (self.outputs, self.output_range, y)
        for names, limits, values in kinds:
            for i, (low, high) in enumerate([] if limits is None else limits.T.tolist()):
                beyond = np.nan_to_num(np.maximum(low - values[:, i], values[:, i] - high))
                if beyond.max() > _RANGE_SLACK * (high - low):
                    notes.append(
                        f"{names[i]} reaches {show(float(values[beyond.argmax(), i]))}, outside "
                        f"the range trained on, {show(low)} to {show(high)}."
                    )
        return notes


def check_sample_time(dt: float | None, other: float | None, what: str) -> None:
    """For two sample times in one unit."""
    if dt and other and not same_step(dt, other):
        raise InputError(
            f"The model's sample time is {dt:g}, but the {what}'s is {other:g}. "
            "Use one sample time for both."
        )


def check_log_time(own: Signals | Log, log: Log, what: str = "log") -> None:
    """Refuse a log of another sample time. One that states no unit may be in the model's."""
    if not (own.dt and log.dt) or same_step(own.dt, log.dt * ratio(log.time_unit, own.time_unit)):
        return
    if log.unit_stated or not same_step(own.dt, log.dt):
        step = f"{own.dt:g} {own.time_unit}"
        finer = log.dt * ratio(log.time_unit, own.time_unit) < own.dt
        remedy = (
            f"Add --dt {own.dt:g}{own.time_unit} to average it" if finer else "Use a faster log"
        )
        raise InputError(
            f"The model's sample time is {step}, but the {what}'s is {log.dt:g} {log.time_unit}. "
            f"{remedy}, or if a unit is wrong here, state it with --time-unit."
        )
