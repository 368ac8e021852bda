"""Competitive networks: each row is answered by the unit whose weights are nearest to it."""

from neuroctl.runtime.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
