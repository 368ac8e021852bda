"""MATLAB's shallow-network names over our own engine. Samples are columns here.

Lists stand for cell arrays and count from 0. See docs/matlab.md. Estimators are reached as `nc.X`,
which loads on first use, so that `import *` does not wait for scikit-learn.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
