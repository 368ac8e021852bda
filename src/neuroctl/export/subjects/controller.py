"""A controller as code, and the run that its self-test repeats."""

import copy
from typing import Any

import numpy as np

from neuroctl.control import STATUSES, Controller
from neuroctl.control.channels import Channels
from neuroctl.control.laws import ports
from neuroctl.control.laws.shell import HIGH, LOW, RATE, STATUS_TABLE
from neuroctl.control.predictive import MPC
from neuroctl.control.safety import guard_facts
from neuroctl.export.precision import Precision
from neuroctl.export.subjects.base import Port, Subject, cells, logged
from neuroctl.export.text import quoted
from neuroctl.export.translate.ir import INT, Variable
from neuroctl.network import Scaling, simd
from neuroctl.runtime.arrays import Floats

_ITERATIVE = 1e-6
_SAMPLES, _BAD_SAMPLE, _OVERRIDDEN_SAMPLE = 40, 12, 26


def describe_controller(original: Controller, precision: Precision) -> Subject:
    original._check_portable()
    channels, typical = original.channels, _typical(original)
    precision.check_signals(
        channels.manipulated + channels.disturbances + channels.measured, typical
    )
    test = _self_test(original, typical, precision)
    ctl = _as_exported(original, test["start"], test["y"][0])
    ctl.shell.limits[:] = _inward(channels, precision)
    r, y, d, applied, *_, move = block = _ports(original, typical)
    calls: dict[str, Any] = {"resume": ports.resume, "step": ports.step}
    arguments = {
        "shell": ctl.shell,
        "rest": ctl._reset,
        "law": ctl._step,
        "order": np.array(channels.input_order),
        "was_manual": np.zeros(1, bool),
        "u": cells("u", len(channels.inputs)),
        "position": cells("position", len(channels.manipulated)),
        "d": cells("d", len(channels.disturbances), "optional"),
    }
    if previewing := ctl._previewing():
        calls["step_ahead"] = ports.step_ahead
        arguments |= dict(zip(("targets", "previewing"), previewing, strict=True))
        arguments["rows"] = Variable(INT, None, "rows", "", True)
    legend = {port.target.name: port.descriptions for port in (r, y, d, move)}
    faults = original.review.faults if original.review else ()
    counts = {"SETPOINTS": r, "READINGS": y, "DISTURBANCES": d, "MOVES": applied}
    return Subject(
        "controller",
        original.summary().title + " (FORCED: not shown to be safe)" * bool(faults),
        original.dt,
        precision,
        calls | {"override": ports.override, "read_back": ports.read_back},
        ports.scan,
        block,
        arguments,
        legend | {"u": [f"{quoted(name)}, for reset and resume" for name in channels.inputs]},
        {word: len(p.signals) for word, p in counts.items()} | {"INPUTS": len(channels.inputs)},
        test,
        channels.time_unit,
        STATUS_TABLE,
        [*(f"Fault: {quoted(fault)}" for fault in faults), *_guard_remarks(channels)],
    )


def _guard_remarks(channels: Channels) -> list[str]:
    facts = guard_facts(channels).items()
    texts = ((k, ", ".join(map(quoted, v)) if isinstance(v, list) else v) for k, v in facts)
    return [f"{name.capitalize()}: {text}." for name, text in texts]


def _phrases(**figures: Floats) -> list[str]:
    """For each signal, those of its figures that are finite, each after its words."""
    words = [name.replace("_", " ") for name in figures]
    rows = (zip(words, row, strict=True) for row in np.transpose([*figures.values()]).tolist())
    return [", ".join(f"{word} {v:g}" for word, v in row if np.isfinite(v)) for row in rows]


def _as_exported(original: Controller, u: Floats, y: Floats) -> Controller:
    """A new controller that has what the original has learnt: all that outlasts a reset."""
    used = copy.deepcopy(original)
    unused = type(used).of(used.channels, used.settings)
    with simd.unpadded():
        exported = type(used).of(copy.deepcopy(used.channels), used.settings)
    for ctl in (used, unused):
        ctl.reset(u, y)
    for name, array in exported._all_memory().items():
        learnt = used._all_memory()[name]
        np.copyto(array, learnt, where=learnt != unused._all_memory()[name])
    return exported


def _ports(ctl: Controller, typical: Scaling) -> list[Port]:
    c, middle = ctl.channels, typical.offset.tolist()
    moved, held, count = len(c.manipulated), len(c.inputs), len(c.controlled)
    notes = logged(c.ranges, len(middle))
    guards, own = c.active_guards, slice(held - moved, held - moved + count)
    limits = _phrases(at_least=c.low, at_most=c.high, per_sample=c.rate, safe_at=guards.safe)
    low, high = guards.setpoint_limits[:, own]
    aims = _phrases(at_least=low, at_most=high, per_sample=guards.setpoint_rate[own])
    in_force = ["what the actuator has now; always connect it"] * moved
    return [
        Port(cells("r", count), "setpoint", c.controlled, aims, middle[held:][:count]),
        Port(cells("y", len(c.measured)), "reading", c.measured, notes[held:], middle[held:]),
        Port(
            cells("d", held - moved),
            "disturbance",
            c.disturbances,
            notes[moved:held],
            middle[moved:held],
        ),
        Port(cells("applied", moved), "applied_move", c.manipulated, in_force, middle[:moved]),
        Port.switch("automatic", "false for manual: the move then follows the applied move", True),
        Port.switch("overridden", "the last move was not applied as it was given"),
        Port.switch("bad_reading", "a sensor has failed: the readings count as bad"),
        Port.switch("restart", "take over again with no bump, keeping what has been learnt"),
        Port.switch("has_read_back", "in automatic, the applied move is the actuator's own report"),
        Port(cells("move", moved, "output"), "next_move", c.manipulated, limits, middle[:moved]),
    ]


def _inward(channels: Channels, precision: Precision) -> Floats:
    """The limits rounded so that they are never wider than the user's, nor part from a level."""
    limits = channels.limits
    rounded, inside = precision.round(limits), np.full(limits.shape, -np.inf, precision.dtype)
    inside[LOW] = np.inf
    wider = np.where(inside > 0, rounded < limits, rounded > limits)
    wider &= ~np.isfinite(channels.active_guards.levels).any(axis=0)
    return np.where(wider, np.nextafter(rounded.astype(precision.dtype), inside), rounded)


def _typical(ctl: Controller) -> Scaling:
    """The middle and the half range of the moves, the disturbances and the readings."""
    c = ctl.channels
    ends = np.clip(c.ranges, *np.hstack([c.limits[:RATE], c.active_guards.valid]))
    ends[LOW] = np.where(np.isfinite(ends[LOW]), ends[LOW], np.minimum(ends[HIGH], 2.0) - 2)
    ends[HIGH] = np.where(np.isfinite(ends[HIGH]), ends[HIGH], ends[LOW] + 2 + np.abs(ends[LOW]))
    middle, half = ends.mean(axis=0), np.ptp(ends, axis=0) / 2
    return Scaling(middle, np.where(half > 0, half, np.abs(middle) + 1))


def _self_test(original: Controller, typical: Scaling, precision: Precision) -> dict[str, Any]:
    """Python's answers to scripted signals: two set-point steps, a bad reading and overrides.

    No plant closes this loop, so nothing damps a rounding error. A law with an observer is
    therefore told before every step that Python's move was applied.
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
    moves, applied = np.empty((_SAMPLES, n_mv)), signals[:, :n_mv].copy()
    overridden = (k[:, 0] == _OVERRIDDEN_SAMPLE) | (k[:, 0] > 0) & hasattr(ctl, "observer")
    statuses = []
    for n in range(_SAMPLES):
        if n not in (0, _OVERRIDDEN_SAMPLE):
            applied[n] = moves[n - 1]
        if overridden[n]:
            ctl.override(applied[n])
        moves[n] = ctl.step(r[n], y[n], d[n] if d.size else None)
        statuses.append(STATUSES.index(ctl.status))
    share = max(precision.agreement, _ITERATIVE if isinstance(ctl, MPC) else 0.0)
    size = np.maximum(typical.scale[:n_mv], np.ptp(moves, axis=0))
    return {
        "start": start,
        "r": r,
        "y": y,
        "d": d,
        "applied": applied,
        "overridden": overridden,
        "statuses": np.array(statuses),
        "expected": moves,
        "tolerance": share * size + 16 * precision.spacing(moves).max(axis=0),
    }
