"""Readings as floats from 30001 on, and moves from 40001 on."""

import asyncio
from typing import Any

from pymodbus.client import ModbusTcpClient as Codec
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from neuroctl.live.servers.base import HOST, Server

_FLOAT = Codec.DATATYPE.FLOAT32
_HOLDING, _INPUT = 3, 4  # The function codes that read them.


class ModbusServer(Server):
    async def _start(self) -> None:
        bits = [[SimData(0, values=False, datatype=DataType.BITS)] for _ in range(2)]
        holding, inputs = (
            [SimData(0, values=list(own.values()), datatype=DataType.FLOAT32)]
            for own in (self.inputs, self.outputs)
        )
        device = SimDevice(1, (bits[0], bits[1], holding, inputs))
        self._server: Any = ModbusTcpServer(device, address=(HOST, self.port))
        await self._server.serve_forever(background=True)
        listener: Any = self._server.transport
        self.port = listener.sockets[0].getsockname()[1]

    async def _stop(self) -> None:
        await self._server.shutdown()
        await asyncio.sleep(0.01)  # Lets the connections close.

    async def moves(self) -> list[float]:
        words = await self._server.async_getValues(1, _HOLDING, 0, 2 * len(self.inputs))
        values: Any = Codec.convert_from_registers(words, _FLOAT)
        return values if isinstance(values, list) else [values]

    async def publish(self, readings: list[float]) -> None:
        await self._server.async_setValues(
            1, _INPUT, 0, Codec.convert_to_registers(readings, _FLOAT)
        )

    def link_keys(self) -> dict[str, Any]:
        return {"kind": "modbus-tcp", "host": HOST, "port": self.port}

    def signal_keys(self, name: str) -> dict[str, Any]:
        first, names = (40001, self.inputs) if name in self.inputs else (30001, self.outputs)
        return {"address": first + 2 * list(names).index(name), "type": "float32", "order": "ABCD"}
