"""The values of a kernel that are not numbers. None of them is left in the translation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from neuroctl.export.translate import algebra
from neuroctl.export.translate.algebra import binary, literal
from neuroctl.export.translate.ir import INT, Array, Cell, Expr, Untranslatable


@dataclass(frozen=True)
class View:
    """Part of an array: on each axis a start, and a length unless the axis has been indexed."""

    array: Array
    starts: tuple[Expr, ...]
    lengths: tuple[Expr | None, ...]

    @classmethod
    def of(cls, array: Array) -> "View":
        shape = array.data.shape
        return cls(array, tuple(literal(0) for _ in shape), tuple(map(literal, shape)))

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(length for length in self.lengths if length is not None)

    def at(self, *subscripts: Expr | slice) -> "View | Cell":
        if len(subscripts) > len(self.shape):
            raise Untranslatable("This has more subscripts than the array has axes.")
        starts, lengths = list(self.starts), list(self.lengths)
        free = [(axis, length) for axis, length in enumerate(lengths) if length is not None]
        for (axis, length), subscript in zip(free, subscripts, strict=False):
            if isinstance(subscript, slice):
                first = _place(subscript.start or literal(0), length)
                last = _place(subscript.stop or length, length)
                if last.known is not None and length.known is not None:
                    last = algebra.function("min", last, length)
                lengths[axis] = _distance(first, last)
            else:
                first, lengths[axis] = _place(subscript, length), None
            starts[axis] = binary("+", starts[axis], first)
        view = View(self.array, tuple(starts), tuple(lengths))
        return view if view.shape else algebra.cell(self.array, starts)


def _place(index: Any, length: Expr) -> Expr:
    if not isinstance(index, Expr) or index.kind != INT:
        raise Untranslatable("A subscript must be a whole number.")
    return binary("+", length, index) if index.known is not None and index.known < 0 else index


def _distance(first: Expr, last: Expr) -> Expr:
    gap = binary("-", last, first)
    return gap if gap.known is None else literal(max(gap.known, 0))


@dataclass(frozen=True)
class Record:
    """A named tuple that is given to an entry. Its fields are looked up as they are used."""

    name: str
    source: Any


@dataclass(frozen=True)
class Pack:
    """A row of `network.simd`: its width (0 if any will do), and how to compute each lane."""

    width: int
    lane: Callable[[Expr], Expr]


def mapped(value: Any, name: str, change: Callable[[Expr, str], Any]) -> Any:
    """The value with each number in it changed. Those inside a view get names of their own."""
    match value:
        case Expr():
            return change(value, name)
        case View(array, starts, lengths):
            axes = list(enumerate(lengths))
            places = [f"{name}_{'at' if length else 'row'}{axis or ''}" for axis, length in axes]
            sizes = [length and change(length, f"{name}_size{axis or ''}") for axis, length in axes]
            return View(array, tuple(map(change, starts, places)), tuple(sizes))
        case tuple():
            labels: Sequence[Any] = getattr(value, "_fields", range(len(value)))
            items = [mapped(v, f"{name}_{n}", change) for n, v in zip(labels, value, strict=True)]
            return getattr(value, "_make", tuple)(items)
    return value


def numbers_in(value: Any) -> list[Expr]:
    found: list[Expr] = []
    mapped(value, "", lambda item, _: found.append(item))
    return found


def pattern(value: Any) -> Any:
    """What a function is specialised on: all but the numbers."""
    match value:
        case Expr():
            return Expr
        case View():
            return value.array, tuple(length is None for length in value.lengths)
        case Record():
            return id(value.source)
        case tuple():
            return tuple(map(pattern, value))
    return value
