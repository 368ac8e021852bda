"""A dynamic model, run one sample at a time on a ring of its recent states and inputs."""

from typing import NamedTuple

import numpy as np

from neuroctl.network.sparse import SparseMachine, next_states
from neuroctl.runtime.arrays import Floats, Ints


class Model(NamedTuple):
    """The channels are the states, led by the outputs, and then the inputs.

    Attributes:
        offset, scale: of each channel. On the tape, scaled = (value - offset) / scale.
        rest: times the scaled [y, u, 1] of a plant at rest, it gives the further states.
        tape: a ring with a row for each sample and a column for each channel.
        now: its latest row.
    """

    machine: SparseMachine
    offset: Floats
    scale: Floats
    rest: Floats
    outputs: int
    tape: Floats
    now: Ints


def reset(m: Model, u: Floats, y0: Floats) -> None:
    """Start from a plant that rests at the inputs u and the outputs y. Call this first."""
    states, first = m.machine.bounds.shape[1], m.tape[0]
    for j in range(m.outputs):
        first[j] = (y0[j] - m.offset[j]) / m.scale[j]
    for i in range(states, first.size):
        first[i] = (u[i - states] - m.offset[i]) / m.scale[i]
    for n in range(len(m.rest)):
        total = m.rest[n, -1]
        for j in range(m.outputs):
            total += m.rest[n, j] * first[j]
        for i in range(u.size):
            total += m.rest[n, m.outputs + i] * first[states + i]
        first[m.outputs + n] = total
    for row in range(1, len(m.tape)):
        for channel in range(first.size):
            m.tape[row, channel] = first[channel]
    m.now[0] = 0


def advance(m: Model, u: Floats, y: Floats) -> None:
    """One sample: u[k] gives y[k]. An input that is not finite keeps its last good value."""
    states, mask = m.machine.bounds.shape[1], len(m.tape) - 1
    k = (m.now[0] + 1) & mask
    for i in range(states, m.tape.shape[1]):
        if np.isfinite(u[i - states]):
            m.tape[k, i] = (u[i - states] - m.offset[i]) / m.scale[i]
        else:
            m.tape[k, i] = m.tape[m.now[0], i]
    next_states(m.machine, m.tape, k, mask)
    for j in range(m.outputs):
        y[j] = m.tape[k, j] * m.scale[j] + m.offset[j]
    m.now[0] = k


def scan(m: Model, running: Ints, u: Floats, y0: Floats, restart: bool, y: Floats) -> bool:
    """One sample of a block. It starts from rest at the first sample with finite values."""
    good = True
    for i in range(u.size):
        good = good and np.isfinite(u[i])
    if running[0] and not restart:
        advance(m, u, y)
        return good
    for j in range(m.outputs):
        good = good and np.isfinite(y0[j])
    running[0] = good
    if good:
        reset(m, u, y0)
        for j in range(m.outputs):
            y[j] = y0[j]
    return good
