import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import neuroctl as nc
from neuroctl.tables.objective import TableObjective
from neuroctl.training import ImmuneGenetic, LevenbergMarquardt, Stopping, immune, train

X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([[0.0], [1], [1], [0]])


def xor(transfers):
    net = nc.Network.zeros((2, 3, 1), transfers)
    return TableObjective(net, X, XOR), net.weights


def test_chances_match_hand_worked_values():
    affinities = immune.affinity(np.array([1.0, 1.0, 1.0, np.inf]))
    crowding = immune.concentration(np.array([[0.0], [0.1], [5.0], [9.0]]), radius=0.2)
    assert_allclose(affinities, [1, 1, 1, 0.25])
    assert_allclose(crowding, [0.5, 0.5, 0.25, 0.25])
    chances = immune.reproduction(affinities, crowding, suppression=0.5)
    assert_allclose(chances, [2 / 13 + 1 / 12, 2 / 13 + 1 / 12, 2 / 13 + 1 / 6, 1 / 26 + 1 / 6])
    assert chances[2] > chances[0]  # Equal affinity, but rarer.


def test_threshold_units_learn_xor_and_the_best_is_never_lost():
    objective, start = xor(["step", "step"])
    result = train(objective, start, ImmuneGenetic(), Stopping())
    assert_array_equal(objective.network.with_weights(result.weights)(X), XOR)
    assert (np.diff(result.history.train) <= 0).all()


def test_a_vaccine_of_good_weights_speeds_the_search():
    objective, start = xor(["tanh", "linear"])
    good = train(objective, start, ImmuneGenetic(then=LevenbergMarquardt()), Stopping(goal=1e-12))

    def typical_error(rule):
        seeds = map(np.random.default_rng, range(9))
        runs = (train(objective, start, rule, Stopping(30), rng=rng) for rng in seeds)
        return np.median([run.history.train[-1] for run in runs])

    vaccinated = ImmuneGenetic(vaccine=good.weights, vaccination=1)
    assert typical_error(vaccinated) < 0.1 * typical_error(ImmuneGenetic(vaccination=0))


def test_it_gives_lm_a_start_where_the_gradient_is_zero():
    alone = train(*xor(["tanh", "linear"]), LevenbergMarquardt(), Stopping(goal=1e-12))
    rule = ImmuneGenetic(then=LevenbergMarquardt(), generations=5)
    assert alone.history.train[-1] > 0.24
    assert train(*xor(["tanh", "linear"]), rule, Stopping(goal=1e-12)).stop_reason == "goal reached"
    assert rule.needs_gradient
    assert not ImmuneGenetic().needs_gradient
