"""Free-run test error of `identify` with no options, on real logs.

`python -m benchmarks.accuracy.sysid DATA SET...` runs single sets.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.signal import lfilter

import neuroctl as nc
from benchmarks.common import data_folder, markdown
from neuroctl.dynamics.linearization import radius
from neuroctl.runtime.scores import rmse, spread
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
BENCHMARKS = (
    "actuator ball_beam ced_prbs cstr evaporator gas_furnace hair_dryer heat_exchanger robot_arm "
    "steam_generator tclab tclab_short"
)
ORDINARY = (
    "battery building_hourly cd_arm drone_arm_pid heating_lamp historian_valve power_plant_120mw "
    "steering_mirror thermal_wall winding"
)
OTHERS = [*BENCHMARKS.split(), *ORDINARY.split()]


def read(folder: Path, record: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(folder / f"{record}.csv")
    return table.filter(regex="^u").to_numpy(float), table.filter(regex="^y").to_numpy(float)


def read_runs(folder: Path, record: str) -> list[tuple[np.ndarray, np.ndarray]]:
    table, (u, y) = pd.read_csv(folder / f"{record}.csv"), read(folder, record)
    ends = np.flatnonzero(np.diff(table["run"])) + 1 if "run" in table else []
    return list(zip(np.split(u, ends), np.split(y, ends), strict=True))


def as_log(runs):
    return nc.Log(*map(list, zip(*runs, strict=True)))


def free_run_error(free_run, u, y, window):
    return rmse(y[window:], free_run(u, y[:window])[window:])


def best_arx(runs, window):
    """The stable least-squares ARX whose lags do best in free run on the last third."""

    def fitted(lags, share):
        log = as_log([(u[: int(share * len(y))], y[: int(share * len(y))]) for u, y in runs])
        model = nc.NARX(*lags, hidden=0, horizon=1).fit(log)
        return model if radius(model.recurrence) < 1 else None

    (u, y), scores = runs[-1], []
    cut, orders = 2 * len(y) // 3, [n for n in (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 40) if n <= window]
    for outputs, inputs, first in itertools.product(orders, orders, (0, 1)):
        lags = outputs, list(range(first, inputs + 1))
        if model := fitted(lags, 2 / 3):
            errors = free_run_error(model.free_run, u[cut:], y[cut:], window)
            scores.append((np.mean(errors / y.std(axis=0)), lags))
    return next(filter(None, (fitted(lags, 1) for _, lags in sorted(scores)))).free_run


def first_order_lags(runs):
    """For each output, a lag for each input, fitted to the free run of the longest run."""
    u, y = max(runs, key=lambda run: len(run[1]))

    def columns(u, times):
        poles = np.exp(-np.exp(-times))
        lagged = [
            lfilter([0, 1 - p], [1, -p], v - v[0]) + v[0] for p, v in zip(poles, u.T, strict=True)
        ]
        return np.column_stack([*lagged, np.ones(len(u)), poles.max() ** np.arange(len(u))])

    def fitted(target):
        def errors(times):
            X = columns(u, times)
            return X @ np.linalg.lstsq(X, target)[0] - target

        starts = (np.full(u.shape[1], np.log(time)) for time in (1, 5, 25, 125))
        fits = (least_squares(errors, start, bounds=(-3, 12), max_nfev=40) for start in starts)
        times = min(fits, key=lambda fit: fit.cost).x
        return times, np.linalg.lstsq(columns(u, times), target)[0]

    models = [fitted(target) for target in y.T]

    def free_run(u, y0):
        outputs = []
        for (times, gains), first in zip(models, y0.T, strict=True):
            X = columns(u, times)
            forced, decay = X[:, :-1] @ gains[:-1], X[: len(first), -1]
            outputs.append(
                forced + X[:, -1] * (decay @ (first - forced[: len(first)])) / (decay @ decay)
            )
        return np.column_stack(outputs)

    return free_run


def identified(runs):
    start = time.perf_counter()
    model = nc.identify(as_log(runs))
    seconds, facts = time.perf_counter() - start, model.describe()
    size = f"{facts['states']} states, {sum(facts['hidden units'])} units"
    return model, [size, "fit" if model.verdict.fit_for_control else "unfit", seconds]


def compared(name, runs, test, window):
    """Errors over the test record's spread, as the geometric mean of the outputs."""
    model, facts = identified(runs)
    free_runs = model.free_run, best_arx(runs, window), first_order_lags(runs)
    errors = [free_run_error(free_run, *test, window) for free_run in free_runs]
    own, arx, lags = (float(np.exp(np.log(e / spread(test[1])).mean())) for e in errors)
    return [
        name,
        [float(f"{e:.3g}") for e in errors[0]],
        own,
        arx,
        lags,
        own / min(arx, lags),
        *facts,
    ]


def run(data: Path | None, sets=(*OFFICIAL, *OTHERS)) -> list[Table]:
    folder, official, others = data_folder(data, "sysid"), [], []
    for name in sets:
        if name in OFFICIAL:
            training, window, factor, tests = OFFICIAL[name]
            model, facts = identified([read(folder, f"{record}_train") for record in training])
            for record, (unit, published) in tests.items():
                error = (
                    factor * free_run_error(model.free_run, *read(folder, record), window).item()
                )
                official.append([record.replace("_test", ""), unit, error, published, *facts])
        else:
            test = read_runs(folder, f"{name}_test")[0]
            window = min(50, len(test[1]) // 8) if name in ORDINARY else 20
            others.append(compared(name, read_runs(folder, f"{name}_train"), test, window))
    if others:
        mean = float(np.exp(np.mean([np.log(row[5]) for row in others])))
        others.append(["geometric mean", *[None] * 4, mean, *[None] * 3])
    last = ["model", "verdict", "seconds"]
    tables = [
        Table(
            "Free-run test RMSE of identify, on sets with an official split",
            ["set", "unit", "neuroctl", "best published black box", *last],
            official,
        ),
        Table(
            "Free-run test RMSE over the spread, beside two textbook fits",
            ["set", "RMSE", "neuroctl", "ARX", "lags", "over the better", *last],
            others,
        ),
    ]
    return [table for table in tables if table.rows]


if __name__ == "__main__":
    print("\n\n".join(map(markdown, run(Path(sys.argv[1]), sys.argv[2:]))))
