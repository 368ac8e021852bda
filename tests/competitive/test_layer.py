import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import neuroctl as nc
from neuroctl.competitive.codebook import nearest, scratch
from neuroctl.competitive.layer import compete
from neuroctl.competitive.schedule import lessons

CENTRES = np.array([[0, 0], [10, 0], [0, 10]])
POINTS = np.array([c + (a, b) for c in CENTRES for a in (-0.1, 0.1) for b in (-0.1, 0.1)])
FAR = [[5, 5], [100, 100], [200, 200]]


@parametrize_with_checks([nc.Competitive(epochs=20), nc.SOM((3, 3), epochs=5), nc.LVQ()])
def test_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("features", [1, 4, 7, 60])
def test_nearest_units_match_a_full_sort(features):
    rng = np.random.default_rng(features)
    weights, X = rng.normal(1e9, size=(37, features)), rng.normal(1e9, size=(200, features))
    expected = np.linalg.norm(X[:, None] - weights, axis=2).argsort(axis=1)[:, :2]
    np.testing.assert_array_equal(nearest(weights, X, 2), expected)


@pytest.mark.parametrize(("conscience", "order"), [(0.0, "C"), (0.05, "C"), (0.05, "F")])
def test_learning_matches_a_plain_loop(conscience, order):
    rng = np.random.default_rng(0)
    X, weights, shares = rng.normal(size=(60, 5)), rng.normal(size=(4, 5)), np.full(4, 0.25)
    columns = weights.T.copy(order)
    compete(columns, X, np.arange(60), np.full(60, 0.1), shares.copy(), conscience, *scratch(4))
    for x in X:
        winner = np.argmin(shares * np.linalg.norm(x - weights, axis=1))
        weights[winner] += 0.1 * (x - weights[winner])
        shares += conscience * (np.eye(4)[winner] - shares)
    np.testing.assert_allclose(columns.T, weights)


@pytest.mark.parametrize(("rows", "epochs"), [(7, 3), (30_000, 5), (70_000, 2)])
def test_each_epoch_shows_every_row_once(rows, epochs):
    parts = list(lessons(rows, epochs, np.random.default_rng(0), least=4))
    order, elapsed = map(np.concatenate, zip(*parts, strict=True))
    assert (np.sort(order.reshape(epochs, rows)) == np.arange(rows)).all()
    np.testing.assert_allclose(elapsed, np.arange(rows * epochs) / (rows * epochs))


def test_plain_winner_take_all_reports_its_dead_units():
    with pytest.warns(nc.NeuroctlWarning, match="2 of the 3 units are dead"):
        layer = nc.Competitive(3, init=FAR, conscience=0).fit(POINTS)
    assert layer.hits_.tolist() == [12, 0, 0]
    assert layer.summary().facts["dead units"] == [1, 2]


@pytest.mark.parametrize("seed", range(10))
def test_the_conscience_revives_dead_units(seed):
    layer = nc.Competitive(3, init=FAR, random_state=seed).fit(POINTS)
    assert layer.hits_.tolist() == [4, 4, 4]
    assert np.linalg.norm(layer.weights_[:, None] - CENTRES, axis=2).min(axis=0).max() < 0.2


def test_clusters_of_very_different_sizes_are_found():
    X, truth = make_blobs([2000, 100, 20], centers=CENTRES, cluster_std=0.5, random_state=0)
    assert adjusted_rand_score(truth, nc.Competitive(3).fit_predict(X)) == 1


@pytest.mark.parametrize("model", [nc.Competitive(), nc.SOM((4, 5), batch=True), nc.LVQ()])
def test_units_do_not_matter(model):
    X, y = make_blobs(90, n_features=3, random_state=1)
    scale, offset = np.array([1e6, 1, 1e-7]), np.array([1e8, -3, 0])
    plain = model.fit(X, y).weights_
    other = model.fit(X * scale + offset, y).weights_
    np.testing.assert_allclose((other - offset) / scale, plain, atol=1e-6)


def test_pixels_are_left_unscaled_but_mixed_columns_are_not():
    pixels = load_digits().data[:200]
    assert nc.Competitive(epochs=1).fit(pixels).summary().facts["columns"] == "as given"
    pixels[:, 20] *= 1000
    assert nc.Competitive(epochs=1).fit(pixels).summary().facts["columns"] == "standardised"


@pytest.mark.parametrize("model", [nc.Competitive(), nc.SOM(topology="hexagonal"), nc.LVQ()])
def test_saved_models_answer_alike_with_columns_in_any_order(model, tmp_path):
    X, y = make_blobs(60, n_features=3, random_state=2)
    table = pd.DataFrame(X, columns=["温度", "b", "<c>"])
    nc.save(model.fit(table, np.array(["low", "mid", "high"])[y]), tmp_path / "model.json")
    loaded = nc.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(table[["<c>", "温度", "b"]]), model.predict(table))
    assert str(loaded.summary()) == str(model.summary())
    assert "<c>" not in loaded._repr_mimebundle_()["text/html"]


def test_a_model_file_with_too_few_weights_is_refused(tmp_path):
    path = tmp_path / "model.json"
    nc.save(nc.Competitive(3).fit(POINTS), path)
    path.write_text(path.read_text().replace('"shape":[3,2]', '"shape":[6,1]'))
    with pytest.raises(nc.InputError, match="damaged"):
        nc.load(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": 13}, "only 12 rows"),
        ({"init": [[0, 0]]}, "one row of starting weights"),
        ({"rate": 2}, "at most 1"),
        ({"rate": (1, 2, 3)}, "the first and the last"),
        ({"conscience": "yes"}, "conscience is 'yes'"),
        ({"scale": "minmax"}, "scale is 'minmax'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.Competitive(**options).fit(POINTS)
