"""Timing and printing for all benchmarks."""

import ctypes
import gc
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from neuroctl.runtime.summary import Table, show


def best_time(function: Callable[[], object], repeats: int = 3) -> float:
    """The least of several timings, after one call to warm up."""
    time.sleep(0.3)  # Lets the last contender's idle threads stop spinning.
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def extra_memory(setup: str, job: str) -> float:
    """The peak resident MB that `job` adds after `setup`, in a fresh process (Linux)."""
    script = (
        f"{setup}\n"
        "def resident(key):\n"
        "    return next(int(l.split()[1]) for l in open('/proc/self/status') if key in l)\n"
        "open('/proc/self/clear_refs', 'w').write('5')\n"
        f"before = resident('VmRSS')\n{job}\nprint(resident('VmHWM') - before)"
    )
    return int(subprocess.check_output([sys.executable, "-c", script])) / 1024


def cost(job: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and the peak resident MB added (Linux). A quick job gives its least of several."""

    def resident(key: str) -> int:
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if key in line)

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, times = resident("VmRSS"), []
    while sum(times) < 0.3 and len(times) < 50:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times), (resident("VmHWM") - before) / 1024


def shapes_table(title: str, cases: Iterable[tuple]) -> Table:
    """Time each (feature, shape, job, baseline's name, baseline). Compile our kernels first."""
    rows = []
    for feature, shape, job, name, baseline in cases:
        (seconds, memory), (theirs, _) = cost(job), cost(baseline)
        rows.append([feature, shape, seconds, round(memory), name, theirs / seconds])
    return Table(title, ["feature", "input", "seconds", "MB", "beside", "times faster"], rows)


def data_folder(data: Path | None, name: str) -> Path:
    if data is None:
        sys.exit(f"This benchmark reads {name}/. Give its parent folder as --data DIR.")
    return data / name


def machine() -> str:
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    return (
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, BLAS kernel {', '.join(map(str, kernels))}"
    )


def markdown(table: Table) -> str:
    def cell(value: object) -> str:
        return show(float(f"{value:.3g}") if isinstance(value, float) else value)

    rows = [table.columns, ["---"] * len(table.columns), *table.rows]
    return f"{table.title}\n\n" + "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)
