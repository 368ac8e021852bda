"""Plots of closed loops."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from neuroctl.control import LoopResult
from neuroctl.report.canvas import GREY, label, legend, panels, trace


def plot_loops(
    results: LoopResult | Mapping[str, LoopResult], timed: bool = True, samples: slice = slice(None)
) -> Figure:
    """Controllers on the same set-points: the outputs above the moves, with limits dotted.

    Unless `timed`, the axis is labelled in samples.
    """
    results = {"controller": results} if isinstance(results, LoopResult) else results
    first = next(iter(results.values()))
    names = first.outputs + first.inputs
    figure, axes = panels(len(names))
    time = np.arange(len(first.r))[samples] * first.dt
    for panel, r in zip(axes, np.column_stack([first.r])[samples].T, strict=False):
        trace(panel, time, r, color=GREY, linestyle="--", drawstyle="steps-post", label="set-point")
    for order, (kind, result) in enumerate(results.items()):
        signals = np.column_stack([result.y, result.u])[samples].T
        for panel, name, values in zip(axes, names, signals, strict=True):
            style = "steps-post" if name in first.inputs else "default"
            trace(panel, time, values, label=label(kind), drawstyle=style, zorder=20 - order)
    for panel, name in zip(axes, names, strict=True):
        panel.set_ylabel(label(name))
        for limit in filter(
            np.isfinite, first.limits.get(name, ()) if samples.stop is None else ()
        ):
            panel.axhline(limit, color=GREY, linestyle=":", linewidth=1, label="limit")
    unit = f" ({first.time_unit})" if first.time_unit else ""
    axes[-1].set_xlabel(label(f"time{unit}") if timed else "sample")
    legend(figure)
    return figure
