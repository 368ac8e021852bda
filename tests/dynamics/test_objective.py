import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences, plain_forward, random_network

import neuroctl as nc
from neuroctl.dynamics.freerun import schur
from neuroctl.dynamics.freerun.objective import FreeRunObjective, Starts
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.training.variables import Variables


def plain_residuals(network, runs, horizon):
    """Two outputs at lags 1 and 2; the first input at lag 0 and the second at lag 3."""
    residuals = []
    for u, y in runs:
        for start in range(3, len(y), horizon):
            own = y.copy()
            for k in range(start, min(start + horizon, len(y))):
                own[k] = plain_forward(network, np.r_[own[k - 1], own[k - 2], u[k, 0], u[k - 3, 1]])
                residuals.append(own[k] - y[k])
    return np.ravel(residuals)


@pytest.mark.parametrize("horizon", [1, 7, 1000])
def test_free_run_sensitivities_are_exact(horizon):
    network = random_network((6, 4, 2), ["tanh", "linear"], bypass=True, scaled=False)
    network = network.with_weights(0.5 * network.weights)
    taps = [1, 1, 2, 2, 0, 3], [0, 1, 0, 1, 2, 3]
    recurrence = Recurrence(network, *taps, nc.Scaling.identity(4), 2)
    rng = np.random.default_rng(0)
    runs = [(rng.normal(size=(n, 2)), rng.normal(size=(n, 2))) for n in (340, 21)]
    objective, w = FreeRunObjective(recurrence, runs, horizon), network.weights
    r = plain_residuals(network, runs, horizon)
    assert_allclose(np.ravel(objective.residuals(w), "F"), r, atol=1e-12)
    assert_exact_derivatives(objective, w)


@pytest.mark.parametrize("hidden", [(), (4,), (3, 2)])
def test_sensitivities_hold_with_fitted_starts_gaps_and_whitening(hidden):
    rng = np.random.default_rng(0)
    transfers = ["tanh"] * len(hidden) + ["linear"]
    network = random_network((7, *hidden, 5), transfers, bypass=bool(hidden), scaled=False)
    network = network.with_weights(0.4 * network.weights)
    taps = [1, 1, 2, 1, 3, 0, 4], [2, 3, 3, 4, 0, 5, 5]
    recurrence = Recurrence(network, *taps, nc.Scaling.identity(6), 2)
    runs = [(rng.normal(size=(n, 1)), rng.normal(size=(n, 2))) for n in (700, 15)]
    runs[0][1][rng.random((700, 2)) < 0.3] = np.nan
    size = network.weights.size
    variables = Variables(
        rng.random(size) < 0.8, rng.normal(size=size), rng.uniform(0.5, 1, size), network.groups
    )
    starts = Starts(rng.normal(size=7), rng.normal(size=(7, 3)))
    objective = FreeRunObjective(recurrence, runs, starts, variables, np.array([1, 2]), 0.7)
    assert_exact_derivatives(objective, objective.pack(rng.normal(size=(2, 3))))


def assert_exact_derivatives(objective, w):
    r = np.concatenate(objective.residuals(w))
    J = finite_differences(lambda v: np.concatenate(objective.residuals(v)), w)
    error, gradient, gram = objective.normal_equations(w)
    assert error == pytest.approx(r @ r / 2)
    assert_allclose(gradient, r @ J, atol=1e-5)
    assert_allclose(objective.error_gradient(w)[1], r @ J, atol=1e-5)
    assert_allclose(gram, J.T @ J, atol=1e-5)


@pytest.mark.parametrize("shared", [True, False])
def test_eliminating_the_runs_states_solves_the_same_system(shared):
    rng = np.random.default_rng(0)
    network = random_network((3, 4, 3), ["tanh", "linear"], bypass=True, scaled=False)
    recurrence = Recurrence(network, [1, 1, 1], [1, 2, 3], nc.Scaling.identity(4), 1)
    runs = [(rng.normal(size=(n, 1)), rng.normal(size=(n, 1))) for n in rng.integers(1, 9, 40)]
    variables = Variables.plain(recurrence.network, np.full(network.weights.size, shared))
    objective = FreeRunObjective(recurrence, runs, Starts(np.zeros(2), np.eye(2)), variables)
    w = objective.pack(rng.normal(size=(40, 2)))
    assert_exact_derivatives(objective, w)
    _, gradient, square = objective.normal_equations(w)
    objective.narrow, diagonal = True, rng.uniform(0.1, 1, w.size)
    gram, inverse = objective.normal_equations(w)[2], np.linalg.inv(square + np.diag(diagonal))
    assert gram.shape == (w.size, objective.size + 2)
    assert_allclose(objective.solve(gram, diagonal, gradient), inverse @ gradient, rtol=1e-6)
    if shared:
        variances = schur.variances(gram, objective.size, diagonal)
        assert_allclose(variances, inverse.diagonal()[: objective.size], rtol=1e-6)
