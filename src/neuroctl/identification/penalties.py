"""How a model of one output behaves where its errors on the log cannot tell.

Models that follow a log equally well may still ring after a step, or hold their course only
from the very state in which they were trained.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.correlations import correlation_time
from neuroctl.dynamics.log import Run, by_run
from neuroctl.identification.finishing import finish
from neuroctl.identification.fitting import Candidate, never_jumps
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_STEPS, _WINDOW, _STRETCH = 12, 20, 300
_BEYOND, _PROBE, _OUT_OF_BOUNDS = 1.3, 4000, 30.0  # A swing's factor, rows, and spreads of output.
_NUDGE = 0.1  # In spreads of an input.


class Steps:
    """A staircase between inputs of the log, with holds long enough to show the response.

    Attributes:
        smooth: whether the logged inputs themselves never jump, and so say nothing of steps.
    """

    def __init__(self, runs: Sequence[Run], scaling: Scaling, integrates: bool) -> None:
        u, y = (np.concatenate(part) for part in zip(*runs, strict=True))
        y = np.diff(y[~np.isnan(y)], int(integrates))
        hold = int(np.clip(4 * correlation_time(y - y.mean()) * len(u) / len(y), 30, 1000))
        levels = u[(len(u) * (0.618 * np.arange(_STEPS + 1) % 1)).astype(int)]
        self.u = levels.repeat(hold, axis=0)
        self.integrates = integrates
        self.smooth = bool(never_jumps(runs, scaling[1:]).any())

    def total_variation(self, candidate: Candidate, output: int = 0) -> float:
        """The distance that the output travels over the span it covers: 1 if it never turns."""
        with np.errstate(all="ignore"):
            run = Run(self.u, np.zeros((len(self.u), candidate.recurrence.outputs)))
            y = replace(candidate, starts=candidate.starts[:1]).simulate([run])[:, output]
            moves = np.diff(np.diff(y, prepend=0) if self.integrates else y, prepend=0)
            moves = moves.reshape(_STEPS + 1, -1)[1:]
            spans = np.ptp(np.pad(moves, [(0, 0), (1, 0)]).cumsum(axis=1), axis=1)
            return float(np.nan_to_num(np.abs(moves).sum() / spans.sum(), nan=100.0))


def runs_away(candidate: Candidate, runs: Sequence[Run]) -> bool:
    """Whether inputs somewhat beyond the logged ones, either way, take it out of all bounds."""
    u = max(runs, key=lambda run: len(run.y)).u
    swing = _BEYOND * (u[:_PROBE] - u.mean(axis=0))
    probe = Run(u.mean(axis=0) + np.vstack([swing, -swing]), np.zeros((2 * len(swing), 1)))
    with np.errstate(all="ignore"):
        run = replace(candidate, starts=candidate.starts[:1]).simulate([probe])
    return not np.abs(run).max() < _OUT_OF_BOUNDS


def creep(candidate: Candidate, runs: Sequence[Run]) -> Floats:
    """What small, quick moves of the inputs add to the free run whatever their sign.

    A smooth log cannot show this bias, and an integrator adds it up.
    """
    scale, rng = candidate.recurrence.input_scaling.scale, np.random.default_rng(0)
    moves = [_NUDGE * scale * rng.choice([-1, 1], u.shape) for u, _ in runs]
    up, down, plain = (
        candidate.simulate([Run(u + sign * d, y) for (u, y), d in zip(runs, moves, strict=True)])
        for sign in (1, -1, 0)
    )
    return np.asarray((up + down) / 2 - plain)[:, 0]


def restart_errors(candidate: Candidate, runs: Sequence[Run], dead_time: int) -> list[Floats]:
    """How far fresh starts from a few readings in mid-log end up from the unbroken free run.

    Every model gets as many readings, past the least `dead_time` that the plant may have.
    The first half of each stretch, in which the start itself should be forgotten, is left out.
    """
    number = max(range(len(runs)), key=lambda i: len(runs[i].y))
    (u, y), unbroken = runs[number], by_run(runs, candidate.simulate(runs))[number][:, 0]
    try:
        rec, error_model = finish(candidate, runs)
    except InputError:  # It diverges, as its errors already show.
        return []
    length = min(max(len(y) // 5, _STRETCH), 2 * len(y) // 3)
    window, gaps = min(dead_time + _WINDOW, length // 3), []
    for start in np.linspace(len(y) // 10, len(y) - length, 3).astype(int):
        rows = slice(start, start + length)
        if not np.isnan(y[rows][:window]).all():
            fresh = error_model.estimate(rec, u[rows], y[rows][:window])[rec.depth :, 0]
            gaps.append((fresh - unbroken[rows])[length // 2 :])
    return gaps
