"""The settings of the shell's guards, and the tables in which its kernels read them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from neuroctl.control.laws import actuators, sensors
from neuroctl.control.laws.sensors import NONE
from neuroctl.control.limits import shaped
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Guards:
    """In the user's units and in samples. Infinity switches a guard off.

    A *signal* is a measured disturbance or a reading, in that order.

    Attributes:
        valid: (2, signals); a value beyond it is bad.
        far: (2, signals); a jump to a constant beyond it is a fault code.
        jump: the largest plausible change of each signal in one sample.
        needed: whether the move is held when a signal is bad.
        gap, longest_gap: between a signal's readings: as designed for, and the most to be learnt.
        faint: a change that is only rounding, and so does not make a sensor a noisy one.
        effects: (moves, signals); the least that a unit move changes a reading by within `wait`.
        travel: the summed effect that must show before an actuator is taken not to respond.
        main: the move that chiefly serves each signal.
        setpoint_limits, setpoint_rate: of each signal that has a set-point.
        edges, creep: beyond the first, (2, signals), a set-point moves by the second in a sample.
        safe: the move to go to after `patience` bad samples in a row.
        beyond, pace: how far a move may go past the log and past its recent mean, and the share of
            the way by which that mean follows it in a sample.
        partners, ratios: each move's opposite, or itself; and the effect of that over its own.
        levels: (positions, moves), rising, with the last repeated; and the least `dwell` at one.
        slack, lag: the distance, and the samples, by which a read-back may trail a move.
    """

    valid: Floats
    far: Floats
    jump: Floats
    needed: Floats
    gap: Floats
    longest_gap: Floats
    faint: Floats
    effects: Floats
    wait: Floats
    travel: Floats
    main: Ints
    setpoint_limits: Floats
    setpoint_rate: Floats
    edges: Floats
    creep: Floats
    safe: Floats
    patience: float
    beyond: Floats
    pace: Floats
    partners: Ints
    ratios: Floats
    levels: Floats
    dwell: Floats
    slack: Floats
    lag: Floats

    def __post_init__(self) -> None:
        moves, signals = np.shape(self.effects)
        for field in fields(self):
            if field.name != "patience":
                shape, dtype = _shape(field.name, moves, signals, len(self.levels))
                shaped(self, field.name, *shape, dtype=dtype)
        indices = np.append(self.main, self.partners)
        sound = self.patience >= 0 and min(self.ratios.min(), self.dwell.min(), self.gap.min()) > 0
        if not (sound and np.all((indices >= 0) & (indices < moves))):
            raise InputError("The controller's guards are damaged. Design it again.")

    @classmethod
    def off(cls, moves: int, signals: int) -> "Guards":
        """Only a missing or absurd value is bad, and any such holds the move."""
        values: dict[str, Any] = {
            "needed": 1,
            "gap": 1,
            "longest_gap": 1,
            "effects": 0,
            "main": 0,
            "pace": 0,
            "partners": np.arange(moves),
            "ratios": 1,
            "dwell": 1,
        }
        values |= dict.fromkeys(_RANGES, ((-np.inf,), (np.inf,)))
        arrays: dict[str, Any] = {
            f.name: np.broadcast_to(
                values.get(f.name, np.inf), _shape(f.name, moves, signals, 0)[0]
            )
            for f in fields(cls)
        }
        arrays["patience"] = np.inf
        return cls(**arrays)

    def sensor_table(self, plausible: Floats) -> Floats:
        """No value beyond `plausible` is valid, whatever the user says."""
        return _table(
            {
                sensors.VALID_LOW: self.valid.clip(*plausible),
                sensors.FAR_LOW: self.far,
                sensors.JUMP: [self.jump, self.needed, self.gap, self.longest_gap],
                sensors.FAINT: [self.faint, self.wait, self.travel, self.main],
                sensors.LOWEST: [
                    *self.setpoint_limits,
                    self.setpoint_rate,
                    *self.edges,
                    self.creep,
                ],
                sensors.EFFECTS: self.effects,
            }
        )

    def actuator_table(self, logged: Floats) -> Floats:
        return _table(
            {
                actuators.SAFE: [self.safe, *logged, self.beyond, self.pace],
                actuators.PARTNER: [self.partners, self.ratios],
                actuators.DWELL: [self.dwell, self.slack, self.lag, *self.levels],
            }
        )


def _table(blocks: dict[int, Any]) -> Floats:
    """From blocks of rows, each under the number of its first."""
    rows = {first + n: row for first, block in blocks.items() for n, row in enumerate(block)}
    return np.array([rows[number] for number in range(len(rows))], float).clip(-NONE, NONE)


_RANGES = "valid", "far", "setpoint_limits", "edges"
_FOR_EACH_MOVE = "safe", "beyond", "pace", "partners", "ratios", "dwell", "slack", "lag"


def _shape(name: str, moves: int, signals: int, levels: int) -> tuple[tuple[int, ...], type]:
    shapes = {"effects": (moves, signals), "levels": (levels, moves)}
    plain = (2, signals) if name in _RANGES else (moves if name in _FOR_EACH_MOVE else signals,)
    return shapes.get(name, plain), np.int64 if name in ("main", "partners") else np.float64
