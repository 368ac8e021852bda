"""From a kernel's expressions to numbers, views and tuples."""

import ast
import builtins
import functools
import inspect
import math
from collections.abc import Hashable, Mapping, Sequence
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from neuroctl.export.translate import algebra
from neuroctl.export.translate.algebra import binary, cast, literal
from neuroctl.export.translate.ir import (
    BOOL,
    INT,
    REAL,
    Array,
    Call,
    Cell,
    Expr,
    Missing,
    Untranslatable,
    Values,
    Variable,
)
from neuroctl.export.translate.plain import dot
from neuroctl.export.translate.source import Source
from neuroctl.export.translate.views import Pack, Record, View
from neuroctl.network import simd

SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.USub: "neg", ast.Not: "not"},
}
_KINDS = {bool: BOOL, int: INT, float: REAL}
_FUNCTIONS: dict[Any, str] = {min: "min", max: "max", abs: "abs", np.abs: "abs"} | {
    getattr(module, name): name
    for module in (math, np)
    for name in ("sqrt", "exp", "floor", "isfinite", "isnan")
}
OUT_OF_SCOPE = object()


class Program(Protocol):
    """What one function needs of `front.Translator`."""

    constants: Mapping[str, Any]

    def widen(self, key: Hashable, kind: int, values: Values = None) -> tuple[int, Values]: ...
    def write(self, target: Cell) -> None: ...
    def scratch(self, key: Hashable, array: Array) -> Array: ...
    def lift(self, value: Any, name: str, owner: str = "", note: str = "") -> Any: ...
    def field(self, record: Record, name: str) -> Any: ...
    def call(self, kernel: Any, args: Sequence[Any]) -> tuple[Call, Any]: ...


def sign(operator: ast.AST) -> str:
    if type(operator) not in SIGNS:
        raise Untranslatable(f"The operator {type(operator).__name__} cannot be translated.")
    return SIGNS[type(operator)]


def number(value: Any) -> Expr:
    if not isinstance(value, Expr):
        raise Untranslatable("This needs a number. Work on arrays cell by cell.")
    return value


class Scope:
    """The names of one function, which `key` tells from the same kernel on other arrays."""

    def __init__(self, program: Program, source: Source, key: Hashable, names: dict[str, Any]):
        self.program, self.source, self.key, self.names = program, source, key, names
        self.assignments = source.assignments.copy()
        self._variables = {v.name: v for v in names.values() if isinstance(v, Variable)}

    def variable(self, name: str, kind: int = BOOL) -> Variable:
        """The local of this name, wide enough for a value of this kind."""
        variable = self._variables.setdefault(name, Variable(kind, None, name, self.source.name))
        key = self.key, name, "argument" if name in (p.arg for p in self.source.params) else ""
        variable.kind, _ = self.program.widen(key, max(kind, variable.kind))
        return variable

    def number(self, node: ast.expr) -> Expr:
        return number(self.value(node))

    def truth(self, node: ast.expr) -> Expr:
        """As the test of an `if`, where any number will do for an operand of `and` or `or`."""
        match node:
            case ast.BoolOp():
                return self._joined(node, True)
            case ast.UnaryOp(ast.Not(), operand):
                return algebra.function("not", self.truth(operand))
        return cast(self.number(node), BOOL)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return None if value is None else literal(value)
            case ast.Name(name):
                return self._named(name)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Subscript():
                found = self.subscript(node)
                return algebra.read(found) if isinstance(found, Cell) else found
            case ast.Slice(lower, upper):
                return slice(lower and self.number(lower), upper and self.number(upper))
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.BinOp(left, operator, right):
                return binary(sign(operator), self.number(left), self.number(right))
            case ast.UnaryOp(ast.Not()):
                return self.truth(node)
            case ast.UnaryOp(operator, operand):
                return algebra.function(sign(operator), self.number(operand))
            case ast.BoolOp():
                return self._joined(node, False)
            case ast.Compare():
                return self._compared(node)
            case ast.IfExp(condition, yes, no):
                if (test := self.truth(condition)).known is not None:
                    return self.value(yes if test.known else no)
                return algebra.choice(test, self.number(yes), self.number(no))
        assert isinstance(node, ast.Call)
        value, results = self.called(node)
        if results is not None:
            raise Untranslatable("Unpack this call's results on a line of their own.")
        return value

    def _named(self, name: str) -> Any:
        if self.names.get(name) is OUT_OF_SCOPE:
            raise Untranslatable(f"{name} is used beyond the loop or branch that sets it.")
        if name in self.names:
            return self.names[name]
        if name in self.assignments:  # It is set further on, in an earlier round of a loop.
            self.assignments[name] += 1
            return self.variable(name)
        for space in (self.program.constants, self.source.function.__globals__, vars(builtins)):
            if name in space:
                return self.program.lift(space[name], name)
        raise Untranslatable(f"{name} is neither a local nor a global.")

    def _attribute(self, owner: Any, name: str) -> Any:
        match owner, name:
            case View(), "shape":
                return owner.shape
            case View(), "size":
                return functools.reduce(functools.partial(binary, "*"), owner.shape)
            case Record(), _ if name in owner.source._fields:
                return self.program.field(owner, name)
            case tuple(), _ if name in getattr(owner, "_fields", ()):
                return getattr(owner, name)
            case ModuleType(), _ if hasattr(owner, name):
                return self.program.lift(getattr(owner, name), "" if owner in (math, np) else name)
        raise Untranslatable(f".{name} cannot be translated.")

    def subscript(self, node: ast.Subscript) -> Any:
        whole, index = self.value(node.value), self.value(node.slice)
        if isinstance(whole, View):
            return whole.at(*index) if isinstance(index, tuple) else whole.at(index)
        if isinstance(whole, tuple) and number(index).known in range(-len(whole), len(whole)):
            return whole[index.known]
        raise Untranslatable("Only an array has subscripts, or a tuple at a constant place.")

    def _joined(self, node: ast.BoolOp, any_number: bool) -> Expr:
        word = "or" if isinstance(node.op, ast.Or) else "and"
        result: Expr = literal(word == "and")
        for n, operand in enumerate(node.values):
            value = self.truth(operand) if any_number else self.number(operand)
            if value.kind != BOOL:  # As in `rate or DEFAULT`, which gives one of the two.
                if n or len(node.values) > 2 or not algebra.pure(value):
                    raise Untranslatable(f"Compare each operand of this `{word}` with 0.")
                pair = value, self.number(node.values[1])
                test, (yes, no) = cast(value, BOOL), pair if word == "or" else pair[::-1]
                return (
                    algebra.choice(test, yes, no) if test.known is None else [no, yes][test.known]
                )
            result = algebra.logical(word, result, value)
            if result.known == (word == "or"):
                break
        return result

    def _compared(self, node: ast.Compare) -> Expr:
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as word], [ast.Constant(None)]):
                value = self.value(left)
                optional = isinstance(value, View) and value.array.role == "optional"
                test = Missing(BOOL, None, value.array) if optional else literal(value is None)
                return test if isinstance(word, ast.Is) else algebra.function("not", test)
        operands = [self.number(operand) for operand in [node.left, *node.comparators]]
        if not all(map(algebra.pure, operands[1:-1])):
            raise Untranslatable("Give the middle of this comparison a name of its own.")
        tests = map(binary, map(sign, node.ops), operands, operands[1:])
        return functools.reduce(functools.partial(algebra.logical, "and"), tests)

    def called(self, node: ast.Call) -> tuple[Any, Any]:
        """A call's value, and for a kernel that returns a tuple, the cells that then hold it."""
        callee, args = self.value(node.func), list(map(self.value, node.args))
        callee = dot if callee is simd.dot else callee
        if (built_in := _built_in(callee, args)) is not None:
            return built_in, None
        kernel = getattr(callee, "py_func", callee)
        library = getattr(kernel, "__module__", "").startswith("numpy")
        if library or not (inspect.isfunction(kernel) or isinstance(kernel, functools.partial)):
            raise Untranslatable(f"`{ast.unparse(node)}` cannot be translated.")
        call, results = self.program.call(callee, args)
        return algebra.read(call), results


def _built_in(callee: Any, args: list[Any]) -> Any:
    match args:
        case [View() as view] if callee is len:
            return view.shape[0]
        case [Expr() as value] if callee in _KINDS:
            return cast(value, _KINDS[callee])
        case _ if callee in _FUNCTIONS:
            return algebra.function(_FUNCTIONS[callee], *map(number, args))
        case _ if isinstance(callee, type) and hasattr(callee, "_fields"):
            return callee(*args)
        # A whole row is one pack.
        case [View()] if callee is simd.packs:
            return literal(1)
        case [] if callee is simd.zero:
            return Pack(0, lambda _: literal(0.0))
        case [View() as row, _] if callee is simd.load:
            return Pack(row.shape[0].known, lambda i: number(row.at(i)))
        case [Pack() as a, Expr() as gain, Pack() as b] if callee is simd.add_scaled:

            def lane(i: Expr) -> Expr:
                return binary("+", a.lane(i), binary("*", gain, b.lane(i)))

            return Pack(max(a.width, b.width), lane)
    return None
