"""Models of an output that integrates, such as a position or a level: they explain its rate.

A network that could read such an output would learn the logged path by heart, and lose its way
on any other. So the output is an exact integrator, which nothing else in the model reads.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.fitting import Draft, correlation_time, on_runs, refine
from neuroctl.dynamics.growth import linear_part, linear_variables, with_states
from neuroctl.dynamics.insight import step_responses
from neuroctl.dynamics.linear import poles, radius
from neuroctl.dynamics.log import Run, is_dense
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import Network, Scaling

_FEWEST_MOVES = 10


def integrates(linear: Recurrence, runs: Sequence[Run]) -> bool:
    """Whether a linear model's answer to a step is a ramp, on a log that is long enough to tell."""
    samples, u = max(len(run.y) for run in runs), np.concatenate([run.u for run in runs])
    moves = len(u) / min(map(correlation_time, (u - u.mean(axis=0)).T))
    if moves < _FEWEST_MOVES or not is_dense(runs) or radius(linear) < 1 - 1 / samples:
        return False
    rest = np.zeros(len(linear.scaling))
    steps = step_responses(linear, rest, linear.input_scaling.scale, max(samples // 4, 10))
    sizes = np.linalg.norm(steps[:, 0], axis=1)
    return bool(sizes[-1] > 6 * sizes[: 1 + len(sizes) // 10].max())


def rates(runs: Sequence[Run], scaling: Scaling) -> tuple[list[Run], Scaling]:
    """The log with the steps of its output in place of the output, and that log's scaling."""
    steps = [Run(u, np.diff(y, axis=0, prepend=np.nan)) for u, y in runs]
    own = Scaling.standard(np.concatenate([run.y for run in steps]))
    offset, scale = (
        np.append(own.offset, scaling.offset[1:]),
        np.append(own.scale, scaling.scale[1:]),
    )
    return steps, Scaling(offset, scale)


def integrated(rate: Draft, runs: Sequence[Run], scaling: Scaling, epochs: int) -> Draft:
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
    draft = replace(
        rate,
        recurrence=Recurrence(network, *taps, with_states(scaling, 1, old.states - 1), 1),
        variables=replace(variables, free=free.weights > 0),
        starts=np.pad(rate.starts, [(0, 0), (1, 0)]),
        whitened=True,
    )
    start = on_runs(draft, runs)
    fitted = refine(refine(start, runs, epochs // 2), runs, epochs // 2)  # Whitening is set anew.
    return fitted if poles(fitted.recurrence)[1] <= radius(old) ** 0.5 else start
