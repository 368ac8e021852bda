"""Choosing an ensemble from its candidates' errors on withheld data."""

import numpy as np

from neuroctl.runtime.arrays import Floats

_BOOTSTRAPS = 30


def _greedy(errors: Floats, chances: Floats, size: int) -> Floats:
    """How many of each candidate give the least expected squared error, added one by one.

    The product of two starts' errors estimates what no averaging removes, and their difference
    what does average out.
    """
    mean = errors.mean(axis=1)
    scatter = np.einsum("crk,r->c", (errors[:, 0] - errors[:, -1]) ** 2, chances) / 2
    common = np.einsum("crk,drk,r->cd", mean, mean, chances) - np.diag(scatter / 2)
    counts = np.zeros(len(errors))
    for _ in range(size):
        trials = counts + np.eye(len(counts))
        counts = trials[np.argmin(np.sum(trials @ common * trials, axis=1) + trials @ scatter)]
    return counts


def blend(errors: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Each candidate's share of a committee of `size`, from its errors (starts, rows, outputs).

    A few large errors can decide which blend looks best, so the choice is averaged over
    bootstrap weightings of the rows. There may be one start or two.
    """
    draws = rng.exponential(size=(_BOOTSTRAPS, errors.shape[2]))
    wanted, counts = (
        np.mean([_greedy(errors, d, size) for d in draws], axis=0),
        np.zeros(len(errors)),
    )
    for _ in range(size):
        counts[np.argmax(wanted - counts)] += 1
    return counts / size


def clear_gain(gains: Floats, margin: float) -> bool:
    """Whether the mean of independent gains exceeds `margin` times its standard error."""
    return bool(gains.mean() > margin * gains.std(ddof=1) / np.sqrt(len(gains)))
