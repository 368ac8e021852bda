"""BP training on Dask arrays and DataFrames that are larger than memory.

An ordinary fit on a random sample settles the structure and gives the start. Each network is then
trained on all rows: every partition adds its share of the error, the gradient and J'J, so the
traffic depends on the weights and the partitions, and not on the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from neuroctl.feedforward.categories import Encoding, is_categorical
from neuroctl.feedforward.member import Member
from neuroctl.feedforward.objective import TableObjective
from neuroctl.feedforward.options import plain_rule, stopping_for
from neuroctl.network import Network
from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.cluster import is_partitioned
from neuroctl.runtime.errors import InputError, is_auto
from neuroctl.runtime.threads import run_alone
from neuroctl.training import LevenbergMarquardt, as_rule, train

if TYPE_CHECKING:
    from neuroctl.feedforward.bp_base import BP

SAMPLE_ROWS = 20_000
_LM_EPOCHS = 15
_ROWS_FOR_ALL_MEMBERS = 2_000_000
_FAN_IN = 8
_IN_MEMORY_RULES = ("online", "adam", "immune")

Counted = tuple[list[tuple[Any, Any]], int]


def _delayed(data: Any) -> list[Any]:
    """The row partitions, each with all of its columns."""
    if not hasattr(data, "chunks"):
        # The optimiser would merge small partitions of a few columns, so y's would not match X's.
        return list(data.to_delayed(optimize_graph=False))
    return list(np.ravel((data.rechunk({1: -1}) if data.ndim == 2 else data).to_delayed()))


def _partitions(X: Any, y: Any) -> list[tuple[Any, Any]]:
    """Matching partitions of X and y, not yet computed."""
    if hasattr(X, "chunks") and hasattr(y, "chunks") and X.shape[0] == y.shape[0]:
        y = y.rechunk({0: X.chunks[0]})
    inputs, targets = _delayed(X), _delayed(y) if is_partitioned(y) else None
    if targets is None or len(inputs) != len(targets):
        raise InputError(
            "X is a Dask collection, so y must be one too, with the same rows in the same "
            "partitions. Take both from one table."
        )
    return list(zip(inputs, targets, strict=True))


def _count(X: Any, y: Any) -> int:
    if len(X) != len(y):
        raise InputError(
            f"A partition has {len(X)} rows of X but {len(y)} of y. Take both from one table."
        )
    return len(X)


def _draw(X: Any, y: Any, share: float, classes: bool, seed: tuple[int, int]) -> tuple[Any, Any]:
    """A share of the rows, in their order, and at least one row of every category and class."""
    chosen = np.random.default_rng(seed).random(len(X)) < share
    if isinstance(X, pd.DataFrame):
        for _, column in X.items():
            if is_categorical(column):
                chosen |= ~column.duplicated().to_numpy()
    if classes:
        chosen |= ~pd.DataFrame(y).duplicated().to_numpy()
    return X[chosen], y[chosen]


def _stack(parts: tuple[Any, ...]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pd.concat(parts)


@dataclass(frozen=True)
class Partitions:
    """Partitions, and how their columns become the network's inputs."""

    parts: list[tuple[Any, Any]]
    rows: int
    encoding: Encoding
    classes: np.ndarray | None

    @classmethod
    def of(cls, counted: Counted, model: "BP") -> "Partitions":
        return cls(*counted, model.encoding_, getattr(model, "classes_", None))

    def reduce(self, function: Callable[[tuple[Floats, Floats]], Floats], join: Any) -> Floats:
        """Apply `function` to each partition's rows, and join the results in a fixed order."""
        job = dask.delayed(
            partial(_on_partition, function, self.encoding, self.classes), traverse=False
        )
        results = [job(X, y) for X, y in self.parts]
        while len(results) > 1:
            groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
            results = [dask.delayed(join)(group, axis=0) for group in groups]
        return np.asarray(results[0].compute())


def _on_partition(function: Any, encoding: Encoding, classes: Any, X: Any, y: Any) -> Any:
    inputs = as_columns(X, "A partition of X") if encoding.plain else encoding.apply(X)
    y = y if classes is None else np.reshape(np.asarray(y), (-1, 1)) == classes
    rows = np.require(inputs, requirements="W"), as_columns(y, "A partition of y")
    return run_alone(function, rows)


def _extremes(rows: tuple[Floats, Floats]) -> Floats:
    return np.array([[-column.min(), column.max()] for column in rows[0].T]).T


def _sums(network: Network, depth: int, rows: tuple[Floats, Floats]) -> Floats:
    return TableObjective(network, *rows).sums(network.weights, depth)


class PartitionedObjective(TableObjective):
    """The error on all rows of a partitioned table, for rules that take whole batches."""

    def __init__(self, network: Network, table: Partitions, decay: float | Floats) -> None:
        inputs, outputs = network.sizes[0], network.sizes[-1]
        super().__init__(network, np.empty((0, inputs)), np.empty((0, outputs)), decay=decay)
        self.table, self.count = table, float(table.rows * (outputs if self.squared else 1))

    def sums(self, weights: Floats, depth: int) -> Floats:
        return self.table.reduce(partial(_sums, self.network.with_weights(weights), depth), np.sum)


def _refined(model: "BP", member: Member, table: Partitions) -> Member:
    network = member.network
    rule = plain_rule(network.weights.size) if is_auto(model.trainer) else as_rule(model.trainer)
    stopping = stopping_for(model, rule)
    if is_auto(model.epochs):
        cheap = not isinstance(rule, LevenbergMarquardt)
        stopping = replace(stopping, epochs=_LM_EPOCHS * (10 if cheap else 1))
    result = train(
        PartitionedObjective(network, table, member.decay), network.weights, rule, stopping
    )
    return replace(
        member,
        network=network.with_weights(result.weights),
        history=result.history,
        stop_reason=result.stop_reason,
    )


def count_rows(X: Any, y: Any) -> Counted:
    """The partitions that have rows, and the number of rows. This reads the whole table."""
    parts = _partitions(X, y)
    counts = dask.compute(*(dask.delayed(_count)(*part) for part in parts))
    if not sum(counts):
        raise InputError("X has no rows. Give some to fit.")
    return [part for part, count in zip(parts, counts, strict=True) if count], sum(counts)


def sample_of(counted: Counted, seed: int, classes: bool = False) -> tuple[Any, Any]:
    """About `SAMPLE_ROWS` rows of X and y, brought into memory."""
    parts, rows = counted
    draws = [
        dask.delayed(_draw)(*part, SAMPLE_ROWS / rows, classes, (seed, number))
        for number, part in enumerate(parts)
    ]
    inputs, targets = zip(*dask.compute(*draws), strict=True)
    return _stack(inputs), _stack(targets)


def train_on_all(model: "BP", counted: Counted) -> None:
    """Carry a model that was fitted to a sample on to all the rows."""
    members, table = model.members_, Partitions.of(counted, model)
    if (rows := table.rows) == model.domain_.rows:
        return
    del model.members_  # A failure from here on must not leave a model of the sample alone.
    low, high = table.reduce(_extremes, np.max)
    if is_auto(model.members):  # With so many rows, averaging gains little.
        members = members[: max(1, _ROWS_FOR_ALL_MEMBERS // rows)]
    total = sum(member.share for member in members)
    members = [_refined(model, replace(m, share=m.share / total), table) for m in members]
    model.domain_, model.held_out_ = replace(model.domain_, low=-low, high=high, rows=rows), None
    model.adopt(members)


def fit_partitioned(model: "BP", X: Any, y: Any, *row_options: Any) -> None:
    """Fit `model` to Dask collections. Only the sample ever comes to this process."""
    if any(option is not None for option in row_options):
        raise InputError("Sample weights and groups need the rows in memory. Leave them out.")
    if not is_auto(model.trainer) and (name := as_rule(model.trainer).name) in _IN_MEMORY_RULES:
        raise InputError(
            f"The trainer {name!r} needs the rows in memory. "
            'For a Dask collection use "lm", "bayes", "bfgs" or "scg".'
        )
    counted = count_rows(X, y)
    sample = sample_of(counted, model.random_state, is_classifier(model))
    train_on_all(model.fit(*sample), counted)
    if not is_classifier(model) and model.domain_.rows > len(sample[0]):
        model.calibrate(*sample)  # Among so many rows, a network cannot have memorised these.
