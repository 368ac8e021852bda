"""Which signals a controller moves, reads and controls, and their limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neuroctl.control.guards import Guards
from neuroctl.control.limits import bounds, per_signal, shaped
from neuroctl.dynamics import DynamicModel
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose, positive_number


@dataclass(frozen=True, eq=False)
class Channels:
    """A controller's signals.

    Attributes:
        inputs, outputs: all of the plant's, in its own order.
        manipulated: the inputs that the controller sets. The others are measured disturbances.
        controlled: the outputs that have set-points.
        constrained: further outputs that are read because they have limits.
        low, high, rate: the limits of each manipulated input, and of its change in one sample.
        logged: the lowest and highest logged value of each of `inputs + outputs`, if known.
        periods: at which each output wraps, or 0; None if none does.
        time_unit: that of `dt`, if a model stated it.
        guards: None switches them all off.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    manipulated: tuple[str, ...]
    controlled: tuple[str, ...]
    constrained: tuple[str, ...]
    dt: float | None
    low: Floats
    high: Floats
    rate: Floats
    logged: Floats | None = None
    periods: Floats | None = None
    time_unit: str | None = None
    guards: Guards | None = None

    def __post_init__(self) -> None:
        if not self.manipulated or not self.controlled:
            raise InputError(
                "A controller needs an input to move and an output to control. "
                "Identify the model with its inputs, and pick at least one of each."
            )
        for picked, names in ((self.manipulated, self.inputs), (self.measured, self.outputs)):
            if len(set(picked) & set(names)) != len(picked):
                raise InputError(f"Cannot pick {list(picked)} from {list(names)}. Name each once.")
        if self.dt is not None:
            positive_number("dt", self.dt)
        low, high, rate = (
            shaped(self, name, len(self.manipulated)) for name in ("low", "high", "rate")
        )
        if not (low < high).all():
            raise InputError(f"limits are {low} to {high}. Put the low one first.")
        if not (rate > 0).all():
            raise InputError(f"rate is {rate}. Give the largest move in one sample, above 0.")
        if self.logged is not None:
            shaped(self, "logged", 2, len(self.inputs) + len(self.outputs))
        if self.periods is not None:
            shaped(self, "periods", len(self.outputs))
        if self.guards and self.guards.effects.shape != self._guarded:
            raise InputError("The controller's guards do not fit its signals. Design it again.")

    @classmethod
    def plain(
        cls,
        inputs: Sequence[str],
        outputs: Sequence[str],
        dt: float | None = None,
        limits: Any = None,
        rate: Any = None,
    ) -> "Channels":
        """For a controller with no model, which moves every input and controls every output."""
        u, y = tuple(inputs), tuple(outputs)
        return cls(u, y, u, y, (), dt, *_limits(limits, rate, u))

    @classmethod
    def of(
        cls,
        model: DynamicModel,
        limits: Any = None,
        rate: Any = None,
        manipulated: Any = None,
        controlled: Any = None,
    ) -> "Channels":
        """Signals are picked by name or by position, and by default all of them are."""
        if not isinstance(model, DynamicModel):
            raise InputError(f"This is a {type(model).__name__}. Give a model from identify.")
        own = model.signals
        inputs = _pick(manipulated, own.inputs, "input")
        logged = None
        if own.input_range is not None and own.output_range is not None:
            logged = np.hstack([own.input_range, own.output_range])
        outputs = _pick(controlled, own.outputs, "output")
        box = _limits(limits, rate, inputs)
        known = logged, own.periods, own.time_unit
        return cls(own.inputs, own.outputs, inputs, outputs, (), own.dt, *box, *known)

    @property
    def _guarded(self) -> tuple[int, int]:
        return len(self.manipulated), len(self.disturbances) + len(self.measured)

    @cached_property
    def active_guards(self) -> Guards:
        return self.guards or Guards.off(*self._guarded)

    @property
    def limits(self) -> Floats:
        """Rows LOW, HIGH and RATE, as kernels read them."""
        return np.array([self.low, self.high, self.rate])

    @property
    def disturbances(self) -> tuple[str, ...]:
        return tuple(name for name in self.inputs if name not in self.manipulated)

    @property
    def measured(self) -> tuple[str, ...]:
        """The outputs that the controller reads."""
        return self.controlled + self.constrained

    @property
    def input_order(self) -> list[int]:
        """Where the manipulated inputs, and then the disturbances, lie among `inputs`."""
        return [self.inputs.index(name) for name in self.manipulated + self.disturbances]

    @property
    def output_order(self) -> list[int]:
        """Where the measured outputs lie among `outputs`."""
        return [self.outputs.index(name) for name in self.measured]

    @property
    def turns(self) -> Floats:
        """The period of each measured output, or 0."""
        return (
            np.zeros(len(self.measured))
            if self.periods is None
            else self.periods[self.output_order]
        )

    @property
    def ranges(self) -> Floats:
        """The logged ranges of the moves, the disturbances and the measured outputs."""
        columns = self.input_order + [len(self.inputs) + i for i in self.output_order]
        if self.logged is None:
            return np.repeat([[-np.inf], [np.inf]], len(columns), axis=1)
        return self.logged[:, columns]


def _limits(limits: Any, rate: Any, names: tuple[str, ...]) -> tuple[Floats, Floats, Floats]:
    return *bounds(limits, names, "limits"), per_signal(rate, names, "rate", np.inf)


def _pick(wanted: Any, names: tuple[str, ...], what: str) -> tuple[str, ...]:
    if wanted is None:
        return names
    places = dict(enumerate(names))
    items = [wanted] if np.ndim(wanted) == 0 else wanted
    options = {name: name for name in names}
    return tuple(choose(what, places.get(item, item), options) for item in items)
