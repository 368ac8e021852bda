"""Models and controllers as C99 with no dependencies, no heap and no state of its own."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from neuroctl import __version__
from neuroctl.control import Controller
from neuroctl.dynamics import DynamicModel
from neuroctl.export.c_controller import describe_controller
from neuroctl.export.c_writer import Writer, transfers_of
from neuroctl.export.precision import Precision
from neuroctl.export.tables import table_model
from neuroctl.network.sparse import sparse_network
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.files import PathLike, write_files

_SUPPORTED = "a Network, a BP or RBF model, a dynamic model or a controller"
_STANDARD_HEADERS = ("math", "stdio", "stdlib", "stddef", "stdint", "string", "features", "time")
_TEST_ROWS = 24


def export_c(
    obj: Any, folder: PathLike, name: str = "net", precision: str = "double"
) -> list[Path]:
    """Write NAME.h, NAME.c and the self-test NAME_test.c into `folder`, and return their paths.

    Args:
        obj: a `Network`, a BP or RBF model, a dynamic model or a controller.
        name: the prefix of the files and of everything that they declare.
        precision: "double", or "float" for a processor with a single-precision unit.
    """
    files = {Path(folder) / file: text for file, text in c_files(obj, name, precision).items()}
    write_files(files)
    return list(files)


def c_files(obj: Any, name: str = "net", precision: str = "double") -> dict[str, str]:
    """The text of each file that `export_c` writes, by file name."""
    check_name(name)
    writer = Writer(name, Precision.named(precision))
    if isinstance(obj, Controller):
        context = describe_controller(obj, writer.precision)
    elif isinstance(obj, DynamicModel):
        context = _model(obj, writer.precision)
    else:
        context = _table(obj, writer.precision)
    context = {"version": __version__, "dense": False, "derivatives": False} | context
    source = writer.render("source.c", context)
    return {
        f"{name}.h": writer.render("header.h", context),
        f"{name}.c": source,
        f"{name}_test.c": writer.render("test.c", context),
    }


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII) or name.lower() in _STANDARD_HEADERS:
        raise InputError(
            f"The name {name!r} cannot start C names and files. Give up to 40 letters, digits and "
            "underscores that start with a letter and name no standard header, such as oven_2."
        )


def _table(obj: Any, precision: Precision) -> dict[str, Any]:
    model = table_model(obj, _SUPPORTED)
    noise = precision.check_table(model)
    X = precision.round(model.probes(_TEST_ROWS))
    Y = model(X)
    size = np.ptp(Y, axis=0)
    for net in model.members[:1]:
        size = np.maximum(size, np.abs(net.output_scaling.scale))
    return {
        "kind": "table",
        "title": model.title,
        "model": model,
        "transfers": transfers_of(*(net.layout for net in model.members)),
        "dense": True,
        "test": {"x": X, "expected": Y, "tolerance": precision.agreement * size + 4 * noise},
    }


def _model(model: DynamicModel, precision: Precision) -> dict[str, Any]:
    rec, signals = model.recurrence, model.signals
    precision.check_signals(signals.inputs, rec.input_scaling)
    precision.check_signals(signals.outputs, rec.output_scaling)
    levels = np.random.default_rng(0).uniform(-0.5, 0.5, (_TEST_ROWS + rec.depth, rec.inputs))
    u = precision.round(rec.input_scaling.undo(levels))
    y0 = precision.round(rec.output_scaling.undo(np.full((1, rec.outputs), 0.1)))
    y = model.free_run(u, y0)
    rest = np.zeros((rec.states - rec.outputs, rec.outputs + rec.inputs + 1))
    size = np.abs(rec.output_scaling.scale) + np.ptp(y, axis=0)
    tolerance = precision.agreement * size + 16 * precision.spacing(y).max(axis=0)
    return {
        "kind": "model",
        "title": f"{type(model).__name__} model",
        "dt": signals.dt,
        "signals": signals,
        "rec": rec,
        "sparse": sparse_network(rec.network),
        "rest": rest if rec.rest is None else rec.rest,
        "transfers": transfers_of(rec.network.layout),
        "test": {"u": u, "expected": y, "tolerance": tolerance},
    }
