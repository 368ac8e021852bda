"""How often each search escapes the local minima of XOR and parity, at equal cost.

The cost is counted in forward passes over the table: 1 for an error, 3 for a gradient, and for
LM also the multiplications in J'J and its factorisation.
"""

import itertools
import time
from pathlib import Path

import numpy as np

import neuroctl as nc
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.summary import Table
from neuroctl.tables.objective import TableObjective
from neuroctl.training import ImmuneGenetic, LevenbergMarquardt, OnlineBP, Rule, Stopping, train

BUDGET = 30_000
SEEDS = 50
GOAL = 0.04  # A sum of squares that leaves every output within 0.2 of its target.

# Each search is a rule, and the epochs after which it starts afresh; None never does.
SEARCHES: dict[str, tuple[Rule, int | None]] = {
    "BP, rate 0.5": (OnlineBP(0.5), None),
    "BP, rate 0.5, momentum 0.9": (OnlineBP(0.5, 0.9), None),
    "plain GA": (ImmuneGenetic(suppression=0, vaccination=0, memory=1), None),
    "immune GA": (ImmuneGenetic(), None),
    "LM, one start": (LevenbergMarquardt(), None),
    "immune GA, then LM": (ImmuneGenetic(then=LevenbergMarquardt()), None),
    "LM, restarted": (LevenbergMarquardt(), 100),
    "immune GA, then LM, restarted": (ImmuneGenetic(then=LevenbergMarquardt()), 130),
}


class Spent(Exception):
    """The budget has run out."""


class Metered(TableObjective):
    cost = 0.0

    def charge(self, passes: float) -> None:
        self.cost += passes
        if self.cost > BUDGET:
            raise Spent

    def error(self, weights: Floats) -> float:
        self.charge(1)
        return super().error(weights)

    def errors(self, population: Floats) -> Floats:
        self.charge(len(population))
        return super().errors(population)

    def online_epoch(
        self, weights: Floats, move: Floats, order: Ints, rate: float, momentum: float
    ) -> None:
        self.charge(3)
        super().online_epoch(weights, move, order, rate, momentum)

    def normal_equations(self, weights: Floats) -> tuple[float, Floats, Floats]:
        self.charge(3 + weights.size / 2 + weights.size**2 / 6 / self.pieces)
        return super().normal_equations(weights)


def search(bits: int, transfer: str, rule: Rule, restart: int | None, seed: int) -> float:
    """The passes that it took to solve parity with as many hidden units as bits, or infinity."""
    X = np.array(list(itertools.product([0.0, 1.0], repeat=bits)))
    network = nc.Network.zeros((bits, bits, 1), [transfer] * 2)
    objective = Metered(network, X, X.sum(axis=1, keepdims=True) % 2)
    rng, stopping = np.random.default_rng(seed), Stopping(restart or BUDGET, sse_goal=GOAL)
    try:
        while True:
            start = rng.uniform(-1, 1, network.weights.size)
            if train(objective, start, rule, stopping, rng=rng).stop_reason == "goal reached":
                return objective.cost
            if restart is None:
                return np.inf
    except Spent:
        return np.inf


def escape_table(transfer: str, names: list[str]) -> Table:
    rows = []
    for name in names:
        row: list[object] = [name]
        started = time.process_time()
        for bits in (2, 3, 4):
            costs = np.array([search(bits, transfer, *SEARCHES[name], s) for s in range(SEEDS)])
            solved = costs[np.isfinite(costs)]
            row += [round(100 * len(solved) / SEEDS), np.median(solved) if len(solved) else None]
        rows.append([*row, 1e3 * (time.process_time() - started) / (3 * SEEDS)])
    columns = [c for name in ("XOR", "parity 3", "parity 4") for c in (f"{name}, %", "passes")]
    title = f"Solved within {BUDGET:,} passes, and the median passes taken ({transfer} units)"
    return Table(f"{title}, {SEEDS} seeds", ["search", *columns, "ms a run"], rows)


def run(data: Path | None) -> list[Table]:
    return [
        escape_table("sigmoid", list(SEARCHES)),
        escape_table("step", ["plain GA", "immune GA"]),
    ]
