"""Free-run test error of `identify` with no options, on published identification benchmarks.

`python -m benchmarks.accuracy.sysid DATA SET...` runs single sets.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import neuroctl as nc
from benchmarks.common import data_folder, markdown
from neuroctl.runtime.scores import rmse
from neuroctl.runtime.summary import Table

# Training records, then the window, the factor to the unit, and each test record with the best
# black-box figure in Champneys et al. (2024), arXiv:2405.10779.
OFFICIAL = {
    "cascaded_tanks": (["cascaded_tanks"], 50, 1, {"cascaded_tanks_test": ("V", 0.306)}),
    "ced": (
        ["ced_low", "ced_high"],
        10,
        1,
        {"ced_low_test": ("ticks/s", 0.096), "ced_high_test": ("ticks/s", 0.074)},
    ),
    "emps": (["emps"], 20, 1000, {"emps_test": ("mm", 2.64)}),
    "silverbox": (
        ["silverbox"],
        50,
        1000,
        {"silverbox_test": ("mV", 0.301), "silverbox_test_arrow": ("mV", 0.26)},
    ),
    "wiener_hammerstein": (
        ["wiener_hammerstein"],
        50,
        1000,
        {"wiener_hammerstein_test": ("mV", 0.241)},
    ),
}
OTHERS = [
    "actuator",
    "ball_beam",
    "ced_prbs",
    "cstr",
    "evaporator",
    "gas_furnace",
    "hair_dryer",
    "heat_exchanger",
    "robot_arm",
    "steam_generator",
    "tclab",
    "tclab_short",
]
WINDOW = 20


def read(folder: Path, record: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(folder / f"{record}.csv")
    return table.filter(regex="^u").to_numpy(float), table.filter(regex="^y").to_numpy(float)


def free_run_error(model, u, y, window):
    return rmse(y[window:], model.free_run(u, y[:window])[window:])


def best_arx(u, y):
    """The stable least-squares ARX whose lags do best in free run on the last third."""
    from neuroctl.dynamics.linearization import radius

    def fitted(lags, rows):
        model = nc.NARX(*lags, hidden=0, horizon=1).fit(nc.Log(u[:rows], y[:rows]))
        return model if radius(model.recurrence) < 1 else None

    cut, orders, scores = 2 * len(y) // 3, (1, 2, 3, 4, 5, 6, 8, 10, 15, 20), []
    for outputs, inputs, first in itertools.product(orders, orders, (0, 1)):
        lags = outputs, list(range(first, inputs + 1))
        if model := fitted(lags, cut):
            errors = free_run_error(model, u[cut:], y[cut:], WINDOW)
            scores.append((np.mean(errors / y.std(axis=0)), lags))
    return next(filter(None, (fitted(lags, len(y)) for _, lags in sorted(scores))))


def identified(records):
    start = time.perf_counter()
    model = nc.identify(nc.Log(*map(list, zip(*records, strict=True))))
    facts = model.describe()
    size = f"{facts['states']} states, {sum(facts['hidden units'])} units"
    return model, [size, time.perf_counter() - start]


def run(data: Path | None, sets=(*OFFICIAL, *OTHERS)) -> list[Table]:
    folder, official, others = data_folder(data, "sysid"), [], []
    for name in sets:
        if name in OFFICIAL:
            training, window, factor, tests = OFFICIAL[name]
            model, facts = identified([read(folder, f"{record}_train") for record in training])
            for record, (unit, published) in tests.items():
                error = factor * free_run_error(model, *read(folder, record), window).item()
                official.append([record.replace("_test", ""), unit, error, published, *facts])
        else:
            train, test = (read(folder, f"{name}_{part}") for part in ("train", "test"))
            model, facts = identified([train])
            own, arx = (free_run_error(m, *test, WINDOW) for m in (model, best_arx(*train)))
            others.append([name, own.tolist(), arx.tolist(), float(np.mean(own / arx)), *facts])
    if others:
        mean = float(np.exp(np.mean([np.log(row[3]) for row in others])))
        others.append(["geometric mean", None, None, mean, None, None])
    last = ["model", "seconds"]
    tables = [
        Table(
            "Free-run test RMSE of identify, on sets with an official split",
            ["set", "unit", "neuroctl", "best published black box", *last],
            official,
        ),
        Table(
            f"Free-run test RMSE of identify against linear ARX (window {WINDOW})",
            ["set", "neuroctl", "ARX", "mean ratio", *last],
            others,
        ),
    ]
    return [table for table in tables if table.rows]


if __name__ == "__main__":
    print("\n\n".join(map(markdown, run(Path(sys.argv[1]), sys.argv[2:]))))
