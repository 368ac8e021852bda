import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from support import known_model, random_network

import neuroctl as nc


def linear_model(A, B, lags=1):
    net = nc.Network.from_layers([(np.hstack([A, B]), np.zeros(len(A)), "linear")])
    return nc.NARX.from_network(net, 1, lags)


def test_no_steady_offset():
    plant = nc.Plant(lambda x, u: 0.8 * x + 0.16 * u - 0.02, lambda x: x, x0=0.0, u0=0.0)
    model = known_model([0.8], [0.2])
    for settings in ({}, {"horizon": 10, "moves": 10, "move_penalty": 0.1}):
        controller = nc.PredictiveController(model, limits=(0, 2), **settings)
        result = nc.closed_loop(plant, controller, np.ones(300))
        assert result.y[-1] == pytest.approx(1, abs=1e-3)
        assert result.u[-1] == pytest.approx(1.375, abs=0.002)
        assert 0 <= result.u.min() < result.u.max() <= 2


def test_the_first_move_is_that_of_the_least_squares_plan():
    controller = nc.PredictiveController(known_model([0.8], [0.2]), 10, 10, 0.1)
    controller.reset(0.0, 0.0)
    lag = np.subtract.outer(np.arange(10), np.arange(10))
    steps = np.tril(1 - 0.8 ** (lag + 1.0))
    moves = np.linalg.solve(steps.T @ steps + 0.1 * np.eye(10), steps.sum(axis=0))
    assert controller.step(1.0, 0.0) == pytest.approx(moves[0], abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_plan_is_the_minimum_within_all_limits(seed):
    net = random_network((6, 5, 2), ["tanh", "linear"], seed=seed, scaled=False)
    model = nc.NARX.from_network(net.with_weights(0.7 * net.weights), 1, 2)
    rest = model.simulate(np.zeros((300, 2)), [[0, 0]])[-1]
    r, ceiling = rest + [0.4, -0.5], rest[0] + 0.4
    floor = rest[1] - 0.1
    limits = {
        "limits": (-0.6, 0.5),
        "rate": 0.25,
        "output_limits": ([None, floor], [ceiling, None]),
    }
    controller = nc.PredictiveController(model, 8, 4, 0.02, **limits, iterations=50)
    controller.reset([0, 0], rest)
    controller.step(r, rest)

    def cost(plan):
        u = np.vstack([[0, 0], plan.reshape(4, 2)])
        y = model.simulate(u[[0, 1, 2, 3, 4, 4, 4, 4, 4, 4]], [rest, rest])[2:]
        excess = np.maximum([1, -1] * (y - [ceiling, floor]), 0)
        soft = (excess**2 @ controller.settings.stiffness).sum()
        return ((y - [r[0], floor]) ** 2).sum() + 0.02 * (np.diff(u, axis=0) ** 2).sum() + soft

    def room(plan):
        moves = np.diff(plan.reshape(4, 2), axis=0, prepend=0).ravel()
        return np.concatenate([0.25 - moves, 0.25 + moves, plan + 0.6, 0.5 - plan])

    plan = controller.law.plan
    best = minimize(
        cost, plan, method="SLSQP", constraints={"type": "ineq", "fun": room}, tol=1e-12
    )
    assert room(plan).min() > -1e-9
    assert cost(plan) == pytest.approx(best.fun, rel=2e-3)


def test_an_output_limit_that_cannot_be_met_is_reported():
    controller = nc.design(known_model([0.8], [0.2]), limits=(0, 1), output_limits=(None, 1))
    controller.reset(0.5, 5.0)
    for _ in range(4):
        assert controller.step(0.5, 5.0) == 0
        assert controller.status == "output limit cannot be met"
    controller.reset(0.5, 0.5)
    controller.step(0.5, 0.5)
    assert controller.status == "ok"
    stuck = nc.Plant(lambda x, u: x, lambda x: x, x0=5.0, u0=0.0)
    result = nc.closed_loop(stuck, controller, [0.5] * 4)
    assert result.status_counts == {"output limit cannot be met": 4}
    assert result.violations == {"u": 0, "y": 4}


@pytest.mark.parametrize("kind", ["predictive", "inverse"])
def test_a_model_that_gives_nan_holds_the_last_move(kind):
    model = known_model([0.8], [0.2])
    controller = nc.design(model, kind, limits=(0, 1))
    controller.reset(0.3, 0.3)
    last, weights = controller.step(0.4, 0.3), controller.observer.machine.network.weights
    network = weights if kind == "predictive" else controller.settings.network.weights
    good, network[:] = network.copy(), np.nan
    assert (controller.step(0.9, 0.3), controller.status) == (last, "solver failed")
    network[:] = good
    assert (controller.step(0.9, 0.3) > last, controller.status) == (True, "ok")


def test_a_limit_on_another_output_holds_the_controlled_one_back():
    model = linear_model(0.8 * np.eye(2), [[0.2], [0.4]])
    controller = nc.design(model, limits=(0, 2), controlled="y1", output_limits={"y2": (None, 1)})
    result = nc.closed_loop(nc.ModelPlant(model, 0.0, [0, 0]), controller, np.ones(100))
    assert result.y[-1] == pytest.approx(0.5, abs=0.01)
    assert result.violations["y2"] == 0


def test_more_inputs_than_outputs_share_the_work():
    model = linear_model([[0.8]], [[0.1, 0.1]])
    controller = nc.design(model, limits={"u1": (0, 0.5), "u2": (0, 2)})
    result = nc.closed_loop(nc.ModelPlant(model, [0, 0], 0.0), controller, np.ones(100))
    assert result.y[-1] == pytest.approx(1, abs=1e-4)
    assert result.u[:, 0].max() <= 0.5


def test_more_outputs_than_inputs_give_the_weighted_compromise():
    model = linear_model(0.8 * np.eye(2), [[0.2], [0.2]])
    controller = nc.design(model, limits=(-2, 2), output_weights=[3, 1])
    result = nc.closed_loop(nc.ModelPlant(model, 0.0, [0, 0]), controller, [[1, 0]] * 150)
    assert_allclose(result.y[-1], 0.75, atol=1e-4)


def test_a_measured_disturbance_is_met_before_it_shows():
    model = linear_model([[0.9]], [[0.1, 0.1]])
    controller = nc.design(model, limits=(-2, 2), manipulated="u2", move_penalty=1e-6)
    load = np.repeat([0.0, 1.0], 30)
    result = nc.closed_loop(nc.ModelPlant(model, [0, 0], 0.0), controller, np.zeros(60), load)
    assert np.abs(result.y).max() < 1e-3
    assert result.u[30] == pytest.approx(-1, abs=0.01)
    assert controller.step(0.0, 0.0) == pytest.approx(-1, abs=0.01)
    controller.step(0.0, 0.0, np.nan)
    assert controller.status == "bad disturbance reading"


def test_preview_moves_ahead_of_the_dead_time():
    model = known_model([0.7], [0, 0, 0, 0, 0, 0.3])
    controller, plant = nc.design(model, limits=(-3, 3)), nc.ModelPlant(model, 0.0, 0.0)
    reference = np.repeat([0.0, 1.0], 40)
    blind, told = (nc.closed_loop(plant, controller, reference, preview=p) for p in (False, True))
    assert blind.iae > 6 > 3 * told.iae


def test_a_horizon_within_the_dead_time_is_refused():
    with pytest.raises(nc.InputError, match="takes 6 samples to show"):
        nc.PredictiveController(known_model([0.7], [0, 0, 0, 0, 0, 0.3]), horizon=5)


@pytest.mark.parametrize("kind", ["predictive", "inverse", "bp-pid"])
def test_a_file_with_any_array_cut_short_is_refused(kind, tmp_path):
    path = tmp_path / "c.json"
    nc.save(nc.design(known_model([0.8], [0.2, 0.1]), kind, limits=(0, 1)), path)
    document = json.loads(path.read_text())

    def arrays(node):
        children = (
            node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        )
        found = [node] if isinstance(node, dict) and node.get("values") else []
        return found + [array for child in children for array in arrays(child)]

    assert len(arrays(document)) > 15
    for array in arrays(document):
        whole, rows = dict(array), array["shape"][0]
        array["values"] = array["values"][: len(array["values"]) // rows * (rows - 1)]
        array["shape"] = [rows - 1, *array["shape"][1:]]
        path.write_text(json.dumps(document))
        with pytest.raises(nc.InputError, match="damaged"):
            nc.load(path)
        array.update(whole)
