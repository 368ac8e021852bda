"""The search for a model of one output: linear models first, then rounds of networks.

Each network is trained without one fold of the readings, and the weaker ones on that fold are
dropped after each round. If those left beat the linear model, they are trained on all readings.
Work is counted, not timed, so that the result repeats exactly.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from neuroctl.dynamics.log import Run, scaled_runs, with_outputs
from neuroctl.identification.baselines import EXACT, POOR_FIT, Baselines, LinearSearch, simplest
from neuroctl.identification.diagnostics.drift import drift_of
from neuroctl.identification.diagnostics.screening import excerpt
from neuroctl.identification.fitting import Candidate, on_runs, past_dead_time, refine
from neuroctl.identification.growth import grow, with_earlier_taps, with_state
from neuroctl.identification.holdout import Folds, ScoredCandidate, committee, fair_ratio, size_of
from neuroctl.identification.linear import fit_stable
from neuroctl.identification.rectified import rectified, with_signs
from neuroctl.network import Scaling
from neuroctl.runtime.threads import map_jobs

NETWORK_MUST_GAIN = 0.97
_MOST_UNITS, _FEW_ROWS = 32, 8000
# Caution, narrow_prior and whitened: see `Candidate`.
_REGULARISATION = (
    (0.3, False, False),
    (1, True, False),
    (1, False, False),
    (0.3, True, False),
    (1, False, True),
)


@dataclass(frozen=True)
class Outcome:
    members: list[ScoredCandidate]
    score: float
    linear: ScoredCandidate
    trials: list[ScoredCandidate]
    findings: list[str]  # Of "drift", "integrator" and "feedback".


def _epoch_work(candidate: Candidate, rows: int) -> float:
    """The cost of one epoch, in about a core-second of a recent desktop."""
    rec, size = candidate.recurrence, candidate.variables.free.sum() + candidate.order
    carried = rec.states * math.ceil(candidate.order / 4) * 0.2
    return float(3e-4 + 1e-9 * rows * (250 + size * (2.0 + carried + 0.012 * size)))


@dataclass
class Search:
    """`runs` have one output and `scaling` is theirs. `work` is in the unit of `_epoch_work`."""

    runs: list[Run]
    scaling: Scaling
    feedback: bool
    work: float
    members: int
    seed: int
    deadline: float = math.inf
    task: str = "Trying models"
    dropped: list[ScoredCandidate] = field(default_factory=list)
    earliest: int = 1

    @property
    def seconds(self) -> float:
        return max(self.deadline - time.time(), 0.0)

    @property
    def linear_search(self) -> LinearSearch:
        return LinearSearch(self.scaling, self.feedback, self.deadline, self.task)

    def run(self) -> Outcome:
        steadied = self._without_drift()
        runs = steadied or self.runs
        found = self.linear_search.run(excerpt(runs, _FEW_ROWS))
        folds, linear, runs = found.folds, found.best, past_dead_time(runs, found.dead)
        self.earliest = found.earliest
        others = [trial for trial in found.trials if trial is not linear]
        whole = Folds(runs, self.scaling, folds.whitening, folds.integrates)
        last = 0.25 if whole.rows == folds.rows else 0.5  # The share of the work on all rows.
        finalists, ratio = list[ScoredCandidate](), 1.0
        if linear.score > EXACT and self.seconds:
            starts = partial(_starts, found, self._signed(found))
            finalists, ratio = self._rounds(folds, starts, linear, (1 - last) * self.work)
        if whole.rows > folds.rows:
            linear = replace(linear, candidate=fit_stable(on_runs(linear.candidate, runs), runs, 6))
            finalists = [replace(t, candidate=on_runs(t.candidate, runs)) for t in finalists]
        members, score = [linear], linear.score
        if ratio < NETWORK_MUST_GAIN:
            linear = whole.judged(linear)
            job = partial(self._complete, whole, last * self.work / len(finalists))
            finalists = map_jobs(job, list(enumerate(finalists)), f"{self.task}: on all rows")
            members, score = committee([*finalists, linear], whole, self.members), ratio * score
        trials = [linear, *finalists, *self.dropped, *others]
        findings = {
            "drift": steadied is not None,
            "integrator": folds.integrates,
            "feedback": folds.whitening > 0,
        }
        return Outcome(
            members, score, linear, trials, [name for name in findings if findings[name]]
        )

    def _without_drift(self) -> list[Run] | None:
        """None if there is none. The wandering of an integrator is not drift."""
        scaling, runs = self.scaling, self.runs
        drift = drift_of(scaled_runs(runs, scaling))
        if drift is None or self.linear_search.integrates(excerpt(runs, _FEW_ROWS)):
            return None
        y = np.concatenate([run.y for run in runs])
        return with_outputs(runs, y - scaling.scale[0] * drift[:, None])

    def _signed(self, plain: Baselines) -> Baselines | None:
        """Linear models of the output with its signs given back, if it seems to have lost them."""
        if plain.best.score <= POOR_FIT or plain.folds.integrates:
            return None
        runs = with_signs(plain.folds.runs, self.scaling, self.seed)
        return self.linear_search.run(runs) if runs else None

    def _rounds(
        self,
        folds: Folds,
        starts: Callable[[int, int], list[ScoredCandidate]],
        linear: ScoredCandidate,
        work: float,
    ) -> tuple[list[ScoredCandidate], float]:
        """The networks that last, best first, and their held-out error over the linear model's."""
        count = int(np.clip(work / (200 * _epoch_work(linear.candidate, folds.rows)), 12, 96))
        if folds.ample:
            count, used, kept = min(count, 28), 1, [6, 3, 2]
        else:
            used = min(count // 12, len(folds.parts))
            kept = [count // (2 * used), max(count // (8 * used), 3)]
        trials, ratio = starts(count, used), 1.0
        for number, keep in enumerate(kept):
            job = partial(self._train, folds, linear, work / len(kept) / len(trials), number)
            done = map_jobs(job, list(enumerate(trials)), f"{self.task}: round {number + 1}")
            ranked = sorted(filter(None, done), key=lambda trial: trial.rank)
            if not ranked:
                return [], 1.0
            ratio, trials = fair_ratio(ranked, linear, kept[-1]), []
            reach = 1.3 if number == 2 else 4
            for fold in range(used):
                own = [trial for trial in ranked if trial.fold == fold][:keep]
                trials += [trial for trial in own if trial.rank <= reach * own[0].rank]
            status = f"dropped after round {number + 1}"
            self.dropped[:0] = [replace(t, status=status) for t in ranked if t not in trials]
            if min(t.score for t in ranked) > 0.99 * linear.score or not self.seconds:
                break
        return trials, ratio

    def _train(
        self,
        folds: Folds,
        linear: ScoredCandidate,
        work: float,
        number: int,
        item: tuple[int, ScoredCandidate],
    ) -> ScoredCandidate | None:
        place, trial = item
        runs, candidate = folds.blanked[trial.fold], trial.candidate
        rng = np.random.default_rng([self.seed, number, place])

        def held_out(other: Candidate) -> float:
            return size_of(folds.errors(other, trial.fold))

        if number:
            candidate = self._spend(work, trial, runs, rng, held_out, folds.ample)
        elif self.seconds:
            units = int(rng.choice([3, 6, 8] if folds.ample else [2, 3, 4, 6]))
            candidate = refine(
                folds.blind(candidate, trial.fold), runs, 8 if candidate.units else 2
            )
            candidate = grow(candidate, runs, units, rng, trial.shape)
            epochs = int(np.clip(work / _epoch_work(candidate, folds.rows), 15, 60))
            candidate = refine(candidate, runs, epochs, seconds=self.seconds)
            if (
                candidate.whitened and not folds.whitening
            ):  # Whitening may only have eased the start.
                plain = replace(candidate, whitened=False)
                plain = refine(plain, runs, epochs // 2, seconds=self.seconds)
                candidate = min(candidate, plain, key=held_out)
        else:
            return None
        return folds.network_trial(trial, candidate, linear)

    def _complete(
        self, folds: Folds, work: float, item: tuple[int, ScoredCandidate]
    ) -> ScoredCandidate:
        """Train on all readings. A network may grow further only where they are plentiful."""
        place, trial = item
        rng = np.random.default_rng([self.seed, 9, place])
        rich = folds.independent > 3 * trial.candidate.variables.free.sum()
        judge = (lambda candidate: size_of(folds.errors(candidate))) if rich else None
        candidate = self._spend(work, trial, folds.runs, rng, judge, False)
        return folds.judged(replace(trial, candidate=candidate))

    def _spend(
        self,
        work: float,
        trial: ScoredCandidate,
        runs: Sequence[Run],
        rng: np.random.Generator,
        judge: Callable[[Candidate], float] | None,
        reshape: bool,
    ) -> Candidate:
        """Train a network, and keep each addition that lowers the error by which it is judged.

        Additions are more units and, with `reshape`, an earlier tap or one more state.
        """
        rows = sum(len(run.y) for run in runs)

        def trained(start: Candidate, most: int) -> Candidate:
            nonlocal work
            each = _epoch_work(start, rows)
            result = refine(start, runs, int(np.clip(work / each, 5, most)), seconds=self.seconds)
            work -= each * (4 + (result.training.history.epochs if result.training else 0))
            return result

        def widened(candidate: Candidate) -> Candidate | None:
            more = max(2, candidate.units // 2)
            fits = candidate.units + more <= _MOST_UNITS
            return grow(candidate, runs, more, rng, trial.shape) if fits else None

        moves = [widened]
        if reshape and trial.shape == "full":
            moves.insert(0, lambda candidate: with_earlier_taps(candidate, self.earliest))
            moves += (
                [] if trial.candidate.is_narx else [lambda candidate: with_state(candidate, rng)]
            )
        candidate = trained(trial.candidate, 30 if judge else 60)
        while judge and moves and self.seconds and work > 20 * _epoch_work(candidate, rows):
            move = moves.pop(0)
            if (larger := move(candidate)) is None:
                continue
            # The model as it is gets some more epochs too, lest they be credited to the addition.
            larger, candidate = trained(larger, 35), trained(candidate, 15)
            if judge(larger) < 0.96 * judge(candidate):
                candidate = larger
                moves.append(move)
        return trained(candidate, 200) if rows > 3000 else candidate


def _starts(
    plain: Baselines, signed: Baselines | None, count: int, folds: int
) -> list[ScoredCandidate]:
    """Linear models to build on: of several orders and kinds, and more or less wary of noise.

    Two in three are `signed` ones, if there are models of the output with its signs given back.
    """
    starts = []
    for place in range(count):
        i, fold = divmod(place, folds)
        found = signed if signed and i % 3 else plain
        n = found.best.candidate.order
        orders = [n, 2, 3, n + 1, 4, max(n - 1, 1), 3, n + 2, 2, n, 4]
        kinds = ["full", "full", "output", "full", "NARX", "full", "input"]
        if plain.folds.ample:  # Nonlinear distortion hides the higher orders from a linear fit.
            orders = [6, max(n, 3), 2, 4, 6, n + 2, 3, 5]
            kinds = ["full"] * 4 + ["NARX"] + ["full"] * 3 + ["output", "full", "input"]
        order, kind = orders[i % len(orders)], kinds[i % len(kinds)]
        if plain.folds.integrates:  # Mostly a mass or a store, on which the input acts linearly.
            order, kind = 2 + i // 3 % 3, ["state", "full", "state", "input"][i % 4]
        elif found is signed and kind != "output":
            kind = "full"
        alike = [trial for trial in found.trials if trial.candidate.is_narx == (kind == "NARX")]
        if (i + fold) % 3 == 1:  # A linear fit can mistake nonlinearity or lag for dead time.
            alike = [t for t in alike if np.all(t.candidate.delays <= found.shortest)] or alike
        nearest = min(abs(trial.candidate.order - order) for trial in alike)
        base = simplest([t for t in alike if abs(t.candidate.order - order) == nearest]).candidate
        base = rectified(base, plain.folds.runs) if found is signed else base
        noise_inflation, narrow_prior, whitened = _REGULARISATION[(i + fold) % len(_REGULARISATION)]
        candidate = replace(
            base,
            noise_inflation=noise_inflation,
            narrow_prior=narrow_prior,
            whitened=whitened or base.whitened,
        )
        starts.append(ScoredCandidate(candidate, "full" if kind == "NARX" else kind, fold))
    return starts
