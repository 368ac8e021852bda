import gc
import signal
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pandas as pd
import pytest

import neuroctl as nc
from neuroctl.runtime import progress, threads
from neuroctl.runtime.arrays import as_columns
from neuroctl.runtime.jit import leaf
from neuroctl.runtime.memory import rare_collections, require_memory


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="sends a POSIX signal")
def test_ctrl_c_stops_the_jobs_on_other_threads(monkeypatch, request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)
    stopped = threading.Event()

    def job(number):
        for step in range(2000 * (number == 0)):
            time.sleep(0.005)
            if step == 20:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            try:
                progress.update("Working", step, 2000)
            except CancelledError:
                stopped.set()
                raise

    with pytest.raises(KeyboardInterrupt):
        threads.map_jobs(job, range(2), "Waiting")
    assert stopped.wait(10)


def test_blocks_may_have_blocks_of_their_own(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    sums = threads.map_blocks(lambda n: sum(threads.map_blocks(abs, range(n))), range(2, 12))
    assert sums == [n * (n - 1) // 2 for n in range(2, 12)]


@leaf
def plus(x, n):
    return x + n


@leaf
def sums(x, n):
    return plus(x, 1) + plus(x, 2) + plus(x, n)


def test_constants_do_not_compile_a_kernel_again():
    assert sums(0.5, 3) == 7.5
    assert len(getattr(plus, "signatures", [])) <= 1


def test_columns_of_a_table_are_ordinary_arrays():
    assert as_columns(pd.Series([1.0, 2.0]), "y").flags.writeable


def test_the_collector_gets_its_pace_back():
    usual, first, second = gc.get_threshold(), rare_collections(), rare_collections()
    first.__enter__()
    second.__enter__()
    assert gc.get_threshold() > usual
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold() == usual


def test_a_warning_points_at_the_callers_line(tmp_path):
    (tmp_path / "log.csv").write_text("u,y\n1,1\n2,2\n,3\n,4\n")
    with pytest.warns(nc.NeuroctlWarning) as caught:
        nc.read_log(tmp_path / "log.csv", "u", "y")
    assert caught[0].filename == __file__


def test_a_mistyped_memory_budget_is_named(monkeypatch):
    monkeypatch.setenv("NEUROCTL_MEMORY_GB", "8GB")
    with pytest.raises(nc.InputError, match="NEUROCTL_MEMORY_GB is '8GB'"):
        require_memory(np.float64(1), "A job", "")
