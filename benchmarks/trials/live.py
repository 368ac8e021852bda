"""`live auto` on plants served over Modbus TCP, and the test alone on random plants.

The plants run in lockstep, but in real time while the model and the controller are computed.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import neuroctl as nc
from benchmarks.live_plants import linear, wired
from neuroctl.live.experiment import Experiment
from neuroctl.live.plant_file import read_plant_file
from neuroctl.live.serve import ServedPlant
from neuroctl.live.session import Consenting, Session
from neuroctl.runtime.summary import Table
from neuroctl.workflows import live_auto_job

LOOP = {"y": {"bounds": [20, 70]}, "u": {"limits": [0, 100], "safe": 0}}
KINDS = "lag", "dead time", "ringing", "inverse response", "integrator"


def served():
    """Each plant's name, server, settling time, set-points and samples in closed loop."""
    for name, form, delay in (
        ("lag", ([0.9], np.polymul([30, 1], [4, 1])), 3),
        ("dead time", ([-1.5], [6, 1]), 20),
        ("ringing", ([1.2], [25, 3, 1]), 2),
        ("integrator", ([0.02], [3, 1, 0]), 4),
    ):
        plant, settling = linear(*form, delay, noise=0.1)
        yield name, ServedPlant(plant, LOOP), settling, {"y": 52.0}, 400
    for name, aims in (("dead-time-tank", {"level": 2.0}), ("tclab", {"T1": 45.0, "T2": 40.0})):
        yield name, ServedPlant.built_in(nc.plants.named(name)), None, aims, 300


def auto(name, server, settling, aims, samples):
    with server, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plant.toml")
        path.write_text(server.plant_file())
        plant, options = read_plant_file(path), {"samples": samples, "clock": server.lockstep()}
        result = live_auto_job(plant, folder, aims, operator=Consenting(), **options).result
        log = pd.read_csv(Path(folder, "log.csv"))
    closed = log["phase"] == "controlling"
    if not (result.facts["ok"] and closed.any()):
        return [name, result.verdict, *[None] * 4]
    bounds = {own: plant.signals[own].bounds for own in aims}
    outside = sum(int((~log[own].between(*ends)).sum()) for own, ends in bounds.items())
    errors = [abs(log[n].iloc[-50:].mean() - aims[n]) / abs(aims[n] - log[n][0]) for n in aims]
    before = int((~closed).sum())
    return [name, "yes", outside, before, settling and before / settling, 100 * float(max(errors))]


def random_plant(kind, rng, seed):
    lag, delay = np.exp(rng.uniform(np.log(5), np.log(80))), int(rng.integers(0, 8))
    gain = rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(0.2), np.log(2)))
    form = {
        "lag": ([gain], np.polymul([lag, 1], [lag * rng.uniform(0.02, 0.6), 1])),
        "dead time": ([gain], [lag / 4, 1]),
        "ringing": ([gain], [(lag / 2) ** 2, rng.uniform(0.2, 0.6) * lag, 1]),
        "inverse response": ([-gain * lag / 2, gain], np.polymul([lag, 1], [lag / 3, 1])),
        "integrator": ([gain / 40], [lag / 10, 1, 0]),
    }[kind]
    delay = int(lag) if kind == "dead time" else delay
    noise, rest = np.exp(rng.uniform(np.log(0.02), np.log(0.3))), rng.uniform(15, 85)
    bounds = 40 - rng.uniform(14, 30), 40 + rng.uniform(14, 30)
    return *linear(*form, delay, noise, rest, seed), bounds


def first_round(kind, seed):
    """Whether it ended well, used pulses and passed a bound, and its length in settling times."""
    plant, settling, bounds = random_plant(kind, np.random.default_rng(seed), seed)
    described, clock = wired(plant, bounds)
    with tempfile.TemporaryDirectory() as folder:
        with Session(described, folder, writes=["u"], operator=Consenting(), clock=clock) as run:
            experiment = Experiment(run)
            experiment.run_round()
        y = pd.read_csv(Path(folder, "log.csv"))["y"]
    pulsed = any(own.integrating for own in experiment.responses.values())
    return not run.failed, pulsed, not y.between(*bounds).all(), len(y) / (settling or np.nan)


def random_tests(seeds):
    rows = []
    for kind in KINDS:
        *counts, lengths = np.array([first_round(kind, seed) for seed in seeds]).T
        ends = float(np.median(lengths)), float(lengths.max()), int((lengths > 15).sum())
        rows.append([kind, *(int(own.sum()) for own in counts), *ends])
    columns = ["plant", "completed", "by pulses", "passed a bound", "median length", "longest"]
    columns.append("over 15")
    title = f"The first round of a test on {len(seeds)} random plants of each kind"
    return Table(f"{title}, with lengths in settling times", columns, rows)


def run(data: Path | None) -> list[Table]:
    columns = ["plant", "loop closed", "samples out of bounds", "samples before", "settling times"]
    rows = [auto(*case) for case in served()]
    table = Table("live auto", [*columns, "last offset, % of the step"], rows)
    return [table, random_tests(range(1000, 1050))]
