"""Specht's networks, which keep every training row as a centre: the GRNN and the PNN."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from neuroctl.classical.base import Classical, ClassicalRegressor, scaling_of, some_rows
from neuroctl.classical.widths import (
    averaging_error,
    averaging_widths,
    given_widths,
    without_copies,
)
from neuroctl.network import Scaling
from neuroctl.network.radial import RadialNetwork
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import is_auto
from neuroctl.runtime.memory import require_memory
from neuroctl.runtime.summary import Summary
from neuroctl.runtime.threads import single_blas

_PAIRS = 10**7


class _Averaging(Classical):
    def __init__(self, width: Any = "auto", *, scale: bool = True, random_state: int = 0) -> None:
        self.width = width
        self.scale = scale
        self.random_state = random_state

    def _store(self, X: Floats, Y: Floats, scored: Floats) -> Self:
        """Keep the rows, with the widths that best predict `scored` from the other rows."""
        rng = self._generator()
        self._note_range(X)

        def queries(rows: Floats) -> Ints:
            return some_rows(len(rows), max(400, _PAIRS // len(rows)), rng)

        with single_blas():
            if is_auto(self.width):
                distinct, scored = without_copies(X, scored)
                widths = averaging_widths(distinct, scored, queries(distinct))
            else:
                widths = given_widths(self.width, X.shape[1]) * scaling_of(X, self.scale).scale
            left_out = queries(X)
            error = averaging_error(np.log(widths), X, Y, left_out)[0]
        self.loo_rmse_ = (error / len(left_out) / Y.shape[1]) ** 0.5
        self.network_ = RadialNetwork(X, widths, Y, np.zeros(Y.shape[1]), normalised=True)
        return self

    def summary(self) -> Summary:
        facts = {
            "centres": len(self.network_.centres),
            "widths, in the units of X": self.network_.widths.tolist(),
            "leave-one-out RMSE": self.loo_rmse_,
        }
        return Summary(type(self).__name__, facts=facts)


class GRNN(ClassicalRegressor, _Averaging):
    """The general regression network: a mean of the training targets, weighted by nearness.

    Args:
        width: the Gaussians' standard deviation; "auto" finds one for each input by leave-one-out.
        scale: whether a given `width` is in standard deviations of each input, or in its own units.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, Y = self._table(X, y)
        kept = self._inliers(X, Y, "width")
        X, Y = X[kept], Y[kept]
        return self._store(X, Y, Scaling.standard(Y).apply(Y))


class PNN(ClassifierMixin, _Averaging):
    """The probabilistic network: a class's probability is its share of the nearby training rows.

    The arguments are those of `GRNN`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        rows, index = self._inputs(X, y), self._class_numbers(y)
        count = len(self.classes_)
        require_memory(24.0 * len(rows) * count, f"A PNN of {count} classes", "Merge classes.")
        targets = (index[:, None] == np.arange(count)).astype(float)
        return self._store(rows, targets, targets)

    def predict_proba(self, X: Any) -> Floats:
        rows = self._within_range(X)
        return np.minimum(self.network_(rows), 1.0)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
