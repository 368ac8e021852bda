"""Networks of layers in a chain: their weights as one of our networks, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neuroctl.matlab.fields import Struct
from neuroctl.matlab.functions import TRANSFERS
from neuroctl.matlab.matrices import given, minmax, pair, samples
from neuroctl.matlab.net import Net, weights_of
from neuroctl.matlab.processing import Port
from neuroctl.matlab.trainers import count
from neuroctl.network import Network, Scaling
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose


def _listed(values: Any) -> Any:
    if isinstance(values, set | frozenset):
        raise InputError(
            "Braces make a set in Python, which has no order and drops repeats. "
            "Write MATLAB's {a, b} as [a, b]."
        )
    return values


def function_names(given: Any) -> list[str]:
    """One transfer function or several, each by name or as the function itself."""
    listed = [given] if isinstance(given, str) or callable(given) else _listed(given)
    return [getattr(item, "__name__", item) for item in (() if listed is None else listed)]


def layer_sizes(sizes: Any) -> list[int]:
    return [count("A layer size", size) for size in np.ravel(_listed(sizes)).tolist()]


class Layered(Net):
    """Sizes that the data decide are 0 until the first `train` or `configure`."""

    layers: list[Struct]
    inputs: list[Port]
    outputs: list[Any]

    def __init__(
        self,
        name: str,
        sizes: Sequence[int],
        transfers: Sequence[str],
        ports: tuple[Port, Port],
        random_state: int = 0,
        **fields: Any,
    ) -> None:
        if len(transfers) != len(sizes) or not sizes:
            raise InputError(
                f"There are {len(sizes)} layers and {len(transfers)} transfer functions. "
                "Give at least one layer, and one function for each."
            )
        layers = [
            Struct("layer", size=size, transferFcn=transfer)
            for size, transfer in zip(sizes, transfers, strict=True)
        ]
        ends = {"inputs": [ports[0]], "outputs": [*[None] * (len(sizes) - 1), ports[1]]}
        super().__init__(name, len(sizes), random_state, layers=layers, **ends, **fields)
        self._transfers()

    @property
    def input(self) -> Port:
        return self.inputs[0]

    @property
    def output(self) -> Port:
        port: Port = self.outputs[-1]
        return port

    @property
    def _configured(self) -> bool:
        return self.b[0] is not None

    def __repr__(self) -> str:
        layers = ", ".join(f"{layer.size or '?'} {layer.transferFcn}" for layer in self.layers)
        return f"<{self.name}: {self.input.size or '?'} inputs, {layers}>"

    def sim(self, P: Any, Pi: Any = None, Ai: Any = None) -> Floats:
        if given(Pi) or given(Ai):
            raise InputError("This network has no delays, so it takes no Pi or Ai. Leave them out.")
        network = self._network()
        return network.evaluate(samples(P, "P", network.sizes[0])).T

    def to_native(self) -> Any:
        return self._network()

    def _transfers(self) -> list[str]:
        return [choose("transfer function", part.transferFcn, TRANSFERS) for part in self.layers]

    def _sizes(self) -> list[int]:
        return [self.input.size, *layer_sizes([layer.size for layer in self.layers])]

    def _scalings(self) -> tuple[Scaling, Scaling]:
        plain = not self.output.size or self.layers[-1].transferFcn == "softmax"
        outputs = Scaling.identity(self.layers[-1].size) if plain else self.output.scaling
        return self.input.scaling, outputs

    def _first_weights(self, shape: tuple[int, int]) -> Floats:
        return weights_of(self.IW[0][0], shape, "IW[0][0]")

    def _store_first(self, weights: Floats) -> None:
        self.IW[0][0] = weights

    def _network(self) -> Network:
        """Our network with the weights that `IW`, `LW` and `b` hold now."""
        if not self._configured:
            raise InputError("This network has no weights yet. Call train or configure first.")
        sizes, layers = self._sizes(), []
        for i, transfer in enumerate(self._transfers()):
            shape = sizes[i + 1], sizes[i]
            if i:
                weights = weights_of(self.LW[i][i - 1], shape, f"LW[{i}][{i - 1}]")
            else:
                weights = self._first_weights(shape)
            layers.append((weights, weights_of(self.b[i], (shape[0], 1), f"b[{i}]"), transfer))
        return Network.from_layers(layers, None, *self._scalings())

    def _store(self, network: Network) -> None:
        for i, (weights, bias, _) in enumerate(network.layers):
            self.b[i] = bias[:, None].copy()
            if i:
                self.LW[i][i - 1] = weights.copy()
            else:
                self._store_first(weights.copy())

    def _assign(self, weights: Sequence[Any], biases: Sequence[Any]) -> None:
        """Check and take each layer's arrays."""
        self.IW[0][0], self.b = weights[0], list(biases)
        for i in range(1, len(weights)):
            self.LW[i][i - 1] = weights[i]
        self._store(self._network())

    def _init(self) -> None:
        self._store(Network.zeros(self._sizes(), self._transfers()))

    def _configure(self, X: Floats, Y: Floats) -> None:
        self.input.range, self.output.range = minmax(X.T), minmax(Y.T)
        self.layers[-1].size = Y.shape[1]
        self._init()

    def _examples(self, data: tuple[Any, ...]) -> tuple[Floats, Floats]:
        """The rows of (P, T), after configuring the network for them if it is new."""
        if len(data) < 2 or any(map(given, data[2:])):
            raise InputError(
                "This network takes inputs P and targets T, and nothing further. "
                "For validation samples, set net.divideFcn."
            )
        sizes = (self.input.size, self.layers[-1].size) if self._configured else (None, None)
        X, Y = pair(data[0], data[1], *sizes)
        if not self._configured:
            self._configure(X, Y)
        return X, Y
