"""newc, newsom and newlvq: the unit nearest to a sample wins."""

import copy
from typing import Any

import numpy as np

import neuroctl as nc
from neuroctl.competitive.codebook import Codebook
from neuroctl.matlab.layered import layer_sizes
from neuroctl.matlab.matrices import classes_of, matrix, minmax, pair, samples
from neuroctl.matlab.net import Net, weights_of
from neuroctl.matlab.record import Record
from neuroctl.matlab.trainers import count, parameters
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose
from neuroctl.training.stopping import EPOCHS


class Nearest(Net):
    """IW[0][0] holds the prototypes. For LVQ, LW[1][0] gives the class of each."""

    def __init__(self, name: str, PR: Any, units: int, model: Any, layers: int = 1) -> None:
        own = parameters("", epochs=100, lr=model.rate if layers == 2 else 0.01)
        super().__init__(name, layers, model.random_state, trainParam=own)
        self._model, self._trained = model, False
        self._middle = np.tile(minmax(PR).mean(axis=1), (units, 1))
        self._init()

    def _init(self) -> None:
        self.IW[0][0], self._trained = self._middle.copy(), False

    def _codebook(self) -> Codebook:
        weights = weights_of(self.IW[0][0], self._middle.shape, "IW[0][0]")
        return Codebook(weights, Scaling.identity(weights.shape[1]))

    def sim(self, P: Any) -> Floats:
        units, inputs = self._middle.shape
        winners = self._codebook().nearest(samples(P, "P", inputs))[:, 0]
        won = np.asarray(np.arange(units)[:, None] == winners, dtype=float)
        return won if self.numLayers == 1 else matrix(self.LW[1][0], "LW[1][0]") @ won

    def to_native(self) -> Any:
        if not self._trained:
            raise InputError(f"This {self.name} is untrained. Call train first.")
        model = copy.copy(self._model)
        model.codebook_ = self._codebook()
        return model

    def _train(self, *data: Any) -> Record:
        if len(data) != self.numLayers:
            call = "train(net, P)" if self.numLayers == 1 else "train(net, P, T)"
            raise InputError(f"A {self.name} is trained as {call}.")
        X, labels = samples(data[0], "P", self._middle.shape[1]), None
        if self.numLayers == 2:
            labels = classes_of(pair(data[0], data[1], X.shape[1], len(self.LW[1][0]))[1])
            self._model.rate = self.trainParam.lr
        start = self._codebook().weights
        # Units that all lie at the middle start better from the estimator's own spread.
        spread = (start == self._middle).all() and len(start) <= len(X)
        epochs = count("trainParam.epochs", self.trainParam.epochs)
        seed = int(self._rng.integers(2**31))
        self._model.set_params(init=None if spread else start, epochs=epochs, random_state=seed)
        self._model.fit(X, labels).set_params(init=None)
        self.IW[0][0], self._trained = self._model.codebook_.weights.copy(), True
        return Record("trainr", EPOCHS, epochs, np.full(epochs + 1, np.nan), np.arange(len(X)))


def newc(
    PR: Any, S: int, KLR: float = 0.01, CLR: float = 0.001, *, random_state: int = 0
) -> Nearest:
    """A competitive layer of S units, with learning rate KLR and conscience rate CLR."""
    units = count("S", S)
    model = nc.Competitive(units, rate=KLR, conscience=CLR, scale=False, random_state=random_state)
    return Nearest("competitive layer", PR, units, model)


def newsom(
    PR: Any,
    D: Any = (5, 8),
    TFCN: str = "hextop",
    DFCN: str = "linkdist",
    OLR: float = 0.9,
    OSTEPS: int = 1000,
    TLR: float = 0.02,
    TND: float = 1.0,
    *,
    random_state: int = 0,
) -> Nearest:
    """A map of D units. Over the whole training the rate falls from OLR to TLR, and the radius
    to TND links.
    """
    sides = layer_sizes(D)
    choose("distance function", DFCN, {"linkdist": None})
    if len(sides) not in (1, 2):
        raise InputError(f"D is {D!r}. Give the size of a map of one or two dimensions.")
    if OSTEPS != 1000:
        raise InputError("OSTEPS is not supported. Set the length with net.trainParam.epochs.")
    model = nc.SOM(
        (sides[1] if len(sides) == 2 else 1, sides[0]),  # MATLAB counts along the first side first.
        topology=choose("topology", TFCN, {"hextop": "hexagonal", "gridtop": "rectangular"}),
        neighbourhood="bubble",
        radius=(max(*sides, TND), TND),
        rate=(OLR, TLR),
        scale=False,
        random_state=random_state,
    )
    return Nearest("self-organising map", PR, int(np.prod(sides)), model)


def newlvq(
    PR: Any, S1: int, PC: Any, LR: float = 0.01, LF: str = "learnlv1", *, random_state: int = 0
) -> Nearest:
    """S1 prototypes, shared among the classes as PC says. T has a 1 in the row of each class."""
    units, shares = count("S1", S1), matrix(PC, "PC").ravel()
    counts = np.diff(np.round(np.cumsum([0, *shares]) * units)).astype(int)
    if abs(shares.sum() - 1) > 1e-6 or counts.min() < 1:
        raise InputError(
            f"PC is {PC!r}. Give shares that sum to 1 and leave each class a unit of {units}."
        )
    rule = choose("learning function", LF, {"learnlv1": "lvq1", "learnlv2": "lvq2.1"})
    model = nc.LVQ(counts.tolist(), rule=rule, rate=LR, scale=False, random_state=random_state)
    net = Nearest("LVQ network", PR, units, model, layers=2)
    net.LW[1][0] = np.repeat(np.eye(len(counts)), counts, axis=1)
    return net
