"""Judging models of one output: on withheld readings, and by their agreement on new inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neuroctl.dynamics.correlations import correlation_time
from neuroctl.dynamics.log import Run, with_outputs
from neuroctl.identification.fitting import Candidate, on_runs, refine
from neuroctl.identification.penalties import Steps, creep, restart_errors
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Floats, Ints

_KEPT = 10  # The first readings of a run set its initial state, and are never withheld.
_LONG, _AMPLE = 4000, 150  # Readings, and independent ones, that leave little room to overfit.
_FLOOR, _CEILING = 1e-7, 1e3


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    """A candidate, and the errors of its free run on the readings that it was not trained on.

    A network has one `fold` withheld, and a linear model each in turn. `score` is the RMS of the
    errors; a network's is scaled by the linear model's on all folds over that on its own.
    `penalty` is a factor for poor conduct, which counts in ranking alone.
    """

    candidate: Candidate
    shape: str = "full"
    fold: int = 0
    errors: list[Floats] = field(default_factory=list)
    score: float = math.inf
    status: str = ""
    penalty: float = 1.0

    @property
    def rank(self) -> float:
        return self.score * self.penalty

    @property
    def independent(self) -> float:
        """How many independent errors the score is worth."""
        errors = np.concatenate(self.errors)
        return max(errors.size, 1) / correlation_time(errors)


def size_of(errors: Floats) -> float:
    return max(float(np.sqrt(np.mean(errors**2))), _FLOOR) if errors.size else _FLOOR


def _finite(values: Floats) -> Floats:
    return np.asarray(np.clip(np.nan_to_num(values, nan=_CEILING), -_CEILING, _CEILING))


class Folds:
    """Copies of a log, each with another quarter of its readings blanked.

    A model trained on a copy runs freely through the whole log, so no initial state is needed in
    the middle. With `whitening`, errors are scored less that share of the one before. If the output
    `integrates`, its errors add up for ever, and are scored as changes within short stretches.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        scaling: Scaling,
        whitening: float = 0.0,
        integrates: bool = False,
    ) -> None:
        self.runs, self.scaling = runs, scaling
        self.whitening, self.integrates = whitening, integrates
        y = np.concatenate([run.y[:, 0] for run in runs])
        self.y, self.rows = scaling[:1].apply(y), len(y)
        known = [~np.isnan(run.y[:, 0]) for run in runs]
        later = [k & (np.cumsum(k) > min(_KEPT, k.sum() // 4)) for k in known]
        self.scored = np.flatnonzero(np.concatenate(later))
        readings = self.y[self.scored]
        self.independent = readings.size / correlation_time(readings - readings.mean())
        self.long = readings.size >= _LONG
        self.ample = self.long and self.independent >= _AMPLE
        blocks = np.array_split(self.scored, 8)
        self.parts = [np.concatenate(blocks[first::4]) for first in (3, 1, 2, 0)]
        self.steps = Steps(runs, scaling, integrates)
        self.blanked = []
        for part in self.parts:
            left = y.copy()
            left[part] = np.nan
            self.blanked.append(with_outputs(runs, left[:, None]))

    def errors(self, candidate: Candidate, fold: int | None = None) -> Floats:
        """The free-run errors on one fold's withheld readings, or else on all readings."""
        rows = self.scored if fold is None else self.parts[fold]
        errors = candidate.simulate(self.runs)[rows, 0] - self.y[rows]
        return self._as_scored(_finite(errors), rows)

    def _as_scored(self, errors: Floats, rows: Ints) -> Floats:
        if self.whitening:
            return np.asarray((errors[1:] - self.whitening * errors[:-1])[np.diff(rows) == 1])
        if self.integrates:
            stretches = np.array_split(errors, max(round(32 * errors.size / self.scored.size), 1))
            return np.concatenate([part - part.mean() for part in stretches if part.size])
        return errors

    def judged(self, trial: ScoredCandidate) -> ScoredCandidate:
        """With its penalty for ringing, creeping, and losing its way when restarted."""
        gaps = restart_errors(trial.candidate, self.runs)
        lost = [size_of(self._as_scored(_finite(gap), np.arange(gap.size))) for gap in gaps]
        penalty = self.steps.total_variation(trial.candidate) ** (
            0.5 if self.steps.smooth else 0.15
        )
        penalty *= math.hypot(1, size_of(np.array(lost)) / trial.score)
        if self.integrates and self.steps.smooth:
            bias = size_of(_finite(creep(trial.candidate, self.runs)))
            penalty *= math.hypot(1, bias / max(trial.candidate.error, trial.score))
        return replace(trial, penalty=penalty)

    def blind(self, candidate: Candidate, fold: int) -> Candidate:
        """With initial states that owe nothing to a fold. Those of many runs could memorise it."""
        return on_runs(candidate, self.blanked[fold]) if len(self.runs) > 4 else candidate

    def linear_trial(self, candidate: Candidate) -> ScoredCandidate:
        """A linear model, refitted without each fold in turn."""
        epochs = 1 if self.long else 4
        refits = (
            refine(self.blind(candidate, i), runs, epochs) for i, runs in enumerate(self.blanked)
        )
        errors = [self.errors(refit, i) for i, refit in enumerate(refits)]
        ringing = self.steps.total_variation(candidate) ** 0.5 if self.steps.smooth else 1.0
        return ScoredCandidate(
            candidate, errors=errors, score=size_of(np.concatenate(errors)), penalty=ringing
        )

    def network_trial(
        self, trial: ScoredCandidate, candidate: Candidate, linear: ScoredCandidate
    ) -> ScoredCandidate:
        errors = self.errors(candidate, trial.fold)
        score = size_of(errors) * linear.score / size_of(linear.errors[trial.fold])
        return self.judged(replace(trial, candidate=candidate, errors=[errors], score=score))


def fair_ratio(trials: Sequence[ScoredCandidate], linear: ScoredCandidate, count: int) -> float:
    """The held-out error of the best `count` networks of each fold, over the linear model's.

    They are picked on one half of the fold and scored on the other, since the best of many always
    looks good on the readings that picked it.
    """
    own, plain = [], []
    for fold in sorted({trial.fold for trial in trials}):
        errors = np.array([trial.errors[0] for trial in trials if trial.fold == fold])
        blocks = np.array_split(np.arange(errors.shape[1]), 8)
        halves = np.concatenate(blocks[::2]), np.concatenate(blocks[1::2])
        for picking, scoring in (halves, halves[::-1]):
            sizes = np.array([size_of(row[picking]) for row in errors])
            best = np.argsort(sizes)[:count]
            best = best[sizes[best] <= 1.5 * sizes.min()]
            own.append(size_of(np.median(errors[best][:, scoring], axis=0)))
            plain.append(size_of(linear.errors[fold][scoring]))
    return float(np.exp(np.mean(np.log(own) - np.log(plain))))


def new_inputs(runs: Sequence[Run]) -> list[Run]:
    """Inputs like the logged ones that no model has seen: reordered, slowed and enlarged."""
    new, share = [], 20_000 // len(runs)
    for u, _ in runs:
        u = u[: max(share, 100)]
        parts = np.array_split(u, 7)
        wider = u[::-1] + 0.25 * (u[::-1] - u.mean(axis=0))
        moves = np.concatenate([*parts[::-1], wider, *(p.repeat(2, axis=0) for p in parts[1::2])])
        new.append(Run(moves, np.zeros((len(moves), 1))))
    return new


def committee(trials: Sequence[ScoredCandidate], folds: Folds, most: int) -> list[ScoredCandidate]:
    """A few trials whose mean follows the consensus of all, on the log and on new inputs.

    Networks that fit a log equally well part ways where it has taught them nothing. The consensus
    is their mean, with little say for those that score badly or stray from the median, as one
    that runs away does.
    """
    logged = np.array([folds.errors(trial.candidate) for trial in trials])
    new = new_inputs(folds.runs)
    runs = np.array([_finite(trial.candidate.simulate(new)[:, 0]) for trial in trials])
    if folds.whitening:
        runs = runs[:, 1:] - folds.whitening * runs[:, :-1]
    if folds.integrates:
        runs = np.diff(runs)
    fitted = np.array([size_of(errors) for errors in logged])
    sizes = np.array([trial.candidate.variables.free.sum() for trial in trials])
    # Ample readings make the error on all of them the better guide.
    trust = np.clip(folds.independent / (4 * sizes), 0, 1)
    expected = fitted**trust * np.maximum([trial.score for trial in trials], fitted) ** (1 - trust)
    penalties = np.array([trial.penalty for trial in trials])
    expected *= penalties / penalties.min()
    order = np.argsort(runs, axis=0)
    say = np.cumsum(expected[order] ** -2.0, axis=0)
    middle = np.argmax(say >= say[-1] / 2, axis=0)
    median = np.take_along_axis(runs, order, axis=0)[middle, np.arange(middle.size)]
    stray = np.array([size_of(run - median) for run in runs])
    sharpness = 2 + 2 * min(folds.independent / 100, 1)  # Scores on a short log are luck in part.
    say = expected**-sharpness / (1 + (stray / np.median(stray)) ** 2)
    say /= say.sum()
    apart = [part - say @ part for part in (logged, runs)]
    apart[1] *= min(
        1.0, 2 * expected.min() / np.sqrt(say @ np.mean(apart[1] ** 2, axis=1) + 1e-300)
    )

    def cost(members: list[int]) -> float:
        distance = sum(size_of(part[members].mean(axis=0)) ** 2 for part in apart)
        return float(expected.min() ** 2 + distance)

    ensembles: list[list[int]] = [[]]
    for _ in range(min(most, len(trials))):
        others = (i for i in range(len(trials)) if i not in ensembles[-1])
        ensembles.append(min((ensembles[-1] + [i] for i in others), key=cost))
    return [
        trials[i]
        for i in min(ensembles[1:], key=lambda members: cost(members) * 1.015 ** len(members))
    ]
