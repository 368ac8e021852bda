"""Building expressions with Python's meaning, and folding what is known already."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from neuroctl.export.translate.ir import (
    BOOL,
    INT,
    REAL,
    Array,
    Call,
    Cell,
    Expr,
    Literal,
    Op,
    Untranslatable,
    Values,
    Variable,
    arrays,
    changed,
    walk,
)

FEW = 8  # An expression with more possible values than this counts as unknown.
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,  # Like %, only on numbers that are not negative, or with no remainder.
    "%": operator.mod,
    "&": operator.and_,  # Only with 2^n - 1.
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
    "neg": operator.neg,
    "if": lambda test, yes, no: yes if test else no,
    "min": min,
    "max": max,
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "floor": lambda x: float(math.floor(x)),
    "isfinite": math.isfinite,
    "isnan": math.isnan,
    "int": int,
    "real": float,
}


def literal(value: Any, name: str = "") -> Literal:
    value = value.item() if isinstance(value, np.generic) else value
    kind = BOOL if isinstance(value, bool) else INT if isinstance(value, int) else REAL
    return Literal(kind, frozenset([value]), name if kind != BOOL else "")


def few(values: Iterable[Any]) -> Values:
    distinct = frozenset(values)
    return distinct if len(distinct) <= FEW else None


def union(a: Values, b: Values) -> Values:
    return None if a is None or b is None else few(a | b)


def pure(value: Expr) -> bool:
    return not changed([value])


def stable(value: Expr) -> bool:
    """Whether it gives the same wherever it is evaluated from here on."""
    variables = (node for node in walk([value]) if isinstance(node, Variable))
    return all(v.stable for v in variables) and all(a.constant for a in arrays([value]))


def natural(value: Expr) -> bool:
    """Whether it is sure not to be negative."""
    if value.values:
        return bool(min(value.values) >= 0)
    match value:
        case Variable():
            return value.natural
        case Cell(array=array):
            return array.constant and bool((array.data >= 0).all())
        case Op(name="&"):
            return True
        case Op(name="+" | "*" | "//" | "%" | "min" | "max"):
            return all(map(natural, value.args))
    return False


def check_order(operands: Sequence[Expr]) -> None:
    """C evaluates operands in any order, so none may change what another reads."""
    for one, other in itertools.permutations(operands, 2):
        if (written := changed([one])) and written.intersection(arrays([other])):
            raise Untranslatable("A call changes an array that is read beside it. Split the line.")


def _op(name: str, kind: int, *args: Expr) -> Expr:
    sets = [arg.values for arg in args if arg.values is not None]
    try:
        rows = itertools.product(*sets)
        values = few(OPERATORS[name](*row) for row in rows) if len(sets) == len(args) else None
    except (ArithmeticError, ValueError):
        values = None
    result = Op(kind, values, name, list(args))
    named = any(isinstance(n, Literal) and n.name for n in walk(args))
    if kind == REAL:  # Settings stay in sight, under their names.
        folds = not named and all(isinstance(arg, Literal) for arg in args)
    else:
        folds = not (named and name in ("+", "-", "*") and all(a.known is not None for a in args))
    return literal(result.known) if folds and result.known is not None else result


def cast(value: Expr, kind: int) -> Expr:
    if value.kind == kind:
        return value
    if kind == BOOL:
        return binary("!=", value, literal(0))
    return _op("int", INT, value) if kind == INT else _op("real", REAL, cast(value, INT))


def _alike(values: Sequence[Expr], least: int = INT) -> list[Expr]:
    kind = max(least, *(value.kind for value in values))
    return [cast(value, kind) for value in values]


def _is(value: Expr, number: int) -> bool:
    """Whether it is that number, with no name that a reader would miss."""
    plain = isinstance(value, Variable) or (isinstance(value, Literal) and not value.name)
    return plain and bool(value.known == number)


def binary(name: str, a: Expr, b: Expr) -> Expr:
    check_order([a, b])
    if name in ("&", "|") and a.kind == b.kind == BOOL and pure(b):
        return logical("and" if name == "&" else "or", a, b)
    if name == "**" and b.known in (2, 3) and pure(a):
        return binary("*", a if b.known == 2 else binary("*", a, a), a)
    if name == "**" and isinstance(a, Literal) and isinstance(b, Literal):
        return literal(a.known**b.known)
    if name not in OPERATORS:
        raise Untranslatable(f"{name} cannot be used on these numbers.")
    a, b = _alike([a, b], REAL if name == "/" else INT)
    if name in COMPARISONS:
        unreachable = (name, b.known) in (("<", -math.inf), (">", math.inf)) and pure(a)
        return literal(False) if unreachable else _op(name, BOOL, a, b)
    if name in ("//", "%", "&"):
        return _divided(name, a, b)
    if _is(b, 1 if name in "*/" else 0):
        return a
    if name in "+*" and _is(a, 1 if name == "*" else 0):
        return b
    if name == "*" and a.kind == INT and 0 in (a.known, b.known) and pure(a) and pure(b):
        return literal(0)
    if name in "+-" and a.kind == INT and isinstance(b, Literal) and not b.name:
        return _shifted(a, b.known if name == "+" else -b.known)
    return _op(name, a.kind, a, b)


def _shifted(value: Expr, by: int) -> Expr:
    """value + by, where i + 1 - 1 is i."""
    match value:
        case Op(name="+" | "-" as sign, args=[rest, Literal(name="") as last]):
            value, by = rest, by + (last.known if sign == "+" else -last.known)
    return _op("+" if by > 0 else "-", INT, value, literal(abs(by))) if by else value


def _divided(name: str, a: Expr, b: Expr) -> Expr:
    """Python rounds a quotient down, and both other languages toward zero."""
    if not (pure(a) and pure(b)):
        raise Untranslatable(f"Give the operands of {name} names of their own.")
    if name == "&":
        if a.kind == REAL or b.known is None or b.known & (b.known + 1):
            raise Untranslatable("The right of & must be a constant 2^n - 1.")
        return a if b.known == -1 else literal(0) if b.known == 0 else _op("&", INT, a, b)
    if a.kind == REAL:
        whole = function("floor", binary("/", a, b))
        return whole if name == "//" else binary("-", a, binary("*", b, whole))
    if not natural(b):
        raise Untranslatable(f"The right of {name} must be a size or a setting above 0.")
    if b.known == 1:
        return a if name == "//" else literal(0)
    if natural(a):
        return _op(name, INT, a, b)
    rest = _op("%", INT, binary("+", _op("%", INT, a, b), b), b)
    return rest if name == "%" else _op("//", INT, binary("-", a, rest), b)


def logical(name: str, a: Expr, b: Expr) -> Expr:
    """`and` or `or`, on truth values."""
    a, b, decisive = cast(a, BOOL), cast(b, BOOL), name == "or"
    if a.known is not None:
        return a if a.known == decisive else b
    if b.known is not None and (b.known != decisive or pure(a)):
        return b if b.known == decisive else a
    return _op(name, BOOL, a, b)


def choice(test: Expr, yes: Expr, no: Expr) -> Expr:
    yes, no = _alike([yes, no], BOOL)
    if (
        isinstance(yes, Literal)
        and isinstance(no, Literal)
        and yes.known == no.known
        and pure(test)
    ):
        return yes
    values = union(yes.values, no.values) if pure(test) else None
    return Op(yes.kind, values, "if", [test, yes, no])


def function(name: str, *args: Expr) -> Expr:
    """An operator with one operand, or min or max."""
    if name in ("min", "max"):
        if len(args) < 2 or not all(map(pure, args)):
            raise Untranslatable(f"Give {name} two or more numbers, with no call that writes.")
        a, b = _alike([function(name, *args[:-1]) if args[2:] else args[0], args[-1]])
        return _op(name, a.kind, a, b)
    if len(args) != 1 or (name == "abs" and not pure(args[0])):
        raise Untranslatable(f"Give {name} one number, with no call that writes.")
    if name == "not":
        value = cast(args[0], BOOL)
        match value:
            case Op(name="not", args=[inner]):
                return inner
            case Op(name="==" | "!=" as sign):
                return _op("!=" if sign == "==" else "==", BOOL, *value.args)
        return _op(name, BOOL, value)
    (value,) = _alike(args, INT if name in ("neg", "abs") else REAL)
    return _op(name, BOOL if name.startswith("is") else value.kind, value)


def selected(array: Array, index: Sequence[Expr]) -> Any:
    """A NumPy index of every cell that this index may reach."""
    axes = [
        range(size) if at.values is None else [i for i in at.values if 0 <= i < size]
        for at, size in zip(index, array.data.shape, strict=True)
    ]
    return np.ix_(*(np.array(axis, dtype=np.intp) for axis in axes))


def cell(array: Array, index: Sequence[Expr]) -> Cell:
    if array.role != "field":
        return Cell(array.kind, None, array, list(index))
    # An index that is known to be outside lies in a branch that never runs. Compilers object.
    sizes = zip(index, array.cells.shape, strict=True)
    index = [at if at.known is None or 0 <= at.known < n else literal(0) for at, n in sizes]
    cells = selected(array, index)
    unknown = array.written[cells].any()
    values = None if unknown else few(np.unique(array.data[cells])[: FEW + 1].tolist()) or None
    return Cell(array.kind, values, array, index)


def read(value: Cell | Call) -> Expr:
    """Whole numbers that are known become literals. Reals keep their place in their table."""
    return literal(value.known) if value.kind != REAL and value.known is not None else value
