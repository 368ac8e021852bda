"""A network that reads its inputs from a tape of past signals, and writes its outputs back.

A *tape* has one row for each sample and one scaled column for each channel: first the states, and
then the inputs. A *tap* is a channel at a lag:

    states[k] = network(tape[k - lag, channel] for each tap)

Nothing is ever shifted, and only the taps cost time. Kernels index rows as `k & mask`: -1 for a
whole tape, or size - 1 for a ring of 2^n rows.
"""

from typing import NamedTuple

from neuroctl.network import sample
from neuroctl.network.layout import TARGET, Layout
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.jit import inlined, leaf

WHOLE = -1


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
def copy_row(source: Floats, target: Floats, first: int) -> None:
    for channel in range(first, source.size):
        target[channel] = source[channel]


@leaf
def load_history(tape: Floats, k: int, depth: int, ring: Floats) -> None:
    """Copy the `depth` rows before row k into a ring."""
    for row in range(k - depth, k):
        copy_row(tape[row], ring[row & (len(ring) - 1)], 0)
