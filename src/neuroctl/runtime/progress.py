"""Progress of long jobs. The library is silent until someone listens."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Listener(Protocol):
    def update(self, task: str, done: int, total: int) -> None:
        """`done` of the `total` steps of `task` are finished."""

    def compiling(self) -> None:
        """A kernel is being compiled, as happens on the first run. Called from any thread."""


# Steps are heard only in the thread that listens, so parallel jobs do not talk over each other.
_current: ContextVar[Listener | None] = ContextVar("listener", default=None)
_all: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of everything run inside the block to `listener`."""
    token = _current.set(listener)
    _all.append(listener)
    try:
        yield
    finally:
        _all.remove(listener)
        _current.reset(token)


def update(task: str, done: int, total: int) -> None:
    if (listener := _current.get()) is not None:
        listener.update(task, done, total)


def compiling() -> None:
    for listener in _all.copy():
        listener.compiling()
