import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import random_network

from neuroctl.tables.objective import TableObjective
from neuroctl.training import Objective


@pytest.fixture(params=[("sigmoid", False), ("linear", True), ("softmax", False)])
def table(request):
    output, bypass = request.param
    rng = np.random.default_rng(0)
    net = random_network((3, 5, 4, 2), ["tanh", "sigmoid", output], bypass)
    X, Y = rng.normal(size=(700, 3)), np.eye(2)[rng.integers(2, size=700)]
    return TableObjective(net, X, Y, rng.uniform(0, 2, 700), decay=0.5)


def test_the_compiled_epoch_matches_the_plain_one(table):
    order = np.random.default_rng(1).permutation(700)
    compiled, plain = (np.outer([1, 0], table.network.weights) for _ in range(2))
    table.online_epoch(*compiled, order, 0.02, 0.5)
    Objective.online_epoch(table, *plain, order, 0.02, 0.5)
    assert_allclose(compiled, plain, atol=1e-10)
    assert np.abs(compiled[0] - table.network.weights).max() > 0.05


def test_mini_batch_gradients_add_up_to_the_whole(table):
    weights, order = table.network.weights, np.random.default_rng(1).permutation(700)
    parts = [table.rows_gradient(weights, rows) for rows in np.split(order, [1, 20])]
    assert_allclose(sum(parts), table.error_gradient(weights)[1], atol=1e-9)


def test_a_large_networks_gradient_is_right_to_single_precision():
    net, X = random_network((3, 60, 40, 1), ["tanh", "tanh", "linear"]), np.eye(3).repeat(400, 0)
    table = TableObjective(net, X, X[:, :1].copy())
    exact = table.error_gradient(net.weights)[1]
    error = table.rows_gradient(net.weights, np.arange(1200)) - exact
    assert np.abs(error).max() < 1e-4 * np.abs(exact).max()


@pytest.mark.parametrize("members", [3, 301])
def test_a_population_has_the_errors_of_its_members(table, members):
    population = np.random.default_rng(1).normal(size=(members, table.network.weights.size))
    assert_allclose(table.errors(population), Objective.errors(table, population))
