"""From what a user asks for, and what the signals alone show, to a controller's guards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.guards import Guards
from neuroctl.control.limits import bounds, per_signal
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose, whole_number

_FAR = 0.5  # Logged ranges beyond either end of one.
_ROUNDING = 1e-6  # Of a logged range.
_PATIENCE = 100  # Samples, where nothing is known of the plant's settling time.
_SLACK = 0.05  # Of the way between the limits: more than the dead band of a sound valve.


def basic_guards(channels: Channels) -> Guards:
    """Those that need no model: for fault codes, dead meters, slow sensors and a read-back."""
    n_mv, n_d = len(channels.manipulated), len(channels.disturbances)
    low, high = channels.ranges[:, n_mv:]
    span = np.where(
        (high > low) & (np.append(np.zeros(n_d), channels.turns) == 0), high - low, np.inf
    )
    return replace(
        Guards.off(n_mv, span.size),
        far=np.array([low - _FAR * span, high + _FAR * span]),
        needed=np.repeat([0.0, 1.0], [n_d, span.size - n_d]),
        longest_gap=np.full(span.size, np.inf),
        faint=np.where(np.isfinite(span), _ROUNDING * span, np.inf),
        patience=_PATIENCE,
        slack=_SLACK * (channels.high - channels.low),
        lag=np.full(n_mv, _PATIENCE),
    )


@dataclass(frozen=True)
class Safety:
    """What the user asks of the shell. `design` says what each option means."""

    valid: Any = None
    safe: Any = None
    patience: int | None = None
    setpoint_limits: Any = None
    setpoint_rate: Any = None
    levels: Any = None
    dwell: Any = None

    def limits(self, limits: Any) -> Any:
        """Those given, or else the ends of the levels."""
        if limits is not None or self.levels is None:
            return limits
        try:
            if isinstance(self.levels, Mapping):
                return {name: (min(own), max(own)) for name, own in self.levels.items()}
            return min(self.levels), max(self.levels)
        except (TypeError, ValueError) as error:
            raise InputError(f"levels is {self.levels!r}. Give two or more numbers.") from error

    def applied(self, guards: Guards, channels: Channels) -> Guards:
        """These guards, with all that was asked for."""
        n_d, moves = len(channels.disturbances), channels.manipulated
        named = isinstance(self.valid, Mapping)
        valid, clamps, rate = guards.valid.copy(), guards.valid.copy(), guards.setpoint_rate.copy()
        signals = channels.disturbances * named + channels.measured
        valid[:, -len(signals) :] = bounds(self.valid, signals, "valid")
        own = slice(n_d, n_d + len(channels.controlled))
        clamps[:, own] = bounds(self.setpoint_limits, channels.controlled, "setpoint_limits")
        rate[own] = per_signal(self.setpoint_rate, channels.controlled, "setpoint_rate", np.inf)
        low, high = channels.ranges[:, len(moves) :]
        if np.any(
            (valid[0] > np.minimum(high, clamps[1])) | (valid[1] < np.maximum(low, clamps[0]))
        ):
            raise InputError(
                f"valid is {self.valid!r}, which leaves out all logged values or all allowed "
                "set-points. Give the range of a sound sensor."
            )
        if not (rate > 0).all():
            raise InputError(f"setpoint_rate is {self.setpoint_rate!r}. Give a change above 0.")
        levels, dwell = (
            positions(self.levels, channels),
            per_signal(self.dwell, moves, "dwell", guards.dwell),
        )
        if not np.all((dwell >= 1) & np.isfinite(dwell)):
            raise InputError(f"dwell is {self.dwell!r}. Give a number of samples, at least 1.")
        patience = (
            guards.patience if self.patience is None else whole_number("patience", self.patience, 0)
        )
        guards = replace(
            guards,
            valid=valid,
            setpoint_limits=clamps.clip(*valid),
            setpoint_rate=rate,
            safe=per_signal(self.safe, moves, "safe", np.inf),
            patience=patience,
            levels=levels,
            dwell=dwell,
        )
        check_actuators(guards, channels)
        return guards


def check_actuators(guards: Guards, channels: Channels) -> None:
    """Refuse a safe move, or fixed positions, that do not go with the limits."""
    for i, name in enumerate(channels.manipulated):
        (low, high, rate), levels, safe = channels.limits[:, i], guards.levels[:, i], guards.safe[i]
        fixed = np.isfinite(levels).any()
        if fixed and (levels[0], levels[-1], rate) != (low, high, np.inf):
            raise InputError(
                f"{name} has levels from {levels[0]:g} to {levels[-1]:g}. Give those as its "
                "limits, and use dwell in place of a rate."
            )
        if safe != np.inf and not (safe in levels if fixed else low <= safe <= high):
            raise InputError(
                f"The safe move of {name} is {safe:g}, which it cannot take. Give "
                f"{'one of its levels' if fixed else 'a value within its limits'}."
            )


def guard_facts(channels: Channels) -> dict[str, Any]:
    if not (guards := channels.guards):
        return {"guards": "off"}
    moves, signals = channels.manipulated, channels.disturbances + channels.measured
    valid = zip(signals, guards.valid.T.tolist(), strict=True)
    levels = zip(moves, guards.levels.T.tolist(), guards.dwell.tolist(), strict=True)
    facts = {
        "patience, samples": int(guards.patience) if np.isfinite(guards.patience) else None,
        "valid readings": [
            f"{n}: {a:g} to {b:g}" for n, (a, b) in valid if np.isfinite([a, b]).any()
        ],
        "never both on": [
            f"{moves[i]} and {moves[j]}" for i, j in enumerate(guards.partners) if i < j
        ],
        "fixed positions": [
            f"{name}: {', '.join(f'{v:g}' for v in dict.fromkeys(own))}, dwell {dwell:g}"
            for name, own, dwell in levels
            if np.isfinite(own).any()
        ],
    }
    return {name: value for name, value in facts.items() if value}


def positions(levels: Any, channels: Channels) -> Floats:
    """`Guards.levels` from one list for all moves, or lists by name."""
    moves = channels.manipulated
    given = (
        levels
        if isinstance(levels, Mapping)
        else dict.fromkeys(moves, levels)
        if levels is not None
        else {}
    )
    columns = {}
    for name, values in given.items():
        i = choose("input in levels named", name, {move: i for i, move in enumerate(moves)})
        try:
            own = np.unique(np.asarray(values, dtype=float))
        except (TypeError, ValueError):
            own = np.empty(0)
        if own.size < 2 or not np.isfinite(own).all():
            raise InputError(f"The levels of {name} are {values!r}. Give two or more numbers.")
        columns[i] = own
    table = np.full((max(map(len, columns.values()), default=0), len(moves)), np.inf)
    for i, own in columns.items():
        table[:, i] = np.pad(own, (0, len(table) - own.size), "edge")
    return table
