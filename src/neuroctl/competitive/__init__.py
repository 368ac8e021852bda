"""Competitive networks: each row is answered by the unit whose weights are nearest to it."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
