"""The tuning sheet: its forms, its margins, and what it finds in a log."""

import json
from functools import cache

import control
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import known_model

import neuroctl as nc
from neuroctl.plants import staircase
from neuroctl.tuning.forms import Settings, Units, settings_table
from neuroctl.tuning.health import period

S = 1j * np.geomspace(1e-3, 10, 30)


def oven(gain=2.0, noise=0.02, curve=0.0, **options):
    """Lags of 200 and 30 s, and a dead time of 25 s. The second input is a draught."""

    def update(x, u):
        drive = gain * (np.expm1(curve * (u[0] - 50)) / curve if curve else u[0] - 50)
        return x[0] + (drive - x[0]) / 6.5, x[1] + (x[0] - 3 * u[1] - x[1]) / 40

    return nc.Plant(update, lambda x: 120 + x[1], (0, 0), (50, 0), 5, noise, delay=4, **options)


def bumps(plant, u=None):
    u = np.repeat([50.0, 56, 44, 50], [30, 250, 250, 200]) if u is None else u
    y = plant.simulate(np.c_[u, 0 * u])
    return nc.Log(pd.Series(u, name="OP"), pd.Series(y, name="PV"), dt=5)


def history(settings, r, valve=lambda u, last: u, limits=(0, 100), load=0.0, **options):
    plant, pid = (
        oven(**options),
        nc.PID(
            settings.kc,
            settings.kc * 5 / settings.ti,
            settings.kc * settings.td / 5,
            limits,
            smoothing=settings.tf / (settings.tf + 5),
        ),
    )
    pid.reset(50, y := plant.reset()[1])
    rows, position = [], 50.0
    for setpoint, draught in np.broadcast(r, load):
        rows.append((u := pid.step(setpoint, y), y))
        y = plant.step([position := valve(u, position), draught])
    u, y = np.round(rows, 3).T
    return nc.Log(pd.Series(u, name="OP"), pd.Series(y, name="PV"), dt=5, setpoints=r)


@cache
def sheet(gain=2.0):
    return nc.tune(bumps(oven(gain)), span=(0, 400), present=(0.3, 300, 0))


@pytest.mark.parametrize("own", [Settings(2, 50), Settings(-2, 50, 8, 0), Settings(0.4, 90, 12, 3)])
def test_every_form_is_the_same_law(own):
    isa = own.kc * (1 + 1 / (own.ti * S) + own.td * S / (own.tf * S + 1))
    (kc, ti, td), (kp, ki, kd) = own.series(), own.parallel()
    assert_allclose(kc * (1 + 1 / (ti * S)) * (td * S + 1) / (own.tf * S + 1), isa)
    assert_allclose(kp + ki / S + kd * S / (own.tf * S + 1), isa)


def test_the_series_form_is_the_published_one_and_may_not_exist():
    factor = (1 + np.sqrt(1 - 4 * 8 / 50)) / 2
    assert_allclose(Settings(2, 50, 8).series(), [2 * factor, 50 * factor, 8 / factor])
    table = settings_table("", Settings(2, 50, 13, 0.1), Units("s", None))
    assert table.rows[0] == ["gain, in the signals' units", 2, "no such form", 2]


def test_the_table_converts_to_percent_of_span_minutes_and_repeats():
    rows = {
        name: cells
        for name, *cells in settings_table("", Settings(-0.5, 2, 0.25, 0.05), Units("min", 4)).rows
    }
    isa = {name: cells[0] for name, cells in rows.items()}
    assert (isa["gain, % per % of span"], isa["proportional band, %"], isa["action"]) == (
        2,
        50,
        "direct",
    )
    assert_allclose(
        [isa["integral time, s"], isa["repeats per min"], isa["derivative time, s"]], [120, 0.5, 15]
    )
    assert_allclose(
        [
            rows["integral gain Ki, % per % per min"][2],
            rows["derivative gain Kd, % per % times s"][2],
        ],
        [1, 30],
    )


@pytest.mark.parametrize("gain", [2.0, -2.0])
def test_the_margins_are_python_controls_and_hold_on_the_true_plant(gain):
    own, z = sheet(gain), control.tf([1, 0], 1, 5)
    s = (z - 1) / (5 * z)
    law = own.kc * (1 + 1 / (own.ti * s) + own.td * s / (own.tf * s + 1))
    linear, w = own.model.linearize(), np.geomspace(1e-4, 0.62, 3000)
    loop = control.frd(law, w) * control.frd(
        control.ss(linear.A, linear.B, linear.C, linear.D, 5), w
    )
    margin, phase, nearest, _, crossover, _ = control.stability_margins(loop)
    found = own.gain_margin, own.phase_margin, own.ms, own.delay_margin
    assert_allclose(found, [margin, phase, 1 / nearest, np.radians(phase) / crossover], rtol=0.01)
    true = gain / 6.5 / (z - 1 + 1 / 6.5) / 40 / (z - 1 + 1 / 40) / z**4
    assert np.abs(1 / (1 + (law * true)(np.exp(5j * w)))).max() == pytest.approx(own.ms, rel=0.05)
    assert own.kc * gain > 0
    assert own.ms < 1.62


def test_the_printed_settings_typed_into_another_pid_give_the_loop_that_is_shown():
    own, plant = sheet(), oven(noise=0)
    shown = own.steps(own.settings).halves()[0]
    r, y, integral, slope, last, ys = shown.r - shown.r[0], 0.0, 0.0, 0.0, 0.0, []
    for setpoint in r:
        ys.append(y)
        integral += 5 * (setpoint - y) / own.ti
        slope, last = (own.tf * slope + last - y) / (own.tf + 5), y
        y = plant.step([50 + own.kc * (setpoint - y + integral + own.td * slope), 0]) - 120
    assert_allclose(ys, shown.y - shown.r[0], atol=0.03 * abs(r[-1]))


def test_the_sheet_is_the_design_and_offers_choices_in_order():
    own = sheet()
    gains = nc.design(own.model, "pid").gains
    assert_allclose(
        [own.controller.gains, own.settings.pid(own.controller.channels).gains], [gains] * 2
    )
    loads = {name: own.steps(settings).halves()[1].iae for name, settings in own.choices.items()}
    assert loads["tight"] < loads["normal"] < loads["calm"] < loads["lambda"]
    assert loads["normal"] < loads["SIMC"]
    assert own.findings == []
    text = str(own.summary())
    assert all(words in text for words in ("reverse", "worst plausible", "present", "predictive"))


def test_present_settings_that_do_not_hold_the_loop_get_no_margins():
    table = nc.tune(sheet().model, present=(30, 20)).summary().tables
    assert ["present", "does not come to rest"] in [row[:2] for own in table for row in own.rows]


@pytest.mark.parametrize("now", [Settings(0.4, 250), Settings(0.8, 150, 20, 5)])
def test_the_present_settings_are_read_from_history(now):
    r = np.repeat([120.0, 130, 115, 125], 400)
    own = nc.tune(history(now, r, load=np.random.default_rng(0).normal(0, 0.03, 1600).cumsum()))
    assert_allclose(list(vars(own.present).values()), list(vars(now).values()), rtol=0.03)
    before, after = (np.std(run.y) for run in own.disturbed.values())
    assert after < before


@pytest.mark.parametrize(
    ("valve", "kind"),
    [
        (lambda u, last: u if abs(u - last) > 2 else last, "stiction"),
        (lambda u, last: np.clip(last, u - 1, u + 1), "backlash"),
    ],
)
def test_a_bad_valve_is_found_with_its_size(valve, kind):
    found = nc.tune(
        history(Settings(0.8, 120), np.repeat([120.0, 131, 113, 124, 117], 400), valve)
    ).findings[0]
    assert (found.kind, found.size) == (kind, pytest.approx(2, rel=0.15))


def test_a_log_that_cannot_support_tuning_gives_no_settings_but_names_the_cycle():
    log = history(
        Settings(0.8, 120), np.full(2500, 123.0), lambda u, last: u if abs(u - last) > 3 else last
    )
    with pytest.raises(
        nc.UnsafeError, match=r"Move the set-point.*stiction or backlash of about 3.*oscillates"
    ):
        nc.tune(log)


def test_saturation_compression_and_coarse_sampling_are_found():
    log = history(Settings(0.8, 150), np.repeat([120.0, 145, 110, 130], 300), limits=(0, 58))
    assert {own.kind: own.size for own in nc.tune(log).findings} == {
        "saturation": pytest.approx(0.3, abs=0.07)
    }
    log = bumps(oven())
    coarse = nc.Log(log.u, (log.y * 2).round() / 2, dt=5)
    assert [own.kind for own in nc.tune(coarse).findings] == ["compression"]
    u = staircase(300, 0, 1, (5, 20))
    fast = nc.Plant(lambda x, u: 0.3 * x + u, lambda x: x, 0.0, 0.0, noise=0.01)
    assert [own.kind for own in nc.tune(nc.Log(u, fast.simulate(u))).findings] == ["sampling"]


def test_an_oscillation_has_its_period_and_noise_has_none():
    rng = np.random.default_rng(0)
    assert period(np.sin(np.arange(900) / 10) + rng.normal(0, 0.5, 900)) == pytest.approx(63, abs=2)
    assert not any(
        period(rng.normal(size=900).cumsum()) or period(rng.normal(size=900)) for _ in range(20)
    )


def test_feedforward_cancels_a_measured_disturbance():
    u = np.c_[staircase(1200, 45, 55, (40, 150)), staircase(1200, -1, 1, (40, 150), 1)]
    tables = nc.tune(nc.Log(u, oven().simulate(u), dt=5)).summary().tables
    ((name, gain, lead, lag, delay),) = tables[-1].rows
    assert (name, gain, delay) == ("u2", pytest.approx(1.5, rel=0.03), 0)
    assert (lead, lag) == (pytest.approx(235, rel=0.1), pytest.approx(200, rel=0.05))


def test_a_curved_valve_gets_a_schedule_and_a_characteriser():
    model = nc.identify(bumps(oven(curve=0.05), staircase(2000, 30, 70, (40, 150))), effort=0.3)
    u, _, _, gains, straight = np.transpose(nc.tune(model).summary().tables[-1].rows)
    assert_allclose(gains / gains[-1], np.exp(0.05 * (u[-1] - u)), rtol=0.15)
    assert_allclose(np.corrcoef(straight, np.exp(0.05 * u))[0, 1], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"present": (1,)}, "ISA form"),
        ({"present": "fast"}, "ISA form"),
        ({"span": (5, 1)}, "low one first"),
        ({"speed": -1}, "above 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.tune(known_model([0.9], [0.1]), **options)


@pytest.mark.parametrize("fit", [True, False])
def test_the_command_writes_one_page(fit, tmp_path, cli):
    log = bumps(oven(2.0 if fit else 0.0))
    table = pd.DataFrame(
        {"Time (s)": 5 * np.arange(len(log)), "OP": log.u[:, 0], "<b>PV": log.y[:, 0]}
    )
    table.to_csv(tmp_path / "log.csv", index=False)
    options = ["--pv", "<b>PV", "--op", "OP", "--span", "0:400", "--present", "0.3,300,0", "--json"]
    done = cli("tune", tmp_path / "log.csv", *options, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "tuning.html").read_text(encoding="utf-8")
    assert "<b>PV" not in page
    assert (done.status == 0) == fit == ("proportional band" in page) == ("Step OP up" not in page)
    if fit:
        assert json.loads(done.out)["facts"]["kc"] == pytest.approx(sheet().kc, rel=0.05)
