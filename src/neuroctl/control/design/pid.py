"""Optimising fixed PID gains on a model."""

import itertools
from typing import Any

import numpy as np

from neuroctl.control.controller import bind
from neuroctl.control.design.scenarios import Scenarios, Simulation, present
from neuroctl.control.laws.pid import GAINS, SMOOTHING, Loops, pid_step
from neuroctl.control.laws.shell import Shell
from neuroctl.control.pid import PID, Gains
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.jit import leaf


@leaf
def _play(simulation: Simulation, shell: Shell, loops: Loops) -> None:
    for _ in range(len(simulation.r)):
        present(simulation, shell)
        pid_step(shell, loops)


def tune_gains(scenarios: Scenarios, kind: str) -> Gains:
    """The gains with the best score: a coarse grid, and then the simplex method in logarithms."""
    from scipy.optimize import minimize

    analysis, pairs = scenarios.analysis, scenarios.analysis.pair(kind)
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
        return scenarios.score_in_place(pid, play, ceiling)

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
