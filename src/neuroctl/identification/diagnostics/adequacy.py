"""Trying to prove a process model wrong: by what its errors still hold, and by its free run."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtri

from neuroctl.dynamics.log import Run, delayed, held
from neuroctl.dynamics.process import DELAY, SELF_REGULATING, UNSTABLE, respond
from neuroctl.identification.filters import FilterBank, lagging
from neuroctl.identification.linear import narx_start
from neuroctl.identification.process.fitting import ProcessFit
from neuroctl.identification.process.realisation import process_candidate
from neuroctl.network.scaling import Scaling
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.errors import InputError

_CHANCE = 1e-3  # That of a false alarm in each chi-squared test.
_MINOR = 0.1  # An input whose response is this small beside the largest has no sure dead time.
_ARX_ORDER, _FEW_RUNS = 8, 8


def main_inputs(fit: ProcessFit) -> Bools:
    sizes = fit.responses.std(axis=1)
    return np.asarray(sizes > _MINOR * sizes.max())


def _suspects(fit: ProcessFit) -> Iterator[Floats]:
    """Groups of signals that the plant may also answer: bends of its output, and of each input."""
    rows = fit.log.y.size
    bank = FilterBank(min(8, rows // 30) + 1, tuple(np.exp(-1 / np.geomspace(3, rows / 10 + 4, 4))))
    level = fit.responses.sum(axis=0)
    if fit.kind != SELF_REGULATING:
        level = np.nan_to_num(delayed(held(fit.log.y[:, None]), 1)[:, 0])
    yield np.array([level**2, level**3, lagging(level**2, 0.9), np.sign(np.diff(level, prepend=0))])
    for u, pair in zip(fit.log.u, fit.pairs, strict=True):
        bends = np.empty((3, rows))
        for bent, out in zip((u**2, u**3, u * level), bends, strict=True):
            respond(np.r_[1, pair[1:]], fit.kind != SELF_REGULATING, bent, fit.log.first, out)
        runs, lag = np.split(u, np.flatnonzero(fit.log.first)[1:]), max(int(pair[DELAY]) - 2, 0)
        yield np.vstack([np.vstack([bank.states(delayed(run, lag)) for run in runs]).T, bends])


def missed_share(fit: ProcessFit) -> float:
    """The share of the one-step errors that the inputs still explain; 0 unless it beats chance."""
    (errors, precisions), missed = fit.residuals, 0.0
    known, trend = np.count_nonzero(precisions), np.linspace(0, 1, errors.size)
    run = np.cumsum(fit.log.first)  # A few runs may each have an offset, as on different days.
    levels = run == np.arange(1, 1 + run[-1] * (1 < run[-1] <= _FEW_RUNS))[:, None]
    own = np.vstack([fit.scoring()[2], fit.whitened(np.vstack([trend, trend**2, levels]))])

    def explained(X: Floats) -> float:
        X = X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-300)
        return float(errors @ X.T @ np.linalg.solve(X @ X.T + 1e-9 * np.eye(len(X)), X @ errors))

    already = explained(own)
    for group in _suspects(fit):
        more = explained(np.vstack([fit.whitened(group), own])) - already
        share = more / float(errors @ errors + 1e-3 * known)
        if known * share > chdtri(len(group), _CHANCE):
            missed = max(missed, share - len(group) / known)
    return missed


def free_run_errors(fit: ProcessFit, runs: Sequence[Run]) -> Floats:
    """`runs` are the scaled ones that it was fitted to."""
    if fit.kind == UNSTABLE:
        return np.full(fit.log.y.size, np.inf)
    model = process_candidate(fit, runs, Scaling.identity(1 + len(fit.pairs)))
    return np.asarray(model.simulate(runs)[:, 0] - fit.log.y)


def arx_errors(fit: ProcessFit, runs: Sequence[Run], soonest: int) -> Floats:
    """The free-run errors of an ARX model that owes nothing to the fit, nor much to feedback."""
    inputs = len(fit.pairs)
    order = int(np.clip(fit.log.y.size // (20 * (1 + inputs)), 1, _ARX_ORDER))
    taps = [
        (first + n, c) for c, first in enumerate([1, *[soonest] * inputs]) for n in range(order)
    ]
    lags, channels = np.array(taps).T
    try:
        model = narx_start(lags, channels, Scaling.identity(1 + inputs), runs)
    except InputError:  # The runs are shorter than the lags.
        return np.full(fit.log.y.size, np.inf)
    return np.asarray(model.simulate(runs)[:, 0] - fit.log.y)
