"""A model run one sample at a time."""

from typing import Any

import numpy as np

from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network.tape import Machine, advance, load_history
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import inlined


@inlined
def step_row(
    m: Machine, ring: Floats, k: int, offset: Floats, scale: Floats, u: Floats, y: Floats
) -> bool:
    """Put `u` into row k, advance, and give the outputs in `y`. False if `u` is not finite."""
    mask = len(ring) - 1
    for i in range(u.size):
        if not np.isfinite(u[i]):
            return False
        ring[k & mask, m.states + i] = (u[i] - offset[m.states + i]) / scale[m.states + i]
    advance(m, ring, k, mask)
    for i in range(y.size):
        y[i] = ring[k & mask, i] * scale[i] + offset[i]
    return True


def put(values: Any, into: Floats) -> bool:
    """Copy one sample, if it has as many values as `into`."""
    if fits := (1 if isinstance(values, float) else np.size(values)) == into.size:
        into[:] = values
    return fits


class Stepper:
    """Takes u[k] and returns y[k], continuing from the end of a tape. See `model.stepper`."""

    def __init__(self, recurrence: Recurrence, tape: Floats) -> None:
        self._machine, self._scaling = recurrence.machine(), recurrence.scaling
        self._inputs = recurrence.input_scaling
        self._ring, self._k = recurrence.ring(), len(tape)
        self._u, self._y = np.zeros(recurrence.inputs), np.zeros(recurrence.outputs)
        load_history(tape, self._k, recurrence.depth, self._ring)

    def step(self, u: Any = ()) -> Any:
        """The outputs for these inputs: a float if the model has one output."""
        if not put(u, self._u):
            raise InputError(f"u is {u!r}. Give one value for each of the {self._u.size} inputs.")
        offset, scale = self._scaling.offset, self._scaling.scale
        if not step_row(self._machine, self._ring, self._k, offset, scale, self._u, self._y):
            raise InputError(f"u is {u!r}. Give finite values; the model has not moved on.")
        self._k += 1
        return self._y.item() if self._y.size == 1 else self._y.copy()

    def respond(self, u: Any) -> Any:
        """Act as a plant: u replaces the latest row's inputs, and the next row's outputs follow."""
        self._ring[(self._k - 1) % len(self._ring), self._machine.states :] = self._inputs.apply(u)
        return self.step(u)
