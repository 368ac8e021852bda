"""The list of connections gives the network's own values and slopes."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences, plain_forward, random_network

import neuroctl as nc
from neuroctl.network import simd
from neuroctl.network.sparse import carry, sparse_network


@pytest.mark.parametrize("variables", [3, 8, 19])
@pytest.mark.parametrize("last", ["linear", "sigmoid"])
def test_values_and_slopes_are_those_of_the_network(variables, last):
    rng = np.random.default_rng(variables)
    transfers = [nc.Transfer(name, 1.3) for name in ("tanh", "relu", last)]
    net = random_network((5, 7, 4, 3), transfers, bypass=True, scaled=False)
    net.weights[rng.random(net.weights.size) < 0.4] = 0
    x, ways, sparse = rng.normal(size=5), rng.normal(size=(5, variables)), sparse_network(net)
    slopes = simd.padded(sparse.values.size, variables)
    sparse.values[:5], slopes[:5, :variables] = x, ways
    carry(sparse, slopes)
    assert sparse.weights.size == np.count_nonzero(net.weights)
    assert_allclose(sparse.values[-3:], plain_forward(net, x))
    expected = finite_differences(lambda x: plain_forward(net, x), x) @ ways
    assert_allclose(slopes[-3:, :variables], expected, atol=1e-8)


def test_compiled_packs_do_what_their_numpy_forms_say():
    def mix(a):
        simd.store(a, 3, simd.add_scaled(simd.load(a, 0), 0.5, simd.load(a, 2)))
        simd.store(a, 1, simd.zero())
        return simd.inner(simd.load(a, 3), simd.load(a, 2))

    plain, compiled = simd.padded(2, 11), simd.padded(2, 11)
    plain[:] = compiled[:] = np.random.default_rng(0).normal(size=(2, 16))
    assert numba.njit(mix)(compiled) == pytest.approx(mix(plain))
    assert_allclose(compiled, plain)
