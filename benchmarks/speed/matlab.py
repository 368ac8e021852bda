"""What the MATLAB names add to the time of the same training done directly."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1

from neuroctl import matlab, training
from neuroctl.runtime.summary import Table
from neuroctl.tables.objective import TableObjective

RULES = {
    "trainlm": training.LevenbergMarquardt(0.001, 0.1, 10.0),
    "trainscg": training.ScaledConjugateGradient(),
    "trainrp": training.Rprop(),
}
CASES = [("trainlm", 20, 100), ("trainlm", 1000, 100), ("trainlm", 100_000, 10)]
CASES += [("trainscg", 1000, 1000), ("trainrp", 20, 1000)]


def best_times(*functions: Callable[[], object]) -> list[float]:
    """The least time of each, taken in turns so that both meet the same machine."""
    times = np.empty((15, len(functions)))
    for turn, i in np.ndindex(times.shape):
        start = time.perf_counter()
        functions[i]()
        times[turn, i] = time.perf_counter() - start
    return list(times.min(axis=0))


def compare(trainer: str, samples: int, epochs: int) -> list[object]:
    X, y = make_friedman1(samples, noise=0.5, random_state=0)
    P, T = X.T.copy(), y[None]
    net = matlab.configure(matlab.fitnet(10, trainer), P, T)
    net.trainParam.epochs, net.trainParam.max_fail, net.trainParam.min_grad = epochs, np.inf, 0
    start, record = matlab.to_native(net), matlab.train(net, P, T)[1]
    stopping = training.Stopping(epochs, min_gradient=0, patience=epochs + 1)

    def direct() -> training.Training:
        own, held = (TableObjective(start, X[i], T.T[i]) for i in (record.trainInd, record.valInd))
        return training.train(own, start.weights, RULES[trainer], stopping, held)

    np.testing.assert_allclose(direct().history.train, record.perf)
    layer, engine = best_times(lambda: matlab.train(net, P, T), direct)
    added = 100 * (layer / engine - 1)
    return [trainer, samples, record.num_epochs, 1e3 * layer, 1e3 * engine, added]


def run(data: Path | None) -> list[Table]:
    columns = ["trainer", "samples", "epochs", "matlab.train", "training loop", "added, %"]
    return [Table("The same steps, ms", columns, [compare(*case) for case in CASES])]
