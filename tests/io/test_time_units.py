import numpy as np
import pytest
from support import known_model

import neuroctl as nc
from neuroctl.control.channels import Channels
from neuroctl.io.reference import reference_samples
from neuroctl.runtime.errors import InputError
from neuroctl.workflows import simulate_log

MODEL = known_model([0.9], [0.1], dt=10)


def profile(tmp_path, text, model=MODEL):
    (tmp_path / "plan.csv").write_text(text, encoding="utf-8")
    return reference_samples(nc.read_table(tmp_path / "plan.csv"), Channels.of(model), [])[:, 0]


@pytest.mark.parametrize(
    ("name", "per_hour"),
    [("Time (h)", 1), ("time_min", 60), ("t/ms", 3.6e6), ("时间(小时)", 1), ("time", 3600)],
)
def test_a_reference_is_converted_to_the_models_unit(tmp_path, name, per_hour):
    rows = "".join(f"{h * per_hour},{h}\n" for h in (0, 2, 8, 12, 24))
    levels, counts = np.unique(profile(tmp_path, f"{name},y\n{rows}"), return_counts=True)
    assert levels.tolist() == [0, 2, 8, 12, 24]
    assert counts.tolist() == [720, 2160, 1440, 4320, 4320]


def test_a_timed_reference_needs_a_sample_time(tmp_path):
    with pytest.raises(InputError, match="no sample time"):
        profile(tmp_path, "Time (h),y\n0,1\n2,2\n8,3\n", known_model([0.9], [0.1]))


def test_a_log_is_compared_with_the_model_in_one_unit(tmp_path):
    def simulated(name, step):
        rows = "".join(f"{k * step},1,0\n" for k in range(20))
        (tmp_path / "log.csv").write_text(f"{name},u,y\n{rows}")
        return simulate_log(MODEL, tmp_path / "log.csv")[0].y.tolist()

    assert simulated("Time (ms)", 10_000) == simulated("Time (s)", 10) == simulated("time", 10)
    with pytest.raises(InputError, match=r"10 s, but the log's is 10 min"):
        simulated("Time (min)", 10)


def test_models_and_controllers_carry_the_unit_through_their_files(tmp_path):
    u = np.random.default_rng(0).normal(size=60)
    model = nc.NARX(1, 1, hidden=0).fit(nc.Log(u, np.roll(u, 1), 2, time_unit="min"))
    nc.save(Channels.of(model), tmp_path / "a.json")
    assert nc.load(tmp_path / "a.json").time_unit == "min"
    for dt in (2, 120):  # Arrays that state no unit are in the model's, or in seconds.
        assert len(model.predict(nc.Log(u, u, dt))) == 60
    with pytest.raises(InputError, match="2 min, but the log's is 2 s"):
        model.predict(nc.Log(u, u, 2, time_unit="s"))
