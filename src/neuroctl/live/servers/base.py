"""What the servers share."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from threading import Thread
from typing import Any, Self, TypeVar

from neuroctl.runtime.errors import InputError

T = TypeVar("T")
HOST = "127.0.0.1"


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class Server(ABC):
    """It serves from a thread while it is open as a context. Port 0 stands for any free one."""

    def __init__(self, inputs: dict[str, float], outputs: dict[str, float], port: int = 0) -> None:
        self.inputs, self.outputs, self.port = inputs, outputs, port

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self.call(self._start())
        except (OSError, RuntimeError) as error:
            self._end_loop()
            raise InputError(f"Cannot listen on port {self.port}. Give another --port.") from error
        return self

    def __exit__(self, *_: object) -> None:
        self.call(self._stop())
        self._end_loop()

    def _end_loop(self) -> None:
        self.call(_cancel_other_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Run it in the server's thread, between two requests."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    @abstractmethod
    async def _start(self) -> None: ...

    @abstractmethod
    async def _stop(self) -> None: ...

    @abstractmethod
    async def moves(self) -> list[float]:
        """The inputs, as clients have left them."""

    @abstractmethod
    async def publish(self, readings: list[float]) -> None: ...

    @abstractmethod
    def link_keys(self) -> dict[str, Any]:
        """The plant file's link table."""

    @abstractmethod
    def signal_keys(self, name: str) -> dict[str, Any]:
        """The keys that say where this signal is."""
