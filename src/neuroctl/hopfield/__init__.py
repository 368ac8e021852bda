"""Feedback networks that settle into a minimum of an energy: memories and optimisers."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
