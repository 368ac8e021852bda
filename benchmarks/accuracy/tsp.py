"""How far above the optimum `solve_tsp` ends, on TSPLIB and on random instances."""

import time
from pathlib import Path

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import neuroctl as nc
from benchmarks.common import data_folder
from neuroctl.io.tsplib import read_tsplib
from neuroctl.runtime.summary import Table

OPTIMA = {
    "burma14": 3323,
    "ulysses22": 7013,
    "att48": 10628,
    "eil51": 426,
    "berlin52": 7542,
    "st70": 675,
    "kroA100": 21282,
    "ch150": 6528,
}


def optimum(d: np.ndarray) -> float:
    """Exact: choose two legs at each city, and forbid each subtour that turns up."""
    a, b = np.triu_indices(len(d), 1)
    ends = coo_array((np.ones(2 * a.size), (np.r_[a, b], np.tile(np.arange(a.size), 2))))
    rules = [LinearConstraint(ends, 2, 2)]
    for whole in (0, 1):  # The relaxation finds most subtours cheaply.
        while True:
            best = milp(d[a, b], constraints=rules, integrality=whole, bounds=Bounds(0, 1))
            used = best.x > 1e-6
            graph = coo_array((best.x[used], (a[used], b[used])), shape=d.shape)
            count, parts = connected_components(graph, directed=False)
            if count == 1:
                break
            for inside in parts == np.arange(count)[:, None]:
                rules.append(LinearConstraint(inside[a] & inside[b], 0, inside.sum() - 1))
    return float(best.fun)


def compare(title: str, problems: dict[str, tuple[np.ndarray, float]]) -> Table:
    rows = []
    for name, (d, best) in problems.items():
        start = time.perf_counter()
        tour = nc.solve_tsp(d, polish=True)
        seconds = time.perf_counter() - start
        lengths = tour.network_length, np.nanmedian(tour.run_lengths), tour.length
        gaps = [round(float(100 * (length / best - 1)), 2) + 0.0 for length in lengths]
        rows.append([name, *gaps, float(100 * np.isfinite(tour.run_lengths).mean()), seconds])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    columns = ["instance", "network alone", "median restart", "polished", "valid restarts, %", "s"]
    return Table(f"{title}: % above the optimum", columns, rows)


def run(data: Path | None) -> list[Table]:
    folder, rng, random = data_folder(data, "tsplib"), np.random.default_rng(0), {}
    published = {
        name: (read_tsplib(folder / f"{name}.tsp").distances, best) for name, best in OPTIMA.items()
    }
    for cities in (20, 40, 60, 80, 100):
        towns = rng.uniform(size=(6, 2))[rng.integers(6, size=cities)]
        layouts = {
            "uniform": rng.uniform(size=(cities, 2)),
            "clustered": rng.normal(towns, 0.05),
        }
        for kind, points in layouts.items():
            d = cdist(points, points)
            random[f"{kind} {cities}"] = d, optimum(d)
    nc.solve_tsp(d[:5, :5])  # Compiles.
    return [compare("TSPLIB", published), compare("Random instances", random)]
