"""Which proposals may compete. A good score can come of following drift, or the controller."""

import numpy as np

from neuroctl.dynamics.equilibrium import settle, step_responses
from neuroctl.dynamics.linearization import transition
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.process import DELAY, GAIN, LAG
from neuroctl.identification.diagnostics.adequacy import main_inputs
from neuroctl.identification.ensemble import noise_model
from neuroctl.identification.evidence import HARMLESS, LITTLE
from neuroctl.identification.holdout import Folds, Proposal, finite
from neuroctl.runtime.arrays import Floats

_NO_FALLBACK = 1.7  # More bias is borne where there is no trusted process model to fall back on.
# A lag of this share of a run, and this many times the process model's, can follow drift.
_SLOW, _SLOWER = 1 / 20, 3.0
_BEYOND_BIAS = 0.15  # Feedback did not cut the error of a true model to this share in any trial.


def _follows_drift(proposal: Proposal, folds: Folds) -> bool:
    """Whether it has a slow pole, for which nothing in the log calls."""
    own, longest = folds.evidence, max(len(y) for _, y in folds.runs)
    if (own.missed and not folds.few_moves) or folds.integrates or not own.trusted:
        return False
    slow = max(_SLOW * longest, _SLOWER * own.best.pairs[:, LAG].max())
    poles = np.linalg.eigvals(transition(proposal.candidate.recurrence))
    return bool(np.abs(1 - poles).min() < 1 / slow)


def _one_step_cost(proposal: Proposal, folds: Folds) -> float:
    """That of the best noise model for its errors, less any trend that it may have learnt."""
    own = folds.evidence
    runs = [Run(u, y.repeat(proposal.candidate.recurrence.outputs, axis=1)) for u, y in folds.runs]
    errors = own.best.log.y - finite(proposal.candidate.simulate(runs)[:, proposal.output])
    rows, known = np.arange(errors.size), ~np.isnan(errors)
    trend = np.polynomial.Polynomial.fit(rows[known], errors[known], 3)(rows)
    return noise_model(errors - trend, own)(own.best.kind).cost


def _likelier(proposal: Proposal, folds: Folds, reference: Proposal) -> bool:
    """Whether its one-step errors, which feedback cannot bias, beat the process model's."""
    # Each fitted weight gains a half by chance.
    luck = np.count_nonzero(proposal.candidate.recurrence.network.weights) / 2
    cost = _one_step_cost(proposal, folds) + LITTLE * folds.scored.size + luck
    return bool(cost < folds.evidence.best.cost and cost < _one_step_cost(reference, folds))


def _has_signs(proposal: Proposal, folds: Folds, signs: Floats) -> bool:
    """By the time that the process model's have shown. A sign of 0 is free."""
    rec, times = proposal.candidate.recurrence, folds.evidence.best.pairs[:, [LAG, DELAY]]
    samples = int(min(3 * times.sum(axis=1).max() + 10, folds.rows))
    row = settle(rec, rec.input_scaling.offset)[0]
    steps = step_responses(rec, row, rec.input_scaling.scale / 2, samples)
    return bool(np.all(steps[-1, proposal.output] * signs >= 0))


def admissible(proposal: Proposal, folds: Folds, reference: Proposal, biased: bool = True) -> bool:
    """It is `biased` if it was fitted to the free run, and so may have learnt the controller.

    Under feedback even picking by the free run favours such models, and in open loop it favours
    those that follow drift. So they must also beat a sound process model, the `reference`, one
    step ahead.
    """
    own, closed = folds.evidence, folds.evidence.closed.any()
    if closed and biased and proposal.score > HARMLESS * (1 if own.trusted else _NO_FALLBACK):
        return False
    doubtful = own.trusted and (closed or (biased and not own.missed))
    plain = (closed or folds.integrates) and proposal.score < _BEYOND_BIAS * reference.score
    if doubtful and not plain:
        better = proposal.score < reference.score or proposal.candidate.units
        if not (better and _likelier(proposal, folds, reference)):
            return False
    found = np.sign(own.best.pairs[:, GAIN]) * main_inputs(own.best) * own.closed * own.trusted
    signs = np.where(own.known.signs, own.known.signs, found)
    return not _follows_drift(proposal, folds) and (
        not signs.any() or _has_signs(proposal, folds, signs)
    )
