"""From a log to a model, with the structure chosen on held-out free runs."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neuroctl.dynamics.log import Log, Run, checked, scaled_runs
from neuroctl.dynamics.model import DynamicModel
from neuroctl.dynamics.signals import Signals
from neuroctl.identification.diagnostics.screening import excerpt, has_feedback, input_notes, spikes
from neuroctl.identification.finishing import as_fit, finish
from neuroctl.identification.fitting import Candidate, in_pieces
from neuroctl.identification.holdout import ScoredCandidate
from neuroctl.identification.merging import merge
from neuroctl.identification.narx import NARX
from neuroctl.identification.search import NETWORK_MUST_GAIN, Outcome, Search
from neuroctl.identification.series import identify_series
from neuroctl.identification.statespace import StateSpace
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.errors import InputError, positive_number, whole_number
from neuroctl.runtime.scores import rmse
from neuroctl.runtime.summary import Table, show
from neuroctl.runtime.threads import cores, single_blas

_FEWEST_READINGS, _SHORTEST_RUN = 40, 8
_MOST_ROWS, _MOST_RUNS = 200_000, 2000
_MEMBERS, _LISTED = 5, 12
_SHAPES = {
    "full": "",
    "output": ", units on the output",
    "input": ", units on the inputs",
    "state": ", units on the states",
}
_FINDINGS = {
    "drift": "{} drifts. The drift was left out of the fit and of the held-out scores, so that it "
    "is not mistaken for a slow response.",
    "integrator": "{} integrates, so the model explains its rate of change. The held-out scores "
    "are of its changes within short stretches.",
    "feedback": "The log is from a closed loop. The errors of {} were whitened in fitting and in "
    "the held-out scores, so that disturbances are not mistaken for the plant's response.",
}


def identify(
    log: Log, *, seconds: float | None = None, effort: float = 1.0, random_state: int = 0
) -> DynamicModel:
    """The model whose free run best follows readings that were withheld from its training.

    Each output gets its own dead times, order, size and decay. The result is a linear model unless
    a network, or the mean of a few, does clearly better. `summary()` says what was tried.

    Args:
        seconds: a time budget. Without one, the result repeats exactly.
        effort: scales the amount of work, and so the time taken.
    """
    deadline = time.time() + (math.inf if seconds is None else positive_number("seconds", seconds))
    seed, effort = whole_number("random_state", random_state, 0), positive_number("effort", effort)
    _check(checked(log))
    cleaned, notes = _without_spikes(log)
    with single_blas():
        if log.input_names:
            model = _identify_plant(cleaned, deadline, effort, seed)
        else:
            model = identify_series(cleaned, deadline, seed)
    if time.time() > deadline:
        notes.append("The time budget cut the search short. More time may find a better model.")
    model.fitted.notes = [*notes, *model.fitted.notes]
    model.fitted.cautions = input_notes(log)
    return model


def _check(log: Log) -> None:
    if len(log) < _FEWEST_READINGS:
        raise InputError(
            f"The log has {len(log)} samples, too few to choose a model. "
            f"Give at least {_FEWEST_READINGS}."
        )
    usable = [run.y for run in log.runs if len(run.y) >= _SHORTEST_RUN]
    if sum(map(len, usable)) < _FEWEST_READINGS:
        raise InputError(
            f"The log is broken into {len(log.runs)} runs, most of them under {_SHORTEST_RUN} "
            "samples, too short to show dynamics. Give longer runs without gaps."
        )
    for name, column in zip(log.output_names, np.concatenate(usable).T, strict=True):
        readings = column[~np.isnan(column)]
        if readings.size < _FEWEST_READINGS // 2:
            raise InputError(
                f"The output {name!r} has {readings.size} readings, too few to choose a model. "
                f"Give at least {_FEWEST_READINGS // 2}."
            )
        if not np.ptp(readings):
            raise InputError(
                f"The output {name!r} never moves from {readings[0]:g}, so there is nothing to "
                "model. Check the sensor, or leave it out."
            )
    if log.input_names and not np.ptp(log.u, axis=0).any():
        raise InputError(
            f"The input {', '.join(map(repr, log.input_names))} never moves, so the log cannot "
            "show its effect. Log some steps, or give no inputs to model the series alone."
        )


def _without_spikes(log: Log) -> tuple[Log, list[str]]:
    found = [spikes(run) for run in log.runs]
    runs = [Run(u, np.where(odd, np.nan, y)) for (u, y), odd in zip(log.runs, found, strict=True)]
    notes = [
        f"{name} has {odd.sum()} sensor spike(s), the first at row {odd.argmax()} (counting "
        "from 0). They were left out of the fit."
        for name, odd in zip(log.output_names, np.concatenate(found).T, strict=True)
        if odd.any()
    ]
    return log.with_runs(runs), notes


def _identify_plant(log: Log, deadline: float, effort: float, seed: int) -> DynamicModel:
    outputs, moving = len(log.output_names), np.flatnonzero(np.ptp(log.u, axis=0)).tolist()
    scaling, notes = Scaling.standard(np.hstack([log.y, log.u])), []
    runs = [run for run in log.runs if len(run.y) >= _SHORTEST_RUN and not np.isnan(run.y).all()]
    shortest = sorted(len(run.y) for run in runs)[-_MOST_RUNS:][0]
    runs = [run for run in runs if len(run.y) >= shortest]
    runs = in_pieces(excerpt(runs[:: 1 + len(runs) // (2 * _MOST_RUNS)], _MOST_ROWS, pieces=16))
    if (rows := sum(len(run.y) for run in runs)) < len(log):
        notes.append(
            f"The fit uses {rows:,} of the {len(log):,} rows. It skips runs that are very short or "
            "have no readings, and takes stretches from all over a very long log."
        )
    feedback = has_feedback(excerpt(scaled_runs(runs, scaling), 10_000))
    work, outcomes = effort * 12 * (max(rows, 500) / 1000) ** 0.55 / outputs**0.5, []
    for o, name in enumerate(log.output_names):
        seconds = (deadline - time.time()) / (outputs - o)
        read = np.array([not np.isnan(y[:, o]).all() for _, y in runs])
        search = Search(
            [Run(u[:, moving], y[:, [o]]) for u, y in itertools.compress(runs, read)],
            scaling[[o, *(outputs + i for i in moving)]],
            feedback,
            min(work, 0.5 * cores() * max(seconds, 0.0)),
            max(-(-_MEMBERS // outputs), 1),
            seed,
            time.time() + 0.9 * seconds,
            f"Modelling {name}",
        )
        outcomes.append(_on_all_runs(search.run(), read))
    for name, outcome in zip(log.output_names, outcomes, strict=True):
        notes += [_FINDINGS[finding].format(name) for finding in outcome.findings]
    signals = Signals.of(log)
    linears = [[outcome.linear.candidate] for outcome in outcomes]
    linear = _as_model(merge(linears, scaling, moving), runs, signals, seed)

    def winner() -> DynamicModel:
        ensembles = [[trial.candidate for trial in outcome.members] for outcome in outcomes]
        held_out = np.array([outcome.score for outcome in outcomes])
        return _as_model(merge(ensembles, scaling, moving), runs, signals, seed, held_out)

    model = winner()
    fragile = np.array([outcome.members != [outcome.linear] for outcome in outcomes])
    if fragile.any():
        fragile &= _restart_errors(model, runs) > NETWORK_MUST_GAIN * _restart_errors(linear, runs)
    for o in np.flatnonzero(fragile).tolist():
        own = outcomes[o]
        outcomes[o] = replace(own, members=[own.linear], score=own.linear.score)
        notes.append(
            f"The best networks for {log.output_names[o]} did no better when started in "
            "mid-log, so the linear model is used."
        )
    model = winner() if fragile.any() else model
    pairs = list(zip(log.output_names, outcomes, scaling.scale.tolist(), strict=False))
    model.fit_ = replace(
        model.fitted,
        linear=linear,
        verdict=" ".join(_why(*pair) for pair in pairs),
        notes=notes,
        tables=[_tried(*pair) for pair in pairs],
    )
    return model


def _on_all_runs(outcome: Outcome, read: Bools) -> Outcome:
    """With an initial state, the usual one, also for the runs in which the output was not read."""
    if read.all():
        return outcome
    filled = {}
    for trial in outcome.trials:
        starts = np.zeros((len(read), trial.candidate.order))
        if len(trial.candidate.starts) == read.sum():
            starts[read] = trial.candidate.starts
        filled[trial] = replace(trial, candidate=replace(trial.candidate, starts=starts))
    members, linear = [filled[trial] for trial in outcome.members], filled[outcome.linear]
    return replace(outcome, members=members, linear=linear, trials=list(filled.values()))


def _restart_errors(model: DynamicModel, runs: Sequence[Run]) -> Floats:
    """The free-run errors from several places in the log, each started from its own readings.

    A network can follow its training path closely and yet be unstable just beside it.
    """
    u, y = max(runs, key=lambda run: len(run.y))
    window, measured, simulated = min(max(model.window, 20), len(y) // 4), [], []
    for start in np.linspace(0, 0.6 * len(y), 5).astype(int):
        rows = slice(start, start + 3000)
        measured.append(y[rows][window:])
        simulated.append(model.free_run(u[rows], y[rows][:window])[window:])
    return rmse(np.concatenate(measured), np.concatenate(simulated))


def _as_model(
    candidate: Candidate,
    runs: Sequence[Run],
    signals: Signals,
    seed: int,
    held_out: Floats | float = 0.0,
) -> DynamicModel:
    fit, rec = as_fit(candidate, signals, *finish(candidate, runs, held_out)), candidate.recurrence
    lags = {
        n: rec.lags[rec.channels == rec.states + i].tolist() for i, n in enumerate(signals.inputs)
    }
    if candidate.is_narx:
        return NARX(candidate.order, lags, candidate.units, random_state=seed, fit_=fit)
    delays = {name: min(own) for name, own in lags.items() if own}
    return StateSpace(candidate.order, candidate.units, delays, random_state=seed, fit_=fit)


def _why(name: str, outcome: Outcome, scale: float) -> str:
    own, linear = (show(score * scale) for score in (outcome.score, outcome.linear.score))
    opening = f"For {name}, of {len(outcome.trials)} models tried,"
    if outcome.members == [outcome.linear]:
        return f"{opening} a linear one won with a held-out RMSE of {own}: no network added enough."
    winner = "a network" if len(outcome.members) == 1 else f"the mean of {len(outcome.members)}"
    return f"{opening} {winner} won with a held-out RMSE of {own}, against {linear} if linear."


def _tried(name: str, outcome: Outcome, scale: float) -> Table:
    chosen = "chosen" if len(outcome.members) == 1 else "in the mean"
    plain = outcome.members == [outcome.linear]

    def row(trial: ScoredCandidate) -> list[Any]:
        candidate = trial.candidate
        status = trial.status or ("added too little" if candidate.units and plain else "outranked")
        status = (
            chosen
            if trial in outcome.members
            else "baseline"
            if trial is outcome.linear
            else status
        )
        kind = ("NARX" if candidate.is_narx else "state space") + _SHAPES[trial.shape]
        scores = trial.score * scale, round(trial.penalty, 2)
        return [kind, candidate.order, candidate.delays, candidate.units, *scores, status]

    first = dict.fromkeys([*outcome.members, outcome.linear])
    others = [trial for trial in outcome.trials if trial not in first]
    shown = [*first, *sorted(others, key=lambda trial: trial.rank)][:_LISTED]
    columns = [
        "structure",
        "order",
        "dead time",
        "tanh units",
        "held-out RMSE",
        "handicap",
        "outcome",
    ]
    return Table(f"Best models tried for {name}", columns, list(map(row, shown)))
