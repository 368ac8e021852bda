"""An upper bound on the operations of a flattened function, which shows that its loops end."""

import math
from typing import NamedTuple

from neuroctl.export.translate.inline import flattened
from neuroctl.export.translate.ir import (
    INT,
    Assign,
    Call,
    Cell,
    Expr,
    For,
    Function,
    If,
    Op,
    Section,
    Statement,
    Untranslatable,
    Variable,
    parts,
    walk,
)

_ROUND = 3  # A loop counts on, and tests its end up to twice.


class _Span(NamedTuple):
    """The least and the most that a number can be, for the present values of these counters."""

    low: float
    high: float
    counters: frozenset[Variable] = frozenset()


def operations(body: list[Statement]) -> int:
    """Arithmetic, comparisons, assignments and rounds of loops, on the longest path."""
    return _Count().block(body)


class _Count:
    def __init__(self) -> None:
        self._spans: dict[Expr, _Span] = {}
        self._bounding: set[Variable] = set()  # Counters on which an inner loop's ends depend.
        self._functions: dict[Function, int] = {}

    def block(self, body: list[Statement]) -> int:
        return sum(map(self._statement, body))

    def _statement(self, statement: Statement) -> int:
        own = walk(part for part in parts(statement) if isinstance(part, Expr))
        total = sum(self._call(n) if isinstance(n, Call) else isinstance(n, Op) for n in own)
        match statement:
            case Assign(Variable(stable=True) as target, value) if target.kind == INT:
                self._spans[target] = self._span(value)
            case If(_, body, orelse):
                return total + max(self.block(body), self.block(orelse))
            case Section(_, body):
                return self.block(body)
            case For():
                return total + self._loop(statement)
        return total + 1

    def _call(self, call: Call) -> int:
        if (function := call.function) not in self._functions:
            flat = flattened(function, Variable(call.kind, None, "result", ""))
            self._functions[function] = 1 + operations(flat.body)
        return self._functions[function]

    def _loop(self, loop: For) -> int:
        start, stop = self._span(loop.start), self._span(loop.stop)
        self._bounding |= start.counters | stop.counters
        low, high = (start.low, stop.high - 1) if loop.step > 0 else (stop.low + 1, start.high)
        if math.isinf(high - low):
            low, high = max(low, 0), min(high, _shortest_axis(loop) - 1)
        if math.isinf(high - low):
            error = Untranslatable(
                "End this loop at a constant, or use its counter as a subscript."
            )
            error.place = loop.place
            raise error
        rounds, total = range(int(low), int(high) + 1)[:: loop.step], 0
        self._bounding.discard(loop.counter)
        for i in rounds:
            self._spans[loop.counter] = _Span(i, i, frozenset([loop.counter]))
            total += _ROUND + self.block(loop.body)
            if loop.counter not in self._bounding:
                return _ROUND + total * len(rounds)
        return _ROUND + total

    def _span(self, value: Expr) -> _Span:
        spans = [self._span(part) for part in parts(value)]
        counters = frozenset[Variable]().union(*(span.counters for span in spans))
        finite = all(math.isfinite(span.high - span.low) for span in spans)
        match value, spans:
            case Variable(), _ if value in self._spans:
                return self._spans[value]
            case Cell(array=array), _ if array.constant:
                ends = zip(spans, array.data.shape, strict=True)
                index = (slice(int(max(s.low, 0)), int(min(s.high + 1, n))) for s, n in ends)
                if (cells := array.data[tuple(index)]).size:
                    return _Span(int(cells.min()), int(cells.max()), counters)
            case Op(name="+"), [a, b]:
                return _Span(a.low + b.low, a.high + b.high, counters)
            case Op(name="-"), [a, b]:
                return _Span(a.low - b.high, a.high - b.low, counters)
            case Op(name="*" | "//" as name), [a, b] if finite and (name == "*" or b.low > 0):
                corners = [x * y if name == "*" else x // y for x in a[:2] for y in b[:2]]
                return _Span(min(corners), max(corners), counters)
            case Op(name="min" | "max" as name), [a, b]:
                pick = min if name == "min" else max
                return _Span(pick(a.low, b.low), pick(a.high, b.high), counters)
        possible = value.values or (-math.inf, math.inf)
        return _Span(min(possible), max(possible))


def _shortest_axis(loop: For) -> float:
    """The least length among the axes that the counter indexes."""
    cells = [node for node in walk(loop.body) if isinstance(node, Cell)]
    axes = (pair for cell in cells for pair in zip(cell.index, cell.array.data.shape, strict=True))
    return min((size for at, size in axes if at is loop.counter), default=math.inf)
