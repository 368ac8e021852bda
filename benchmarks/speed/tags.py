"""Reading a historian's export with a row for each tag and time, beside pandas' read and pivot."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.runtime.summary import Table

TAGS = [f"FIC{101 + i}.PV" for i in range(10)]


def _write(path: Path, rows: int, on_change: bool) -> None:
    rng, each = np.random.default_rng(0), rows // len(TAGS)
    steps = rng.integers(1, 5, (each, len(TAGS))) if on_change else np.ones((each, len(TAGS)), int)
    seconds = steps.cumsum(axis=0).ravel()
    table = {
        "Tag": pd.Categorical.from_codes(np.tile(np.arange(len(TAGS)), each), TAGS),
        "Time": np.datetime_as_string(np.datetime64("2024-01-01") + seconds.astype("m8[s]")),
        "Value": rng.normal(50, 5, rows).round(3),
        "Quality": 192,
    }
    pd.DataFrame(table).iloc[seconds.argsort(kind="stable")].to_csv(path, index=False)


def _pivoted(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, parse_dates=["Time"])
    return rows.pivot(index="Time", columns="Tag", values="Value")


def _refusal(path: Path) -> float:
    """The seconds until a short file is refused for what it would grow to."""
    path.write_text("Time,u,y\n" + "".join(f"2024-01-{d:02},{d % 2},{d}\n" for d in range(1, 29)))
    start = time.perf_counter()
    try:
        nc.read_log(path, "u", "y", dt="1ms")
    except nc.InputError:
        return time.perf_counter() - start
    raise AssertionError("The file was read.")


def run(data: Path | None) -> list[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tags.csv")
        for count, on_change in ((1_000_000, False), (5_000_000, False), (5_000_000, True)):
            _write(path, count, on_change)
            size, theirs = path.stat().st_size / 1e6, best_time(partial(_pivoted, path), 1)
            for tags in (TAGS[:2], TAGS):
                call = f"read_log({str(path)!r}, {tags[1:]}, {tags[:1]})"
                ours = best_time(partial(nc.read_log, path, tags[1:], tags[:1]), 1)
                memory = extra_memory("from neuroctl import read_log", call)
                kind = "uneven" if on_change else "even"
                rows.append([count, kind, len(tags), size, ours, ours / theirs, memory / size])
        title = f"Ten tags; a log too large to resample is refused in {_refusal(path):.2g} s"
    columns = ["rows", "stamps", "tags read", "MB", "read_log, s", "over pandas", "peak over MB"]
    return [Table(title, columns, rows)]
