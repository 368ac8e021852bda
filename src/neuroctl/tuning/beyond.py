"""What would do better than one fixed PID: a gain schedule, feedforward and predictive control."""

import numpy as np

from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.response import tangent
from neuroctl.runtime.summary import Table
from neuroctl.tuning.forms import Settings

_WORTH_A_SCHEDULE = 2.0  # The highest gain over the lowest.
_WORTH_FEEDFORWARD = 0.05  # A disturbance's effect over its logged range, as a share of the span.


def schedule(analysis: PlantAnalysis, settings: Settings) -> Table | None:
    """The gain that makes each point as lively as the liveliest, which set the tuning."""
    rows = analysis.sweep(0, 0.8)
    strengths = np.array([analysis.strength(row)[0] for row in rows])
    if not 0 < _WORTH_A_SCHEDULE * strengths.min() < strengths.max():
        return None
    (op,), (pv,) = analysis.channels.manipulated, analysis.channels.controlled
    u, y = analysis.rec.scaling.undo(rows)[:, analysis.moves.start], analysis.setpoints(rows)[:, 0]
    columns = {
        op: u,
        pv: y,
        "relative process gain": strengths,
        "controller gain": abs(settings.kc) * strengths.max() / strengths,
    }
    if analysis.stable:
        columns["characteriser input"] = u[0] + (u[-1] - u[0]) * (y - y[0]) / (y[-1] - y[0])
    title = f"Gain schedule: the plant's gain changes {strengths.max() / strengths.min():.1f}-fold"
    return Table(title, list(columns), np.column_stack(list(columns.values())).tolist())


def feedforward(analysis: PlantAnalysis) -> Table | None:
    """gain (lead s + 1) exp(-delay s) / (lag s + 1), from a disturbance's change to the move's."""
    (own,), dt, rows = analysis.tangents, analysis.model.dt, []
    scale, n_mv = analysis.rec.input_scaling.scale, analysis.n_mv
    steps = analysis.disturbance_steps()[:, 0]
    for i, name in enumerate(analysis.channels.disturbances):
        theirs, reach = (
            tangent(steps[:, i], analysis.growth),
            (analysis.high - analysis.low)[n_mv + i],
        )
        if np.abs(steps[:, i]).max() * reach < _WORTH_FEEDFORWARD * analysis.span[0]:
            continue
        ratio, sooner = (
            -theirs.slope / own.slope * scale[0] / scale[n_mv + i],
            own.dead_time - theirs.dead_time,
        )
        if own.lag < np.inf and theirs.lag < np.inf:
            # A disturbance that acts sooner than the move is made up for with more lead.
            lead = own.lag + min(max(sooner, 0), own.lag)
            rows.append(
                [
                    name,
                    ratio * theirs.lag / own.lag,
                    dt * lead,
                    dt * theirs.lag,
                    dt * max(-sooner, 0),
                ]
            )
        elif own.lag == theirs.lag:
            rows.append([name, ratio, 0.0, 0.0, dt * max(-sooner, 0)])
    unit = analysis.model.signals.time_unit if analysis.channels.dt else "samples"
    columns = ["disturbance", "gain", *(f"{name}, {unit}" for name in ("lead", "lag", "delay"))]
    title = f"Feedforward, added to {analysis.channels.manipulated[0]}"
    return (
        Table(title, columns, [[name, *map(float, own)] for name, *own in rows]) if rows else None
    )
