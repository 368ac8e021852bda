"""Where a loop's set-points come from: fixed values, a profile or the plant's tags."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroctl.control.limits import per_signal
from neuroctl.live.plant_file import PlantFile
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_PREVIEW = 200  # Samples of a profile that the controller is shown.


class Setpoints:
    """`fixed` is one number or a dict, and `profile` has a row for each sample; its last is held.

    An output that has neither follows its tag, within its bounds. A bad tag keeps its last value.
    """

    def __init__(
        self,
        plant: PlantFile,
        names: Sequence[str],
        fixed: Any = None,
        profile: Floats | None = None,
    ) -> None:
        if fixed is not None and profile is not None:
            raise InputError("There are both a set-point and a reference. Give one or the other.")
        self.names = list(names)
        given = per_signal(fixed, names, "The set-point", np.inf) if profile is None else profile
        self._rows = np.array(given, dtype=float).reshape(-1, len(names))
        self._bounds = np.array([plant.signals[name].allowed for name in names]).T
        self.tags: dict[int, str] = {}
        for i, (name, own) in enumerate(zip(names, self._rows.T, strict=True)):
            low, high = self._bounds[:, i]
            named = name in fixed if isinstance(fixed, Mapping) else fixed is not None
            if profile is None and not named:
                if name not in plant.tags("setpoint"):
                    raise InputError(
                        f"{name} has no set-point. Give --setpoint or --reference, or a signal "
                        f'with role = "setpoint" and of = "{name}".'
                    )
                self.tags[i] = plant.tags("setpoint")[name]
            elif (wrong := own[~((low <= own) & (own <= high) & np.isfinite(own))]).size:
                raise InputError(
                    f"A set-point of {name} is {wrong[0]:g}, outside its bounds of {low:g} to "
                    f"{high:g}. Give one within them, or widen them."
                )

    def check_start(self, values: Mapping[str, float]) -> None:
        for tag in self.tags.values():
            if np.isnan(values[tag]):
                raise InputError(f"The set-point {tag} cannot be read. Try neuroctl live check.")
        self.at(0, values)

    def at(self, sample: int, values: Mapping[str, float]) -> Floats:
        """Rows for this sample and, from a profile, for the coming ones."""
        for i, tag in self.tags.items():
            if not np.isnan(values[tag]):
                self._rows[0, i] = np.clip(values[tag], *self._bounds[:, i])
        return self._rows[min(sample, len(self._rows) - 1) :][:_PREVIEW]
