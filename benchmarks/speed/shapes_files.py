"""Reading, saving and reporting over input shapes, each beside the bare library call."""

import io
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.io import loadmat, savemat

import neuroctl as nc
from benchmarks.common import shapes_table
from neuroctl.report.canvas import WIDTH, panels, trace
from neuroctl.runtime.summary import Summary, Table


def numbers(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(rows).normal(50, 20, (rows, columns)).round(3)
    return pd.DataFrame(values).add_prefix("x")


def reading(folder: Path) -> Iterator[tuple]:
    def text(shape: str, table: pd.DataFrame, saved: dict, **told: object) -> tuple:
        table.to_csv(path := folder / "table.csv", index=False, **saved)
        ours, bare = partial(nc.read_table, path), partial(pd.read_csv, path, **saved, **told)
        return "read_table", shape, ours, "pandas, told the format", bare

    for rows, columns in ((15, 3), (1000, 10), (300, 2000), (300_000, 10)):
        yield text(f"{rows} x {columns}", numbers(rows, columns), {})
    table = numbers(200_000, 5)
    yield text("200000 x 6, a column of labels", table.assign(k=["A", "B"] * 100_000), {})
    faulty = table.assign(x0=table.x0.astype(object).where(table.index % 997 > 0, "Bad"))
    yield text("200000 x 5, status words", faulty, {}, na_values=["Bad"])
    times = pd.date_range("2024-03-12", periods=len(table), freq="2s")
    stamped = table.assign(time=times.strftime("%d/%m/%Y %H:%M:%S"))
    told = {"parse_dates": ["time"], "date_format": "%d/%m/%Y %H:%M:%S"}
    yield text("200000 x 6, day-first stamps", stamped, {"sep": ";", "decimal": ","}, **told)

    numbers(5000, 10).to_excel(book := folder / "table.xlsx", index=False)
    bare = partial(pd.read_excel, book, engine="calamine")
    yield "read_table", "5000 x 10, xlsx", partial(nc.read_table, book), "pandas", bare
    savemat(mat := folder / "table.mat", {"x": table.to_numpy()})
    ours = partial(nc.read_table, mat)
    yield "read_table", "200000 x 5, mat", ours, "loadmat", partial(loadmat, mat)

    for rows, runs in ((200_000, 1), (200_000, 2000), (2000, 1)):
        log = numbers(rows, 4).assign(t=np.arange(rows) + 5 * (np.arange(rows) * runs // rows))
        log.to_csv(path := folder / "log.csv", index=False)
        ours, bare = partial(nc.read_log, path, ["x0", "x1"], "x2"), partial(pd.read_csv, path)
        yield "read_log", f"{rows} rows in {runs} runs", ours, "pandas.read_csv", bare


def saving(folder: Path) -> Iterator[tuple]:
    path, plain = folder / "model.json", folder / "plain.json"

    def dump(values: np.ndarray) -> None:
        plain.write_text(json.dumps(values.tolist()))

    def load() -> np.ndarray:
        return np.array(json.loads(plain.read_bytes()))

    for units in (20, 50_000):
        net = nc.Network.zeros([10, units, 1], ["tanh", "linear"])
        net = net.with_weights(np.random.default_rng(0).normal(size=net.weights.size))
        shape = f"{net.weights.size} weights"
        yield "save", shape, partial(nc.save, net, path), "json", partial(dump, net.weights)
        yield "load", shape, partial(nc.load, path), "json", load


def reporting() -> Iterator[tuple]:
    def report(signals: np.ndarray) -> None:
        figure, axes = panels(len(signals))
        for panel, signal in zip(axes, signals, strict=True):
            trace(panel, np.arange(len(signal)), signal)
        nc.report.render(Summary("Signals"), {"Signals": figure})

    def plain(signals: np.ndarray) -> None:
        figure = Figure((WIDTH, 0.6 + 2.3 * len(signals)), layout="constrained")
        for panel, signal in zip(figure.subplots(len(signals), sharex=True), signals, strict=True):
            panel.plot(signal, linewidth=1.1)
        figure.savefig(io.BytesIO(), format="png", dpi=180)

    for shape in ((2, 200), (8, 2000), (2, 300_000)):
        signals = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
        ours, bare = partial(report, signals), partial(plain, signals)
        yield "report", "{} signals of {}".format(*shape), ours, "Matplotlib's PNG", bare


def run(data: Path | None) -> list[Table]:
    with tempfile.TemporaryDirectory() as name:
        cases = chain(reading(Path(name)), saving(Path(name)), reporting())
        return [shapes_table("Files and reports", cases)]
