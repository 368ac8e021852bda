import itertools

import numpy as np
import pytest
from matplotlib.path import Path

import neuroctl as nc
from neuroctl.classical.threshold import mcculloch_pitts, polygon_network, union_network

TRIANGLE, BOX = [(0.1, 0.1), (0.9, 0.2), (0.4, 0.7)], [(0.6, 0.6), (0.6, 1), (1, 1), (1, 0.6)]


@pytest.mark.parametrize("n", range(1, 11))
def test_builds_any_boolean_function(n):
    X = list(itertools.product((0, 1), repeat=n))
    samples = np.random.default_rng(n).random((5, 2**n)) < np.linspace(0, 1, 5)[:, None]
    for table in itertools.product((0, 1), repeat=2**n) if n <= 3 else samples:
        net = nc.threshold_network(table)
        assert len(net.sizes) == 3
        assert net(X).tolist() == list(table)


def test_depth_decides_half_planes_polygons_and_unions():
    X = np.random.default_rng(0).uniform(0, 1.1, (2000, 2))
    inside = [Path(corners).contains_points(X) for corners in (TRIANGLE, BOX)]
    assert (mcculloch_pitts([1, -2], 0.1)(X) == (X[:, 0] - 2 * X[:, 1] >= 0.1)).all()
    assert (polygon_network(TRIANGLE)(X) == inside[0]).all()
    assert polygon_network(TRIANGLE)(TRIANGLE).all()
    assert (union_network([TRIANGLE, BOX + BOX[:1]])(X) == (inside[0] | inside[1])).all()


@pytest.mark.parametrize(
    ("build", "argument", "message"),
    [
        (nc.threshold_network, [0, 1, 1], r"2\^n"),
        (nc.threshold_network, [0, 2], "holds 2"),
        (polygon_network, [(0, 0), (2, 0), (1, 0.5), (1, 3)], "not convex"),
        (polygon_network, [(0, 0), (1, 1), (2, 2)], "not convex"),
        (polygon_network, [(0, 0), (1, 1)], "three different corners"),
    ],
)
def test_bad_input_is_named(build, argument, message):
    with pytest.raises(nc.InputError, match=message):
        build(argument)


def test_survives_saving(tmp_path):
    nc.save(nc.threshold_network([0, 1, 1, 0]), tmp_path / "xor.json")
    assert nc.load(tmp_path / "xor.json")([[0, 1], [1, 1]]).tolist() == [1, 0]
