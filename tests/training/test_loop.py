import numpy as np
import pytest
from numpy.testing import assert_allclose

from neuroctl.runtime import progress
from neuroctl.training import BayesianRegularisation, LevenbergMarquardt, Objective, Stopping, train
from neuroctl.training.cholesky import inverse_diagonal, inverse_root, solve_damped


class Linear(Objective):
    def __init__(self, decay=0.0):
        rng = np.random.default_rng(0)
        self.J = rng.normal(size=(60, 8))
        self.y = self.J @ rng.normal(size=8) + rng.normal(size=60)
        super().__init__(60, np.zeros(8, dtype=int), decay)

    def error(self, weights):
        return 0.5 * np.sum((self.J @ weights - self.y) ** 2)

    def error_gradient(self, weights):
        return self.error(weights), (self.J @ weights - self.y) @ self.J

    def normal_equations(self, weights):
        return *self.error_gradient(weights), self.J.T @ self.J

    def ridge(self, decay):
        return np.linalg.solve(self.J.T @ self.J + decay * np.eye(8), self.y @ self.J)


def test_cholesky_matches_numpy():
    gram, diagonal, right = Linear().J.T @ Linear().J, np.arange(8.0), np.ones(8)
    inverse = np.linalg.inv(gram + np.diag(diagonal))
    assert_allclose(solve_damped(gram, diagonal, right), inverse @ right)
    assert_allclose(inverse_diagonal(gram, diagonal), np.diag(inverse))
    assert solve_damped(-gram, diagonal, right) is None


def test_one_lm_step_is_a_damped_newton_step():
    result = train(Linear(), np.zeros(8), LevenbergMarquardt(damping=7.0), Stopping(1))
    assert_allclose(result.weights, Linear().ridge(7.0))


def test_lm_with_decay_ends_at_the_ridge_solution():
    result = train(Linear(3.0), np.zeros(8), LevenbergMarquardt(), Stopping())
    assert result.stop_reason in ("converged", "small gradient")
    assert_allclose(result.weights, Linear().ridge(3.0), atol=1e-7)


def test_bayes_finds_the_decay_with_the_most_evidence():
    objective = Linear()

    def log_evidence(decay):
        covariance = np.eye(60) + objective.J @ objective.J.T / decay
        noise = objective.y @ np.linalg.solve(covariance, objective.y)
        return -60 * np.log(noise) - np.linalg.slogdet(covariance)[1]

    result = train(objective, np.zeros(8), BayesianRegularisation(interval=1), Stopping())
    best = max(np.geomspace(0.1, 10, 500), key=log_evidence)
    assert result.decay == pytest.approx(best, rel=0.02)


def test_progress_and_time_limit():
    heard = []

    class Listener:
        def update(self, task, done, total):
            heard.append((done, total))

        def compiling(self):
            pass

    with progress.listening(Listener()):
        train(Linear(), np.zeros(8), LevenbergMarquardt(), Stopping(2))
    assert heard == [(0, 2), (1, 2), (2, 2)]
    result = train(Linear(), np.zeros(8), LevenbergMarquardt(), Stopping(seconds=0))
    assert result.stop_reason == "time limit"


@pytest.mark.parametrize("size", [1, 41, 203])
def test_a_large_factor_is_inverted_by_halves(size):
    J = np.random.default_rng(0).normal(size=(size, size))
    root = inverse_root(J.T @ J, 0.5)
    assert_allclose(root @ root.T, np.linalg.inv(J.T @ J + 0.5 * np.eye(size)), atol=1e-12)
