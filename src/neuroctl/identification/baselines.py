"""The search for linear models of one output: its baseline, and the starts of its networks."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from neuroctl.dynamics.correlations import correlation, correlation_time
from neuroctl.dynamics.linearization import poles, radius
from neuroctl.dynamics.log import Run, scaled_runs
from neuroctl.identification.dead_time import dead_times
from neuroctl.identification.fitting import Candidate, past_dead_time
from neuroctl.identification.holdout import Folds, ScoredCandidate, size_of
from neuroctl.identification.integrating import integrated, ramps, rates
from neuroctl.identification.linear import fit_stable, narx_start, state_space, subspaces, within
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.threads import map_jobs

_ORDERS = (1, 2, 3, 4, 5, 6, 8, 10)
# Errors, as shares of the output's spread.
EXACT, POOR_FIT, _LARGE_DISTURBANCE = 1e-5, 0.4, 0.15
# Time constants, as shares of the log. A slow one must earn its place, and so must a very slow one
# against the same model with it made merely slow.
_SLOW, _VERY_SLOW = 1 / 8, 1 / 3

Job = tuple[tuple[str, tuple[int, ...]], int]  # Kind, dead times and the highest order.


@dataclass(frozen=True)
class Baselines:
    """Linear models, the best of them, and what their search found out about the log.

    Attributes:
        folds: the readings on which they were scored.
        dead: the longest dead time.
        shortest: each input's shortest dead time that fits about as well as its best.
        earliest: the least lag at which an input may act.
    """

    trials: list[ScoredCandidate]
    folds: Folds
    dead: int
    shortest: Ints
    earliest: int

    @cached_property
    def best(self) -> ScoredCandidate:
        return simplest(self.trials)


def simplest(trials: Sequence[ScoredCandidate]) -> ScoredCandidate:
    """The best, where each state, and each sample less of dead time, must earn its place.

    A state costs more where the errors are slow, since luck then has a larger part in the scores.
    """
    leader = min(trials, key=lambda trial: trial.score)
    unit = max(3 / sum(map(len, leader.errors)), 0.002)
    state = max(unit, 0.5 / leader.independent)

    def cost(trial: ScoredCandidate) -> float:
        candidate, delays = trial.candidate, trial.candidate.delays
        price = unit * (2 * delays.count(0) + 0.2 * (not candidate.is_narx) - 0.3 * sum(delays))
        price += state * candidate.order * (1 + 0.1 * len(delays))
        return math.log(trial.rank if trial.score > EXACT else EXACT) + price

    return min(trials, key=cost)


@dataclass(frozen=True)
class LinearSearch:
    """With `feedback`, an input may answer the same sample's reading, so lag 0 is not offered."""

    scaling: Scaling
    feedback: bool
    deadline: float
    task: str

    def run(self, runs: Sequence[Run]) -> Baselines:
        best, shortest, direct = dead_times(scaled_runs(runs, self.scaling))
        stepped = np.mean(np.diff(runs[0].u, axis=0) == 0) > 0.5  # Then a direct term is plain.
        earliest = int(self.feedback or (stepped and not direct.any()))
        runs = past_dead_time(runs, best.max())
        adds_up, whitening = self._probe(runs, shortest)
        folds = Folds(runs, self.scaling, whitening, adds_up)
        jobs = _jobs(folds, best, shortest, direct & (not self.feedback))
        found = map_jobs(partial(self._by_order, folds), jobs, f"{self.task}: linear")
        trials = list(itertools.chain(*found))
        if simplest(trials).score > POOR_FIT:  # Too poor a fit to trust its dead times.
            shortest = np.where(shortest <= 8, 1, shortest)
            delays = shortest, np.ones_like(shortest)
            kinds = dict.fromkeys(("state space", tuple(d)) for d in delays)
            more = [(kind, jobs[0][1]) for kind in kinds if kind not in dict(jobs)]
            trials += [trial for job in more for trial in self._by_order(folds, job)]
        return Baselines(trials, folds, int(best.max()), shortest, earliest)

    def integrates(self, runs: Sequence[Run]) -> bool:
        return self._probe(runs, np.ones(runs[0].u.shape[1], int))[0]

    def _probe(self, runs: Sequence[Run], delays: Ints) -> tuple[bool, float]:
        """Whether the output integrates, and the correlation to allow for in the errors.

        Feedback carries large disturbances into the inputs, which would bias a plain fit.
        """
        candidate = state_space(subspaces(runs, self.scaling, delays, 2), 2, True, epochs=16)
        folds = Folds(runs, self.scaling)
        errors = folds.errors(candidate)
        errors -= errors.mean()
        if radius(candidate.recurrence) > _limit(folds, _VERY_SLOW):
            if ramps(candidate, runs):
                return True, 0.0
            # What a linear model misses can make an integrator seem to leak, so try an exact one.
            adding = Folds(runs, self.scaling, integrates=True)
            exact = self._fitter(adding, "state space", tuple(delays))[0](1)
            brisk = poles(exact.recurrence)[1] < _limit(folds)
            slack = 1 + min(30 * correlation_time(errors) / errors.size, 1)
            if brisk and exact.error < slack * candidate.error and ramps(exact, runs):
                return True, 0.0
        if not self.feedback or size_of(errors) < _LARGE_DISTURBANCE:
            return False, 0.0
        plain = fit_stable(replace(candidate, whitened=False), runs, 16)
        return False, correlation(errors) * (size_of(folds.errors(plain)) > _LARGE_DISTURBANCE)

    def _by_order(self, folds: Folds, job: Job) -> list[ScoredCandidate]:
        """Linear models of one kind and dead time, of rising order while that helps."""
        (kind, delays), highest = job
        fitted, most = self._fitter(folds, kind, delays)
        trials = list[ScoredCandidate]()
        for order in _ORDERS:
            scores = [trial.score for trial in trials]
            stalled = order > 4 + 2 * folds.ample and min(scores[-2:]) > 0.99 * min(scores[:-2])
            too_large = order > min(highest, most, folds.scored.size / 4 / (2 + len(delays)))
            late = time.time() > self.deadline
            if trials and (stalled or too_large or late or min(scores) < EXACT):
                break
            trial = folds.linear_trial(fitted(order))
            slow = (
                np.sum(poles(trial.candidate.recurrence) > _limit(folds) - 1e-9) - folds.integrates
            )
            price = (
                _luck(trial.candidate, folds.errors(trial.candidate)) ** slow if slow > 0 else 1.0
            )
            trials.append(replace(trial, penalty=trial.penalty * float(price)))
        return trials

    def _fitter(
        self, folds: Folds, kind: str, delays: tuple[int, ...]
    ) -> tuple[Callable[[int], Candidate], int]:
        """A function from an order to a fitted model of this kind, and its highest order."""
        runs, whitened, epochs = folds.runs, folds.whitening > 0, 16 if folds.long else 30

        def narx(order: int) -> Candidate:
            taps = [(lag, 0) for lag in range(1, order + 1)]
            taps += sorted(
                (delay + n, 1 + i)
                for i, delay in enumerate(delays)
                for n in range(order + (order > 1 and delay == 0))
            )
            lags, channels = np.array(taps).T
            candidate = replace(narx_start(lags, channels, self.scaling, runs), whitened=whitened)
            return _brisk(fit_stable(candidate, runs, epochs), folds, epochs)

        def space(order: int) -> Candidate:
            candidate = state_space(sources, order, whitened, epochs)
            brisk = _brisk(candidate, own, epochs)
            if not folds.integrates:
                return brisk
            # Noise hides a slow pole of the rate, as in a double integrator. The output shows it.
            candidates = [
                integrated(d, runs, self.scaling, epochs) for d in dict.fromkeys([brisk, candidate])
            ]
            return (
                candidates[-1] if candidates[-1].error < candidates[0].error / 3 else candidates[0]
            )

        if kind == "NARX":
            return narx, max(_ORDERS)
        own = Folds(*rates(runs, self.scaling)) if folds.integrates else folds
        sources = subspaces(own.runs, own.scaling, np.array(delays), 2)
        return space, min(source.highest for source in sources)


def _jobs(folds: Folds, best: Ints, shortest: Ints, direct: Bools) -> list[Job]:
    """The kinds and dead times to try, with those that may go to the highest order first."""
    sooner, later = np.where(direct, 0, np.maximum(best - 1, 1)), best + (best > 3)
    kind = "state space"
    highest = {(kind, tuple(d)): 4 - folds.long for d in (later, sooner)}
    if not folds.integrates:
        highest |= {("NARX", tuple(d)): 3 if folds.long else 10 for d in (best, sooner)}
    most = 4 if folds.integrates else max(_ORDERS) if not folds.long else 8 if folds.ample else 4
    highest |= {(kind, tuple(d)): most for d in (sooner if direct.any() else best, shortest)}
    return sorted(highest.items(), key=lambda job: -job[1])


def _limit(folds: Folds, share: float = _SLOW) -> float:
    return math.exp(-1 / (share * folds.rows))


def _luck(candidate: Candidate, errors: Floats) -> float:
    """The factor by which a slow pole could lower these errors by chance.

    A log holds few independent samples of anything slow, so such a pole can always follow some of
    the errors' wandering. On another log it then wanders off by itself.
    """
    share = 3 * (candidate.recurrence.inputs + 2) * correlation_time(errors) / errors.size
    return 1 + min(max(share, 0.15), 0.5)


def _brisk(candidate: Candidate, folds: Folds, epochs: int) -> Candidate:
    """The model without its very slow poles, unless they gain more than luck could."""
    if radius(candidate.recurrence) <= _limit(folds, _VERY_SLOW):
        return candidate
    brisk = within(candidate, folds.runs, _limit(folds), epochs)
    errors = folds.errors(brisk)
    return (
        brisk
        if size_of(errors) < _luck(candidate, errors) * size_of(folds.errors(candidate))
        else candidate
    )
