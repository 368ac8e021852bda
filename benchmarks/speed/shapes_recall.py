"""Competitive and Hopfield networks and the MATLAB names, over input shapes."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import KNeighborsClassifier

import neuroctl as nc
from benchmarks.common import shapes_table
from benchmarks.speed.recall import plain_recall
from neuroctl import matlab
from neuroctl.runtime.summary import Table


def clouds(rows: int, columns: int, count: int = 8) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(rows + columns)
    labels = np.arange(rows) % count
    centres = rng.normal(0, 3 / columns**0.25, (count, columns))
    return centres[labels] + rng.normal(size=(rows, columns)), labels


def competitive() -> Iterator[tuple]:
    def minisom(X: np.ndarray, side: int) -> None:
        MiniSom(side, side, X.shape[1], sigma=3, random_seed=0).train(X, 2 * len(X))

    def classify(model: object, X: np.ndarray, y: np.ndarray) -> None:
        model.fit(X, y).predict(X)

    for model, columns in product((nc.SOM(), nc.Competitive(), nc.LVQ()), (3, 100)):
        model.fit(*clouds(100, columns))
    for rows, columns, units in ((60, 2, 3), (5000, 10, 8), (100_000, 10, 20), (3000, 500, 20)):
        X = clouds(rows, columns, units)[0]
        ours, peer = nc.Competitive(units), KMeans(units, n_init=3, random_state=0)
        shape = f"{rows} x {columns}, {units} units"
        yield "Competitive", shape, partial(ours.fit, X), "3 k-means", partial(peer.fit, X)
    for rows, columns, side in ((150, 4, 6), (2000, 3, 60), (1000, 500, 15)):
        X, som = clouds(rows, columns)[0], nc.SOM((side, side), epochs=2)
        shape = f"{rows} x {columns}, {side} x {side} units"
        yield "SOM.fit", shape, partial(som.fit, X), "MiniSom", partial(minisom, X, side)
        X = np.tile(X, (10, 1))
        peer = partial(pairwise_distances_argmin, X, som.weights_.reshape(-1, columns))
        yield "SOM.predict", f"ten times {shape}", partial(som.predict, X), "scikit-learn", peer
    for rows, columns in ((150, 4), (20_000, 20), (3000, 500)):
        data = clouds(rows, columns)
        ours, peer = (partial(classify, m, *data) for m in (nc.LVQ(), KNeighborsClassifier()))
        yield "LVQ, fit and predict", f"{rows} x {columns}", ours, "5 neighbours", peer


def hopfield() -> Iterator[tuple]:
    def project(patterns: np.ndarray) -> np.ndarray:
        return np.linalg.pinv(patterns) @ patterns

    def storkey(patterns: np.ndarray) -> None:
        weights = np.zeros((patterns.shape[1],) * 2)
        for x in patterns:
            field = np.outer(weights @ x, x)
            weights += (np.outer(x, x) - field - field.T + 2 * weights) / len(x)
            np.fill_diagonal(weights, 0)

    nc.Hopfield().fit([[1, -1, 1]]).recall([1, 1, 1])
    rng = np.random.default_rng(0)
    for count, units in ((3, 35), (200, 2000)):
        patterns = rng.choice([-1.0, 1.0], (count, units))
        net, shape = nc.Hopfield(), f"{count} x {units}"
        yield "Hopfield.fit", shape, partial(net.fit, patterns), "pinv", partial(project, patterns)
        probes = (patterns * rng.choice([-1, 1], patterns.shape, p=[0.2, 0.8]))[:20]
        plain = partial(plain_recall, net.weights_, probes)
        yield "recall, up to 20 probes", shape, partial(net.recall, probes), "NumPy loop", plain
    patterns = rng.choice([-1.0, 1.0], (100, 700))
    ours = partial(nc.Hopfield("storkey").fit, patterns)
    yield "Storkey's rule", "100 x 700", ours, "NumPy", partial(storkey, patterns)


def matlab_names() -> Iterator[tuple]:
    for samples in (1, 200_000):
        P = np.random.default_rng(0).normal(size=(5, samples))
        net = matlab.newff([[-3, 3]] * 5, [20, 1], ["tansig", "purelin"])
        net.sim(P)

        def plain(P: np.ndarray = P, net: object = net) -> np.ndarray:
            return net.LW[1][0] @ np.tanh(net.IW[0][0] @ P + net.b[0]) + net.b[1]

        yield "matlab.sim", f"5 x {samples}", partial(net.sim, P), "NumPy, unchecked", plain


def run(data: Path | None) -> list[Table]:
    cases = chain(competitive(), hopfield(), matlab_names())
    return [shapes_table("Maps, memories and the MATLAB names", cases)]
