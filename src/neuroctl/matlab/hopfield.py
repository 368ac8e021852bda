"""newhop, on the projection rule."""

from typing import Any

import numpy as np

from neuroctl.hopfield import Hopfield, SaturatingHopfield
from neuroctl.matlab.layered import layer_sizes
from neuroctl.matlab.matrices import samples
from neuroctl.matlab.net import Net, weights_of
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose


class HopfieldNet(Net):
    """LW[0][0] holds the weights."""

    def __init__(self, patterns: Floats, saturating: bool) -> None:
        super().__init__("Hopfield network", 1)
        self._patterns, self._saturating = patterns, saturating
        if saturating:
            design: Any = SaturatingHopfield.from_patterns(patterns)
        else:
            design = Hopfield("projection").fit(patterns).memory
        self.LW[0][0], self.b[0] = design.weights.copy(), design.bias[:, None].copy()

    def to_native(self) -> Any:
        units = self._patterns.shape[1]
        weights = weights_of(self.LW[0][0], (units, units), "LW[0][0]")
        bias = weights_of(self.b[0], (units, 1), "b[0]").ravel()
        if self._saturating:
            return SaturatingHopfield(weights, bias)
        return Hopfield.from_weights(weights, bias, self._patterns)

    def sim(self, Q: Any, Pi: Any = None, Ai: Any = None) -> Any:
        """sim(net, Q, [], Ai) is the next states of Q probes. With [Q, TS] in place of Q, it is a
        list of the states after each of TS steps.
        """
        if Ai is None or np.size(Q) not in (1, 2):
            raise InputError("Give the probes as sim(net, Q, [], Ai) or sim(net, [Q, TS], [], Ai).")
        if isinstance(Ai, list) and len(Ai) == 1 and np.ndim(Ai[0]) == 2:
            Ai = Ai[0]
        probes, steps = (*layer_sizes(Q), 1)[:2]
        states, native = samples(Ai, "Ai", self._patterns.shape[1], probes), self.to_native()
        if self._saturating:
            path = [state.T for state in native.run(states, steps)]
        else:
            path, states = [], np.where(states >= 0, 1.0, -1.0)
            for _ in range(steps):
                states = native.recall(states, max_sweeps=1).states
                path.append(states.T)
        return path if np.size(Q) == 2 else path[0]


def newhop(T: Any, *, rule: str = "projection") -> HopfieldNet:
    """A memory of the columns of T, which hold -1 and 1.

    A step updates each two-valued unit in turn. `rule="saturating"` gives satlins units that all
    update at once, as in MATLAB's own design.
    """
    patterns = samples(T, "T")
    if not np.isin(patterns, (-1, 1)).all():
        raise InputError("T holds other values than -1 and 1. Threshold it first, with hardlims.")
    return HopfieldNet(patterns, choose("rule", rule, {"projection": False, "saturating": True}))
