"""The BP network object, and training it through our one loop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neuroctl import training
from neuroctl.matlab.division import divide, division_parameters
from neuroctl.matlab.fields import Struct
from neuroctl.matlab.layered import Layered
from neuroctl.matlab.processing import Port, to_unit_range
from neuroctl.matlab.record import Record
from neuroctl.matlab.trainers import TRAINERS, parameters, rule_for, stopping_for
from neuroctl.network import Network, Scaling
from neuroctl.network.starts import nguyen_widrow
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, choose, warn
from neuroctl.tables.objective import TableObjective
from neuroctl.training import Objective, Step
from neuroctl.training.stopping import DIVERGED

_PERFORMANCES = dict.fromkeys(("mse", "sse", "crossentropy"))


class Backprop(Layered):
    """As in MATLAB, setting `trainFcn` resets `trainParam`, and `divideFcn` `divideParam`."""

    trainFcn: str
    divideFcn: str
    divideParam: Struct
    performFcn: str
    performParam: Struct

    def __init__(
        self,
        sizes: Sequence[int],
        transfers: Sequence[str],
        ports: tuple[Port, Port],
        trainFcn: str,
        performFcn: str,
        divideFcn: str,
        random_state: int,
    ) -> None:
        fields = dict.fromkeys(("trainFcn", "trainParam", "divideFcn", "divideParam", "performFcn"))
        measure = Struct("performParam", regularization=0.0, normalization="none")
        super().__init__(
            "BP network", sizes, transfers, ports, random_state, performParam=measure, **fields
        )
        self.trainFcn, self.performFcn, self.divideFcn = trainFcn, performFcn, divideFcn

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "trainFcn":
            choose(name, value, TRAINERS)
            if value != self.trainFcn:
                self.trainParam = parameters(value)
        elif name == "divideFcn":
            value = value or ""
            if value != self.divideFcn:
                self.divideParam = division_parameters(value)
        elif name == "performFcn":
            choose(name, value, _PERFORMANCES)
        super().__setattr__(name, value)

    def _limits(self) -> Floats:
        """The range of each of the first layer's inputs, before processing."""
        return np.asarray(self.input.range)

    def _init(self) -> None:
        if not self.input.size:
            return
        limits = self._scalings()[0].apply(self._limits().T).T
        blank = Network.zeros(self._sizes(), self._transfers(), False, to_unit_range(limits))
        start = nguyen_widrow(blank, self._rng)
        start.layers[0].weights[:, limits[:, 0] == limits[:, 1]] = 0.0
        self._store(start.in_user_units())

    def _configure(self, X: Floats, Y: Floats) -> None:
        if Y.shape[1] == 1 and self.layers[-1].transferFcn == "softmax":
            self.layers[-1].transferFcn = "logsig"
        super()._configure(X, Y)

    def _train(self, *data: Any) -> Record:
        X, Y = self._examples(data)
        network = start = self._network()
        last, entropy = self.layers[-1].transferFcn, self.performFcn == "crossentropy"
        binary = entropy and last == "logsig" and Y.shape[1] == 1
        if entropy != (last == "softmax" or binary):
            raise InputError(
                f"performFcn {self.performFcn!r} does not go with a {last} output layer. "
                "Use crossentropy with softmax, and mse or sse with the others."
            )
        if binary:  # A logistic unit is a softmax over two units, and their difference.
            *hidden, (W, b, _) = network.layers
            both = np.vstack([W, -W]) / 2, np.append(b, -b) / 2, "softmax"
            start = Network.from_layers([*hidden, both], None, network.input_scaling)
            Y = np.hstack([Y, 1 - Y])
        if entropy and not (Y.min() >= 0 and np.allclose(Y.sum(axis=1), 1)):
            raise InputError(
                "For crossentropy, T is one row of 0 and 1, or has one 1 in each column. "
                "Turn class numbers into such columns with ind2vec."
            )

        def objective(rows: Ints) -> Objective:
            return TableObjective(start, X.take(rows, axis=0), Y.take(rows, axis=0))

        weights, record = self._fit(start, objective, len(X))
        trained = start.with_weights(weights)
        if binary:
            *hidden, (W, b, _) = trained.layers
            trained = Network.from_layers([*hidden, (W[:1] - W[1:], b[:1] - b[1:], "sigmoid")])
        self._store(trained)
        return record

    def _scalings(self) -> tuple[Scaling, Scaling]:
        inputs, outputs = super()._scalings()
        plain = self.performFcn == "crossentropy"
        return inputs, Scaling.identity(len(outputs)) if plain else outputs

    def _fit(
        self, start: Network, objective: Callable[[Ints], Objective], count: int
    ) -> tuple[Floats, Record]:
        """Divide `count` samples, and train on the objective of each set of them."""
        self._check_options(start)
        parts = divide(self.divideFcn, self.divideParam, count, self._rng)
        if self.trainFcn == "trainbr" and self.trainParam.max_fail in (0, np.inf):
            parts[:2] = np.union1d(*parts[:2]), parts[1][:0]
        own, held, test = (objective(rows) if rows.size else None for rows in parts)
        assert own is not None

        def per_score(part: Objective) -> float:
            """MATLAB's performance for a unit of our score."""
            if self.performFcn == "crossentropy":
                return 1 / int(self.layers[-1].size)
            return part.count if self.performFcn == "sse" else 1.0

        # Performance is in the targets' own units, and our summed error in scaled ones.
        variance = float(np.mean(start.output_scaling.scale**2))
        gain = per_score(own) * (2 if own.squared else 1) / own.count
        rule = rule_for(self.trainFcn, self.trainParam, gain * variance)
        stopping = stopping_for(self.trainParam, per_score(own), gain * max(variance, 1.0))
        result = training.train(own, start.weights, rule, stopping, held)
        if result.stop_reason == DIVERGED:
            warn("Training diverged. Lower trainParam.lr, or scale the data with mapminmax.")
        history = result.history
        record = Record(
            self.trainFcn,
            result.stop_reason,
            history.best_epoch,
            history.train * per_score(own),
            parts[0],
            parts[1],
            parts[2],
        )
        if held:
            record.held_out = history.validation * per_score(held)
        if test:
            again = replace(stopping, epochs=history.epochs, seconds=np.inf)
            run = partial(training.train, own, start.weights, rule, again)
            record.replay = partial(_test_curve, run, test, per_score(test))
        return result.weights, record

    def _check_options(self, network: Network) -> None:
        choose("normalization", self.performParam.normalization, {"none": None})
        if self.performParam.regularization:
            raise InputError('performParam.regularization is not supported. Use "trainbr".')
        for layer, transfer in zip(self.layers, network.transfers, strict=True):
            if not transfer.differentiable:
                raise InputError(
                    f"{layer.transferFcn} units have no gradient for {self.trainFcn} to follow. "
                    "Use tansig or logsig units, or newp."
                )


def _test_curve(run: Callable[..., Any], test: Objective, per_score: float) -> Floats:
    scores: list[float] = []

    def measure(epoch: int, step: Step) -> None:
        scores.append(test.score(step.weights, test.error(step.weights)))

    run(on_epoch=measure)
    return np.array([score * per_score for score in scores])
