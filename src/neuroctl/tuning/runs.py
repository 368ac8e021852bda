"""One set of PID settings on the model: in steps, and under the log's own disturbances."""

from typing import NamedTuple

import numpy as np

from neuroctl.control.controller import Controller
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.scenarios import OperatingPoint
from neuroctl.control.design.simulation import run, script
from neuroctl.dynamics.log import Log, held
from neuroctl.runtime.arrays import Floats

_MOST_ROWS = 20_000


class Response(NamedTuple):
    """The set-point, the reading and the move at each sample."""

    r: Floats
    y: Floats
    u: Floats

    def halves(self) -> tuple["Response", "Response"]:
        first, second = zip(*(np.split(signal, 2) for signal in self), strict=True)
        return Response(*first), Response(*second)

    @property
    def iae(self) -> float:
        return float(np.abs(self.r - self.y).sum())

    @property
    def travel(self) -> float:
        return float(np.abs(np.diff(self.u)).sum())

    @property
    def overshoot(self) -> float:
        """In percent of the set-point's step."""
        return float(100 * max(((self.y - self.r[-1]) / (self.r[-1] - self.r[0])).max(), 0))


def steps(point: OperatingPoint, controller: Controller) -> Response:
    """A set-point step and then, half way, a load step."""
    done = run(point.test, controller)
    return Response(done.r[:, 0].copy(), done.outputs[:, 0].copy(), done.moves[:, 0].copy())


def disturbances(analysis: PlantAnalysis, log: Log) -> Floats | None:
    """All that the moves leave unexplained in the longest run. None if the plant is unstable."""
    if analysis.growth > 1:
        return None
    model, o, move = analysis.model, analysis.controlled[0], analysis.channels.input_order[0]
    u, y = (own[:_MOST_ROWS] for own in max(model.runs_of(log), key=lambda own: len(own.y)))
    alone = np.where(np.arange(u.shape[1]) == move, u, u[0])
    left = held(y - model.free_run(alone, y[: model.window]))[model.window :, o]
    left = left[np.isfinite(left)]
    return np.asarray(left - left[0]) if left.size > 1 else None


def disturbed(analysis: PlantAnalysis, controller: Controller, upsets: Floats) -> Response:
    """At a constant set-point."""
    r = np.tile(analysis.setpoints(analysis.centre), (upsets.size, 1))
    done = run(script(analysis, analysis.centre, r, errors=upsets[:, None]), controller)
    return Response(r[:, 0], done.outputs[:, 0] + upsets, done.moves[:, 0])
