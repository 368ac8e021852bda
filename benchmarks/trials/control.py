"""From a noisy log to control of the true plant, against the best PID for that plant.

The default predictive controller sees only the log. The PID's gains, derivative filter and
derivative kick are searched on the true plant, for the least IAE on the very run that is scored.
The *plain* PID is the textbook's three gains on the error, searched in the same way.
IAE is that of the true outputs, without the noise on the readings.

For a single loop, the *floor* is the IAE if each step went at full input until the output arrived,
and the error then vanished, as did the load's. It shows how much room the input limits leave.

The *small* trials run the same controller through steps and a load of a fifth of the size, around
the middle of the range, where the actuators have room. The PID is searched again for them. The
approach to the middle is not scored.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import gmean

import neuroctl as nc
from neuroctl.control.pid import Gains
from neuroctl.runtime.summary import Table
from neuroctl.workflows.demo import experiment

PLANTS = (
    "robot-arm",
    "magnet",
    "cstr",
    "exothermic-cstr",
    "dead-time-tank",
    "quadruple-tank",
    "quadruple-tank-inverse",
    "tclab",
)


def trial(entry: nc.plants.BuiltIn, controller: nc.Controller) -> nc.LoopResult:
    return nc.closed_loop(entry.trial(random_state=4), controller, entry.reference())


@cache
def _noise(entry: nc.plants.BuiltIn) -> np.ndarray:
    still = np.tile(entry().reset()[0], (len(entry.reference()), 1))
    return entry.trial(random_state=4).simulate(still) - entry.trial(noise=0).simulate(still)


def iae(entry: nc.plants.BuiltIn, result: nc.LoopResult, skip: int = 0) -> float:
    return float(np.abs(result.r - result.y + _noise(entry))[skip:].sum() * result.dt)


def floor(entry: nc.plants.BuiltIn, result: nc.LoopResult) -> float:
    """Each step starts from where `result` had brought the plant, which is nearly at rest."""
    r, total = result.r, 0.0
    for start in np.flatnonzero(np.diff(r)) + 1:
        way, best = np.sign(r[start] - r[start - 1]), np.inf
        for limit in entry.limits:
            u = np.concatenate([result.u[:start], np.full(entry.dwell, limit)])
            short = way * (r[start] - entry().simulate(u)[start:])
            best = min(best, short[np.minimum.accumulate(short) > 0].sum())
        total += best * result.dt
    return float(total)


def best_pid(entry: nc.plants.BuiltIn, start: nc.PID, plain: bool = False, skip: int = 0) -> nc.PID:
    """Two rounds of the simplex method, from gains that were tuned on the model."""
    tuned, loops = start.settings, len(start.outputs)

    def pid(x: np.ndarray) -> nc.PID:
        gains = tuned.gains * np.exp(x[: 3 * loops]).reshape(-1, 3)
        if plain:
            return nc.PID.of(start.channels, Gains(gains, tuned.pairs, np.zeros(loops), 1.0))
        smoothing = np.clip(tuned.smoothing + 0.3 * x[3 * loops : -1], 0, 0.99)
        return nc.PID.of(start.channels, Gains(gains, tuned.pairs, smoothing, 0.5 * x[-1]))

    x = np.zeros(3 * loops if plain else 4 * loops + 1)
    for size in (0.8, -0.4):
        simplex = np.vstack([x, x + size * np.eye(x.size)])
        options = {"initial_simplex": simplex, "maxfev": 20 * x.size, "adaptive": True}
        x = minimize(
            lambda x: iae(entry, trial(entry, pid(x)), skip),
            x,
            method="Nelder-Mead",
            options=options,
        ).x
    return pid(x)


def swing(entry: nc.plants.BuiltIn, controller: nc.Controller, gain: float) -> float:
    """With no noise, the most that an output still moves long after a step, in % of the range."""
    levels, hold = np.array(entry.setpoints, dtype=float), 4 * entry.dwell
    y = nc.closed_loop(entry(gain=gain), controller, np.repeat(levels, hold, axis=0)).y
    tails = y.reshape(len(levels), hold, -1)[:, -entry.dwell :]
    return float(100 * (np.ptp(tails, axis=1) / np.ptp(levels, axis=0)).max())


def small_steps(entry: nc.plants.BuiltIn, controller: nc.Controller, start: nc.PID) -> list[float]:
    """The IAE and the best PID's, their ratio, and the ratio of the movements."""
    middle = np.mean(entry.setpoints, axis=0)
    levels = middle, middle, *(middle + (np.array(entry.setpoints) - middle) / 5)
    small = replace(entry, setpoints=levels, load=np.divide(entry.load, 5))
    skip = entry.dwell // 4 + 2 * entry.dwell
    results = [trial(small, c) for c in (controller, best_pid(small, start, skip=skip))]
    ours, theirs = (iae(small, result, skip) for result in results)
    moves = [np.abs(np.diff(result.u[skip - 1 :], axis=0)).sum() for result in results]
    return [ours, theirs, ours / theirs, float(moves[0] / moves[1])]


def run(data: Path | None = None) -> list[Table]:
    rows, small = [], []
    for name in PLANTS:
        entry = nc.plants.named(name)
        model = nc.identify(experiment(entry))
        controller = nc.design(model, limits=entry.limits)
        start = nc.design(model, "pid", limits=entry.limits)
        ours, theirs = trial(entry, controller), trial(entry, best_pid(entry, start))
        plain = iae(entry, trial(entry, best_pid(entry, start, plain=True)))
        errors = [iae(entry, result) for result in (ours, theirs)]
        least = floor(entry, ours) / errors[1] if ours.r.ndim == 1 else None
        movement = float(np.sum(ours.movement) / np.sum(theirs.movement))
        worst = max(swing(entry, controller, gain) for gain in (0.7, 1.3))
        rows.append(
            [name, *errors, errors[0] / errors[1], least, errors[0] / plain, movement, worst]
        )
        small.append([name, *small_steps(entry, controller, start)])
    means = (float(gmean([row[i] for row in small])) for i in (3, 4))
    small.append(["geometric mean", None, None, *means])
    ratio, plain, movement = (float(gmean([row[i] for row in rows])) for i in (3, 5, 6))
    rows.append(["geometric mean", None, None, ratio, None, plain, movement, None])
    columns = ["plant", "IAE", "PID's IAE", "IAE ratio", "floor ratio", "to plain PID"]
    title = "Default predictive control against the best PID, on the true plant"
    return [
        Table(title, [*columns, "movement ratio", "last swing at gain ±30 %, % of range"], rows),
        Table("The same with small steps", [*columns[:4], "movement ratio"], small),
    ]
