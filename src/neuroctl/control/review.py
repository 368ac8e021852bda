"""What the trial of a controller on its model found."""

from dataclasses import dataclass
from typing import Any

from neuroctl.runtime.errors import InputError, NeuroctlWarning


class UnsafeError(InputError):
    """No controller can be trusted here. The message says why, and what to do."""


class UnsafeWarning(NeuroctlWarning):
    """A controller with settings of the user's own has failed its trial."""


@dataclass(frozen=True)
class Review:
    """`ms` is the peak of the sensitivity function on the model, and `worst_ms` that on the worst
    plausible one. `faults` are the reasons for which `design` refuses a controller unless forced.
    """

    ms: float
    worst_ms: float
    faults: tuple[str, ...] = ()

    @property
    def warning(self) -> str:
        """For reports and the headings of exported code; empty if there is no fault."""
        lead = "This controller was forced, and is not shown to be safe."
        return " ".join([lead, *self.faults]) if self.faults else ""

    def facts(self) -> dict[str, Any]:
        forced = {"forced": True} if self.faults else {}
        return {"Ms": self.ms, "Ms of the worst plausible model": self.worst_ms} | forced
