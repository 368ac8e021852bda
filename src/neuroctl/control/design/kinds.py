"""A working controller from a model, with no further tuning."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from neuroctl.control.channels import Channels
from neuroctl.control.controller import Controller
from neuroctl.control.design.feedback import network_policy
from neuroctl.control.design.pid import tune_gains
from neuroctl.control.design.pid_learning import adaptive_gains, textbook_gains
from neuroctl.control.design.predictive import PredictiveController
from neuroctl.control.design.protection import analysed, guarded
from neuroctl.control.design.scenarios import Scenarios
from neuroctl.control.design.trial import model_faults, remedy, review
from neuroctl.control.feedback import TITLES, NetworkController
from neuroctl.control.pid import PID, UPDATERS
from neuroctl.control.review import UnsafeError, UnsafeWarning
from neuroctl.control.safety import Safety
from neuroctl.dynamics import DynamicModel, Log
from neuroctl.identification.identify import identify
from neuroctl.runtime.errors import InputError, choose, positive_number, warn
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
    speed: float = 1.0,
    force: bool = False,
    valid: Any = None,
    safe: Any = None,
    patience: int | None = None,
    setpoint_limits: Any = None,
    setpoint_rate: Any = None,
    levels: Any = None,
    dwell: Any = None,
    zones: Any = None,
    opposed: Any = None,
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
        speed: trades error against calm: 0.5 is calmer, and 2 is tighter.
        force: return a controller that would be refused. It records that it was forced.
        valid: (low, high) of the readings, or a dict that may also name disturbances.
        safe, patience: the move to go to after so many bad samples. By default it is held.
        setpoint_limits, setpoint_rate: clamps on the set-points, and their most change in a sample.
        levels, dwell: an actuator's fixed positions, and the fewest samples to stay at one.
        zones: (low, high) within which an output should stay, with the least movement.
        opposed: pairs of inputs that must never both be on. By default, those that the log shows.
        options: for "predictive", those of `PredictiveController`. For the network kinds, `lead`,
            `hidden` and `trainer`. For the adaptive PIDs, `learning` (a factor on the rates; 0 is
            off) and `preset` ("tuned" or "textbook").

    Raises:
        UnsafeError: if the model's verdict is unfit, or the tuned loop fails on a plausible model.
    """
    make = choose("kind of controller", kind, KINDS)
    parameters = inspect.signature(make).parameters
    known, takes_any = (
        [name for name in list(parameters)[1:] if name != "safety"],
        kind != "predictive" and any(p.kind is p.VAR_KEYWORD for p in parameters.values()),
    )
    for name in () if takes_any else options.keys() - known:
        takes = f"It takes {', '.join(known)}." if known else "Leave it out."
        advice = 'Use kind="predictive".' if name.startswith(("output_", "targets")) else takes
        raise InputError(f"{kind} control has no option {name}. {advice}")
    if isinstance(model, Log):
        model = identify(model, random_state=random_state)
    if not force and isinstance(model, DynamicModel) and (faults := model_faults(model)):
        raise UnsafeError(faults[0])
    asked = Safety(valid, safe, patience, setpoint_limits, setpoint_rate, levels, dwell)
    signals = {
        "limits": asked.limits(limits),
        "rate": rate,
        "manipulated": manipulated,
        "controlled": controlled,
    }
    aims = {"noise": noise, "speed": speed, "zones": zones, "opposed": opposed}
    with single_blas(), warnings.catch_warnings(action="ignore", category=UnsafeWarning):
        if kind == "predictive":
            controller = make(
                model, **signals, **aims, **vars(asked), random_state=random_state, **options
            )
        else:
            analysis = analysed(model, Channels.of(model, **signals), asked, **aims)[0]
            if zones is not None and not analysis.averaging:
                raise InputError(
                    f'{kind} control keeps only levels within zones. Use kind="predictive".'
                )
            controller = tried(Scenarios(analysis, random_state), asked, partial(make, **options))
    assert controller.review is not None
    if controller.review.faults and options.get("preset") == "textbook":  # These are hand settings.
        warn(controller.review.warning, UnsafeWarning)
    elif controller.review.faults and not force:
        raise UnsafeError(
            f"{' '.join(controller.review.faults)} {remedy(model, controller.channels)}"
        )
    return controller


def tried(
    scenarios: Scenarios, asked: Safety, make: Callable[[Scenarios], Controller]
) -> Controller:
    """What `make` tunes, with its guards on and with what its trial found."""
    tuned, analysis = make(scenarios), scenarios.analysis
    scenarios.check(tuned)
    bare = type(tuned).of(analysis.channels, tuned.settings)
    channels = guarded(analysis, asked, not isinstance(tuned, PID))
    return type(tuned).of(channels, tuned.settings, review(scenarios, bare))
