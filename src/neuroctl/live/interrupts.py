"""Turning the signals that would end or suspend the process into a request to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

# Ctrl-Z is among them, since a suspended loop would leave the heater on.
_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"
SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


@contextmanager
def catching_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Nothing is raised, so no second Ctrl-C can break into the safe write."""

    def handle(number: int, _: object) -> None:
        stop("Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name)

    ours = SIGNALS if current_thread() is main_thread() else []
    before = {number: signal.signal(number, handle) for number in ours}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
