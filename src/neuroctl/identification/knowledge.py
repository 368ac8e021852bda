"""What the user knows of the plant: dead times, signs, and which outputs integrate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroctl.dynamics.log import Log
from neuroctl.dynamics.process import SELF_REGULATING
from neuroctl.dynamics.recurrence import LONGEST_LAG
from neuroctl.identification.diagnostics.adequacy import main_inputs
from neuroctl.identification.evidence import Evidence
from neuroctl.identification.process.fitting import ProcessFit
from neuroctl.identification.process.structure import Knowledge, price, search
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose, positive_number

_REFUTED = 15.0  # A gain in log likelihood that chance does not give.


def _by_name(given: Any, names: Sequence[str], what: str) -> list[Any]:
    if not isinstance(given, Mapping):
        return [given] * len(names)
    for name in given:
        choose(what, name, dict.fromkeys(names))
    return [given.get(name) for name in names]


def _dead_time(given: Any, log: Log) -> Floats:
    """The least and the greatest, in samples."""
    if given is None:
        return np.full(2, np.nan)
    ends = (
        list(given)
        if isinstance(given, Sequence | np.ndarray) and not isinstance(given, str)
        else [given] * 2
    )
    times = np.array([positive_number("dead_time", end, zero=True) for end in ends])
    if times.size != 2 or times[0] > times[1]:
        raise InputError(f"dead_time is {given!r}. Give one time, or (least, greatest).")
    dt, longest = log.dt or 1.0, min(max(len(run.y) for run in log.runs) - 4, LONGEST_LAG - 4)
    if times[0] / dt > longest:
        raise InputError(
            f"dead_time is {given!r}, but this log can show at most {longest * dt:g}. Give it in "
            "the unit of the sample time, or log a longer run."
        )
    return np.asarray(np.minimum(times / dt, longest))


def stated(log: Log, dead_time: Any, sign: Any, integrating: Any) -> list[Knowledge]:
    """For each output. The first two may be given by input name, and the last by output name."""
    if not log.input_names and not (dead_time is sign is integrating is None):
        raise InputError(
            "dead_time, sign and integrating describe the effect of inputs, and the log has none. "
            "Leave them out."
        )
    delays = np.reshape(
        [_dead_time(given, log) for given in _by_name(dead_time, log.input_names, "input")], (-1, 2)
    ).T
    signs, kinds = (
        _by_name(sign, log.input_names, "input"),
        _by_name(integrating, log.output_names, "output"),
    )
    if any(np.ndim(given) or given not in (None, 1, -1) for given in signs):
        raise InputError(f"sign is {sign!r}. Give +1 or -1, or a dict of them by input name.")
    if any(np.ndim(given) or given not in (None, True, False) for given in kinds):
        raise InputError(
            f"integrating is {integrating!r}. Give True or False, or a dict of them by output name."
        )
    known = np.array([given or 0 for given in signs], dtype=float)
    return [Knowledge(delays, known, None if kind is None else bool(kind)) for kind in kinds]


def _tangents(fit: ProcessFit) -> tuple[Floats, Floats]:
    """Each input's initial slope and effective dead time, roughly."""
    gain, lag, second, _, delay = fit.pairs.T
    settles = fit.kind == SELF_REGULATING
    return (gain / (lag + 1), delay + second) if settles else (gain, delay + lag)


def contradiction(output: str, evidence: Evidence) -> str | None:
    """If a model free of the user's statements is far likelier, and differs where it matters."""
    bound = evidence.best
    free = search(bound.log, Knowledge.none(len(bound.pairs)), evidence.direct)[0]
    (slopes, delays), (own_slopes, own_delays) = _tangents(free), _tangents(bound)
    apart = np.abs(slopes - own_slopes) > np.maximum(np.abs(slopes), np.abs(own_slopes)) / 2
    apart |= np.abs(delays - own_delays) > 3 + np.minimum(delays, own_delays)
    if (
        price(bound) < price(free) + _REFUTED * free.covariance[1]
        or not apart[main_inputs(free)].any()
    ):
        return None
    return (
        f"The log of {output} contradicts the stated dead time, sign or integration. "
        "Check the statement, or leave it out."
    )
