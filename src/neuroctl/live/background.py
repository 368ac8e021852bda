"""Long work, done elsewhere so that the loop goes on reading, guarding and logging."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

T = TypeVar("T")
_IDLE_SECONDS = 600  # After which a worker ends, as it must if we were killed.


def in_thread(work: Callable[..., T], *arguments: Any) -> Future[T]:
    """For what mostly waits. Unlike a pool's, this thread cannot hold up the end of the process."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@contextmanager
def worker() -> Iterator[Executor]:
    """A process of its own, which shares no lock with the loop and cannot crash it."""
    deaf = signal.SIGINT, signal.SIG_IGN  # Ctrl-C is for the loop, even while the worker imports.
    pool = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=signal.signal, initargs=deaf)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
