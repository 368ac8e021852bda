"""From the settings that a user writes to one checked value for each signal."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose


def per_signal(value: Any, names: Sequence[str], what: str, default: Any) -> Floats:
    """One number for all signals, one for each, or a dict by name. None stands for `default`."""
    refusal = InputError(f"{what} is {value!r}. Give one number, or one for each of {list(names)}.")
    if isinstance(value, Mapping):
        for name in value:
            choose(f"signal in {what} named", name, dict.fromkeys(names))
        value = [value.get(name) for name in names]
    try:
        items = [value] * len(names) if np.ndim(value) == 0 else list(value)
        pairs = zip(items, np.broadcast_to(default, len(names)), strict=True)
        values = np.array([float(other if item is None else item) for item, other in pairs])
    except (TypeError, ValueError) as error:
        raise refusal from error
    if np.isnan(values).any():
        raise refusal
    return values


def amounts(value: Any, names: Sequence[str], what: str, default: Any) -> Floats:
    """`per_signal` for settings that are finite and not negative."""
    values = per_signal(value, names, what, default)
    if not ((values >= 0) & np.isfinite(values)).all():
        raise InputError(f"{what} is {value!r}. Give finite numbers, 0 or more.")
    return values


def bounds(limits: Any, names: Sequence[str], what: str) -> tuple[Floats, Floats]:
    """(low, high) or {name: (low, high)} as two arrays, infinite where there is no limit."""
    limits = (None, None) if limits is None else limits
    pairs = limits.values() if isinstance(limits, Mapping) else [limits]
    if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
        raise InputError(f"{what} is {limits!r}. Give (low, high) or {{name: (low, high)}}.")
    if isinstance(limits, Mapping):
        limits = [{name: pair[side] for name, pair in limits.items()} for side in (0, 1)]
    low = per_signal(limits[0], names, what, -np.inf)
    high = per_signal(limits[1], names, what, np.inf)
    for name, least, most in zip(names, low, high, strict=True):
        if least >= most:
            raise InputError(f"{what} of {name} are {least:g} to {most:g}. Put the low one first.")
    return low, high


def shaped(settings: Any, field: str, *shape: int, dtype: type = np.float64) -> Any:
    """Make a frozen dataclass's field a read-only array of this shape. Kernels get copies."""
    values: np.ndarray = np.array(getattr(settings, field), dtype=dtype, order="C")
    if values.shape != shape or np.isnan(values).any():
        raise InputError(f"{field} has shape {values.shape} or NaN. Give numbers, shaped {shape}.")
    values.flags.writeable = False
    object.__setattr__(settings, field, values)
    return values
