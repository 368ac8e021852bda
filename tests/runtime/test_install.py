import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import run_python

import neuroctl as nc

HEAVY = "{'numpy', 'scipy', 'numba', 'pandas', 'sklearn', 'matplotlib'}"
LOADED = f"import sys; print(sorted({HEAVY} & set(sys.modules)))"
MODEL = (
    "import neuroctl as nc\n"
    "net = nc.Network.from_layers([([[0.5, 0.25, 1]], [0], 'linear')])\n"
    "model = nc.NARX.from_network(net, 2, 1)\n"
)


def test_import_and_help_load_no_heavy_library():
    code = "import neuroctl.cli\ntry: neuroctl.cli.app(['--help'])\nexcept SystemExit: pass\n"
    assert run_python(code + LOADED).splitlines()[-1] == "[]"


def test_a_control_loop_needs_no_table_or_plot_library():
    code = MODEL + "c = nc.design(model, limits=(0, 1))\nc.reset(0, 0)\nc.step(1.0, 0.0)\n"
    assert run_python(code + LOADED).strip() == "['numba', 'numpy', 'scipy']"


def test_the_matlab_names_need_no_table_or_plot_library():
    loaded = run_python("from neuroctl.matlab import *\n" + LOADED)
    assert loaded.strip() == "['numba', 'numpy', 'scipy']"


def test_every_public_name_loads():
    assert all(getattr(nc, name) is not None for name in nc.__all__)
    assert "BPRegressor" in dir(nc)


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
@pytest.mark.parametrize("disable_jit", ["0", "1"])
def test_read_only_install(disable_jit):
    with tempfile.TemporaryDirectory() as folder:
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(nc.__file__).parent, Path(folder, "neuroctl"), ignore=skip)
        paths = [Path(folder), *Path(folder).rglob("*")]
        for path in paths:
            path.chmod(0o555)
        wrapper = []
        if os.geteuid() == 0:
            if not shutil.which("setpriv"):
                pytest.skip("needs setpriv to give up root's right to write")
            wrapper = [shutil.which("setpriv"), "--bounding-set=-dac_override"]
        code = f"{MODEL}print(model.simulate([0, 1, 0, 0, 0, 0], [0, 0]).tolist())"
        environment = {"HOME": folder, "PYTHONPATH": folder, "NUMBA_DISABLE_JIT": disable_jit}
        printed = run_python(code, wrapper, cwd=folder, env=environment)
        assert printed.strip() == "[0.0, 0.0, 1.0, 0.5, 0.5, 0.375]"
        assert len(list(Path(folder).rglob("*"))) == len(paths) - 1


def test_a_changed_callee_is_not_served_from_the_cache(tmp_path):
    package = tmp_path / "neuroctl"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(nc.__file__).parent, package, ignore=skip)
    head = "from neuroctl.runtime.jit import leaf\n"
    body = "from neuroctl.inner import inner\n@leaf\ndef outer():\n    return inner()\n"
    (package / "outer.py").write_text(head + body)
    code = "from neuroctl.outer import outer\nprint(outer(), len(outer.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    printed = []
    for value in (1, 1, 22):
        (package / "inner.py").write_text(f"{head}@leaf\ndef inner():\n    return {value}\n")
        printed.append(run_python(code, env=environment).strip())
    assert printed == ["1 0", "1 1", "22 0"]


def test_a_cache_that_names_a_class_since_renamed_is_passed_over(tmp_path):
    package = tmp_path / "neuroctl"
    shutil.copytree(Path(nc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    for name in ("Old", "Renamed"):
        (package / "own.py").write_text(
            "from typing import NamedTuple\nfrom neuroctl.runtime.jit import leaf\n"
            f"class {name}(NamedTuple):\n    x: int\n@leaf\ndef f(p):\n    return p.x\n"
        )
        code = f"from neuroctl.own import *\nprint(f({name}(3)))"
        assert run_python(code, env=environment).strip() == "3"
