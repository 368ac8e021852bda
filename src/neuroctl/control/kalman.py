"""The settings of the state estimator inside a controller."""

from dataclasses import dataclass

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.laws.observer import Observer
from neuroctl.control.limits import shaped
from neuroctl.dynamics.jacobian import Jacobian
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_SETTLING = 300


@dataclass(frozen=True, eq=False)
class KalmanFilter:
    """A recurrence with no input at lag 0 and the manipulated inputs first, and its gain."""

    recurrence: Recurrence
    gain: Floats
    restart_gap: Floats
    rest: Floats

    def __post_init__(self) -> None:
        rec, (lags, _, readings) = self.recurrence, np.shape(self.gain)
        shaped(self, "gain", min(max(lags, 2), rec.depth + 1), rec.states, readings)
        shaped(self, "restart_gap", readings)
        shaped(self, "rest", rec.states)

    def observer(self, channels: Channels, ahead: int) -> Observer:
        """Fresh arrays, with room to predict `ahead` samples."""
        rec, readings = self.recurrence, len(channels.measured)
        sizes = len(channels.inputs), len(channels.outputs), readings
        if sizes != (rec.inputs, rec.outputs, self.gain.shape[2]) or rec.lags.min() < 1:
            raise InputError("The controller's model does not fit its signals. Design it again.")
        return Observer(
            rec.sparse_machine(),
            rec.scaling.offset,
            rec.scaling.scale,
            np.array(channels.output_order, dtype=np.int64),
            self.gain.copy(),
            self.restart_gap.copy(),
            self.rest.copy(),
            _SETTLING if rec.states > readings else 0,
            rec.depth - 1,
            np.zeros((rec.depth + max(ahead, 1), len(rec.scaling))),
            np.zeros(rec.states),
            np.zeros(readings),
        )


def kalman_gain(
    linear: Jacobian, measured: list[int], noise: Floats, disturbance: Floats, process: Floats
) -> Floats:
    """The steady `Observer` gain.

    `noise` is each reading's deviation. `disturbance` and `process` are the covariances of the
    disturbance's change and of white noise on the states. The Riccati equation is solved by
    doubling, over a long but finite time, because some disturbances may never show in the readings.
    """
    n, cells = linear.states.size, len(linear.transition)
    A, Q = np.eye(cells + n), np.zeros((cells + n, cells + n))
    A[:cells, :cells], A[:n, cells:] = linear.transition, np.eye(n)
    Q[:n, :n], Q[cells:, cells:] = process, disturbance
    C = np.eye(cells + n)[measured] / noise[:, None]
    F, G, P = A.T, C.T @ C, Q
    for _ in range(13):
        W = np.linalg.inv(np.eye(len(A)) + G @ P)
        F, G, P = F @ W @ F, G + F @ W @ G @ F.T, P + F.T @ P @ W @ F
    gain = P @ C.T @ np.linalg.inv(C @ P @ C.T + np.eye(len(C))) / noise
    full = np.zeros(((linear.lags + 1) * n, len(C)))
    full[np.append(linear.cells, np.ones(n, bool))] = gain
    return full.reshape(linear.lags + 1, n, len(C))
