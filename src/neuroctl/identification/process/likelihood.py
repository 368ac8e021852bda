"""The exact likelihood of one output, by a Kalman filter on what the inputs leave unexplained.

    reading = plant + white noise + coloured noise + x,    x[k] = a x[k-1] + c load[k-1] + upset

The load is a random walk. So x may be drift, a load that acts through a lag, or neither. If the
output integrates or is unstable, `a` is the plant's own pole and the inputs drive x as the load
does. Only the filter need be stable, and it uses nothing but the past, so feedback biases nothing.
"""

from typing import NamedTuple

import numpy as np

from neuroctl.dynamics.process import SELF_REGULATING, UNSTABLE
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.jit import leaf

# Logarithms of the variances of the noises, of x at a run's start, and of the load's jump between
# runs; and of the time constants of the colour and of x.
WHITE, COLOUR, UPSET, LOAD, START, JUMP, COLOUR_TIME, TIME = range(8)
NOISES = TIME + 1
_UNKNOWN = 100.0  # The variance of a scaled level about which nothing is known.
_STEADY = 1e-11  # Gains that change by less have converged.
_BUSY = 30.0  # Samples in which a unit load moves an integrator by its spread; it only sets a unit.


class Record(NamedTuple):
    """A scaled log of one output, with `u` as (inputs, rows). `first` marks where runs start."""

    u: Floats
    y: Floats
    first: Bools


@leaf
def poles(noise: Floats, kind: int) -> tuple[float, float, float]:
    """The colour's pole, a and c."""
    colour, rate = np.exp(-np.exp(-noise[COLOUR_TIME])), np.exp(-noise[TIME])
    if kind == SELF_REGULATING:
        return colour, np.exp(-rate), 1 - np.exp(-rate)
    return colour, np.exp(rate) if kind == UNSTABLE else 1.0, 1 / _BUSY


@leaf
def kalman_gains(noise: Floats, kind: int, y: Floats, first: Bools, gains: Floats) -> None:
    """For each row: the gains for colour, x and load, and one over the innovation's variance."""
    rho, a, c = poles(noise, kind)
    white, colour = np.exp(noise[WHITE]), np.exp(noise[COLOUR])
    upset, load = np.exp(noise[UPSET]), np.exp(noise[LOAD])
    p11 = p12 = p13 = p22 = p23 = 0.0
    p33 = _UNKNOWN
    k1 = k2 = k3 = precision = 0.0
    steady = False
    for k in range(y.size):
        steady = steady and not (first[k] or np.isnan(y[k]))
        if steady:
            gains[k, 0], gains[k, 1], gains[k, 2], gains[k, 3] = k1, k2, k3, precision
            continue
        before = k1 + k2, k3, precision
        if first[k]:
            p11, p12, p13, p33 = colour, 0.0, 0.0, p33 + np.exp(noise[JUMP])
            p22, p23 = (
                (p33 + np.exp(noise[START]), p33) if kind == SELF_REGULATING else (_UNKNOWN, 0.0)
            )
        else:
            p11, p12 = rho * rho * p11 + (1 - rho * rho) * colour, rho * (a * p12 + c * p13)
            p22 = a * a * p22 + 2 * a * c * p23 + c * c * p33 + upset
            p13, p23, p33 = rho * p13, a * p23 + c * p33, p33 + load
        m1, m2, m3 = p11 + p12, p12 + p22, p13 + p23
        precision = 0.0 if np.isnan(y[k]) else 1 / (abs(m1 + m2) + white)
        k1, k2, k3 = m1 * precision, m2 * precision, m3 * precision
        p11, p12, p13 = p11 - k1 * m1, p12 - k1 * m2, p13 - k1 * m3
        p22, p23, p33 = p22 - k2 * m2, p23 - k2 * m3, p33 - k3 * m3
        gains[k, 0], gains[k, 1], gains[k, 2], gains[k, 3] = k1, k2, k3, precision
        change = abs(k1 + k2 - before[0]) + abs(k3 / before[1] - 1) + abs(precision / before[2] - 1)
        steady = change < _STEADY


@leaf
def innovations(
    noise: Floats, kind: int, gains: Floats, y: Floats, plant: Floats, first: Bools, out: Floats
) -> None:
    """The one-step errors of y, given the `plant`'s response or drive; 0 with no reading."""
    rho, a, c = poles(noise, kind)
    added, driving = (1.0, 0.0) if kind == SELF_REGULATING else (0.0, 1.0)
    colour = x = load = 0.0
    for k in range(y.size):
        colour, x = rho * colour, a * x + (c * load + driving * plant[k])
        if first[k]:
            colour, x = 0.0, added * load
        error = y[k] - added * plant[k] - colour - x if gains[k, 3] else 0.0
        error = error if abs(error) > 1e-100 else 0.0  # Or it fades into slow subnormals.
        colour, x, load = (
            colour + gains[k, 0] * error,
            x + gains[k, 1] * error,
            load + gains[k, 2] * error,
        )
        out[k] = error
