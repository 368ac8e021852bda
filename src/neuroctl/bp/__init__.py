"""BP networks for tables: candidates, selection, intervals, explanation and the optimum."""

from neuroctl.runtime.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
