"""The intermediate form, once flattened, as Structured Text of IEC 61131-3, second edition.

The language has no way to write infinity or NaN, and controllers differ in how they compare them.
So two huge numbers stand in for them, and the helpers in the template know those.
"""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from neuroctl.export.translate.algebra import COMPARISONS, binary, literal
from neuroctl.export.translate.inline import flattened
from neuroctl.export.translate.ir import (
    BOOL,
    REAL,
    Array,
    Assign,
    Call,
    Cell,
    Expr,
    For,
    Function,
    If,
    Literal,
    Op,
    Section,
    Statement,
    Variable,
    arrays,
    called,
    walk,
)
from neuroctl.export.translate.printing import Names, wrapped
from neuroctl.runtime.errors import InputError

_TYPES = "BOOL|BYTE|[DL]?WORD|U?[SDL]?INT|L?REAL|W?STRING|W?CHAR|L?TIME|L?DATE|L?TOD|L?DT|BCD"
# Keywords, and the standard's types, functions and blocks, which share one space with all names.
RESERVED = "|".join(
    rf"""(END|VAR|ANY)_\w+ (CTU|CTD|CTUD|ADD|SUB|MUL|DIV|CONCAT)(_({_TYPES}))+ READ_(ONLY|WRITE)
    ({_TYPES}|DATE_AND_TIME|TIME_OF_DAY)(_BCD)?_TO_\w+ [RF]_EDGE
    (SAFE)?({_TYPES}) TO_({_TYPES}) L?TIME_OF_DAY L?DATE_AND_TIME INITIAL_STEP NON_RETAIN [RF]_TRIG
    FUNCTION(_BLOCK)? REF(_TO)? ABSTRACT ACTION AND ANY ARRAY AT BY CASE CLASS CONFIGURATION
    CONSTANT CONTINUE DO ELSE ELSIF EN ENO EXIT EXTENDS FALSE FINAL FOR FROM IF IMPLEMENTS INTERFACE
    INTERNAL INTERVAL METHOD MOD NAMESPACE NOT NULL OF ON OR OVERLAP OVERRIDE POINTER PRIORITY
    PRIVATE PROGRAM PROPERTY PROTECTED PUBLIC REFERENCE REPEAT RESOURCE RETAIN RETURN SINGLE STEP
    STRUCT SUPER TASK THEN THIS TO TRANSITION TRUE TYPE UNION UNTIL USING VAR VOID WHILE WITH XOR
    ABS A?SIN A?COS A?TAN2? SQRT LN LOG EXPT? TRUNC ADD SUB MUL DIV MOVE SH[LR] RO[LR] SEL MAX MIN
    LIMIT MUX [GL][TE] EQ NE LEN LEFT RIGHT MID CONCAT INSERT DELETE REPLACE FIND (MUL|DIV)TIME ADR
    SIZEOF SR RS CTU CTD CTUD TP TON TOF RTC SEMA PID RAMP INTEGRAL DERIVATIVE HYSTERESIS
    LDN? STN? [SR]1? CLK CU CD PV IN PT (AND|OR|XOR)N (CAL|RET|JMP)(CN?)?""".split()
)
_LEVELS = {"or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "//": 5, "%": 5}
_LEVELS |= dict.fromkeys(COMPARISONS, 3)
_ATOM = 6
_SPELLING = {"and": "AND", "or": "OR", "==": "=", "!=": "<>", "//": "/", "%": "MOD"}
# Some compilers refuse a literal beyond the range of REAL, even for an LREAL.
_INFINITY, _TINY = 1e30, 1.2e-38
_HELPERS = "isfinite", "isnan", "floor", "checked"


def comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(re.sub(r"(?<=\()\*|(?<=\*)\)", r" \g<0>", text), 100 - len(indent))
    marked = [f"{indent}{'  ' if n else '(*'} {line}" for n, line in enumerate(lines)]
    return [*marked[:-1], f"{marked[-1]} *)"] if lines else []


class Printer:
    """Prints one entry as the body of a block. Reals have `size` bytes, and `digits` spells them.

    Attributes:
        block: the flattened entry, which leaves its result in the variable `result`.
        functions: those of numbers alone that it calls.
        helpers: the name of each function that the template must supply.
    """

    def __init__(
        self,
        entry: Function,
        result: Variable,
        name: str,
        size: int,
        digits: Callable[[Any], list[str]],
    ) -> None:
        self.name, self._size, self._digits = name, size, digits
        self.real = "REAL" if size == 4 else "LREAL"
        self.block = flattened(entry, result)
        self.functions, self.arrays = called(self.block.body), arrays(self.block.body)
        self.names = Names(f"{RESERVED}|{name}|{name}_test", fold=True)
        nodes = walk(s for function in [*self.functions, self.block] for s in function.body)
        used = {"isfinite", "checked", *(node.name for node in nodes if isinstance(node, Op))}
        self.helpers = {h: self.names.of(h, f"{name}_{h}") for h in _HELPERS if h in used}
        for function in self.functions:
            self.names.of(function, f"{name}_{function.name}")
        self.names.of(result, result.name)

    def type_of(self, thing: Expr | Array) -> str:
        return ("BOOL", "DINT", self.real)[thing.kind]

    def bytes_of(self, things: Iterable[Expr | Array]) -> int:
        counts = ((t.cells.size if isinstance(t, Array) else 1, t.kind) for t in things)
        return sum(count * (1, 4, self._size)[kind] for count, kind in counts)

    def literals(self, values: Any) -> list[str]:
        values = np.ravel(values)
        if values.dtype.kind != "f":
            return [str(value).upper() for value in values.tolist()]
        if (lost := values[np.isfinite(values) & (np.abs(values) > _INFINITY / 100)]).size:
            raise InputError(f"{lost[0]:g} is too large for Structured Text. Rescale the signals.")
        values = np.nan_to_num(values, True, 3 * _INFINITY, _INFINITY, -_INFINITY)
        values = np.sign(values) * np.maximum(np.abs(values), _TINY)
        return [re.sub(r"^(-?\d+)e", r"\1.0e", text).upper() for text in self._digits(values)]

    def huge(self, share: float) -> str:
        """This share of what stands for infinity."""
        return f"{share * _INFINITY:.1E}"

    def declared(self, array: Array, name: str = "") -> str:
        extents = ", ".join(f"0..{n - 1}" for n in array.cells.shape)
        line = f"{name or self._name(array)} : ARRAY[{extents}] OF {self.type_of(array)}"
        if array.constant or array.data.any():
            items = self.literals(array.cells)
            same = len(items) > 1 and len(set(items)) == 1
            line += f" := [{len(items)}({items[0]})]" if same else f" := [{', '.join(items)}]"
        return "\n".join([*comment(array.note, "    "), *wrapped(f"{line};", "    ")])

    def constants(self, function: Function) -> list[str]:
        named = {self._name(n): n for n in walk(function.body) if isinstance(n, Literal) and n.name}
        values = ((name, self.type_of(n), self.literals(n.known)[0]) for name, n in named.items())
        return [f"    {name} : {kind} := {value};" for name, kind, value in values]

    def variables(self, function: Function) -> list[Variable]:
        """Its own, without its parameters and its result."""
        nodes = walk(function.body)
        own = {n: None for n in nodes if isinstance(n, Variable) and n not in function.params}
        return [variable for variable in own if variable.owner]

    def scalars(self, variables: Iterable[Any]) -> Iterator[str]:
        groups: dict[tuple[str, str], list[str]] = {}
        for v in variables:
            groups.setdefault((v.owner, self.type_of(v)), []).append(self._name(v))
        for (_, kind), names in groups.items():
            yield from wrapped(f"{', '.join(names)} : {kind};", "    ")

    def definition(self, function: Function) -> str:
        name, result = self.names.of(function), Variable(function.kind or BOOL, None, "", "")
        self.names.alias(result, function)
        flat = flattened(function, result)
        inputs = [f"    {self._name(param)} : {self.type_of(param)};" for param in flat.params]
        sections = {
            "VAR_INPUT": inputs,
            "VAR CONSTANT": self.constants(flat),
            "VAR": list(self.scalars(self.variables(flat))),
        }
        lines = [*comment(function.doc), f"FUNCTION {name} : {self.type_of(result)}"]
        for word, declarations in sections.items():
            lines += [word, *declarations, "END_VAR"] if declarations else []
        return "\n".join([*lines, *self.statements(flat.body, "    "), "END_FUNCTION"])

    def _name(self, thing: Array | Variable | Literal) -> str:
        """With its owner in front, which also keeps it from any vendor's keywords."""
        if isinstance(thing, Literal):
            return self.names.of((thing.name, thing.known), f"C_{thing.name}")
        return self.names.of(thing, f"{thing.owner or 'scan'}_{thing.name}")

    def statements(self, body: list[Statement], indent: str) -> Iterator[str]:
        inner = indent + "  "
        for statement in body:
            yield from comment(statement.comment, indent)
            match statement:
                case Assign(target, value):
                    yield from wrapped(f"{self.text(target)} := {self.text(value)};", indent)
                case If():
                    yield from self._branches(statement, indent, "IF")
                case For():
                    yield from self._loop(statement, indent)
                case Section(function, inside):
                    summary = function.doc.partition("\n\n")[0]
                    yield from comment(function.name + f": {summary}" * bool(summary), indent)
                    yield from self.statements(inside, inner)
                case _:
                    yield f"{indent}EXIT;"

    def _loop(self, loop: For, indent: str) -> Iterator[str]:
        """Some versions of matiec skip a FOR of one round, so such a loop is given one to spare."""
        starts, stops, step = loop.start.values or (), loop.stop.values or (), loop.step
        spare = min((len(range(a, b, step)) for a in starts for b in stops), default=0) < 2
        last = binary("+", loop.stop, literal(step * spare - (1 if step > 0 else -1)))
        i, by = self.text(loop.counter), f" BY {step}" * (step != 1)
        yield from wrapped(
            f"FOR {i} := {self.text(loop.start)} TO {self.text(last)}{by} DO", indent
        )
        if spare:
            ended = f"{i} {'>=' if step > 0 else '<='} {self.text(loop.stop, 4)}"
            yield from wrapped(f"IF {ended} THEN EXIT; END_IF;", indent + "  ")
        yield from [*self.statements(loop.body, indent + "  "), f"{indent}END_FOR;"]

    def _branches(self, branch: If, indent: str, word: str) -> Iterator[str]:
        yield from wrapped(f"{word} {self.text(branch.test)} THEN", indent)
        yield from self.statements(branch.body, indent + "  ")
        match branch.orelse:
            case [If(comment="") as further]:
                yield from self._branches(further, indent, "ELSIF")
                return
            case [_, *_]:
                yield from [f"{indent}ELSE", *self.statements(branch.orelse, indent + "  ")]
        yield f"{indent}END_IF;"

    def text(self, value: Expr, least: int = 0) -> str:
        text, level = self._spelt(value)
        return f"({text})" if level < least else text

    def _spelt(self, value: Expr) -> tuple[str, int]:
        match value:
            case Literal(name=""):
                if not math.isfinite(value.known):
                    word = "NaN" if math.isnan(value.known) else "infinity"
                    return f"{self.literals(value.known)[0]} (* {word} *)", 0
                return self.literals(value.known)[0], 0 if value.known < 0 else _ATOM
            case Literal() | Variable():
                return self._name(value), _ATOM
            case Cell(array=array, index=index):
                return f"{self._name(array)}[{', '.join(map(self.text, index))}]", _ATOM
            case Call(function=function, args=args):
                return f"{self.names.of(function)}({', '.join(map(self.text, args))})", _ATOM
            case Op(name="&", args=[a, mask]):
                return self._spelt(binary("%", a, literal(mask.known + 1)))
            case Op(name=name, args=[a, b]) if name in _LEVELS:
                level = _LEVELS[name]
                left = self.text(a, level + (name in COMPARISONS))
                return f"{left} {_SPELLING.get(name, name)} {self.text(b, level + 1)}", level
            case Op(name="not", args=[a]):
                return f"NOT {self.text(a, _ATOM)}", 2
            case Op(name="neg", args=[a]):
                return f"-{self.text(a, _ATOM)}", 0
        assert isinstance(value, Op)
        whole = "TRUNC" if value.args[0].kind == REAL else "BOOL_TO_DINT"
        words = {"int": whole, "real": f"DINT_TO_{self.real}"} | self.helpers
        word = words.get(value.name, value.name.upper())
        return f"{word}({', '.join(map(self.text, value.args))})", _ATOM
