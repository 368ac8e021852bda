"""newp, newlin and newlind: one layer of threshold or linear units."""

from typing import Any

import numpy as np

import neuroctl as nc
from neuroctl.matlab.layered import Layered
from neuroctl.matlab.matrices import given, minmax, pair, samples
from neuroctl.matlab.processing import Port
from neuroctl.matlab.record import Record
from neuroctl.matlab.trainers import count, delays, parameters
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose, positive_number
from neuroctl.training.stopping import DIVERGED

_LOW = {"hardlim": 0.0, "hardlims": -1.0}


class SingleLayer(Layered):
    def __init__(self, name: str, P: Any, S: Any, transfer: str, **own: Any) -> None:
        """`S` is the number of units, or sample targets."""
        units = count("S", S) if np.ndim(S) == 0 else pair(P, S, None, None)[1].shape[1]
        ports = Port((), minmax(P)), Port()
        super().__init__(name, [units], [transfer], ports, trainParam=parameters("", **own))

    def _learn(self, learner: Any, X: Floats, Y: Floats, **settings: Any) -> Any:
        weights, bias, _ = self._network().layers[0]
        epochs = count("trainParam.epochs", self.trainParam.epochs, 0)
        model = learner(epochs=epochs, init=(weights, bias), scale=False, **settings).fit(X, Y)
        self._store(model.network_)
        return model


class Threshold(SingleLayer):
    def _train(self, *data: Any) -> Record:
        X, Y = self._examples(data)
        low = choose("perceptron transfer function", self.layers[0].transferFcn, _LOW)
        if not np.isin(Y, (low, 1)).all():
            raise InputError(f"T holds values that these units never give. Use {low:g} and 1.")
        settings = {"rate": 1 - low, "pocket": False, "shuffle": False}
        fires = (Y[:, 0] if Y.shape[1] == 1 else Y) == 1
        model = self._learn(nc.Perceptron, X, fires.astype(int), **settings)
        perf = model.history_ * (1 - low) / Y.size
        return Record("trainc", model.stop_reason_, model.n_iter_, perf, np.arange(len(X)))


class Linear(SingleLayer):
    """With delays, the columns of P are time steps."""

    _delays: list[int]

    def _sizes(self) -> list[int]:
        return [self.input.size * len(self._delays), self.layers[0].size]

    def _scalings(self) -> Any:
        inputs, outputs = super()._scalings()
        return inputs[np.tile(np.arange(len(inputs)), len(self._delays))], outputs

    def _taps(self, X: Floats, Pi: Any) -> Floats:
        from neuroctl.classical.adaline import delay_line

        shape = max(self._delays), self.input.size
        past = samples(Pi, "Pi", shape[1], shape[0]) if given(Pi) else np.zeros(shape)
        return delay_line(X, self._delays, past)

    def sim(self, P: Any, Pi: Any = None, Ai: Any = None) -> Floats:
        if given(Ai):
            raise InputError("A linear layer has no layer delays, so it takes no Ai. Leave it out.")
        return self._network().evaluate(self._taps(samples(P, "P", self.input.size), Pi)).T

    def _train(self, *data: Any) -> Record:
        X, Y = self._examples(data[:2] + data[3:])
        p, taps = self.trainParam, self._taps(X, data[2] if len(data) > 2 else None)
        model = self._learn(nc.Adaline, taps, Y, rate=p.lr, rule="batch", goal=p.goal)
        perf, reason = model.history_, model.stop_reason_
        best = int(np.nanargmin(perf)) if reason == DIVERGED else model.n_iter_
        return Record("trainb", reason, best, perf, np.arange(len(X)))


def newp(PR: Any, S: Any = 1, TF: str = "hardlim", LF: str = "learnp") -> Threshold:
    """A perceptron with zero weights, which learns one sample at a time. Also newp(P, T)."""
    choose("perceptron transfer function", TF, _LOW)
    choose("learning function", LF, {"learnp": None})
    net = Threshold("perceptron", PR, S, TF)
    net._init()
    return net


def newlin(PR: Any, S: Any = 1, ID: Any = 0, lr: float = 0.01) -> Linear:
    """Linear units behind the delays ID. `train` sums the Widrow-Hoff steps of an epoch."""
    net = Linear("linear layer", PR, S, "purelin", lr=positive_number("lr", lr))
    net._delays = delays("ID", ID, 0)
    net._init()
    return net


def newlind(P: Any, T: Any) -> Linear:
    """The linear layer with the least squared error."""
    X, Y = pair(P, T, None, None)
    net = newlin(X.T, Y.shape[1])
    net._learn(nc.Adaline, X, Y, rule="exact")
    return net


def maxlinlr(P: Any, bias: str | None = None) -> float:
    """The greatest stable rate for `newlin`; give "bias" for a layer that has one, as ours do."""
    X = samples(P, "P")
    if bias is not None:
        choose("option", bias, {"bias": None})
        X = np.column_stack([X, np.ones(len(X))])
    return float(0.9999 / np.linalg.norm(X, 2) ** 2)
