"""One fit of a dynamic model beside its peers, and the cost of streaming and of long logs.

jax-sysid pins an old JAX and SciPy, so it runs in the interpreter that JAX_SYSID_PYTHON names:

    pip install jax-sysid==1.1.0 jax==0.4.31 jaxlib==0.4.31 scipy==1.14.1 flax==0.10.4 \\
        equinox==0.11.10 diffrax==0.6.1

Every contender gets the same rows, order or lags, and initial window. Like fastcan and
jax-sysid, ours may use the input of the same sample. Our own compilation is
cached on disk and left out. JAX compiles at every fit, which is counted.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import neuroctl as nc
from benchmarks.accuracy.sysid import read
from benchmarks.common import best_time, data_folder, extra_memory, markdown
from neuroctl.runtime.scores import rmse
from neuroctl.runtime.summary import Table

# Training rows, order or lags, hidden units, and the factor to the unit.
SETS = {
    "cascaded_tanks": (1024, 2, 8, 1),
    "silverbox": (10_000, 3, 8, 1000),
    "wiener_hammerstein": (10_000, 6, 8, 1000),
}
WINDOW = 50
_JAX = """
import sys, time, jax, numpy as np
from jax_sysid.models import Model
jax.config.update("jax_enable_x64", True)
d = np.load(sys.argv[1])
n, h, w, r = int(d["order"]), 2 * int(d["hidden"]), int(d["window"]), np.random.default_rng(0)
def state(x, u, params):
    p = params
    return p[0] @ x + p[1] @ u + p[5] @ jax.nn.swish(p[3] @ x + p[4] @ u + p[6]) + p[7]
def output(x, u, params):
    p = params
    return p[2] @ x + p[10] @ jax.nn.swish(p[8] @ x + p[9] @ u + p[11]) + p[12]
shapes = (n, 1), (1, n), (h, n), (h, 1), (n, h), (h,), (n,), (h, n), (h, 1), (1, h), (h,), (1,)
start = time.perf_counter()
model = Model(n, 1, 1, state_fcn=state, output_fcn=output)
model.init(params=[0.5 * np.eye(n), *(0.1 * r.normal(size=shape) for shape in shapes)])
model.loss(rho_x0=1e-4, rho_th=1e-6 if len(d["y"]) > 2000 else 1e-4)
model.optimization(adam_epochs=500, lbfgs_epochs=1500, iprint=-1)
model.fit(d["y"], d["u"])
seconds = time.perf_counter() - start
x0 = model.learn_x0(d["new_u"][:w], d["new_y"][:w], RTS_epochs=10, verbosity=False)
np.savez(sys.argv[1], y=model.predict(x0, d["new_u"])[0], seconds=seconds)
"""


def jax_sysid(u, y, new_u, new_y, order, hidden):
    with tempfile.TemporaryDirectory() as folder:
        path, sizes = Path(folder) / "data.npz", {"order": order, "hidden": hidden}
        np.savez(path, u=u, y=y, new_u=new_u, new_y=new_y, window=WINDOW, **sizes)
        command = [os.environ["JAX_SYSID_PYTHON"], "-c", _JAX, path]
        subprocess.run(command, check=True, capture_output=True)
        with np.load(path) as result:
            return result["y"], float(result["seconds"])


def sysidentpy(u, y, new_u, new_y, order, hidden):
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    start = time.perf_counter()
    settings = {"estimator": LeastSquares(), "basis_function": Polynomial(degree=3)}
    model = FROLS(ylag=order, xlag=order, n_info_values=25, **settings).fit(X=u, y=y)
    seconds, first = time.perf_counter() - start, WINDOW - model.max_lag
    tail = model.predict(X=new_u[first:], y=new_y[first:WINDOW])
    return np.vstack([new_y[:first], tail]), seconds


def fastcan(u, y, new_u, new_y, order, hidden):
    from fastcan.narx import make_narx

    start = time.perf_counter()
    model = make_narx(u, y[:, 0], 20, max_delay=order, poly_degree=3, verbose=0)
    model.fit(u, y[:, 0], coef_init="one_step_ahead")
    seconds, first = time.perf_counter() - start, WINDOW - order
    tail = model.predict(new_u[first:], y_init=new_y[first:WINDOW, 0])
    return np.vstack([new_y[:first], tail[:, None]]), seconds


def compare(folder, name):
    rows, order, hidden, factor = SETS[name]
    train, test = [v[:rows] for v in read(folder, f"{name}_train")], read(folder, f"{name}_test")
    u, y, new_u, new_y = (
        (v - like.mean()) / like.std() for v, like in zip((*train, *test), train * 2, strict=True)
    )

    def error(simulated):
        return factor * train[1].std() * rmse(new_y[WINDOW:], simulated[WINDOW:]).item()

    table = []
    for peer in [sysidentpy, fastcan] + [jax_sysid] * ("JAX_SYSID_PYTHON" in os.environ):
        simulated, seconds = peer(u, y, new_u, new_y, order, hidden)
        table.append([name, peer.__name__.replace("_", "-"), error(simulated), seconds, None])
    _, _, target, allowed, _ = min(table, key=lambda row: row[2])
    reached = False
    for epochs in (3, 10, 30, 60, 150):
        model = nc.StateSpace(order, hidden, delay=0, epochs=epochs)
        seconds = best_time(lambda model=model: model.fit(nc.Log(u, y)), repeats=1)
        own = error(model.free_run(new_u, new_y[:WINDOW]))
        if epochs == 150 or (own <= target and not reached):
            share = seconds / allowed if own <= target else "misses its error"
            table.append([name, f"StateSpace, up to {epochs} epochs", own, seconds, share])
            reached = True
    return table


def costs():
    u, y = nc.plants.robot_arm.experiment(1000)
    model = nc.StateSpace(2, 8).fit(nc.Log(u, y))
    stepper, adapter, pairs = model.stepper(0, 0), model.adapter(0, 0), np.c_[u, y].tolist()
    rows = [
        ["stepper.step, us", 1e3 * best_time(lambda: [stepper.step(a) for a, _ in pairs])],
        ["adapter.step, us", 1e3 * best_time(lambda: [adapter.step(*pair) for pair in pairs])],
    ]
    setup = (
        "import numpy as np, neuroctl as nc, scipy.signal as s\n"
        "u = np.random.default_rng(0).normal(size=200_000)\n"
        "y = np.tanh(s.lfilter([0, 0.3], [1, -0.7], u))\n"
        "nc.StateSpace(2, 2, epochs=1).fit(nc.Log(u[:500], y[:500]))"
    )
    for hidden in (4, 32):
        job = f"nc.StateSpace(4, {hidden}, epochs=1).fit(nc.Log(u, y))"
        rows.append([f"200,000 rows, order 4, {hidden} units, MB", extra_memory(setup, job)])
    return Table("Costs of dynamic models", ["job", "cost"], rows)


def run(data: Path | None, sets=SETS) -> list[Table]:
    with warnings.catch_warnings(action="ignore"):
        rows = [row for name in sets for row in compare(data_folder(data, "sysid"), name)]
    columns = ["set", "fit", "test RMSE", "seconds", "share of the most accurate peer's time"]
    return [Table("One fit of a dynamic model (V for the tanks, else mV)", columns, rows), costs()]


if __name__ == "__main__":
    print("\n\n".join(map(markdown, run(Path(sys.argv[1]), sys.argv[2:] or SETS))))
