"""The one recurrence behind every dynamic model, its sensitivities and its predictions.

A *tape* has one row for each sample and one scaled column for each channel: first the states,
of which the leading ones are the outputs, and then the inputs. A network reads *taps*, each a
channel at a lag, and gives the states of the current row:

    states[k] = network(tape[k - lag, channel] for each tap)

In a NARX model the states are the outputs, tapped at several lags. A state-space model has
further states, and taps those in place of its outputs. Dead time is a longer lag on an input.
Nothing is ever shifted, and only the taps cost time.

Kernels index rows as `k & mask`: -1 for a whole tape, or size - 1 for a ring of 2^n rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neuroctl.network import Network, Scaling, sample
from neuroctl.network.layout import TARGET, Layout
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import inlined, leaf

WHOLE = -1
LONGEST_LAG = 10_000


class Machine(NamedTuple):
    """A recurrence as kernels read it, with scratch space. Each thread needs its own."""

    layout: Layout
    weights: Floats
    lags: Ints
    channels: Ints
    states: int
    signals: Floats
    deltas: Floats
    bounds: Floats


@dataclass(frozen=True, eq=False)
class Recurrence:
    """A network, its taps, and the scaling of each channel. The network itself is unscaled.

    Attributes:
        bounds: (2, states), the lowest and highest scaled value of each state. None is no limit.
        rest: (states - outputs, outputs + inputs + 1). Times the scaled [y, u, 1] of a plant at
            rest, it gives the further states. None gives zeros.
    """

    network: Network
    lags: Ints
    channels: Ints
    scaling: Scaling
    outputs: int
    bounds: Floats | None = None
    rest: Floats | None = None

    def __post_init__(self) -> None:
        for name in ("lags", "channels"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=np.int64))
        taps = (self.network.sizes[0],)
        if (self.lags.shape, self.channels.shape) != (taps, taps):
            raise InputError(
                f"The lags give {self.lags.size} values, but the network takes {taps[0]} inputs. "
                "Give one network input for each lag of each signal."
            )
        if not (
            1 <= self.outputs <= self.states <= len(self.scaling)
            and np.all((self.channels >= 0) & (self.channels < len(self.scaling)))
            and np.all((self.lags >= (self.channels < self.states)) & (self.lags <= LONGEST_LAG))
        ):
            raise InputError(
                f"A tap lies outside the model's signals, or past lag {LONGEST_LAG}. "
                "Check the lags and the numbers of inputs and outputs."
            )
        further = self.states - self.outputs, self.outputs + self.inputs + 1
        for name, shape in (("bounds", (2, self.states)), ("rest", further)):
            if getattr(self, name) is not None:
                values = np.array(getattr(self, name), dtype=np.float64, order="C")
                if values.shape != shape or np.isnan(values).any():
                    raise InputError(f"Give {name} as numbers of shape {shape}.")
                object.__setattr__(self, name, values)

    @property
    def states(self) -> int:
        return self.network.sizes[-1]

    @property
    def inputs(self) -> int:
        return len(self.scaling) - self.states

    @cached_property
    def depth(self) -> int:
        """The rows of history that one step needs."""
        return max(int(self.lags.max()), 1)

    @cached_property
    def slots(self) -> tuple[Ints, Ints]:
        """The lags and channels of the cells that make up the state, by channel and then lag."""
        deepest = np.zeros(len(self.scaling), dtype=np.int64)
        np.maximum.at(deepest, self.channels, self.lags)
        channels = np.repeat(np.arange(self.states), deepest[: self.states])
        return 1 + np.arange(channels.size) - np.searchsorted(channels, channels), channels

    @cached_property
    def _limits(self) -> Floats:
        free = np.outer([-np.inf, np.inf], np.ones(self.states))
        return free if self.bounds is None else self.bounds

    @cached_property
    def input_scaling(self) -> Scaling:
        return self.scaling[self.states :]

    @cached_property
    def output_scaling(self) -> Scaling:
        return self.scaling[: self.outputs]

    def with_weights(self, weights: Floats) -> "Recurrence":
        return replace(self, network=self.network.with_weights(weights))

    def machine(self, weights: Floats | None = None) -> Machine:
        net = self.network
        return Machine(
            net.layout,
            net.weights if weights is None else weights,
            self.lags,
            self.channels,
            self.states,
            net.signals(),
            net.signals(),
            self._limits,
        )

    def ring(self, *trailing: int, ahead: int = 0) -> Floats:
        """A zeroed ring with room for the history, the current row and `ahead` more."""
        return np.zeros((1 << (self.depth + ahead).bit_length(), len(self.scaling), *trailing))

    def tape(self, u: Floats, y: Floats) -> Floats:
        """The tape of a run, after `depth` copies of its first row, which is at rest.

        Unknown cells are NaN.
        """
        tape = np.full((self.depth + len(u), len(self.scaling)), np.nan)
        tape[self.depth :, self.states :] = self.input_scaling.apply(u)
        tape[self.depth : self.depth + len(y), : self.outputs] = self.output_scaling.apply(y)
        first = tape[self.depth]
        known = np.concatenate([first[: self.outputs], first[self.states :], [1.0]])
        first[self.outputs : self.states] = 0.0 if self.rest is None else self.rest @ known
        tape[: self.depth] = tape[self.depth]
        return tape

    def read(self, tape: Floats) -> Floats:
        """The outputs on a run's tape, in the user's units."""
        return self.output_scaling.undo(tape[self.depth :, : self.outputs])


@inlined
def evaluate(m: Machine, tape: Floats, k: int, mask: int) -> int:
    """Run the network for row k; return where its bounded states start in `m.signals`."""
    for t in range(m.lags.size):
        m.signals[t] = tape[(k - m.lags[t]) & mask, m.channels[t]]
    start = sample.forward(m.layout, m.weights, m.signals)
    for state in range(m.states):
        value, low, high = m.signals[start + state], m.bounds[0, state], m.bounds[1, state]
        m.signals[start + state] = low if value < low else high if value > high else value
    return start


@inlined
def advance(m: Machine, tape: Floats, k: int, mask: int) -> None:
    """Compute the states of row k, whose inputs are already on the tape."""
    start = evaluate(m, tape, k, mask)
    for state in range(m.states):
        tape[k & mask, state] = m.signals[start + state]


@inlined
def propagate(m: Machine, slopes: Floats, k: int, mask: int, state: int, channels: int) -> None:
    """After `advance`, carry sensitivities through the taps to one state of row k.

    `slopes` is (rows, channels, variables): the derivatives of the tape with respect to anything,
    such as weights or future moves. Only the first `channels` channels depend on the variables.
    `m.deltas` is left back-propagated, ready for `sample.add_gradient`.
    """
    sample.differentiate(m.layout, m.weights, m.signals, m.deltas, state)
    value = m.signals[m.layout.blocks[-1, TARGET] + state]
    if value <= m.bounds[0, state] or value >= m.bounds[1, state]:
        for i in range(m.deltas.size):
            m.deltas[i] = 0.0
    target = slopes[k & mask, state]
    for v in range(target.size):
        target[v] = 0.0
    for t in range(m.lags.size):
        if m.channels[t] < channels and m.deltas[t] != 0.0:
            gain, source = m.deltas[t], slopes[(k - m.lags[t]) & mask, m.channels[t]]
            for v in range(target.size):
                target[v] += gain * source[v]


@leaf
def fill(m: Machine, tape: Floats, start: int) -> None:
    """From row `start` on, replace each unknown state by the model's value."""
    for k in range(start, len(tape)):
        evaluate(m, tape, k, WHOLE)
        for state in range(m.states):
            if np.isnan(tape[k, state]):
                tape[k, state] = m.signals[m.layout.blocks[-1, TARGET] + state]


@leaf
def copy_row(source: Floats, target: Floats, first: int) -> None:
    for channel in range(first, source.size):
        target[channel] = source[channel]


@leaf
def load_history(tape: Floats, k: int, depth: int, ring: Floats) -> None:
    """Copy the `depth` rows before row k into a ring."""
    for row in range(k - depth, k):
        copy_row(tape[row], ring[row & (len(ring) - 1)], 0)


@leaf
def look_ahead(
    m: Machine, tape: Floats, depth: int, start: int, steps: int, ring: Floats, out: Floats
) -> None:
    """From row `start` on, predict each row of `out` from the tape as known `steps` rows before."""
    mask = len(ring) - 1
    for origin in range(start, max(len(tape) - steps, start) + 1):
        load_history(tape, origin, depth, ring)
        for k in range(origin, min(origin + steps, len(tape))):
            copy_row(tape[k], ring[k & mask], m.states)
            advance(m, ring, k, mask)
            if origin == start or k == origin + steps - 1:
                copy_row(ring[k & mask], out[k], 0)
