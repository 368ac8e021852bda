"""A Modbus device on loopback that can misbehave, and plant files for it."""

import asyncio
import os
import tty
from contextlib import contextmanager

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from neuroctl.live.clock import Lockstep
from neuroctl.live.plant_file import read_plant_file
from neuroctl.live.serve import plant_file_text
from neuroctl.live.servers.base import HOST
from neuroctl.live.servers.modbus import ModbusServer
from neuroctl.live.session import Consenting, Session

TEMP = {"address": 30001, "type": "int16", "scale": 0.1, "valid": [-20, 150], "bounds": [15, 80]}
HEAT = {"address": 40001, "type": "int16", "scale": 0.1, "limits": [0, 100], "safe": 5}
MODE = {"address": 40003, "type": "uint16", "role": "mode"}


class Device(ModbusServer):
    """Sixteen raw registers of each kind. At first temp is 40, heat is 30 and the mode is 1."""

    def __init__(self, port=0):
        super().__init__({}, {}, port)
        self.readings, self.holding = [400] + [0] * 15, [300, 0, 1] + [0] * 13
        self.writes, self.refusing, self.delay = [], False, 0.0
        self.stores = lambda word: word

    async def _handle(self, code, _, address, count, registers, values):
        if values:
            if self.refusing:
                return ExcCodes.ILLEGAL_VALUE
            self.writes.append((address, *values))
            self.holding[address : address + count] = map(self.stores, values)
            return None
        table, delay, self.delay = list(self.readings if code == 4 else self.holding), self.delay, 0
        await asyncio.sleep(delay)
        registers[:16] = table
        return None

    async def _start(self):
        bits = [[SimData(0, values=False, datatype=DataType.BITS)] for _ in range(2)]
        words = [[SimData(0, values=[0] * 16, datatype=DataType.REGISTERS)] for _ in range(2)]
        device = SimDevice(1, (*bits, *words), action=self._handle)
        self._server = ModbusTcpServer(device, address=(HOST, self.port))
        await self._server.serve_forever(background=True)
        self.port = self._server.transport.sockets[0].getsockname()[1]


def plant_file(folder, link, dt=1.0, patience=3, **signals):
    path = folder / "plant.toml"
    text = plant_file_text(dt, link, signals or {"temp": TEMP, "heat": HEAT})
    path.write_text(f"patience = {patience}\n{text}")
    return read_plant_file(path)


def scripted(events):
    """A clock in lockstep that calls events[k] just before tick k."""
    clock = Lockstep(1.0, lambda: events.get(clock.tick + 1, lambda: None)())
    return clock


def drive(plant, folder, events=None, samples=8, writes=("heat",)):
    """Ask for 50, 51 and so on, and return the session when it has ended."""
    options = {"samples": samples, "clock": scripted(events or {}), "operator": Consenting()}
    with Session(plant, folder, writes=writes, needs=["temp"], **options) as session:
        while True:
            session.advance(dict.fromkeys(writes, 50.0 + session.clock.tick))
    return session


def put(table, index, value):
    return lambda: table.__setitem__(index, value)


@contextmanager
def terminal():
    """The device's end of a pseudo-terminal, and the path of the other end."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(theirs)
        os.close(ours)
