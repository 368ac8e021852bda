"""What the shell does when a sensor or an actuator fails, and when nothing does."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import known_model

import neuroctl as nc
from neuroctl.plants import staircase

each_kind = pytest.mark.parametrize("kind", ["predictive", "pid", "model-reference"])


def heater(**options):
    """350 °C at 50 % fuel, through an equal-percentage valve. The second input is the feed."""

    def update(x, u):
        flow = 3.4 * np.expm1(0.03 * (u[0] - 50)) / 0.03 - 5 * u[1]
        return x[0] + (flow - x[0]) / 4.5, x[1] + (x[0] - x[1]) / 30

    names = {"inputs": ["fuel", "feed"], "outputs": ["T"]}
    return nc.Plant(update, lambda x: 350 + x[1], (0, 0), (50, 0), 10, delay=6, **names | options)


@cache
def model():
    u = pd.DataFrame(
        {"fuel": staircase(1500, 42, 58, (20, 120)), "feed": staircase(1500, -1, 1, (30, 90), 1)}
    )
    return nc.identify(
        nc.Log(u, pd.Series(heater(noise=0.3).simulate(u), name="T"), dt=10), effort=0.2
    )


@cache
def _designed(kind, options):
    return nc.design(model(), kind, (0, 100), manipulated="fuel", **dict(options))


def designed(kind, **options):
    return copy.copy(_designed(kind, tuple(options.items())))


def run(controller, r, sensor=None, valve=None, feed=0.0, meter=None, noise=0.3, tell=None):
    """The true temperatures, the moves and the statuses. Faults are functions of k and a value."""
    plant, rng, rows, y = heater(), np.random.default_rng(1), [], 350.0
    controller.reset([50, 0], y)
    for k, (setpoint, load) in enumerate(np.broadcast(r, feed)):
        reading = y + noise * rng.normal()
        u = controller.step(
            setpoint, sensor(k, reading) if sensor else reading, meter(k, load) if meter else load
        )
        rows.append((y, u, controller.status))
        position = valve(k, u) if valve else u
        if tell:
            getattr(controller, tell)(position)
        y = plant.step([position, load])
    y, u, statuses = zip(*rows, strict=True)
    return np.array(y), np.array(u), np.array(statuses)


def between(first, last, value):
    return lambda k, healthy: value if first <= k < last else healthy


@each_kind
@pytest.mark.parametrize("length", [1, 3])
def test_a_few_dropped_readings_are_passed_over(kind, length):
    y, _, statuses = run(designed(kind), [350] * 300, between(100, 100 + length, 0.0))
    assert np.abs(y - 350).max() < 1
    assert np.flatnonzero(statuses != "ok").tolist() == list(range(100, 100 + length))


@each_kind
def test_a_jump_that_lasts_is_believed(kind):
    y, _, statuses = run(designed(kind), [350] * 500, lambda k, y: y + 25 * (k >= 100))
    assert np.flatnonzero(statuses == "bad reading").tolist() == [100, 101, 102]
    assert y[-1] == pytest.approx(325, abs=1)


@each_kind
@pytest.mark.parametrize("codes", [[-127], [850], [-9999], [-127, 850]])
def test_a_fault_code_is_bad_for_as_long_as_it_lasts(kind, codes):
    y, u, statuses = run(
        designed(kind), [350] * 600, lambda k, y: codes[k % len(codes)] if 100 <= k < 500 else y
    )
    assert_array_equal(u[100:500], u[99])
    assert (statuses[100], statuses[499], statuses[500]) == (
        "bad reading",
        "bad reading for too long",
        "ok",
    )
    assert np.abs(y - 350).max() < 5


@each_kind
def test_a_cold_start_and_a_runaway_are_followed(kind):
    controller = designed(kind)
    controller.reset([50, 0], 20.0)
    assert [controller.step(350, 20.0) for _ in range(30)][-1] > 55
    assert controller.status == "outside the logged range"
    controller.reset([50, 0], 350.0)
    for k in range(60):
        u = controller.step(350, 350 + 1.12**k)
        assert controller.status in ("ok", "outside the logged range")
    assert u < 40


@each_kind
def test_after_its_patience_the_move_is_the_safe_one(kind):
    controller = designed(kind, valid=(0, 360), safe=5.0, patience=10)
    y, u, statuses = run(controller, [350] * 900, between(50, 80, 361.0))
    assert_array_equal(u[50:80], [u[49]] * 10 + [5] * 20)
    assert statuses[59:61].tolist() == ["bad reading", "bad reading for too long"]
    assert y[-1] == pytest.approx(350, abs=1)


@each_kind
@pytest.mark.parametrize("value", [np.nan, -9999.0])
def test_a_dead_meter_stops_only_the_feedforward(kind, value):
    feed = np.repeat([0.0, 1.0], [100, 400])
    y, _, statuses = run(designed(kind), 350, feed=feed, meter=between(50, 500, value))
    assert set(statuses[50:]) == {"bad disturbance reading"}
    assert y[-50:].mean() == pytest.approx(350, abs=0.3)


@each_kind
def test_a_slow_sensor_is_normal_until_it_falls_silent(kind):
    controller = designed(kind, safe=0.0, patience=8)
    y, u, statuses = run(
        controller, [355] * 900, lambda k, y: y if k % 6 == 0 and k < 800 else np.nan
    )
    assert set(statuses[7:800]) <= {"ok", "outside the logged range"}
    assert y[799] == pytest.approx(355, abs=0.5)
    assert u[812] > 0 == u[816]


@each_kind
def test_a_frozen_sensor_is_named_and_the_move_held(kind):
    y, u, statuses = run(
        designed(kind), np.repeat([350, 353], [110, 500]), between(100, 610, 350.1)
    )
    assert set(statuses[200:]) == {"frozen sensor"}
    assert_array_equal(u[200:], u[199])
    assert u[-1] == pytest.approx(u[99], abs=1e-6)  # The last answer to a true reading.
    assert y.max() < 362


@each_kind
def test_a_stuck_valve_is_named_and_the_move_goes_no_further(kind):
    y, u, statuses = run(
        designed(kind), np.repeat([350, 358], [100, 1300]), valve=between(50, 1000, 50.0)
    )
    assert np.mean(statuses[800:1000] == "actuator does not respond") > 0.9
    assert u.max() < 75
    assert y[-1] == pytest.approx(358, abs=1)


@each_kind
@pytest.mark.parametrize("tell", ["read_back", "override"])
def test_a_read_back_shows_a_stuck_valve(kind, tell):
    r = np.repeat([350, 358], [100, 400])
    _, u, statuses = run(designed(kind), r, valve=between(50, 500, 50.0), tell=tell)
    assert statuses[-1] == "actuator does not respond"
    assert u.max() < 75
    assert set(run(designed(kind), r, valve=lambda k, u: u + 1.5, tell="read_back")[2]) <= {
        "ok",
        "outside the logged range",
    }


@each_kind
@pytest.mark.parametrize(
    ("noise", "step"), [(0, 0), (0.3, 0), (0.02, 1), (0.3, 1), (0, 2), (1.5, 0)]
)
def test_a_healthy_loop_raises_no_alarm(kind, noise, step):
    r, feed = staircase(6000, 335, 370, (100, 700), 3), staircase(6000, -1, 1, (50, 900), 4)
    rounded = (lambda k, y: step * round(y / step)) if step else None
    statuses = run(designed(kind), r, rounded, feed=feed, meter=lambda k, d: 0.0, noise=noise)[2]
    assert set(statuses) <= {"ok", "outside the logged range"}


@each_kind
def test_a_growing_load_is_no_stuck_valve(kind):
    k = np.arange(3000)
    for feed in (k / 60, 12 * np.sin(k / 150)):
        statuses = run(designed(kind), 350, feed=feed, meter=lambda k, d: 0.0, noise=0.05)[2]
        assert set(statuses) <= {"ok", "outside the logged range"}


@each_kind
@pytest.mark.parametrize("report", [lambda u: 0.0, lambda u: u + 12])
def test_a_failed_read_back_is_named_and_moves_nothing(kind, report):
    controller, twin = designed(kind), designed(kind)
    for own in (controller, twin):
        own.reset([50, 0], 350)
    for y in np.random.default_rng(0).normal(350, 0.3, 200):
        controller.read_back(report(controller.u))
        assert controller.step(350, y) == twin.step(350, y)
    assert controller.status == "actuator does not respond"


@pytest.mark.parametrize("kind", ["predictive", "pid"])
def test_a_flow_that_an_interlock_has_stopped_is_believed(kind):
    flow = nc.Plant(lambda x, u: 0.1 * x + 1.8 * u, lambda x: x.round(1), 100.0, 50.0)
    u = staircase(400, 45, 55, (5, 30))
    readings = flow.simulate(u) + np.random.default_rng(0).normal(0, 0.1, 400)
    controller = nc.design(nc.identify(nc.Log(u, readings)), kind, (0, 100))
    controller.reset(*(start := flow.reset()))
    y = start[1]
    for k in range(400):
        move = controller.step(100, y)
        if 50 <= k < 100:
            controller.override(move := 0.0)
        y = flow.step(move)
    assert y == pytest.approx(100, abs=0.5)


@each_kind
def test_a_far_set_point_is_approached_with_care(kind):
    y = run(designed(kind), [440] * 900)[0]
    assert y.max() < 455
    assert y[-1] == pytest.approx(440, abs=2)


@each_kind
def test_set_points_are_clamped_and_ramped(kind):
    controller = designed(kind, setpoint_limits=(None, 360), setpoint_rate=0.05)
    y = run(controller, [370] * 500, noise=0)[0]
    assert 352.5 < y[100] < 355
    assert y[-1] == pytest.approx(360, abs=0.1)


@pytest.mark.parametrize("make", [lambda: designed("predictive"), lambda: nc.PID(1, 0.1)])
def test_there_is_no_first_step_from_an_unknown_move(make):
    controller = make()
    with pytest.raises(nc.InputError, match="reset"):
        controller.step(350, 350)
    with pytest.raises(nc.InputError, match="reset"):
        copy.copy(controller).step(350, 350)
    controller.override(55)
    assert controller.step(350, 350) == pytest.approx(55)


@each_kind
def test_new_limits_take_effect_and_other_settings_are_read_only(kind):
    controller = designed(kind)
    controller.reset([50, 0], 350)
    controller.limits = (0, 10)
    assert controller.step(370, 350) <= 10
    assert copy.copy(controller).limits == (0, 10)
    for name in ("safe", "kp", "settings", "dt"):
        with pytest.raises(AttributeError, match="cannot be set"):
            setattr(controller, name, 1)
    arrays = [v for v in vars(controller.settings).values() if isinstance(v, np.ndarray)]
    assert arrays
    assert not any(array.flags.writeable for array in [*arrays, controller.channels.low])


def test_a_reading_past_its_limit_shows_even_if_the_plan_brings_it_back():
    controller = nc.design(known_model([0.2], [0.8]), limits=(0, 2), output_limits=(None, 1))
    controller.reset(0.9, 0.9)
    controller.step(0.9, 1.1)
    assert controller.status == "output limit cannot be met"


def test_a_pid_with_hand_settings_has_guards_too():
    pid = nc.PID(0.2, 0.006, limits=(0, 100), valid=(0, 900), safe=0, patience=2)
    pid.reset(50, 350)
    assert [pid.step(350, -1) for _ in range(3)] == [50, 50, 0]
    pid.reset(50, 350)
    for y in [*np.random.default_rng(0).normal(350, 0.3, 100), *[347] * 300]:
        u = pid.step(350, y)
    assert (pid.status, u) == ("frozen sensor", 0)


def test_a_saved_controller_remembers_a_fault(tmp_path):
    controller = designed("pid", safe=0.0, patience=8)
    run(controller, [350] * 60, between(55, 60, -127.0))
    nc.save(controller, tmp_path / "c.json")
    loaded = nc.load(tmp_path / "c.json")
    assert_allclose([loaded.step(350, -127.0) for _ in range(4)], [controller.u] * 3 + [0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"safe": 101}, "within its limits"),
        ({"valid": (1, 0)}, "low one first"),
        ({"patience": -1}, "whole number"),
        ({"setpoint_rate": 0}, "above 0"),
        ({"levels": (0, 50)}, "as its limits"),
        ({"levels": (0, 100), "safe": 50}, "one of its levels"),
        ({"levels": (0, 100), "dwell": 0}, "at least 1"),
        ({"speed": 0}, "above 0"),
        ({"targets": {"fuel": 20}}, "every input is needed"),
        ({"opposed": [("fuel", "feed")]}, "no input to move"),
    ],
)
def test_bad_guards_are_refused(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.design(model(), limits=(0, 100), manipulated="fuel", **options)
