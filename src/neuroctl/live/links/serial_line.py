"""A microcontroller on a serial line. Each answer repeats the number of its request.

#7 R temp heat      #7 23.50 0.00
#8 W heat 40        #8 OK           (or ERR)
"""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from neuroctl.live.links.base import LinkError, Reading, RefusedError
from neuroctl.live.links.port import PortLink
from neuroctl.live.signals import Signal


def _reading(word: str) -> Reading:
    try:
        return Reading(float(word))
    except ValueError:
        return Reading(fault=f"the device answers {word!r}")


class SerialLine(PortLink):
    class Point(Signal):
        tag: Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,16}$")]

    _number = 0

    @staticmethod
    def places(signal: Any) -> Iterable[object]:
        return [signal.tag]

    def _ask(self, request: str) -> list[str]:
        self._number = self._number % 9999 + 1
        mark = f"#{self._number}"
        with self._exchange() as port:
            port.write(f"{mark} {request}\n".encode())
            while (words := self._line().split())[:1] != [mark]:
                pass
        return words[1:]

    def _read(self) -> dict[str, Reading]:
        words = self._ask(" ".join(["R", *(own.tag for own in self.signals.values())]))
        if len(words) != len(self.signals):
            raise LinkError(f"the answer has {len(words)} values, not {len(self.signals)}")
        return dict(zip(self.signals, map(_reading, words), strict=True))

    def write(self, name: str, raw: float) -> None:
        if self._ask(f"W {self.signals[name].tag} {raw:.7g}") != ["OK"]:
            raise RefusedError("refused by the device")
