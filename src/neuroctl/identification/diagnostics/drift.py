"""Telling a slow response to the inputs from drift, which a free-run fit would take for one."""

from collections.abc import Iterator, Sequence

import numpy as np

from neuroctl.dynamics.log import Run, delayed
from neuroctl.identification.dead_time import lagging
from neuroctl.identification.fitting import quickest_hold
from neuroctl.runtime.arrays import Floats, Ints

_POINTS = 2000  # A longer log is averaged down to about this many.
_MEMORIES = (1 / 100, 1 / 40, 1 / 15, 1 / 6, 1 / 2, 3)  # In lengths of the longest run.
_SHORT = 1 / 30
_FEWEST_MOVES = 25  # With fewer, what a linear fit misses of a bent plant is as slow as drift.
# Band 0 has the three slowest cosines, and each next one is an octave. Drift lies below this one.
_PLANT = 3
_EXCESS = 20.0  # The errors' power in band 0 over that in the plant's band.
_UNEXPLAINED, _EXPLAINED = 0.3, 0.15  # The errors' share of the output's power in those two.


def _responses(runs: Sequence[Run], time: float, starts: bool) -> Iterator[Floats]:
    """What a lag with this time constant makes of each input, its square, and initial states."""
    pole = np.exp(-1 / time)
    for i in range(runs[0].u.shape[1]):
        yield np.concatenate([lagging(u[:, i], pole) for u, _ in runs])
        yield np.concatenate([lagging(u[:, i] ** 2 - 1, pole) for u, _ in runs])
    for number in range(len(runs)) if starts and len(runs) <= 8 else ():
        yield np.concatenate(
            [(i == number) * pole ** np.arange(len(y)) for i, (_, y) in enumerate(runs)]
        )


def _whittle(X: Floats, y: Floats, bands: Ints) -> tuple[Floats, Floats]:
    """Least squares on cosine coefficients, weighted by the errors' power in each band.

    Returns the errors and that power, which is held to fall with frequency at the slow end.
    """
    power, sizes = np.ones(bands[-1] + 1), np.bincount(bands)
    for _ in range(5):
        weighted = X / power[bands, None]
        gram = weighted.T @ X
        gram += 1e-10 * np.diag(np.diag(gram) + 1e-30)
        errors = y - X @ np.linalg.solve(gram, y @ weighted)
        power = np.bincount(bands, errors**2) / sizes + 1e-14
        power[: _PLANT + 1] = np.maximum.accumulate(power[_PLANT::-1])[::-1]
    return errors, power


def drift_of(runs: Sequence[Run]) -> Floats | None:
    """The drift of a scaled log's one output at each row, with a mean of zero; None if it has none.

    The output is regressed on ever slower lags of the inputs. The errors may have any spectrum, so
    slow lags earn a place by the kinks that moves of an input leave, and not by happening to
    resemble a trend. If none does, and the errors are large only at their slow end, that is drift.
    """
    from scipy import fft  # Only fitting needs it.

    y, longest = np.concatenate([run.y[:, 0] for run in runs]), max(len(run.y) for run in runs)
    known = np.flatnonzero(~np.isnan(y))
    block = -(-known.size // _POINTS)
    points = known.size // block
    if points < 64 or y.size < _FEWEST_MOVES * quickest_hold(runs):
        return None

    def averaged(values: Floats) -> Floats:
        return np.asarray(values[known[: points * block]].reshape(points, block).mean(axis=1))

    def cosines(values: Floats) -> Floats:
        return np.asarray(fft.dct(averaged(values), norm="ortho")[1:])

    times = [*2.0 ** np.arange(0, np.log2(longest / 150), 1.3), *longest * np.array(_MEMORIES)]
    columns = [
        cosines(np.concatenate([delayed(u[:, i], lag) for u, _ in runs]))
        for i in range(runs[0].u.shape[1])
        for lag in (0, 1, 2)
    ]
    bands = np.maximum(np.log2(np.arange(1, points)).astype(int) - 1, 0)
    bands, fits = bands.clip(max=bands[len(bands) * 3 // 4]), []
    for time in times:
        columns += map(cosines, _responses(runs, time, time < _SHORT * longest))
        if points < 3 * len(columns):
            return None
        if time >= longest * _MEMORIES[0]:
            errors, power = _whittle(np.column_stack(columns), cosines(y), bands)
            fits.append((np.log(power[bands]).sum() + 6 * len(columns), time, errors, power))
    _, time, errors, power = min(fits, key=lambda fit: fit[0])
    share = power / (np.bincount(bands, cosines(y) ** 2) / np.bincount(bands) + 1e-14)
    slow = power[0] > _EXCESS * power[_PLANT] and share[0] > _UNEXPLAINED
    if not (slow and share[_PLANT] < _EXPLAINED and time < _SHORT * longest):
        return None
    excess = errors * (1 - power[_PLANT] / power[bands]) * (bands < _PLANT)
    rows = np.arange(y.size, dtype=float)
    return np.asarray(np.interp(rows, averaged(rows), fft.idct(np.append(0, excess), norm="ortho")))
