"""Modbus TCP and RTU."""

import logging
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ModbusException

from neuroctl.live.links.base import Link, LinkError, LinkSettings, Reading, RefusedError
from neuroctl.live.links.registers import COILS, CONTACTS, HOLDING, INPUTS, Register

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # Its printing could stall the loop.
_MOST = 120  # Registers in one request.
_READ = {
    COILS: "read_coils",
    CONTACTS: "read_discrete_inputs",
    INPUTS: "read_input_registers",
    HOLDING: "read_holding_registers",
}


@dataclass
class _Block:
    table: int
    start: int
    end: int
    names: list[str]


def _blocks(signals: dict[str, Register]) -> list[_Block]:
    """Neighbours share a request. A gap is never read, since a device may refuse it."""
    blocks: list[_Block] = []
    for name, own in sorted(signals.items(), key=lambda item: (item[1].table, item[1].start)):
        last, end = blocks[-1] if blocks else None, own.start + own.count
        if last and last.table == own.table and own.start <= last.end and end - last.start <= _MOST:
            last.end = max(last.end, end)
            last.names.append(name)
        else:
            blocks.append(_Block(own.table, own.start, end, [name]))
    return blocks


class _Modbus(Link):
    Point = Register

    def __init__(self, settings: Any, signals: dict[str, Register]) -> None:
        super().__init__(settings, signals)
        self._blocks, self._client, self._open = _blocks(signals), self._new_client(), False

    @abstractmethod
    def _new_client(self) -> Any: ...

    @abstractmethod
    def _unanswered(self) -> None:
        """See to it that a late answer is never taken for another request's."""

    @staticmethod
    def places(signal: Register) -> Iterable[object]:
        return [(signal.table, signal.start + i) for i in range(signal.count)]

    def dtype(self, name: str) -> np.dtype[Any]:
        signal: Register = self.signals[name]
        return signal.dtype

    def _ask(self, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if not self._client.connected:
            self.outages += self._open
            self._open = self._client.connect()
            if not self._open:
                self.outages += 1
                raise LinkError(f"cannot connect to {self.settings.where}")
        try:
            answer = request(*arguments, device_id=self.settings.unit, **options)
        except (ModbusException, OSError) as error:
            self.outages += not self._client.connected
            self._unanswered()
            raise LinkError(f"no answer from {self.settings.where}") from error
        if answer.isError():
            raise RefusedError(f"refused with Modbus exception {int(answer.exception_code)}")
        return answer

    def _read(self) -> dict[str, Reading]:
        readings: dict[str, Reading] = {}
        for block in self._blocks:
            request, count = getattr(self._client, _READ[block.table]), block.end - block.start
            try:
                answer = self._ask(request, block.start, count=count)
                words = answer.registers if block.table >= INPUTS else answer.bits[:count]
                if len(words) != count:
                    raise RefusedError("the answer has the wrong length")
            except RefusedError as error:
                readings |= dict.fromkeys(block.names, Reading(fault=str(error)))
                continue
            for name in block.names:
                own = self.signals[name]
                readings[name] = Reading(own.decode(words[own.start - block.start :][: own.count]))
        return readings

    def write(self, name: str, raw: float) -> None:
        own = self.signals[name]
        if own.table == COILS:
            self._ask(self._client.write_coil, own.start, bool(raw))
        elif own.count == 1:
            self._ask(self._client.write_register, own.start, own.encode(raw)[0])
        else:
            self._ask(self._client.write_registers, own.start, own.encode(raw))

    def close(self) -> None:
        self._client.close()
        self._open = False


def _host(host: str) -> str:
    if not re.fullmatch(r"[\w.%:-]+", host) or host.count(":") == 1:
        raise ValueError("Give just the name or IP address, and any port under the key port")
    return host


class ModbusTcp(_Modbus):
    class Settings(LinkSettings):
        host: Annotated[str, AfterValidator(_host)]
        port: Annotated[int, Field(ge=1, le=65535)] = 502
        unit: Annotated[int, Field(ge=0, le=255)] = 1

        @property
        def where(self) -> str:
            return f"{self.host}:{self.port}"

    def _new_client(self) -> Any:
        own = self.settings
        return ModbusTcpClient(own.host, port=own.port, timeout=own.timeout, retries=0)

    def _unanswered(self) -> None:
        self.close()


class ModbusRtu(_Modbus):
    """An answer does not say which request it is for. So after a timeout nothing is read until
    the device has answered, or refused, an echo request, which looks like no other."""

    class Settings(LinkSettings):
        port: Annotated[str, Field(min_length=1)]
        baud: Annotated[int, Field(gt=0)] = 19200
        parity: Literal["N", "E", "O"] = "E"
        stop_bits: Literal[1, 2] = 1
        unit: Annotated[int, Field(ge=1, le=247)] = 1  # 0 would write to every device on the line.

        @property
        def where(self) -> str:
            return self.port

    _in_step = True

    def _new_client(self) -> Any:
        own = self.settings
        line = {"baudrate": own.baud, "parity": own.parity, "stopbits": own.stop_bits}
        return ModbusSerialClient(own.port, timeout=own.timeout, retries=0, **line)

    def _unanswered(self) -> None:
        self._in_step = False
        self.outages += 1

    def _read(self) -> dict[str, Reading]:
        if not self._in_step:
            with suppress(RefusedError):
                self._ask(self._client.diag_query_data, b"\0\0")
            self._in_step = True
        return super()._read()
