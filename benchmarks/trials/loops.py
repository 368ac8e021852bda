"""`design` with no options on models of random logs, judged on the true plant beside a textbook PI.

The test is four set-point steps and then a load step, with the log's noise, within limits of three
times the logged moves. The PI is Skogestad's from the true parameters, with anti-windup; on plants
that ring or are coupled, it is the best PI with Ms at most 1.6.
"""

import itertools
from dataclasses import dataclass

import numpy as np

import neuroctl as nc
from benchmarks.trials.plants import Plant, Trial

LIMIT, LOAD, MS = 3.0, 0.15, 1.6
LEVELS = 0.0, 0.3, -0.1, 0.4, 0.15, 0.15
W = np.geomspace(1e-4, np.pi, 600)


def response(plant: Plant, position: float = 0.0) -> np.ndarray:
    """(frequencies, outputs, inputs) of the true plant with its hold, at this valve position."""
    s = 1j * W[:, None, None]
    stages = (plant.lag * s + plant.leak) * (plant.second_lag * s + 1) + plant.ringing
    gain = plant.gain * (1 + plant.ringing) * np.exp(plant.curve * position)
    return gain * (plant.lead * s + 1) * np.exp(-(plant.dead_time + 0.5) * s) / stages


def peak(plant: np.ndarray, law: np.ndarray) -> float:
    """The Ms of loops on the diagonal, whose `law` is (frequencies, loops)."""
    sensitivity = np.linalg.inv(np.eye(law.shape[1]) + plant * law[:, None])
    return float(np.abs(np.einsum("fii->fi", sensitivity)).max())


def pid_response(kp, ki, kd=0.0, smoothing=0.0) -> np.ndarray:
    change = 1 - np.exp(-1j * W)[:, None]
    return kp + ki / change + kd * (1 - smoothing) * change / (1 - smoothing * (1 - change))


class PositionalPID:
    """In the plant's own units. The integral stops while the move is beyond a limit."""

    def __init__(self, kp, ki, kd=0.0, smoothing=0.0):
        self.gains, self.smoothing = (kp, ki, kd), smoothing
        self.integral = self.slope = self.last = 0.0

    def __call__(self, r, y):
        (kp, ki, kd), error = self.gains, r - y
        self.slope += (1 - self.smoothing) * (self.last - y - self.slope)
        self.last, move = y, kp * error + self.integral + ki * error + kd * self.slope
        self.integral += ki * error * (np.abs(move) < LIMIT)
        return np.clip(move, -LIMIT, LIMIT)


@dataclass(frozen=True)
class Score:
    iae: float
    load_iae: float
    travel: float
    settled: bool


class LoopTest:
    def __init__(self, case: Trial, size: float = 1.0):
        self.case, plant = case, case.plant
        self.time = 2 * np.diag(plant.delay + 1).max() + plant.lag.max() / 8 * (plant.leak > 0)
        self.dwell = int(max(12 * self.time, plant.settling * (plant.leak > 0)))
        self.unit = size * (1.0 if plant.leak > 0 else 2 * self.time / plant.lag.item())
        levels = [np.roll(LEVELS[1:5], i) for i in range(plant.size)]
        levels = np.column_stack([[0, *own, own[-1]] for own in levels])
        self.r = self.unit * levels.repeat([5] + [self.dwell] * 5, axis=0)
        self.load = LOAD * (np.arange(len(self.r)) >= len(self.r) - self.dwell)[:, None]
        self.noise = case.noise * np.random.default_rng(0).normal(size=self.r.shape)

    def score(self, law) -> Score:
        """`law(r, y)` gives the moves."""
        step, y, u = (
            self.case.plant.stepper(len(self.r)),
            np.zeros(self.r.shape),
            np.zeros(self.r.shape),
        )
        for k in range(len(self.r) - 1):
            u[k] = law(self.r[k], y[k] + self.noise[k])
            y[k + 1] = step(u[k], self.load[k])
        errors, plant = np.abs(self.r - y).sum(axis=1), self.case.plant
        late = errors[5:].reshape(5, -1)[:, -self.dwell // 5 :].mean(axis=1).max() / plant.size
        allowed = (
            0.05 * self.unit + 2 * self.case.noise + plant.stiction + 3 * plant.friction * self.unit
        )
        travel = np.abs(np.diff(u[:-1], axis=0)).sum()
        return Score(errors.sum(), errors[-self.dwell :].sum(), travel, bool(late < allowed))

    def peer(self) -> Score:
        plant = self.case.plant
        kp, ki = plant.pi(1.0).T
        if plant.leak == 0:
            ki = 2 * ki
        if not plant.ringing and plant.size == 1:
            return self.score(PositionalPID(kp, ki))
        true, scores = response(plant), []
        for factor in np.geomspace(0.02, 3, 8) if plant.ringing else np.geomspace(0.3, 1.5, 5):
            pairs = [
                (factor * kp, reset * ki)
                for reset in np.geomspace(0.05, 20 if plant.ringing else 3, 30)
            ]
            if allowed := list(
                itertools.takewhile(lambda g: peak(true, pid_response(*g)) <= MS, pairs)
            ):
                scores.append(self.score(PositionalPID(*allowed[-1])))
        return min(scores, key=lambda score: score.iae)

    def design(self, model, kind, **options):
        case = self.case
        limits = 50 - LIMIT * case.u_unit, 50 + LIMIT * case.u_unit
        return nc.design(model, kind, limits, manipulated=list(range(case.plant.size)), **options)

    def ours(self, controller) -> Score:
        case = self.case
        inputs = np.where(np.arange(case.u.shape[1]) < case.plant.size, 50.0, case.u.mean(axis=0))
        controller.reset(inputs, np.full(case.plant.size, case.y_unit * case.level))

        def law(r, y):
            move = controller.step(case.y_unit * (case.level + r), case.y_unit * (case.level + y))
            self.statuses.append(controller.status)
            return (move - 50) / case.u_unit

        self.statuses = []
        return self.score(law)
