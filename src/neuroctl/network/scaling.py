"""The map between the user's units and the network's."""

from dataclasses import dataclass

import numpy as np

from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError


def _mean_power(data: Floats, shift: Floats | float, power: int) -> Floats:
    """Each column's mean of (value - shift)^power, over the values that are not NaN."""
    totals, counts = [np.zeros(data.shape[1])], np.full(data.shape[1], len(data))
    rows = max(2**16 // max(data.shape[1], 1), 64)  # So a long table is never copied whole.
    for start in range(0, len(data), rows):
        block = np.subtract(data[start : start + rows].T, shift, order="C", dtype=np.float64)
        block **= power
        totals.append(block.sum(axis=1))
        if np.isnan(totals[-1]).any():
            totals[-1], counts = np.nansum(block, axis=1), counts - np.isnan(block).sum(axis=1)
    return np.asarray(np.column_stack(totals).sum(axis=1) / np.maximum(counts, 1))


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (value - offset) / scale, for each column."""

    offset: Floats
    scale: Floats

    def __post_init__(self) -> None:
        for name in ("offset", "scale"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=float, ndmin=1))
        finite = np.isfinite(self.offset).all() and np.isfinite(self.scale).all()
        if not (finite and self.scale.all() and self.offset.shape == (self.scale.size,)):
            raise InputError(
                "A scaling needs one finite offset and one finite, non-zero scale for each "
                "column. If the data reach 1e150, give them in larger units."
            )

    @classmethod
    def identity(cls, columns: int) -> "Scaling":
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def standard(cls, data: Floats, centre: bool = True) -> "Scaling":
        """Zero mean and unit variance, ignoring NaN. A constant column is only shifted."""
        offset = _mean_power(data, 0.0, 1) if centre else np.zeros(data.shape[1])
        spread = np.sqrt(_mean_power(data, offset[:, None], 2))
        return cls(offset, np.where(spread > 1e-14 * np.abs(offset), spread, 1.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.offset) / self.scale

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.offset

    def __len__(self) -> int:
        return self.offset.size

    def __getitem__(self, columns: slice | np.ndarray | list[int]) -> "Scaling":
        return Scaling(self.offset[columns], self.scale[columns])
