"""narxnet: a BP network on delayed inputs and outputs, in open or closed loop.

Sequences are matrices with one column for each time step. The inputs of an open loop are the
rows of x with the rows of the measured y below them.
"""

from typing import Any

import numpy as np

from neuroctl.dynamics.freerun.objective import FreeRunObjective
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.narx import NARX
from neuroctl.matlab.backprop import Backprop
from neuroctl.matlab.layered import layer_sizes
from neuroctl.matlab.matrices import given, pair, samples
from neuroctl.matlab.net import Net, checked, weights_of
from neuroctl.matlab.processing import STANDARD, Port
from neuroctl.matlab.record import Record
from neuroctl.matlab.trainers import delays
from neuroctl.network import Network, Scaling
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, choose
from neuroctl.tables.objective import TableObjective
from neuroctl.training import Objective


class _ClosedLoop(FreeRunObjective):
    """Scored in the targets' own units, as a table is."""

    def score(self, weights: Floats, error: float) -> float:
        scale = self.recurrence.output_scaling.scale
        if len(scale) == 1:
            return float(2 * error * scale[0] ** 2 / self.count)
        return float(np.dot([r @ r for r in self.residuals(weights)], scale**2) / self.count)


class Narx(Backprop):
    """The feedback's weights are IW[0][1] in open loop, and LW[0][-1] in closed loop."""

    _delays: tuple[list[int], list[int]]
    _closed: bool

    @property
    def numInputDelays(self) -> int:
        return max(map(max, self._delays))

    def _taps(self) -> tuple[Ints, Ints]:
        """The lag of each of the first layer's inputs, and its column in [y, x]."""
        outputs = self.output.size
        columns = range(outputs, outputs + self.input.size), range(outputs)
        both = zip(self._delays, columns, strict=True)
        lags, channels = np.array(
            [(d, c) for own_lags, own in both for d in own_lags for c in own]
        ).T
        return lags, channels

    def _channels(self) -> Scaling:
        y, x = self.output.scaling, self.input.scaling
        return Scaling(np.append(y.offset, x.offset), np.append(y.scale, x.scale))

    def _scalings(self) -> tuple[Scaling, Scaling]:
        return self._channels()[self._taps()[1]], self.output.scaling

    def _limits(self) -> Floats:
        return np.vstack([self.output.range, self.input.range])[self._taps()[1]]

    def _sizes(self) -> list[int]:
        return [len(self._taps()[0]), *super()._sizes()[1:]]

    def _feedback(self) -> list[Any]:
        """The row of cells whose last one holds the feedback's weights."""
        cells: list[Any] = self.LW[0] if self._closed else self.IW[0]
        return cells

    def _first_weights(self, shape: tuple[int, int]) -> Floats:
        split = self.input.size * len(self._delays[0])
        fed = weights_of(self._feedback()[-1], (shape[0], shape[1] - split), "The feedback weight")
        return np.hstack([super()._first_weights((shape[0], split)), fed])

    def _store_first(self, weights: Floats) -> None:
        split = self.input.size * len(self._delays[0])
        self.IW[0][0], self._feedback()[-1] = weights[:, :split], weights[:, split:]

    def _configure(self, X: Floats, Y: Floats) -> None:
        x = X if self._closed else X[:, : -Y.shape[1]]
        if not x.size:
            raise InputError("An open loop also takes y as input. Give it the Xs of preparets.")
        super()._configure(x, Y)

    def _width(self) -> int:
        return self.input.size + (not self._closed) * self.output.size

    def _history(self, X: Floats, Xi: Any, Ai: Any) -> tuple[Floats, Floats]:
        """x, and what is known of y, from the start of the delay states. Those default to 0."""
        depth, inputs = self.numInputDelays, self.input.size

        def states(past: Any, what: str, size: int) -> Floats:
            return samples(past, what, size, depth) if given(past) else np.zeros((depth, size))

        whole = np.vstack([states(Xi, "Xi", self._width()), X])
        if self._closed:
            return whole, states(Ai, "Ai", self.output.size)
        return whole[:, :inputs], whole[:, inputs:]

    def _regressors(self, x: Floats, y: Floats) -> Floats:
        lags, channels = self._taps()
        rows = np.arange(self.numInputDelays, len(x))[:, None] - lags
        return np.ascontiguousarray(np.hstack([y, x])[rows, channels])

    def sim(self, X: Any, Xi: Any = None, Ai: Any = None, *, nargout: int = 1) -> Any:
        """Y, or with `nargout=3` also the final delay states Xf and Af."""
        network, depth = self._network(), self.numInputDelays
        x, y = self._history(samples(X, "X", self._width()), Xi, Ai)
        if self._closed:
            y = self.to_native().simulate(x, y).reshape(len(x), -1)
            results = y[depth:].T, x[-depth:].T, y[-depth:].T
        else:
            outputs = network.evaluate(self._regressors(x, y))
            results = outputs.T, np.hstack([x, y])[-depth:].T, np.empty((0, depth))
        return results[0] if nargout == 1 else results[:nargout]

    def to_native(self, dt: float | None = None) -> NARX:
        """Our model of the same weights, with sample time `dt`."""
        network = self._network().in_user_units()
        first = network.layers[0].weights
        first[:] = np.roll(first, -self.input.size * len(self._delays[0]), axis=1)
        return NARX.from_network(network, self._delays[1], self._delays[0], dt)

    def _train(self, *data: Any) -> Record:
        if not 2 <= len(data) <= 4 or self.performFcn == "crossentropy":
            raise InputError("Train a narxnet on mse or sse, as train(net, Xs, Ts, Xi, Ai).")
        Xs, Ts, Xi, Ai = (*data, None, None)[:4]
        sizes = (self._width(), self.output.size) if self._configured else (None, None)
        X, T = pair(Xs, Ts, *sizes)
        if not self._configured:
            self._configure(X, T)
        network, (x, y) = self._network(), self._history(X, Xi, Ai)

        def closed_loop(steps: Ints) -> Objective:
            bare = Network.zeros(network.sizes, network.transfers).with_weights(network.weights)
            recurrence = Recurrence(bare, *self._taps(), self._channels(), T.shape[1])
            readings = np.full(T.shape, np.nan)
            readings[steps] = T[steps]
            return _ClosedLoop(recurrence, [Run(x, np.vstack([y, readings]))], len(x))

        def open_loop(steps: Ints) -> Objective:
            return TableObjective(network, self._regressors(x, y).take(steps, axis=0), T[steps])

        weights, record = self._fit(network, closed_loop if self._closed else open_loop, len(T))
        self._store(network.with_weights(weights))
        return record


def narxnet(
    inputDelays: Any = (1, 2),
    feedbackDelays: Any = (1, 2),
    hiddenSizes: Any = 10,
    feedbackMode: str = "open",
    trainFcn: str = "trainlm",
    *,
    random_state: int = 0,
) -> Narx:
    """y(t) = f(x(t - inputDelays), y(t - feedbackDelays)). MATLAB's 1:2 is [1, 2]."""
    sizes = layer_sizes(hiddenSizes)
    transfers, ports = ["tansig"] * len(sizes) + ["purelin"], (Port(STANDARD), Port(STANDARD))
    net = Narx([*sizes, 0], transfers, ports, trainFcn, "mse", "dividerand", random_state)
    net.name = "NARX network"
    net._delays = delays("inputDelays", inputDelays, 0), delays("feedbackDelays", feedbackDelays, 1)
    net._closed = choose("feedbackMode", feedbackMode, {"open": False, "closed": True})
    net._clear(net.numLayers, inputs=1 if net._closed else 2)
    return net


def _narx(net: Net) -> Narx:
    if not isinstance(checked(net), Narx):
        raise InputError(f"A {net.name} has no delays or feedback. Make one with narxnet.")
    assert isinstance(net, Narx)
    return net


def preparets(net: Net, X: Any, Tnf: Any = (), T: Any = None) -> tuple[Floats, ...]:
    """Xs, Xi, Ai, Ts = preparets(net, X, [], T): the first samples fill the delay states."""
    narx = _narx(net)
    if given(Tnf) or T is None:
        raise InputError("A narxnet's targets are all fed back. Call preparets(net, X, [], T).")
    x, y = pair(X, T, narx.input.size or None, narx.output.size or None)
    depth = narx.numInputDelays
    if len(x) <= depth:
        raise InputError(
            f"X has {len(x)} time steps and the longest delay is {depth}. Give more, and check "
            "the orientation: time steps are columns here."
        )
    inputs = x.T if narx._closed else np.hstack([x, y]).T
    fed = y.T[:, :depth] if narx._closed else np.empty((0, depth))
    return inputs[:, depth:], inputs[:, :depth], fed, y.T[:, depth:]


def _with_loop(net: Net, closed: bool) -> Narx:
    changed = _narx(net).copy()
    network = changed._network() if changed._configured else None
    changed._closed = closed
    changed._clear(changed.numLayers, inputs=1 if closed else 2)
    if network:
        changed._store(network)
    return changed


def closeloop(net: Net, Xi: Any = None, Ai: Any = None) -> Any:
    """The same weights, fed their own output. Given delay states, it returns netc, Xic, Aic."""
    closed = _with_loop(net, True)
    if Xi is None:
        return closed
    x, y = _narx(net)._history(np.empty((0, _narx(net)._width())), Xi, Ai)
    return closed, x.T, y.T


def openloop(net: Net) -> Narx:
    """The same weights, fed the measured output."""
    return _with_loop(net, False)
