"""Controllers in which a trained network gives the move."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroctl.control.controller import Controller, bind, cells
from neuroctl.control.kalman import KalmanFilter
from neuroctl.control.laws import feedback as law
from neuroctl.control.laws.feedback import ISSUED, Feedback, Tapped, feedback_reset, feedback_step
from neuroctl.control.limits import shaped
from neuroctl.network import Network
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, choose, whole_number
from neuroctl.runtime.summary import Summary

TITLES = {
    "narma-l2": "NARMA-L2 controller",
    "model-reference": "Model-reference controller",
    "inverse": "Direct inverse controller",
    "internal-model": "Internal-model controller",
}


def tapped(network: Network, lags: Ints, channels: Ints, weights: Floats | None = None) -> Tapped:
    weights = network.weights if weights is None else weights
    scratch = network.signals(), network.signals()
    return Tapped(network.layout, weights, lags, channels, network.sizes[-1], *scratch)


@dataclass(frozen=True, eq=False)
class Policy:
    """The settings of `laws.feedback.Feedback`, in the estimator's scaled units.

    `lead` is how many samples past the dead time the network aims.
    """

    kind: str
    estimator: KalmanFilter
    network: Network
    lags: Ints
    channels: Ints
    delay: int
    lead: int
    approach: float
    pole: float
    integral: float
    mismatch_filter: float
    stride: float
    least_gain: float

    def __post_init__(self) -> None:
        choose("kind of network controller", self.kind, TITLES)
        rec, (inputs, *_, outputs) = self.estimator.recurrence, self.network.sizes
        lags = shaped(self, "lags", inputs - (outputs == 1), dtype=np.int64)
        channels = shaped(self, "channels", lags.size, dtype=np.int64)
        fits = whole_number("delay", self.delay, 0) < rec.depth and outputs <= 2
        within = (lags >= 1) & (lags <= rec.depth) & (channels >= 0) & (channels < len(rec.scaling))
        if not (fits and within.all() and np.isfinite(self.tuning).all()):
            raise InputError("The controller's network does not fit its model. Design it again.")

    @property
    def tuning(self) -> Floats:
        rates = self.approach, self.pole, self.integral, self.mismatch_filter
        return np.array([*rates, self.stride, self.least_gain], dtype=np.float64)


class NetworkController(Controller):
    """NARMA-L2, model-reference, direct inverse or internal-model control, made by `design`."""

    settings: Policy

    def _build(self) -> tuple[Callable[[], Any], Callable[[], int]]:
        s = self.settings
        if (len(self.inputs), len(self.channels.measured)) != (1, 1):
            raise InputError(f"{s.kind} control is for one loop. Design it again.")
        self.observer = s.estimator.observer(self.channels, s.delay)
        network = tapped(s.network, s.lags.copy(), s.channels.copy())
        self.law = Feedback(network, int(s.delay), s.tuning, np.zeros(ISSUED + 1))
        parts = self.shell, self.observer, self.law
        return bind(feedback_reset, *parts), bind(feedback_step, *parts)

    def _memory(self) -> dict[str, Floats]:
        o = self.observer
        own = cells(self.law.memory, vars(law), "bias first second mismatch issued")
        return {"tape": o.tape[: o.now + 1], "disturbance": o.disturbance} | own

    def summary(self) -> Summary:
        s = self.settings
        facts = {
            "network": repr(s.network),
            "dead time, samples": s.delay,
            "lead, samples": s.lead,
            "response time, samples": s.lead / s.approach,
            "measured disturbances": self.channels.disturbances,
        }
        return self._summary(TITLES[s.kind], [], facts)
