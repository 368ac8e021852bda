"""The inputs that give the best output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution
from scipy.spatial import KDTree

from neuroctl.bp.base import BP
from neuroctl.bp.explain import column_number
from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Floats, as_columns
from neuroctl.runtime.errors import InputError, choose
from neuroctl.runtime.summary import Summarised, Summary, Table, show
from neuroctl.tables.categories import level_name

_POPULATION, _GENERATIONS = 120, 250
# Many settings hit one target. So slight a pull picks the most ordinary, and costs no accuracy.
_PULL = 1e-3


@dataclass(frozen=True)
class Settings(Summarised):
    """A value for each input, the `prediction` of `output` there, and its 90 % `interval`."""

    inputs: dict[str, Any]
    output: str
    prediction: float
    interval: tuple[float, float] | None = None
    notes: list[str] = field(default_factory=list)

    def summary(self) -> Summary:
        verdict = f"The predicted {self.output} is {show(self.prediction)}"
        if self.interval:
            verdict += f" (90 % interval {show(self.interval[0])} to {show(self.interval[1])})"
        table = Table("Settings", ["input", "value"], [list(pair) for pair in self.inputs.items()])
        return Summary("Best settings", f"{verdict}.", self.notes, [table])


def _allowed(model: BP, number: int, bound: Any) -> tuple[float, float] | Floats:
    """The (low, high) of a column, or an array of the values or level positions it may take."""
    name, levels = model.encoding_.names[number], model.encoding_.levels[number]
    place = model.encoding_.places[number]
    low, high = model.domain_.low[place.start], model.domain_.high[place.start]
    if levels and bound is None:
        ends = (low, high + 1) if place.stop - place.start == 1 else (0, len(levels))
        return np.arange(ends[0], ends[1], dtype=np.float64)
    if levels:
        known = {level: float(i) for i, level in enumerate(levels)}
        wanted = np.atleast_1d(np.array(bound, dtype=object))
        values = np.array([choose(f"category of {name}", level_name(v), known) for v in wanted])
        if isinstance(bound, tuple) and len(values) == 2 and model.encoding_.ordered[number]:
            return np.arange(values.min(), values.max() + 1)
    elif bound is None:
        seen = np.unique(model.domain_.cells[:, place.start])
        return np.array([low, high]) if len(seen) <= 2 < len(model.domain_.cells) else (low, high)
    else:
        values = as_columns(bound, f"The bounds of {name}").ravel()
    if not len(values) or (isinstance(bound, tuple) and not levels):
        if len(values) != 2 or values[0] > values[1]:
            raise InputError(f"{name} has the bounds {bound}. Give (low, high), or some values.")
        return values[0], values[1]
    return values


def search(
    model: BP, which: int, output: str, goal: str | float, bounds: Mapping[str, Any]
) -> tuple[Floats, Settings]:
    """Search by differential evolution in the unit cube. Returns the encoded inputs too."""
    encoding, sample = model.encoding_, model.domain_.sample
    target = float(as_columns(goal, "goal")[0, 0]) if isinstance(goal, Real) else None
    sign = 0.0 if target is not None else choose("goal", goal, {"max": -1.0, "min": 1.0})
    given = {column_number(encoding, name): bound for name, bound in bounds.items()}
    ranges = [_allowed(model, i, given.get(i)) for i in range(len(encoding.names))]
    scaling = Scaling.standard(sample)
    spread = float(model.outputs(sample)[:, which].std()) or 1.0

    def codes(cube: Floats) -> Floats:
        return np.column_stack(
            [
                r[0] + u * (r[1] - r[0])
                if isinstance(r, tuple)
                else r[np.minimum(u * len(r), len(r) - 1).astype(int)]
                for u, r in zip(cube, ranges, strict=True)
            ]
        )

    def cost(cube: Floats) -> Floats:
        inputs = encoding.expand(codes(cube))
        predicted = model.outputs(inputs)[:, which]
        if target is None:
            return np.asarray(sign * predicted / spread)
        oddness = np.mean(scaling.apply(inputs) ** 2, axis=1)
        return np.asarray(np.abs(predicted - target) / spread + _PULL * oddness)

    rng = np.random.default_rng(model.seed_)
    start = rng.uniform(size=(len(ranges), 40 * _POPULATION))
    best = differential_evolution(
        cost,
        [(0, 1)] * len(ranges),
        init=start.T[np.argsort(cost(start))[:_POPULATION]],
        maxiter=_GENERATIONS,
        tol=0,
        atol=1e-8,
        polish=False,
        updating="deferred",
        vectorized=True,
        seed=rng,
    )
    found = codes(best.x[:, None])
    inputs = encoding.expand(found)
    prediction, notes = float(model.outputs(inputs)[0, which]), []
    if target is not None and abs(prediction - target) > 0.01 * spread:
        notes.append(f"No settings within the bounds reach {show(target)}; these come closest.")
    tree = KDTree(scaling.apply(sample))
    if model.domain_.beyond(inputs).any():
        notes.append("These settings lie outside the training range. Confirm them by a trial.")
    elif tree.query(scaling.apply(inputs))[0][0] > np.quantile(tree.query(tree.data, [2])[0], 0.95):
        notes.append("Few training rows are like these settings. Confirm them by a trial.")
    values = {
        name: levels[int(code)] if levels else code
        for name, levels, code in zip(
            encoding.names, encoding.levels, found[0].tolist(), strict=True
        )
    }
    return inputs, Settings(values, output, prediction, None, notes)
