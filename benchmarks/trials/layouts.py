"""One plant's log, saved as historians and terminals save it, and identified from each file."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import neuroctl as nc
from neuroctl.runtime.summary import Table

GAIN, LAG, DEAD_TIME, BAND = 0.8, 120.0, 10, 0.15
ROWS, NOISES = 6000, (0.03, 0.005, 0.1)


def plant_log(seed: int, lag: float = LAG, noise: float = 0.03) -> pd.DataFrame:
    """A valve moved by hand, and a temperature read every second."""
    rng = np.random.default_rng(seed)
    levels = 50 + rng.permutation([-10, -6, -2, 3, 7, 11] * 4)
    u = np.repeat(np.append(50, levels), rng.integers(300, 900, 25))[:ROWS].astype(float)
    pole = np.exp(-1 / lag)
    y = 60 + lfilter(np.append(np.zeros(DEAD_TIME + 1), GAIN * (1 - pole)), [1, -pole], u - 50)
    time = pd.date_range("2024-03-13 23:00", periods=ROWS, freq="s")
    return pd.DataFrame({"Time": time, "Valve": u, "Temp": rng.normal(y, noise).round(3)})


def _past_band(values: np.ndarray) -> np.ndarray:
    kept, last = np.zeros(len(values), bool), np.inf
    for k, value in enumerate(values):
        if abs(value - last) >= BAND:
            kept[k], last = True, value
    return kept


def _swinging_door(values: np.ndarray) -> np.ndarray:
    """The corners of a broken line that stays within the band."""
    kept, start, low, high = np.zeros(len(values), bool), 0, -np.inf, np.inf
    for k in range(1, len(values)):
        if not low <= (values[k] - values[start]) / (k - start) <= high:
            start, low, high, kept[k - 1] = k - 1, -np.inf, np.inf, True
        low = max(low, (values[k] - BAND - values[start]) / (k - start))
        high = min(high, (values[k] + BAND - values[start]) / (k - start))
    kept[[0, -1]] = True
    return kept


def _tagged(wide: pd.DataFrame) -> pd.DataFrame:
    rows = wide.melt("Time", var_name="Tag", value_name="Value").dropna()
    return rows.sort_values("Time", kind="stable", ignore_index=True)


def layouts(log: pd.DataFrame, seed: int) -> Iterator[tuple[str, str, dict[str, float]]]:
    """Each layout's name, its text, and any option that it is read with."""
    rng, csv = np.random.default_rng(seed), {"index": False}
    moves = log.assign(Valve=log.Valve.where(log.Valve.diff() != 0))
    changes = moves.assign(Temp=log.Temp.where(_past_band(log.Temp.to_numpy())))
    corners = moves.assign(Temp=log.Temp.where(_swinging_door(log.Temp.to_numpy())))
    changed = changes[["Valve", "Temp"]].notna().any(axis=1)
    yield "clean", log.to_csv(**csv), {}
    yield "newest first", log[::-1].to_csv(**csv), {}
    yield "rows written twice", log.loc[log.index.repeat(2)].to_csv(**csv), {}
    yield "stamps cut to the minute", log.assign(Time=log.Time.dt.floor("min")).to_csv(**csv), {}
    yield "averaged with dt=10", log.to_csv(**csv), {"dt": 10}
    yield "uneven stamps", log[rng.random(ROWS) < 0.4].to_csv(**csv), {}
    yield "on change, other cells blank", changes[changed].to_csv(**csv), {}
    yield "on change, whole rows", log[changed].to_csv(**csv), {}
    yield "on change, with dt=10", changes[changed].to_csv(**csv), {"dt": 10}
    later = changes.assign(Time=log.Time + pd.to_timedelta(2 * log.index // ROWS, "D"))
    later.loc[ROWS // 2, ["Valve", "Temp"]] = log.loc[ROWS // 2, ["Valve", "Temp"]]
    yield "on change, with a day's outage", _tagged(later).to_csv(**csv), {}
    yield "swinging-door compression", _tagged(corners).sort_values("Tag").to_csv(**csv), {}

    rows = _tagged(log)
    bad = (rng.random(len(rows)) < 0.01) & (rows.Tag == "Temp")
    wincc = {
        "VarName": rows.Tag,
        "TimeString": rows.Time.dt.strftime("%d.%m.%Y %H:%M:%S"),
        "VarValue": rows.Value.mask(bad, 0),
        "Validity": 1 - bad,
        "Time_ms": (rows.Time - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D") * 1e6,
    }
    text = pd.DataFrame(wincc).to_csv(sep=";", decimal=",", quoting=2, **csv)
    yield "a row for each tag, with flags", text + '"$RT_COUNT$";12001;;;\n', {}
    own = [changes[["Time", n]].dropna().reset_index(drop=True) for n in ("Valve", "Temp")]
    yield "a time column for each tag", pd.concat(own, axis=1).to_csv(**csv), {}
    lines = [f"{t:%H:%M:%S}.000 -> Valve:{u:.2f},Temp:{y:.3f}" for t, u, y in log.to_numpy()]
    lines[3000:3002] = [lines[3000][:-4], "23:50:01.100 -> Booting, v1.2"]
    yield "serial capture", "\n".join(["0.00,Temp:60.0", *lines, lines[-1][:20]]), {}


def run(data: Path | None) -> list[Table]:
    errors: dict[str, list[np.ndarray]] = {}
    unfit: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed, noise in enumerate(NOISES):
            found = {}
            for name, text, options in layouts(plant_log(seed, noise=noise), seed):
                (path := Path(folder, "log.csv")).write_text(text)
                model = nc.identify(nc.read_log(path, "Valve", "Temp", **options))
                row = model.process_models().iloc[0]
                found[name] = np.array([row.gain, row.lag, row.dead_time + row.second_lag])
                unfit[name] += not model.verdict.fit_for_control
            clean = found.pop("clean")
            for name, own in found.items():
                off = np.append(100 * (own[:2] / clean[:2] - 1), own[2] - clean[2])
                errors.setdefault(name, []).append(np.abs(off))
    title = f"Differences from the clean file's model, the largest of {len(NOISES)} logs"
    rows = [
        [name, *np.max(own, axis=0).round(2).tolist(), unfit[name]] for name, own in errors.items()
    ]
    columns = ["layout", "gain, %", "lag, %", "dead time and second lag, s", "judged unfit"]
    return [Table(title, columns, rows)]
