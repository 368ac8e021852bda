"""The predictive controller, with the choice of the settings that the user leaves open."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.controller import Controller
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.scenarios import Scenarios, descend
from neuroctl.control.limits import amounts, bounds
from neuroctl.control.predictive import MOST_VARIABLES, MPC, PredictiveSettings
from neuroctl.dynamics.model import DynamicModel
from neuroctl.network.simd import LANES
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, positive_number, whole_number

_KNOTS = 6
_STIFFNESS = 300.0
_TOLERANCE = 0.01
_HEAVY = 4e6  # Beyond this much arithmetic for each set-point, tuning is cut down.

# The grids that tuning searches. Penalties are shares of a move's summed squared effect.
_PENALTIES = 10.0 ** np.arange(-5, 2.1, 0.5)
_SPEEDS = 10.0 ** np.arange(-1.5, 3.1, 0.5)
_PROCESS_NOISE = (0.0, 0.1, 0.3, 1.0, 3.0)
_STARTS = (4, 4, 2, 1), (7, 2, 2, 2)


def tune_predictive(
    build: Callable[[PredictiveSettings], Controller],
    analysis: PlantAnalysis,
    output_limits: Floats,
    horizon: int | None,
    moves: int | None,
    move_penalty: Any,
    output_weights: Any,
    estimator_speed: float | None,
    iterations: int,
    random_state: int,
) -> PredictiveSettings:
    """Search whichever settings are None, on scenarios without the output limits."""
    channels, spans, count = analysis.channels, analysis.user_span, len(analysis.controlled)
    weights = np.zeros(spans.size)
    usual = (spans[:count].mean() / spans[:count]) ** 2 if move_penalty is None else 1.0
    weights[:count] = amounts(output_weights, channels.controlled, "output_weights", usual)
    if not weights.any():
        raise InputError("All output_weights are 0. Give at least one output a weight.")
    shares = weights * spans**2
    effect, estimator = _effect(analysis, shares), cache(analysis.estimator)
    horizons = _horizons(analysis, horizon, moves)
    packs = -(-analysis.n_mv * (moves or _KNOTS) // LANES)
    row = np.count_nonzero(analysis.rec.network.weights) * packs + 130
    heavy = bool(analysis.dwell * np.median(horizons) * row > _HEAVY)
    scenarios = Scenarios(analysis, random_state, np.sqrt(shares / shares.max())[:count], heavy)

    def plan(
        penalty: float, speed: float, process_noise: float, length: float
    ) -> PredictiveSettings:
        return PredictiveSettings(
            estimator(speed, process_noise),
            int(length),
            _knots(analysis, int(length), moves),
            min(iterations, 1 if heavy else 3),
            amounts(move_penalty, channels.manipulated, "move_penalty", penalty * effect),
            _TOLERANCE * analysis.user_reach,
            weights,
            np.outer([-np.inf, np.inf], np.ones(spans.size)),
            _STIFFNESS * shares.max() / spans**2,
            0.005 * spans + 3 * analysis.user_noise,
        )

    def score(ceiling: float, *settings: float) -> float:
        return scenarios.score_in_place(build(plan(*settings)), ceiling=ceiling)

    fixed = move_penalty is not None and not hasattr(move_penalty, "keys")
    penalties, speeds = [0.01] if fixed else _PENALTIES.tolist(), _SPEEDS.tolist()
    if estimator_speed is not None:
        speeds = [positive_number("estimator_speed", estimator_speed)]
    _, best = descend(score, (penalties, speeds, _PROCESS_NOISE, horizons), *_STARTS)
    return replace(plan(*best), iterations=iterations, output_limits=output_limits)


def _effect(analysis: PlantAnalysis, shares: Floats) -> Floats:
    """The cost of the errors that a unit step in each move makes, in the user's units."""
    steps = analysis.steps[: _horizons(analysis, None, None)[1]] / analysis.span[:, None]
    whole = ((steps * analysis.reach) ** 2 * shares[:, None]).sum(axis=(0, 1))
    return np.asarray(np.maximum(whole, 0.01 * whole.max()) / analysis.user_reach**2)


def _horizons(analysis: PlantAnalysis, horizon: int | None, moves: int | None) -> list[int]:
    """The horizons to try, which outlast the dead time and most of the rise."""
    if horizon is not None:
        if whole_number("horizon", horizon) <= analysis.delay:
            raise InputError(
                f"The horizon is {horizon}, but a move takes {analysis.delay + 1} samples to show. "
                f"Give at least {analysis.rise + 1}, or leave it out."
            )
        return [horizon]
    length = int(np.clip(1.5 * (analysis.rise - analysis.lag), 10, 40))
    return [analysis.lag + max(length * n // 2, moves or 1) for n in (1, 2, 4, 8)]


def _knots(analysis: PlantAnalysis, horizon: int, moves: int | None) -> Ints:
    if moves is not None:
        return np.arange(min(moves, horizon, MOST_VARIABLES + 1))
    last = max(0.6 * (horizon - analysis.lag), 1.0)
    spread = np.geomspace(1, last + 1, _KNOTS).round().astype(np.int64) - 1
    knots = np.maximum(spread, np.arange(_KNOTS))
    return np.asarray(knots[knots < horizon - analysis.delay])


class PredictiveController(MPC):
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
        channels = Channels.of(model, limits, rate, manipulated, controlled)
        channels, soft = constrain_outputs(channels, output_limits)
        plan = tune_predictive(
            partial(self.of, channels),
            PlantAnalysis(model, channels, noise),
            soft,
            horizon,
            None if moves is None else whole_number("moves", moves),
            move_penalty,
            output_weights,
            estimator_speed,
            iterations,
            random_state,
        )
        self._assemble(channels, plan)


def constrain_outputs(channels: Channels, output_limits: Any) -> tuple[Channels, Floats]:
    """Also read the outputs that have limits; return the limits of all that are read.

    A (low, high) pair is for the controlled outputs, unless it has a value for every output.
    """
    sides = output_limits if isinstance(output_limits, tuple | list) else ()
    for_all = hasattr(output_limits, "keys") or any(
        np.shape(side) == (len(channels.outputs),) != (len(channels.controlled),) for side in sides
    )
    names = channels.outputs if for_all else channels.controlled
    limits = np.array(bounds(output_limits, names, "output_limits"))
    limited = np.array(names)[np.isfinite(limits).any(axis=0)].tolist()
    channels = replace(
        channels, constrained=tuple(n for n in limited if n not in channels.controlled)
    )
    return channels, limits[:, [names.index(name) for name in channels.measured]]
