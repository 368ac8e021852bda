"""A predictive controller's settings, and the arrays on which its law runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroctl.control.controller import Controller, bind
from neuroctl.control.kalman import Estimator
from neuroctl.control.laws.predictive import Planner, predictive_reset, predictive_step
from neuroctl.control.laws.qp import new_programme
from neuroctl.control.limits import shaped
from neuroctl.network.simd import padded
from neuroctl.network.sparse import wire
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.summary import Summary, Table

LONGEST_HORIZON = 20_000
MOST_VARIABLES = 200


@dataclass(frozen=True, eq=False)
class Plan:
    """The settings of a predictive controller, in the user's units.

    Attributes:
        knots: the samples from now at which the moves are free.
        move_penalty, tolerance: for each moved input. A change of plan within the tolerance ends
            the iterations.
        output_weights, output_limits, stiffness, slack: for each sensed output. Stiffness is the
            weight on passing a limit, and an excess within the slack is not reported.
    """

    estimator: Estimator
    horizon: int
    knots: Ints
    iterations: int
    move_penalty: Floats
    tolerance: Floats
    output_weights: Floats
    output_limits: Floats
    stiffness: Floats
    slack: Floats

    def __post_init__(self) -> None:
        moved, sensed = np.size(self.move_penalty), self.estimator.gain.shape[2]
        knots = shaped(self, "knots", np.size(self.knots), dtype=np.int64)
        whole_number("iterations", self.iterations)
        rising = knots[0] == 0 and (np.diff(knots) > 0).all()
        if not rising or whole_number("horizon", self.horizon) <= knots[-1]:
            raise InputError(f"moves do not fit in a horizon of {self.horizon}. Give fewer.")
        if self.horizon > LONGEST_HORIZON or knots.size * moved > MOST_VARIABLES:
            raise InputError(
                f"The horizon may be up to {LONGEST_HORIZON}, and moves times inputs up to "
                f"{MOST_VARIABLES}. Give smaller ones, or sample more slowly."
            )
        for name in ("move_penalty", "tolerance"):
            shaped(self, name, moved)
        for name in ("output_weights", "stiffness", "slack"):
            shaped(self, name, sensed)
        shaped(self, "output_limits", 2, sensed)


class MPC(Controller):
    """Runs the predictive law with settings that are ready made."""

    settings: Plan

    def _build(self) -> tuple[Callable[[], Any], Callable[[], int]]:
        s, shell, moved = self.settings, self.shell, len(self.inputs)
        if s.move_penalty.size != moved:
            raise InputError(f"Give one move_penalty for each of {list(self.inputs)}.")
        self.observer = o = s.estimator.observer(self.wiring, s.horizon)
        inputs, outputs = o.scale[o.drift.size :][:moved], o.scale[o.sensed]
        stiffness = s.stiffness * outputs**2 * np.isfinite(s.output_limits).any(axis=0)
        soft = np.vstack([(s.output_limits - o.offset[o.sensed]) / outputs, stiffness])
        self.programme = new_programme(moved, s.knots.size, s.horizon, soft)
        rec = s.estimator.recurrence
        lags = int(rec.lags[rec.channels < rec.states].max(initial=1))
        moving = (rec.channels >= rec.states) & (rec.channels < rec.states + moved)
        size = s.knots.size * moved
        places = np.interp(np.arange(s.horizon + 1), s.knots, np.arange(s.knots.size))
        nearness = (1 - np.abs(places[:-1, None] - np.arange(s.knots.size))).clip(min=0)
        shares = padded(s.horizon, moved, size)
        shares[..., :size] = np.kron(nearness[:, None], np.eye(moved))
        self.law = Planner(
            s.knots,
            places,
            np.array([s.move_penalty * inputs**2, s.tolerance / inputs]),
            np.array([s.output_weights * outputs**2, s.slack / outputs]),
            int(rec.lags[moving].min(initial=rec.depth)) - 1,
            int(s.iterations),
            np.zeros(size),
            np.zeros((s.horizon, len(self.outputs))),
            wire(rec.network, size),
            shares,
            padded(1 << lags.bit_length(), rec.states, size),
        )
        self._preview = bind(predictive_step, shell, o, self.law, self.programme, True)
        step = bind(predictive_step, shell, o, self.law, self.programme, False)
        return bind(predictive_reset, shell, o, self.law), step

    def _memory(self) -> dict[str, Floats]:
        o = self.observer
        return {"tape": o.tape[: o.now + 1], "drift": o.drift, "plan": self.law.plan}

    def _step_ahead(self, rows: Floats) -> int:
        coming = rows[1 : self.horizon + 1]
        self.law.targets[: len(coming)], self.law.targets[len(coming) :] = coming, coming[-1]
        self.shell.r[:] = rows[0] if np.isfinite(coming).all() else np.nan
        return int(self._preview())

    @property
    def horizon(self) -> int:
        return self.settings.horizon

    @property
    def moves(self) -> int:
        return self.settings.knots.size

    @property
    def move_penalty(self) -> Any:
        penalty = self.settings.move_penalty
        return penalty.item() if penalty.size == 1 else penalty.copy()

    def summary(self) -> Summary:
        s = self.settings
        limits = np.where(np.isfinite(s.output_limits), s.output_limits, np.nan)
        columns = np.vstack([s.output_weights, limits]).T.tolist()
        rows = [[name, *row] for name, row in zip(self.wiring.sensed, columns, strict=True)]
        facts = {
            "horizon": s.horizon,
            "free moves at samples": s.knots.tolist(),
            "move penalty": s.move_penalty.tolist(),
            "most iterations": s.iterations,
            "measured disturbances": self.wiring.disturbances,
        }
        tables = [self._limits_table(), Table("Outputs", ["output", "weight", "low", "high"], rows)]
        return Summary("Predictive controller", tables=tables, facts=facts)
