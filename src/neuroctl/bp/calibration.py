"""Prediction intervals and class probabilities that hold on rows the networks have not seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, ndtri

from neuroctl.bp.member import Member
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, whole_number

_MOST_QUANTILES = 101
_SHARPNESS = np.geomspace(0.25, 2.5, 41)


@dataclass(frozen=True, eq=False)
class Intervals:
    """Conformal intervals from the errors of `rows` rows.

    An error is measured in units of hypot(`typical`, the members' spread), so that intervals widen
    where the members disagree. `quantiles` (levels, outputs) holds evenly spaced quantiles of the
    errors in those units.
    """

    typical: Floats
    quantiles: Floats
    rows: int

    def __post_init__(self) -> None:
        whole_number("rows", self.rows)
        if self.quantiles.shape[1:] != self.typical.shape:
            raise InputError("Intervals need a typical error and quantiles for each output.")

    @classmethod
    def of(cls, errors: Floats, spread: Floats | float = 0.0, drift: bool = False) -> "Intervals":
        """With `drift` the rows are a log's, in order, and count as its worst fifth does.

        The next stretch of a log is one more case, not many, and may well be as bad as that.
        """
        typical = np.sqrt(np.mean(errors**2, axis=0)) + 1e-300
        scores = np.abs(errors) / np.hypot(typical, spread)
        if drift:
            fifths = [part.mean(axis=0) for part in np.array_split(scores, min(5, len(scores)))]
            scores *= np.max(fifths, axis=0) / (scores.mean(axis=0) + 1e-300)
        scores.sort(axis=0)
        ranks = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_QUANTILES))
        return cls(typical, scores[ranks.round().astype(int)], len(scores))

    def half_width(self, level: float, spread: Floats) -> Floats:
        if not 0 < level < 1:
            raise InputError(f"level is {level}. Give a share between 0 and 1, such as 0.9.")
        # The k-th least of n errors exceeds a new one with probability k / (n + 1).
        levels = np.linspace(1, self.rows, len(self.quantiles)) / (self.rows + 1)
        factors = np.array([np.interp(level, levels, column) for column in self.quantiles.T])
        # Past the greatest error seen, the tail is taken to be normal.
        factors *= max(1.0, ndtri((1 + level) / 2) / ndtri((1 + levels[-1]) / 2))
        return np.asarray(factors * np.hypot(self.typical, spread))


def unseen_errors(errors: Floats, member: Member, rows: int) -> Floats | None:
    """Errors on training rows, enlarged to what new rows would give; None if they tell nothing.

    Validation rows show their true size. Without any, generalised cross-validation divides by
    1 - parameters / data. Where the evidence chose the decay, that amounts to a factor of
    1 + penalty / E; otherwise every weight counts as a parameter.
    """
    network, history = member.network, member.history
    if history.validation.size:
        held = history.validation[history.best_epoch]
        return errors * float(np.sqrt(held / (np.mean(errors**2) + 1e-300)))
    if member.decays.any():
        error = rows * np.mean((errors / network.output_scaling.scale) ** 2) * errors.shape[1]
        penalty = network.weights @ (member.decay * network.weights)
        return errors * float(1 + penalty / (error + 1e-300))
    spare = 1 - network.weights.size / (rows * errors.shape[1])
    return errors / spare if spare > 0.1 else None


def best_sharpness(probabilities: Floats, shares: Floats, Y: Floats, weights: Floats) -> float:
    """The factor on all logits that gives held-out rows the least cross-entropy.

    `probabilities` is (members, rows, classes). As in Platt's method the targets stop just short
    of 0 and 1, so that a few rows without an error do not ask for certainty.
    """
    logs, targets = np.log(probabilities + 1e-300), (len(Y) * Y + 0.5 / Y.shape[1]) / (len(Y) + 0.5)

    def loss(factor: float) -> float:
        mean = np.tensordot(shares, np.exp(log_softmax(factor * logs, axis=-1)), 1)
        return float(np.log(factor) ** 2 - weights @ (targets * np.log(mean + 1e-12)).sum(axis=1))

    return float(min(_SHARPNESS, key=loss))


def sharpened(member: Member, factor: float) -> Member:
    """The member with its logits multiplied by `factor`."""
    network = member.network.with_weights(member.network.weights)
    last = network.layers[-1]
    last.weights[:] *= factor
    last.bias[:] *= factor
    return replace(member, network=network)
