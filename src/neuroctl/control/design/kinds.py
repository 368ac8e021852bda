"""A working controller from a model, with no further tuning."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from neuroctl.control.channels import Channels
from neuroctl.control.controller import Controller
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.feedback import network_policy
from neuroctl.control.design.pid import tune_gains
from neuroctl.control.design.pid_learning import adaptive_gains, textbook_gains
from neuroctl.control.design.predictive import PredictiveController
from neuroctl.control.design.scenarios import Scenarios
from neuroctl.control.feedback import TITLES, NetworkController
from neuroctl.control.pid import PID, UPDATERS
from neuroctl.dynamics import DynamicModel, Log
from neuroctl.identification.identify import identify
from neuroctl.runtime.errors import InputError, choose, positive_number
from neuroctl.runtime.threads import single_blas
from neuroctl.training import Rule


def _network(
    kind: str,
    scenarios: Scenarios,
    lead: int | None = None,
    hidden: int = 6,
    trainer: str | Rule = "lm",
) -> Controller:
    policy = network_policy(scenarios, kind, lead, hidden, trainer)
    return NetworkController.of(scenarios.analysis.channels, policy)


def _fixed(scenarios: Scenarios) -> Controller:
    return PID.of(scenarios.analysis.channels, tune_gains(scenarios, "pid"))


def _adaptive(
    kind: str, scenarios: Scenarios, learning: float = 1.0, preset: str = "tuned"
) -> Controller:
    make = choose("preset", preset, {"tuned": adaptive_gains, "textbook": textbook_gains})
    rate = positive_number("learning", float(learning), zero=True)
    return PID.of(scenarios.analysis.channels, make(scenarios, kind, rate))


KINDS: dict[str, Callable[..., Controller]] = {
    "predictive": PredictiveController,
    **{kind: partial(_network, kind) for kind in TITLES},
    "pid": _fixed,
    **{kind: partial(_adaptive, kind) for kind in UPDATERS},
}
_BUILT_IN = frozenset([*KINDS, "all"])


def register_kind(kind: str, make: Callable[..., Controller]) -> None:
    """Let `design(model, kind, **options)` return `make(scenarios, **options)`.

    `make` can build a controller with `scenarios.pid`, and rate it with `scenarios.score`.
    """
    if kind in _BUILT_IN:
        raise InputError(f"{kind!r} is a built-in kind of controller. Choose another name.")
    if not callable(make):
        raise InputError(f"make must be a function of the scenarios, not {type(make).__name__}.")
    KINDS[kind] = make


def design(
    model: DynamicModel | Log,
    kind: str = "predictive",
    limits: Any = None,
    rate: Any = None,
    *,
    manipulated: Any = None,
    controlled: Any = None,
    noise: Any = None,
    random_state: int = 0,
    **options: Any,
) -> Controller:
    """A controller of this kind, tuned on the model. A log is identified first.

    Args:
        kind: one of `KINDS`. A kind that cannot work on this plant is refused, with the reason.
        limits: (low, high), each one number or one for each input, or {name: (low, high)}.
        rate: the largest change of a move in one sample; likewise.
        manipulated, controlled: the inputs to move and the outputs to control; by default all.
            The other inputs are measured disturbances.
        noise: the deviation of each reading's noise; by default as in the log.
        options: for "predictive", those of `PredictiveController`. For the network kinds, `lead`,
            `hidden` and `trainer`. For the adaptive PIDs, `learning` (a factor on the rates; 0 is
            off) and `preset` ("tuned" or "textbook").
    """
    make = choose("kind of controller", kind, KINDS)
    parameters = inspect.signature(make).parameters
    known, takes_any = (
        list(parameters)[1:],
        any(p.kind is p.VAR_KEYWORD for p in parameters.values()),
    )
    for name in () if takes_any else options.keys() - known:
        takes = f"It takes {', '.join(known)}." if known else "Leave it out."
        remedy = 'Use kind="predictive".' if name.startswith("output_") else takes
        raise InputError(f"{kind} control has no option {name}. {remedy}")
    if isinstance(model, Log):
        model = identify(model, random_state=random_state)
    signals = {"limits": limits, "rate": rate, "manipulated": manipulated, "controlled": controlled}
    with single_blas():
        if kind == "predictive":
            return make(model, **signals, noise=noise, random_state=random_state, **options)
        analysis = PlantAnalysis(model, Channels.of(model, **signals), noise)
        return make(Scenarios(analysis, random_state), **options)
