"""The centres and output weights of a radial basis network, for given widths."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, qr, svd

from neuroctl.network.radial import Gaussians, RadialNetwork
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.memory import require_memory
from neuroctl.training.cholesky import inverse_root

RIDGES = np.logspace(-10, 3, 27)


class Design(NamedTuple):
    """`errors` is the leave-one-out mean squared error of each output; `loss` weighs them."""

    network: RadialNetwork
    ridge: float
    errors: Floats
    loss: float


def require_room(exact: bool, units: int) -> None:
    """Refuse a design of this many units if its matrices would not fit in memory."""
    remedy = 'Use fewer, with centres="kmeans" or "ols".'
    require_memory((40.0 if exact else 160.0) * units**2, f"An RBF fit of {units} units", remedy)


def _best(errors: Floats, units: Floats) -> tuple[int, float]:
    losses = np.nan_to_num((errors / units**2).mean(axis=1), nan=np.inf)
    return int(losses.argmin()), float(losses.min())


def interpolate(X: Floats, Y: Floats, widths: Floats, ridges: Floats, units: Floats) -> Design:
    """A centre on every row: solve (K + ridge I) w + bias = Y, with weights that sum to zero.

    `units` is the size of a typical error in each output.
    """
    K, mean = Gaussians(X, widths)(X), Y.mean(axis=0)
    rounding = 1e-11 * len(X) + 1e-14 * ((np.ptp(X, axis=0) / widths) ** 2).sum()
    # Above the rounding, Cholesky is safe, and far faster.
    root = inverse_root(K, ridges[0]) if len(ridges) == 1 and ridges[0] > rounding else None
    if root is not None:
        solved = root @ (root.T @ np.column_stack([Y - mean, np.ones(len(X))]))
        shares = solved[:, -1] / solved[:, -1].sum()
        bias = shares @ (Y - mean)
        weights = solved[:, :-1] - np.outer(solved[:, -1], bias)
        diagonal = np.einsum("ij,ij->i", root, root) - shares * solved[:, -1]
        errors = np.mean((weights / diagonal[:, None]) ** 2, axis=0)
        network = RadialNetwork(X, widths, weights, mean + bias)
        return Design(network, float(ridges[0]), errors, _best(errors[None], units)[1])
    sums = K.mean(axis=0)
    K -= sums
    K -= (sums - sums.mean() + 1 / len(X))[:, None]  # Gives the constant the eigenvalue -1.
    values, V = eigh(K.T, overwrite_a=True, check_finite=False, driver="evd")
    values, V = np.maximum(values[1:], 0.0), V[:, 1:]
    shifted = values[:, None] + ridges
    floor = 1e-14 * max(values[-1], 1.0)
    inverse = np.where(shifted > floor, 1 / np.maximum(shifted, floor), 0.0)
    weights = np.stack([V @ (inverse * part[:, None]) for part in (Y - mean).T @ V], axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = np.mean((weights / (V**2 @ inverse)[..., None]) ** 2, axis=0)
    best, loss = _best(errors, units)
    chosen = weights[:, best] - weights[:, best].mean(axis=0)
    network = RadialNetwork(X, widths, chosen, mean - sums @ chosen)
    return Design(network, float(ridges[best]), errors[best], loss)


def regress(
    X: Floats, Y: Floats, centres: Floats, widths: Floats, ridges: Floats, units: Floats
) -> Design:
    """Ridge regression on the units' outputs, by a QR factor that is built block by block."""
    m, basis, mean = len(centres), Gaussians(centres, widths), Y.mean(axis=0)
    blocks = list(basis.blocks(len(X), 4 * m))
    R = np.empty((0, 1 + m + Y.shape[1]))
    for rows in blocks:
        block = np.column_stack([np.ones(len(X[rows])), basis(X[rows]), Y[rows] - mean])
        R = qr(np.vstack([R, block]), mode="raw", overwrite_a=True, check_finite=False)[1]
    level = R[0, 1 : m + 1] / R[0, 0]  # The mean outputs; the rows below are those of centred data.
    U, s, Vt = svd(R[1:, 1 : m + 1], full_matrices=False, check_finite=False)
    live = s[:, None] > 1e-13 * max(s[0], 1.0)
    inverse = np.where(live, 1 / np.maximum(s[:, None] ** 2 + ridges, 1e-26), 0.0)
    parts = (inverse * s[:, None])[..., None] * (U.T @ R[1:, m + 1 :])[:, None]
    errors = np.zeros(parts.shape[1:])
    for rows in blocks:
        turned = (basis(X[rows]) - level) @ Vt.T
        residuals = (Y[rows] - mean)[:, None] - np.tensordot(turned, parts, 1)
        free = 1 - 1 / len(X) - turned**2 @ inverse
        free[free < 1e-10] = np.nan  # A row that fits itself says nothing about new rows.
        errors += ((residuals / free[..., None]) ** 2).sum(axis=0) / len(X)
    best, loss = _best(errors, units)
    weights = Vt.T @ parts[:, best]
    network = RadialNetwork(centres, widths, weights, mean - level @ weights)
    return Design(network, float(ridges[best]), errors[best], loss)


def forward_selection(
    X: Floats, Y: Floats, widths: Floats, most: int, goal: float, prune: bool
) -> tuple[Ints, Floats]:
    """Orthogonal least squares (Chen, Cowan and Grant 1991): add the row that explains most.

    Returns the rows chosen, and the mean squared error from no centre on. With `prune`, the list
    ends where the leave-one-out error is least.
    """
    n, most = len(X), min(most, len(X) - 1)
    require_memory(8.0 * n * (n + most), f"Choosing among {n} centres", 'Use centres="kmeans".')
    candidates = Gaussians(X, widths)(X)
    candidates -= candidates.mean(axis=0)
    sizes = np.einsum("ij,ij->j", candidates, candidates)
    floor, residuals = 1e-14 * sizes + 1e-24, Y - Y.mean(axis=0)
    matches, Q, free = candidates.T @ residuals, np.empty((most, n)), np.full(n, 1 - 1 / n)
    chosen: list[int] = []
    history, loo = [np.mean(residuals**2)], [np.inf]
    while len(chosen) < most and (not chosen or history[-1] > max(goal, 1e-24 * history[0])):
        gains = np.where(sizes > floor, (matches**2).sum(axis=1) / np.maximum(sizes, floor), -1.0)
        row, done = int(gains.argmax()), Q[: len(chosen)]
        if gains[row] < 0 or (prune and len(loo) > 1.2 * np.argmin(loo) + 20):
            break
        q = candidates[:, row] - (done @ candidates[:, row]) @ done
        q -= (done @ q) @ done  # Twice, or rounding would undo the orthogonality.
        sizes[row] = 0.0
        if q @ q <= floor[row]:
            continue
        Q[len(chosen)] = q = q / np.linalg.norm(q)
        overlap, explained = q @ candidates, q @ residuals
        sizes -= overlap**2
        matches -= np.outer(overlap, explained)
        residuals -= np.outer(q, explained)
        free -= q * q
        chosen.append(row)
        history.append(np.mean(residuals**2))
        loo.append(np.mean((residuals / np.maximum(free, 1e-10)[:, None]) ** 2))
    count = int(np.argmin(loo)) if prune else len(chosen)
    return np.array(chosen[:count] or [0]), np.array(history[: count + 1])


def cluster(X: Floats, widths: Floats, count: int, seed: int) -> Floats:
    """K-means centres, with distance measured in widths."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    distinct = np.unique(X, axis=0)
    if len(distinct) <= count:
        return distinct
    origin = np.median(X, axis=0)
    Z = np.clip((X - origin) / widths, -1e5, 1e5)  # A wild value would swamp all other distances.
    with threadpool_limits(1, "openmp"):  # Several threads would add in an order that varies.
        means = KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(Z)
    return np.asarray(means.cluster_centers_ * widths + origin)
