"""Whole commands in fresh processes: the first run, which compiles, and a later one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import data_folder
from neuroctl.runtime.summary import Table


def run(data: Path | None) -> list[Table]:
    tables, logs = (data_folder(data, name).resolve() for name in ("tables", "sysid"))
    heaters = ["--inputs", "u1,u2", "--outputs", "y1,y2", "--dt", "5"]
    commands = {
        "--help": ["--help"],
        "demo robot-arm": ["demo", "robot-arm"],
        "demo midges (15 rows)": ["demo", "midges"],
        "fit concrete (1,030 rows)": ["fit", tables / "concrete.csv", "--target", "strength"],
        "identify tclab (1,040 rows, 2 x 2)": ["identify", logs / "tclab_train.csv", *heaters],
        "control that model": ["control", "model.json", "--limits", "0:100"],
        "export that controller to C": ["export", "controller.json", "--to", "c"],
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}
        for name, arguments in commands.items():
            command = [sys.executable, "-m", "neuroctl", *map(str, arguments), "--out", "."]
            times = []
            for _ in range(2):
                start = time.perf_counter()
                subprocess.run(
                    command[:4] if name == "--help" else command,
                    cwd=folder,
                    env=environment,
                    check=True,
                    capture_output=True,
                )
                times.append(time.perf_counter() - start)
            rows.append([name, *times])
    title = "Commands in this order after a new install, s"
    return [Table(title, ["neuroctl", "first run", "second run"], rows)]
