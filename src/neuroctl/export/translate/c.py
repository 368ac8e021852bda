"""The intermediate form as C99. Tables are constants, and all that is written is in one struct."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from neuroctl.export.translate.algebra import COMPARISONS, cell, literal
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
    Missing,
    Op,
    Statement,
    Variable,
    arrays,
    called,
    walk,
)
from neuroctl.export.translate.printing import Names, wrapped

_KEYWORDS = (
    "auto break case char const continue default do double else enum extern float for goto if "
    "inline int long register restrict return short signed sizeof static struct switch typedef "
    "union unsigned void volatile while asm typeof bool true false class new delete this template "
    "near far"
)
_TAKEN = (  # By the rest of the file, and by math.h.
    "s scratch real load ROM TABLE NAN INFINITY HUGE DOMAIN OVERFLOW UNDERFLOW NULL [jy][01n] "
    "(a?(sin|cos|tan)h?|exp|log|pow|sqrt|fabs|floor|ceil|round|trunc|gamma|remainder|nan|square)f? "
    "finite isfinite isnan smaller larger"
)
# From the loosest binding to the tightest.
_LEVELS = {"if": 1, "or": 2, "and": 3, "&": 4, "+": 6, "-": 6, "*": 7, "/": 7, "//": 7, "%": 7}
_LEVELS |= dict.fromkeys(COMPARISONS, 5)
_UNARY, _ATOM = 8, 9
_SPELLING = {"and": "&&", "or": "||", "//": "/"}
_EXTREMES = {"min": ("smaller", "<"), "max": ("larger", ">")}
# Whole numbers in a table have the first of these types that holds them all.
_WHOLE = {"signed char": "i1", "unsigned char": "u1", "short": "i2", "int": "i4"}


def comment(text: str, indent: str = "") -> list[str]:
    lines = [
        line
        for part in text.replace("*/", "* /").replace("/*", "/ *").splitlines()
        for line in textwrap.wrap(part, 104 - len(indent)) or [""]
    ]
    marked = [f"{indent}{' *' if n else '/*'} {line}".rstrip() for n, line in enumerate(lines)]
    return [*marked[:-1], f"{marked[-1]} */"] if lines else []


class Printer:
    """Prints entries and all that they need. Reals have `size` bytes, and `digits` spells them.

    `public` lists the names that the header declares beside those of the entries.

    Attributes:
        tables, state: the arrays that are constant, and those that are not.
        load: a function that gives a state of zeros its starting values.
    """

    def __init__(
        self,
        entries: list[Function],
        name: str,
        size: int,
        digits: Callable[[Any], list[str]],
        public: list[str],
    ) -> None:
        self.entries, self.name, self._size, self._digits = entries, name, size, digits
        body = [statement for entry in entries for statement in entry.body]
        fields = [array for array in arrays(body) if array.role == "field"]
        self.state = sorted((a for a in fields if not a.constant), key=lambda a: a.kind != REAL)
        self.load = Function("load", "", "", body=[s for a in self.state for s in _start(a)])
        self.tables = [a for a in arrays(body + self.load.body) if a.constant]
        self.functions = called(body)
        own = [f"{name}_{word}" for word in ("real", "state", *(e.name for e in entries))]
        self._names = Names("|".join([*_KEYWORDS.split(), *_TAKEN.split(), *own, *public]))
        self._members = Names("|".join([*_KEYWORDS.split(), "loaded"]))
        nodes = list(walk(s for function in self.functions + entries for s in function.body))
        self._operators = {n.name for n in nodes if isinstance(n, Op) and n.kind == REAL}
        named = {(n.name, n.known): n for n in nodes if isinstance(n, Literal) and n.name}
        self._constants = {self._names.of(key, key[0]): n for key, n in named.items()}
        for array in self.state:
            self._members.of(array, array.name, f"{array.owner}_{array.name}")
        for array in self.tables:
            self._names.of(array, f"{array.owner or 'table'}_{array.name}")
        shown = {param.name for entry in entries for param in entry.params}
        for function in self.functions:
            wishes = [function.name] * (function.name not in shown) + [f"{function.name}_of"]
            self._names.of(function, *wishes)
        self._scope = self._names

    def literals(self, values: Any) -> list[str]:
        if np.asarray(values).dtype.kind != "f":
            return list(map(str, np.asarray(values, dtype=int).tolist()))
        special = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
        return [special.get(text, text + "f" * (self._size == 4)) for text in self._digits(values)]

    def bytes_of(self, array: Array) -> int:
        size = self._size if array.kind == REAL else np.dtype(_WHOLE[_type(array)]).itemsize
        return array.cells.size * size

    def table(self, array: Array, name: str = "") -> str:
        head = (
            f"static const {_type(array)} {name or self._names.of(array)}{_extents(array)} TABLE = "
        )
        braces = self._braces(array.cells, 100 - len(head), "")
        return "\n".join([*comment(array.note), f"{head}{braces};"])

    def _braces(self, values: Any, room: int, indent: str) -> str:
        inner = indent + "    "
        if values.ndim > 1:
            items = [self._braces(row, 98 - len(inner), inner) for row in values]
            lines = [f"{inner}{item}," for item in items]
        else:
            items = self.literals(values)
            filled = re.findall(rf"\S.{{0,{97 - len(inner)}}}(?:,|$)", ", ".join(items))
            lines = [inner + line for line in filled]
        short = "{" + ", ".join(items) + "}"
        return short if len(short) < room else "\n".join(["{", *lines, indent + "}"])

    def members(self) -> Iterator[str]:
        for array in self.state:
            kind = f"{self.name}_real" if array.kind == REAL else "int"
            yield from comment(array.note, "    ")
            yield f"    {kind} {self._members.of(array)}{_extents(array)};"

    def constants(self) -> Iterator[str]:
        whole = [f"{n}\0=\0{v.known}" for n, v in self._constants.items() if v.kind == INT]
        for line in textwrap.wrap(f"enum {{ {', '.join(whole)}\0}};" * bool(whole), 100):
            yield ("" if line.startswith("enum") else " " * 7) + line.replace("\0", " ")
        for name, value in self._constants.items():
            if value.kind == REAL:
                yield f"#define {name} {self._text(literal(value.known), _ATOM)}"

    def definitions(self) -> Iterator[str]:
        """The inner functions, with each module's own account before the first from it."""
        for operator, (name, sign) in _EXTREMES.items():
            if operator in self._operators:
                yield f"static real {name}(real a, real b) {{ return b {sign} a ? b : a; }}"
        told = {""}
        for function in self.functions:
            if function.module_doc not in told:
                told.add(function.module_doc)
                yield "\n".join(comment(f"{'-' * 96}\n{function.module_doc.strip()}"))
            passed = self._passed(function)
            head = f"static {_result(function)} {self._names.of(function)}"
            self._enter(function, passed)
            listed = [self._declared(p, "real") for p in [*passed, *function.params]]
            state = [f"{self.name}_state *s"] * self._stateful(function)
            title = _head(head, state + listed)
            yield "\n".join([*comment(function.doc), title, "{", *self.body(function), "}"])

    def signature(self, entry: Function, name: str = "", state: bool = True) -> str:
        self._enter(entry, [])
        listed = [self._declared(param, f"{self.name}_real") for param in entry.params]
        params = [f"{self.name}_state *s"] * state + listed
        return _head(f"{_result(entry)} {self.name}_{name or entry.name}", params)

    def _passed(self, function: Function) -> list[Array]:
        return [array for array in arrays(function.body) if array.port]

    def _stateful(self, function: Function) -> bool:
        return any(array in self.state for array in arrays(function.body))

    def _enter(self, function: Function, ports: list[Array]) -> None:
        self._scope = self._names.inner()
        for param in [*ports, *function.params]:
            self._scope.of(param, param.name)

    def _declared(self, param: Variable | Array, real: str) -> str:
        kind, name = real if param.kind == REAL else "int", self._scope.of(param)
        if isinstance(param, Variable):
            return f"{kind} {name}"
        return f"{'' if param.role == 'output' else 'const '}{kind} *{name}"

    def body(self, function: Function) -> list[str]:
        """The lines between the braces. A local is declared where it is first set, if it can be."""
        self._enter(function, [] if function in self.entries else self._passed(function))
        nodes = list(walk(function.body))
        counters = {node.counter for node in nodes if isinstance(node, For)}
        own = {n: None for n in nodes if isinstance(n, Variable) and n not in counters}
        for variable in own:
            self._scope.of(variable, variable.name)
        self._declaring = {
            s for s in _declarations(function.body, nodes) if s.target not in function.params
        }
        settled = {statement.target for statement in self._declaring} | set(function.params)
        rows = {n.array: None for n in nodes if isinstance(n, Cell) and n.array.role == "local"}
        used = {*own, *arrays(function.body)}
        return [
            *(f"    real {self._scope.of(row, row.name)}{_extents(row)};" for row in rows),
            *(f"    {self._declared(v, 'real')} = 0;" for v in own if v not in settled),
            *(f"    (void){self._scope.of(p)};" for p in function.params if p not in used),
            *self._block(function.body, "    "),
        ]

    def _block(self, body: list[Statement], indent: str) -> Iterator[str]:
        for statement in body:
            yield from comment(statement.comment, indent)
            yield from self._statement(statement, indent)

    def _statement(self, statement: Statement, indent: str, lead: str = "") -> Iterator[str]:
        match statement:
            case If(test, body, orelse):
                head = f"{lead}if ({self._text(test)})"
                if not (orelse or lead):
                    yield from self._compound(head, body, indent)
                    return
                yield from [*wrapped(head + " {", indent), *self._block(body, indent + "    ")]
                if len(orelse) == 1 and isinstance(orelse[0], If) and not orelse[0].comment:
                    yield from self._statement(orelse[0], indent, "} else ")
                    return
                if orelse:
                    yield from [f"{indent}}} else {{", *self._block(orelse, indent + "    ")]
                yield f"{indent}}}"
            case For(counter, start, stop, step, body):
                outer, self._scope = self._scope, self._scope.inner()
                i, end = self._scope.of(counter, counter.name), self._text(stop, 6)
                move = {1: f"{i}++", -1: f"{i}--"}.get(step, f"{i} += {step}")
                going = f"{i} {'<' if step > 0 else '>'} {end}"
                head = f"for (int {i} = {self._text(start)}; {going}; {move})"
                yield from self._compound(head, body, indent)
                self._scope = outer
            case _:
                yield from wrapped(self._simple(statement), indent)

    def _compound(self, head: str, body: list[Statement], indent: str) -> list[str]:
        match body:
            case [Assign(comment="") | Do(comment="") | Jump(comment="") as only]:
                line = f"{indent}{head} {self._simple(only)}"
                if len(line) <= 100 and only not in self._declaring:
                    return [line]
        return [*wrapped(head + " {", indent), *self._block(body, indent + "    "), f"{indent}}}"]

    def _simple(self, statement: Statement) -> str:
        match statement:
            case Assign(Variable() as target, value) if statement in self._declaring:
                declaration = "const " * target.stable + self._declared(target, "real")
                return f"{declaration} = {self._text(value)};"
            case Assign(target, Op(name="+" | "-" | "*" | "/" as name, args=[left, right])):
                if self._text(left) == self._text(target):
                    return f"{self._text(target)} {name}= {self._text(right)};"
            case Do(call):
                return f"{'' if isinstance(call, Call) else '(void)'}{self._text(call, _ATOM)};"
            case Jump(word, value):
                return f"{word} {self._text(value)};" if value else f"{word};"
        assert isinstance(statement, Assign)
        return f"{self._text(statement.target)} = {self._text(statement.value)};"

    def _text(self, value: Expr, least: int = 0) -> str:
        text, level = self._spelt(value)
        return f"({text})" if level < least else text

    def _spelt(self, value: Expr) -> tuple[str, int]:
        match value:
            case Literal(name=name) if name:
                return self._names.of((name, value.known)), _ATOM
            case Literal():
                text = self.literals([value.known])[0]
                text = re.sub("NAN|INFINITY", r"(real)\g<0>", text)
                return text, _UNARY if text[0] in "-(" else _ATOM
            case Variable():
                return self._scope.of(value), _ATOM
            case Missing(array=array):
                return f"!{self._scope.of(array)}", _UNARY
            case Cell(array=array, index=index):
                where = "".join(f"[{self._text(at)}]" for at in index)
                if array in self.state:
                    return f"s->{self._members.of(array)}{where}", _ATOM
                text = self._scope.of(array) + where
                return f"ROM({text})" if array.constant else text, _ATOM
            case Call(function=function, args=args):
                ports = map(self._scope.of, self._passed(function))
                listed = ["s"] * self._stateful(function) + [*ports, *map(self._text, args)]
                return f"{self._names.of(function)}({', '.join(listed)})", _ATOM
        assert isinstance(value, Op)
        return self._operation(value)

    def _operation(self, op: Op) -> tuple[str, int]:
        name, (a, *others) = op.name, op.args
        if name in _EXTREMES and op.kind == REAL:
            return f"{_EXTREMES[name][0]}({', '.join(map(self._text, op.args))})", _ATOM
        if name in _EXTREMES or (name == "abs" and op.kind == INT):
            b = others[0] if others else Op(INT, None, "neg", [a])
            test = Op(0, None, "<" if name == "min" else ">", [b, a])
            return self._operation(Op(op.kind, None, "if", [test, b, a]))
        if name == "if":
            return (
                f"{self._text(a, 2)} ? {self._text(others[0], 2)} : {self._text(others[1], 1)}",
                1,
            )
        if name in _LEVELS:
            level = _LEVELS[name]
            # Further brackets where compilers warn that a reader may mistake the order.
            least = {"&": _UNARY, "or": 4, "and": 5}.get(name, level + (name in COMPARISONS))
            left = self._text(
                a, level if name == getattr(a, "name", "") in ("or", "and") else least
            )
            right = self._text(others[0], max(least, level + 1))
            return f"{left} {_SPELLING.get(name, name)} {right}", level
        if name == "int" and a.kind != REAL:
            return self._spelt(a)
        if name == "not" and isinstance(a, Op) and a.name.startswith("is"):
            return f"!{a.name}({self._text(a.args[0])})", _UNARY
        if name in ("not", "neg", "int", "real"):
            prefix = {"not": "!", "neg": "-"}.get(name, f"({name})")
            return prefix + self._text(a, _ATOM), _UNARY
        if name.startswith("is"):  # The macros give any number for true.
            return f"{name}({self._text(a)}) != 0", 5
        return (
            f"{'fabs' if name == 'abs' else name}{'f' * (self._size == 4)}({self._text(a)})",
            _ATOM,
        )


def _type(array: Array) -> str:
    if array.kind == REAL or not array.constant:
        return "real" if array.kind == REAL else "int"
    cells = array.cells
    return next(name for name, dtype in _WHOLE.items() if (cells.astype(dtype) == cells).all())


def _head(start: str, params: list[str]) -> str:
    """A function's heading, broken only between its parameters."""
    listed = ", ".join(param.replace(" ", "\0") for param in params) or "void"
    return "\n".join(wrapped(f"{start}({listed})", "")).replace("\0", " ")


def _result(function: Function) -> str:
    return "void" if function.kind is None else "real" if function.kind == REAL else "int"


def _extents(array: Array) -> str:
    return "".join(f"[{n}]" for n in array.cells.shape)


def _declarations(body: list[Statement], everywhere: list[Any]) -> Iterable[Assign]:
    """The assignments that come before every other use of their variable, within its block."""
    for n, statement in enumerate(body):
        match statement:
            case Assign(Variable() as target, value) if target not in walk([value]):
                if sum(node is target for node in walk(body[n:])) == everywhere.count(target):
                    yield statement
            case If():
                yield from _declarations(statement.body, everywhere)
                yield from _declarations(statement.orelse, everywhere)
            case For():
                yield from _declarations(statement.body, everywhere)


def _start(array: Array) -> list[Statement]:
    """Statements that fill an array of zeros with its starting values."""
    data = array.data
    if np.count_nonzero(data) <= 4:
        places = (tuple(at) for at in np.argwhere(data).tolist())
        return [Assign(cell(array, [*map(literal, at)]), literal(data[at])) for at in places]
    index = [Variable(INT, None, name, "load") for name in "ijklmn"[: data.ndim]]
    table = Array(array.name, "first", data, note=f"The starting values of {array.name}.")
    value = literal(data.flat[0]) if (data == data.flat[0]).all() else cell(table, index)
    statement: Statement = Assign(cell(array, index), value)
    for counter, size in zip(index[::-1], data.shape[::-1], strict=True):
        statement = For(counter, literal(0), literal(size), 1, [statement])
    return [statement]
