import numpy as np
import pytest
from sklearn.datasets import load_digits
from support import run_python

import neuroctl as nc
from neuroctl.hopfield import SaturatingHopfield

pytestmark = pytest.mark.filterwarnings("ignore::neuroctl.runtime.errors.NeuroctlWarning")


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], shape)


def test_synchronous_updates_report_a_cycle_and_asynchronous_ones_settle():
    net = nc.Hopfield.from_weights([[0, -1], [-1, 0]])
    both = net.recall([1, 1], update="synchronous")
    assert (both.outcome, both.period) == ("cycle", 2)
    ends = {tuple(net.recall([1, 1], random_state=seed).states) for seed in range(10)}
    assert ends == {(1, -1), (-1, 1)}


def test_storing_says_which_patterns_are_not_stable():
    patterns = np.ones((3, 8))
    patterns[1, 7] = patterns[2, 6] = -1
    with pytest.warns(nc.NeuroctlWarning, match="2 of the 3 patterns are not stable.*: 1, 2"):
        assert nc.Hopfield("hebb").fit(patterns).stable_.tolist() == [True, False, False]
    net = nc.Hopfield("projection").fit(patterns)
    assert net.stable_.all()
    assert net.recall(patterns).pattern.tolist() == [0, 1, 2]


def test_patterns_given_as_columns_are_noticed():
    with pytest.warns(nc.NeuroctlWarning, match="not a column"):
        nc.Hopfield().fit(signs(40, 3))


def test_storkeys_rule_matches_its_definition():
    patterns, W = signs(4, 7), np.zeros((7, 7))
    for x in patterns:
        h = np.zeros((7, 7))
        for i, j in np.ndindex(7, 7):
            h[i, j] = sum(W[i, k] * x[k] for k in range(7) if k not in (i, j))
        W = (W + (np.outer(x, x) - x[:, None] * h.T - h * x) / 7) * (1 - np.eye(7))
    np.testing.assert_allclose(nc.Hopfield("storkey").fit(patterns).weights_, W, atol=1e-14)


@pytest.mark.parametrize("update", ["asynchronous", "synchronous"])
def test_recall_matches_a_plain_loop(update):
    rng = np.random.default_rng(1)
    W, b = rng.normal(size=(20, 20)), rng.normal(size=20)
    W = (W + W.T) * (1 - np.eye(20))
    net, probes = nc.Hopfield.from_weights(W, b), signs(150, 20)
    result = net.recall(probes, update=update)
    for p, s in enumerate(probes.copy()):
        seen = [s.copy()]
        for _ in range(result.sweeps[p]):
            for i in np.random.default_rng(0).permutation(20):
                s[i] = np.sign(W[i] @ (seen[-1] if update == "synchronous" else s) + b[i])
            seen.append(s.copy())
        np.testing.assert_array_equal(result.states[p], s)
        np.testing.assert_allclose(result.energy[p, : len(seen)], net.energy(seen))
        at_rest = (np.sign(W @ s + b) == s).all()
        assert result.period[p] == (1 if at_rest else 2)
        assert at_rest or (seen[-3] == s).all()
    np.testing.assert_allclose(result.energy[:, -1], net.energy(result.states))
    assert update == "synchronous" or (np.diff(result.energy) <= 0).all()


def test_outcomes_tell_memories_from_their_negatives_and_mixtures():
    patterns = signs(3, 200)
    net = nc.Hopfield("hebb").fit(patterns)
    result = net.recall([patterns[2], -patterns[0], np.sign(patterns.sum(axis=0))])
    assert result.outcome.tolist() == ["stored", "inverted", "spurious"]
    assert result.pattern.tolist() == [2, -1, -1]
    crowded = nc.Hopfield("hebb").fit(signs(60, 200))
    assert crowded.recall(signs(200, seed=5), max_sweeps=1).outcome == "unsettled"


def test_hebb_storage_collapses_near_its_known_capacity():
    def retrieved(load):
        patterns = signs(round(load * 1000), 1000)
        result = nc.Hopfield("hebb").fit(patterns).recall(patterns[:50])
        return np.mean((result.states != patterns[:50]).mean(axis=1) < 0.05)

    assert retrieved(0.12) > 0.95
    assert retrieved(0.2) < 0.25


def test_noisy_digit_bitmaps_are_restored():
    digits = np.kron(load_digits().images[:10] > 7, np.ones((2, 2), bool))
    probes = np.tile(digits, (20, 1, 1))
    probes ^= np.random.default_rng(0).uniform(size=probes.shape) < 0.15
    result = nc.Hopfield().fit(digits).recall(probes)
    assert np.mean(result.pattern == np.arange(200) % 10) > 0.97
    assert not nc.Hopfield("hebb").fit(digits).stable_.all()


def test_images_come_back_in_their_own_shape_and_values(tmp_path):
    images = 255 * (signs(4, 8, 9) > 0)
    nc.save(nc.Hopfield().fit(images), tmp_path / "net.json")
    net, noisy = nc.load(tmp_path / "net.json"), images.copy()
    noisy[:, 0, :6] = 255 - noisy[:, 0, :6]
    np.testing.assert_array_equal(net.recall(noisy).states, images)
    np.testing.assert_array_equal(net.recall(noisy[1]).states, images[1])
    assert "4 of 4" in net.recall(noisy).summary().verdict


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nc.Hopfield().fit([[1, 0, -1]]), "two-valued.* -1, 0, 1"),
        (lambda: nc.Hopfield().fit([[1, -1], [1]]), "differ in length"),
        (lambda: nc.Hopfield().fit([[1, np.nan]]), "NaN"),
        (lambda: nc.Hopfield().fit([]), "one row for each pattern"),
        (lambda: nc.Hopfield("heb").fit([[1, -1]]), "Did you mean 'hebb'"),
        (lambda: nc.Hopfield().fit([[1, -1]]).recall([[1, 0]]), "has 0 at unit 1"),
        (lambda: nc.Hopfield().fit([[1, -1]]).recall([[1, 1, 1]]), r"shape \(1, 3\)"),
        (lambda: nc.Hopfield().recall([1, 1]), "fit"),
        (lambda: nc.Hopfield().fit(signs(2, 50_000)), "needs 60.0 GB"),
        (lambda: nc.Hopfield.from_weights([[0, 1], [2, 0]]), "not symmetric"),
        (lambda: nc.Hopfield.from_weights(np.eye(2), [1, 2, 3]), "bias for 3"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(nc.InputError, match=message):
        call()


def test_the_saturating_design_has_its_published_weights_and_recalls():
    patterns = [[-1, -1, 1], [1, -1, 1]]
    net = SaturatingHopfield.from_patterns(patterns)
    np.testing.assert_allclose(net.weights, np.diag([1.1618, 0.2231, 0.2231]), atol=5e-5)
    np.testing.assert_allclose(net.bias, [0, -0.8546, 0.8546], atol=5e-5)
    np.testing.assert_array_equal(net.run([[-0.9, -0.8, 0.7], [0.2, 0, 0]], 20)[-1], patterns)


def test_hopfield_networks_load_no_heavy_package():
    code = (
        "import sys, neuroctl.hopfield as h\n[getattr(h, name) for name in dir(h)]\n"
        "print({'sklearn', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert run_python(code).strip() == "set()"


def test_stored_patterns_come_back_as_they_were_given():
    images = 255 * np.random.default_rng(0).integers(2, size=(3, 4, 5))
    np.testing.assert_array_equal(nc.Hopfield().fit(images).patterns_, images)
