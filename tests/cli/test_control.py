import json

import numpy as np
import pytest

import neuroctl as nc
from neuroctl.workflows import control_job


@pytest.fixture
def control(cli, tmp_path):
    """Runs the command on a model of two heaters that warm each other, and returns its summary."""
    net = nc.Network.from_layers([([[0.9, 0, 0.06, 0.01], [0, 0.9, 0.01, 0.04]], [2, 2], "linear")])
    nc.save(nc.NARX.from_network(net, 1, {"Q1": 1, "Q2": 1}, dt=2.0), tmp_path / "m.json")
    return lambda *more: json.loads(cli("control", "m.json", "--out", "o", "--json", *more).out)


def test_limits_rates_and_set_points_by_name(control):
    summary = control("--limits", "Q1=0:100,Q2=0:60", "--rate", "Q2=3", "--setpoint", "y1=95")
    assert summary["verdict"].startswith("The predictive loop comes to rest")
    assert "only the model itself" in summary["verdict"]
    assert any("short of its set-point 95" in note for note in summary["notes"])
    assert nc.load("o/controller.json").channels.limits.tolist() == [[0, 0], [100, 60], [np.inf, 3]]


def test_names_are_found_as_in_a_table(control):
    summary = control("--limits", "q1=0:100,q2=:", "--output-limits", "Y1=:80")
    assert "no notice of the output limits" in summary["verdict"]
    assert "not settled" not in summary["tables"][0]["rows"][0]  # The set-points keep to it too.
    assert nc.load("o/controller.json").channels.limits[1].tolist() == [100, np.inf]


def test_an_input_left_out_of_the_limits_is_refused(control, cli):
    refused = cli("control", "m.json", "--limits", "Q1=0:100", "--out", "o")
    assert refused.status == 2
    assert "leave out Q2" in refused.err


def test_reference_columns_go_by_name_however_it_is_spelt(control, tmp_path):
    (tmp_path / "a.csv").write_text("y1,y2\n" + "60,40\n" * 30)
    (tmp_path / "b.csv").write_text("Y2 (K),Y1 (K)\n" + "40,60\n" * 30)
    a, b = (control("--limits", "0:100", "--reference", name) for name in ("a.csv", "b.csv"))
    assert a["tables"][1] == b["tables"][1]


def test_all_kinds_that_apply_are_compared(control):
    summary = control("--limits", "0:100", "--kind", "all")
    kinds = {row[0] for row in summary["tables"][0]["rows"]}
    assert kinds == {"predictive", "pid", "neuron-pid", "bp-pid", "rbf-pid"}
    assert sum("single loop" in note for note in summary["notes"]) == 4
    assert summary["tables"][1]["columns"][3:6] == ["gain +30 %", "gain -30 %", "delay +1"]


def test_a_reference_with_times_equals_one_with_a_row_for_each_sample(control, tmp_path):
    (tmp_path / "timed.csv").write_text("time,y1\n0,50\n60,70\n")
    (tmp_path / "rows.csv").write_text("wanted\n" + "50\n" * 30 + "70\n" * 30)
    loop = "--limits", "0:100", "--manipulated", "Q1", "--controlled", "y1", "--reference"
    timed, rows = (control(*loop, name)["tables"][1] for name in ("timed.csv", "rows.csv"))
    assert timed == rows
    assert nc.load("o/controller.json").channels.disturbances == ("Q2",)


def test_a_loop_that_does_not_come_to_rest_leads_the_verdict():
    net = nc.Network.from_layers([([[1.0, 1.0]], [0], "linear")])
    model = nc.NARX.from_network(net, 1, 1)
    job = control_job(model, (-1, 1), move_penalty=0, estimator_speed=1000, horizon=1)
    assert job.result.verdict.startswith("The predictive loop does not come to rest")
