"""The predictive controller, with the choice of the settings that the user leaves open."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.estimator import estimator, usual_speed
from neuroctl.control.design.protection import analysed, guarded
from neuroctl.control.design.scenarios import Scenarios, simplex_search
from neuroctl.control.design.sharing import spare_ways
from neuroctl.control.design.trial import review
from neuroctl.control.limits import amounts, bounds, per_signal
from neuroctl.control.predictive import MOST_VARIABLES, MPC, PredictiveSettings
from neuroctl.control.review import Review, UnsafeWarning
from neuroctl.control.safety import Safety
from neuroctl.dynamics.model import DynamicModel
from neuroctl.network.simd import LANES
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, positive_number, warn, whole_number

_KNOTS = 6
_STIFFNESS = 300.0
_TOLERANCE = 0.1  # Of an input's reach. A smaller change of plan is not checked on the model.
_HEAVY = 2e7  # Beyond this much arithmetic in one test, tuning is cut down.
_CALLS = 20, 8  # Scores that tuning takes for each setting, and if it is cut down.
_HORIZON, _E_FOLDS = 2.5, 3.0  # In response times past the dead time; and of an unstable mode.
_PROCESS_NOISE = 0.3  # As a share of the disturbance's, to start from.
# Searches start here: the lag that the penalty gives, as a share of the closed loop's; a factor on
# the usual estimator speed; and the lag of the set-point, as the same share.
_START = 0.15, 0.3, 0.6
_STRIDES = 1.5, 1.0, 1.5, 0.5  # In the logarithms of penalty, both noises and the set-point's lag.
_AT_REST = 0.05  # The weight on spare inputs, beside that of the outputs on a move of their size.
_ALERT = 2.0  # The logarithm of a factor on the estimator's speed, for levels in zones.
_ZONE_MARGIN = 0.03  # Of its width. With three noise deviations, it keeps readings inside a zone.


@dataclass(frozen=True)
class Wishes:
    """What the user has fixed; see `PredictiveController`. Limits are (2, measured outputs)."""

    horizon: int | None
    moves: int | None
    move_penalty: Any
    output_weights: Any
    estimator_speed: float | None
    iterations: int
    output_limits: Floats
    zones: Floats
    targets: Any


def _weights(analysis: PlantAnalysis, wishes: Wishes) -> Floats:
    spans, count = analysis.user_span, len(analysis.controlled)
    usual = (spans[:count].mean() / spans[:count]) ** 2 if wishes.move_penalty is None else 1.0
    weights = np.zeros(spans.size)
    weights[:count] = amounts(
        wishes.output_weights, analysis.channels.controlled, "output_weights", usual
    )
    if not weights.any():
        raise InputError("All output_weights are 0. Give at least one output a weight.")
    # A level's loop gets slower as the fourth root of its weight.
    weights[:count] *= (
        np.where(analysis.levels, analysis.response / analysis.closed_loops, 1).clip(max=1) ** 4
    )
    return weights


def _effects(analysis: PlantAnalysis, weights: Floats, samples: int) -> Floats:
    """The cost in one sample of a unit step in each move, so many samples on."""
    steps = np.abs(analysis.steps_at(analysis.centre, samples)).max(axis=0)
    scale = analysis.rec.scaling.scale[analysis.measured]
    whole = weights @ (steps * scale[:, None] * analysis.reach) ** 2
    return np.asarray(np.maximum(whole, 0.01 * whole.max()) / analysis.user_reach**2)


def _spare(
    analysis: PlantAnalysis, wishes: Wishes, costs: Floats
) -> tuple[Floats | None, Floats | None]:
    """`PredictiveSettings.spare` and `targets`. `costs` are those of a unit error in each move."""
    channels, reach = analysis.channels, analysis.user_reach
    targets = per_signal(wishes.targets, channels.manipulated, "targets", np.inf)
    given, gains = np.isfinite(targets), analysis.gains(analysis.centre) * analysis.reach
    ways = spare_ways(gains / analysis.span[: len(gains), None], analysis.usable, given)
    if given.any() and not len(ways):
        raise InputError(
            "There are targets, but every input is needed to hold the outputs. Control fewer "
            "outputs, or leave the targets out."
        )
    if np.any(given & ((targets < channels.low) | (targets > channels.high))):
        raise InputError(f"targets is {wishes.targets!r}. Give values within the limits.")
    weight = np.sqrt(_AT_REST * np.mean(costs * reach**2))
    return (weight * ways / reach, targets) if len(ways) else (None, None)


def _with_zones(
    analysis: PlantAnalysis, settings: PredictiveSettings, wishes: Wishes
) -> PredictiveSettings:
    """A zone is a soft limit. Only a level, which never rests, is drawn to its set-point."""
    zoned, count = np.isfinite(wishes.zones).sum(axis=0) > 0, len(analysis.controlled)
    width = np.fmin(wishes.zones[1] - wishes.zones[0], 2 * analysis.user_span)
    margin = np.minimum(_ZONE_MARGIN * width + 3 * analysis.user_noise, width / 4)
    inner = wishes.zones + np.outer([1, -1], margin)
    weights = settings.output_weights.copy()
    weights[:count] *= ~zoned[:count] | analysis.levels | (analysis.growth > 1)
    return replace(
        settings,
        iterations=wishes.iterations,
        output_weights=weights,
        output_limits=np.array(
            [
                np.maximum(inner[0], wishes.output_limits[0]),
                np.minimum(inner[1], wishes.output_limits[1]),
            ]
        ),
        stiffness=np.where(zoned & (weights == 0), settings.output_weights, settings.stiffness),
        slack=np.where(zoned, margin, settings.slack),
    )


def tune_predictive(
    analysis: PlantAnalysis, wishes: Wishes, random_state: int
) -> tuple[PredictiveSettings, Review]:
    """Search the settings that are left open, on scenarios without the output limits."""
    channels, spans, count = analysis.channels, analysis.user_span, len(analysis.controlled)
    weights, horizon = _weights(analysis, wishes), _horizon(analysis, wishes)
    shares, knots = weights * spans**2, _knots(analysis, horizon, wishes.moves)
    scenarios = Scenarios(analysis, random_state, np.sqrt(shares / shares.max())[:count])
    row = (
        np.count_nonzero(analysis.rec.network.weights) * -(-analysis.n_mv * knots.size // LANES)
        + 130
    )
    heavy = (
        analysis.dwell * (horizon - 0.7 * analysis.delay) * row * len(scenarios.points) * count
        > _HEAVY
    )
    time = max(analysis.closed_loops.min(), 1.0)
    effects = _effects(analysis, weights, int(analysis.response))
    spare = _spare(analysis, wishes, effects * horizon)
    fixed = wishes.move_penalty is not None and not hasattr(wishes.move_penalty, "keys")
    free = np.array([not fixed, wishes.estimator_speed is None, True, not fixed])
    speed = wishes.estimator_speed or usual_speed(analysis) * _START[1]
    start = np.array(
        [
            (time * _START[0]) ** 2,
            speed,
            _PROCESS_NOISE,
            0 if fixed else time * _START[2],
        ]
    )

    def plan(logs: Floats) -> PredictiveSettings:
        penalty, speed, process_noise, lag = start * np.exp(
            np.diag(_STRIDES)[:, free] @ logs.clip(-12, 12)
        )
        return PredictiveSettings(
            estimator(analysis, speed, process_noise),
            horizon,
            knots,
            min(wishes.iterations, 2 if analysis.curved else 1),
            amounts(wishes.move_penalty, channels.manipulated, "move_penalty", penalty * effects),
            _TOLERANCE * analysis.user_reach,
            weights,
            np.outer([-np.inf, np.inf], np.ones(spans.size)),
            _STIFFNESS * shares.max() / spans**2,
            0.005 * spans + 3 * analysis.user_noise,
            *spare,
            float(lag),
        )

    def score(logs: Floats) -> float:
        return scenarios.score_in_place(MPC.of(channels, plan(logs)))

    best = np.zeros(free.sum())
    if analysis.averaging:  # The zone has set the pace. A load must still be seen in good time.
        best = (np.array([0.0, _ALERT, 0, 0]) / _STRIDES)[free] * (wishes.estimator_speed is None)
    else:
        best = simplex_search(score, best, 1.0, _CALLS[int(heavy)] * best.size)
    tuned = replace(plan(best), iterations=wishes.iterations)
    return _with_zones(analysis, tuned, wishes), review(scenarios, MPC.of(channels, tuned))


def _horizon(analysis: PlantAnalysis, wishes: Wishes) -> int:
    """It outlasts the dead time, and the closed loop's answer."""
    if wishes.horizon is not None:
        if whole_number("horizon", wishes.horizon) <= analysis.delay:
            raise InputError(
                f"The horizon is {wishes.horizon}, but a move takes {analysis.delay + 1} samples "
                f"to show. Give at least {analysis.rise + 1}, or leave it out."
            )
        return wishes.horizon
    dead_time = max(own.dead_time for own in analysis.tangents)
    settled = max(4 * own.lag + 2 * (own.dead_time - analysis.delay) for own in analysis.tangents)
    length = min(_HORIZON * analysis.response, max(settled, 2 * (analysis.rise - analysis.delay)))
    if analysis.growth > 1:
        length = min(length, _E_FOLDS / np.log(analysis.growth))
    return int(max(dead_time, analysis.delay + 1) + max(length, wishes.moves or 1, 10))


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
        speed, zones, targets, opposed, safety: as in `design`. Where that would refuse, this warns.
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
        speed: float = 1.0,
        zones: Any = None,
        targets: Any = None,
        opposed: Any = None,
        **safety: Any,
    ) -> None:
        asked = Safety(**safety)
        channels = Channels.of(model, asked.limits(limits), rate, manipulated, controlled)
        channels, soft = constrain_outputs(channels, output_limits)
        analysis, zone_limits = analysed(model, channels, asked, noise, speed, zones, opposed)
        wishes = Wishes(
            horizon,
            None if moves is None else whole_number("moves", moves),
            move_penalty,
            output_weights,
            None
            if estimator_speed is None
            else positive_number("estimator_speed", estimator_speed),
            whole_number("iterations", iterations),
            soft,
            zone_limits,
            targets,
        )
        settings, found = tune_predictive(analysis, wishes, random_state)
        self._assemble(guarded(analysis, asked, True), settings, found)
        if found.faults:
            warn(
                f"This controller is not shown to be safe. {' '.join(found.faults)}", UnsafeWarning
            )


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
