"""Albus's CMAC: overlapping grids of tiles, each tile holding one weight for each output."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from neuroctl.network.radial import checked_rows
from neuroctl.runtime.arrays import Floats, Ints, as_columns
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.jit import leaf
from neuroctl.runtime.memory import require_memory

_MOST_TILES = 2**20
_CELLS = 2**12  # For each tiling. A grid with more tiles than this shares them by hashing.


class Grids(NamedTuple):
    """What the kernels need of a `TileNetwork`."""

    low: Floats
    high: Floats
    seen: Ints
    shifts: Floats
    tiles: int
    cells: int
    hashed: bool


@leaf
def active_cells(grids: Grids, x: Floats, place: Floats, out: Ints) -> None:
    """The row of weights that each tiling picks for x. `place` is room for one value an input.

    An input outside its range counts as at the edge, and NaN as at the lower edge.
    """
    for i in range(x.size):
        share = (x[i] - grids.low[i]) / (grids.high[i] - grids.low[i])
        place[i] = grids.tiles * (min(share, 1.0) if share > 0.0 else 0.0)
    for j in range(out.size):
        cell = 0
        for i in range(grids.seen.shape[1]):
            tile = int(place[grids.seen[j, i]] + grids.shifts[j, i])
            if grids.hashed:
                cell = (cell + tile + 1) * 1_103_515_245 & 0x7FFFFFFF
                cell ^= cell >> 15
            else:
                cell = cell * (grids.tiles + 1) + tile
        out[j] = j * grids.cells + (cell & (_CELLS - 1) if grids.hashed else cell)


@leaf
def sum_cells(weights: Floats, cells: Ints, output: int) -> float:
    total = 0.0
    for j in range(cells.size):
        total += weights[cells[j], output]
    return total


@leaf
def move_cells(weights: Floats, cells: Ints, output: int, change: float) -> None:
    """Change the output by `change`, shared equally among the active cells."""
    for j in range(cells.size):
        weights[cells[j], output] += change / cells.size


@leaf
def _address(grids: Grids, X: Floats, place: Floats, out: Ints) -> None:
    for row in range(len(X)):
        active_cells(grids, X[row], place, out[row])


@dataclass(frozen=True, eq=False, repr=False)
class TileNetwork:
    """y = bias + the sum of one row of `weights` from each tiling, all in the user's units.

    Each tiling cuts every input it sees into `tiles` parts between `low` and `high`. Row j of
    `seen` lists the inputs of tiling j. Learning changes `weights` in place.
    """

    low: Floats
    high: Floats
    tiles: int
    seen: Ints
    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        for name in ("low", "high", "bias"):
            object.__setattr__(self, name, as_columns(getattr(self, name), name).flatten())
        object.__setattr__(self, "weights", as_columns(self.weights, "weights").copy())
        object.__setattr__(self, "seen", np.array(self.seen, dtype=np.int64, ndmin=2, order="C"))
        self.seen.flags.writeable = False
        object.__setattr__(self, "tiles", whole_number("tiles", self.tiles))
        ranged = self.low.size == self.high.size and (self.low < self.high).all()
        if not (ranged and np.isfinite(self.high - self.low).all()):
            raise InputError(
                f"The ranges are {self.low} to {self.high}. Give each input a low below its high."
            )
        if self.tiles > _MOST_TILES:
            raise InputError(f"tiles is {self.tiles}. Give at most {_MOST_TILES}.")
        known = self.seen.ndim == 2 and np.isin(self.seen, np.arange(self.low.size)).all()
        shape = len(self.seen) * _cells(self.tiles, self.seen.shape[1]), self.bias.size
        if not (known and self.seen.size and self.weights.shape == shape):
            raise InputError(f"These tilings need inputs that exist, and weights of shape {shape}.")

    @classmethod
    def blank(
        cls, low: Any, high: Any, tiles: int, tilings: int, bias: Any, span: int | None = None
    ) -> "TileNetwork":
        """Zero weights. Each tiling sees `span` of the inputs, by default all of them."""
        tiles, tilings = whole_number("tiles", tiles), whole_number("tilings", tilings)
        inputs = np.size(low)
        span = inputs if span is None else min(inputs, whole_number("span", span))
        shape = tilings * _cells(tiles, span), np.size(bias)
        require_memory(16.0 * shape[0] * shape[1], "This CMAC", "Use fewer tilings or tiles.")
        rng = np.random.default_rng(0)  # A fixed deal, in which all inputs appear about as often.
        deals = [rng.permutation(inputs)[: inputs // span * span] for _ in range(tilings)]
        seen = np.sort(np.concatenate(deals).reshape(-1, span)[:tilings])
        return cls(low, high, tiles, seen, np.zeros(shape), bias)

    @property
    def grids(self) -> Grids:
        """A copy, since kernels trust it. A read-only array would make them compile again."""
        return deepcopy(self._grids)

    @cached_property
    def _grids(self) -> Grids:
        # Odd multiples spread the tilings evenly, where equal shifts would favour the diagonal.
        tilings, span = self.seen.shape
        shifts = np.outer(np.arange(tilings), 2 * np.arange(span) + 1) % tilings / tilings
        cells = _cells(self.tiles, span)
        hashed = (self.tiles + 1) ** span > cells
        seen = self.seen.clip(0, self.low.size - 1)  # Pickling makes it writeable again.
        return Grids(self.low, self.high, seen, shifts, self.tiles, cells, hashed)

    def cells(self, X: Floats) -> Ints:
        """The active rows of `weights`, (rows, tilings)."""
        out = np.empty((len(X), len(self.seen)), np.int64)
        _address(self._grids, checked_rows(X, self.low.size), np.empty(self.low.size), out)
        return out

    def __call__(self, X: Any) -> Floats:
        """Outputs (rows, outputs) for inputs (rows, inputs)."""
        X = checked_rows(X, self.low.size)
        blocks = np.array_split(X, len(X) // 1024 + 1)
        sums = [self.weights.take(self.cells(block), axis=0).sum(axis=1) for block in blocks]
        return np.asarray(np.concatenate(sums) + self.bias)

    def __repr__(self) -> str:
        return (
            f"TileNetwork({self.low.size} inputs, {len(self.seen)} tilings of {self.tiles} tiles)"
        )


def _cells(tiles: int, span: int) -> int:
    return int(min((tiles + 1) ** span, _CELLS))
