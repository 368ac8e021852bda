import numpy as np
import pytest
from numpy.testing import assert_array_equal

import neuroctl as nc
from neuroctl.io.logs import read_signals
from neuroctl.runtime.errors import InputError, NeuroctlWarning


@pytest.fixture
def save(tmp_path):
    def write(name="log.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write


def lengths(log):
    return [len(run.y) for run in log.runs]


@pytest.mark.parametrize("third", [2, ""])
def test_a_gap_starts_a_new_run_and_a_blank_output_does_not(save, third):
    path = save(t=[0, 1, 2, 3, 10, 11, 12, 13], y=[8, 4, third, 1, 80, 40, 20, 10])
    log = nc.read_log(path, outputs="y")
    assert (lengths(log), log.dt, np.isnan(log.y).sum()) == ([4, 4], 1, third == "")
    assert "from 3 to 10" in str(log.notes)
    model = nc.NARX(output_lags=1, hidden=0, horizon=1, intercept=False).fit(log)
    assert model.simulate(None, [8.0], steps=2).ravel()[1] == pytest.approx(4, abs=1e-8)


def test_repeated_and_backward_stamps_are_reported_and_kept_in_order(save):
    log = nc.read_log(save(time=[0, 2, 4, 4, 6, 0, 2], y=range(7)), outputs="y")
    assert (lengths(log), log.dt) == ([3, 2, 2], 2)
    assert_array_equal(log.y.ravel(), range(7))
    assert "repeats (line 5)" in str(log.notes)
    assert "jumps backward (line 7)" in str(log.notes)


def test_a_missing_input_ends_the_run(save):
    log = nc.read_log(save(u=[1, 2, "Bad", 4, 5, 6], y=range(6)), "u", "y")
    assert (lengths(log), log.dt) == ([2, 3], None)
    assert "Left out line 4" in str(log.notes)


def test_a_slow_input_is_named_and_held_only_when_asked_and_never_across_a_gap(save):
    path = save(t=[0, 1, 2, 3, 9, 10, 11], lab=[5, "", 6, "", "", 7, ""], y=range(7))
    with pytest.raises(InputError, match=r"57% of the rows: lab lacks 4.*--hold lab"):
        nc.read_log(path, "lab", "y")
    log = nc.read_log(path, "lab", "y", hold="LAB")
    assert [run.u.ravel().tolist() for run in log.runs] == [[5, 5, 6, 6], [7, 7]]


def test_losing_over_a_fifth_of_the_rows_warns(save):
    with pytest.warns(NeuroctlWarning, match="u lacks 2"):
        nc.read_log(save(u=[1, 2, 3, "", "", 6], y=range(6)), "u", "y")


def test_date_and_clock_columns_make_one_time(save):
    days, clocks = ["30/04/2024"] * 2 + ["01/05/2024"] * 2, ["22.00.00", "23.00.00", "00.00.00"]
    log = nc.read_log(save(Date=days, Time=[*clocks, "01.00.00"], y=range(4)), outputs="y")
    assert (lengths(log), log.dt) == ([4], 3600)


def test_a_clock_runs_on_through_midnight(save):
    log = nc.read_log(save(at=["23:59:50", "23:59:55", "00:00:00"], y=range(3)), outputs="y")
    assert (lengths(log), log.dt) == ([3], 5)


def test_jitter_does_not_split_a_run_or_blur_the_sample_time(save):
    time = 1.7e9 + 0.1 * np.arange(500) + np.random.default_rng(0).uniform(0, 0.01, 500)
    log = nc.read_log(save(time=time, y=range(500)), outputs="y")
    assert (lengths(log), log.dt) == ([500], 0.1)


def test_stamps_coarser_than_the_sampling_are_read_if_steady_and_else_refused(save):
    log = nc.read_log(save(time=np.arange(3, 63) // 6 * 60, y=range(60)), outputs="y")
    assert (lengths(log), log.dt) == ([60], 10)
    path = save(time=np.repeat(range(12), [1, 2, 1, 3, 2, 1, 9, 9, 8, 9, 7, 8]), y=range(60))
    with pytest.raises(InputError, match="coarser than the sampling") as refusal:
        nc.read_log(path, outputs="y")
    assert "--" not in str(refusal.value).partition("log.csv")[2]
    assert lengths(nc.read_log(path, outputs="y", dt=10, time="none")) == [60]


def test_sample_times_must_agree(save):
    one, other = save("a.csv", t_min=[0, 1, 2], y=[1, 2, 3]), save("b.csv", t=[0, 2], y=[1, 2])
    assert lengths(nc.read_log([one, one], outputs="y")) == [3, 3]
    assert nc.read_log(one, outputs="y", dt=60).dt == 60
    with pytest.raises(InputError, match=r"1 in .*a.csv, 2 in .*b.csv"):
        nc.read_log([one, other], outputs="y")
    assert nc.read_log([one, other], outputs="y", dt=2).dt == 2


def test_a_sample_time_that_may_be_in_another_unit_is_refused(save):
    path = save(t_ms=range(0, 4000, 100), y=range(40))
    with pytest.raises(InputError, match="given as 1, but t_ms advances by 100 ms"):
        nc.read_log(path, outputs="y", dt=1)
    log = nc.read_log(path, outputs="y", dt="1s")
    assert (len(log), log.dt, log.time_unit) == (4, 1, "s")


def test_a_bare_time_column_takes_the_unit_that_is_stated(save):
    log = nc.read_log(save(time=range(0, 40, 2), y=range(20)), outputs="y", time_unit="minutes")
    assert (log.dt, log.time_unit) == (2, "min")


def test_files_in_different_units_are_joined_in_the_first(save):
    one, other = save("a.csv", t_min=[0, 1], y=[1, 2]), save("b.csv", t_s=[0, 60], y=[1, 2])
    log = nc.read_log([one, other], outputs="y")
    assert (lengths(log), log.dt, log.time_unit) == ([2, 2], 1, "min")


def test_switch_words_are_signals_and_other_text_is_not(save):
    path = save(pump=["OFF", "ON", "ON"], who=["Ann", "Bo", "Bo"], y=range(3))
    assert_array_equal(nc.read_log(path, "pump", "y").u.ravel(), [0, 1, 1])
    with pytest.raises(InputError, match="'Ann' on line 2"):
        nc.read_log(path, "who", "y")


def test_a_log_to_simulate_needs_no_outputs(save):
    path = save(t=range(6), u=[1, 2, "", 4, 5, 6])
    log, rows = read_signals(path, ["u"], ["y"])
    assert log.output_names == ("y",)
    assert np.isnan(log.y).all()
    assert rows.t.to_dict() == {2: 0, 3: 1, 5: 3, 6: 4, 7: 5}
    assert [run.y.shape for run in nc.read_log(path, ["u"]).runs] == [(2, 0), (3, 0)]
    with pytest.raises(InputError, match="no column 'y'"):
        nc.read_log(path, ["u"], ["y"])


@pytest.mark.parametrize(("inputs", "outputs"), [("Y", "y"), (["u", 1], "y"), ("u", ["y", "y"])])
def test_a_column_named_twice_is_refused_on_reading(save, inputs, outputs):
    with pytest.raises(InputError, match="is named twice"):
        nc.read_log(save(u=[1, 2, 3], y=[4, 5, 7]), inputs, outputs)


@pytest.mark.parametrize(("step", "dt"), [(5 / 86400, 5), (1 / 24, 3600), (0.01, 0.01)])
def test_a_spreadsheets_day_numbers_give_seconds(save, step, dt):
    times = np.round(46095.25 + step * np.arange(30), 10)
    assert nc.read_log(save(time=times, y=np.arange(30) % 7), outputs="y").dt == dt


@pytest.mark.parametrize(("dt", "shown"), [(None, "(6 min)"), (120, "(360 s)")])
def test_dead_time_is_told_in_the_unit_of_the_sample_time(save, dt, shown):
    u = np.random.default_rng(0).normal(size=60)
    path = save(**{"Time (min)": 2 * np.arange(60)}, u=u, y=np.roll(u, 3))
    model = nc.NARX(1, [3], hidden=0).fit(nc.read_log(path, "u", "y", dt))
    assert shown in str(model.summary())
