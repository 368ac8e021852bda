"""The predictive controller."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neuroctl.control.circuit import wire
from neuroctl.control.lanes import padded
from neuroctl.control.limits import bounds
from neuroctl.control.predictive_law import Planner, predictive_reset, predictive_step
from neuroctl.control.predictive_tuning import Plan, tune_plan
from neuroctl.control.quadratic import new_programme
from neuroctl.control.shell import Controller, bind
from neuroctl.control.survey import Survey
from neuroctl.control.wiring import Wiring
from neuroctl.dynamics import DynamicModel
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.summary import Summary, Table


class PredictiveController(Controller):
    """Minimises sum(output_weights e^2) + sum(move_penalty du^2) over `horizon` samples.

    Settings left as None are tuned on the model, with a margin for model error.

    Args:
        horizon: the samples predicted.
        moves: the moves in a row that are free; the input is then constant. By default a few
            free points are spread over the horizon.
        move_penalty: in the user's units; one number, or one for each input.
        limits, rate: hard limits on the moves, and on their change in one sample.
        output_limits: soft limits, on any of the model's outputs.
        output_weights: in the user's units. By default each error counts in proportion to its
            output's range, or as it stands if `move_penalty` is given.
        manipulated, controlled: the signals to move and to control; by default all.
        noise: the deviation of each reading's noise; by default as in the log.
        estimator_speed: how fast readings correct the model, from about 0.03 to 1000.
        iterations: the most predictions in one step, which bounds its time.
    """

    settings: Plan

    def __init__(
        self,
        model: DynamicModel,
        horizon: int | None = None,
        moves: int | None = None,
        move_penalty: Any = None,
        limits: Any = None,
        rate: Any = None,
        output_limits: Any = None,
        *,
        output_weights: Any = None,
        manipulated: Any = None,
        controlled: Any = None,
        noise: Any = None,
        estimator_speed: float | None = None,
        iterations: int = 8,
        random_state: int = 0,
    ) -> None:
        iterations = whole_number("iterations", iterations)
        wiring = Wiring.of(model, limits, rate, manipulated, controlled)
        wiring, soft = watch_outputs(wiring, output_limits)
        plan = tune_plan(
            partial(self.of, wiring),
            Survey(model, wiring, noise),
            soft,
            horizon,
            None if moves is None else whole_number("moves", moves),
            move_penalty,
            output_weights,
            estimator_speed,
            iterations,
            random_state,
        )
        self._assemble(wiring, plan)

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


def watch_outputs(wiring: Wiring, output_limits: Any) -> tuple[Wiring, Floats]:
    """Also read the outputs that have limits; return the limits of all that are read.

    A (low, high) pair is for the controlled outputs, unless it has a value for every output.
    """
    sides = output_limits if isinstance(output_limits, tuple | list) else ()
    for_all = hasattr(output_limits, "keys") or any(
        np.shape(side) == (len(wiring.outputs),) != (len(wiring.controlled),) for side in sides
    )
    names = wiring.outputs if for_all else wiring.controlled
    limits = np.array(bounds(output_limits, names, "output_limits"))
    limited = np.array(names)[np.isfinite(limits).any(axis=0)].tolist()
    wiring = replace(wiring, watched=tuple(n for n in limited if n not in wiring.controlled))
    return wiring, limits[:, [names.index(name) for name in wiring.sensed]]
