"""A serial port that carries lines of text."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import serial
from pydantic import Field

from neuroctl.live.links.base import Link, LinkError, LinkSettings
from neuroctl.live.signals import Number


class PortLink(Link):
    class Settings(LinkSettings):
        port: Annotated[str, Field(min_length=1)]
        baud: Annotated[int, Field(gt=0)] = 115200
        startup: Annotated[Number, Field(ge=0)] = 2.0  # Most Arduinos restart when it opens.

    _port: Any = None

    @contextmanager
    def _exchange(self) -> Iterator[Any]:
        """The open port, for one request and its answer."""
        own = self.settings
        try:
            if self._port is None:
                waits = {"timeout": own.timeout, "write_timeout": own.timeout}
                self._port = serial.Serial(own.port, own.baud, exclusive=True, **waits)
                time.sleep(own.startup)
                self._port.reset_input_buffer()
            self._deadline = time.monotonic() + own.timeout
            yield self._port
        except TimeoutError:
            self.outages += 1
            raise LinkError(f"no answer from {own.port}") from None
        except OSError as error:
            self.outages += 1
            self.close()
            raise LinkError(f"cannot use {own.port}: {error}") from error

    def _line(self) -> str:
        """The next whole line. Part of one could pass for another number."""
        line: bytes = self._port.readline(1024) if time.monotonic() < self._deadline else b""
        if not line.endswith(b"\n"):
            raise TimeoutError
        return line.decode("ascii", "replace").strip()

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()
