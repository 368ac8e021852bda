"""Which of a network's weights are trained, and the form in which rules see them."""

from dataclasses import dataclass

import numpy as np

from neuroctl.network.network import Network
from neuroctl.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Variables:
    """Rules see (weights - anchor) / scale where `free` is set, so decay pulls towards `anchor`."""

    free: Bools
    anchor: Floats
    scale: Floats
    groups: Ints

    @classmethod
    def plain(cls, net: Network, free: Bools | None = None) -> "Variables":
        ones = np.ones(net.weights.size)
        return cls(ones > 0 if free is None else free, 0 * ones, ones, net.groups)
