"""Levenberg-Marquardt on Friedman-1, beside torch-levenberg-marquardt, NumPy and scikit-learn."""

import time
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch_levenberg_marquardt as tlm
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.network.gram import packed_sizes
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.summary import Table

CASES = [(rows, hidden, 1) for hidden in ((20,), (14, 8)) for rows in (1000, 10_000, 100_000)]
CASES += [(1000, (20,), 6), (10_000, (20,), 6), (10_000, (14, 8), 6)]


def friedman(rows: int, outputs: int = 1, seed: int = 0) -> tuple[Floats, Floats]:
    """Standardised, so that no peer suffers from the units. Each output reads other columns."""
    X, _ = make_friedman1(rows, random_state=seed)
    a, b, c, d, e = (X[:, i : i + outputs] for i in range(5))
    Y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    Y += np.random.default_rng(seed).normal(0, 0.5, Y.shape)
    return (X - 0.5) * 12**0.5, (Y - 14.4) / 4.9


def numpy_lm(X: Floats, Y: Floats, hidden: tuple[int, ...], epochs: int) -> int:
    """The textbook method with a vectorised Jacobian, and our damping schedule."""
    shapes = [(units, inputs + 1) for inputs, units in pairwise([X.shape[1], *hidden, Y.shape[1]])]
    ends = np.cumsum([a * b for a, b in shapes])
    ones = np.ones((len(X), 1))

    def forward(w: Floats) -> tuple[list[Floats], list[Floats], Floats]:
        layers = [part.reshape(s) for part, s in zip(np.split(w, ends[:-1]), shapes, strict=True)]
        signals = [np.hstack([X, ones])]
        for W in layers[:-1]:
            signals.append(np.hstack([np.tanh(signals[-1] @ W.T), ones]))
        return layers, signals, (signals[-1] @ layers[-1].T - Y).ravel()

    w, damping = np.random.default_rng(0).normal(0, 0.25, ends[-1]), 1.0
    layers, signals, r = forward(w)
    for _ in range(epochs):
        delta, parts = np.tile(np.eye(Y.shape[1]), (len(X), 1, 1)), []
        for W, a in zip(layers[::-1], signals[::-1], strict=True):
            parts.insert(0, np.einsum("noj,ni->noji", delta, a).reshape(r.size, -1))
            if len(parts) < len(layers):
                back = delta.reshape(r.size, -1) @ W[:, :-1]
                delta = back.reshape(len(X), Y.shape[1], -1) * (1 - a[:, None, :-1] ** 2)
        J = np.hstack(parts)
        gram, gradient = J.T @ J, r @ J
        while True:
            trial = w - np.linalg.solve(gram + damping * np.eye(w.size), gradient)
            state = forward(trial)
            if state[2] @ state[2] < r @ r:
                break
            damping *= 4
        w, (layers, signals, r), damping = trial, state, damping / 2
    return epochs


def torch_lm(X: Floats, Y: Floats, hidden: tuple[int, ...], epochs: int, chunk: int | None) -> int:
    torch.manual_seed(0)
    layers: list[torch.nn.Module] = []
    for inputs, units in pairwise([X.shape[1], *hidden, Y.shape[1]]):
        layers += [torch.nn.Linear(inputs, units), torch.nn.Tanh()]
    module = tlm.training.LevenbergMarquardtModule(
        torch.nn.Sequential(*layers[:-1]),
        damping_strategy=tlm.damping.StandardDampingStrategy(dec_factor=0.5, inc_factor=4.0),
        solve_method="solve",
        max_batch_size=chunk,
    )
    x, y = torch.tensor(X, dtype=torch.float32), torch.tensor(Y, dtype=torch.float32)
    for _ in range(epochs):
        module.training_step(x, y)
    return epochs


def ours(X: Floats, Y: Floats, hidden: tuple[int, ...], epochs: int) -> nc.BPRegressor:
    return nc.BPRegressor(hidden, trainer="lm", epochs=epochs, validation=0).fit(X, Y)


def epochs_table() -> Table:
    square = np.ones((2000, 2000), dtype=np.float32)
    peak = 2 * 2000**3 / best_time(lambda: square @ square)
    rows = []
    for samples, hidden, outputs in CASES:
        epochs = 30 if samples * outputs <= 10_000 else 10
        problem = *friedman(samples, outputs), hidden, epochs
        model = ours(*problem)
        own = best_time(partial(ours, *problem)) / model.n_iter_
        plain = best_time(partial(numpy_lm, *problem), 1)
        with threadpool_limits(1):
            plain = min(plain, best_time(partial(numpy_lm, *problem), 1)) / epochs
        peer = min(best_time(partial(torch_lm, *problem, n), 1) for n in (None, 5000)) / epochs
        flops = 2 * samples * packed_sizes(model.network_.layout)[0]
        times = [1e3 * own, 1e3 * peer, 1e3 * plain, min(peer, plain) / own]
        rows.append([samples, hidden, outputs, *times, 100 * flops / own / peak])
    columns = ["rows", "hidden", "outputs", "neuroctl", "torch", "NumPy", "speed-up", "% of peak"]
    return Table(f"LM epoch, ms (float32 BLAS peak {peak / 1e9:.0f} GFLOP/s)", columns, rows)


def race_table() -> Table:
    """The peer runs to its own end; we run until the test error is as low as its."""
    rows = []
    X_test, Y_test = friedman(5000, seed=1)
    for samples, limit in ((1000, 200), (1000, 5000), (10_000, 200), (10_000, 5000)):
        X, Y = friedman(samples)
        results = []
        for seed in range(5):
            peer = MLPRegressor(
                hidden_layer_sizes=20, activation="tanh", solver="lbfgs", max_iter=limit
            )
            with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
                start = time.perf_counter()
                peer.set_params(random_state=seed).fit(X, Y[:, 0])
                spent = time.perf_counter() - start
            goal, own = peer.score(X_test, Y_test), np.inf
            for epochs in range(1, 100):
                model = nc.BPRegressor(20, epochs=epochs, members=1, random_state=seed)
                if model.set_params(validation=0).fit(X, Y).score(X_test, Y_test) >= goal:
                    own = best_time(partial(model.fit, X, Y), 1)
                    break
            results.append([1e3 * own, 1e3 * spent, own / spent])
        rows.append([samples, limit, *np.median(results, axis=0).tolist()])
    columns = ["rows", "its max_iter", "neuroctl", "scikit-learn", "share of its time"]
    return Table("Time to L-BFGS's final test error, ms (20 units, median of 5)", columns, rows)


def memory_table() -> Table:
    setup = (
        "import numpy as np, neuroctl as nc\n"
        "X = np.random.default_rng(0).normal(size=(200000, 10)); y = np.tanh(X[:, 0])\n"
        "model = nc.BPRegressor(20, trainer='lm', epochs=2).fit(X[:99], y[:99])"
    )
    used = extra_memory(setup, "model.fit(X, y)")
    return Table("LM memory", ["rows", "weights", "MB above the data"], [[200_000, 241, used]])


def run(data: Path | None) -> list[Table]:
    return [epochs_table(), race_table(), memory_table()]
