"""The search for a model of one output: the process model, then linear families, then networks.

Each stage runs only if the one before leaves something to explain, and wins only on evidence.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from neuroctl.dynamics.equilibrium import settle, step_responses
from neuroctl.dynamics.log import Run, scaled_runs
from neuroctl.dynamics.process import DELAY, GAIN, LAG
from neuroctl.identification.diagnostics.adequacy import main_inputs
from neuroctl.identification.ensemble import noise_model
from neuroctl.identification.evidence import HARMLESS, MUCH, gather
from neuroctl.identification.families import arx, neural, output_error, process
from neuroctl.identification.fitting import on_runs
from neuroctl.identification.holdout import FOLDS, Folds, Proposal, finite, size_of
from neuroctl.identification.linear import fit_stable
from neuroctl.identification.rectified import with_signs
from neuroctl.identification.selection import Choice, among_linear, among_networks, consensus
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.threads import map_jobs

_EXACT = 1e-5  # A scaled error that leaves nothing to gain.
_POOR = 0.4  # One so large that the output may have lost its sign.
_NO_FALLBACK = 1.7  # More bias is borne where there is no trusted process model to fall back on.
_LIKELIER = 0.025  # In log likelihood for each reading: a one-step error 2.5 % smaller.
_OUTCLASSED = 3.0  # Where low orders have this many times the error, no more of them are tried.
_FEWEST_MOVES = 6  # With fewer, a withheld block holds the only move of its size.
_RIVALS, _CLOSE = 3, 1.3  # Models with up to this many times the error show what is left open.
_MOST_IN_A_LINEAR_BLEND = 3
# Standard errors by which a gain must stand out. It takes more to displace a flawless process model
# where withheld free runs are a poor guide: with few moves, or under feedback.
_SIGMAS_IF_FLAWED, _SIGMAS, _SIGMAS_IF_GUARDED = 0.5, 1.0, 2.0


@dataclass(frozen=True)
class Outcome:
    """The choice, the best linear one, and all that was tried, the process model first."""

    choice: Choice
    linear: Choice
    tried: list[Proposal]
    horizon: int

    @property
    def rivals(self) -> list[Proposal]:
        """A few other models that did about as well as the best of the choice."""
        best = min((proposal for proposal, _ in self.choice.members), key=lambda p: p.score)
        near = [p for p in self.tried[1:] if p.score < _CLOSE * max(best.score, self.choice.score)]
        near.sort(key=lambda p: p.rank)
        return [] if self.is_process else near[: 2 * _RIVALS][::2]

    @property
    def is_process(self) -> bool:
        return [proposal for proposal, _ in self.choice.members] == self.tried[:1]


@dataclass
class Search:
    """`folds` cover the part of the log on which models are compared, and `runs` all of it.

    `size` is the most members of the result. If the log is `unexcited`, all that another family
    could learn is the controller.
    """

    folds: Folds
    runs: list[Run]
    unexcited: bool
    size: int
    seed: int
    deadline: float
    tried: list[Proposal] = field(default_factory=list)

    @cached_property
    def reference(self) -> Proposal:
        return process.proposal("process model", self.folds.evidence.best, self.folds)

    @property
    def finished(self) -> bool:
        return self.unexcited or self.reference.score < _EXACT or time.time() > self.deadline

    @property
    def settled(self) -> bool:
        """Whether the costly families have nothing to add."""
        return self.finished or not self.folds.evidence.missed

    def run(self, joint: Sequence[Proposal], work: float) -> Outcome:
        """`joint` are models of all outputs together. `work` is in `neural.epoch_work`'s unit."""
        folds, linear = self.folds, Choice.of(self.reference)
        moves = np.count_nonzero(np.diff(folds.log.u).any(axis=0))
        own, self.tried, starts = folds.evidence, [self.reference], list[Proposal]()
        settles = not (own.known.integrating or (folds.integrates and own.trusted))
        if not self.finished:
            unbiased = [*arx.propose(folds), *joint] if settles else []
            self.tried += [p for p in unbiased if self._has_signs(p, own.known.signs)]
            simple = min(
                p.score for p in self.tried if p.candidate.order <= 12 or p is self.reference
            )
            if not self.settled and simple < _OUTCLASSED * min(p.score for p in self.tried):
                starts = output_error.propose(folds, settles)
            others = [*process.propose(folds, settles), *starts]
            self.tried += filter(self._admissible, others)
            blend = among_linear(self.tried, min(self.size, _MOST_IN_A_LINEAR_BLEND))
            guarded = moves < _FEWEST_MOVES or folds.evidence.closed.any()
            sigmas = (
                _SIGMAS_IF_FLAWED
                if not self.settled
                else _SIGMAS_IF_GUARDED
                if guarded
                else _SIGMAS
            )
            linear = blend if blend.beats(linear, sigmas) else linear
        varied = moves >= _FEWEST_MOVES and folds.independent > 2 * len(folds.log.u)
        worthwhile = varied and starts and linear.score > _EXACT and time.time() < self.deadline
        work *= np.clip(folds.evidence.missed / MUCH, 0.1, 1) if worthwhile else 0
        networks = self._networks(starts, linear, work) if worthwhile else None
        carried = {proposal: self._on_all(proposal) for proposal, _ in linear.members}
        linear = replace(linear, members=[(carried[p], share) for p, share in linear.members])
        return Outcome(
            networks or linear, linear, [carried.get(p, p) for p in self.tried], folds.horizon
        )

    def _admissible(self, proposal: Proposal) -> bool:
        """For one that was fitted to the free run, and so may have learnt the controller."""
        own = self.folds.evidence
        found = np.sign(own.best.pairs[:, GAIN]) * main_inputs(own.best) * own.closed * own.trusted
        signs = np.where(own.known.signs, own.known.signs, found)
        if own.closed.any() and proposal.score > HARMLESS * (1 if own.trusted else _NO_FALLBACK):
            return False
        if own.closed.any() and own.trusted and not self._likelier(proposal):
            return False
        return self._has_signs(proposal, signs)

    def _likelier(self, proposal: Proposal) -> bool:
        """Whether its one-step errors, which feedback cannot bias, beat the process model's."""
        own, run = self.folds.evidence, proposal.candidate.simulate(self.folds.runs)[:, 0]
        noise = noise_model(own.best.log.y - finite(run), own)(own.best.kind)
        return noise.cost < own.best.cost - _LIKELIER * self.folds.scored.size

    def _has_signs(self, proposal: Proposal, signs: Floats) -> bool:
        """By the time that the process model's have shown. A sign of 0 is free."""
        rec = proposal.candidate.recurrence
        if not signs.any():
            return True
        samples = int(
            min(
                self.folds.evidence.best.pairs[:, [LAG, DELAY]].sum(axis=1).max() * 3 + 10,
                self.folds.rows,
            )
        )
        steps = step_responses(
            rec, settle(rec, rec.input_scaling.offset)[0], rec.input_scaling.scale, samples
        )
        return bool(np.all(steps[-1, proposal.output] * signs >= 0))

    def _on_all(self, proposal: Proposal) -> Proposal:
        """A linear model of one output, carried from the part of the log to all of it."""
        model = proposal.candidate
        if (
            len(self.runs) == len(self.folds.runs)
            and sum(len(y) for _, y in self.runs) == self.folds.rows
        ):
            return proposal
        if model.recurrence.outputs == 1:
            model = on_runs(model, self.runs)
            model = fit_stable(model, self.runs, 6) if model.variables.free.any() else model
        return replace(proposal, candidate=model)

    def _signed(self, linear: Choice) -> list[Proposal]:
        """Linear models of the output with its signs given back, if it seems to have lost them."""
        folds = self.folds
        runs = with_signs(folds.runs, folds.scaling, self.seed) if linear.score > _POOR else None
        if not runs:
            return []
        evidence = gather(
            scaled_runs(runs, folds.scaling),
            replace(folds.evidence.known, integrating=False),
            folds.evidence.closed,
        )
        return [
            p
            for p in output_error.propose(Folds(runs, folds.scaling, evidence), True)
            if p.name == "state space"
        ]

    def _networks(self, starts: list[Proposal], linear: Choice, work: float) -> Choice | None:
        folds, trainer = self.folds, neural.Trainer(self.folds, self.seed, self.deadline)
        whole = Folds(self.runs, folds.scaling, folds.evidence)
        last = (0.25 if whole.rows == folds.rows else 0.5) * work  # The work on all rows.
        each = neural.epoch_work(min(starts, key=lambda p: p.rank).candidate, folds.rows)
        count = int(np.clip((work - last) / (200 * each), 12, 28 if folds.ample else 96))
        used = 1 if folds.ample else min(count // 12, FOLDS)
        kept = [6, 3, 2] if folds.ample else [count // (2 * used), max(count // (8 * used), 3)]
        entries = neural.entries(folds, starts, self._signed(linear), count, used)
        for number, keep in enumerate(kept):
            job = partial(trainer.round, (work - last) / len(kept) / len(entries), number)
            done = map_jobs(job, list(enumerate(entries)), f"Training networks, round {number + 1}")
            done = sorted(done, key=lambda pair: pair[1].rank)
            choice = among_networks([proposal for _, proposal in done], self.size)
            finalists = [
                pair
                for fold in range(used)
                for pair in [p for p in done if p[0].fold == fold][:keep]
            ]
            entries = [entry for entry, _ in finalists]
            self.tried += [pair[1] for pair in done if pair not in finalists]
            hopeless = all(p.score > size_of(linear.errors[e.fold]) for e, p in done)
            if hopeless or not trainer.seconds:
                break
        self.tried += [proposal for _, proposal in finalists]
        finalists = [pair for pair in finalists if self._admissible(pair[1])]
        if not (finalists and choice.beats(linear, _SIGMAS)):
            return None
        finish = partial(replace(trainer, folds=whole).complete, last / len(finalists))
        members = map_jobs(finish, list(enumerate(finalists)), "Training networks on all rows")
        self.tried = [p for p in self.tried if p not in [pair[1] for pair in finalists]] + members
        # A fold may be easy or hard, which the linear model's error on it shows.
        fair = [
            replace(
                p,
                errors={
                    f: e * linear.score / size_of(linear.errors[f]) for f, e in p.errors.items()
                },
            )
            for p in members
        ]
        return replace(
            choice,
            members=[
                (members[fair.index(p)], share) for p, share in consensus(fair, whole, self.size)
            ],
        )
