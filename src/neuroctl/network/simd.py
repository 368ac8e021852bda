"""Eight numbers that a kernel treats as one, in as few vector registers as the processor allows.

The compiler vectorises only long loops well, and a plan has a handful of variables. A row of a
`padded` array is addressed in whole *packs* of eight, with no check. Each function below states
in NumPy what its compiled form does. In exported code a row is not padded, and is one pack.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from neuroctl.runtime.arrays import Floats, aligned
from neuroctl.runtime.jit import inlined

LANES = 8
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)
_PADDING = ContextVar("padding", default=LANES)


def zero() -> Floats:
    return np.zeros(LANES)


def load(row: Floats, pack: int) -> Floats:
    return row.reshape(-1, LANES)[pack].copy()  # type: ignore[no-any-return]


def store(row: Floats, pack: int, values: Floats) -> None:
    row.reshape(-1, LANES)[pack] = values


def add_scaled(total: Floats, gain: float, values: Floats) -> Floats:
    return total + gain * values


def inner(a: Floats, b: Floats) -> float:
    return float(a @ b)


@inlined
def packs(row: Floats) -> int:
    return row.size // LANES


@inlined
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for pack in range(packs(a)):
        total += inner(load(a, pack), load(b, pack))
    return total


@inlined
def clear(row: Floats) -> None:
    for pack in range(packs(row)):
        store(row, pack, zero())


@inlined
def copy(source: Floats, target: Floats) -> None:
    for pack in range(packs(target)):
        store(target, pack, load(source, pack))


def padded(*shape: int) -> Floats:
    """Zeros with the last axis lengthened to whole packs, none of which straddles a cache line."""
    lanes = _PADDING.get()
    return np.asarray(aligned(*shape[:-1], -(-shape[-1] // lanes) * lanes))


@contextmanager
def unpadded() -> Iterator[None]:
    """Within this `padded` adds nothing, which makes arrays to translate and never to run."""
    token = _PADDING.set(1)
    try:
        yield
    finally:
        _PADDING.reset(token)


class _Pack(types.Type):  # type: ignore[misc]
    pass


_PACK = _Pack("pack")
register_model(_Pack)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _compiles(function: Any, typer: Any, *arguments: Any) -> Callable[[Any], Any]:
    type_callable(function)(lambda _: typer)
    return lower_builtin(function, *arguments)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    pack = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [pack])


@_compiles(zero, lambda: _PACK)
def _zero(*_: Any) -> Any:
    return ir.Constant(_VECTOR, None)


@_compiles(load, lambda row, pack: _PACK, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


@_compiles(store, lambda row, pack, values: types.none, types.Array, types.Integer, _Pack)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


@_compiles(add_scaled, lambda total, gain, values: _PACK, _Pack, types.float64, _Pack)
def _add_scaled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    total, gain, values = arguments
    first = builder.insert_element(ir.Constant(_VECTOR, None), gain, _INDEX(0))
    return builder.fadd(total, builder.fmul(_shuffled(builder, first, [0] * LANES), values))


@_compiles(inner, lambda a, b: types.float64, _Pack, _Pack)
def _inner(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values = builder.fmul(*arguments)
    for half in (4, 2, 1):
        values = builder.fadd(values, _shuffled(builder, values, [i ^ half for i in range(LANES)]))
    return builder.extract_element(values, _INDEX(0))


def _shuffled(builder: Any, values: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(_INDEX, LANES)(order))
