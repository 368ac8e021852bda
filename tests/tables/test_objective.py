import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences, plain_forward, random_network

import neuroctl as nc
from neuroctl.tables.objective import TableObjective

SHAPES = [(3, 2), (3, 5, 1), (15, 4, 3, 3)]


def problem(sizes, output, bypass, rows):
    net = random_network(sizes, [*["tanh"] * (len(sizes) - 2), output], bypass)
    rng = np.random.default_rng(1)
    return net, rng.normal(size=(rows, sizes[0])), rng.uniform(0.5, 2, rows), rng


@pytest.mark.parametrize("sizes", SHAPES)
@pytest.mark.parametrize("output", ["linear", nc.Transfer("sigmoid", 2.0)])
@pytest.mark.parametrize("bypass", [False, True])
@pytest.mark.parametrize(("rows", "noise", "tolerance"), [(7, 1, 1e-5), (2101, 1e-5, 1e-8)])
def test_squared_error_derivatives(sizes, output, bypass, rows, noise, tolerance):
    net, X, row_weights, rng = problem(sizes, output, bypass, rows)
    Y = net(X) + noise * rng.normal(size=(rows, sizes[-1]))

    def residuals(w):
        errors = (plain_forward(net.with_weights(w), X) - Y) / net.output_scaling.scale
        return (errors * np.sqrt(row_weights)[:, None]).ravel()

    objective, r = TableObjective(net, X, Y, row_weights), residuals(net.weights)
    J = finite_differences(residuals, net.weights)
    error, gradient, gram = objective.normal_equations(net.weights)
    assert error == pytest.approx(r @ r / 2) == objective.error(net.weights)
    assert_allclose(gradient, r @ J, atol=1e-7)
    assert_allclose(objective.error_gradient(net.weights)[1], r @ J, atol=1e-7)
    assert_allclose(gram, J.T @ J, atol=tolerance * np.abs(gram).max())
    mse = np.average(((net(X) - Y) ** 2).mean(axis=1), weights=row_weights)
    assert objective.score(net.weights, error) == pytest.approx(mse)


@pytest.mark.parametrize("sizes", [(3, 2), (3, 4, 3)])
def test_cross_entropy_derivatives(sizes):
    net, X, row_weights, rng = problem(sizes, nc.Transfer("softmax", 1.5), True, 40)
    Y = np.eye(sizes[-1])[rng.integers(sizes[-1], size=40)]

    def logs(w):
        return np.log(plain_forward(net.with_weights(w), X))

    error, gradient, gram = TableObjective(net, X, Y, row_weights).normal_equations(net.weights)
    slopes = finite_differences(logs, net.weights)
    fisher = np.einsum("n,no,noi,noj->ij", row_weights, net(X), slopes, slopes)
    assert error == pytest.approx(-np.einsum("n,no,no", row_weights, Y, logs(net.weights)))
    assert_allclose(gradient, -np.einsum("n,no,noi->i", row_weights, Y, slopes), atol=1e-6)
    assert_allclose(gram, fisher, atol=1e-4)
