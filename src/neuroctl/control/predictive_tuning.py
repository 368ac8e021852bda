"""The settings of a predictive controller, and the choice of those that the user leaves open."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from neuroctl.control.lanes import LANES
from neuroctl.control.limits import amounts, shaped
from neuroctl.control.observer import Estimator
from neuroctl.control.shell import Controller
from neuroctl.control.survey import Survey
from neuroctl.control.trial import Trial, descend
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, positive_number, whole_number

LONGEST_HORIZON = 20_000
MOST_VARIABLES = 200
_KNOTS = 6
_STIFFNESS = 300.0
_TOLERANCE = 0.01
_HEAVY = 4e6  # Beyond this much arithmetic for each set-point, tuning is cut down.

# The grids that tuning searches. Penalties are shares of a move's summed squared effect.
_PENALTIES = 10.0 ** np.arange(-5, 2.1, 0.5)
_SPEEDS = 10.0 ** np.arange(-1.5, 3.1, 0.5)
_JOLTS = (0.0, 0.1, 0.3, 1.0, 3.0)
_STARTS = (4, 4, 2, 1), (7, 2, 2, 2)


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


def tune_plan(
    build: Callable[[Plan], Controller],
    survey: Survey,
    output_limits: Floats,
    horizon: int | None,
    moves: int | None,
    move_penalty: Any,
    output_weights: Any,
    estimator_speed: float | None,
    iterations: int,
    random_state: int,
) -> Plan:
    """Search whichever settings are None, on a rehearsal without the output limits."""
    wiring, spans, count = survey.wiring, survey.user_span, len(survey.controlled)
    weights = np.zeros(spans.size)
    usual = (spans[:count].mean() / spans[:count]) ** 2 if move_penalty is None else 1.0
    weights[:count] = amounts(output_weights, wiring.controlled, "output_weights", usual)
    if not weights.any():
        raise InputError("All output_weights are 0. Give at least one output a weight.")
    shares = weights * spans**2
    effect, estimator = _effect(survey, shares), cache(survey.estimator)
    horizons = _horizons(survey, horizon, moves)
    packs = -(-survey.moved * (moves or _KNOTS) // LANES)
    row = np.count_nonzero(survey.rec.network.weights) * packs + 130
    heavy = bool(survey.dwell * np.median(horizons) * row > _HEAVY)
    trial = Trial(survey, random_state, np.sqrt(shares / shares.max())[:count], heavy)

    def plan(penalty: float, speed: float, jolts: float, length: float) -> Plan:
        return Plan(
            estimator(speed, jolts),
            int(length),
            _knots(survey, int(length), moves),
            min(iterations, 1 if heavy else 3),
            amounts(move_penalty, wiring.moved, "move_penalty", penalty * effect),
            _TOLERANCE * survey.user_reach,
            weights,
            np.outer([-np.inf, np.inf], np.ones(spans.size)),
            _STIFFNESS * shares.max() / spans**2,
            0.005 * spans + 3 * survey.user_noise,
        )

    def score(ceiling: float, *settings: float) -> float:
        return trial.score(build(plan(*settings)), ceiling=ceiling)

    fixed = move_penalty is not None and not hasattr(move_penalty, "keys")
    penalties, speeds = [0.01] if fixed else _PENALTIES.tolist(), _SPEEDS.tolist()
    if estimator_speed is not None:
        speeds = [positive_number("estimator_speed", estimator_speed)]
    _, best = descend(score, (penalties, speeds, _JOLTS, horizons), *_STARTS)
    return replace(plan(*best), iterations=iterations, output_limits=output_limits)


def _effect(survey: Survey, shares: Floats) -> Floats:
    """The cost of the errors that a unit step in each moved input makes, in the user's units."""
    steps = survey.steps[: _horizons(survey, None, None)[1]] / survey.span[:, None]
    whole = ((steps * survey.reach) ** 2 * shares[:, None]).sum(axis=(0, 1))
    return np.asarray(np.maximum(whole, 0.01 * whole.max()) / survey.user_reach**2)


def _horizons(survey: Survey, horizon: int | None, moves: int | None) -> list[int]:
    """The horizons to try, which outlast the dead time and most of the rise."""
    if horizon is not None:
        if whole_number("horizon", horizon) <= survey.delay:
            raise InputError(
                f"The horizon is {horizon}, but a move takes {survey.delay + 1} samples to show. "
                f"Give at least {survey.rise + 1}, or leave it out."
            )
        return [horizon]
    length = int(np.clip(1.5 * (survey.rise - survey.lag), 10, 40))
    return [survey.lag + max(length * n // 2, moves or 1) for n in (1, 2, 4, 8)]


def _knots(survey: Survey, horizon: int, moves: int | None) -> Ints:
    if moves is not None:
        return np.arange(min(moves, horizon, MOST_VARIABLES + 1))
    last = max(0.6 * (horizon - survey.lag), 1.0)
    spread = np.geomspace(1, last + 1, _KNOTS).round().astype(np.int64) - 1
    knots = np.maximum(spread, np.arange(_KNOTS))
    return np.asarray(knots[knots < horizon - survey.delay])
