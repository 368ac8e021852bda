"""What the C templates need to know of a controller, and the run that its self-test repeats."""

import copy
from typing import Any

import numpy as np

from neuroctl.control import PID, STATUSES, Controller, NetworkController
from neuroctl.control.controller import new_shell
from neuroctl.control.laws import feedback, pid, predictive, qp, shell
from neuroctl.control.laws.shell import HIGH, LOW, RATE
from neuroctl.control.predictive import MPC
from neuroctl.export.c_writer import transfers_of
from neuroctl.export.precision import Precision
from neuroctl.network import Scaling
from neuroctl.network.sparse import sparse_network
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_MODULES = shell, pid, feedback, predictive, qp
_ITERATIVE = 1e-6
_SAMPLES, _BAD_SAMPLE, _OVERRIDDEN_SAMPLE = 40, 12, 25


def describe_controller(ctl: Controller, precision: Precision) -> dict[str, Any]:
    if isinstance(ctl, PID):
        law, layouts = "pid", [ctl.law.layout] * (ctl.law.updater == pid.BP)
    elif isinstance(ctl, NetworkController):
        law, layouts = "feedback", [ctl.observer.machine.layout, ctl.law.network.layout]
    elif isinstance(ctl, MPC):
        law, layouts = "predictive", [ctl.observer.machine.layout]
    else:
        raise InputError(f"A {type(ctl).__name__} has no C form. Give a controller from design.")
    channels, typical = ctl.channels, _typical(ctl)
    precision.check_signals(
        channels.manipulated + channels.disturbances + channels.measured, typical
    )
    model = None if isinstance(ctl, PID) else ctl.settings.estimator.recurrence
    return {
        "kind": "controller",
        "title": ctl.summary().title,
        "dt": ctl.dt,
        "ctl": ctl,
        "law": law,
        "modules": {module.__name__.rpartition(".")[2]: module for module in _MODULES},
        "limits": _inward(channels.limits, precision),
        "first_held": new_shell(channels).held,
        "transfers": transfers_of(*layouts),
        "sparse": model and sparse_network(model.network),
        "dense": law != "predictive",
        "derivatives": law != "feedback",
        "test": _self_test(ctl, typical, precision, law),
        "overridden": -1 if law != "pid" else _OVERRIDDEN_SAMPLE,
    }


def _inward(limits: Floats, precision: Precision) -> Floats:
    """The limits rounded so that they are never wider than the user's."""
    rounded, inside = precision.round(limits), np.full(limits.shape, -np.inf, precision.dtype)
    inside[LOW] = np.inf
    wider = np.where(inside > 0, rounded < limits, rounded > limits)
    return np.where(wider, np.nextafter(rounded.astype(precision.dtype), inside), rounded)


def _typical(ctl: Controller) -> Scaling:
    """The middle and the half range of the moves, the disturbances and the readings."""
    ends, limits = ctl.channels.ranges.copy(), ctl.channels.limits[:RATE]
    moves = ends[:, : limits.shape[1]]
    moves[:] = np.where(np.isfinite(moves), np.clip(moves, *limits), limits)
    ends[LOW] = np.where(np.isfinite(ends[LOW]), ends[LOW], np.minimum(ends[HIGH], 2.0) - 2)
    ends[HIGH] = np.where(np.isfinite(ends[HIGH]), ends[HIGH], ends[LOW] + 2 + np.abs(ends[LOW]))
    middle, half = ends.mean(axis=0), np.ptp(ends, axis=0) / 2
    return Scaling(middle, np.where(half > 0, half, np.abs(middle) + 1))


def _self_test(
    original: Controller, typical: Scaling, precision: Precision, law: str
) -> dict[str, Any]:
    """Python's answers to scripted signals: two set-point steps, a bad reading and overrides.

    No plant closes this loop, so nothing damps a rounding error. A law with an observer is
    therefore told after every step that Python's move was applied.
    """
    ctl, channels = copy.deepcopy(original), original.channels
    n_mv, held = len(channels.manipulated), len(channels.inputs)
    k = np.arange(_SAMPLES)[:, None]
    levels = np.where(k < 3, 0.0, np.where(k < 20, 0.05, -0.03))
    response = np.convolve(levels[:, 0], 0.2 * 0.8 ** k[:, 0])[:_SAMPLES, None]
    waves = np.sin(k * (1 + np.arange(len(typical))) / 2)
    signals = precision.round(
        typical.undo(response * (np.arange(len(typical)) >= held) + waves / 500)
    )
    r = precision.round(typical.undo(levels)[:, held : held + len(channels.controlled)])
    d, y = signals[:, n_mv:held], signals[:, held:]
    y[_BAD_SAMPLE] = np.nan
    start = signals[0, np.argsort(channels.input_order)]
    ctl.reset(start, y[0])
    moves, applied = np.empty((2, _SAMPLES, n_mv))
    statuses = []
    for n in range(_SAMPLES):
        moves[n] = ctl.step(r[n], y[n], d[n] if d.size else None)
        applied[n] = signals[n, :n_mv] if n == _OVERRIDDEN_SAMPLE else precision.round(moves[n])
        statuses.append(STATUSES.index(ctl.status))
        if law != "pid" or n == _OVERRIDDEN_SAMPLE:
            ctl.override(applied[n])
    share = max(precision.agreement, _ITERATIVE if law == "predictive" else 0.0)
    size = np.maximum(typical.scale[:n_mv], np.ptp(moves, axis=0))
    return {
        "start": start,
        "r": r,
        "y": y,
        "d": d,
        "applied": applied,
        "statuses": np.array(statuses),
        "expected": moves,
        "tolerance": share * size + 16 * precision.spacing(moves).max(axis=0),
    }
