import json
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import SINE_X, SINE_Y, known_model

import neuroctl as nc


def reloaded(obj, folder):
    nc.save(obj, folder / "model.json")
    return nc.load(folder / "model.json")


def test_estimators_reload_to_identical_predictions(tmp_path):
    X = pd.DataFrame({"温度": SINE_X[:, 0]})
    for model, y in (
        (nc.BPRegressor((3, 2), trainer=nc.LevenbergMarquardt(0.1), members=2), SINE_Y),
        (nc.BPClassifier(3), np.where(SINE_Y > 0, "high", "low")),
    ):
        copy = reloaded(model.fit(X, y), tmp_path)
        assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.get_params() == model.get_params()


def test_models_and_running_controllers_reload(tmp_path):
    u = nc.plants.staircase(200, -5, 5)
    model = nc.NARX(hidden=2, epochs=5).fit(nc.Log(u, nc.plants.robot_arm().simulate(u)))
    assert_array_equal(reloaded(model, tmp_path).simulate(u, [0]), model.simulate(u, [0]))
    for kind in ("predictive", "pid"):
        controller = nc.design(model, kind, limits=(-5, 5))
        controller.reset(0.0, 0.0)
        controller.step(0.2, 0.0)
        assert reloaded(controller, tmp_path).step(0.2, 0.1) == controller.step(0.2, 0.1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "[1]", "damaged"),
        (lambda text: text.replace('"Network"', '"Popen"'), "damaged"),
        (lambda text: text.replace('"tuple":[2,1]', '"tuple":[900,1]'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "version 99.*Upgrade"),
    ],
)
def test_damaged_and_newer_files_are_refused(tmp_path, damage, message):
    path = tmp_path / "model.json"
    nc.save(known_model([0.5], [1]), path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(nc.InputError, match=message):
        nc.load(path)


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(OSError(28, "No space left"), nc.InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch, fault, seen):
    path = tmp_path / "model.json"
    nc.save(known_model([0.5]), path)
    before = path.read_bytes()

    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen):
        nc.save(known_model([0.9]), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_model_trained_by_the_users_own_rule_can_be_saved(tmp_path):
    class Mine(nc.Rprop):
        name = "mine"

    x = np.linspace(-1, 1, 15)[:, None]
    model = nc.BPRegressor(3, trainer=Mine(), epochs=5).fit(x, np.sin(x))
    nc.save(model, tmp_path / "model.json")
    loaded = nc.load(tmp_path / "model.json")
    assert loaded.trainer == "mine"
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))
