"""What fits of a given structure share: a network is returned only if it beats its linear start."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.log import Run
from neuroctl.dynamics.model import DynamicModel, Fit
from neuroctl.identification.diagnostics.screening import excerpt
from neuroctl.identification.finishing import Diverged
from neuroctl.identification.fitting import Candidate
from neuroctl.runtime.scores import rmse

_CHECKED_ROWS = 20_000


def _error(fit: Fit, runs: Sequence[Run], horizon: int | None) -> float:
    """On the training log, as a user would find it: from the first readings of each run."""
    model, measured = DynamicModel(fit_=fit), np.concatenate([run.y for run in runs])
    with np.errstate(all="ignore"):
        parts = [
            model.ahead(run, horizon) if horizon else model.free_run(run.u, run.y[: model.window])
            for run in runs
        ]
        return float(np.log(rmse(measured, np.concatenate(parts)) + 1e-300).mean())


def best_fit(
    linear: Fit,
    trained: Callable[[Candidate], Fit],
    start: Candidate,
    runs: Sequence[Run],
    horizon: int | None,
) -> Fit:
    """The `trained` network; or one trained warily; or one whose units are silent, as in `start`.

    A network can follow its training path closely and yet be unstable just beside it. Weights
    that are kept small seldom are, and with silent units it is the linear model itself.
    """
    few = excerpt(runs[:: 1 + len(runs) // 20], _CHECKED_ROWS)
    limit = _error(linear, few, horizon)
    for wary in (False, True):
        with suppress(Diverged):
            fit = trained(replace(start, narrow_prior=True, noise_inflation=3.0) if wary else start)
            if _error(fit, few, horizon) <= limit + 1e-9:
                return fit
    note = "Training did not improve on the linear start, so the units' output weights are zero."
    return replace(
        linear,
        recurrence=replace(linear.recurrence, network=start.recurrence.network),
        notes=[note],
    )
