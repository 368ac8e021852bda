from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import SINE_X, SINE_Y, known_model

import neuroctl as nc
from neuroctl import training as t
from neuroctl.dynamics.freerun.objective import FreeRunObjective
from neuroctl.network import initialise
from neuroctl.tables.objective import TableObjective


class Bowl(t.Objective):
    """E = (w1^2 + 4 w2^2) / 2 over two residuals. At (1, 1) the gradient is (1, 4)."""

    def __init__(self, decay=0.0):
        super().__init__(2, np.zeros(2, dtype=int), decay)
        self.bends, self.centre = np.array([1.0, 4.0]), 0.0

    def error(self, weights):
        return 0.5 * self.bends @ (weights - self.centre) ** 2

    def error_gradient(self, weights):
        return self.error(weights), self.bends * (weights - self.centre)

    def normal_equations(self, weights):
        return *self.error_gradient(weights), np.diag(self.bends)


def path(rule, epochs):
    steps = rule.steps(Bowl(), np.ones(2), np.random.default_rng(0))
    return [step.weights for step in islice(steps, epochs)]


@pytest.mark.parametrize(
    ("rule", "by_hand"),
    [
        (t.GradientDescent(0.1, summed=True), [[0.9, 0.6], [0.81, 0.36]]),
        (t.GradientDescent(0.1), [[0.95, 0.8]]),
        (t.GradientDescent(), [[0.75, 0.0]]),
        # 0.5 * (-0.1, -0.4) - 0.1 * (0.9, 2.4), and the same with the last term halved.
        (t.Momentum(0.1, 0.5, summed=True), [[0.9, 0.6], [0.76, 0.16]]),
        (t.Momentum(0.1, 0.5, summed=True, averaged=True), [[0.9, 0.6], [0.805, 0.28]]),
        # 0.6 takes E from 2.5 to 4 and is discarded; 0.42 succeeds; then 0.441.
        (t.AdaptiveRate(0.6, 0, summed=True), [[1, 1], [0.58, -0.68], [0.32422, 0.51952]]),
        # Steps of 0.6, then 0.72, then 0.36 after the signs flip.
        (t.Rprop(first_step=0.6), [[0.4, 0.4], [-0.32, -0.32], [0.04, 0.04]]),
        # g'g = 17 and g'Hg = 65, and two conjugate directions span the plane.
        (t.ScaledConjugateGradient(damping=1e-12), [[48 / 65, -3 / 65], [0, 0]]),
        (t.ScaledConjugateGradient(damping=0.5), [[1 - 17 / 82, 1 - 68 / 82]]),
        # The second gradient is 0.9 of the first: 0.1 * (0.18 / 0.19) / sqrt(0.001809 / 0.001999).
        (t.Adam(0.1), [[0.9, 0.9], [0.8004122, 0.8004122]]),
        (t.LevenbergMarquardt(damping=1.0), [[0.5, 0.2]]),
    ],
)
def test_steps_match_hand_worked_values(rule, by_hand):
    assert_allclose(path(rule, len(by_hand)), by_hand, atol=1e-7)


@pytest.mark.parametrize("dense_up_to", [0, 2])
def test_bfgs_steps_match_the_update_formula(dense_up_to):
    s = -np.array([1, 4]) / np.sqrt(17)
    y = s * [1, 4]
    left = np.eye(2) - np.outer(s, y) * 17 / 65  # y's = 65 / 17 and y'y = 257 / 17.
    H = left @ left.T * 65 / 257 + np.outer(s, s) * 17 / 65
    expected = [1 + s, 1 + s - H @ ((1 + s) * [1, 4])]
    assert_allclose(path(t.BFGS(dense_up_to=dense_up_to), 2), expected)


def test_online_bp_matches_the_worked_step_in_the_manual():
    start = nc.Network.from_layers([([[0.5]], [-0.5], "sigmoid"), ([[2.0]], [-1.0], "sigmoid")])
    table = TableObjective(start, np.ones((1, 1)), np.ones((1, 1)))
    result = t.train(table, start.weights, t.OnlineBP(0.8), t.Stopping(1))
    assert_allclose(result.weights, [0.55, -0.45, 2.05, -0.9])


@pytest.mark.parametrize("name", sorted(set(t.RULES) - {"bayes"}))
def test_every_rule_minimises_error_plus_decay(name):
    bowl = Bowl(decay=1.0)
    bowl.centre = 1.0
    # By default the adaptive rule accepts a rise of 4 %, so it hovers that far above a floor.
    rule = t.AdaptiveRate(max_rise=1) if name == "adaptive" else t.as_rule(name)
    result = t.train(bowl, np.zeros(2), rule, t.Stopping(600))
    assert_allclose(result.weights, [0.5, 0.8], atol=2e-3)


def sine_table(repeats=1):
    X, Y = np.tile(SINE_X, (repeats, 1)), np.tile(SINE_Y, repeats)[:, None]
    scalings = nc.Scaling.standard(X), nc.Scaling.standard(Y)
    net = nc.Network.zeros((1, 6, 1), ["tanh", "linear"], False, *scalings)
    net = initialise(net, "nguyen-widrow", np.random.default_rng(0))
    return TableObjective(net, X, Y), net.weights


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("name", t.RULES)
def test_default_rules_learn_a_table_of_any_length(name, repeats):
    rule = t.as_rule(name)
    result = t.train(*sine_table(repeats), rule, t.Stopping(rule.usual_epochs, goal=5e-3))
    assert result.stop_reason == "goal reached"


@pytest.mark.parametrize("name", t.RULES)
def test_default_rules_learn_a_free_run(name):
    u = np.random.default_rng(0).normal(size=200)
    log = nc.Log(u, known_model([0.8], [0.6]).simulate(u, [0.0]))
    recurrence = known_model([0.3], [0.1]).recurrence
    objective, rule = FreeRunObjective(recurrence, log.runs, 200), t.as_rule(name)
    stopping = t.Stopping(rule.usual_epochs, goal=1e-4)
    result = t.train(objective, recurrence.network.weights, rule, stopping)
    assert_allclose(result.weights, [0.8, 0.6, 0.0], atol=0.02)


def test_a_summed_goal_is_the_mean_goal_times_the_count():
    runs = [
        t.train(*sine_table(), t.BFGS(), stopping)
        for stopping in (t.Stopping(sse_goal=0.101), t.Stopping(goal=0.001))
    ]
    assert [run.stop_reason for run in runs] == ["goal reached"] * 2
    assert runs[0].history.epochs == runs[1].history.epochs > 1


def test_divergence_is_named_early_and_keeps_the_best_weights():
    result = t.train(Bowl(), np.array([1, 1e-3]), t.GradientDescent(1, summed=True), t.Stopping())
    assert (result.stop_reason, result.history.best_epoch) == ("diverged", 1)
    assert result.history.epochs < 20
    assert_allclose(result.weights, [0, -3e-3])


def test_an_error_that_is_running_away_at_the_last_epoch_is_divergence():
    result = t.train(Bowl(), np.ones(2), t.GradientDescent(1, summed=True), t.Stopping(4))
    assert (result.stop_reason, result.weights.tolist()) == ("diverged", [1, 1])


def test_a_short_gradient_stops_training():
    result = t.train(Bowl(), np.ones(2), t.GradientDescent(), t.Stopping(min_gradient=0.5))
    assert (result.stop_reason, result.history.epochs) == ("small gradient", 3)  # 0.75^3 < 0.5.


def test_discarded_steps_use_up_neither_patience_nor_tolerance():
    stopping = t.Stopping(goal=1e-3, patience=5, tolerance=1e-4)
    result = t.train(Bowl(), np.ones(2), t.AdaptiveRate(1e4, 0), stopping, Bowl())
    assert result.stop_reason == "goal reached"
    assert len(result.history.validation) == len(result.history.train) > 25


@pytest.mark.parametrize(
    ("rule", "setting"),
    [
        (t.OnlineBP, {"rate": -1}),
        (t.Momentum, {"momentum": 1}),
        (t.AdaptiveRate, {"max_rise": 0.5}),
        (t.Rprop, {"increase": 0.9}),
        (t.Adam, {"batch_size": 0}),
        (t.ImmuneGenetic, {"population": 3}),
        (t.ImmuneGenetic, {"then": "lm"}),
    ],
)
def test_bad_settings_are_refused_by_name(rule, setting):
    with pytest.raises(nc.InputError, match=next(iter(setting))):
        rule(**setting)


@pytest.mark.parametrize(
    "rule", [*(rule() for rule in t.RULES.values()), t.ImmuneGenetic(then=t.BFGS())]
)
def test_a_model_keeps_its_rule_in_a_file(rule, tmp_path):
    model = nc.BPRegressor(2, trainer=rule, epochs=2).fit(SINE_X, SINE_Y)
    nc.save(model, tmp_path / "model.json")
    assert nc.load(tmp_path / "model.json").trainer == rule
