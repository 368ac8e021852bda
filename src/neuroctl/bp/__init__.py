"""BP networks for tables: candidates, selection, intervals, explanation and the optimum."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
