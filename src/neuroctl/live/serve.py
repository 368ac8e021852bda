"""A simulated plant behind a real server on loopback."""

import json
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Self

import numpy as np

from neuroctl.live.clock import Clock, Lockstep
from neuroctl.live.interrupts import catching_signals
from neuroctl.live.servers.base import Server
from neuroctl.plants import BuiltIn, Plant
from neuroctl.runtime.errors import choose, optional_module, positive_number

_SERVERS = {
    "modbus-tcp": ("modbus", "ModbusServer", "pymodbus"),
    "opcua": ("opcua", "OpcUaServer", "asyncua"),
}


def plant_file_text(
    dt: float, link: Mapping[str, Any], signals: Mapping[str, Mapping[str, Any]]
) -> str:
    tables = {"link": link} | {f"signals.{json.dumps(name)}": own for name, own in signals.items()}
    lines = [f"dt = {dt!r}"]
    for title, keys in tables.items():
        lines += ["", f"[{title}]", *(f"{key} = {json.dumps(own)}" for key, own in keys.items())]
    return "\n".join(lines) + "\n"


class ServedPlant:
    """A context in which the plant is served. Its time passes only in `step` and `run`.

    `signals` holds each signal's keys for the plant file, and `speed` shortens the sample time.
    """

    def __init__(
        self,
        plant: Plant,
        signals: Mapping[str, Mapping[str, Any]],
        link: str = "modbus-tcp",
        port: int = 0,
        speed: float = 1.0,
    ) -> None:
        module, name, library = choose("link to serve", link, _SERVERS)
        optional_module(library, "live")
        self.plant, self._signals = plant, signals
        self.dt = plant.dt / positive_number("speed", speed)
        self._u, y = (np.ravel(own).astype(float) for own in plant.reset())
        self._limits = np.array([signals[name]["limits"] for name in plant.inputs]).T
        kind = getattr(import_module(f"neuroctl.live.servers.{module}"), name)
        self.server: Server = kind(
            dict(zip(plant.inputs, self._u.tolist(), strict=True)),
            dict(zip(plant.outputs, y.tolist(), strict=True)),
            port,
        )

    @classmethod
    def built_in(cls, entry: BuiltIn, **options: Any) -> Self:
        """With its noise. Its bounds are a little wider than its own experiment goes."""
        plant, y = entry(noise=entry.noise), entry.experiment()[1]
        signals: dict[str, dict[str, Any]] = {}
        for name, own in zip(plant.outputs, y.reshape(len(y), -1).T, strict=True):
            ends, outward = np.array([own.min(), own.max()]), np.array([-1, 1]) * np.ptp(own)
            signals[name] = {
                key: [float(f"{end:.4g}") for end in ends + share * outward]
                for key, share in (("valid", 3.0), ("bounds", 0.1))
            }
        for name, rest in zip(plant.inputs, np.ravel(plant.u0).tolist(), strict=True):
            signals[name] = {"limits": list(map(float, entry.limits)), "safe": rest}
        return cls(plant, signals, **options)

    def __enter__(self) -> Self:
        self.server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.__exit__()

    def plant_file(self) -> str:
        signals = {
            name: {**self.server.signal_keys(name), **own} for name, own in self._signals.items()
        }
        return plant_file_text(self.dt, self.server.link_keys(), signals)

    def step(self) -> None:
        self.server.call(self._step())

    async def _step(self) -> None:
        moves = np.array(await self.server.moves(), dtype=float)
        self._u = np.where(np.isnan(moves), self._u, moves).clip(*self._limits)
        readings = np.ravel(self.plant.step(self._u)).clip(-1e38, 1e38)
        await self.server.publish(readings.tolist())

    def lockstep(self) -> Clock:
        """A clock for a session, with which the plant runs as fast as the two can talk."""
        return Lockstep(self.dt, self.step)

    def run(self, samples: int | None = None) -> None:
        """In real time, for so many samples or until Ctrl-C."""
        clock, stops = Clock(self.dt), list[str]()
        with catching_signals(stops.append):
            while not stops and (samples is None or clock.tick < samples):
                for _ in range(1 + clock.wait(lambda: stops)):  # A plant's own time never stalls.
                    self.step()
