"""Speed and memory of the SOM against MiniSom, and of Hopfield recall against a NumPy loop."""

import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from minisom import MiniSom
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.preprocessing import scale

import neuroctl as nc
from benchmarks.common import best_time, extra_memory
from neuroctl.runtime.summary import Table

SIDE, EPOCHS = 20, 5


def minisom(X: np.ndarray, sigma: float) -> tuple[MiniSom, float]:
    """A trained map, and the time of its training alone."""
    som = MiniSom(SIDE, SIDE, X.shape[1], sigma=sigma, random_seed=0)
    som.pca_weights_init(X)
    start = time.perf_counter()
    som.train(X, EPOCHS * len(X), random_order=True)
    return som, time.perf_counter() - start


def maps() -> Table:
    """The last radius trades one error for the other, so ours is matched to each sigma."""
    sets = {
        "colours, 5000 x 3": np.random.default_rng(1).uniform(size=(5000, 3)),
        "breast cancer, 569 x 30": scale(load_breast_cancer().data),
        "digits, 1797 x 64": load_digits().data / 16,
    }
    rows = []
    for name, X in sets.items():
        for sigma, radius in ((1, (5, 0.1)), (3, "auto"), (5, (5, 1.6))):
            peer, seconds = min((minisom(X, sigma) for _ in range(2)), key=lambda pair: pair[1])
            som = nc.SOM((SIDE, SIDE), epochs=EPOCHS, radius=radius)
            ours = best_time(partial(som.fit, X))
            errors = [peer.quantization_error(X), peer.topographic_error(X)]
            peer.get_weights()[:] = som.weights_  # MiniSom's own code scores both maps.
            errors[1:1] = [peer.quantization_error(X)]
            errors.append(peer.topographic_error(X))
            rows.append([name, sigma, str(radius), seconds, ours, seconds / ours, *errors])
    columns = ["data", "MiniSom's sigma", "our radius", "MiniSom, s", "neuroctl, s", "ratio"]
    columns += [f"{error}, {who}" for error in ("QE", "TE") for who in ("MiniSom", "neuroctl")]
    return Table(f"On-line SOM, {SIDE} x {SIDE} units, {EPOCHS} epochs", columns, rows)


def plain_recall(weights: np.ndarray, probes: np.ndarray) -> np.ndarray:
    states, order = probes.copy(), np.random.default_rng(0).permutation(len(weights)).tolist()
    for s in states:
        changed = True
        while changed:
            changed = False
            for i in order:
                if s[i] * (weights[i] @ s) < -1e-9:
                    s[i], changed = -s[i], True
    return states


def memories() -> Table:
    rng, rows = np.random.default_rng(0), []
    for units, count in ((100, 1000), (400, 200), (1000, 200), (1000, 1)):
        patterns = rng.choice([-1.0, 1.0], (units // 10, units))
        probes = patterns[rng.integers(len(patterns), size=count)]
        probes *= rng.choice([-1, 1], probes.shape, p=[0.2, 0.8])
        with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
            net = nc.Hopfield("hebb").fit(patterns)
        same = np.array_equal(plain_recall(net.weights_, probes), net.recall(probes).states)
        plain = best_time(partial(plain_recall, net.weights_, probes), repeats=2)
        ours = best_time(partial(net.recall, probes), repeats=10)
        rows.append([units, count, 1e3 * plain, 1e3 * ours, plain / ours, same])
    columns = ["units", "probes", "NumPy loop, ms", "neuroctl, ms", "ratio", "same states"]
    return Table("Asynchronous recall, 0.1 N patterns, 20 % of units flipped", columns, rows)


def memory() -> Table:
    setup = (
        "import numpy as np, neuroctl as nc\n"
        "X = np.random.default_rng(0).normal(size=(500_000, 10)); y = X[:, 0] > 0\n"
    )
    models = ["SOM((20, 20), epochs=2)", "SOM((20, 20), epochs=5, batch=True)"]
    rows = [
        [model, extra_memory(f"{setup}m = nc.{model}.fit(X[:500], y[:500])", "m.fit(X, y)")]
        for model in [*models, "Competitive(20)", "LVQ()"]
    ]
    return Table("Memory for fitting 500,000 x 10 (40 MB)", ["model", "extra MB"], rows)


def run(data: Path | None) -> list[Table]:
    return [maps(), memories(), memory()]
