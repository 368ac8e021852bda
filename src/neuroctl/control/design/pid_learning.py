"""Setting up the adaptive PIDs: around the tuned gains, or with the textbook's values."""

from dataclasses import replace

import numpy as np

from neuroctl.control.design.pid import best_gains, tune_gains
from neuroctl.control.design.scenarios import Scenarios
from neuroctl.control.design.simulation import run
from neuroctl.control.design.trial import tour
from neuroctl.control.pid import PID, RBF_UNITS, Gains, Learning, gain_network
from neuroctl.network.starts import small_uniform
from neuroctl.runtime.arrays import Floats, Ints

_RANGE = 5.0
_RATES = {"neuron-pid": 0.3, "bp-pid": 0.05, "rbf-pid": 0.3}
_LONGEST_ECHO = 256
_POINTS = 4096
_WIDTH = 2.5
# On eight steady plants, the slight bias of learning stayed within this dead zone at this leak.
_LEAK, _DEAD_ZONE = 0.4, 0.3
_SPACING = 4.0  # Response times, in which a step's transient has all but ended.


def adaptive_gains(scenarios: Scenarios, kind: str, learning: float) -> Gains:
    """Start at the best three gains, and stay within a factor of five of them."""
    tuned, analysis = best_gains(scenarios, kind)[-1][0], scenarios.analysis
    loops, gains = tuned.pairs.size, tuned.gains
    echo = _echo(scenarios, tuned)
    scaling = _scaling(scenarios, tuned.pairs)
    quiet = np.maximum(6 * analysis.user_noise[:loops], 0.02 * scaling[:, 1])
    balances = [_balance(own) for own in echo]
    weights, sensitivity = _identifiers(scenarios, tuned, scaling)
    if kind == "neuron-pid":
        level = np.abs(gains).sum(axis=1, keepdims=True)
        weights = np.hstack([gains / level, level])
    elif kind == "bp-pid":
        network = small_uniform(gain_network(), scenarios.rng)
        network.layers[-1].weights[:] = 0.0
        network.layers[-1].bias[:] = -0.5 * np.log(_RANGE - 1)
        weights = np.tile(network.weights, (loops, 1))
    rate = learning * _RATES[kind]
    settings = Learning(
        kind,
        False,
        gains / _RANGE,
        gains * _RANGE,
        np.full((loops, 3), rate),
        rate,
        0.0,
        sensitivity,
        scaling,
        quiet,
        np.array([duration for duration, _ in balances]),
        np.array([balance for _, balance in balances]),
        echo,
        weights,
        analysis.lag,
        _LEAK,
        _DEAD_ZONE,
        int(_SPACING * analysis.response),
    )
    return replace(tuned, learning=settings)


def textbook_gains(scenarios: Scenarios, kind: str, learning: float) -> Gains:
    """The values in Liu Jinkun's *Advanced PID Control and MATLAB Simulation*.

    They suit signals of about unit size. The model gives only the pairing, the sign of each
    loop's gain and the RBF identifier's start.
    """
    analysis, pairs = scenarios.analysis, scenarios.analysis.pair(kind)
    loops, momentum = pairs.size, 0.0
    sign = np.sign(analysis.gains(analysis.centre)[np.arange(loops), pairs])[:, None]
    ones, scaling = np.ones((loops, 3)), np.tile([0.0, 1.0], (loops, 2))
    sensitivity, least, most = sign[:, 0], 0 * ones, sign * ones
    if kind == "neuron-pid":
        gains, rates, least = 0.04 * most, ones * [0.35, 0.40, 0.40], -most
        weights = np.hstack([0.1 * ones, 0.12 * sign])
    elif kind == "bp-pid":
        network = small_uniform(gain_network(), scenarios.rng)
        gains, rates, momentum = 0.5 * most, 0.25 * ones, 0.05
        weights = np.tile(network.weights, (loops, 1))
    else:
        tuned, scaling = tune_gains(scenarios, kind), _scaling(scenarios, pairs)
        weights, slope = _identifiers(scenarios, tuned, scaling)
        gains, most = most * [0.03, 0.01, 0.03], 10 * most
        rates = 0.2 * np.abs(slope)[:, None] * ones
        sensitivity = slope
    unused = np.zeros(loops), np.ones(loops), 0 * ones, np.zeros((loops, 3, 0))
    bounded = kind, True, least, most, learning * rates, 0.0, momentum, sensitivity, scaling
    return Gains(
        gains, pairs, np.zeros(loops), 1.0, Learning(*bounded, *unused, weights, analysis.lag)
    )


def _scaling(scenarios: Scenarios, pairs: Ints) -> Floats:
    analysis = scenarios.analysis
    centre = analysis.rec.scaling.undo(analysis.centre)
    y = centre[analysis.controlled], analysis.user_span[: pairs.size] / 2
    return np.column_stack([*y, centre[analysis.moves][pairs], analysis.user_reach[pairs] / 2])


def _echo(scenarios: Scenarios, tuned: Gains) -> Floats:
    """Each term's part of the closed loop's impulse response, by FFT on a circle outside z = 1."""
    analysis, scale = scenarios.analysis, scenarios.analysis.rec.scaling.scale
    radius = 1 + 10 / _POINTS
    lags = np.arange(1, min(analysis.dwell, _LONGEST_ECHO + analysis.lag) + 1)
    z = radius * np.exp(2j * np.pi * np.fft.rfftfreq(_POINTS))
    plant = analysis.linear.transfer(z)[:, analysis.controlled][:, :, tuned.pairs]
    plant = plant * scale[analysis.controlled, None] / scale[analysis.moves][tuned.pairs]
    change, smoothing = (1 - 1 / z)[:, None], tuned.smoothing
    derivative = change * (1 - smoothing) / (1 - smoothing / z[:, None])
    terms = np.stack(np.broadcast_arrays(1.0, 1 / change, derivative), axis=2) * tuned.gains
    around = np.linalg.solve(np.eye(len(smoothing)) + plant * terms.sum(axis=2)[:, None], plant)
    pulses = np.fft.irfft(np.einsum("zjj->zj", around)[:, :, None] * terms, axis=0)
    lags = lags[lags < _POINTS]
    return np.asarray(pulses[lags].transpose(1, 2, 0) * radius**lags)


def _balance(echo: Floats) -> tuple[float, Floats]:
    """The duration and the balance at which the tuned loop's set-point step teaches nothing."""
    errors = 1 - np.cumsum([0.0, *echo[:2].sum(axis=0)])
    heard = np.array([np.convolve(errors, term)[: term.size] for term in echo])
    duration = float(errors @ errors)
    return duration, heard @ errors[1:] / duration


def _identifiers(scenarios: Scenarios, tuned: Gains, scaling: Floats) -> tuple[Floats, Floats]:
    """RBF identifiers with a unit at each corner of a cube, fitted to the tuned loops' run."""
    analysis = scenarios.analysis
    simulation, delay = run(tour(analysis), PID.of(analysis.channels, tuned)), analysis.lag
    centres = 1.5 - 3.0 * (np.arange(RBF_UNITS)[:, None] >> np.arange(3) & 1)
    weights, slopes = [], []
    for j, (y_centre, y_scale, u_centre, u_scale) in enumerate(scaling):
        noise = analysis.user_noise[j] * scenarios.rng.normal(size=len(simulation.r))
        readings = simulation.outputs[:, j] + noise
        y = np.nan_to_num((readings - y_centre) / y_scale).clip(-9, 9)
        u = (simulation.moves[:, tuned.pairs[j]] - u_centre) / u_scale
        k = np.arange(delay + 2, len(y))
        offsets = centres - np.column_stack([u[k - delay], y[k - 1], y[k - 2]])[:, None]
        h = np.exp(-0.5 * (offsets**2).sum(axis=2) / _WIDTH**2)
        w = np.linalg.solve(h.T @ h + 1e-6 * len(h) * np.eye(RBF_UNITS), h.T @ y[k])
        slope = np.mean(h * offsets[:, :, 0] @ w) / _WIDTH**2 * y_scale / u_scale
        weights.append(np.column_stack([w, np.full(RBF_UNITS, _WIDTH), centres]).ravel())
        slopes.append(np.copysign(max(abs(slope), 1e-12), tuned.gains[j, 0]))
    return np.array(weights), np.array(slopes)
