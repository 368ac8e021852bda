"""The memory budget, and the pace of the garbage collector."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from neuroctl.runtime.errors import InputError

_DEFAULT_GB = 2.0
_RARELY = 200_000  # New objects between two collections; Python's own figure is 700 or 2,000.


def require_memory(size: float, job: str, remedy: str) -> None:
    """Raise if `size` bytes of working memory exceed the budget, `NEUROCTL_MEMORY_GB`."""
    setting = os.environ.get("NEUROCTL_MEMORY_GB") or _DEFAULT_GB
    try:
        budget = float(setting)
    except ValueError as error:
        raise InputError(f"NEUROCTL_MEMORY_GB is {setting!r}. Give a number, such as 8.") from error
    if size > budget * 1e9:
        raise InputError(
            f"{job} needs {size / 1e9:.1f} GB, and the memory budget is {budget:g} GB. "
            f"{remedy} The environment variable NEUROCTL_MEMORY_GB sets the budget."
        )


@contextmanager
def rare_collections() -> Iterator[None]:
    """Look for garbage seldom inside the block. Uses may nest or overlap.

    Importing, compiling and drawing make millions of objects that stay, and at the usual pace
    the collector takes a sixth of their time.
    """
    usual = gc.get_threshold()
    if slowed := 0 < usual[0] < _RARELY:
        gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        if slowed:
            gc.set_threshold(*usual)
