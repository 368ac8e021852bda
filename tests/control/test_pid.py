import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences, known_model

import neuroctl as nc
from neuroctl.control.channels import Channels
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.simulation import run, script
from neuroctl.control.pid import gain_network

ADAPTIVE = ["neuron-pid", "bp-pid", "rbf-pid"]
A, B = [1.5, -0.56], [0, 0.06]


def drifting(factor):
    """The modelled plant, whose gain moves to `factor` times its own over 1000 samples."""
    return nc.Plant(
        lambda x, u: (A[0] * x[0] + A[1] * x[1] + B[1] * x[2], x[0], u[0]),
        lambda x: x[0],
        x0=(0, 0, 0),
        u0=0.0,
        noise=0.002,
        gain=lambda k: factor ** min(k / 1000, 1),
    )


def test_the_law_is_the_textbooks():
    pid, e = nc.PID(0.5, 0.1, 0.2, kick=1), np.random.default_rng(0).normal(size=30)
    e[0] = 0
    pid.reset(0.0, 1.0)
    moves = [pid.step(1.0 + value, 1.0) for value in e]
    assert_allclose(moves, 0.5 * e + 0.1 * e.cumsum() + 0.2 * np.diff(e, prepend=0), atol=1e-12)


def test_a_fixed_pi_leaves_its_limit_at_once():
    plant = nc.Plant(lambda x, u: 0.9 * x + 0.1 * u, lambda x: x, x0=0.0, u0=0.0)
    result = nc.closed_loop(plant, nc.PID(1, 0.1, limits=(0, 1)), [2] * 100 + [0.5] * 101)
    assert result.u[101] < result.u[99] == 1
    assert result.y[200] == pytest.approx(0.5, abs=0.01)


def test_loops_are_paired_by_relative_gain():
    weights = [[0.8, 0, 0.05, 0.2], [0, 0.8, -0.3, 0.1]]
    model = nc.NARX.from_network(nc.Network.from_layers([(weights, [0, 0], "linear")]), 1, 1)
    pid = nc.design(model, "pid", limits=(-2, 2))
    assert [row[:2] for row in pid.summary().tables[0].rows] == [["u2", "y1"], ["u1", "y2"]]
    result = nc.closed_loop(nc.ModelPlant(model, [0, 0], [0, 0]), pid, [[0.5, -0.2]] * 200)
    assert_allclose(result.y[-1], [0.5, -0.2], atol=1e-4)
    with pytest.raises(nc.InputError, match="an input for each"):
        nc.design(model, "pid", manipulated="u1")


@pytest.mark.parametrize("kind", ADAPTIVE)
@pytest.mark.parametrize(("factor", "most"), [(0.3, 0.9), (1.0, 1.1), (5.0, 0.7)])
def test_learning_helps_when_the_gain_drifts_and_does_no_harm_otherwise(kind, factor, most):
    model, reference = known_model(A, B), np.tile(np.repeat([0.2, -0.2], 60), 25)
    on, off = (nc.design(model, kind, limits=(-3, 3), learning=rate) for rate in (1, 0))
    tuned = off.gains
    learnt, fixed = (nc.closed_loop(drifting(factor), c, reference).iae for c in (on, off))
    assert learnt < most * fixed
    assert_allclose(off.gains, tuned)
    assert (np.abs(np.log(on.gains / tuned)) <= np.log(5) + 1e-9).all()


@pytest.mark.parametrize("kind", ADAPTIVE)
def test_on_a_steady_plant_learning_is_never_worse_than_none(kind):
    u, y = nc.plants.robot_arm.experiment(800)
    model = nc.NARX(2, 2, 4).fit(nc.Log(u, y, dt=0.05))
    rng, analysis = np.random.default_rng(0), PlantAnalysis(model, Channels.of(model, (-10, 10)))
    r = rng.uniform(-0.8, 0.8, (2500, 1)).repeat(200, axis=0)
    test, errors = script(analysis, analysis.centre, r, errors=rng.normal(0, 0.005, r.shape)), []
    for rate in (1, 0):
        done = run(test, nc.design(model, kind, limits=(-10, 10), learning=rate))
        errors.append(np.abs(done.r - done.outputs)[-100_000:].mean())
    assert errors[0] <= 1.005 * errors[1]


@pytest.mark.parametrize("kind", ADAPTIVE)
def test_gains_stay_put_at_a_limit_and_in_noise(kind):
    pid = nc.design(known_model(A, B), kind, limits=(-3, 3))
    tuned = pid.gains
    nc.closed_loop(drifting(1.0), pid, np.zeros(2000))
    assert_allclose(pid.gains, tuned)
    nc.closed_loop(drifting(1.0), pid, np.full(2000, 10.0))
    assert_allclose(pid.gains, tuned, rtol=0.2)


def test_the_textbook_neuron_follows_the_supervised_hebb_rule():
    pid = nc.design(known_model([0.368, 0.26], [0.1, 0.632]), "neuron-pid", preset="textbook")
    pid.reset(0.0, 0.0)
    errors = np.concatenate([[0, 0, 0], np.random.default_rng(0).uniform(-1, 1, 40)])
    w, x, u = np.full(3, 0.1), np.zeros(3), 0.0
    for before, last, e in np.lib.stride_tricks.sliding_window_view(errors, 3):
        w += np.array([0.35, 0.40, 0.40]) * e * u * x
        x = np.array([e - last, e, e - 2 * last + before])
        u += 0.12 * w @ x / np.abs(w).sum()
        assert pid.step(e, 0.0) == pytest.approx(u, abs=1e-12)


def test_the_textbook_bp_network_follows_the_true_gradient():
    pid = nc.design(known_model([0.5], [1.0]), "bp-pid", preset="textbook")
    pid.reset(0.0, 0.0)
    pid.step(0.0, 0.0)
    pid.step(1.0, 0.2)
    before, terms = pid.law.weights[0].copy(), np.array([0.8, 0.8, 0.8])
    pid.step(1.0, 0.7)
    slope = finite_differences(
        lambda w: gain_network().with_weights(w)([1, 0.2, 0.8]) @ terms, before
    )
    assert_allclose(pid.law.weights[0] - before, 0.25 * 0.3 * slope, atol=1e-8)


@pytest.mark.parametrize("kind", ADAPTIVE)
def test_the_textbook_settings_control_a_plant_of_unit_size(kind):
    model = known_model([0.5], [0.5])
    pid = nc.design(model, kind, limits=(-2, 2), preset="textbook")
    result = nc.closed_loop(nc.ModelPlant(model, 0.0, 0.0), pid, np.repeat([0, 1, 0.5], 300))
    assert result.y[-1] == pytest.approx(0.5, abs=0.01)
