"""What the controller networks are trained on: samples, or runs through the frozen model."""

from typing import NamedTuple

import numpy as np

from neuroctl.control.feedback import tapped
from neuroctl.control.laws.feedback import Tapped, network_move
from neuroctl.control.laws.shell import clip
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.network import Network, sample
from neuroctl.network.layout import Layout
from neuroctl.network.tape import WHOLE, Machine, advance, propagate
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.jit import leaf
from neuroctl.training import Objective

_AIM_AT_SETPOINT = np.array([1.0, 0.0, 0.0, 0.0, np.inf, 1.0])


class Residuals(Objective):
    """A sum of squares over a network's weights, which are `basis @` the vector that rules see.

    A controller's inputs are neighbouring samples, and so nearly equal. The basis whitens them.
    """

    def __init__(self, network: Network, basis: Floats, count: int, decay: Floats) -> None:
        super().__init__(count, network.groups, decay)
        self.network, self.basis = network, basis

    def _fill(self, weights: Floats, residuals: Floats, jacobian: Floats) -> None:
        """Compute the residuals, and the Jacobian unless it has no columns."""
        raise NotImplementedError

    def _both(self, weights: Floats, columns: int) -> tuple[Floats, Floats]:
        residuals, jacobian = np.zeros(int(self.count)), np.zeros((int(self.count), columns))
        self._fill(self.basis @ weights, residuals, jacobian)
        return residuals, jacobian

    def error(self, weights: Floats) -> float:
        residuals = self._both(weights, 0)[0]
        return 0.5 * float(residuals @ residuals)

    def error_gradient(self, weights: Floats) -> tuple[float, Floats]:
        r, J = self._both(weights, weights.size)
        return 0.5 * float(r @ r), r @ J @ self.basis

    def normal_equations(self, weights: Floats) -> tuple[float, Floats, Floats]:
        r, J = self._both(weights, weights.size)
        return 0.5 * float(r @ r), r @ J @ self.basis, self.basis.T @ (J.T @ J) @ self.basis


@leaf
def _mixed(
    layout: Layout,
    weights: Floats,
    scratch: Floats,
    X: Floats,
    mix: Floats,
    residuals: Floats,
    jacobian: Floats,
) -> None:
    signals, deltas = scratch[0], scratch[1]
    for n in range(len(X)):
        for i in range(X.shape[1]):
            signals[i] = X[n, i]
        start = sample.forward(layout, weights, signals)
        for j in range(mix.shape[1]):
            residuals[n] += mix[n, j] * signals[start + j]
            deltas[start + j] = mix[n, j]
        if jacobian.size:
            sample.backward(layout, weights, signals, deltas)
            sample.add_gradient(layout, signals, deltas, 1.0, jacobian[n])


class SampleObjective(Residuals):
    """The error of `mix . network(x)` against the targets. For NARMA-L2 the mix is (1, u)."""

    def __init__(
        self,
        network: Network,
        basis: Floats,
        decay: Floats,
        X: Floats,
        mix: Floats,
        targets: Floats,
    ) -> None:
        super().__init__(network, basis, len(X), decay)
        self.X, self.mix, self.targets = np.ascontiguousarray(X), np.ascontiguousarray(mix), targets

    def _fill(self, weights: Floats, residuals: Floats, jacobian: Floats) -> None:
        scratch = np.tile(self.network.signals(), (2, 1))
        residuals -= self.targets
        _mixed(self.network.layout, weights, scratch, self.X, self.mix, residuals, jacobian)


class Runs(NamedTuple):
    """Short closed-loop runs, in scaled units.

    Attributes:
        histories: (runs, depth, channels), the tape before each run.
        r: each run's set-point.
        wanted, weights: (runs, samples) outputs, and the weight of each sample's error.
        output: the controlled channel.
        hold: whether the first move is kept for the whole run.
        penalty: the weight of each change of move.
        low, high: the limits of the move.
    """

    histories: Floats
    r: Floats
    wanted: Floats
    weights: Floats
    output: int
    hold: bool
    penalty: float
    low: float
    high: float


@leaf
def _close_loop(
    m: Machine,
    net: Tapped,
    aim: Floats,
    runs: Runs,
    tape: Floats,
    slopes: Floats,
    residuals: Floats,
    jacobian: Floats,
) -> None:
    """Dynamic back-propagation: derivatives flow through both the model and the controller."""
    depth, u, at, size = runs.histories.shape[1], m.states, 0, jacobian.shape[1]
    for run in range(runs.r.size):
        for row in range(len(tape)):
            for channel in range(tape.shape[1]):
                tape[row, channel] = runs.histories[run, min(row, depth - 1), channel]
        for k in range(depth, len(tape)):
            move, slope, before = tape[k - 2, u], slopes[k - 1, u], slopes[k - 2, u]
            free = k == depth or not runs.hold
            for v in range(size):
                slope[v] = 0.0 if free else before[v]
            if free:
                move = network_move(net, aim, tape, k, 0.0, runs.r[run])
            if free and size:
                sample.differentiate(net.layout, net.weights, net.signals, net.deltas, 0)
                sample.add_gradient(net.layout, net.signals, net.deltas, 1.0, slope)
                for tap in range(net.lags.size):
                    source = slopes[k - net.lags[tap], net.channels[tap]]
                    for v in range(size):
                        slope[v] += net.deltas[tap] * source[v]
            tape[k - 1, u] = clip(move, runs.low, runs.high)
            residuals[at] = runs.penalty * (move - tape[k - 2, u])
            for v in range(size):
                jacobian[at, v] = runs.penalty * (slope[v] - before[v])
                slope[v] = slope[v] if runs.low < move < runs.high or not free else 0.0
            advance(m, tape, k, WHOLE)
            for state in range(m.states if size else 0):
                propagate(m, slopes, k, WHOLE, state, u + 1)
            weight = runs.weights[k - depth]
            residuals[at + 1] = weight * (tape[k, runs.output] - runs.wanted[run, k - depth])
            for v in range(size):
                jacobian[at + 1, v] = weight * slopes[k, runs.output, v]
            at += 2


class LoopObjective(Residuals):
    """The tracking error and the movement of a controller network around a frozen model.

    The model has no dead time, and each history has one row more than the model needs.
    """

    def __init__(
        self,
        network: Network,
        basis: Floats,
        decay: Floats,
        taps: tuple[Ints, Ints],
        model: Recurrence,
        runs: Runs,
    ) -> None:
        super().__init__(network, basis, 2 * runs.wanted.size, decay)
        self.taps, self.model, self.runs = taps, model, runs

    def _fill(self, weights: Floats, residuals: Floats, jacobian: Floats) -> None:
        _, depth, channels = self.runs.histories.shape
        tape = np.zeros((depth + self.runs.weights.size, channels))
        slopes = np.zeros((*tape.shape, jacobian.shape[1]))
        loop = self.model.machine(), tapped(self.network, *self.taps, weights), _AIM_AT_SETPOINT
        _close_loop(*loop, self.runs, tape, slopes, residuals, jacobian)
