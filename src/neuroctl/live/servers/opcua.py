"""Each signal as a node under the object Plant."""

import logging
from typing import Any

import asyncua
from asyncua import ua

from neuroctl.live.servers.base import HOST, Server

logging.getLogger("asyncua").setLevel(logging.CRITICAL)


class OpcUaServer(Server):
    async def _start(self) -> None:
        self.server: Any = asyncua.Server()
        await self.server.init()
        self.server.set_endpoint(f"opc.tcp://{HOST}:{self.port}")
        await self._secure()
        space = await self.server.register_namespace("urn:neuroctl:plant")
        plant = await self.server.nodes.objects.add_object(space, "Plant")
        self.nodes = {
            name: await plant.add_variable(ua.NodeId(ua.String(name), space), name, value)
            for name, value in (self.inputs | self.outputs).items()
        }
        for name in self.inputs:
            await self.nodes[name].set_writable()
        await self.server.start()
        self.port = self.server.bserver.port

    async def _secure(self) -> None:
        self.server.set_security_policy([ua.SecurityPolicyType.NoSecurity])

    async def _stop(self) -> None:
        await self.server.stop()

    async def moves(self) -> list[float]:
        return [await self.nodes[name].read_value() for name in self.inputs]

    async def publish(self, readings: list[float]) -> None:
        for name, value in zip(self.outputs, readings, strict=True):
            await self.nodes[name].write_value(value)

    def link_keys(self) -> dict[str, Any]:
        return {"kind": "opcua", "url": f"opc.tcp://{HOST}:{self.port}"}

    def signal_keys(self, name: str) -> dict[str, Any]:
        return {"node": self.nodes[name].nodeid.to_string()}
