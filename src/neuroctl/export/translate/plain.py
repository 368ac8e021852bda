"""Plain loops in place of the processor's vector instructions."""

from neuroctl.runtime.arrays import Floats


def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total
