"""The one interface of all links: read values with their quality, and write."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neuroctl.live.signals import Positive, Section, Signal


class LinkError(Exception):
    """A request got no answer, so a write may or may not have been applied."""


class RefusedError(LinkError):
    """The device answered, and said no."""


class Reading(NamedTuple):
    """A value before scaling, or why there is none."""

    raw: float = math.nan
    fault: str = ""


class LinkSettings(Section):
    kind: str
    timeout: Positive = 1.0


class Link(ABC):
    """It connects when first used, and again whenever it must.

    Attributes:
        outages: counts the times that the device was gone, and so may have restarted.
    """

    Settings: ClassVar[type[LinkSettings]]
    Point: ClassVar[type[Signal]]

    def __init__(self, settings: Any, signals: dict[str, Any]) -> None:
        self.settings, self.signals, self.outages = settings, signals, 0

    @staticmethod
    @abstractmethod
    def places(signal: Any) -> Iterable[object]:
        """What the signal takes up in the device."""

    def dtype(self, name: str) -> np.dtype[Any]:
        """How the device holds the signal. It is known once the signal has been read."""
        return np.dtype(float)

    def read(self) -> dict[str, Reading]:
        """Every signal. A failure gives bad readings, not an exception."""
        try:
            return self._read()
        except LinkError as error:
            return dict.fromkeys(self.signals, Reading(fault=str(error)))

    @abstractmethod
    def _read(self) -> dict[str, Reading]: ...

    @abstractmethod
    def write(self, name: str, raw: float) -> None:
        """Return once the device has accepted it, or raise `LinkError`."""

    @abstractmethod
    def close(self) -> None: ...


class Reader:
    """A link with no write method."""

    __slots__ = "close", "dtype", "read"

    def __init__(self, link: Link) -> None:
        self.read, self.dtype, self.close = link.read, link.dtype, link.close
