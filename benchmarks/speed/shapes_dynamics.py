"""Dynamic models on logs of many shapes: long, wide, deep, with many outputs or many short runs."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import neuroctl as nc
from benchmarks.common import cost, shapes_table
from neuroctl.runtime.scores import rmse
from neuroctl.runtime.summary import Table

# Rows in a run, runs, inputs, outputs and dead time.
SHAPES = {
    "100 rows": (100, 1, 1, 1, 1),
    "1,000 rows": (1000, 1, 1, 1, 1),
    "10,000 rows": (10_000, 1, 1, 1, 1),
    "100,000 rows": (100_000, 1, 1, 1, 1),
    "2,000 rows, 20 inputs": (2000, 1, 20, 1, 1),
    "2,000 rows, 4 inputs, 8 outputs": (2000, 1, 4, 8, 1),
    "2,000 rows, dead time 50": (2000, 1, 1, 1, 50),
    "200 runs of 30 rows": (30, 200, 1, 1, 1),
}
NOISE = 0.02


def experiment(rows, runs, inputs, outputs, delay, seed=0):
    """A log of second-order lags between two saturations, with outputs of spread about 1."""
    rng, mix = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(inputs, outputs))
    u = nc.plants.staircase(rows * runs, -np.ones(inputs), np.ones(inputs), (2, 12), seed)
    drive = np.tanh(2 * u) @ (mix / np.linalg.norm(mix, axis=0))
    y = 2 * np.tanh(lfilter([0] * delay + [0.12], [1, -1.3, 0.42], drive, axis=0))
    return nc.Log(np.split(u, runs), np.split(y + rng.normal(0, NOISE, y.shape), runs))


def fastcan_fit(log, delay=1):
    from fastcan.narx import make_narx

    gap = [[np.nan]] * (delay + 2)  # Its way to keep runs apart.
    u, y = (
        np.vstack([np.vstack([part, gap * np.ones(part.shape[1])]) for part in parts])
        for parts in zip(*log.runs, strict=True)
    )
    model = make_narx(u, y, 12, max_delay=delay + 1, poly_degree=2, verbose=0)
    return model.fit(u, y, coef_init="one_step_ahead")


def numpy_loop(model, log):
    """The free run of a NARX model with lags 1 and 2, as a user would write it."""
    network = model.network_
    (first, bias, _), (last, level, _) = network.layers
    for u, y in log.runs:
        y = y.copy()
        for k in range(2, len(y)):
            x = np.concatenate([y[k - 1], y[k - 2], u[k - 1], u[k - 2]])
            y[k] = last @ np.tanh(first @ x + bias) + level + network.bypass_weights @ x


def simulate(model, log):
    for u, y in log.runs:
        model.simulate(u, y[:10])


def stream(worker, log):
    for u, y in zip(log.u, log.y, strict=True):
        worker.step(u, y) if hasattr(worker, "covariance") else worker.step(u)


def cases():
    for name, shape in SHAPES.items():
        log, delay = experiment(*shape), shape[-1]
        model = nc.NARX(2, [delay, delay + 1], 8)
        peer = partial(fastcan_fit, log, delay)
        yield "NARX.fit", name, partial(model.fit, log), "fastcan", peer
        plain = "one free run in NumPy", partial(numpy_loop, model, log)
        yield "simulate", name, partial(simulate, model, log), *plain
        if name.startswith(("1,000", "200 ", "2,000 rows, 4")):
            yield "validate", name, partial(model.validate, log), *plain
            adapter = model.adapter(log.u[:1], log.y[:1])
            yield "adapter.step", name, partial(stream, adapter, log), *plain


def searches(names):
    for name in names:
        log, test, models = experiment(*SHAPES[name]), experiment(*SHAPES[name], seed=1), []
        seconds, memory = cost(lambda log=log, models=models: models.append(nc.identify(log)))
        n = 15 + SHAPES[name][-1]
        errors = [rmse(y[n:], models[0].free_run(u, y[:n])[n:]) for u, y in test.runs]
        yield [name, seconds, round(memory), float(np.sqrt(np.mean(np.square(errors)))) / NOISE]


def run(data: Path | None) -> list[Table]:
    with warnings.catch_warnings(action="ignore"):
        log = experiment(*SHAPES["100 rows"])
        model = nc.identify(log, effort=0.1)
        model.validate(log), model.adapter(0, 0).step(0, 0)
        columns = ["log", "seconds", "MB", "test RMSE / sensor noise"]
        return [
            shapes_table("Dynamic models", cases()),
            Table("identify with no options", columns, list(searches(SHAPES))),
        ]
