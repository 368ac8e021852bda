"""Trying to prove a tuned controller wrong, before it is handed over."""

import copy

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.controller import Controller
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.margins import margins
from neuroctl.control.design.plausible import UNSTABLE
from neuroctl.control.design.scenarios import Scenarios
from neuroctl.control.design.simulation import Simulation, run, script
from neuroctl.control.pid import PID
from neuroctl.control.review import Review
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.uncertainty import DRAWS
from neuroctl.runtime.arrays import Bools, Floats

PLAUSIBLE = 0.9  # The share of the ensemble that counts, as in the verdict's intervals.
_FRAGILE = 5.0  # An Ms at which a fifth more gain can make a loop unstable.
_GAINS = 1.0, 1.15  # On the model's, in the tour.
_STOPS, _LOAD_DWELLS = 3, 4  # In the tour, and under a load.
_SWING = 0.05  # Of an output's span: to and fro by more at the end of a step is no rest.


def model_faults(model: DynamicModel) -> tuple[str, ...]:
    verdict = model.verdict
    if verdict is None or verdict.fit_for_control:
        return ()
    return (f"The model is not fit for control. {' '.join(verdict.reasons)}",)


def tour(analysis: PlantAnalysis, gain: float = 1.0) -> Simulation:
    """Large steps of the set-points across the working range."""
    levels = analysis.setpoints(analysis.tour[1 : 1 + _STOPS])
    return script(analysis, analysis.centre, levels.repeat(2 * analysis.dwell, axis=0), gain=gain)


def _errors(analysis: PlantAnalysis, done: Simulation, stages: int) -> Floats:
    """(stages, samples, outputs), in spans."""
    count = len(analysis.controlled)
    errors = (done.outputs[:, :count] - done.r) / analysis.user_span[:count]
    return np.asarray(errors.reshape(stages, -1, count))


def _is_calm(errors: Floats) -> Bools:
    late = errors[:, -errors.shape[1] // 4 :]
    swings = np.abs(np.diff(late, axis=1)).sum(axis=1) - np.abs(late[:, -1] - late[:, 0])
    return np.asarray(np.minimum(swings, np.ptp(late, axis=1)) < _SWING)


def _restless(analysis: PlantAnalysis, controller: Controller, gain: float) -> Floats | None:
    """The first set-points of the tour that the loop swings about, or leaves behind."""
    done = run(tour(analysis, gain), controller)
    errors = _errors(analysis, done, _STOPS)
    nearer = np.abs(errors[:, -1]) < np.maximum(np.abs(errors[:, 0]), 2 * _SWING)
    failed = ~(_is_calm(errors) & (nearer | analysis.zoned)).all(axis=1)
    return done.r[errors.shape[1] * failed.argmax()] if failed.any() else None


def _loaded(scenarios: Scenarios, controller: Controller) -> Floats:
    """The errors under the load of the tuning, kept up for longer."""
    analysis = scenarios.analysis
    r = np.tile(analysis.setpoints(analysis.centre), (_LOAD_DWELLS * analysis.dwell, 1))
    test = script(analysis, analysis.centre, r, scenarios.points[0].test.load[-1])
    return _errors(analysis, run(test, controller), 1)


def _keeps_offset(scenarios: Scenarios, controller: Controller) -> bool:
    """Where it was meant to have none. A PID with no integral term is the user's own choice."""
    if scenarios.analysis.zoned.any() or (
        isinstance(controller, PID) and not controller.gains[:, 1].all()
    ):
        return False
    errors = np.abs(_loaded(scenarios, controller))
    return not errors[0, -1].max() < max(errors.max() / 2, _SWING / 5)


def comes_to_rest(scenarios: Scenarios, controller: Controller) -> bool:
    with np.errstate(all="ignore"):
        errors = _loaded(scenarios, controller)
        return bool(_is_calm(errors).all() and np.abs(errors).max() < 1 / _SWING)


def review(scenarios: Scenarios, controller: Controller) -> Review:
    """The controller itself is left as it was."""
    analysis, own, faults = scenarios.analysis, copy.copy(controller), []
    plausible, found, worst = scenarios.plausible(DRAWS // len(analysis.controlled)), [], 0.0
    with np.errstate(all="ignore"):
        for point in scenarios.points:
            loop = point.loop(own)
            peaks = plausible.peaks(point.plant, loop.sensitivity)
            found += [
                margins(S, analysis.frequencies) for S in np.einsum("fii->if", loop.sensitivity)
            ]
            worst = max(worst, loop.ms, float(np.quantile(peaks, PLAUSIBLE, method="higher")))
        for gain in _GAINS:
            if (r := _restless(analysis, own, gain)) is not None:
                where = ", ".join(f"{n} = {v:.4g}" for n, v in zip(own.outputs, r, strict=True))
                plant = "the model" if gain == 1 else f"the model with {gain - 1:.0%} more gain"
                faults.append(f"On {plant}, the loop does not come to rest at {where}.")
                break
        if not faults and _keeps_offset(scenarios, own):
            faults.append("On the model, the loop does not remove the offset that a load leaves.")
    if worst > _FRAGILE:
        how = "is unstable" if worst == UNSTABLE else f"is close to instability (Ms {worst:.1f})"
        faults.append(f"The loop {how} on a model that cannot be ruled out.")
    gains, phases, delays, peaks = np.transpose(found)
    least = float(gains[np.abs(np.log(gains)).argmin()]), float(phases.min()), float(delays.min())
    return Review(
        float(np.fmin(peaks.max(), UNSTABLE)),
        worst,
        *least,
        (*model_faults(analysis.model), *faults),
    )


def remedy(model: DynamicModel, channels: Channels) -> str:
    """What to do about a loop that failed its trial."""
    analysis = PlantAnalysis(model, channels)
    hold = analysis.settling * (channels.dt or 1)
    unit = (channels.time_unit or "s") if channels.dt else "samples"
    setpoints = tuple(f"the set-point of {name}" for name in channels.controlled)
    moved = channels.manipulated if analysis.stable else setpoints
    return (
        "Check the limits and the rate, or try another speed or kind. "
        "To pin the model down, log steps of "
        f"{' and '.join(moved)} up, down and back across the working range, one at a time, and "
        f"hold each level for {float(f'{hold:.2g}'):g} {unit}."
    )
