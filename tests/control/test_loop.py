import numpy as np
import pytest
from support import known_model

import neuroctl as nc
from neuroctl.control import step_responses


def replay(readings, dt=1.0):
    return nc.Plant(lambda k, u: k + 1, lambda k: [*readings, 0][int(k[0])], x0=0, u0=0.0, dt=dt)


def test_overshoot_is_a_share_of_the_step_and_settling_is_the_last_entry():
    result = nc.closed_loop(replay([50, 46, 39, 40.1, 40.5, 40.1, 40]), nc.PID(0, 1), [40] * 7)
    assert (result.overshoot, result.settling_time) == (pytest.approx(10), 5)
    assert result.iae == pytest.approx(17.7)
    assert result.ise == pytest.approx(137.27)
    assert result.movement == pytest.approx(7.7)


def test_a_response_that_runs_through_the_band_has_not_settled():
    result = nc.closed_loop(replay([0, 1, 2, 3, 4]), nc.PID(1), [2] * 5)
    assert result.settling_time is None
    assert "not settled" in str(result.summary())


def test_each_step_is_measured_from_its_own_start():
    r, y = [0, 0, 1, 1, 1, 1, 3, 3, 3, 3], [0.01, 0, 0, 1.5, 1, 1, 1, 3, np.nan, 3]
    assert step_responses(r, y, dt=0.5) == [(2, 1, 50, 1.0), (6, 2, 0, 0.5)]
    assert step_responses(np.arange(9), np.arange(9)) == []


def test_bad_readings_are_counted_and_left_out_of_the_scores():
    result = nc.closed_loop(replay([0, np.nan, np.inf, 0], dt=2), nc.PID(1), [1] * 4)
    assert result.status_counts == {"ok": 2, "bad reading": 2}
    assert result.iae == 4


def test_a_plant_with_another_sample_time_or_width_is_refused():
    with pytest.raises(nc.InputError, match="sample time"):
        nc.closed_loop(replay([0], dt=2), nc.PID(1, dt=1), [1])
    with pytest.raises(nc.InputError, match="one column for each"):
        nc.closed_loop(replay([0]), nc.PID(1), [[1, 2]])


def test_a_model_or_an_entry_in_place_of_a_plant_is_refused_with_the_remedy():
    for wrong in (known_model([0.8], [0.2]), nc.plants.robot_arm):
        with pytest.raises(nc.InputError, match="ModelPlant"):
            nc.closed_loop(wrong, nc.PID(1), [1])


def test_the_status_flags_operation_outside_the_log():
    u = nc.plants.staircase(300, 0, 1)
    plant = nc.Plant(lambda x, u: 0.8 * x + 0.2 * u, lambda x: x, x0=0.5, u0=0.5)
    controller = nc.design(nc.NARX(1, 1, hidden=0).fit(nc.Log(u, plant.simulate(u))), limits=(0, 3))
    assert nc.closed_loop(plant, controller, [0.5] * 9).status_counts == {"ok": 9}
    result = nc.closed_loop(plant, controller, [2.0] * 9)
    assert result.status_counts == {"outside the logged range": 9}
    assert "outside the logged range" in result.summary().notes[0]
    assert controller.step(2.0, 1e9) == result.u[-1]
    assert controller.status == "bad reading"
