"""Kernels check no index, so whatever reaches them from a user is checked first."""

import numpy as np
import pytest
from support import known_model, random_network

import neuroctl as nc


@pytest.mark.parametrize("shape", [(4, 300), (4, 2), (4,), (4, 3, 1)])
def test_a_network_refuses_rows_of_another_width(shape):
    with pytest.raises(nc.InputError, match="takes 3 inputs"):
        random_network([3, 2, 1], ["tanh", "linear"]).evaluate(np.ones(shape))


def test_an_adapters_covariance_takes_effect_or_is_refused():
    adapter = known_model([0.5], [1.0]).adapter(0.0, 0.0)
    with pytest.raises(nc.InputError, match="one row and one column"):
        adapter.covariance = np.eye(1)
    adapter.covariance = 0 * adapter.covariance
    for _ in range(5):
        adapter.step(1.0, 9.0)
    assert adapter.model.recurrence.network.weights.tolist() == [0.5, 1, 0]


def test_a_models_lags_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        known_model([0.5], [1.0]).recurrence.lags[0] = 10**9
