"""A network from the plain arrays that MATLAB saved."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.io import loadmat

from neuroctl.matlab.backprop import Backprop
from neuroctl.matlab.layered import function_names
from neuroctl.matlab.matrices import matrix
from neuroctl.matlab.processing import Port, from_limits, is_settings, scaling_of
from neuroctl.runtime.errors import InputError, choose
from neuroctl.runtime.files import PathLike, read_bytes

# The names that scripts and genFunction give to each side's scaling, in lower case.
_USUAL: dict[str, list[tuple[str, ...]]] = {
    "inputs": [("ps",), ("inputps",), ("ps_input",), ("x1_step1",), ("minp", "maxp")],
    "outputs": [("ts",), ("outputps",), ("ps_output",), ("y1_step1",), ("mint", "maxt")],
}
_SAVING = (
    "In MATLAB: IW = net.IW; LW = net.LW; b = net.b; ps = net.inputs{1}.processSettings{end}; "
    "ts = net.outputs{end}.processSettings{end}; save net.mat IW LW b ps ts -v7"
)


def _plain(value: Any) -> Any:
    """A structure as a dict, and anything else as it is."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        return {name: value[name].item() for name in value.dtype.names}
    return value


def _read(path: PathLike) -> dict[str, Any]:
    content = read_bytes(path)
    try:
        variables = loadmat(io.BytesIO(content))
    except Exception as error:  # SciPy raises many kinds for a damaged or newer file.
        raise InputError(f"Cannot read {path} as a .mat file of version 7. {_SAVING}") from error
    return {name: _plain(value) for name, value in variables.items() if not name.startswith("__")}


def _cells(value: Any) -> list[Any]:
    """The matrices in a cell array, row by row, or the one matrix."""
    cells = np.ravel(value) if getattr(value, "dtype", None) == np.object_ else [value]
    return [cell for cell in cells if np.size(cell)]


def _take(variables: dict[str, Any], *names: str) -> list[Any]:
    """Remove the first of these variables that exists, whatever its letter case."""
    own = {name.lower(): name for name in variables}
    found = next((own[name.lower()] for name in names if name.lower() in own), None)
    return [] if found is None else _cells(variables.pop(found))


def _layers(variables: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    weights = _take(variables, "IW", "IW1_1", "IW1", "W1")
    if len(weights) > 1:
        raise InputError("IW holds several matrices. Only a chain of layers on one input loads.")
    weights += _take(variables, "LW")
    while more := _take(
        variables, f"LW{(n := len(weights) + 1)}_{n - 1}", f"LW{n}{n - 1}", f"W{n}"
    ):
        weights += more
    biases = _take(variables, "b")
    while more := _take(variables, f"b{len(biases) + 1}"):
        biases += more
    if not weights or len(weights) != len(biases):
        raise InputError(
            f"The file has {len(weights)} weight matrices and {len(biases)} biases under known "
            f"names, such as W1, b1, W2, b2. {_SAVING}"
        )
    return weights, biases


def _limits(variables: dict[str, Any], side: str, wanted: Any) -> Any:
    """The range that the side's scaling maps to [-1, 1]; None if there is no scaling."""
    if wanted == "auto":
        own = {name.lower(): name for name in variables}
        found = ([own[name] for name in names] for names in _USUAL[side] if set(names) <= set(own))
        wanted = next(found, None)
    if wanted is None:
        return None
    names = [wanted] if isinstance(wanted, str) else wanted
    values = [choose("variable", name, variables) for name in names]
    if len(values) == 1 and not is_settings(values[0]):
        raise InputError(f"{names[0]} holds no mapminmax settings. Name them with {side}=.")
    scaling = scaling_of(*values) if len(values) == 1 else from_limits(*values)
    for name in names:
        del variables[name]
    return scaling.undo(np.array([[-1.0], [1.0]])).T


def loadnet(
    path: PathLike, transferFcns: Sequence[str], *, inputs: Any = "auto", outputs: Any = "auto"
) -> Backprop:
    """The feed-forward network whose weights and mapminmax settings are in a .mat file.

    Plain arrays do not record the transfer functions, so give one for each layer. `inputs` and
    `outputs` say how each side is scaled: by the name of a mapminmax structure, by the names of
    (minima, maxima), or None for not at all. "auto" looks for the usual names.
    """
    variables = _read(path)
    weights, biases = _layers(variables)
    sides = {"inputs": inputs, "outputs": outputs}
    limits = {side: _limits(variables, side, wanted) for side, wanted in sides.items()}
    for side, wanted in sides.items():
        if wanted == "auto" and limits[side] is None and variables:
            raise InputError(
                f"The file has no usual name for a scaling of the {side}, but also holds "
                f'{", ".join(variables)}. Give {side}="name", {side}=("min", "max") or {side}=None.'
            )
    sizes = [matrix(weights[0], "IW").shape[1], *(np.size(bias) for bias in biases)]
    ports = [
        Port((), np.tile([-1.0, 1.0], (size, 1))) if own is None else Port(["mapminmax"], own)
        for own, size in zip(limits.values(), (sizes[0], sizes[-1]), strict=True)
    ]
    if (ports[0].size, ports[1].size) != (sizes[0], sizes[-1]):
        raise InputError(
            f"The scalings are for {ports[0].size} inputs and {ports[1].size} outputs, but the "
            f"weights for {sizes[0]} and {sizes[-1]}. Name others with inputs= and outputs=."
        )
    transfers = function_names(transferFcns)
    measure = "crossentropy" if transfers[-1:] == ["softmax"] else "mse"
    net = Backprop(sizes[1:], transfers, (ports[0], ports[1]), "trainlm", measure, "", 0)
    net._assign(weights, biases)
    return net
