"""A dynamic model as code."""

import numpy as np

from neuroctl.dynamics import DynamicModel
from neuroctl.export.kernels import model as kernels
from neuroctl.export.precision import Precision
from neuroctl.export.subjects.base import Port, Subject, cells, logged

_TEST_ROWS = 24


def describe_model(model: DynamicModel, precision: Precision) -> Subject:
    rec, signals = model.recurrence, model.signals
    precision.check_signals(signals.inputs, rec.input_scaling)
    precision.check_signals(signals.outputs, rec.output_scaling)
    rest = np.zeros((rec.states - rec.outputs, rec.outputs + rec.inputs + 1))
    runner = kernels.Model(
        rec.sparse_machine(),
        rec.scaling.offset,
        rec.scaling.scale,
        rest if rec.rest is None else rec.rest,
        rec.outputs,
        rec.ring(),
        np.zeros(1, np.int64),
    )
    inputs = signals.inputs, logged(signals.input_range, rec.inputs)
    outputs = signals.outputs, logged(signals.output_range, rec.outputs)
    typical = rec.output_scaling.offset.tolist()
    starts = ["where it rests at the first sample"] * rec.outputs
    u = Port(cells("u", rec.inputs), "in", *inputs, rec.input_scaling.offset.tolist(), True)
    y0 = Port(cells("y0", rec.outputs), "start", signals.outputs, starts, typical)
    y = Port(cells("y", rec.outputs, "output"), "out", *outputs, typical, True)
    return Subject(
        "model",
        f"{type(model).__name__} model",
        signals.dt,
        precision,
        {"reset": kernels.reset, "advance": kernels.advance},
        kernels.scan,
        [u, y0, Port.switch("restart", "start again from rest"), y],
        {"m": runner, "running": np.zeros(1, bool), "y0": cells("y", rec.outputs)},
        {"u": u.descriptions, "y": y.descriptions},
        {"INPUTS": rec.inputs, "OUTPUTS": rec.outputs},
        _self_test(model, precision),
        signals.time_unit,
    )


def _self_test(model: DynamicModel, precision: Precision) -> dict[str, np.ndarray]:
    rec = model.recurrence
    levels = np.random.default_rng(0).uniform(-0.5, 0.5, (_TEST_ROWS + rec.depth, rec.inputs))
    u = precision.round(rec.input_scaling.undo(levels))
    y = model.free_run(u, precision.round(rec.output_scaling.undo(np.full((1, rec.outputs), 0.1))))
    size = np.abs(rec.output_scaling.scale) + np.ptp(y, axis=0)
    tolerance = precision.agreement * size + 16 * precision.spacing(y).max(axis=0)
    return {"u": u, "expected": y, "tolerance": tolerance}
