"""newrb, newrbe, newgrnn and newpnn. A unit gives 0.5 at the distance `spread`."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

import neuroctl as nc
from neuroctl.matlab.matrices import classes_of, pair, samples
from neuroctl.matlab.net import Net, weights_of
from neuroctl.matlab.trainers import count
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, positive_number, warn


def _width(spread: float) -> float:
    """The standard deviation of the same Gaussian."""
    return positive_number("spread", spread) / math.sqrt(2 * math.log(2))


class Radial(Net):
    """IW[0][0] holds the centres, and b[0] is 0.8326 / spread."""

    def __init__(self, name: str, model: Any, classes: int = 0) -> None:
        super().__init__(name, 2)
        network, self._model, self._classes = model.network_, model, classes
        self.IW[0][0], self.LW[1][0] = network.centres.copy(), network.weights.T.copy()
        self.b[0] = np.full((len(network.centres), 1), math.sqrt(0.5) / network.widths[0])
        self.b[1] = None if network.normalised else network.bias[:, None].copy()

    def to_native(self) -> Any:
        model = copy.copy(self._model)
        old = model.network_
        sharpness = weights_of(self.b[0], (len(old.centres), 1), "b[0]")
        if np.ptp(sharpness) or not sharpness.all():
            raise InputError("All units share one spread. Give b[0] one value above 0 throughout.")
        bias = old.bias if old.normalised else weights_of(self.b[1], (old.bias.size, 1), "b[1]")
        model.network_ = replace(
            old,
            centres=weights_of(self.IW[0][0], old.centres.shape, "IW[0][0]"),
            widths=np.full(old.widths.size, math.sqrt(0.5) / abs(sharpness[0, 0])),
            weights=weights_of(self.LW[1][0], old.weights.shape[::-1], "LW[1][0]").T,
            bias=bias,
        )
        return model

    def sim(self, P: Any) -> Floats:
        network = self.to_native().network_
        outputs: Floats = network(samples(P, "P", network.widths.size))
        if not self._classes:
            return outputs.T
        winners = self._model.classes_[outputs.argmax(axis=1)]
        return np.asarray(np.arange(1, self._classes + 1)[:, None] == winners, dtype=float)


def newrbe(P: Any, T: Any, spread: float = 1.0) -> Radial:
    """One unit on each sample, with no error on them."""
    X, Y = pair(P, T, None, None)
    model = nc.RBFRegressor("exact", width=_width(spread), ridge=0.0, scale=False).fit(X, Y)
    if (miss := np.abs(model.network_(X) - Y).max()) > 0.01 * np.abs(Y - Y.mean(0)).max() > 0:
        warn(
            f"The network misses a target by {miss:.3g}, because its units overlap too much or "
            "equal samples have different targets. Lower the spread."
        )
    return Radial("radial basis network", model)


def newrb(
    P: Any, T: Any, goal: float = 0.0, spread: float = 1.0, MN: int | None = None, DF: int = 25
) -> Radial:
    """Add units until the mean squared error is `goal` or there are MN. DF has no effect."""
    X, Y = pair(P, T, None, None)
    units = len(X) if MN is None else min(count("MN", MN), len(X))
    model = nc.RBFRegressor("ols", units=units, width=_width(spread), ridge=0.0, scale=False)
    return Radial("radial basis network", model.set_params(goal=goal).fit(X, Y))


def newgrnn(P: Any, T: Any, spread: float = 1.0) -> Radial:
    """The mean of the targets, weighted by nearness."""
    model = nc.GRNN(_width(spread), scale=False).fit(*pair(P, T, None, None))
    return Radial("general regression network", model)


def newpnn(P: Any, T: Any, spread: float = 0.1) -> Radial:
    """The class with the most nearby samples. T has a 1 in the row of each sample's class."""
    X, Y = pair(P, T, None, None)
    model = nc.PNN(_width(spread), scale=False).fit(X, classes_of(Y))
    return Radial("probabilistic network", model, Y.shape[1])
