import numpy as np
import pandas as pd
from scipy.signal import lfilter

import neuroctl as nc


def test_a_fit_into_a_plants_folder_keeps_its_model_and_controller(cli, tmp_path):
    u = nc.plants.staircase(200, 0, 10, hold=(3, 15))
    y = lfilter([0, 0.6], [1, -0.7], u) + np.random.default_rng(0).normal(0, 0.01, 200)
    pd.DataFrame({"u": u, "y": y}).to_csv("log.csv", index=False)
    cli("identify", "log.csv", "--inputs", "u", "--outputs", "y", "--effort", 0.1, "--out", "job")
    done = cli("control", "job/model.json", "--limits", "0:10", "--kind", "pid", "--out", "job")
    assert (done.status, "backup" in done.err) == (0, False)
    earlier = {path.name: path.read_bytes() for path in tmp_path.glob("job/[!.]*")}

    assert "backup" in cli("fit", "log.csv", "--target", "y", "--hidden", 2, "--out", "job").err
    assert {path.name: path.read_bytes() for path in tmp_path.glob("job/backup/*/*")} == earlier
    assert not (tmp_path / "job/controller.json").exists()

    assert cli("predict", "job/model.json", "log.csv", "--out", "y.csv").status == 0
    assert (tmp_path / "y.csv").read_bytes().startswith("\ufeffy,".encode())
