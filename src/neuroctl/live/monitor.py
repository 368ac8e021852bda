"""Whether the model still predicts the plant."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.stepper import Stepper
from neuroctl.live.plant_file import PlantFile
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.durations import ratio, same_step

# A miss counts if it passes all of these: the model's errors when it was new, a share of the
# logged range, and a share of the changes themselves.
_ERRORS, _OF_RANGE, _OF_CHANGE = 4.0, 0.01, 0.4
_MEMORY = 3  # Horizons.
_CATCH_UP = 100  # Samples.


class ModelMonitor:
    """Compares each reading's change over a lag and a dead time with that of the model's free run.

    An offset cancels in the changes, so a steady load raises no alarm.
    """

    def __init__(self, model: DynamicModel, horizon: int) -> None:
        self._model, self._signals, self._horizon = model, model.signals, horizon
        inputs, outputs = self._signals.input_range, self._signals.output_range
        assert inputs is not None
        assert outputs is not None
        errors = np.array([own.error for own in model.ensembles])
        self._floor = np.maximum(_ERRORS * errors, _OF_RANGE * np.ptp(outputs, axis=0))
        self._u = inputs.mean(axis=0)
        model.stepper(self._u[None], outputs.mean(axis=0)[None]).step(self._u)  # Compiles.
        self._stepper: Stepper | None = None
        self._past: deque[Floats] = deque(maxlen=horizon + 1)
        self._squares, self._age = np.zeros((2, errors.size)), 0
        self.alarmed = False

    @classmethod
    def of(cls, model: object, plant: PlantFile) -> "ModelMonitor | None":
        """None unless it is a model of this plant, with a free run and a record of its errors."""
        if not isinstance(model, DynamicModel) or model.verdict is None:
            return None
        own, rows = model.signals, model.process_rows()
        if not (own.dt and same_step(own.dt * ratio(own.time_unit, "s"), plant.dt)):
            return None
        if {*own.inputs, *own.outputs} - plant.signals.keys() or own.periods is not None:
            return None
        if any(row["kind"] == "unstable" for row in rows):
            return None
        times = [np.nansum([row["dead_time"], row["lag"], row["second_lag"]]) for row in rows]
        return cls(model, int(np.clip(np.median(times) / own.dt, 10, 10_000)))

    def update(self, values: Mapping[str, float], skipped: int = 0) -> str:
        """Take in a sample, with the moves that led up to it. Returns any news."""
        u, y = (
            np.array([values[n] for n in own])
            for own in (self._signals.inputs, self._signals.outputs)
        )
        self._u = np.where(np.isnan(u), self._u, u)
        if self._stepper is None or skipped > _CATCH_UP:
            self._stepper, self._age = None, 0
            self._past.clear()
            if not np.isnan(y).any():
                self._stepper = self._model.stepper(self._u[None], y[None])
            return ""
        for _ in range(skipped + 1):
            expected = np.ravel(self._stepper.respond(self._u))
        self._past.append(np.array([y, expected]))
        self._age += 1
        if self._age <= _MEMORY * self._horizon:  # The plant may not have been at rest.
            return ""
        seen, foreseen = self._past[-1] - self._past[0]
        squares = np.array([(seen - foreseen) ** 2, np.maximum(seen**2, foreseen**2)])
        self._squares += np.nan_to_num(squares - self._squares) / (_MEMORY * self._horizon)
        miss, change = np.sqrt(self._squares)
        excess = miss / np.maximum(self._floor, _OF_CHANGE * change)
        if not self.alarmed and excess.max() > 1:
            self.alarmed = True
            return (
                f"The model no longer predicts {self._signals.outputs[excess.argmax()]}. Look for "
                "a new load, or a fault in the sensor or actuator. If there is none, test again."
            )
        if self.alarmed and excess.max() < 0.5:
            self.alarmed = False
            return "The model's errors are small again."
        return ""
