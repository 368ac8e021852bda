"""Compiling exported C, and calling it as the Python objects are called."""

import copy
import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import neuroctl as nc
from neuroctl.control import STATUSES

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Wconversion"]
STRICT += ["-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def run(*command, folder):
    if "/" not in command[0] and not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pass_self_tests(objects, folder):
    """Export each in both precisions, and run all the self-tests under the sanitizers."""
    names = []
    for label, obj in objects.items():
        for precision in ("float", "double"):
            names.append(f"{label}_{precision}")
            nc.export_c(obj, folder, names[-1], precision)
    declarations = "".join(f"int {name}_self_test(void);\n" for name in names)
    calls = "".join(f'printf("{name} %d\\n", {name}_self_test());\n' for name in names)
    (folder / "all.c").write_text(f"#include <stdio.h>\n{declarations}int main(void) {{{calls}}}\n")
    sources = [name + end for name in names for end in (".c", "_test.c")]
    switches = [f"-D{name.upper()}_NO_MAIN" for name in names]
    run("gcc", *STRICT, *SANITIZERS, *switches, "all.c", *sources, "-lm", folder=folder)
    failures = dict(map(str.split, run("./a.out", folder=folder).splitlines()))
    assert failures == dict.fromkeys(names, "0")


class Compiled:
    """One instance of an export, in a shared library."""

    def __init__(self, obj, folder, name="net", precision="double"):
        self.header = nc.export_c(obj, folder, name, precision)[0].read_text(encoding="utf-8")
        run("gcc", *STRICT, "-O2", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so", "-lm",
            folder=folder)  # fmt: skip
        self.library, self.name = ctypes.CDLL(str(folder / f"{name}.so")), name
        self.dtype = np.float32 if precision == "float" else np.float64
        self.counts = {k: int(n) for k, n in re.findall(r"#define \w+_(\w+) (\d+)\n", self.header)}
        self.state = self.new_state()

    def new_state(self, byte=0xFF):
        """As large as the header says, and full of NaN, so that reading it unset shows."""
        return np.full(int(re.search(r"RAM: (\d+)", self.header)[1]), byte, np.uint8)

    def call(self, function, *arguments, results=0):
        out = np.zeros(results, self.dtype)
        passed = [self.state] if self.state.size else []
        for value in [*arguments, out] if results else arguments:
            plain = value is None or isinstance(value, ctypes.c_int)
            passed.append(value if plain else np.ascontiguousarray(value, self.dtype))
        pointers = [ctypes.c_void_p(a.ctypes.data) if hasattr(a, "ctypes") else a for a in passed]
        self.code = getattr(self.library, f"{self.name}_{function}")(*pointers)
        return out.astype(float)

    def predict(self, X):
        return np.array([self.call("predict", x, results=self.counts["OUTPUTS"]) for x in X])

    def reset(self, u, y):
        self.call("reset", u, y)

    def advance(self, u):
        return self.call("advance", u, results=self.counts["OUTPUTS"])

    def step(self, r, y, d=None):
        return self.call("step", r, y, d, results=self.counts["MOVES"])

    def override(self, u):
        self.call("override", u)

    def read_back(self, position):
        self.call("read_back", position)


def eventful_run(ctl, channels, model):
    """The moves and statuses through steps, saturation, noise, bad values and manual mode."""
    rng, manipulated = np.random.default_rng(0), len(channels.manipulated)
    inputs, y = np.full(len(channels.inputs), 50.0), np.full(len(channels.outputs), 20.0)
    plant = nc.ModelPlant(model, inputs[None].copy(), y[None], gain=1.15)
    levels = np.repeat([20, 23, 45, 18, 16, 21.0], [5, 45, 30, 50, 30, 40])
    order, measured = channels.input_order, channels.output_order
    ctl.reset(inputs, y[measured])
    moves, statuses = [], []
    for k, level in enumerate(levels):
        r = np.full(len(channels.controlled), np.nan if k == 33 else level)
        reading = y[measured] + rng.normal(0, 0.02, len(measured))
        reading[-1] = {20: np.nan, 21: -np.inf, 100: 1e30, 170: 90.0}.get(k, reading[-1])
        d = np.full(len(channels.disturbances), np.nan if k == 40 else 50 + 10 * np.sin(k / 9))
        u = np.ravel(ctl.step(r, reading, d if d.size and k % 7 else None))
        moves.append(u)
        statuses.append(STATUSES[ctl.code] if hasattr(ctl, "code") else ctl.status)
        if 110 <= k < 118:
            ctl.override(u := np.full(manipulated, 95.0 if k == 117 else 40.0))
        inputs[order] = [*u, *np.nan_to_num(d, nan=50)]
        y = np.ravel(plant.step(inputs))
    return np.array(moves), statuses


def troubled_run(ctl, channels, model):
    """The moves and statuses through a fault code, a dead meter, a frozen sensor, a stuck valve
    with a read-back, and a last reading that comes only every fourth sample."""
    rng, n_mv = np.random.default_rng(0), len(channels.manipulated)
    inputs, y = np.full(len(channels.inputs), 50.0), np.full(len(channels.outputs), 20.0)
    plant = nc.ModelPlant(model, inputs[None].copy(), y[None], gain=1.1)
    ctl.reset(inputs, y[channels.output_order])
    moves, statuses, u, reading = [], [], inputs[:n_mv], None
    for k, level in enumerate(np.repeat([21.0, 23, 18, 22, 19], [160, 160, 180, 60, 60])):
        if not 150 <= k < 260:
            reading = y[channels.output_order] + rng.normal(0, 0.02, len(channels.measured))
            reading[0] = 600 if k == 20 else -40 if 40 <= k < 70 else reading[0]
            reading[-1] = np.nan if k == 10 or (k > 500 and k % 4) else reading[-1]
        d = np.full(len(channels.disturbances), 50 + 5 * np.sin(k / 9))
        if stuck := 320 <= k < 480:
            ctl.read_back(inputs[channels.input_order][:n_mv])
        metered = d * (np.nan if 90 <= k < 100 else 1) if d.size else None
        u = np.ravel(ctl.step(np.full(len(channels.controlled), level), reading, metered))
        moves.append(u)
        statuses.append(STATUSES[ctl.code] if hasattr(ctl, "code") else ctl.status)
        inputs[channels.input_order[n_mv * stuck :]] = [*u, *d][n_mv * stuck :]
        y = np.ravel(plant.step(inputs))
    return np.array(moves), statuses


class AsController:
    """Calls a block in a PLC or a simulator as a controller. `cycle(**inputs)` runs one sample of
    it, and returns the move and the status."""

    def __init__(self, cycle, channels):
        self.cycle, self.channels = cycle, channels

    def reset(self, u, y):
        held = np.ravel(u)[self.channels.input_order]
        moves, self.d = np.split(held, [len(self.channels.manipulated)])
        self.inputs = {"applied_move": moves, "restart": True}

    def step(self, r, y, d=None):
        d = self.d if d is None else d
        signals = {"setpoint": r, "reading": y, "disturbance": d, "automatic": True}
        idle = {"restart": False, "overridden": False, "has_read_back": False}
        move, self.code = self.cycle(**signals, **idle | self.inputs)
        self.inputs, self.d = {}, d if self.code != 1 and np.isfinite(d).all() else self.d
        return move

    def override(self, u):
        self.inputs = {"applied_move": u, "overridden": True}

    def read_back(self, position):
        self.inputs = {"applied_move": position, "has_read_back": True}


class StartingAtFirstSample:
    """A controller in Python that takes over as a block does: at its first readings."""

    def __init__(self, ctl):
        self.ctl = copy.deepcopy(ctl)
        self.override, self.read_back = self.ctl.override, self.ctl.read_back

    def reset(self, u, y):
        self.first = u.copy()

    def step(self, r, y, d=None):
        if self.first is not None:
            self.ctl.reset(self.first, y)
        move, self.first = self.ctl.step(r, y, d), None
        self.status = self.ctl.status
        return move


def block_error(cycle, ctl, model, run=eventful_run):
    """How far a block's moves are from Python's in closed loop. Their statuses must agree."""
    expected, statuses = run(StartingAtFirstSample(ctl), ctl.channels, model)
    moves, own = run(AsController(cycle, ctl.channels), ctl.channels, model)
    assert own == statuses
    assert "bad reading" in own
    return np.abs(moves - expected).max()
