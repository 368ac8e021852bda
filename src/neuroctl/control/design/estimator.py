"""The Kalman filter of a controller that runs its model."""

from functools import lru_cache

import numpy as np

from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.kalman import KalmanFilter, kalman_gain
from neuroctl.control.laws.shell import RATE
from neuroctl.runtime.arrays import Floats

_ON_OUTPUTS = 0.1, 0.3  # The share that acts on each output, with only loads and with only drift.


@lru_cache(maxsize=1)
def _disturbances(analysis: PlantAnalysis) -> tuple[Floats, Floats]:
    """Covariances of disturbances and process noise that move the outputs by their spans.

    They act mostly as the moves do, which is how loads and gain errors act, and partly on
    each output: as far as the noise model found drift rather than loads, and at least so far
    that every reading can be explained.
    """
    n = analysis.rec.states
    ways = np.hstack(
        [analysis.linear.slopes[:, :, analysis.moves].sum(0), np.eye(n)[:, analysis.measured]]
    )
    drifting = [n.upset / (n.upset + n.load * analysis.response) for n in analysis.noise_models]
    shares = np.append(
        np.ones(analysis.n_mv),
        np.interp(drifting or np.zeros(len(analysis.measured)), [0, 1], _ON_OUTPUTS),
    )
    samples = min(2 * (analysis.rise - analysis.delay) + n, len(analysis.steps))
    held = (
        analysis.linear.respond(ways[None], samples)[:, analysis.measured] / analysis.span[:, None]
    )
    covariances = []
    for response in held, np.diff(held, axis=0, prepend=0.0):
        size = np.abs(response).max(axis=(0, 1))
        scaled = ways * shares / np.where(size > 1e-12, size, np.inf)
        covariances.append(scaled @ scaled.T)
    return covariances[0], covariances[1]


def usual_speed(analysis: PlantAnalysis) -> float:
    """The speed at which a load is estimated about as fast as the closed loop follows."""
    time = max(analysis.closed_loops.min(), 1.0)
    samples = (
        min(2 * (analysis.rise - analysis.delay) + analysis.rec.states, len(analysis.steps))
        + analysis.delay
    )
    steps = np.abs(
        analysis.steps_at(analysis.centre, max(samples, int(analysis.response)))[
            :, 0, analysis.main[0]
        ]
    )
    return float(steps[:samples].max() / (steps[: int(analysis.response)].max() + 1e-300) / time)


def estimator(analysis: PlantAnalysis, speed: float, process_noise: float = 0.0) -> KalmanFilter:
    """A Kalman filter for disturbances whose effect wanders by `speed` noise deviations in a
    sample, with `process_noise` of that share. A speed of 0 leaves the model uncorrected.
    """
    size = speed * np.mean(analysis.noise / analysis.span)
    disturbance, process = (size**2 * covariance for covariance in _disturbances(analysis))
    gain = np.zeros((analysis.linear.lags + 1, analysis.rec.states, len(analysis.measured)))
    if speed:
        gain = kalman_gain(
            analysis.linear,
            analysis.measured,
            analysis.noise,
            disturbance,
            process_noise**2 * process,
        )
    known = (
        analysis.channels.logged is not None or np.isfinite(analysis.channels.limits[:RATE]).all()
    )
    restart_gap = analysis.user_span * (2.0 if known else 1e9)
    return KalmanFilter(analysis.rec, gain, restart_gap, analysis.centre[: analysis.rec.states])
