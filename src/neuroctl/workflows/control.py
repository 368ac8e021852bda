"""From a model to a controller and its closed-loop report."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from neuroctl.control import KINDS, Controller, LoopResult, ModelPlant, closed_loop, design
from neuroctl.control.limits import per_signal
from neuroctl.control.loop import PlantLike
from neuroctl.control.survey import Survey
from neuroctl.control.wiring import Wiring
from neuroctl.dynamics import DynamicModel
from neuroctl.io.columns import find_columns, label_kind
from neuroctl.report.control import plot_loops
from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.errors import InputError, choose
from neuroctl.runtime.summary import Summary, Table
from neuroctl.workflows.job import Job

_SWING = 0.05
_LONGEST_RUN = 1_000_000


def design_kinds(
    model: DynamicModel, kinds: str | Sequence[str], **options: Any
) -> tuple[dict[str, Controller], list[str]]:
    """A controller of each kind, or of "all", and the reasons why any were left out."""
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    for kind in kinds or [""]:
        choose("kind of controller", kind, KINDS | {"all": design})
    controllers, refusals = {}, []
    for kind in KINDS if "all" in kinds else kinds:
        try:
            controllers[kind] = design(model, kind, **options)
        except InputError as refusal:
            refusals.append(refusal)
    if not controllers:
        raise refusals[0]
    return controllers, [f"Left out: {str(refusal).split('. ')[0]}." for refusal in refusals]


def compare(results: Mapping[str, LoopResult]) -> Table:
    """One row for each controller and output. Movement is summed over the inputs."""
    rows = [
        [kind, *row, float(np.sum(result.movement)), 1e6 * float(np.median(result.step_times))]
        for kind, result in results.items()
        for row in result.output_rows()
    ]
    measures = ["IAE", "ISE", "overshoot %", "settling time", "movement", "step, µs"]
    return Table("Closed-loop scores", ["controller", "output", *measures], rows)


def robustness(
    plant: Callable[[float, int], PlantLike],
    controllers: Mapping[str, Controller],
    reference: Floats,
    survey: Survey,
) -> tuple[Table, dict[str, str]]:
    """Run each loop again on a noise-free `plant(gain, extra delay)` that is not as modelled.

    The last set-point is then held, to see whether the loop comes to rest.
    """
    late, dwell = survey.late, survey.dwell
    cases = {"unchanged": (1.0, 0), "gain +30 %": (1.3, 0), "gain -30 %": (0.7, 0)}
    cases[f"delay +{late}"] = 1.0, late
    r = np.reshape(reference, (len(reference), -1))
    longer = np.vstack([r, np.tile(r[-1], (4 * dwell, 1))])
    spans, reach = survey.user_span[: r.shape[1]], survey.user_reach
    rows, notes = [], {}
    for kind, controller in controllers.items():
        scores, restless = [], []
        for case, change in cases.items():
            result = closed_loop(plant(*change), copy.copy(controller), longer)
            y, u = result.y.reshape(longer.shape), result.u.reshape(len(longer), -1)[-dwell:]
            to_and_fro = np.abs(np.diff(u, axis=0)).sum(axis=0) - np.abs(u[-1] - u[0])
            scores.append(np.abs(r - y[: len(r)]).sum(axis=0) * (controller.dt or 1.0))
            swings = [*np.ptp(y[-dwell:], axis=0) / spans, *to_and_fro / reach]
            if not np.max(swings) < _SWING:
                restless.append(case)
        for name, own in zip(controller.outputs, np.transpose(scores).tolist(), strict=True):
            rows.append([kind, name, *own, "no" if restless else "yes"])
        if restless:
            notes[kind] = (
                f"The {kind} loop does not come to rest in these runs: {', '.join(restless)}. "
                "Do not use it on a plant as it is: detune it, or improve the model."
            )
    columns = ["controller", "output", *cases, "always comes to rest"]
    return Table("IAE with the plant changed", columns, rows), notes


def outcome(results: Mapping[str, LoopResult], warnings: dict[str, str]) -> str:
    """How the first controller did, in words. Its warning, if any, is taken from `warnings`."""
    kind, result = next(iter(results.items()))
    if kind in warnings:
        return warnings.pop(kind)
    words = f"The {kind} loop comes to rest, also with the gain 30 % off and with extra delay."
    if kind != "pid" and "pid" in results and np.all(results["pid"].iae):
        ratio = np.mean(result.iae / results["pid"].iae)
        words += f" It has {ratio:.2f} times the tuned PID's error."
    return words


def loop_notes(results: Mapping[str, LoopResult]) -> list[str]:
    return [f"{kind}: {note}" for kind, result in results.items() for note in result.notes()]


def _reference(survey: Survey, setpoints: Sequence[Any]) -> Floats:
    """A short rest and then each set-point in turn; by default, a tour of the logged range."""
    start, names = survey.setpoints(survey.centre), survey.wiring.controlled
    levels = [start]
    for setpoint in setpoints:
        levels.append(per_signal(setpoint, names, "A set-point", levels[-1]))
    levels += [] if len(setpoints) else list(survey.setpoints(survey.tour))
    dwell = 2 * survey.dwell
    return np.repeat(levels, [dwell // 8] + [dwell] * (len(levels) - 1), axis=0)


def _from_table(table: Any, wiring: Wiring) -> Floats:
    """A table's set-points at each sample. With a time column, each holds until the next."""
    times = [name for name in table.columns if label_kind(table[name]) == "time stamp"]
    rest = table.drop(columns=times)
    if len(rest.columns) != len(wiring.controlled) or set(rest.columns) & set(wiring.outputs):
        rest = table[find_columns(table, wiring.controlled)]
    levels = as_columns(rest, "The reference")
    if not (times and wiring.dt and len(levels) > 1):
        return levels
    elapsed = table[times[0]] - table[times[0]].iloc[0]
    seconds = elapsed.dt.total_seconds() if elapsed.dtype.kind == "m" else elapsed
    starts = np.round(as_columns(seconds, "The reference's time")[:, 0] / wiring.dt)
    holds = np.diff(starts, append=2 * starts[-1] - starts[-2])
    if not ((holds >= 0).all() and 0 < holds.sum() <= _LONGEST_RUN):
        raise InputError(
            f"The reference's times must rise, and span 1 to {_LONGEST_RUN} samples of "
            f"{wiring.dt:g}. Give them in the model's unit of time."
        )
    return np.repeat(levels, holds.astype(int), axis=0)


def _unreached(survey: Survey, result: LoopResult) -> list[str]:
    """Notes on set-points outside the log, and on last ones that the loop does not reach."""
    r, y = (np.reshape(v, (len(v), -1)).T for v in (result.r, result.y))
    logged = survey.wiring.ranges[:, survey.rec.inputs :].T
    spans, notes = survey.user_span, []
    for name, wanted, got, (low, high), span in zip(
        result.outputs, r, y, logged, spans, strict=False
    ):
        if wanted.min() < low or wanted.max() > high:
            notes.append(
                f"Set-points of {name} lie outside the logged range, {low:.4g} to {high:.4g}."
            )
        if np.ptp(wanted[-survey.dwell :]) == 0 and not abs(wanted[-1] - got[-1]) < 0.02 * span:
            notes.append(f"{name} ends at {got[-1]:.4g}, short of its set-point {wanted[-1]:.4g}.")
    return notes


def control_job(
    model: DynamicModel,
    limits: Any,
    kind: str | Sequence[str] = "predictive",
    setpoints: Sequence[Any] = (),
    reference: Any = None,
    manipulated: Any = None,
    controlled: Any = None,
    rate: Any = None,
    **options: Any,
) -> Job:
    """Design a controller of each kind, and run it on the model beside a PID; save the first.

    It follows `reference`, with a row for each sample; or else each of `setpoints` in turn; or
    else a tour of the logged range. Further options are those of `design`.
    """
    if reference is not None and len(setpoints):
        raise InputError("There are both set-points and a reference. Give one or the other.")
    signals = {"limits": limits, "rate": rate, "manipulated": manipulated, "controlled": controlled}
    survey = Survey(model, Wiring.of(model, **signals))
    notes: list[str] = []
    if reference is None:
        reference = _reference(survey, setpoints)
    elif hasattr(reference, "columns"):
        reference, notes = _from_table(reference, survey.wiring), reference.attrs.get("notes", [])
    controllers, refusals = design_kinds(model, kind, **signals, **options)
    notes = notes + refusals
    if "pid" not in controllers:
        shared = {name: options[name] for name in options.keys() & {"noise", "random_state"}}
        with suppress(InputError):  # The baseline is left out where PID cannot work.
            controllers["pid"] = design(model, "pid", **signals, **shared)
    moved = np.isin(survey.wiring.inputs, survey.wiring.moved)

    def plant(gain: float = 1.0, delay: int = 0) -> ModelPlant:
        return ModelPlant(model, *survey.start(), np.where(moved, gain, 1.0), delay)

    results = {k: closed_loop(plant(), copy.copy(c), reference) for k, c in controllers.items()}
    first, controller = next(iter(controllers.items()))
    changed, warnings = robustness(plant, controllers, results[first].r, survey)
    if len(controllers) > 1:
        notes.append(f"controller.json holds the {first} controller.")
    settings = controller.summary()
    summary = Summary(
        f"Control of {', '.join(controller.outputs)}",
        f"{outcome(results, warnings)} The plant in these runs is only the model itself, with no "
        "noise, so a real plant will do less well.",
        [*warnings.values(), *_unreached(survey, results[first]), *loop_notes(results), *notes],
        [compare(results), changed, *settings.tables],
        {"kind": first} | settings.facts,
    )
    figures = {"Closed loop": plot_loops(results, timed=controller.dt is not None)}
    return Job("control", summary, figures, {"controller.json": controller})
