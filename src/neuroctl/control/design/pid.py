"""Pairing loops, and optimising fixed PID gains on a model."""

import itertools
from typing import Any

import numpy as np

from neuroctl.control.controller import bind
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.scenarios import Scenarios, Simulation, present
from neuroctl.control.laws.pid import GAINS, SMOOTHING, Loops, pid_step
from neuroctl.control.laws.shell import Shell
from neuroctl.control.pid import PID, Gains
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import leaf


@leaf
def _play(simulation: Simulation, shell: Shell, loops: Loops) -> None:
    for _ in range(len(simulation.r)):
        present(simulation, shell)
        pid_step(shell, loops)


def pair(analysis: PlantAnalysis, kind: str) -> Ints:
    """An input for each output, such that the relative gains are positive and nearest to 1."""
    from scipy.optimize import linear_sum_assignment

    channels = analysis.channels
    if len(channels.manipulated) < len(channels.controlled):
        raise InputError(
            f"{kind} control needs an input for each of {list(channels.controlled)}, and has only "
            f'{list(channels.manipulated)}. Pick fewer with controlled=, or use kind="predictive".'
        )
    spans = analysis.span[: len(channels.controlled), None]
    gains = analysis.gains(analysis.centre) * analysis.reach / spans
    relative = gains * np.linalg.pinv(gains).T
    pairs = linear_sum_assignment(np.abs(np.log(relative.clip(min=1e-12))))[1]
    for output, mv in enumerate(pairs):
        analysis.require_one_sign(kind, output, mv)
    if np.linalg.matrix_rank(gains, rtol=1e-6) < len(gains):
        raise InputError(
            f"{kind} control cannot work here: the inputs do not move the outputs independently. "
            'Pick fewer with controlled=, or use kind="predictive".'
        )
    return np.asarray(pairs, dtype=np.int64)


def tune_gains(scenarios: Scenarios, kind: str) -> Gains:
    """The gains with the best score: a coarse grid, and then the simplex method in logarithms."""
    from scipy.optimize import minimize

    analysis, pairs = scenarios.analysis, pair(scenarios.analysis, kind)
    scale, loops = analysis.rec.scaling.scale, np.arange(pairs.size)
    size = np.abs(analysis.steps[: analysis.rise, loops, pairs]).max(axis=0).clip(min=1e-12)
    sign = np.where(analysis.gains(analysis.centre)[loops, pairs] < 0, -1.0, 1.0)
    unit = sign / size * scale[analysis.moves][pairs] / scale[analysis.controlled]
    pid = PID.of(analysis.channels, Gains(np.zeros((pairs.size, 3)), pairs, np.zeros(pairs.size)))
    play = bind(_play, scenarios.simulation, pid.shell, pid.law)

    def unpack(logs: Floats) -> tuple[Floats, Floats]:
        """From each loop's kp, integral time, derivative time and filter time."""
        kp, ti, td, tf = np.exp(logs.clip(-12, 12).reshape(-1, 4)).T
        gains = np.column_stack([kp, kp / ti.clip(max=8 * analysis.rise), kp * td])
        return gains * unit[:, None], 1 - 1 / (1 + tf.clip(max=analysis.rise))

    def score(logs: Any, ceiling: float = np.inf) -> float:
        pid.law.memory[:, GAINS : GAINS + 3], pid.law.tuning[:, SMOOTHING] = unpack(logs)
        return scenarios.score(pid, play, ceiling)

    rise, best, start = analysis.rise, np.inf, np.zeros(4 * pairs.size)
    grid = (0.03, 0.1, 0.3, 1, 3, 10, 30), (0.3 * rise, rise, 4 * rise), (0.03 * rise, 0.2 * rise)
    for kp, ti, td in itertools.product(*grid):
        logs = np.tile(np.log([kp, ti, td, 0.3 * td]), pairs.size)
        if (value := score(logs, best)) < best:
            best, start = value, logs
    for size in (0.7, 0.3):
        simplex = np.vstack([start, start + size * np.eye(start.size)])
        options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": 1e-3 * best}
        options |= {"maxfev": 40 * start.size, "adaptive": True}
        start = minimize(score, start, method="Nelder-Mead", options=options).x
    gains, smoothing = unpack(start)
    return Gains(gains, pairs, smoothing)
