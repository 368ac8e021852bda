"""A kernel's syntax tree and comments, and the check that it keeps to the subset's grammar."""

import ast
import inspect
import io
import re
import textwrap
import tokenize
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from neuroctl.export.translate.ir import Untranslatable

_STATEMENTS = ast.Assign, ast.AugAssign, ast.If, ast.For, ast.Expr
_JUMPS = ast.Return, ast.Break, ast.Continue, ast.Pass
_VALUES = ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.Call
_OPERATIONS = ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp
_GRAMMAR = _STATEMENTS + _JUMPS + _VALUES + _OPERATIONS


class Source:
    """One function. `assignments` counts the places where each of its locals is given a value."""

    def __init__(self, function: Callable[..., Any]) -> None:
        lines, self._first = inspect.getsourcelines(function)
        text = textwrap.dedent("".join(lines))
        tree = ast.parse(text).body[0]
        self.function, self._lines = function, text.splitlines()
        if not isinstance(tree, ast.FunctionDef):
            raise self.located(Untranslatable("Only a def can be translated."), tree)
        self.name, self.params = tree.name.lstrip("_"), tree.args.args
        self.doc, self.module_doc = inspect.getdoc(function) or "", function.__globals__["__doc__"]
        self.body = tree.body[bool(self.doc) :]
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self._comments = {
            token.start[0]: token.string.lstrip("# ")
            for token in tokens
            if token.type == tokenize.COMMENT and not token.string.startswith(("# type:", "# noqa"))
        }
        nodes = [node for statement in self.body for node in ast.walk(statement)]
        for node in nodes:
            if isinstance(node, ast.stmt | ast.expr) and not _allowed(node):
                words = ast.unparse(node).splitlines()[0]
                raise self.located(Untranslatable(f"`{words}` cannot be translated."), node)
        counters = [node.target for node in nodes if isinstance(node, ast.For)]
        updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
        self.assignments = Counter(param.arg for param in self.params) + Counter(
            node.id
            for node in nodes + updated
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            if node not in counters
        )

    def comment(self, node: ast.stmt) -> str:
        """What is written just above a statement, and beside its first line."""
        first = node.lineno
        while self._lines[first - 2].lstrip().startswith("#"):
            first -= 1
        return " ".join(filter(None, map(self._comments.get, range(first, node.lineno + 1))))

    def place(self, node: ast.stmt | ast.expr) -> str:
        return f"{self.function.__code__.co_filename}, line {self._first + node.lineno - 1}"

    def located(self, error: Untranslatable, node: ast.stmt | ast.expr) -> Untranslatable:
        error.place = error.place or self.place(node)
        return error


def _allowed(node: ast.AST) -> bool:
    match node:
        case ast.For(target=ast.Name(), iter=ast.Call(func=ast.Name("range")), orelse=[]):
            return True
        case ast.For() | ast.Call(keywords=[_, *_]) | ast.Slice(step=ast.expr()):
            return False
        case ast.Constant(value):
            return value is None or isinstance(value, int | float)
    return isinstance(node, _GRAMMAR)


@cache
def source_of(kernel: Any) -> Source:
    return Source(getattr(kernel, "py_func", kernel))


@cache
def field_notes(doc: str) -> dict[str, str]:
    """What a named tuple's docstring says of each field, under "Attributes:"."""
    listing = doc.partition("Attributes:\n")[2]
    entries = re.findall(r"^    (\w[\w, ]*): (.*(?:\n {8}.*)*)", listing, re.MULTILINE)
    return {
        name: " ".join(note.split()) if name == names else f"{names}: {' '.join(note.split())}"
        for names, note in entries
        for name in names.split(", ")
    }
