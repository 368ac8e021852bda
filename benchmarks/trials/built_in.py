"""`identify` on noisy logs of the simulated plants, scored on a fresh noise-free experiment.

`python -m benchmarks.trials.built_in SEEDS EFFORT [PLANT...]` runs other settings.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import neuroctl as nc
from benchmarks.common import markdown
from neuroctl.runtime.scores import rmse, spread
from neuroctl.runtime.summary import Table

PLANTS = ["cstr", "quadruple-tank-inverse", "narendra2", "narendra4", "bp-pid-plant", "magnet"]
ROWS, WINDOW = 1000, 30


def errors(name, seed, effort):
    """The free-run error of the model and of its linear baseline, over the outputs' spread."""
    entry = nc.plants.named(name)
    model = nc.identify(nc.Log(*entry.experiment(ROWS, 10 * seed)), effort=effort)
    u, y = (np.reshape(v, (ROWS, -1)) for v in entry.experiment(ROWS, 10 * seed + 5, noise=0))
    with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
        runs = [m.simulate(u, y[:WINDOW]).reshape(y.shape) for m in (model, model.fitted.linear)]
    own, linear = (np.max(rmse(y[WINDOW:], run[WINDOW:]) / spread(y)) for run in runs)
    return own, linear, min(model.delays.values())


def run(data: Path | None, seeds=20, effort=1.0, plants=PLANTS) -> list[Table]:
    rows = []
    for name in plants:
        own, linear, delays = np.array([errors(name, seed, effort) for seed in range(seeds)]).T
        figures = np.median(own), own.max(), np.median(linear)
        found = f"{delays.min():.0f} to {delays.max():.0f}"
        rows.append([name, *map(float, figures), int(np.sum(~(own < 1))), found])
    columns = ["plant", "median", "worst", "linear median", "worse than the mean", "dead time"]
    title = f"Free-run RMSE / spread over {seeds} noisy logs of {ROWS} rows, effort={effort}"
    return [Table(title, columns, rows)]


if __name__ == "__main__":
    print(markdown(run(None, int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:] or PLANTS)[0]))
