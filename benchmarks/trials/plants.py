"""Random plants with known truth, and the logs that such plants supply. Time is in samples.

`trial(seed)` is the same for the same seed. It shares no code with the product.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

PLANTS = [
    "self-regulating",
    "ringing",
    "inverse response",
    "long dead time",
    "integrating",
    "unstable",
    "friction",
    "stiction",
    "nonlinear",
    "coupled",
]
LOGS = ["bumps", "history", "experiment", "constant set-point", "faint bump"]
UNINFORMATIVE = LOGS[3:]
SUBSTEPS = 10


@dataclass(frozen=True)
class Plant:
    """gain (lead s + 1) exp(-dead_time s) / ((lag s + leak)(second_lag s + 1)) for each pair.

    `leak` is 1, 0 or -1. With `ringing`, the second stage is fed back to the first. The valve
    sticks within `stiction` and is equal-percentage by `curve`. `friction` acts on the speed.
    """

    kind: str
    gain: np.ndarray
    lag: np.ndarray
    second_lag: np.ndarray
    dead_time: np.ndarray
    lead: float = 0.0
    leak: float = 1.0
    ringing: float = 0.0
    stiction: float = 0.0
    curve: float = 0.0
    friction: float = 0.0

    @property
    def size(self):
        return len(self.gain)

    @property
    def settling(self):
        slow = self.lag.max() * (3 + 3 * (self.ringing > 0)) if self.leak > 0 else 0
        return int(slow + (1 if self.leak > 0 else 12) * (self.delay.max() + 1))

    @property
    def delay(self):
        return self.dead_time + self.second_lag - self.lead

    def run(self, drive, load=None, upset=None, pi=None):
        """Inputs and readings. `drive` is the input or, under the gains `pi`, the set-point."""
        zeros = np.zeros(drive.shape)
        signals = drive, zeros if load is None else load, zeros if upset is None else upset
        return _run(*signals, np.zeros((0, 2)) if pi is None else pi, self._terms)

    @property
    def _terms(self):
        pairs = np.array([self.gain, self.lag, self.second_lag, self.dead_time], dtype=float)
        own = self.lead, self.leak, self.ringing, self.stiction, self.curve, self.friction
        return pairs, np.array(own, dtype=float)

    def stepper(self, rows):
        """A function from the next move and load to the outputs that follow, starting at rest."""
        stages, flow, valve = (
            np.zeros((3, self.size, self.size)),
            np.zeros((rows, self.size)),
            np.zeros(self.size),
        )
        (pairs, own), clock, each = self._terms, iter(range(rows)), np.ones(self.size)

        def step(u, load):
            _advance(next(clock), u * each, load * each, stages, flow, valve, pairs, own)
            return stages[2].sum(axis=1)

        return step

    def steps(self, samples, size=0.5):
        """(samples, outputs, inputs): the mean answer to a step up and one down, for each unit."""
        smooth, moves = replace(self, stiction=0.0), size * np.eye(self.size)
        runs = [[smooth.run(np.tile(s * m, (samples, 1)))[1] for m in moves] for s in (1, -1)]
        return np.moveaxis(np.subtract(*runs), 0, -1) / (2 * size)

    def pi(self, detune):
        """Skogestad's PI for each diagonal loop."""
        gain, lag, delay = (np.diag(v) for v in (self.gain, self.lag, self.delay + 1))
        closed = detune * np.maximum(delay, lag / 8 * (self.leak > 0))
        reset = np.minimum(lag, 4 * (closed + delay)) if self.leak > 0 else 8 * (closed + delay)
        kp = lag / (gain * (closed + delay))
        if self.ringing:
            kp, reset = 0.1 / gain, 0.5 * lag * detune
        return np.column_stack([kp, kp / reset])


@njit(cache=True)
def _advance(k, u, load, stages, flow, valve, pairs, own):
    gain, lag, second, dead = pairs[0], pairs[1], pairs[2], pairs[3]
    lead, leak, ring, stick, curve, friction = own
    fast, slow, out = stages[0], stages[1], stages[2]
    for i in range(u.size):
        if abs(u[i] - valve[i]) >= stick:
            valve[i] = u[i]
        flow[k, i] = (np.expm1(curve * valve[i]) / curve if curve else valve[i]) + load[i]
    for o in range(u.size):
        for i in range(u.size):
            for sub in range(SUBSTEPS):
                when = int(np.floor(k + (sub + 0.5) / SUBSTEPS - dead[o, i]))
                push = (flow[when, i] if when >= 0 else 0.0) * (1 + ring) - ring * slow[o, i]
                before = fast[o, i]
                push -= (
                    friction * np.sign(before) if before else min(max(push, -friction), friction)
                )
                fast[o, i] += (push - before) * -np.expm1(-1 / SUBSTEPS / second[o, i])
                if friction and before * fast[o, i] < 0:
                    fast[o, i] = 0.0
                rate = (fast[o, i] - leak * slow[o, i]) / lag[o, i]
                slow[o, i] += rate / SUBSTEPS
                out[o, i] = gain[o, i] * (slow[o, i] + lead * rate)


@njit(cache=True)
def _run(drive, load, upset, pi, terms):
    rows, size = drive.shape
    u, y, flow = drive.copy(), np.zeros((rows, size)), np.zeros((rows, size))
    stages, valve, integral = np.zeros((3, size, size)), np.zeros(size), np.zeros(size)
    for k in range(rows):
        for i in range(size):
            y[k, i] = stages[2, i].sum() + upset[k, i]
            if len(pi):
                integral[i] += pi[i, 1] * (drive[k, i] - y[k, i])
                u[k, i] = pi[i, 0] * (drive[k, i] - y[k, i]) + integral[i]
        _advance(k, u[k], load[k], stages, flow, valve, terms[0], terms[1])
    return u, y


def _between(rng, low, high, shape=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), shape))


def random_plant(kind, rng):
    size = rng.integers(2, 5) if kind == "coupled" else 1
    shape, base = (size, size), _between(rng, 6, 60)
    lag = base * _between(rng, 0.6, 1.6, shape)
    gain = rng.choice([-1, 1], shape) * np.where(
        np.eye(size), 1, rng.uniform(0.1, 0.8, shape) / size
    )
    second = lag * np.where(rng.random(shape) < 0.3, 1e-4, rng.uniform(0.03, 0.3, shape))
    plant = Plant(kind, gain, lag, second, lag * rng.uniform(0, 0.5, shape))
    short = {"dead_time": rng.uniform(0, 6, shape), "second_lag": rng.uniform(0.1, 3, shape)}
    changes = {
        "ringing": {"second_lag": lag, "ringing": rng.uniform(2, 12)},
        "inverse response": {"second_lag": 0.3 * lag, "lead": -rng.uniform(0.2, 0.8) * lag.item(0)},
        "long dead time": {"dead_time": lag * rng.uniform(1.5, 5)},
        "integrating": short | {"leak": 0.0},
        "unstable": short | {"leak": -1.0, "lag": rng.uniform(60, 150, shape)},
        "friction": short | {"leak": 0.0, "friction": rng.uniform(0.01, 0.08)},
        "stiction": {"stiction": rng.uniform(0.02, 0.15)},
        "nonlinear": {"curve": rng.choice([-1, 1]) * rng.uniform(0.5, 1.0)},
    }
    return replace(plant, **changes.get(kind, {}))


@dataclass(frozen=True)
class Trial:
    """`u`, `y` and `r` are in the user's units, which are `u_unit` and `y_unit` of the plant's.

    Any further columns of `u` are idle. `fresh` is another input, with the readings it gives.
    The outputs rest at `level`, and have this `noise`, in the plant's units.
    """

    plant: Plant
    log: str
    spoilers: list[str]
    u: np.ndarray
    y: np.ndarray
    r: np.ndarray | None
    u_unit: float
    y_unit: float
    fresh: tuple[np.ndarray, np.ndarray]
    level: float
    noise: float

    @property
    def informative(self):
        return self.log not in UNINFORMATIVE


def _staircase(rng, rows, holds):
    ends = np.cumsum(rng.integers(*holds, rows))
    return rng.uniform(-1, 1, rows)[np.searchsorted(ends, np.arange(rows), side="right")]


def _moves(rng, rows, count, place, size):
    """Steps between levels at least 0.5 apart. The `place` of a signal staggers them."""
    levels = np.cumsum([0, *(rng.uniform(0.5, 1, count) * np.resize([1, -1, -1, 1], count))])
    times = (np.arange(count) + 0.15 + (place + rng.uniform(0, 0.3, count)) / size) / (count + 0.3)
    return rng.choice([-1, 1]) * levels[np.searchsorted(times * rows, np.arange(rows))].clip(-1, 1)


def _drive(plant, log, rng):
    size, settling = plant.size, plant.settling
    if log in ("bumps", "faint bump"):
        count = rng.integers(1, 5) if log == "bumps" else 1
        rows = max(int((count + 0.3) * size * settling * rng.uniform(1.1, 2)), 100)
    else:
        count = rng.integers(3, 7)
        rows = int(np.clip(size * settling * _between(rng, 15, 80), 300, 20_000))
    if log == "experiment":
        holds = max(settling // 6, 2), max(settling, 8)
        return np.column_stack([_staircase(rng, rows, holds) for _ in range(size)])
    moves = np.column_stack([_moves(rng, rows, count, i, size) for i in range(size)])
    return moves * {"constant set-point": 0.0, "faint bump": 0.01}.get(log, 1.0)


def _dead_band(values, band):
    kept = values.copy()
    for k in range(1, len(kept)):
        kept[k] = np.where(np.abs(kept[k] - kept[k - 1]) < band, kept[k - 1], kept[k])
    return kept


def trial(seed):
    rng = np.random.default_rng([7, seed])
    plant = random_plant(PLANTS[seed % len(PLANTS)], rng)
    log = str(rng.choice(LOGS, p=[0.3, 0.25, 0.2, 0.2, 0.05]))
    drive, noise = _drive(plant, log, rng), _between(rng, 0.003, 0.04)
    names = ["drift", "load", "quantisation", "dead band", "spikes", "idle input"]
    spoilers = [name for name in names if rng.random() < 0.3]
    if log == "constant set-point" and "load" not in spoilers:
        spoilers.append("load")
    drift, load = rng.uniform(0.03, 0.2), rng.uniform(0.03, 0.15)
    # The plant's unit of output is what a unit step does in the time that matters for control.
    unit = 1.0 if plant.leak > 0 else plant.settling / 3 / plant.lag.item()

    def disturbances(rows):
        shape, holds = (rows, plant.size), (2 * plant.settling, 8 * plant.settling)
        wander = rng.normal(size=shape).cumsum(axis=0) * drift / np.sqrt(len(drive))
        loads = np.column_stack([_staircase(rng, rows, holds) for _ in range(plant.size)])
        upset = noise * rng.normal(size=shape) + wander * ("drift" in spoilers)
        return load * (loads - loads[0]) * ("load" in spoilers), unit * upset

    closed = log in ("history", "constant set-point") or plant.leak < 0
    closed |= plant.leak == 0 and log == "experiment" and rng.random() < 0.5
    pi = (
        plant.pi(rng.uniform(1, 1.5) if plant.leak < 0 else rng.uniform(1.5, 4)) if closed else None
    )
    drive = drive * (unit if closed else 1.0) * (0.6 if closed and plant.curve else 1.0)
    u, y = plant.run(drive, *disturbances(len(drive)), pi)
    if "dead band" in spoilers:
        y = _dead_band(y, unit * noise * rng.uniform(1, 2.5))
    if "quantisation" in spoilers:
        step = unit * noise * rng.uniform(1, 3)
        y, u = step * np.round(y / step), np.round(u, 3)
    if "spikes" in spoilers:
        rows = rng.choice(len(y), 1 + len(y) // 500)
        y[rows] += unit * rng.choice([-1, 1], (len(rows), 1)) * rng.uniform(1, 5)
    new = np.column_stack(
        [
            _staircase(rng, 4 * plant.settling, (plant.settling // 2, plant.settling))
            for _ in range(plant.size)
        ]
    )
    new = 0.7 * (new - new[0]).clip(-1, 1)
    fresh = new, plant.run(new, *disturbances(len(new)))[1]
    if "idle input" in spoilers:
        idle = _staircase(rng, len(u), (5, 60)) * rng.integers(2)
        u, fresh = np.column_stack([u, idle]), (np.pad(new, [(0, 0), (0, 1)]), fresh[1])
    u_unit, y_unit, level = _between(rng, 1, 20), _between(rng, 0.01, 100), rng.uniform(0, 30)
    r = y_unit * (level + drive) if closed and rng.random() < 0.5 else None
    fresh = 50 + u_unit * fresh[0], y_unit * (level + fresh[1])
    return Trial(
        plant,
        log,
        spoilers,
        50 + u_unit * u,
        y_unit * (level + y),
        r,
        u_unit,
        y_unit,
        fresh,
        level,
        unit * noise,
    )


def tangent(plant, steps, output, move):
    """The initial slope and effective dead time of a step response of one pair.

    They are those of the chord between two times that the true plant sets: where it has made a
    fifth and a half of its change or, if it never settles, just past its lags and twice that.
    """
    if plant.leak > 0:
        true = plant.steps(2 * plant.settling)[:, output, move] / plant.gain[output, move]
        early, late = np.argmax(true > 0.2), np.argmax(true > 0.5)
        late = max(late, early + 2)
    else:
        early = int(plant.dead_time.item() + 2 * plant.second_lag.item() + 3)
        late = 2 * early
    slope = (steps[late, output, move] - steps[early, output, move]) / (late - early)
    return slope, early - steps[early, output, move] / (slope or 1e-300)
