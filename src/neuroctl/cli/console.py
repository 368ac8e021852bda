"""The terminal of a live session: its status line, its notes and its questions."""

import os
import shutil
import sys
from collections import deque
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import Self

from neuroctl.live.session import Operator, Session
from neuroctl.runtime.summary import show

_REFRESH, _EVERY = 0.5, 20  # Seconds, and the refreshes between status lines in a file.


def status(session: Session) -> str:
    values = {**session.values, **session.shown}
    cells = [f"{name} {show(value)}" for name, value in values.items()]
    counts = {"bad": session.bad_samples, "skipped": session.clock.skipped}
    cells += [f"{count} {name}" for name, count in counts.items() if count]
    return "  ".join([f"{session.clock.tick * session.plant.dt:.0f} s", session.phase, *cells])


def _forget_typing() -> None:
    """A key that was pressed during a long test is no answer to the question after it."""
    if not (sys.stdin and sys.stdin.isatty()):
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


class Console(Operator):
    """It prints from a thread of its own, so a frozen or closed terminal cannot stall the loop."""

    def __init__(self, yes: bool = False) -> None:
        self._yes, self._notes = yes, deque[str](maxlen=1000)
        self._session: Session | None = None
        self._done, self._printing, self._asking, self._width = Event(), Lock(), False, 0
        self._thread = Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._print()

    def attach(self, session: Session) -> None:
        self._session = session

    def tell(self, note: str) -> None:
        self._notes.append(note)

    def confirm(self, question: str) -> bool:
        if self._yes:
            return True
        self._asking, answer = True, b""
        if self._session:
            _forget_typing()
        self._print(last=f"{question} [y/N] ")
        with suppress(OSError):  # Unbuffered, since a thread in sys.stdin would hold up the exit.
            while sys.stdin and (letter := os.read(sys.stdin.fileno(), 1)) not in (b"", b"\n"):
                answer += letter
        self._asking = False
        return answer.strip().lower() in (b"y", b"yes")

    def _run(self) -> None:
        count = 0
        while not self._done.wait(_REFRESH):
            if not self._session or self._asking:
                self._print()
            elif sys.stderr and sys.stderr.isatty():
                self._print(status(self._session)[: shutil.get_terminal_size().columns - 1])
            else:
                self._print(last="" if count % _EVERY else status(self._session) + "\n")
                count += 1

    def _print(self, line: str = "", last: str = "") -> None:
        """The notes, and then a `line` that the next will replace, or `last` words that stay."""
        with self._printing, suppress(OSError):
            text = f"\r{' ' * self._width}\r" if self._width else ""
            while self._notes:
                text += self._notes.popleft() + "\n"
            self._width = len(line.encode())
            if sys.stderr:
                print(text + line + last, end="", file=sys.stderr, flush=True)
