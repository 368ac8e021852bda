"""The timing of a live loop at 100 Hz, and its memory over a million ticks (Linux)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import neuroctl as nc
from benchmarks.live_plants import linear, wired
from neuroctl.live.clock import Clock
from neuroctl.live.plant_file import read_plant_file
from neuroctl.live.regulator import Regulator, columns
from neuroctl.live.session import Consenting, Session
from neuroctl.live.setpoints import Setpoints
from neuroctl.runtime.summary import Table


def control(plant, model, limits, setpoint, folder, samples, clock):
    controller = nc.design(model, limits=limits)
    setpoints = Setpoints(plant, controller.outputs, setpoint)
    regulator = Regulator(plant, controller, setpoints, model)
    options = {"samples": samples, "clock": clock, "columns": columns(setpoints.names, [])}
    with Session(plant, folder, writes=plant.actuators, operator=Consenting(), **options) as run:
        regulator.run(run)
    assert run.samples == samples, run.ending


class Timed(Clock):
    """Notes when each tick came, by a clock other than its own."""

    def start(self):
        super().start()
        self.zero, self.lateness = time.monotonic(), []

    def wait(self, stop, work=None):
        skipped = super().wait(stop)
        self.lateness += [np.inf] * skipped + [time.monotonic() - self.zero - self.tick * self.dt]
        return skipped


def timing(samples=3000):
    tank, clock = nc.plants.dead_time_tank, Timed(0.01)
    u, y = tank.experiment(600)
    log = nc.Log(u, y, 0.01, input_names=["valve"], output_names=["level"])
    model = nc.identify(log, effort=0.2)
    with tempfile.TemporaryDirectory() as folder:
        serve = ["live", "serve", "dead-time-tank", "--speed", "100", "--out", folder]
        with subprocess.Popen([sys.executable, "-m", "neuroctl", *serve], stdout=-1) as server:
            try:
                server.stdout.readline()
                plant = read_plant_file(Path(folder, "plant.toml"))
                control(plant, model, tank.limits, 2.0, folder, samples, clock)
            finally:
                server.terminate()
    late = 1e3 * np.array(clock.lateness)
    drift = np.median(late[-500:]) - np.median(late[:500])
    figures = 100 * np.mean(late <= 2), *np.quantile(late, [0.5, 0.99], method="higher"), drift
    heads = ["ticks", "skipped", "within 2 ms, %", "median, ms", "99 %, ms", "drift, ms"]
    title = "Predictive control at 100 Hz, over Modbus TCP to another process"
    return Table(title, heads, [[len(late), clock.skipped, *map(float, figures)]])


def memory(samples=1_000_000):
    plant, _ = linear([0.9], [30, 1], 3, noise=0.1)
    u = nc.plants.staircase(600, 10, 60, (10, 80))
    model = nc.identify(nc.Log(u, plant.simulate(u), 1.0), effort=0.2)
    (described, clock), rows = wired(plant, (20, 70)), []
    wait = clock.wait

    def measuring(stop, work=None):
        if clock.tick in (samples // 100, samples // 10, samples // 2, samples - 2):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            rows.append([round(clock.tick, -1), f"{pages / 256:.1f}"])
        return wait(stop)

    clock.wait = measuring
    with tempfile.TemporaryDirectory() as folder:
        control(described, model, (0, 100), 50.0, folder, samples, clock)
    return Table("The same loop and log, in lockstep with no server", ["tick", "resident MB"], rows)


def run(data: Path | None) -> list[Table]:
    return [timing(), memory()]
