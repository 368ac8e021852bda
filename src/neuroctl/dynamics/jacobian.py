"""The one linearisation: a recurrence's derivatives at a resting point, in scaled units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import sample
from neuroctl.network.tape import WHOLE, Machine, evaluate
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.jit import leaf


@leaf
def _differentiate(m: Machine, tape: Floats, states: Floats, slopes: Floats) -> None:
    start = evaluate(m, tape, len(tape) - 1, WHOLE)
    for state in range(m.states):
        states[state] = m.signals[start + state]
        sample.differentiate(m.layout, m.weights, m.signals, m.deltas, state)
        for tap in range(m.lags.size * (m.bounds[0, state] < states[state] < m.bounds[1, state])):
            slopes[m.lags[tap], state, m.channels[tap]] += m.deltas[tap]


@dataclass(frozen=True, eq=False)
class Jacobian:
    """`slopes[lag, state, channel]`, and the `states` that follow a history of one constant row.

    `depths` are the longest lags at which each state is read, and at least 1.
    """

    states: Floats
    slopes: Floats
    depths: Ints

    @classmethod
    def at(cls, rec: Recurrence, row: Floats) -> "Jacobian":
        states, slopes = np.zeros(rec.states), np.zeros((rec.depth + 1, rec.states, row.size))
        _differentiate(rec.machine(), np.tile(row, (rec.depth + 1, 1)), states, slopes)
        return cls(states, slopes, np.bincount(rec.slots[1], minlength=rec.states).clip(1))

    @property
    def lags(self) -> int:
        return int(self.depths.max())

    @property
    def cells(self) -> Bools:
        """Which of the states at lags 0, 1... must be remembered."""
        return np.asarray(np.arange(self.lags)[:, None] < self.depths).ravel()

    @cached_property
    def transition(self) -> Floats:
        """The matrix that moves those cells on by one sample."""
        n = self.states.size
        A = np.eye(n * self.lags, k=-n)
        A[:n] = np.hstack(list(self.slopes[1 : self.lags + 1, :, :n]))
        return np.asarray(A[np.ix_(self.cells, self.cells)])

    @cached_property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.transition)

    @property
    def radius(self) -> float:
        return float(np.abs(self.poles).max())

    def update(self, lags: Ints, channels: Ints) -> Floats:
        """The matrix that moves these cells of the tape on, given by channel and then by lag."""
        A = np.eye(lags.size, k=-1) * (lags > 1)[:, None]
        new = (lags == 1) & (channels < self.states.size)
        A[new] = self.slopes[lags, :, channels].T[channels[new]]
        return A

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
