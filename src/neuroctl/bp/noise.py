"""The noise in a table that has too few rows for a network's own evidence to show it."""

import numpy as np
from scipy.special import softmax

from neuroctl.network import Scaling
from neuroctl.network.radial import Gaussians
from neuroctl.runtime.arrays import Floats

_WIDTHS = np.geomspace(0.4, 12, 9)
_RATIOS = np.geomspace(1e-9, 10, 31)  # Of the noise's variance to the signal's.


def noise_share(X: Floats, Y: Floats) -> float:
    """The noise variance as a share of the targets' variance; nearly 0 for a smooth exact table.

    Gaussian processes of several widths and noise levels are weighed by their likelihood, which
    has no local minima to fall into.
    """
    X, Y = (Scaling.standard(table).apply(table) for table in (X, Y))
    likelihoods, noises = [], []
    for width in _WIDTHS * X.shape[1] ** 0.5:
        values, vectors = np.linalg.eigh(Gaussians(X, np.full(X.shape[1], width))(X))
        spectra = values.clip(0) + _RATIOS[:, None]
        signal = np.mean(np.mean((vectors.T @ Y) ** 2, axis=1) / spectra, axis=1) + 1e-300
        likelihoods.append(-0.5 * (len(X) * np.log(signal) + np.log(spectra).sum(axis=1)))
        noises.append(np.log(signal * _RATIOS))
    return float(np.exp(np.sum(softmax(likelihoods) * noises)))
