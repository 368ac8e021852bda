"""Levenberg-Marquardt with Bayesian regularisation (MacKay 1992; Foresee and Hagan 1997)."""

from dataclasses import dataclass

import numpy as np

from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import positive_number, whole_number
from neuroctl.training.cholesky import inverse_diagonal
from neuroctl.training.lm import LevenbergMarquardt
from neuroctl.training.objective import Objective

_FIRST_DECAY = 1e-2
_DECAY_RANGE = (1e-10, 1e6)


def evidence(
    groups: Ints, weights: Floats, decay: Floats, variances: Floats, count: int = 0
) -> tuple[Floats, Floats]:
    """For each group, how many of its weights the data determine, and their sum of squares."""
    decayed, determined = groups >= 0, np.clip(1 - decay * variances, 0, 1)
    gamma, size = (
        np.bincount(groups[decayed], v[decayed], count) for v in (determined, weights**2)
    )
    return gamma.astype(float), size.astype(float)


@dataclass(frozen=True)
class BayesianRegularisation(LevenbergMarquardt):
    """LM that re-estimates the weight decay from the evidence, every `interval` epochs.

    With A = J'J + diag(decay), a group of n weights has gamma = n - decay * trace(A^-1) that the
    data determine. The noise variance is 2 E / (N - all gammas), or 1 for cross-entropy, and the
    group's next decay is variance * gamma / sum(w^2). Each layer is a group, unless `by_layer`
    is off.

    Attributes:
        warm_up: epochs that keep the first decay, so that units find their work before they are
            judged.
        pooling: each group counts this many more weights of the average size, which keeps a
            small group from being switched off by chance.
        strength: a factor on every estimated decay.
        floor: the least decay, in noise variances. The evidence favours ever larger weights once
            a network starts to fit the noise; this caps their prior variance at 1 / floor.
    """

    name = "bayes"

    interval: int = 3
    by_layer: bool = True
    warm_up: int = 0
    pooling: float = 0.0
    strength: float = 1.0
    floor: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("interval", self.interval)
        whole_number("warm_up", self.warm_up, minimum=0)
        positive_number("pooling", self.pooling, zero=True)
        positive_number("strength", self.strength)
        positive_number("floor", self.floor, zero=True)

    def next_decay(
        self,
        objective: Objective,
        epoch: int,
        weights: Floats,
        error: float,
        gram: Floats,
        decay: Floats,
    ) -> Floats:
        decayed = objective.groups >= 0
        if epoch == 0:  # The evidence means nothing at random weights.
            return np.where(decayed & (decay == 0), _FIRST_DECAY, decay)
        due = epoch >= self.warm_up and epoch % self.interval == 0
        variances = inverse_diagonal(gram, decay + 1e-12) if due else None
        if variances is None:
            return decay
        groups = objective.groups if self.by_layer else objective.groups.clip(max=0)
        gamma, size = evidence(groups, weights, decay, variances)
        spare = max(objective.count - gamma.sum() - np.sum(~decayed), 1.0)
        noise = 2 * error / spare if objective.squared else 1.0
        size += self.pooling * size.sum() / (gamma.sum() + 1e-30)
        precision = np.maximum(self.strength * (gamma + self.pooling) / (size + 1e-30), self.floor)
        updated = np.zeros_like(decay)
        updated[decayed] = np.clip(noise * precision, *_DECAY_RANGE)[groups[decayed]]
        return updated
