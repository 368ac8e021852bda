"""Small kernels give the same in Python, in C, and in C once flattened as for Structured Text."""

import ctypes
import inspect
import math
from typing import NamedTuple

import numpy as np
import pytest
from c_support import STRICT, run

from neuroctl.export.precision import Precision
from neuroctl.export.subjects.base import cells
from neuroctl.export.translate import c, ir
from neuroctl.export.translate.cost import operations
from neuroctl.export.translate.front import translate
from neuroctl.export.translate.inline import flattened

FIRST, SECOND = range(2)


class Parts(NamedTuple):
    table: np.ndarray
    memory: np.ndarray
    counts: np.ndarray
    gain: float
    unused: bool


def parts():
    return Parts(np.arange(12.0).reshape(3, 4), np.ones((2, 4)), np.zeros(2, np.int64), 0.5, False)


def _first_above(rows, level):
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            if j == 1:
                continue
            if rows[i, j] > level:
                return 10 * i + j
            if rows[i, j] < -level:
                break
    return -1


def _count(p, x):
    p.counts[FIRST] += 1
    return x > 0


def _tally(p):
    p.counts[FIRST] = (p.counts[FIRST] + 1) % 5
    return p.counts[FIRST]


def _ends(a, b):
    if a < b:
        return a, b, True
    return b, a, False


def _cell(p, i):
    return p.table[0, i] if i > 1 else -1.0


def jumps(p, x, y):
    y[0] = _first_above(p.table, 6 * x[0])
    total = 0
    for i in range(5, -1, -2):
        if x[1] * i > 2:
            if x[2] > 0:
                continue
            total += 100
        elif x[1] * i < -2:
            break
        total += x[2]
    y[1] = total
    if x[0] > 1:
        return
    y[2] = x[1] > 0 and _count(p, x[2])
    y[3] = p.counts[FIRST]


def arithmetic(p, x, y):
    k = int(5 * x[0])
    y[0] = k % 3 + 10 * (k // 3) + 100 * (k & 3) + x[1] % 0.7
    y[1] = max(x[0], x[1], 0) - min(k, 2) + abs(k) - -(x[2] ** 2) + (-1 < x[0] <= x[1] < 1)
    y[2] = math.floor(x[0]) + np.sqrt(abs(x[1])) * np.exp(p.gain * x[2]) + (p.gain or 3.0)
    y[3] = _cell(p, k % 4) - _cell(p, (k + 1) % 4) + (0 <= k < 4 and p.table[1, k] > 5)


def views(p, x, y):
    # Remembered in the translation.
    p.counts[SECOND] = (p.counts[SECOND] + 1) % 2
    row, column = p.memory[p.counts[SECOND]], p.table[:, -1]
    p.counts[SECOND] = 0 if x[0] > 1 else p.counts[SECOND]
    row[0], row[1] = row[1] + x[0], row[0]
    low, high, rising = _ends(x[1], x[2])
    low, high = (high, low) if rising else (low, high)
    tail = row[1:]
    y[0] = y[1] = tail[0] + column[1:][-1] + tail.size
    y[2], y[3] = low - 2 * high, p.table[0, 0] if p.unused else row[0]
    gap = _tally(p) - _tally(p)
    y[3] += gap


def opened(body):
    """With the statements of each inlined section in its place."""
    for statement in body:
        for block in ("body", "orelse"):
            if hasattr(statement, block):
                setattr(statement, block, list(opened(getattr(statement, block))))
        yield from statement.body if isinstance(statement, ir.Section) else [statement]


def translated(kernel):
    arguments = {"p": parts(), "x": cells("x", 3), "y": cells("y", 4, "output")}
    return translate({"run": (kernel, arguments)})[0]


def as_c(entry):
    p = c.Printer([entry], "net", 8, Precision.named("double").digits, [])
    lines = [
        "#include <math.h>",
        "#define TABLE",
        "#define ROM(x) x",
        "typedef double real, net_real;",
    ]
    lines += ["typedef struct {", *p.members(), "int loaded; } net_state;", *p.constants()]
    lines += [*map(p.table, p.tables), *p.definitions()]
    lines += ["void load(net_state *s) { (void)s;", *p.body(p.load), "}"]
    return "\n".join([*lines, p.signature(entry), "{ (void)s;", *p.body(entry), "}", ""])


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("kernel", [jumps, arithmetic, views])
def test_a_translation_does_what_python_does(kernel, flat, tmp_path):
    entry = translated(kernel)
    if flat:
        entry = flattened(entry, ir.Variable(ir.BOOL, None, "result", ""))
        entry.body = list(opened(entry.body))
        for node in ir.walk(entry.body):
            node.stable = False  # Copies of a function share its locals, so none is const.
        assert {n.word for n in ir.walk(entry.body) if isinstance(n, ir.Jump)} <= {"break"}
    (tmp_path / "net.c").write_text(as_c(entry))
    run("gcc", *STRICT, "-shared", "-fPIC", "net.c", "-lm", folder=tmp_path)
    library, state, p = ctypes.CDLL(str(tmp_path / "a.out")), np.zeros(100), parts()
    library.load(ctypes.c_void_p(state.ctypes.data))
    for x in np.random.default_rng(0).normal(size=(300, 3)):
        got, expected = np.zeros((2, 4))
        library.net_run(*(ctypes.c_void_p(a.ctypes.data) for a in (state, x, got)))
        kernel(p, x, expected)
        np.testing.assert_allclose(got, expected, atol=1e-12)


def test_tables_state_names_and_comments_come_from_the_kernel():
    text = as_c(translated(views))
    assert "static const real parts_table[3][4]" in text
    assert "net_real memory[2][4];" in text
    assert "/* Remembered in the translation. */\n    s->counts[SECOND] = " in text
    assert "UNUSED" not in text
    assert "memory" not in as_c(translated(jumps))


def unbounded(p, x, y):
    if p.unused:
        while x[0] > 0:  # This one, though it is never reached.
            pass


def allocates(p, x, y):
    y[0] = np.zeros(3)[0]  # This one.


def whole_arrays(p, x, y):
    y[0] = x[0]
    y[1] = p.table[0] + 1  # This one.


def recursive(p, x, y):
    recursive(p, x, y)  # This one.


def either_row(p, x, y):
    if x[0] > 0:
        row = p.memory[0]
    y[0] = row[0]  # This one.


def unordered(p, x, y):
    y[0] = p.counts[FIRST] + _count(p, x[0])  # This one.


def late_counter(p, x, y):
    for i in range(3):
        y[i] = 0.0
    y[3] = i  # This one.


@pytest.mark.parametrize(
    "kernel", [unbounded, allocates, whole_arrays, recursive, either_row, unordered, late_counter]
)
def test_what_is_outside_the_subset_is_refused_by_file_and_line(kernel):
    lines, first = inspect.getsourcelines(kernel)
    line = first + next(n for n, text in enumerate(lines) if "# This one" in text)
    with pytest.raises(ir.Untranslatable, match=rf"test_translate\.py, line {line}: "):
        translated(kernel)


def triangle(p, x, y):
    for i in range(4):
        for j in range(i):
            y[j] = x[0]


def endless(p, x, y):
    for _ in range(int(x[0])):
        y[0] += 1


def test_operations_are_counted_round_by_round():
    # Three for each test of a loop's end, and one for each assignment.
    assert operations(translated(triangle).body) == 3 * (5 + 1 + 2 + 3 + 4) + (1 + 2 + 3)
    with pytest.raises(ir.Untranslatable, match=r"translate\.py, line \d+: End this loop"):
        operations(translated(endless).body)
