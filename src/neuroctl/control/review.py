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
    """Margins are the least of any loop at any operating point, on the model itself.

    Attributes:
        ms, worst_ms: the peak of the sensitivity, on the model and on the worst plausible one.
        gain_margin, phase_margin, delay_margin: a factor, degrees and samples.
        faults: the reasons for which `design` refuses a controller unless it is forced.
    """

    ms: float
    worst_ms: float
    gain_margin: float
    phase_margin: float
    delay_margin: float
    faults: tuple[str, ...] = ()

    @property
    def warning(self) -> str:
        """For reports and the headings of exported code; empty if there is no fault."""
        lead = "FORCED: this controller is not shown to be safe."
        return " ".join([lead, *self.faults]) if self.faults else ""

    def facts(self) -> dict[str, Any]:
        forced = {"forced": True} if self.faults else {}
        return {"Ms": self.ms, "Ms of the worst plausible model": self.worst_ms} | forced
