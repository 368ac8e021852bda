import errno

import numba
import pytest
from numba.core import caching

from neuroctl.runtime.jit import leaf

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


def doubled(x):
    return 2 * x


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    yield
    monkeypatch.undo()
    numba.config.reload_config()


def fresh(x=1.5):
    """What a new process gets, and whether that came from the cache."""
    kernel = leaf(doubled)
    return kernel(x), bool(kernel.stats.cache_hits)


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.nbi", lambda content: b""),
        ("*.nbi", lambda content: content[:-20]),
        ("*.nbc", lambda content: content[: len(content) // 2]),
        ("*.nbc", lambda content: content[:900] + bytes(600) + content[1500:]),
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, files, damage):
    assert [fresh(), fresh()] == [(3, False), (3, True)]
    for path in tmp_path.rglob(files):
        path.write_bytes(damage(path.read_bytes()))
    assert [fresh(), fresh()] == [(3, False), (3, True)]


def test_a_cache_on_a_full_disk_is_done_without(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fresh(2)
    next(tmp_path.rglob("*.nbi")).unlink()  # The code for whole numbers stays behind.
    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full)
    assert [fresh(), fresh()] == [(3, False), (3, False)]
