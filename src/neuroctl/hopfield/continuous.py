"""The continuous Hopfield network, and quadratic 0/1 problems solved by it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from neuroctl.hopfield.storage import is_symmetric, require_room, square
from neuroctl.runtime.arrays import Floats, Ints, as_columns
from neuroctl.runtime.errors import InputError, positive_number, whole_number
from neuroctl.runtime.jit import leaf
from neuroctl.runtime.memory import require_memory
from neuroctl.runtime.summary import Summarised, Summary
from neuroctl.runtime.threads import map_jobs

_COLDEST = 1e-3  # The last temperature of a run, as a share of its first.
_FROZEN_SWEEPS = 20


@leaf
def descend(
    weights: Floats,
    bias: Floats,
    temperatures: Floats,
    share: float,
    order: Ints,
    v: Floats,
    fields: Floats,
    path: Floats,
    energy: Floats,
) -> None:
    """Let each unit in turn move `share` of the way to rest while the others are held.

    The energy is convex in one output, so that lowers it for any step. `fields` is W v + b.
    """
    for t in range(temperatures.size):
        heat, total = temperatures[t], 0.0
        for i in order if t else order[:0]:
            if heat > 0.0:
                z = share * fields[i] / heat
                if share < 1.0:
                    z += (1.0 - share) * min(max(np.log(v[i] / (1.0 - v[i])), -36.0), 36.0)
                output = 0.0 if z < -36.0 else 1.0 / (1.0 + np.exp(-z))
            else:
                output = 1.0 if fields[i] > 0.0 else 0.0
            change, v[i] = output - v[i], output
            for j in range(v.size if change else 0):
                fields[j] += change * weights[i, j]
        for i in range(v.size):
            path[t % path.shape[0], i] = v[i]
            total += heat * np.log(2.0) - 0.5 * v[i] * (fields[i] + bias[i])
            if 0.0 < v[i] < 1.0:
                total += heat * (v[i] * np.log(v[i]) + (1.0 - v[i]) * np.log(1.0 - v[i]))
        energy[t] = total


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The outputs, (steps + 1, units), and the energy at the start and after each step."""

    outputs: Floats
    energy: Floats


@dataclass(frozen=True, eq=False)
class ContinuousHopfield:
    """du/dt = -u + W v + b, with outputs v = 1 / (1 + exp(-u / T)) between 0 and 1.

    The energy -v'Wv/2 - b'v + T sum(v ln v + (1 - v) ln(1 - v) + ln 2) never rises. Its last
    term is never negative, so it does not rise when the temperature T is lowered either.
    """

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        weights = square(self.weights, "W")
        bias = _vector(self.bias, len(weights), "The bias")
        if not is_symmetric(weights) or weights.diagonal().any():
            raise InputError(
                "W must be symmetric with a zero diagonal, or the energy may rise. "
                "ContinuousHopfield.from_quadratic makes such weights for any cost."
            )
        vars(self).update(weights=weights, bias=bias)

    @classmethod
    def from_quadratic(cls, quadratic: Any, linear: Any = None) -> Self:
        """The network whose energy at T = 0 is x'Qx + c'x, for every x of zeros and ones."""
        Q = square(quadratic, "The quadratic term")
        require_room(len(Q))
        c = 0.0 if linear is None else _vector(linear, len(Q), "The linear term")
        weights = -(Q + Q.T)
        np.fill_diagonal(weights, 0.0)
        return cls(weights, -(Q.diagonal() + c))  # x^2 = x moves the diagonal into the bias.

    def run(self, start: Any, temperature: float, steps: int = 200, dt: float = 0.1) -> Trajectory:
        """Follow the outputs from `start`; `dt` is in units of the time constant."""
        v = _vector(start, len(self.bias), "start").copy()
        if not 0 <= v.min() <= v.max() <= 1:
            raise InputError(f"start runs from {v.min():g} to {v.max():g}. Keep it within 0 to 1.")
        rows = whole_number("steps", steps) + 1
        require_memory(8 * rows * (len(v) + 2), "The trajectory", "Take fewer steps at a time.")
        temperatures = np.full(rows, positive_number("temperature", temperature))
        share = -np.expm1(-positive_number("dt", dt))
        return self._descend(v, temperatures, share, np.arange(len(v)), rows)

    def _descend(
        self, v: Floats, temperatures: Floats, share: float, order: Ints, rows: int = 1
    ) -> Trajectory:
        path, energy = np.empty((rows, len(v))), np.empty(len(temperatures))
        fields = self.weights @ v + self.bias
        descend(self.weights, self.bias, temperatures, share, order, v, fields, path, energy)
        return Trajectory(path, energy)

    def _anneal(self, critical: float, sweeps: int, seed: int, number: int) -> Trajectory:
        """Runs that start hot all take the same path, so most start cooler, from random outputs."""
        rng, units = np.random.default_rng([seed, number]), len(self.bias)
        first = critical * 10 ** rng.uniform(-2, 0) if number else critical
        temperatures = np.r_[first * np.geomspace(1, _COLDEST, sweeps), np.zeros(_FROZEN_SWEEPS)]
        return self._descend(rng.beta(0.5, 0.5, units), temperatures, 0.5, rng.permutation(units))


@dataclass(frozen=True, eq=False)
class Solution(Summarised):
    """The best `x` found and its `cost`, the `energy` on the way there, and each restart's cost."""

    x: Ints
    cost: float
    energy: Floats
    run_costs: Floats
    seed: int

    def summary(self) -> Summary:
        same = np.isclose(self.run_costs, self.run_costs.min(), rtol=1e-9, atol=0).sum()
        return Summary(
            f"Quadratic problem in {len(self.x)} zeros and ones",
            f"The lowest cost found is {self.cost:.7g}, in {same} of {len(self.run_costs)} runs.",
            ["A lower cost may exist. Check any constraint that was written as a penalty."],
            facts={"cost": self.cost, "ones": int(self.x.sum()), "seed": self.seed},
        )


def solve_quadratic(
    quadratic: Any,
    linear: Any = None,
    *,
    restarts: int = 64,
    sweeps: int = 200,
    random_state: int = 0,
) -> Solution:
    """Seek the x of zeros and ones that minimises x'Qx + c'x, by cooling a continuous network.

    >>> solve_quadratic([[0, 5], [0, 0]], [-1, -2]).x
    array([0, 1])
    """
    net = ContinuousHopfield.from_quadratic(quadratic, linear)
    seed = whole_number("random_state", random_state, minimum=0)
    # For random weights, the undecided state loses its stability near this temperature.
    critical = float(np.linalg.norm(net.weights, axis=1).max()) / 2
    run = partial(net._anneal, critical, whole_number("sweeps", sweeps), seed)
    runs = map_jobs(run, range(whole_number("restarts", restarts)), "Running the network")
    ends = np.vstack([run.outputs for run in runs])
    costs = -np.sum(ends * (ends @ net.weights / 2 + net.bias), axis=1) + 0.0
    best = int(costs.argmin())
    return Solution(ends[best].astype(np.int64), float(costs[best]), runs[best].energy, costs, seed)


def _vector(values: Any, units: int, what: str) -> Floats:
    vector = as_columns(values, what).ravel()
    if len(vector) != units:
        raise InputError(f"{what} has {len(vector)} values. Give one for each of {units} units.")
    return vector
