"""A recurrence linearised at a resting point, for use at design time. Units are scaled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroctl.control.channels import Wiring
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import sample
from neuroctl.network.tape import WHOLE, Machine, evaluate
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import leaf

_MOST_CELLS = 400


def as_controlled(rec: Recurrence, wiring: Wiring) -> Recurrence:
    """The recurrence with the moved inputs first, and with no input at lag 0.

    If a move acts at lag 0, each reading is taken as the answer to the move before it. The
    bounds on the states are left off: a model held at one would answer to no move.
    """
    order = np.array([*range(rec.states), *(rec.states + np.array(wiring.input_order))])
    channels = np.argsort(order)[rec.channels]
    instant = channels[rec.lags == 0]
    late = np.isin(channels, instant)
    if (instant < rec.states + len(wiring.moved)).any():
        late = channels >= rec.states
    return Recurrence(rec.network, rec.lags + late, channels, rec.scaling[order], rec.outputs)


@leaf
def _differentiate(m: Machine, tape: Floats, states: Floats, slopes: Floats) -> None:
    start = evaluate(m, tape, len(tape) - 1, WHOLE)
    for state in range(m.states):
        states[state] = m.signals[start + state]
        sample.differentiate(m.layout, m.weights, m.signals, m.deltas, state)
        for tap in range(m.lags.size):
            slopes[m.lags[tap], state, m.channels[tap]] += m.deltas[tap]


@dataclass(frozen=True, eq=False)
class Linear:
    """`slopes[lag, state, channel]`, and the `states` that follow a history of one constant row."""

    states: Floats
    slopes: Floats
    lags: int

    @classmethod
    def at(cls, rec: Recurrence, row: Floats) -> "Linear":
        states, slopes = np.zeros(rec.states), np.zeros((rec.depth + 1, rec.states, row.size))
        _differentiate(rec.machine(), np.tile(row, (rec.depth + 1, 1)), states, slopes)
        lags = int(rec.lags[rec.channels < rec.states].max(initial=1))
        if lags * rec.states > _MOST_CELLS:
            raise InputError(
                f"The model keeps {lags * rec.states} past values of its states, and a controller "
                f"can estimate {_MOST_CELLS}. Use shorter output lags, or sample more slowly."
            )
        return cls(states, slopes, lags)

    @cached_property
    def transition(self) -> Floats:
        """The matrix that moves the states at lags 0, 1... on by one sample."""
        n = self.states.size
        A = np.eye(n * self.lags, k=-n)
        A[:n] = np.hstack(list(self.slopes[1 : self.lags + 1, :, :n]))
        return A

    @cached_property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.transition)

    @property
    def radius(self) -> float:
        return float(np.abs(self.poles).max())

    def respond(self, forcing: Floats, samples: int) -> Floats:
        """(samples, states, cases) from sample 1, when `forcing` is added to the states.

        `forcing` is (rows, states, cases), and its last row holds for ever.
        """
        n, A = self.states.size, self.transition
        x, out = np.zeros((len(A), forcing.shape[2])), np.zeros((samples, *forcing.shape[1:]))
        for k in range(samples):
            x = A @ x
            x[:n] += forcing[min(k, len(forcing) - 1)]
            out[k] = x[:n]
        return out

    def steps(self, samples: int) -> Floats:
        """(samples, states, inputs): the response to a unit step in each input, from sample 1."""
        return self.respond(self.slopes[1:, :, self.states.size :].cumsum(axis=0), samples)

    def transfer(self, z: np.ndarray) -> np.ndarray:
        """(points, states, inputs): the transfer function at the complex points z."""
        n, used = self.states.size, np.flatnonzero(self.slopes.any(axis=(1, 2)))
        both = np.tensordot(z[:, None] ** -used, self.slopes[used], axes=1)
        return np.linalg.solve(np.eye(n) - both[:, :, :n], both[:, :, n:])

    def zeros(self, output: int, delay: int) -> np.ndarray:
        """The zeros from the first input to an output, leaving out `delay` samples of dead time."""
        order = len(self.transition) + len(self.slopes) - delay - 2
        pulse = np.diff(self.steps(delay + order)[delay:, output, 0], prepend=0.0)
        numerator = np.convolve(np.poly(self.poles).real, pulse)[:order]
        return np.roots(np.where(np.abs(numerator) > 1e-9 * np.abs(numerator).max(), numerator, 0))

    def kalman_gain(self, sensed: list[int], noise: Floats, drift: Floats, jolt: Floats) -> Floats:
        """The steady `Observer` gain.

        `noise` is each reading's deviation. `drift` and `jolt` are the covariances of the drift's
        change and of white noise on the states. The Riccati equation is solved by doubling, over
        a long but finite time, because some mixtures of drifts may never show in the readings.
        """
        n, cells = self.states.size, len(self.transition)
        A, Q = np.eye(cells + n), np.zeros((cells + n, cells + n))
        A[:cells, :cells], A[:n, cells:] = self.transition, np.eye(n)
        Q[:n, :n], Q[cells:, cells:] = jolt, drift
        C = np.eye(cells + n)[sensed] / noise[:, None]
        F, G, P = A.T, C.T @ C, Q
        for _ in range(13):
            W = np.linalg.inv(np.eye(len(A)) + G @ P)
            F, G, P = F @ W @ F, G + F @ W @ G @ F.T, P + F.T @ P @ W @ F
        gain = P @ C.T @ np.linalg.inv(C @ P @ C.T + np.eye(len(C))) / noise
        return np.asarray(gain.reshape(self.lags + 1, n, len(C)))
