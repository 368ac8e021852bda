"""The Temperature Control Lab, with its usual firmware."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import tclab
from pydantic import model_validator

from neuroctl.live.links.base import LinkError, Reading
from neuroctl.live.links.port import PortLink
from neuroctl.live.signals import Signal


class _Board(tclab.TCLab):  # type: ignore[misc]
    """On a port of ours. The library's own start searches the ports and writes to the heaters."""

    def __init__(self, port: Any, receive: Callable[[], str]) -> None:
        self.sp, self.receive, self.debug = port, receive, False


class TcLab(PortLink):
    class Point(Signal):
        tag: Literal["T1", "T2", "Q1", "Q2"]

        @model_validator(mode="after")
        def _heater(self) -> Self:
            ends = [(end - self.offset) / self.scale for end in self.limits or ()]
            if ends and (self.tag[0] == "T" or min(ends) < 0 or max(ends) > 100):
                raise ValueError("limits: Only Q1 and Q2 can be written, from 0 to 100")
            return self

    _in_step = True

    @staticmethod
    def places(signal: Any) -> Iterable[object]:
        return [signal.tag]

    def _ask(self, tag: str, *value: float) -> float:
        with self._exchange() as port:
            board, in_step, self._in_step = _Board(port, self._line), self._in_step, False
            if not in_step:  # Late answers are numbers, and come before the firmware's name.
                board.send("VER")
                while "TCLab" not in self._line():
                    pass
            try:
                answer = getattr(board, tag) if tag[0] == "T" else getattr(board, tag)(*value)
            except ValueError:
                raise LinkError("the answer is not a number") from None
        self._in_step = True
        return float(answer)

    def _read(self) -> dict[str, Reading]:
        return {name: Reading(self._ask(own.tag)) for name, own in self.signals.items()}

    def write(self, name: str, raw: float) -> None:
        self._ask(self.signals[name].tag, round(raw, 3))
