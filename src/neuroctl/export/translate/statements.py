"""From the statements of one kernel to those of the intermediate form."""

import ast
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from neuroctl.export.translate import algebra
from neuroctl.export.translate.algebra import binary, cast, literal
from neuroctl.export.translate.expressions import OUT_OF_SCOPE, Program, Scope, number, sign
from neuroctl.export.translate.ir import (
    INT,
    REAL,
    Array,
    Assign,
    Call,
    Cell,
    Do,
    Expr,
    For,
    Function,
    If,
    Jump,
    Literal,
    Statement,
    Untranslatable,
    Variable,
    arrays,
    changed,
    leaves,
    walk,
)
from neuroctl.export.translate.source import Source
from neuroctl.export.translate.views import Pack, View, mapped, numbers_in
from neuroctl.network import simd


class Body(Scope):
    """Fills in `function`. A name for anything but a number lasts to the end of its block."""

    def __init__(
        self, program: Program, source: Source, key: Hashable, function: Function, names: Any
    ) -> None:
        super().__init__(program, source, key, names)
        self._function, self._out = function, function.body
        self._outer: set[str] = set()
        self._results: tuple[Cell, ...] | None = None

    def translate(self) -> tuple[Cell, ...] | None:
        """If the kernel returns a tuple, the cells in which it leaves that."""
        self._emit(self.source.body)
        if self._function.kind is not None and not leaves(self._out):
            error = Untranslatable("This function can end without its result.")
            raise self.source.located(error, self.source.body[-1])
        return self._results

    def _emit(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            first = len(self._out)
            try:
                self._statement(node)
            except Untranslatable as error:
                raise self.source.located(error, node) from None
            for statement in self._out[first : first + 1]:
                statement.comment = f"{self.source.comment(node)} {statement.comment}".strip()
            if leaves(self._out):
                break

    def _block(self, nodes: list[ast.stmt]) -> list[Statement]:
        around, body = (self._out, self._outer), list[Statement]()
        self._out, self._outer = body, set(self._aliases())
        self._emit(nodes)
        self.names |= dict.fromkeys(set(self._aliases()) - self._outer, OUT_OF_SCOPE)
        self._out, self._outer = around
        return body

    def _aliases(self) -> list[str]:
        return [n for n, v in self.names.items() if not (isinstance(v, Expr) or v is OUT_OF_SCOPE)]

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Tuple()], ast.IfExp(test, yes, no)):
                yes_, no_ = (
                    ast.copy_location(ast.Assign(node.targets, v), node) for v in (yes, no)
                )
                self._branch(test, [yes_], [no_])
            case ast.Assign([first, *others], value):
                result = self._unpacked(value)
                self._assign(first, result)
                for target in others:
                    self._assign(
                        target, result if isinstance(result, Literal) else self.value(first)
                    )
            case ast.AugAssign(target, operator, value):
                place = self._place(target)
                self._store(place, binary(sign(operator), place, self.number(value)))
            case ast.If(test, body, orelse):
                self._branch(test, body, orelse)
            case ast.For(ast.Name(name), ast.Call(args=args), body):
                self._loop(name, [self.number(arg) for arg in args], body, self.source.place(node))
            case ast.Return(value):
                self._return(value and self.value(value))
            case ast.Break() | ast.Continue():
                self._out.append(Jump(type(node).__name__.lower()))
            case ast.Expr(ast.Call(callee, [row, _, pack])) if self.value(callee) is simd.store:
                self._store_pack(self.value(row), self.value(pack))
            case ast.Expr(ast.Call(callee, args)) if self.value(callee) in (simd.clear, simd.copy):
                *source, row = map(self.value, args)
                lane = source[0].at if source else lambda _: literal(0.0)
                self._store_pack(row, Pack(0, lane))
            case ast.Expr(ast.Call() as call):
                if isinstance(made := self.called(call)[0], Call):
                    self._out.append(Do(made))
            case ast.Expr():
                raise Untranslatable("This line does nothing.")

    def _branch(self, condition: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        test = self.truth(condition)
        if test.known is not None:
            self._emit(body if test.known else orelse)
        else:
            self._out.append(If(test, self._block(body), self._block(orelse)))

    def _loop(self, name: str, args: list[Expr], body: list[ast.stmt], place: str) -> None:
        start, stop, by = (
            [literal(0), *args, literal(1)] if len(args) == 1 else [*args, literal(1)][:3]
        )
        inside = [node for statement in body for node in ast.walk(statement)]
        stores = (n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        if not by.known or {start.kind, stop.kind, by.kind} != {INT} or name in stores:
            raise Untranslatable("A loop needs whole ends, a constant step and its own counter.")
        values, rounds = None, None
        if start.values and stop.values:
            ranges = [range(a, b, by.known) for a in start.values for b in stop.values]
            values = algebra.few(i for span in ranges for i in span[: algebra.FEW + 1])
            rounds = {len(span) for span in ranges}
        if rounds == {0}:
            return
        jumps = any(isinstance(node, ast.Break | ast.Continue) for node in inside)
        if rounds == {1} and start.known is not None and not jumps:
            self.names[name] = literal(start.known)
            self._emit(body)
        else:
            start, stop = self._pinned(start, f"{name}_start"), self._pinned(stop, f"{name}_stop")
            lowest = start if by.known > 0 else binary("+", stop, literal(1))
            label, natural = name.strip("_") or "count", algebra.natural(lowest)
            counter = Variable(INT, values, label, self.source.name, True, natural)
            self.names[name] = counter
            self._out.append(For(counter, start, stop, by.known, self._block(body), place))
        self.names[name] = OUT_OF_SCOPE

    def _return(self, value: Any) -> None:
        function = self._function
        if isinstance(value, tuple):  # The caller reads these from cells of the state.
            self._results = tuple(self._result(n, number(item)) for n, item in enumerate(value))
            value = None
        elif value is not None:
            function.kind, _ = self.program.widen((self.key, "return"), number(value).kind)
            value = cast(value, function.kind)
            function.values = algebra.union(function.values, value.values)
        self._out.append(Jump("return", value))

    def _result(self, n: int, value: Expr) -> Cell:
        kind, _ = self.program.widen((self.key, "return", n), value.kind)
        data, name = np.zeros(1, (bool, int, float)[kind]), self.source.name
        array = Array(f"{name}_result{n + 1}", "", data, note=f"scratch, a result of {name}.")
        target = algebra.cell(self.program.scratch((self.key, n), array), [literal(0)])
        self._store(target, value)
        return replace(target, values=None)

    def _unpacked(self, node: ast.expr) -> Any:
        match node:
            case ast.BinOp(ast.Call(ast.Name(name)) as left, operator, ast.Call() as right):
                first = self.number(left)  # C might make the second call first.
                first = first if algebra.pure(first) else self._held(first, name)
                return binary(sign(operator), first, self.number(right))
        if not isinstance(node, ast.Call):
            return self.value(node)
        value, results = self.called(node)
        if results is not None:
            self._out.append(Do(value))
        return value if results is None else results

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Tuple(targets):
                if not isinstance(value, tuple) or len(value) != len(targets):
                    raise Untranslatable("Give one value for each target.")
                self._assign_together(targets, list(value))
            case ast.Name(name) if isinstance(value, Pack):
                array = Array(name, self.source.name, np.zeros(value.width), "local")
                row = View.of(self.program.scratch((self.key, name), array))
                self._store_pack(row, value)
                self.names[name] = Pack(row.shape[0].known, lambda i: number(row.at(i)))
            case ast.Name(name) if not isinstance(value, Expr):
                if name in self._outer:
                    raise Untranslatable(f"{name} cannot become another array in a loop or branch.")
                self.names[name] = mapped(value, name, self._pinned)
            case ast.Name(name) if self.assignments[name] == 1:
                if value.known is not None and value.kind != REAL:
                    self.names[name] = value if isinstance(value, Literal) else literal(value.known)
                else:
                    self.names[name] = self._held(value, name)
            case ast.Name(name):
                self.names[name] = self.variable(name, value.kind)
                self._store(self.names[name], value)
            case _:
                self._store(self._place(target), number(value))

    def _assign_together(self, targets: list[ast.expr], values: list[Any]) -> None:
        """In turn, after setting aside each value that an earlier target would change."""
        labels = [getattr(target, "id", "value") for target in targets]
        places = [
            self.subscript(target) if isinstance(target, ast.Subscript) else self.names.get(label)
            for target, label in zip(targets, labels, strict=True)
        ]
        numbers = [numbers_in(value) for value in values]
        stale = [
            any(_reads(item, place) for item in own for place in places[:n])
            for n, own in enumerate(numbers)
        ]
        ordered = any(stale) and bool(changed(item for own in numbers for item in own))
        for n, label in enumerate(labels):
            if stale[n] or ordered:
                values[n] = mapped(values[n], f"next_{label}", self._pinned)
        for target, value in zip(targets, values, strict=True):
            self._assign(target, value)

    def _place(self, target: ast.expr) -> Variable | Cell:
        place = self.subscript(target) if isinstance(target, ast.Subscript) else self.value(target)
        if not isinstance(place, Variable | Cell):
            raise Untranslatable("Only a local or one cell of an array can be assigned.")
        return place

    def _store(self, target: Variable | Cell, value: Expr) -> None:
        if isinstance(target, Variable):
            target.kind = self.variable(target.name, value.kind).kind
        elif value.kind > target.kind:
            raise Untranslatable("This value does not fit the array. Convert it with int or bool.")
        else:
            algebra.check_order([*target.index, value])
            self.program.write(target)
        if value is not target:
            self._out.append(Assign(target, cast(value, target.kind)))

    def _store_pack(self, row: View, pack: Pack) -> None:
        lane = Variable(INT, None, "lane", self.source.name, True, True)
        target = row.at(lane)
        assert isinstance(target, Cell)
        self.program.write(target)
        step = Assign(target, pack.lane(lane))
        self._out.append(For(lane, literal(0), row.shape[0], 1, [step]))

    def _held(self, value: Expr, name: str) -> Variable:
        """A new variable that keeps the value as it is now."""
        natural = algebra.natural(value)
        variable = Variable(value.kind, value.values, name, self.source.name, True, natural)
        self._out.append(Assign(variable, value))
        return variable

    def _pinned(self, value: Expr, name: str) -> Expr:
        calls = any(isinstance(node, Call) for node in walk([value]))
        return value if algebra.stable(value) and not calls else self._held(value, name)


def _reads(value: Expr, target: Any) -> bool:
    """Whether assigning to the target may change the value."""
    nodes = list(walk([value]))
    if not isinstance(target, Cell):
        return isinstance(target, Variable) and target in nodes
    cells = (n for n in nodes if isinstance(n, Cell) and n.array is target.array)
    return target.array in arrays(n for n in nodes if isinstance(n, Call)) or any(
        not any(a.values and b.values and not a.values & b.values for a, b in pairs)
        for pairs in (zip(cell.index, target.index, strict=True) for cell in cells)
    )
