"""The mathematics of the process models, against plain twins."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats
from support import finite_differences

import neuroctl as nc
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.process import INSTANT, INTEGRATING, SELF_REGULATING, UNSTABLE, respond
from neuroctl.dynamics.recurrence import holding
from neuroctl.identification.process.likelihood import poles
from neuroctl.identification.process.realisation import process_candidate
from neuroctl.identification.process.structure import Knowledge, blank, record, step_model

PAIRS = [
    (2, 9, INSTANT, 0, 3),
    (-1, 12, 2, 0, 0),
    (1, 4, 9, 0, 2),
    (1, 8, 2, -5, 1),
    (3, 20, 1, 7, 4),
]


def exact_steps(pair, samples, integrator=False):
    gain, lag, second, lead, delay = pair
    denominator = [lag * second, lag, 1] + [0] * integrator
    times = np.arange(samples - delay, dtype=float)
    return np.r_[
        np.zeros(delay),
        signal.step((np.trim_zeros([gain * lead, gain], "f"), denominator), T=times)[1],
    ]


def fit_on(kind, rows=60, pair=(1, 11, 2, -5, 1)):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(rows, 1)).cumsum(axis=0) / 10
    y[[5, 20, 21]] = np.nan
    runs = [Run(rng.normal(size=(rows, 1)), y)]
    fit = blank(record(runs), kind, Knowledge(np.full((2, 1), np.nan), np.zeros(1)))
    fit.x[-6] = 3.5
    return fit.with_pair(0, np.add(pair, [0, 0, 0, 0, 0.3])), runs


@pytest.mark.parametrize("integrator", [False, True])
@pytest.mark.parametrize("pair", PAIRS)
def test_the_sampled_response_is_that_of_the_continuous_model(pair, integrator):
    out = np.empty(61)
    respond(np.array(pair, float), integrator, np.r_[0, np.ones(60)], np.arange(61) == 0, out)
    ours = out[1:].cumsum() if integrator else out[1:]
    assert_allclose(ours, exact_steps(pair, 60, integrator), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", [SELF_REGULATING, INTEGRATING, UNSTABLE])
def test_the_likelihood_is_that_of_the_joint_gaussian(kind):
    fit, _ = fit_on(kind)
    (rho, a, c), (white, colour, upset, load, start, jump) = poles(fit.x, kind), np.exp(fit.x[:6])
    A, level, plant = np.array([[rho, 0, 0], [0, a, c], [0, 0, 1]]), 100 + jump, fit.responses[0]
    P = np.diag([colour, 100, level])
    if kind == SELF_REGULATING:
        P[1:, 1:] = level + np.diag([start, 0])
    else:
        plant = signal.lfilter([1], [1, -a], np.r_[0, plant[1:]])
    covariance, read = white * np.eye(60), np.array([1, 1, 0])
    for k in range(60):
        later = [read @ np.linalg.matrix_power(A, n) @ P @ read for n in range(60 - k)]
        covariance[k:, k] += later
        covariance[k, k + 1 :] += later[1:]
        P = A @ P @ A.T + np.diag([(1 - rho**2) * colour, upset, load])
    known = ~np.isnan(fit.log.y)
    density = stats.multivariate_normal(plant[known], covariance[np.ix_(known, known)])
    assert fit.cost + known.sum() / 2 * np.log(2 * np.pi) == pytest.approx(
        -density.logpdf(fit.log.y[known])
    )


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("kind", [SELF_REGULATING, INTEGRATING, UNSTABLE])
def test_the_gradient_matches_finite_differences(kind, rows):
    fit, _ = fit_on(kind, rows)
    expected = finite_differences(lambda x: np.array(replace(fit, x=x)._loss), fit.x)[fit.free]
    assert_allclose(fit.scoring()[0], expected, rtol=2e-3, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("kind", [SELF_REGULATING, INTEGRATING])
@pytest.mark.parametrize("pair", PAIRS)
def test_the_recurrence_answers_as_the_process_model_does(pair, kind):
    fit, runs = fit_on(kind, pair=pair)
    rec = process_candidate(fit, runs, nc.Scaling.identity(2)).recurrence
    rest, steps = np.zeros(len(rec.scaling)), np.r_[0, np.ones(40)]
    ours = (holding(rec, rest, 40, np.ones(1)) - holding(rec, rest, 40))[:, 0]
    respond(fit.pairs[0], kind == INTEGRATING, steps, np.arange(41) == 0, out := np.empty(41))
    assert_allclose(ours, out[1:].cumsum() if kind == INTEGRATING else out[1:], atol=1e-5)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_step_response_is_summarised_by_a_model_that_follows_it(pair):
    steps, out = exact_steps(pair, 120), np.empty(121)
    respond(
        step_model(steps, SELF_REGULATING, 0.003),
        False,
        np.r_[0, np.ones(120)],
        np.arange(121) == 0,
        out,
    )
    assert_allclose(out[1:], steps, atol=0.04 * np.abs(steps).max())
