"""Which plants each kind can control, and which it refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences, known_model, random_network

import neuroctl as nc
from neuroctl.control.design.feedback_objectives import LoopObjective, Runs
from neuroctl.control.design.kinds import KINDS
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.model import Fit
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.dynamics.signals import Signals

INVERSES = ["narma-l2", "inverse", "internal-model"]


def narx(weights, output_lags, input_lags):
    net = nc.Network.from_layers([(weights, np.zeros(len(weights)), "linear")])
    return nc.NARX.from_network(net, output_lags, input_lags)


def hidden_states():
    """Two lags in a row, whose output is not fed back."""
    net = nc.Network.from_layers(
        [([[0.2, 0.8, 0], [0.7, 0, 0.3], [0.2, 0.8, 0]], [0] * 3, "linear")]
    )
    rec = Recurrence(net, [1, 1, 2], [1, 2, 3], nc.Scaling.identity(4), 1)
    return DynamicModel(fit_=Fit(rec, Signals(("u",), ("y",), 1.0, True)))


MODELS = {
    "long dead time": lambda: narx([[0.9, 0.1]], 1, [40]),
    "integrator": lambda: known_model([1.0], [0, 0.05]),
    "unstable": lambda: known_model([1.05], [0.2]),
    "lag 0": lambda: narx([[0.6, 0.3, 0.1]], 1, [0, 1]),
    "negative gain in odd units": lambda: known_model([0.9], [-3e4]),
    "hidden states": hidden_states,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", MODELS)
def test_each_kind_reaches_the_set_point_on_an_inexact_plant(name, kind):
    model, r = MODELS[name](), 1e5 if "odd" in name else 0.3
    if kind == "internal-model" and name in ("integrator", "unstable"):
        with pytest.raises(nc.InputError, match=r"settles by itself.*predictive"):
            nc.design(model, kind, limits=(-1, 1))
        return
    controller = nc.design(model, kind, limits=(-1, 1))
    result = nc.closed_loop(nc.ModelPlant(model, 0.0, 0.0, gain=1.25), controller, [r] * 1000)
    assert_allclose(result.y[-50:], r, rtol=2e-3)


@pytest.mark.parametrize("b", [[-0.2, 0.4], [0.10, 0.632]])
def test_inverses_refuse_a_non_minimum_phase_plant_and_name_kinds_that_work(b):
    model = known_model([0.368, 0.26], b)
    for kind in INVERSES:
        with pytest.raises(nc.InputError, match=r"non-minimum phase.*predictive.*model-reference"):
            nc.design(model, kind, limits=(-3, 3))
    for kind in ("predictive", "model-reference", "pid"):
        controller = nc.design(model, kind, limits=(-3, 3))
        result = nc.closed_loop(nc.ModelPlant(model, 0.0, 0.0), controller, [0.5] * 300)
        assert result.y[-1] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("kind", list(KINDS)[1:])
def test_a_gain_that_changes_sign_is_refused(kind):
    hill = [([[0, 2], [0, 2]], [1, -1], "tanh"), ([[0.2, -0.2]], [0], "linear")]
    model = nc.NARX.from_network(nc.Network.from_layers(hill, bypass=[[0.7, 0]]), 1, 1)
    with pytest.raises(nc.InputError, match=r"changes sign.*predictive"):
        nc.design(model, kind, limits=(-1, 1))


@pytest.mark.parametrize("kind", [*INVERSES, "model-reference"])
def test_single_loop_kinds_need_one_loop_picked(kind):
    model = narx([[0.8, 0, 0.2, 0.1], [0, 0.8, 0.1, 0.2]], 1, 1)
    with pytest.raises(nc.InputError, match=r"single loop.*predictive"):
        nc.design(model, kind)
    controller = nc.design(model, kind, limits=(-2, 2), manipulated="u2", controlled="y2")
    plant = nc.ModelPlant(model, [0, 0], [0, 0])
    result = nc.closed_loop(plant, controller, [0.5] * 200, np.repeat([0, 0.6], 100))
    assert result.u[-1] == pytest.approx(0.2, abs=1e-3)
    assert controller.step(0.5, 0.5, 0.6) == pytest.approx(0.2, abs=1e-3)


def test_dynamic_back_propagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    plant = random_network((4, 3, 1), ["tanh", "linear"], scaled=False)
    model = nc.NARX.from_network(plant, 2, 2).recurrence
    network = random_network((4, 3, 1), ["tanh", "linear"], bypass=True, seed=1, scaled=False)
    taps, size = (np.array([1, 2, 2]), np.array([0, 0, 1])), network.weights.size
    for hold in (False, True):
        data = (rng.normal(size=shape) for shape in ((5, 3, 2), 5, (5, 6), 6))
        runs, basis = (
            Runs(*data, 0, hold, 0.3 * (not hold), -0.9, 0.9),
            rng.normal(size=(size, size)),
        )
        objective = LoopObjective(network, 0.2 * basis, np.zeros(size), taps, model, runs)
        expected = finite_differences(objective.error, network.weights)
        assert_allclose(objective.error_gradient(network.weights)[1], expected, atol=1e-5)


def test_a_registered_kind_is_designed_saved_and_kept_within_its_limits(own_kinds, tmp_path):
    def integral(scenarios, gains=(1e-4, 0.1, -0.1)):
        return min((scenarios.pid(0, ki) for ki in gains), key=scenarios.score)

    nc.register_kind("integral", integral)
    model = known_model([0.8], [0.2])
    assert nc.design(model, "integral", limits=(0, 2)).gains.tolist() == [[0, 0.1, 0]]
    nc.save(nc.design(model, "integral", limits=(0, 2), gains=[3], force=True), tmp_path / "a.json")
    controller = nc.load(tmp_path / "a.json")
    controller.reset(0.0, 0.0)
    assert controller.step(1.0, 0.0) == 2
    with pytest.raises(nc.InputError, match="built-in"):
        nc.register_kind("pid", integral)
    with pytest.raises(nc.InputError, match="built-in"):
        nc.register_kind("all", integral)
    with pytest.raises(nc.InputError, match="must be a function"):
        nc.register_kind("three", 3)


def test_a_registered_kind_pairs_its_loops_as_the_tuned_pid_does(own_kinds):
    crossed = narx([[0.8, 0, 0.02, 0.2], [0, 0.7, 0.3, 0.03]], 1, 1)
    tuned = nc.design(crossed, "pid", limits=(-1, 1))
    nc.register_kind("given", lambda scenarios, **gains: scenarios.pid(**gains))
    gains = dict(zip(["kp", "ki", "kd"], tuned.gains.T, strict=True))
    own = nc.design(crossed, "given", (-1, 1), smoothing=tuned.settings.smoothing, **gains)
    plant, r = nc.ModelPlant(crossed, [0, 0], [0, 0]), np.tile([0.2, -0.1], (60, 1))
    result = nc.closed_loop(plant, own, r)
    assert_allclose(result.y[-1], r[-1], atol=1e-3)
    assert_allclose(result.u, nc.closed_loop(plant, tuned, r).u)


def test_scoring_leaves_a_controller_unused_and_refuses_one_for_other_signals(own_kinds):
    nc.register_kind("best", lambda s: min([s.pid(0, 0.1)], key=s.score))
    nc.register_kind("unscored", lambda s: s.pid(0, 0.1))
    nc.register_kind("two-loops", lambda s: min([nc.PID([1, 1])], key=s.score))
    model = known_model([0.8], [0.2])
    best, unscored = (nc.design(model, kind, limits=(0, 2)) for kind in ("best", "unscored"))
    for controller in (best, unscored):
        controller.reset(0.0, 0.0)
    assert best.step(1.0, 0.0) == unscored.step(1.0, 0.0)
    with pytest.raises(nc.InputError, match="must move"):
        nc.design(model, "two-loops", limits=(0, 2))
