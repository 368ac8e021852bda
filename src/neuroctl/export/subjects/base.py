"""What C, Structured Text and FMUs are all made from: kernels, their arguments, and a test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from neuroctl import __version__
from neuroctl.export.precision import Precision
from neuroctl.export.text import quoted
from neuroctl.export.translate.front import translate
from neuroctl.export.translate.ir import BOOL, Array, Function, Variable
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.durations import ratio


@dataclass(frozen=True)
class Port:
    """A parameter of the `scan` kernel, as the inputs or outputs of a block.

    Attributes:
        word: what a block calls it.
        signals: the user's name of each cell; none for a switch.
        notes, typical: a few words on each cell, and a value to start a simulation with.
        named: whether the cells go by the user's names alone, where those are allowed.
    """

    target: Array | Variable
    word: str
    signals: Sequence[str]
    notes: Sequence[str]
    typical: Sequence[float]
    named: bool = False

    @classmethod
    def switch(cls, word: str, note: str, typical: bool = False) -> "Port":
        return cls(Variable(BOOL, None, word, "", True), word, (), [note], [typical])

    @property
    def output(self) -> bool:
        return isinstance(self.target, Array) and self.target.role == "output"

    @property
    def descriptions(self) -> list[str]:
        """For comments: each cell's name, in quotes, and its note."""
        names = list(map(quoted, self.signals)) or [""] * len(self.notes)
        return [", ".join(filter(None, pair)) for pair in zip(names, self.notes, strict=True)]


def cells(name: str, count: int, role: str = "input") -> Array:
    """An array that the caller of an entry owns."""
    return Array(name, "", np.zeros(count), role)


def logged(ranges: Floats | None, count: int) -> list[str]:
    """A note on each of these signals, from the rows of their lowest and highest values."""
    ends = np.full((count, 2), np.inf) if ranges is None else ranges.T
    return [f"logged from {a:g} to {b:g}" if np.isfinite(b - a) else "" for a, b in ends.tolist()]


@dataclass(frozen=True)
class Subject:
    """A controller, a dynamic model or a model of a table, ready to translate.

    Attributes:
        kind: "controller", "model" or "table".
        calls: the kernels of the C interface, by name.
        scan: the kernel of one sample of a block. It has `ports`, and returns a status or a flag.
        arguments: all that those kernels take, by the name of the parameter.
        legend: the signals of the C interface, by the name of their array.
        counts: their numbers, for the C header.
        test: a run in Python, with what is `expected` and the `tolerance`.
        statuses: for a controller, the rows of `STATUS_TABLE`.
        remarks: for the headings. Any text of the user's in them is quoted.
    """

    kind: str
    title: str
    dt: float | None
    precision: Precision
    calls: dict[str, Callable[..., Any]]
    scan: Callable[..., Any]
    ports: list[Port]
    arguments: dict[str, Any]
    legend: dict[str, list[str]]
    counts: dict[str, int]
    test: dict[str, Any]
    time_unit: str | None = None
    statuses: Sequence[tuple[str, str, str]] = ()
    remarks: Sequence[str] = ()

    @property
    def seconds(self) -> float:
        """The sample time on a simulator's clock, and 1 if it is not known."""
        return float(self.dt * ratio(self.time_unit, "s") if self.dt else 1)

    def translated(self, block: bool = False) -> list[Function]:
        """The C interface, or the one entry of a block."""
        ports = {port.target.name: port.target for port in self.ports}
        given = ports | self.arguments if not block else self.arguments | ports
        calls = {"scan": self.scan} if block else self.calls
        epsilon = float(np.finfo(self.precision.dtype).eps)
        return translate({name: (f, given) for name, f in calls.items()}, {"EPSILON": epsilon})

    def render(self, template: str, name: str, **context: Any) -> str:
        shared = {"subject": self, "name": name, "NAME": name.upper(), "version": __version__}
        return _templates().get_template(f"{template}.j2").render(shared | context)


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("neuroctl.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=lambda name: ".xml" in (name or ""),
    )
