"""Pairing loops, and optimising fixed PID gains on a model."""

import itertools
from typing import Any

import numpy as np

from neuroctl.control.controller import bind
from neuroctl.control.design.analysis import Survey
from neuroctl.control.design.scenarios import Stage, Trial, present
from neuroctl.control.laws.pid import GAINS, SMOOTHING, Loops, pid_step
from neuroctl.control.laws.shell import Shell
from neuroctl.control.pid import PID, Gains
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.jit import leaf


@leaf
def _play(stage: Stage, shell: Shell, loops: Loops) -> None:
    for _ in range(len(stage.r)):
        present(stage, shell)
        pid_step(shell, loops)


def pair(survey: Survey, kind: str) -> Ints:
    """An input for each output, such that the relative gains are positive and nearest to 1."""
    from scipy.optimize import linear_sum_assignment

    wiring = survey.wiring
    if len(wiring.moved) < len(wiring.controlled):
        raise InputError(
            f"{kind} control needs an input for each of {list(wiring.controlled)}, and has only "
            f'{list(wiring.moved)}. Pick fewer with controlled=, or use kind="predictive".'
        )
    gains = survey.gains(survey.centre) * survey.reach / survey.span[: len(wiring.controlled), None]
    relative = gains * np.linalg.pinv(gains).T
    pairs = linear_sum_assignment(np.abs(np.log(relative.clip(min=1e-12))))[1]
    for output, moved in enumerate(pairs):
        survey.require_one_sign(kind, output, moved)
    if np.linalg.matrix_rank(gains, rtol=1e-6) < len(gains):
        raise InputError(
            f"{kind} control cannot work here: the inputs do not move the outputs independently. "
            'Pick fewer with controlled=, or use kind="predictive".'
        )
    return np.asarray(pairs, dtype=np.int64)


def tune_gains(trial: Trial, kind: str) -> Gains:
    """The gains with the best score: a coarse grid, and then the simplex method in logarithms."""
    from scipy.optimize import minimize

    survey, pairs = trial.survey, pair(trial.survey, kind)
    scale, loops = survey.rec.scaling.scale, np.arange(pairs.size)
    size = np.abs(survey.steps[: survey.rise, loops, pairs]).max(axis=0).clip(min=1e-12)
    sign = np.where(survey.gains(survey.centre)[loops, pairs] < 0, -1.0, 1.0)
    unit = sign / size * scale[survey.moves][pairs] / scale[survey.controlled]
    pid = PID.of(survey.wiring, Gains(np.zeros((pairs.size, 3)), pairs, np.zeros(pairs.size)))
    play = bind(_play, trial.stage, pid.shell, pid.law)

    def unpack(logs: Floats) -> tuple[Floats, Floats]:
        """From each loop's kp, integral time, derivative time and filter time."""
        kp, ti, td, tf = np.exp(logs.clip(-12, 12).reshape(-1, 4)).T
        gains = np.column_stack([kp, kp / ti.clip(max=8 * survey.rise), kp * td])
        return gains * unit[:, None], 1 - 1 / (1 + tf.clip(max=survey.rise))

    def score(logs: Any, ceiling: float = np.inf) -> float:
        pid.law.memory[:, GAINS : GAINS + 3], pid.law.tuning[:, SMOOTHING] = unpack(logs)
        return trial.score(pid, play, ceiling)

    rise, best, start = survey.rise, np.inf, np.zeros(4 * pairs.size)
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
