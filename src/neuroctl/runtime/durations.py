"""Units of time, under the names that files and users give them."""

import math
import re

from neuroctl.runtime.errors import InputError, positive_number

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SPELLINGS = {
    "ns": "nsec nanosecond",
    "us": "μs µs usec micros microsecond 微秒",
    "ms": "msec millis millisec millisecond 毫秒",
    "s": "sec second sek sekunden 秒",
    "min": "minute minuten 分 分钟",
    "h": "hr hour std stunden 时 小时",
    "d": "day tage 天",
}
_UNITS = {
    name: unit
    for unit, others in _SPELLINGS.items()
    for word in (unit, *others.split())
    for name in (word, word + "s" * (len(word) > 1))
}


def unit_named(name: str | None) -> str | None:
    """The key of `SECONDS` that the name stands for, if any."""
    return _UNITS.get(str(name).strip(" .").lower())


def checked_unit(name: str) -> str:
    if unit := unit_named(name):
        return unit
    raise InputError(f"There is no unit of time {name!r}. Choose from: {', '.join(SECONDS)}.")


def ratio(unit: str | None, to: str | None) -> float:
    """How many of `to` make one `unit`. Where either is unknown, they are taken as the same."""
    one, other = unit_named(unit), unit_named(to)
    return SECONDS[one] / SECONDS[other] if one and other else 1.0


def duration(name: str, value: float | str) -> tuple[float, str | None]:
    """The number and the unit of a time such as 10, "10 s" or "2min"."""
    if not isinstance(value, str):
        return positive_number(name, value), None
    if not (match := re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(\D*)", value)):
        raise InputError(f"{name} is {value!r}. Give a time above 0, such as 10, 0.5s or 2min.")
    return positive_number(name, float(match[1])), checked_unit(match[2]) if match[2] else None


def same_step(one: float, other: float) -> bool:
    """Whether two sample times in one unit are as good as equal."""
    return math.isclose(one, other, rel_tol=0.01)
