"""Low-order process models with dead time, in continuous time counted in samples.

From one input to one output, a *pair* is the five numbers of

    GAIN (LEAD s + 1) exp(-DELAY s) / (LAG SECOND s^2 + LAG s + 1).

LAG is the sum of the two time constants, and a small SECOND is the shorter one; beyond LAG / 4 it
rings. For an integrating or unstable output, the pair gives the *drive* of y' = growth y + drive.
"""

import cmath

import numpy as np

from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.jit import leaf

GAIN, LAG, SECOND, LEAD, DELAY = range(5)
SELF_REGULATING, INTEGRATING, UNSTABLE = range(3)
KINDS = "self-regulating", "integrating", "unstable"
INSTANT, SHORTEST = 1e-9, 1e-3  # A time constant that stands for none, and the least that counts.


@leaf
def discretise(pair: Floats, mean: bool) -> tuple[float, float, float, float, float, float, int]:
    """a1, a2, b0 to b3 and n in x[k] + a1 x[k-1] + a2 x[k-2] = sum of b[j] u[k-n-j].

    The input is held between samples, and a part of a sample of dead time is interpolated. With
    `mean`, x is the mean over the last sample, which is what an integrator adds up.
    """
    gap = 1 - 4 * pair[SECOND] / pair[LAG]
    root = cmath.sqrt((gap if abs(gap) > 1e-8 else 1e-8) + 0j)  # Keeps the poles apart.
    slow, fast = -2 / (pair[LAG] * (1 + root)), -(1 + root) / (2 * pair[SECOND])
    z, w = cmath.exp(slow), cmath.exp(fast)
    c = fast * (1 + pair[LEAD] * slow) / (slow - fast)
    d = slow * (1 + pair[LEAD] * fast) / (fast - slow)
    c, d = (c * (z - 1) / slow, d * (w - 1) / fast) if mean else (c * z, d * w)
    a1, a2 = -(z + w).real, (z * w).real
    # The step response is 1 + c z^(k-1) + d w^(k-1) from k = 1.
    first, second = 1 + (c + d).real, (c * (z - 1) + d * (w - 1)).real
    b0, b1 = pair[GAIN] * first, pair[GAIN] * (second + a1 * first)
    b2 = pair[GAIN] * (1 + a1 + a2) - b0 - b1
    whole = int(np.floor(pair[DELAY]))
    late = pair[DELAY] - whole
    soon = 1 - late
    return a1, a2, soon * b0, soon * b1 + late * b0, soon * b2 + late * b1, late * b2, whole + 1


@leaf
def respond(pair: Floats, mean: bool, u: Floats, first: Bools, out: Floats) -> None:
    """The answer to `u`, from rest at each `first` row of a run."""
    a1, a2, b0, b1, b2, b3, lag = discretise(pair, mean)
    start, last, earlier, u1, u2, u3 = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(u.size):
        if first[k]:
            start, u1, u2, u3 = k, u[k], u[k], u[k]
            last = earlier = pair[GAIN] * u[k]
        now = u[max(k - lag, start)]
        out[k] = b0 * now + b1 * u1 + b2 * u2 + b3 * u3 - a2 * earlier - a1 * last
        last, earlier, u1, u2, u3 = out[k], last, now, u1, u2
