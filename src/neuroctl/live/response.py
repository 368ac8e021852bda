"""What a test reads off a response as it comes in. Rows are samples, and columns are readings."""

from dataclasses import dataclass

import numpy as np

from neuroctl.runtime.arrays import Floats

_FLAT = 0.08  # Of the whole change: what a lag still moves in the last half of four time constants.


@dataclass
class Response:
    """Of all readings to one input, per unit of it, with times in samples.

    Attributes:
        main: the reading that answers most.
        onset: until the answer stands out from the noise.
        settling: until it is over. For an integrator, a good length for a pulse.
        gain: the lasting change; for an integrator, in each sample.
        extremes: the lowest and highest change on the way there, as two rows.
        tried: the largest move away from rest so far.
    """

    main: int
    onset: int
    settling: int
    gain: Floats
    extremes: Floats
    tried: float
    integrating: bool = False

    @property
    def horizon(self) -> float:
        """How far a reading runs on at its present slope, if the input is taken back now."""
        lag = np.inf if self.integrating else (self.settling - self.onset) / 4
        return float(min(2 * self.onset + 1, lag) + 1)

    @property
    def wrong_way(self) -> Floats:
        """The furthest that each reading first goes against its gain."""
        return np.asarray(np.where(self.gain > 0, *self.extremes))


def line(y: Floats) -> tuple[Floats, Floats]:
    """The last value and the slope of the best straight line."""
    t = np.arange(len(y)) - (len(y) - 1) / 2
    slope = t @ y / max(t @ t, 1e-9)
    return y.mean(axis=0) + slope * t[-1], slope


def slope_error(samples: int) -> float:
    """The standard error of that slope, in noise of unit size."""
    return float(np.sqrt(12 / max(samples**3 - samples, 1)))


def scatter(y: Floats) -> Floats:
    """The deviation about the best straight line."""
    return np.asarray((y - np.multiply.outer(np.arange(len(y)), line(y)[1])).std(axis=0, ddof=2))


def smoothed(y: Floats, width: int) -> Floats:
    sums = np.cumsum(np.concatenate([0 * y[:1], y]), axis=0)
    return np.asarray((sums[width:] - sums[:-width]) / width)


def has_settled(change: Floats, size: float, noise: float) -> bool:
    """Whether one reading's change since its onset is flat in its last half, beside `size`."""
    if len(change) < 8:
        return False
    half = change[len(change) // 2 :]
    drift = (abs(line(half)[1]) + noise * slope_error(len(half))) * len(half)
    if drift < _FLAT * size and scatter(half) < np.hypot(1.5 * noise, _FLAT / 2 * size):
        return True
    # A wandering load never lets it look flat, but then most of the change is long past.
    risen = np.argmax(smoothed(change, 3) * half.mean() > 0.63 * half.mean() ** 2) + 3
    return bool(abs(half.mean()) > size / 2 and len(change) > 16 * risen)


def settling_time(change: Floats, final: float, noise: float, onset: int) -> int:
    """Of a change that has settled: from its last sample that is clearly not there yet.

    In noise that is early, so the tail is taken to decay as a lag does, to 2 %.
    """
    width = max((len(change) - onset) // 8, 1)
    band = max(0.05, 3 * noise / np.sqrt(width) / abs(final))
    away = np.flatnonzero(np.abs(smoothed(change, width) / final - 1) > band)
    last = (away[-1] if away.size else 0) + width / 2 + 1
    tail = max(last - onset, width) * 4 / max(-np.log(band), 1.0)
    return int(min(onset + max(tail, 4), len(change)))


def is_ramp(change: Floats) -> bool:
    """Whether it rises as fast in its last third as in the one before."""
    _, middle, last = (line(part)[1] for part in np.array_split(change, 3))
    return bool(middle * last > 0 and 0.9 < last / middle < 1.1)
