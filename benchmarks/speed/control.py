"""The time of one step, against CasADi on the same model and cost.

Each contender closes the loop around the model itself. CasADi gets the true state and a warm
start, and is called through buffers, its fastest way in from Python. Of its formulations and QP
solvers, the fastest that reaches the same closed-loop cost is shown. The strongest is one
Gauss-Newton iteration a step, compiled to C for this processor, with DAQP for its QP.
"""

import contextlib
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

import neuroctl as nc
from benchmarks.common import extra_memory
from neuroctl.control.controller import Controller
from neuroctl.control.design.kinds import KINDS
from neuroctl.runtime.summary import Table
from neuroctl.workflows.demo import experiment

HORIZON, MOVES = 20, 5
_SILENT = {"print_time": False, "error_on_fail": False}
_SQP = _SILENT | dict.fromkeys(["print_header", "print_iteration", "print_status"], False)
_QP = {
    "qrqp": dict.fromkeys(["print_header", "print_iter", "print_info", "error_on_fail"], False),
    "daqp": {"error_on_fail": False},
}
_JIT = {"jit": True, "compiler": "shell", "jit_cleanup": False}
_JIT |= {"jit_options": {"flags": ["-O3", "-march=native", "-ffast-math"], "cleanup": False}}
_IPOPT = {"print_level": 0, "sb": "yes", "tol": 1e-4}
_WARM = {"warm_start_init_point": "yes", "mu_init": 1e-4}


def _predict(model: nc.NARX, rows: list[Any]) -> Any:
    """The next outputs as an expression, from rows of [y, u] in the user's units."""
    rec, net = model.recurrence, model.network_
    x = a = ca.vertcat(*(rows[-lag][int(c)] for lag, c in zip(rec.lags, rec.channels, strict=True)))
    *hidden, last = net.layers
    for W, b, _ in hidden:
        a = ca.tanh(ca.DM(W) @ a + b)
    return ca.DM(last.weights) @ a + last.bias + ca.DM(net.bypass_weights) @ x


def _one_iteration(x: Any, given: Any, e: Any, g: Any) -> Any:
    """One Gauss-Newton step from x0, called as a solver is. Its QP's data come from compiled C."""
    J, A = ca.jacobian(e, x), ca.jacobian(g, x)
    H = ca.densify(J.T @ J) + 1e-9 * ca.DM.eye(x.numel())
    data = ca.cse([H, J.T @ e - H @ x, ca.densify(A), ca.densify(g - A @ x)])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        linearise = ca.Function("linearise", [x, given], data, _JIT)
    qp = ca.conic("qp", "daqp", {"h": data[0].sparsity(), "a": data[2].sparsity()}, _QP["daqp"])
    sizes = {"x0": x, "p": given, "lbx": x, "ubx": x, "lbg": g, "ubg": g}
    v = {name: ca.MX.sym(name, like.numel()) for name, like in sizes.items()}
    h, c, a, shift = linearise(v["x0"], v["p"])
    plan = qp(h=h, g=c, a=a, lbx=v["lbx"], ubx=v["ubx"], lba=v["lbg"] - shift, uba=v["ubg"] - shift)
    return ca.Function("peer", list(v.values()), [plan["x"]], list(v), ["x"])


class Peer:
    """The same problem in CasADi, by single shooting.

    With slack variables the soft limits make a smooth problem, and without them a smaller one.
    """

    def __init__(self, model: nc.NARX, ours: Any, method: str, options: dict, slacks: bool) -> None:
        s, depth, p = ours.settings, model.recurrence.depth, len(ours.outputs)
        m, (low, high, rate) = len(ours.inputs), ours.channels.limits
        self.moves = moves = ours.moves
        past, r = ca.SX.sym("past", p + m, depth + 1), ca.SX.sym("r", p)
        U = ca.SX.sym("U", m, moves)
        rows, changes = ca.horzsplit(past), ca.diff(ca.horzcat(past[p:, -2], U), 1, 1)
        residuals, extra, below = [ca.vec(ca.diag(np.sqrt(s.move_penalty)) @ changes)], [], []
        for t in range(ours.horizon):
            rows[-1] = ca.vertcat(rows[-1][:p], U[:, min(t, moves - 1)])
            y = _predict(model, rows)
            rows.append(y)
            residuals.append(np.sqrt(s.output_weights) * (y - r))
            for j in np.flatnonzero(np.isfinite(s.output_limits[1])):
                over = y[int(j)] - s.output_limits[1, j]
                extra += [ca.SX.sym("slack")] * slacks
                below += [over - extra[-1]] if slacks else []
                residuals.append(
                    np.sqrt(s.stiffness[j]) * (extra[-1] if slacks else ca.fmax(over, 0))
                )
        rates = [ca.vec(changes)] if np.isfinite(rate).any() else []
        x, e = ca.vertcat(ca.vec(U), *extra), ca.vertcat(*residuals)
        given, g = ca.vertcat(ca.vec(past), r), ca.vertcat(ca.SX(0, 1), *rates, *below)
        options = dict(options)
        if options.pop("gauss_newton", False):
            J, weight = ca.jacobian(e, x), ca.SX.sym("weight")
            arguments = [x, given, weight, ca.SX.sym("multipliers", g.numel())]
            options["hess_lag"] = ca.Function("hess_lag", arguments, [2 * weight * J.T @ J])
        if method == "iteration":
            solver = _one_iteration(x, given, e, g)
        else:
            problem = {"x": x, "p": given, "f": ca.sumsqr(e), "g": g}
            solver = ca.nlpsol("peer", method, problem, options)
        reach, free = np.tile(rate, moves * len(rates)), np.full(len(extra), np.inf)
        self.given = {name: np.zeros(solver.nnz_in(name)) for name in solver.name_in()}
        self.found = {name: np.zeros(solver.nnz_out(name)) for name in solver.name_out()}
        self.given["lbx"][:] = [*np.tile(low, moves), *-free]
        self.given["ubx"][:] = [*np.tile(high, moves), *free]
        self.given["lbg"][:], self.given["ubg"][:] = (
            [*-reach, *-free],
            [*reach, *np.zeros(free.size)],
        )
        self.solver, (self.buffer, self.solve) = solver, solver.buffer()
        for i, array in enumerate(self.given.values()):
            self.buffer.set_arg(i, memoryview(array))
        for i, array in enumerate(self.found.values()):
            self.buffer.set_res(i, memoryview(array))
        self.past, self.r = self.given["p"][:-p].reshape(depth + 1, -1), self.given["p"][-p:]
        self.m, self.p = m, p

    def reset(self, u: Any, y: Any) -> None:
        self.past[:] = np.hstack([y, u])
        self.given["x0"][: self.m * self.moves] = np.tile(u, self.moves)

    def step(self, r: Any, y: Any) -> Any:
        m, given, found = self.m, self.given, self.found
        self.past[:-1], self.past[-1, : self.p], self.r[:] = self.past[1:], y, r
        self.solve()
        self.past[-1, self.p :] = u = found["x"][:m].copy()
        given["x0"][:] = found["x"]
        given["x0"][: m * (self.moves - 1)] = found["x"][m : m * self.moves]
        if "lam_x" in found:
            given["lam_x0"][:], given["lam_g0"][:] = found["lam_x"], found["lam_g"]
        return u


def contenders(soft: bool) -> list[tuple[str, str, dict, bool]]:
    forms = (True, False) if soft else (False,)
    found = [
        ("IPOPT", "ipopt", _SILENT | {"ipopt": _IPOPT | warm}, slacks)
        for warm, slacks in itertools.product(({}, _WARM), forms)
    ]
    hessians = {"gauss_newton": True}, {"convexify_strategy": "eigen-clip"}
    for qp, hessian, slacks in itertools.product(_QP, hessians, forms):
        settings = {"qpsol": qp, "qpsol_options": _QP[qp], "max_iter": 20}
        settings |= {"tol_pr": 1e-3, "tol_du": 1e-2, "calc_lam_p": False}
        found.append(("SQP", "sqpmethod", _SQP | settings | hessian, slacks))
    return found + [("Gauss-Newton iteration, compiled", "iteration", {}, False)]


def _loop(plant: nc.ModelPlant, ctl: Any, r: np.ndarray, s: Any) -> tuple[float, float, float]:
    """The closed-loop cost, and the median and 99th percentile of the step time in µs."""
    u, y = plant.reset()
    ctl.reset(u, y)
    cost, times = 0.0, []
    for target in r.tolist() if r.ndim == 1 else r:
        start = time.perf_counter()
        move = ctl.step(target, y)
        times.append(time.perf_counter() - start)
        y = plant.step(move)
        cost += (
            s.output_weights @ np.ravel(y - target) ** 2 + s.move_penalty @ np.ravel(move - u) ** 2
        )
        cost += s.stiffness @ np.maximum(y - s.output_limits[1], 0) ** 2
        u = move
    return float(cost), *(1e6 * np.percentile(times, [50, 99])).tolist()


def _races(title: str, model: nc.NARX, u: Any, references: dict, **settings: Any) -> list[Table]:
    ours = nc.PredictiveController(model, HORIZON, MOVES, **settings)
    once = ours.of(ours.channels, replace(ours.settings, iterations=1))
    solvers = [("neuroctl", ours), ("neuroctl, iterations=1", once)]
    for name, *setup in contenders("output_limits" in settings):
        solvers.append((f"CasADi {name}", Peer(model, ours, *setup)))
    columns = ["median, µs", "99th percentile, µs", "median ratio", "99th ratio", "cost ratio"]
    tables = []
    for words, r in references.items():
        y = model.simulate(np.tile(u, (2000, 1)), np.atleast_2d(r[0]))[-1]
        plant, results = nc.ModelPlant(model, u, y), {}
        for name, solver in solvers:
            repeats = 2 if name in ("CasADi IPOPT", "CasADi SQP") else 20
            runs = [_loop(plant, solver, r, ours.settings) for _ in range(repeats)]
            results.setdefault(name, []).extend(runs)
        (cost, median, slow), rows = min(results["neuroctl"], key=lambda x: x[1]), []
        for name, runs in results.items():
            best = min(runs, key=lambda x: (not x[0] < 1.01 * cost, x[1]))
            rows.append(
                [name, *best[1:], best[1] / median, best[2] / slow, f"{best[0] / cost:.4f}"]
            )
        tables.append(Table(f"Predictive step, {title}: {words}", ["solver", *columns], rows))
    return tables


def _step_time(controller: Controller) -> float:
    arm = nc.plants.robot_arm
    return 1e6 * float(
        np.median(nc.closed_loop(arm.trial(), controller, arm.reference()).step_times)
    )


def run(data: Path | None = None) -> list[Table]:
    arm, heaters = nc.plants.robot_arm, nc.plants.tclab
    single = nc.NARX(2, 2, hidden=8).fit(experiment(arm))
    double = nc.NARX(2, 2, hidden=8).fit(experiment(heaters))
    # The second set-point keeps T2 at its ceiling, because T1 cannot follow without heating it.
    levels = np.repeat([[45.0, 40.0], [75.0, 50.0], [50.0, 45.0], [40.0, 38.0]], 30, axis=0)
    angles = np.repeat(arm.setpoints, 30)
    limited = {
        "move_penalty": 0.01,
        "limits": (0, 100),
        "rate": 10,
        "output_limits": (None, [70, 50]),
    }
    # Between plain steps the loop rests, and a warm start is already the answer.
    wave = 0.1 * np.sin(np.arange(angles.size) / 5)
    references = {"steps": angles, "steps and a wave": angles + wave}
    title = "robot arm with input limits"
    tables = _races(title, single, 0.0, references, move_penalty=1e-3, limits=arm.limits)
    wave = 1 + np.sin(np.arange(len(levels)) / 5)[:, None]
    references = {"steps": levels, "steps and a wave": levels - wave}
    title = "two heaters with input, rate and output limits"
    tables += _races(title, double, np.array([35.0, 35.0]), references, **limited)
    setup = (
        "import neuroctl as nc\n"
        "net = nc.Network.from_layers([([[0.9, 0.1]], [0.0], 'linear')])\n"
        "c = nc.design(nc.NARX.from_network(net, 1, 1), '{}', limits=(0, 1))\n"
        "c.reset(0, 0); c.step(0.5, 0.0)"
    )
    job = "y = 0.0\nfor k in range(10**6): y = 0.9 * y + 0.1 * c.step(0.3 + k // 99 % 2 / 3, y)"
    rows = []
    for kind in KINDS:
        once_per_law = kind in ("predictive", "narma-l2", "bp-pid")
        growth = extra_memory(setup.format(kind), job) if once_per_law else None
        rows.append([kind, _step_time(nc.design(single, kind, limits=arm.limits)), growth])
    columns = ["kind", "median step, µs", "MB added by a million steps"]
    return [*tables, Table("Each kind with its defaults, on the robot arm", columns, rows)]
