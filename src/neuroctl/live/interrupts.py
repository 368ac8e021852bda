"""Turning the signals that would end or suspend the process into a request to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

# Ctrl-Z is among them, since a suspended loop would leave the heater on.
_ENDING = (
    "SIGINT",
    "SIGTERM",
    "SIGHUP",
    "SIGQUIT",
    "SIGTSTP",
    "SIGBREAK",
    "SIGUSR1",
    "SIGUSR2",
    "SIGXCPU",
)
_IGNORED = "SIGTTIN", "SIGTTOU"  # They suspend a background job that uses its terminal.


@contextmanager
def catching_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Nothing is raised, so no second Ctrl-C can break into the safe write."""

    def handle(number: int, _: object) -> None:
        stop("Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name)

    before = {
        number: signal.signal(number, handle if name in _ENDING else signal.SIG_IGN)
        for name in _ENDING + _IGNORED
        if (number := getattr(signal, name, None)) and current_thread() is main_thread()
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
