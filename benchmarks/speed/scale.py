"""LM on ten million rows of Parquet, on workers whose memory is capped below the data's size."""

import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.datasets import make_friedman1

import neuroctl as nc
from neuroctl.bp.partitioned import PartitionedObjective, Partitions, partitions
from neuroctl.network.gram import packed_sizes
from neuroctl.runtime.summary import Table

PARTS, ROWS, WORKERS, CAP_MB, EPOCHS = 80, 125_000, 2, 800, 5


def part(seed: int, rows: int = ROWS) -> pd.DataFrame:
    X, y = make_friedman1(rows, noise=0.5, random_state=seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def peak_mb() -> float:
    status = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6


def epoch_seconds(model: nc.BPRegressor, frame: dd.DataFrame) -> float:
    """One pass for the normal equations and one for the trial step."""
    parts = Partitions(partitions(frame.drop(columns="y"), frame.y), model)
    objective, weights = PartitionedObjective(model.network_, parts, 0.0), model.network_.weights
    objective.error(weights)
    start = time.perf_counter()
    for _ in range(2):
        objective.normal_equations(weights)
        objective.error(weights)
    return (time.perf_counter() - start) / 2


def run(data: Path | None) -> list[Table]:
    model = nc.BPRegressor(20, trainer="lm", epochs=EPOCHS, validation=0)
    model.fit(part(0, 600).drop(columns="y"), part(0, 600).y)  # Compiles outside the cap.
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=WORKERS, memory_limit=f"{CAP_MB}MB", **options) as cluster,
        Client(cluster) as client,
    ):
        for number in range(PARTS):
            part(number).to_parquet(f"{folder}/{number:03}.parquet")
            part(number, 10).to_parquet(f"{folder}/{number:03}.tiny")
        frame, test = dd.read_parquet(f"{folder}/*.parquet"), part(PARTS, 20_000)
        start = time.perf_counter()
        model.fit(frame.drop(columns="y"), frame.y)
        whole, epoch = time.perf_counter() - start, epoch_seconds(model, frame)
        fixed = epoch_seconds(model, dd.read_parquet(sorted(Path(folder).glob("*.tiny"))))
        peak = max(client.run(peak_mb).values())
    rows, net = PARTS * ROWS, model.network_
    error = float(np.sqrt(np.mean((model.predict(test) - test.y) ** 2)))
    sent = 8 * (packed_sizes(net.layout)[0] + net.weights.size + 1) / 1e3
    figures = {
        "data, MB": 8 * 11 * rows / 1e6,
        f"peak memory of a worker (cap {CAP_MB}), MB": peak,
        f"whole fit of {EPOCHS} epochs, s": whole,
        "test RMSE (noise 0.5)": error,
        "one epoch, s": epoch,
        "of which scheduling, measured with 10-row partitions, s": fixed,
        "one row for one epoch on one worker, us": 1e6 * epoch * WORKERS / rows,
        "sent by each partition in an epoch, kB": sent,
        "projection, not measured: one epoch on 100 workers, s": fixed
        + (epoch - fixed) * WORKERS / PARTS,
    }
    title = f"LM on {rows:,} x 10 Parquet rows, 20 units, {PARTS} partitions, {WORKERS} workers"
    return [Table(title, ["measure", "value"], [list(pair) for pair in figures.items()])]
