"""Flattening a function for a language with no pointers, no short circuit and no early return.

Every call that touches an array is replaced by its body. Conditional expressions, and an `and` or
`or` that guards its second operand, become branches. `break` is the only jump that is left.
"""

from dataclasses import replace

from neuroctl.export.translate import algebra
from neuroctl.export.translate.algebra import literal
from neuroctl.export.translate.ir import (
    BOOL,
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
    Op,
    Section,
    Statement,
    Variable,
    arrays,
    called,
    leaves,
    walk,
)
from neuroctl.export.translate.prune import prune


def flattened(function: Function, result: Variable) -> Function:
    """The same function with no returns. It leaves its result in the variable."""
    flat = replace(function, body=_Inliner(function, {}, {}).body(result))
    prune([flat], kept=(result,))
    return flat


class _Inliner:
    """One copy of a function. `given` stands in for its parameters. Copies share their locals."""

    def __init__(
        self, function: Function, given: dict[Expr, Expr], shared: dict[object, Variable]
    ) -> None:
        self._function, self._given, self._shared = function, given, shared
        self._result: Variable | Cell | None = None

    def body(self, result: Variable | Cell | None) -> list[Statement]:
        self._result = result
        return self._without("return", self._block(self._function.body), None)

    def _local(self, key: object, name: str, like: Expr | None = None) -> Variable:
        kind, values = (like.kind, like.values) if like else (BOOL, None)
        variable = Variable(kind, values, name, self._function.name)
        return self._shared.setdefault((self._function, key), variable)

    def _block(self, body: list[Statement]) -> list[Statement]:
        out: list[Statement] = []
        for statement in body:
            first = len(out)
            self._statement(statement, out)
            for made in out[first : first + 1]:
                made.comment = statement.comment or made.comment
        return out

    def _statement(self, statement: Statement, out: list[Statement]) -> None:
        match statement:
            case Assign(target, value):
                place = self._value(target, out)
                assert isinstance(place, Variable | Cell)
                self._store(place, value, out)
            case Do(Call() as call):
                self._inline(call, None, out)
            case Do(value):
                self._value(value, out)
            case If(test, body, orelse):
                out.append(If(self._value(test, out), self._block(body), self._block(orelse)))
            case For(counter, start, stop, step, body):
                own = self._local(counter.name, counter.name, Expr(counter.kind, None))
                self._given[counter] = own
                ends = self._value(start, out), self._value(stop, out)
                rounds = self._without("continue", self._block(body), statement)
                out.append(For(own, *ends, step, rounds, statement.place))
            case Jump(word, value):
                if value and self._result:
                    self._store(self._result, value, out)
                elif value:
                    self._value(value, out)
                out.append(Jump(word))

    def _store(self, target: Variable | Cell, value: Expr, out: list[Statement]) -> None:
        match value:
            case Op(name="if", args=[test, yes, no]):
                branch = If(self._value(test, out), [], [])
                self._store(target, yes, branch.body)
                self._store(target, no, branch.orelse)
                out.append(branch)
            case Call() if isinstance(target, Variable) and _needs_body(value):
                self._inline(value, target, out)
            case _:
                if (value := self._value(value, out)) is not target:
                    out.append(Assign(target, value))

    def _value(self, value: Expr, out: list[Statement]) -> Expr:
        match value:
            case Cell():
                return replace(value, index=[self._value(at, out) for at in value.index])
            case Op(name="if"):
                self._store(chosen := self._local(value, "choice", value), value, out)
                return chosen
            case Op(name="and" | "or" as word, args=[first, second]):
                a, later = self._value(first, out), list[Statement]()
                b = self._value(second, later)
                if not later and _harmless(second):
                    return replace(value, args=[a, b])
                test = self._local(value, "test")
                going = test if word == "and" else algebra.function("not", test)
                out += [Assign(test, a)] * (a is not test) + [If(going, [*later, Assign(test, b)])]
                return test
            case Call(function=function) if _needs_body(value):
                self._inline(value, result := self._local(value, function.name, value), out)
                return result
            case Call(function=function) if only := _formula(function):
                args = [self._value(arg, out) for arg in value.args]
                given = dict(zip(_variables(function), args, strict=True))
                return _Inliner(function, given, self._shared)._value(only, out)
            case Op() | Call():
                return replace(value, args=[self._value(arg, out) for arg in value.args])
        return self._given.get(value, value)

    def _inline(self, call: Call, result: Variable | None, out: list[Statement]) -> None:
        function, given, body = call.function, dict[Expr, Expr](), list[Statement]()
        args = [self._value(arg, out) for arg in call.args]
        for param, arg in zip(_variables(function), args, strict=True):
            assert isinstance(param, Variable)
            if param.stable and isinstance(arg, Variable | Literal):
                given[param] = arg
            else:
                body.append(Assign(param, arg))
        out.append(Section(function, body + _Inliner(function, given, self._shared).body(result)))

    def _without(self, word: str, body: list[Statement], loop: For | None) -> list[Statement]:
        flag = self._local((word, loop), "returned" if word == "return" else "skipped")
        if not _jumps(body, word):
            return body
        return [Assign(flag, literal(False)), *_structured(body, word, flag, False)]


def _variables(function: Function) -> list[Expr]:
    return [param for param in function.params if isinstance(param, Variable)]


def _formula(function: Function) -> Expr | None:
    """All that a function does, if that is plain arithmetic, which is then written in place."""
    match function.body:
        case [Jump(value=Expr() as only)]:
            names = {node.name for node in walk([only]) if isinstance(node, Op)}
            return None if called([only]) or names & {"if", "and", "or"} else only
    return None


def _needs_body(call: Call) -> bool:
    """Functions of numbers alone stay functions, but a PLC's must have an input."""
    return bool(arrays(call.function.body) or not call.args) and not _formula(call.function)


def _harmless(value: Expr) -> bool:
    """Whether it can be evaluated where Python would not have."""
    for node in walk([value]):
        if isinstance(node, Op) and node.name in ("/", "//", "%", "sqrt", "exp", "int"):
            return False
        if isinstance(node, Cell):
            for at, size in zip(node.index, node.array.data.shape, strict=True):
                if not (at.values and min(at.values) >= 0 and max(at.values) < size):
                    return False
    return not any(isinstance(node, Call) for node in walk([value]))


def _jumps(body: list[Statement], word: str) -> bool:
    return any(isinstance(node, Jump) and node.word == word for node in walk(body))


def _structured(body: list[Statement], word: str, flag: Variable, looping: bool) -> list[Statement]:
    """A jump to the end of the block becomes an `else`, or where that will not do, sets a flag."""
    for n, statement in enumerate(body):
        if not _jumps([statement], word):
            continue
        before, rest = body[:n], body[n + 1 :]
        if isinstance(statement, Jump):
            return [*before, Assign(flag, literal(True)), *[Jump("break")] * looping]
        if isinstance(statement, If):
            yes, no = statement.body, statement.orelse
            if not looping and leaves(yes) and not _jumps(no, word):
                no, rest = no + rest, []
            elif not looping and leaves(no) and not _jumps(yes, word):
                yes, rest = yes + rest, []
            yes, no = (_structured(side, word, flag, looping) for side in (yes, no))
            before.append(replace(statement, body=yes, orelse=no))
        else:
            assert isinstance(statement, For)
            before.append(replace(statement, body=_structured(statement.body, word, flag, True)))
            before += [If(flag, [Jump("break")])] * looping
        rest = _structured(rest, word, flag, looping)
        return before + (rest if looping else [If(algebra.function("not", flag), rest)])
    return body
