"""Tuning fixed PID gains on a model."""

import itertools

import numpy as np

from neuroctl.control.design.scenarios import Scenarios, simplex_search
from neuroctl.control.laws.pid import GAINS, SMOOTHING
from neuroctl.control.pid import PID, Gains
from neuroctl.runtime.arrays import Floats

_GAINS, _RESETS = (0.1, 0.3, 1.0), (0.3, 1.0, 3.0)  # Starts, as factors on the textbook PI's.
# The integral time is at most so many times the textbook's, on a plant that settles and on others.
# It is at least a sample, or else the way in which a block integrates would change its margins.
_LONGEST_RESETS = 30.0, 3.0
_CALLS = 30  # For each setting, in each of two searches.
# The filter time over the derivative time. PID blocks commonly allow 1/20 to 1.
_FILTERS = 0.05, 1.0
_DERIVATIVES = 0.4, 1.0, 4.0  # Starts, in quarters of the dead time. The first is the least.
_WORTH_A_DERIVATIVE = 0.97  # The score with one, over that of the best PI.


def tune_gains(scenarios: Scenarios, kind: str) -> Gains:
    """With a derivative only if that pays for the noise that it passes on."""
    return recommended(best_gains(scenarios, kind))


def recommended(found: list[tuple[Gains, float]]) -> Gains:
    (pi, score), (pid, better) = found[0], found[-1]
    return pid if better < _WORTH_A_DERIVATIVE * score else pi


def best_gains(scenarios: Scenarios, kind: str) -> list[tuple[Gains, float]]:
    """The best PI and its score; and then the best PID, unless the loop has no use for one."""
    pi = _search(scenarios, kind, None)
    plain = scenarios.analysis.gaps.max() > 1 or scenarios.analysis.averaging
    return [pi] if plain else [pi, _search(scenarios, kind, pi[0])]


def _search(scenarios: Scenarios, kind: str, pi: Gains | None) -> tuple[Gains, float]:
    """The best PI, from the textbook's; or the best PID, from that `pi`."""
    analysis, pairs = scenarios.analysis, scenarios.analysis.pair(kind)
    scale, tangents = analysis.rec.scaling.scale, analysis.loop_tangents(pairs)
    kp, ti = np.transpose(
        [t.pi(time) for t, time in zip(tangents, analysis.closed_loops, strict=True)]
    )
    kp = kp * scale[analysis.moves][pairs] / scale[analysis.controlled]
    td = np.array([t.dead_time / 4 for t in tangents])
    longest = ti * np.where([own.lag < np.inf for own in tangents], *_LONGEST_RESETS) + 1
    if pi:
        kp, ti = pi.gains[:, 0], pi.gains[:, 0] / pi.gains[:, 1]
    pid = PID.of(analysis.channels, Gains(np.zeros((pairs.size, 3)), pairs, np.zeros(pairs.size)))

    def unpack(logs: Floats) -> tuple[Floats, Floats]:
        """From the factors on each loop's gain, integral time, derivative time and filter time."""
        gain, reset, *rest = np.exp(logs.clip(-9, 9).reshape(-1, pairs.size))
        lead = td * rest[0].clip(_DERIVATIVES[0]) if rest else 0 * td
        lag = lead * (rest[1] / 2).clip(*_FILTERS) if rest else lead
        reset = np.clip(ti * reset, 1, longest)
        return (kp * gain)[:, None] * np.column_stack([0 * td + 1, 1 / reset, lead]), lag / (
            1 + lag
        )

    def score(logs: Floats) -> float:
        pid.law.memory[:, GAINS : GAINS + 3], pid.law.tuning[:, SMOOTHING] = unpack(logs)
        return scenarios.score_in_place(pid)

    grid = ([1, 3], [1, 3], _DERIVATIVES, [1]) if pi else (_GAINS, _RESETS)
    starts = np.log(list(itertools.product(*grid)))
    best = min((np.repeat(start, pairs.size) for start in starts), key=score)
    if analysis.averaging:  # The zone has set its pace.
        best, sizes = 0 * best, []
    elif pairs.size > 1:  # All loops together first, which is the quicker way to get near.
        shared = simplex_search(lambda x: score(x.repeat(pairs.size)), best[:: pairs.size], 0.5, 40)
        best, sizes = shared.repeat(pairs.size), [0.3]
    else:
        sizes = [0.5, -0.2]
    for size in sizes:
        best = simplex_search(score, best, size, _CALLS * best.size)
    gains, smoothing = unpack(best)
    return Gains(gains, pairs, smoothing), score(best)
