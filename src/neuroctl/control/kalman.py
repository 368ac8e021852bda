"""The settings of the state estimator inside a controller."""

from dataclasses import dataclass

import numpy as np

from neuroctl.control.channels import Wiring
from neuroctl.control.laws.observer import Observer
from neuroctl.control.limits import shaped
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_SETTLING = 300


@dataclass(frozen=True, eq=False)
class Estimator:
    """A recurrence with no input at lag 0 and the moved inputs first, and its `Observer` gain."""

    recurrence: Recurrence
    gain: Floats
    leap: Floats
    rest: Floats

    def __post_init__(self) -> None:
        rec, (lags, _, readings) = self.recurrence, np.shape(self.gain)
        shaped(self, "gain", min(max(lags, 2), rec.depth + 1), rec.states, readings)
        shaped(self, "leap", readings)
        shaped(self, "rest", rec.states)

    def observer(self, wiring: Wiring, ahead: int) -> Observer:
        """Fresh arrays, with room to predict `ahead` samples."""
        rec, readings = self.recurrence, len(wiring.sensed)
        sizes = len(wiring.inputs), len(wiring.outputs), readings
        if sizes != (rec.inputs, rec.outputs, self.gain.shape[2]) or rec.lags.min() < 1:
            raise InputError("The controller's model does not fit its signals. Design it again.")
        return Observer(
            rec.machine(),
            rec.scaling.offset,
            rec.scaling.scale,
            np.array(wiring.output_order, dtype=np.int64),
            self.gain,
            self.leap,
            self.rest,
            _SETTLING if rec.states > readings else 0,
            rec.depth - 1,
            np.zeros((rec.depth + max(ahead, 1), len(rec.scaling))),
            np.zeros(rec.states),
            np.zeros(readings),
        )
