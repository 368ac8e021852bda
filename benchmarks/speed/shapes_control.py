"""Control, plants and export on tiny, usual and large inputs, each beside a peer or a baseline."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import control
import numpy as np
from scipy.optimize import minimize

import neuroctl as nc
from benchmarks.common import cost, shapes_table
from benchmarks.speed.control import Peer, contenders
from neuroctl.export import c_files
from neuroctl.runtime.summary import Table

LIMITS = (-1, 1)
STEPS = 60


def plant_model(loops: int = 1, units: int = 8, lag: float = 10, delay: int = 0) -> nc.NARX:
    """Coupled second-order lags of about `lag` samples and unit gain, bent by tanh units."""
    rng, one, pole = np.random.default_rng(0), np.eye(loops), np.exp(-1 / lag)
    gain = 0.5 * (1 - pole) * (one + 0.2 * (1 - one) / loops)
    bypass = np.hstack([(pole + 0.5) * one, -0.5 * pole * one, gain])
    hidden = rng.normal(0, 0.5, (units, 3 * loops))
    outer = rng.normal(0, 0.05 * (1 - pole) / units**0.5, (loops, units))
    layers = [(hidden, np.zeros(units), "tanh"), (outer, np.zeros(loops), "linear")]
    return nc.NARX.from_network(nc.Network.from_layers(layers, bypass), 2, [delay + 1], dt=1.0)


def _replay(controller: Any, rest: np.ndarray, samples: list[tuple]) -> None:
    controller.reset(rest, rest)
    for r, y in samples:
        controller.step(r, y)


def _steps(shape: str, model: nc.NARX, horizon: int, moves: int = 5) -> tuple:
    """Both sides replay the same moving set-points and readings."""
    ours = nc.PredictiveController(model, horizon, moves, 0.1, LIMITS, estimator_speed=1)
    rest = np.zeros(len(ours.inputs))
    r = 0.4 * np.sin(np.arange(STEPS)[:, None] / 8 + np.arange(rest.size))
    loop = nc.closed_loop(nc.ModelPlant(model, rest[None], rest[None]), ours, r)
    samples = list(zip(loop.r, loop.y, strict=True))
    setups = [s for name, *s in contenders(False) if name == "SQP" and "gauss_newton" in s[1]]
    peers = [partial(_replay, Peer(model, ours, *setup), rest, samples) for setup in setups]
    peer = min(peers, key=lambda replay: cost(replay)[0])
    return f"{STEPS} predictive steps", shape, partial(_replay, ours, rest, samples), "SQP", peer


def _plain_search(model: nc.NARX, samples: int) -> None:
    """What a user would write: 20 simplex runs a gain, of a PID on one step of the model."""
    loops = len(model.signals.inputs)
    rest, r = np.zeros((1, loops)), np.full((samples, loops), 0.3)

    def error(logs: np.ndarray) -> float:
        pid = nc.PID(*np.exp(logs).reshape(3, loops), limits=LIMITS)
        return float(np.sum(nc.closed_loop(nc.ModelPlant(model, rest, rest), pid, r).iae))

    start = np.repeat([-0.5, -3.0, -1.0], loops)
    minimize(error, start, method="Nelder-Mead", options={"maxfev": 20 * start.size})


def _designs() -> Iterator[tuple]:
    for shape, model, samples, kinds in (
        ("one loop", plant_model(), 300, ("predictive", "pid", "inverse", "bp-pid")),
        ("dead time 100", plant_model(delay=100), 1500, ("predictive", "inverse")),
        ("lag of 1,000 samples", plant_model(lag=1000), 5000, ("predictive", "model-reference")),
        ("4 x 4", plant_model(4, 24), 300, ("predictive", "pid")),
    ):
        for kind in kinds:
            job, plain = (
                partial(nc.design, model, kind, LIMITS),
                partial(_plain_search, model, samples),
            )
            yield f"design {kind}", shape, job, "a plain PID search", plain


def _simulations() -> Iterator[tuple]:
    lag = control.ss(0.9, 0.1, 1, 0, dt=1, inputs="u", outputs="y")
    plant = nc.Plant(lambda x, u: 0.9 * x + 0.1 * u, lambda x: x, x0=0.0, u0=0.0)
    pi = control.nlsys(
        lambda t, x, e, _: np.clip(x + 0.1 * e, *LIMITS),
        lambda t, x, e, _: np.clip(x + e, *LIMITS),
        states=1, inputs=1, outputs=1, dt=1,
    )  # fmt: skip
    loop, pid = control.feedback(lag * pi), nc.PID(1.0, 0.1, limits=LIMITS)
    for samples in (50, 5000):
        r = np.full(samples, 0.5)
        theirs = partial(control.input_output_response, loop, np.arange(samples), r)
        job = partial(nc.closed_loop, plant, pid, r)
        yield "closed_loop", f"{samples:,} samples", job, "python-control", theirs
    arm, u = nc.plants.robot_arm(), nc.plants.staircase(5000, -7, 7)
    system = control.nlsys(
        lambda t, x, u, _: (x[1], u[0] - 10 * np.sin(x[0]) - 2 * x[1]), states=2, inputs=1
    )
    theirs = partial(control.input_output_response, system, arm.dt * np.arange(u.size), u)
    yield "simulate an ODE", "5,000 samples", partial(arm.simulate, u), "python-control", theirs


def _exports() -> Iterator[tuple]:
    X = np.random.default_rng(0).normal(size=(10_000, 10))
    wide = nc.Network.zeros((100, 48, 4), ["tanh", "linear"])
    wide = wide.with_weights(X.ravel()[: wide.weights.size])
    wide(X[:1].repeat(10))
    for feature, shape, job, numbers in (
        ("C", "5,000 weights", partial(c_files, wide), wide.weights),
        ("C", "GRNN, 10,000 rows", partial(c_files, nc.GRNN(1.0).fit(X, X[:, 0])), X),
        ("formula", "5,000 weights", partial(nc.formula, wide, "spreadsheet"), wide.weights),
    ):
        yield feature, shape, job, "savetxt of its numbers", partial(_savetxt, numbers)


def _savetxt(numbers: np.ndarray) -> None:
    np.savetxt(io.StringIO(), numbers.ravel())


def _commands(folder: Path) -> Iterator[tuple]:
    def python(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    nc.save(plant_model(2), folder / "model.json")
    for command, file, more, libraries in (
        ("control", "model.json", ["--limits", "-1:1"], "numba, pandas, matplotlib.figure"),
        ("export", "controller.json", [], "numba, jinja2"),
    ):
        job = partial(python, "-m", "neuroctl", command, folder / file, *more, "--out", folder)
        job()
        bare = partial(python, "-c", f"import {libraries}")
        yield f"neuroctl {command}", "2 x 2", job, "importing its libraries", bare


def _cases(folder: Path) -> Iterator[tuple]:
    yield _steps("2 units, horizon 5", plant_model(units=2), 5, 2)
    yield _steps("8 units, horizon 20", plant_model(), 20)
    yield _steps("80 units", plant_model(units=80), 20)
    yield _steps("horizon 200", plant_model(lag=100), 200)
    yield _steps("dead time 100, horizon 120", plant_model(delay=100), 120)
    yield _steps("horizon 50, all 50 moves", plant_model(), 50, 50)
    yield _steps("4 x 4, 24 units", plant_model(4, 24), 20)
    for kind in ("pid", "inverse", "bp-pid"):
        nc.design(plant_model(), kind, LIMITS)
    yield from _designs()
    yield from _simulations()
    yield from _exports()
    yield from _commands(folder)


def run(data: Path | None = None) -> list[Table]:
    with tempfile.TemporaryDirectory() as folder:
        return [shapes_table("Control, plants and export", _cases(Path(folder)))]
