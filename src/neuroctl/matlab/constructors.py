"""The constructors of BP networks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neuroctl.matlab import functions
from neuroctl.matlab.backprop import Backprop
from neuroctl.matlab.layered import Layered, function_names, layer_sizes
from neuroctl.matlab.matrices import matrix, minmax, pair
from neuroctl.matlab.net import Net, checked
from neuroctl.matlab.processing import STANDARD, Port
from neuroctl.runtime.errors import InputError, choose

_LEARNING = dict.fromkeys(("learngdm", "learngd"))


def _names(given: Any, defaults: Sequence[str]) -> list[str]:
    """Transfer functions by name or as functions, filled up with the defaults."""
    listed = function_names(given)
    return listed + list(defaults[len(listed) :])


def newff(P: Any, second: Any, *rest: Any, random_state: int = 0) -> Backprop:
    """A BP network, in either of MATLAB's two forms.

    newff(PR, [S1, ..., SN], TF, BTF, BLF, PF) takes the input ranges and the sizes of all layers.
    They are tansig by default, nothing is scaled, and all samples train.

    newff(P, T, S, TF, BTF, BLF, PF, IPF, OPF, DDF) takes samples and the hidden sizes. The output
    is purelin by default, both sides are mapped to [-1, 1], and 30 % of samples are held out.
    """
    inputs, third = matrix(P, "P"), rest[0] if rest else None
    row = len(matrix(second, "The second argument")) == 1
    if third is None or np.asarray(third).dtype.kind in "UO":
        if row and inputs.shape[1] == 2:
            return _old_form(inputs, second, *rest, random_state=random_state)
        if third is not None:
            raise InputError(
                f"PR is {len(inputs)} x {inputs.shape[1]}. In newff(PR, sizes, transfers), give "
                "minmax(P), with two columns, and a flat list of sizes; check the orientation."
            )
    if len(rest) > 8:
        raise InputError("newff takes at most P, T, S, TF, BTF, BLF, PF, IPF, OPF and DDF.")
    defaults: Any = (), None, "trainlm", "learngdm", "mse", ("fixunknowns", *STANDARD), STANDARD
    given = zip((*rest, *[None] * 8), (*defaults, "dividerand"), strict=False)
    S, TF, BTF, BLF, PF, IPF, OPF, DDF = (usual if own is None else own for own, usual in given)
    hidden = layer_sizes(S)
    choose("learning function", BLF, _LEARNING)
    transfers = _names(TF, ["tansig"] * len(hidden) + ["purelin"])
    net = Backprop([*hidden, 0], transfers, (Port(IPF), Port(OPF)), BTF, PF, DDF, random_state)
    net._configure(*pair(P, second, None, None))
    return net


def _old_form(PR: Any, S: Any, *rest: Any, random_state: int) -> Backprop:
    if len(rest) > 4:
        raise InputError("This form of newff takes at most PR, the sizes, TF, BTF, BLF and PF.")
    TF, BTF, BLF, PF = (*rest, None, None, None, None)[:4]
    if (PR[:, 0] > PR[:, 1]).any():
        raise InputError(
            "A row of PR runs from high to low. Give minmax(P); check the orientation."
        )
    sizes = layer_sizes(S)
    choose("learning function", BLF or "learngdm", _LEARNING)
    transfers, ports = _names(TF, ["tansig"] * len(sizes)), (Port((), minmax(PR)), Port())
    net = Backprop(sizes, transfers, ports, BTF or "trainlm", PF or "mse", "", random_state)
    net._init()
    return net


def _unconfigured(hidden: Any, output: str, trainer: str, measure: str, seed: int) -> Backprop:
    sizes = layer_sizes(hidden)
    transfers, ports = ["tansig"] * len(sizes) + [output], (Port(STANDARD), Port(STANDARD))
    return Backprop([*sizes, 0], transfers, ports, trainer, measure, "dividerand", seed)


def feedforwardnet(
    hiddenSizes: Any = 10, trainFcn: str = "trainlm", *, random_state: int = 0
) -> Backprop:
    """tansig hidden layers and a linear output, sized at the first `train` or `configure`."""
    return _unconfigured(hiddenSizes, "purelin", trainFcn, "mse", random_state)


fitnet = feedforwardnet


def patternnet(
    hiddenSizes: Any = 10,
    trainFcn: str = "trainscg",
    performFcn: str = "crossentropy",
    *,
    random_state: int = 0,
) -> Backprop:
    """A classifier, whose targets have a 1 in the row of each sample's class."""
    output = "softmax" if performFcn == "crossentropy" else "tansig"
    return _unconfigured(hiddenSizes, output, trainFcn, performFcn, random_state)


def configure(net: Net, P: Any, T: Any) -> Any:
    """A copy with the sizes and scaling that suit these samples, and new starting weights."""
    fresh = checked(net).copy()
    if not isinstance(fresh, Layered):
        raise InputError(f"A {net.name} takes its sizes from its constructor or from train.")
    fresh._configure(*pair(P, T, None, None))
    return fresh


def perform(net: Net, T: Any, Y: Any) -> float:
    """The network's `performFcn` for targets T and outputs Y."""
    measure = getattr(checked(net), "performFcn", "mse")
    if measure != "crossentropy":
        return functions.sse(T, Y) if measure == "sse" else functions.mse(T, Y)
    outputs, targets = pair(Y, T, *[len(matrix(Y, "Y"))] * 2)
    cells = targets.size
    if targets.shape[1] == 1:
        outputs, targets = np.hstack([outputs, 1 - outputs]), np.hstack([targets, 1 - targets])
    return float(-np.sum(targets * np.log(outputs + 1e-300)) / cells)
