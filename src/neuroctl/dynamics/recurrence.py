"""The one recurrence behind every dynamic model, its sensitivities and its predictions.

It is a network on a tape (see `network.tape`), whose leading states are the outputs. In a NARX
model those are the only states, and are tapped at several lags. A state-space model has further
states, and taps those in place of its outputs. Dead time is a longer lag on an input.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from neuroctl.network import Network, Scaling
from neuroctl.network.layout import TARGET
from neuroctl.network.sparse import SparseMachine, sparse_network
from neuroctl.network.tape import WHOLE, Machine, advance, copy_row, evaluate, load_history
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import leaf

LONGEST_LAG = 10_000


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
            getattr(self, name).flags.writeable = False  # Kernels index by them, unchecked.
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
    def delays(self) -> Ints:
        """For each input, the samples from a move to its first effect. With none, `depth`."""
        first = np.full(len(self.scaling), self.depth)
        np.minimum.at(first, self.channels, self.lags)
        return first[self.states :]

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
            self.lags.copy(),
            self.channels.copy(),
            self.states,
            net.signals(),
            net.signals(),
            self._limits,
        )

    def sparse_machine(self) -> SparseMachine:
        return SparseMachine(sparse_network(self.network), self.lags, self.channels, self._limits)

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


@leaf
def fill(m: Machine, tape: Floats, start: int) -> None:
    """From row `start` on, replace each unknown state by the model's value."""
    for k in range(start, len(tape)):
        evaluate(m, tape, k, WHOLE)
        for state in range(m.states):
            if np.isnan(tape[k, state]):
                tape[k, state] = m.signals[m.layout.blocks[-1, TARGET] + state]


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


@leaf
def run_on(m: Machine, tape: Floats, start: int) -> None:
    """Overwrite the states from row `start` on with the free run."""
    for k in range(start, len(tape)):
        advance(m, tape, k, WHOLE)


def holding(rec: Recurrence, row: Floats, samples: int, u: Floats | None = None) -> Floats:
    """The tape rows that follow rest in `row`, with its inputs held, or moved to the scaled `u`."""
    tape = np.tile(row, (rec.depth + samples, 1))
    if u is not None:
        tape[rec.depth :, rec.states :] = u
    run_on(rec.machine(), tape, rec.depth)
    return tape[rec.depth :]
