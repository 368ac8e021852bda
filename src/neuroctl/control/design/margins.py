"""Gain, phase and delay margins of one loop, from its sensitivity function."""

from typing import NamedTuple

import numpy as np

from neuroctl.runtime.arrays import Floats


class Margins(NamedTuple):
    """A factor, degrees and samples; infinite where there is no crossover.

    The gain margin is the nearest to 1, and so is below 1 if less gain would do harm sooner.
    """

    gain: float
    phase: float
    delay: float
    ms: float


def _crossings(values: Floats, *others: Floats) -> list[Floats]:
    """The others, interpolated to where the values pass through 0."""
    at = np.flatnonzero(values[:-1] * values[1:] < 0)
    share = values[at] / (values[at] - values[at + 1])
    return [other[at] + share * (other[at + 1] - other[at]) for other in others]


def margins(sensitivity: np.ndarray, w: Floats) -> Margins:
    """`w` are radians a sample, up to π."""
    with np.errstate(all="ignore"):
        loop = 1 / sensitivity - 1
        size, phase = np.log(np.abs(loop)), np.unwrap(np.angle(loop))
        sizes, cosines = _crossings(np.sin(phase), size, np.cos(phase))
        sizes = np.append(sizes[cosines < 0], [size[-1]] * bool(loop[-1].real < 0))
        phases, speeds = _crossings(size, phase, np.log(w))
    lead = (phases + np.pi) % (2 * np.pi)
    degrees = np.degrees((lead + np.pi) % (2 * np.pi) - np.pi)
    return Margins(
        float(np.exp(-sizes[np.abs(sizes).argmin()])) if sizes.size else np.inf,
        float(degrees[np.abs(degrees).argmin()]) if degrees.size else np.inf,
        float((lead / np.exp(speeds)).min(initial=np.inf)),
        float(np.abs(sensitivity).max()),
    )
