"""Plots for a tuning sheet."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from neuroctl.report.canvas import BLUE, GREEN, GREY, ORANGE, label, legend, panels, trace
from neuroctl.tuning.runs import Response
from neuroctl.tuning.sheet import TuningSheet

_COLOURS = {"present": ORANGE, "new": BLUE}


def plot_sensitivity(sheet: TuningSheet) -> Figure:
    """How much the loop shrinks or amplifies a disturbance of each period. The peak is Ms."""
    figure, (panel,) = panels(1, height=2.8)
    periods = 2 * np.pi * sheet.model.dt / sheet.analysis.frequencies
    for name, settings in sheet.compared.items():
        nominal, worst = np.abs(sheet.sensitivities(settings))
        panel.semilogx(periods, nominal, color=_COLOURS[name], label=name)
        panel.semilogx(
            periods,
            worst,
            color=_COLOURS[name],
            linestyle=":",
            label=f"{name}, worst plausible model",
        )
    panel.axhline(1, color=GREY, linewidth=0.8)
    panel.set_ylim(0, min(panel.get_ylim()[1], 5))
    panel.set_xlabel(label(f"period of a disturbance ({sheet.units.time or 'samples'})"))
    panel.set_ylabel("sensitivity")
    legend(figure)
    return figure


def plot_responses(sheet: TuningSheet, responses: Mapping[str, Response]) -> Figure:
    """The reading above the move. The view is that of the new settings, should others run away."""
    figure, axes = panels(2, height=2.0)
    new = responses["new"]
    time = np.arange(new.r.size) * sheet.model.dt
    trace(axes[0], time, new.r, color=GREY, linestyle="--", label="set-point")
    for name, response in responses.items():
        for panel, values, own in zip(axes, response[1:], new[1:], strict=True):
            view = own.min() - 2 * np.ptp(own), own.max() + 2 * np.ptp(own)
            trace(panel, time, values.clip(*view), color=_COLOURS.get(name, GREEN), label=name)
    for panel, name in zip(axes, sheet.controller.outputs + sheet.controller.inputs, strict=True):
        panel.set_ylabel(label(name))
    axes[1].set_xlabel(label(f"time ({sheet.units.time or 'samples'})"))
    legend(figure)
    return figure
