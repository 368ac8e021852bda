"""Linear plants for the live benchmarks, and a link to one that needs no server."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal

import neuroctl as nc
from neuroctl.live.clock import Lockstep
from neuroctl.live.links.base import Link, LinkSettings, Reading
from neuroctl.live.plant_file import PlantFile
from neuroctl.live.signals import Signal


def linear(numerator, denominator, delay, noise, rest=30.0, seed=0):
    """At rest at y = 40, with dt = 1; and the samples that a step takes to come within 2 %."""
    a, b, c, *_ = signal.cont2discrete(signal.tf2ss(numerator, denominator), 1.0)
    plant = nc.Plant(
        lambda x, u: a @ x + b @ (u - rest),
        lambda x: 40 + c @ x,
        np.zeros(len(a)),
        rest,
        delay=delay,
        inputs=["u"],
        outputs=["y"],
    )
    settling = None
    if denominator[-1]:
        y = plant.simulate(np.full(3000, rest + 1)) - 40
        settling = int(np.flatnonzero(np.abs(y / y[-1] - 1) > 0.02)[-1]) + 1
    return plant.changed(noise=noise, random_state=seed), settling


class _Direct(Link):
    @staticmethod
    def places(signal):
        return []

    def _read(self):
        return {name: Reading(value) for name, value in self.settings.items()}

    def write(self, name, raw):
        self.settings[name] = raw

    def close(self):
        pass


@dataclass(frozen=True)
class _Wired(PlantFile):
    values: dict

    def new_link(self):
        return _Direct(self.values, self.signals)


def wired(plant, bounds):
    """A plant file whose link is a dict, and a clock in lockstep with the plant."""
    values = dict(zip("uy", plant.reset(), strict=True))
    signals = {"y": Signal(bounds=bounds), "u": Signal(limits=(0, 100), safe=0.0)}
    described = _Wired(Path("wired"), 1.0, 10, LinkSettings(kind="direct"), signals, values)
    return described, Lockstep(1.0, lambda: values.update(y=plant.step(values["u"])))
