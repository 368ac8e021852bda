"""Fills the C templates, and counts the memory that they declare."""

import math
import re
import textwrap
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from neuroctl.export.precision import Precision
from neuroctl.export.text import quoted
from neuroctl.network.layout import CODE, Layout
from neuroctl.network.transfer import CODES

_NAMES = {code: name.upper() for name, code in CODES.items()} | {-1: "BYPASS"}
_NOT_FINITE = {
    text + suffix: name
    for text, name in {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}.items()
    for suffix in ("", "f")
}


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("neuroctl.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


class Writer:
    """What the templates know as `c`. The source is rendered first, and the header after it.

    Attributes:
        constants, code: bytes of flash, for constants and (roughly) for instructions.
        fields: the declarations inside the state, which takes `state` bytes.
        stack: bytes of local arrays.
    """

    def __init__(self, name: str, precision: Precision) -> None:
        self.name, self.precision = name, precision
        self.constants = self.code = self.state = self.stack = 0
        self.fields: list[str] = []

    def render(self, template: str, context: dict[str, Any]) -> str:
        shared = {"c": self, "name": self.name, "NAME": self.name.upper(), "quoted": quoted}
        return _templates().get_template(f"{template}.j2").render(shared | context)

    def number(self, value: float) -> str:
        """The shortest literal that gives this number."""
        return self._literals(self.precision.round([value]))[0]

    def _literals(self, values: Any) -> list[str]:
        if values.dtype.kind != "f":
            return list(map(str, values.astype(int).tolist()))
        if self.precision.size == 4:
            texts = [f"{value!s}f" for value in values.astype(np.float32)]
        else:
            texts = list(map(repr, values.tolist()))
        return [_NOT_FINITE.get(text, text) for text in texts]

    def array(self, name: str, values: Any) -> str:
        """A constant array of ints or reals. C has no empty arrays, so an empty one is padded."""
        values = np.asarray(values)
        if not values.size:
            values = np.zeros([max(n, 1) for n in values.shape], values.dtype)
        kind, size = "int", 4
        if values.dtype.kind == "f":
            kind, size, values = "real", self.precision.size, self.precision.round(values)
        elif values.dtype.kind == "u" and values.max() < 2**15:
            kind, size = "short", 2
        self.constants += values.size * size
        head = f"static const {kind} {name}{_extents(values.shape)} = "
        return f"{head}{self._braces(values, 100 - len(head), '')};"

    def _braces(self, values: Any, room: int, indent: str) -> str:
        inner = indent + "    "
        if values.ndim > 1:
            items = [self._braces(row, 98 - len(inner), inner) for row in values]
            lines = [f"{inner}{item}," for item in items]
        else:
            items = self._literals(values)
            filled = re.findall(rf"\S.{{0,{97 - len(inner)}}}(?:,|$)", ", ".join(items))
            lines = [inner + line for line in filled]
        short = "{" + ", ".join(items) + "}"
        return short if len(short) < room else "\n".join(["{", *lines, indent + "}"])

    def blocks(self, name: str, layout: Layout) -> str:
        """A network's layout, as the array that `forward` reads."""
        self.constants += len(layout.blocks) * (24 + self.precision.size)
        rows = (
            f"    {{{', '.join(map(str, row[:CODE]))}, {_NAMES[row[CODE]]}, {self.number(slope)}}},"
            for row, slope in zip(layout.blocks.tolist(), layout.slopes, strict=True)
        )
        return "\n".join([f"static const block {name}[] = {{", *rows, "};"])

    def enum(self, module: Any, names: str = "", **values: int) -> str:
        """Whole numbers: those that a module has under `names`, and further ones."""
        values = {name: getattr(module, name) for name in names.split()} | values
        items = ", ".join(f"{name}\0=\0{int(value)}" for name, value in values.items())
        lines = textwrap.wrap(f"enum {{ {items}\0}};", 100, subsequent_indent=" " * 7)
        return "\n".join(lines).replace("\0", " ")

    def field(self, name: str, *shape: int, note: str = "", whole: bool = False) -> str:
        """Add a member to the state."""
        shape = tuple(max(n, 1) for n in shape)
        size = math.prod(shape) * (4 if whole else self.precision.size)
        self.state += size + -size % self.precision.size
        declaration = f"{'int' if whole else self.name + '_real'} {name}{_extents(shape)};"
        self.fields.append(f"{declaration:<40} /* {note} */" if note else declaration)
        return ""

    def needs(self, code: int = 0, reals: int = 0) -> str:
        """Count a part's instructions (float, Cortex-M4, -Os) and the reals on its stack."""
        self.code += code if self.precision.size == 4 else code * 3 // 2
        self.stack += reals * self.precision.size
        return ""


def _extents(shape: tuple[int, ...]) -> str:
    return "".join(f"[{n}]" for n in shape)


def transfers_of(*layouts: Layout) -> set[str]:
    return {_NAMES[code] for layout in layouts for code in layout.blocks[:, CODE].tolist()}
