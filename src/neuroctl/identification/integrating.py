"""Models of an output that integrates, such as a position or a level: they explain its rate.

A network that could read such an output would learn the logged path by heart, and lose its way
on any other. So the output is an exact integrator, which nothing else in the model reads.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.linearization import poles, radius
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import Candidate, on_runs, refine
from neuroctl.identification.growth import linear_variables, with_states
from neuroctl.network import Network, Scaling
from neuroctl.network.network import linear_part
from neuroctl.runtime.arrays import Floats


def _rate(y: Floats) -> Floats:
    """The mean step between each two readings, in the row half way."""
    rows, rate = np.flatnonzero(~np.isnan(y[:, 0])), np.full(y.shape, np.nan)
    rate[(rows[:-1] + rows[1:] + 1) // 2, 0] = np.diff(y[rows, 0]) / np.diff(rows)
    return rate


def rates(runs: Sequence[Run], scaling: Scaling) -> tuple[list[Run], Scaling]:
    """The log with the steps of its output in place of the output, and that log's scaling."""
    steps = [Run(u, _rate(y)) for u, y in runs]
    own = Scaling.standard(np.concatenate([run.y for run in steps]))
    offset, scale = (
        np.append(own.offset, scaling.offset[1:]),
        np.append(own.scale, scaling.scale[1:]),
    )
    return steps, Scaling(offset, scale)


def integrated(rate: Candidate, runs: Sequence[Run], scaling: Scaling, epochs: int) -> Candidate:
    """A linear state-space model of the rate with an integrator added, fitted to the output."""
    old, share = rate.recurrence, rate.recurrence.scaling.scale[0] / scaling.scale[0]
    network = Network.zeros((len(old.lags) + 1, old.states), ["linear"])
    gains, bias = linear_part(network)
    gains[:, 1:], bias[:] = linear_part(old.network)
    gains[0], bias[0] = share * gains[0], share * bias[0] + old.scaling.offset[0] / scaling.scale[0]
    gains[0, 0] = 1.0
    speeds = linear_part(old.network.with_weights(rate.variables.scale))[1]
    variables = linear_variables(network, np.append(share, speeds[1:]), True)
    linear_part(free := network.with_weights(np.ones(network.weights.size)))[0][:, 0] = 0
    taps = np.append(1, old.lags), np.append(0, old.channels)
    candidate = replace(
        rate,
        recurrence=Recurrence(network, *taps, with_states(scaling, 1, old.states - 1), 1),
        variables=replace(variables, free=free.weights > 0),
        starts=np.pad(rate.starts, [(0, 0), (1, 0)]),
        whitened=True,
    )
    start = on_runs(candidate, runs)
    fitted = refine(refine(start, runs, epochs // 2), runs, epochs // 2)  # Whitening is set anew.
    first, second = poles(fitted.recurrence)[:2]
    return fitted if first < 1 + 1e-9 and second <= radius(old) ** 0.5 else start
