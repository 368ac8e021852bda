"""The error for bad input, and the checks that many packages share."""

import sys
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

_LIBRARIES = ("neuroctl", "sklearn", "joblib", "contextlib")


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


class NeuroctlWarning(UserWarning):
    """A result was returned, but the user should know something about it."""


def warn(message: str, kind: type[NeuroctlWarning] = NeuroctlWarning) -> None:
    """Give a `NeuroctlWarning` that points at the user's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def is_auto(value: object) -> bool:
    """Whether an option is "auto". Its other values may be arrays, which == would broadcast."""
    return isinstance(value, str) and value == "auto"


def choose(what: str, name: object, options: Mapping[str, T]) -> T:
    """Look `name` up, or refuse it with the valid choices."""
    if isinstance(name, str) and name in options:
        return options[name]
    close = get_close_matches(str(name), options, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"There is no {what} {name!r}.{hint} Choose from: {', '.join(options)}.")


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int, or refuse it."""
    if not isinstance(value, int | Integral) or int(value) < minimum:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {minimum}.")
    return int(value)


def positive_number(name: str, value: object, zero: bool = False) -> float:
    """Return `value` as a finite float above zero (or at zero, if allowed), or refuse it."""
    number = float(value) if isinstance(value, float | Real) else float("nan")
    if not 0 <= number < float("inf") or (number == 0 and not zero):
        wanted = "0 or more" if zero else "above 0"
        raise InputError(f"{name} is {value!r}. Give a finite number, {wanted}.")
    return number


def optional_module(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the package {module!r}, which is not installed. "
            f'Install the extra: pip install ".[{extra}]" in the neuroctl folder.'
        ) from error
