"""Reading a large CSV, beside bare pandas.read_csv told the separator and the decimal mark."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.runtime.summary import Table

ROWS = 1_000_000
EUROPEAN = {"sep": ";", "decimal": ","}


def _files(folder: Path) -> dict[str, tuple[Path, dict[str, str]]]:
    """Six signals, saved in several ways; each with the options that pandas needs."""
    values = np.random.default_rng(0).normal(50, 20, (ROWS, 6)).round(4)
    rows = pd.DataFrame(values).to_csv(header=False, index=False).splitlines()
    iso = np.datetime_as_string(np.datetime64("2024-01-01") + np.arange(ROWS).astype("m8[s]"))
    iso, names = iso.tolist(), "a,b,c,d,e,y"
    day_first = [f"{t[8:10]}/{t[5:7]}/{t[:4]} {t[11:]}" for t in iso]
    faulty = [row if i % 1000 else "Bad" + row[row.index(",") :] for i, row in enumerate(rows)]
    sparse = [row[: row.rindex(",") + 1] if i % 60 else row for i, row in enumerate(rows)]

    def stamped(stamps: list[str]) -> list[str]:
        return ["time," + names, *map(",".join, zip(stamps, rows, strict=True))]

    kinds = {
        "numbers": [names, *rows],
        "numbers, a tenth of the rows": [names, *rows[: ROWS // 10]],
        "an output on every 60th row": [names, *sparse],
        "status words in one column": [names, *faulty],
        "ISO time stamps": stamped(iso),
        "day-first stamps, decimal commas": stamped(day_first),
    }
    files = {}
    for number, (kind, lines) in enumerate(kinds.items()):
        text, options = "\n".join(lines), EUROPEAN if "commas" in kind else {}
        path = folder / f"{number}.csv"
        path.write_text(text.replace(",", ";").replace(".", ",") if options else text)
        files[kind] = path, options
    return files


def run(data: Path | None) -> list[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, (path, options) in _files(Path(folder)).items():
            ours = best_time(partial(nc.read_table, path), 2)
            bare = best_time(partial(pd.read_csv, path, **options), 2)
            memory = extra_memory("from neuroctl import read_table", f"read_table({str(path)!r})")
            rows.append([kind, path.stat().st_size / 1e6, ours, bare, ours / bare, memory])
    title = "Reading a million rows; pandas leaves time stamps and status words as text"
    columns = ["file", "MB", "read_table, s", "pandas, s", "time ratio", "our peak MB"]
    return [Table(title, columns, rows)]
