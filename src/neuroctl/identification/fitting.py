"""Training a recurrence: a stable linear model first, then tanh units beside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neuroctl.dynamics.correlations import correlation, correlation_time
from neuroctl.dynamics.freerun import schur
from neuroctl.dynamics.freerun.objective import EXACT, FreeRunObjective, Starts
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.scores import rmse
from neuroctl.training import (
    LevenbergMarquardt,
    Objective,
    Rule,
    Stopping,
    Training,
    as_rule,
    train,
)
from neuroctl.training.bayes import evidence
from neuroctl.training.variables import Variables

# Groups of variables, and the least, first and greatest prior standard deviation of each.
HIDDEN, TO_OUTPUTS, TO_STATES, LINEAR, START = range(5)
_PRIORS = np.array([[0.5, 1, 30], [0.02, 0.5, 30], [0.02, 0.5, 30], [0.1, 1, 30], [3, 3, 3]]) ** 2
_NARROW = np.array([3, 1, 0.4, 0.3, 3]) ** 2
_LONGEST_PIECE = 25_000
_BOLD_EPOCHS, _WARY = 20, 6.0
_JUMP = 0.5  # A move of this many spreads of an input shows what a step does.
_DITHER = 0.3  # Spreads of a smooth input for each spread of the model's error.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model in training.

    Attributes:
        starts: the initial state of each run, in the order of `Recurrence.slots`.
        errors: the RMS free-run error of each scaled output.
        priors: the prior variance of each group of variables.
        noise_inflation: the share of the residuals' correlation time by which decay is raised.
        narrow_prior: whether the priors are kept narrow, and so the model near its linear start.
        whitened: whether training allows for the correlation of neighbouring errors.
    """

    recurrence: Recurrence
    variables: Variables
    starts: Floats
    errors: Floats
    priors: Floats = field(default_factory=lambda: _PRIORS[:, 1])
    noise_inflation: float = 0.3
    narrow_prior: bool = False
    whitened: bool = False
    training: Training | None = None

    @property
    def units(self) -> int:
        return sum(self.recurrence.network.sizes[1:-1])

    @property
    def error(self) -> float:
        """The geometric mean over the outputs, which no choice of units affects."""
        return float(np.exp(np.log(self.errors).mean()))

    @property
    def order(self) -> int:
        return int(self.recurrence.slots[0].size)

    @property
    def delays(self) -> tuple[int, ...]:
        return tuple(self.recurrence.delays.tolist())

    @property
    def is_narx(self) -> bool:
        return self.recurrence.states == self.recurrence.outputs

    def objective(self, runs: Sequence[Run], horizon: int | None = None) -> FreeRunObjective:
        slots = self.starts.shape[1]
        span = horizon or Starts(np.zeros(slots), np.eye(slots), START)
        emphasis = np.clip(self.error / self.errors, 0.03, 30)
        plain = FreeRunObjective(self.recurrence, runs, span, self.variables, emphasis)
        if not self.whitened:
            return plain
        whitening = np.array([correlation(r) for r in plain.residuals(plain.pack(self.starts))])
        return FreeRunObjective(self.recurrence, runs, span, self.variables, emphasis, whitening)

    def simulate(self, runs: Sequence[Run], states: int | None = None) -> Floats:
        """The scaled outputs, or as many `states`, of the runs stacked."""
        objective = replace(self, whitened=False).objective(runs)
        return objective.simulate(objective.pack(self.starts), states)


def never_jumps(runs: Sequence[Run], scaling: Scaling) -> Bools:
    """The inputs that are too smooth to show what a step does."""
    moves = np.concatenate([np.abs(np.diff(u, axis=0, prepend=u[:1])) for u, _ in runs])
    return np.asarray(moves.max(axis=0) < _JUMP * scaling.scale)


def _dithered(candidate: Candidate, runs: Sequence[Run]) -> Sequence[Run] | None:
    """The runs with a little noise on each smooth input; None if there is no such input.

    Otherwise a fit is free to differentiate the input, and to ring at frequencies that the log
    never excites. The noise shrinks with the model's error, so that it costs no accuracy.
    """
    scaling, rng = candidate.recurrence.input_scaling, np.random.default_rng(0)
    sizes = _DITHER * min(candidate.error, 1.0) * scaling.scale * never_jumps(runs, scaling)
    return [Run(u + sizes * rng.normal(size=u.shape), y) for u, y in runs] if sizes.any() else None


@dataclass(frozen=True)
class _Evidence(LevenbergMarquardt):
    """LM with decay = noise / prior variance, and `priors` re-estimated in place (MacKay 1992).

    Free-run residuals are correlated, and hold less evidence than their number suggests, so the
    noise is raised by their correlation time. The priors are bounded, because units that start
    with zero output weights would otherwise be switched off at once.
    """

    priors: Floats = field(default_factory=lambda: _PRIORS[:, 1].copy())
    noise_inflation: float = 1.0
    widest: Floats | None = None
    _inflation: list[float] = field(default_factory=list)

    def next_decay(
        self,
        objective: Objective,
        epoch: int,
        weights: Floats,
        error: float,
        gram: Floats,
        decay: Floats,
    ) -> Floats:
        assert isinstance(objective, FreeRunObjective)
        groups, decayed = objective.groups, objective.groups >= 0
        if epoch % 8 == 0:
            time = np.mean([correlation_time(r) for r in objective.residuals(weights)])
            self._inflation.append(max(1.0, self.noise_inflation * float(time)))
        noise = self._inflation[-1] * 2 * error / objective.count
        if self.widest is not None and objective.size and epoch % 4 == 3:
            own = slice(objective.size)
            variances = schur.variances(gram, objective.size, decay + 1e-9 * noise)
            if variances is not None:
                gamma, size = evidence(groups[own], weights[own], decay[own], variances, START + 1)
                learnt = np.clip(size / (gamma + 1e-9), _PRIORS[:, 0], self.widest)
                self.priors[gamma > 0] = learnt[gamma > 0]
        return np.where(decayed, noise / self.priors[groups], 0.0)


def gauss_newton() -> Rule:
    """For a few variables that act linearly. The prior keeps unseen initial states in bounds."""
    return _Evidence(1e-9, priors=_PRIORS[:, 2])


def refine(
    candidate: Candidate,
    runs: Sequence[Run],
    epochs: int,
    horizon: int | None = None,
    rule: Rule | None = None,
    seconds: float = math.inf,
) -> Candidate:
    """Train on whole runs, or on stretches of `horizon` samples from the measured history."""
    widest = _NARROW if candidate.narrow_prior else _PRIORS[:, 2]
    priors = np.minimum(candidate.priors, widest) if candidate.units else _PRIORS[:, 2]
    noisy = _dithered(candidate, runs) if candidate.variables.free.any() and not horizon else None
    given, before = rule, candidate.error
    with np.errstate(all="ignore"):
        objective = candidate.objective(noisy or runs, horizon)
        weights = objective.pack(candidate.starts)
        if rule is None:
            objective.narrow = True
            noise = float(np.nan_to_num(2 * objective.error(weights) / objective.count, nan=1.0))
            damping = float(np.clip(10 * noise, 1e-15, 1e3))
            rule = _Evidence(
                damping,
                0.3,
                4.0,
                priors=priors,
                noise_inflation=candidate.noise_inflation,
                widest=widest if candidate.units else None,
            )
        stopping = Stopping(epochs, EXACT, seconds, min_gradient=0.0, tolerance=2e-3)
        result = train(objective, weights, rule, stopping)
        recurrence = candidate.recurrence.with_weights(objective.all_weights(result.weights))
        candidate = replace(candidate, recurrence=recurrence, training=result)
        candidate = replace(candidate, priors=priors) if candidate.units else candidate
        if horizon:
            return candidate
        candidate = replace(candidate, starts=objective.start_variables(result.weights))
        measured = recurrence.output_scaling.apply(np.concatenate([run.y for run in runs]))
        errors = rmse(measured, objective.simulate(result.weights))
    candidate = replace(
        candidate, errors=np.clip(np.nan_to_num(errors, nan=1.0), EXACT**0.5, 1e100)
    )
    if noisy and candidate.error < min(before, 1.0) / 3:
        return refine(candidate, runs, max(epochs // 2, 2), None, given, seconds)
    return candidate


def refine_alone(
    candidate: Candidate, runs: Sequence[Run], epochs: int, rule: Rule | None
) -> Candidate:
    """Train a network that no held-out readings will judge: boldly at first, and then warily.

    Strong decay from the start would keep units from finding their work. Without it later, they
    go on to memorise the disturbances of a short log.
    """
    first = refine(candidate, runs, epochs if rule else min(epochs, _BOLD_EPOCHS), rule=rule)
    if rule or epochs <= _BOLD_EPOCHS:
        return first
    second = refine(replace(first, noise_inflation=_WARY), runs, epochs - _BOLD_EPOCHS)
    assert first.training is not None
    assert second.training is not None
    before, after = first.training.history, second.training.history
    scores = np.append(before.train[:-1], after.train)
    history = replace(after, train=scores, best_epoch=before.epochs + after.best_epoch)
    return replace(second, training=replace(second.training, history=history))


def on_runs(candidate: Candidate, runs: Sequence[Run]) -> Candidate:
    """The same model, with an initial state fitted to the start of each of these runs."""
    held = replace(candidate.variables, free=np.zeros_like(candidate.variables.free))
    fresh = replace(candidate, starts=np.zeros((len(runs), candidate.order)))
    ends = [np.flatnonzero(~np.isnan(y).all(axis=1))[:300].max(initial=0) + 1 for _, y in runs]
    heads = [Run(u[:end], y[:end]) for (u, y), end in zip(runs, ends, strict=True)]
    if not candidate.order:
        return fresh
    alone = refine(replace(fresh, variables=held, whitened=False), heads, 12)
    return replace(candidate, starts=alone.starts)


def in_pieces(runs: Sequence[Run], longest: int = _LONGEST_PIECE) -> list[Run]:
    """Long runs cut into an even number of pieces, which threads can simulate side by side."""
    pieces = []
    for u, y in runs:
        count = 1 if len(y) <= longest else 2 * math.ceil(len(y) / (2 * longest))
        pieces += list(map(Run, np.array_split(u, count), np.array_split(y, count)))
    return pieces


def past_dead_time(runs: Sequence[Run], lag: int) -> list[Run]:
    """Without the first readings of each run, which answer inputs from before the log began."""
    masked = [Run(u, y.copy()) for u, y in runs]
    for _, y in masked:
        y[: min(max(lag - 1, 0), len(y) // 2)] = np.nan
    return masked


def own_rule(trainer: str | Rule) -> Rule | None:
    """The rule for `refine`, whose own default is the form of "bayes" that suits free runs."""
    return None if trainer == "bayes" else as_rule(trainer)
