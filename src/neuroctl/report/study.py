"""Plots of a convergence study."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from neuroctl.report.canvas import label, legend, panels, trace
from neuroctl.report.study_runs import StudyRuns

_MOST_LINES = 12


def plot_study(study: StudyRuns) -> Figure:
    """Success, epochs, time and error against the setting with the most values.

    Other settings get a colour each. Marks are medians, and bars span the middle half of the runs.
    """
    runs = study.runs
    across = max(study.varied, key=lambda name: runs[name].nunique())
    others, ticks = [name for name in study.varied if name != across], list(runs[across].unique())
    groups = list(runs.groupby(others, sort=False)) if others else [((), runs)]
    measures = [name for name in study.measures if runs[name].notna().any()]
    if len(measures) > 4:
        measures.remove("training error")
    figure, axes = panels(2, 2, height=2.6)
    for number, (values, group) in enumerate(groups):
        shift = 0.3 * ((number + 0.5) / len(groups) - 0.5)
        for panel, measure in zip(axes, measures, strict=False):
            counted = group[group["reached"] != 0] if measure in ("epochs", "seconds") else group
            cells = counted.groupby(across, sort=False)[measure]
            low, middle, high = (cells.quantile(q).reindex(ticks) for q in (0.25, 0.5, 0.75))
            if measure == "reached":
                low = middle = high = 100 * cells.mean().reindex(ticks)
            panel.errorbar(
                np.arange(len(ticks)) + shift,
                middle,
                (middle - low, high - middle),
                marker="o",
                linestyle="none" if across in ("trainer", "transfer", "output") else "-",
                color=f"C{number}",
                label=label(_name(others, values)),
            )
    for panel, measure in zip(axes, measures, strict=False):
        slant: Any = {"rotation": 40, "ha": "right"} if len("".join(ticks)) > 30 else {}
        panel.set_xticks(range(len(ticks)), [label(tick) for tick in ticks], **slant)
        panel.set(xlabel=across, ylabel=measure, xlim=(-0.5, len(ticks) - 0.5))
        if measure in ("epochs", "seconds") and "reached" in measures:
            panel.set_ylabel(f"{measure} to the goal")
        low, high = panel.dataLim.intervaly
        if measure == "reached":
            panel.set(ylabel="reached the goal, %", ylim=(-5, 105))
        elif high > 20 * low > 0:
            panel.set_yscale("log")
    for panel in axes[len(measures) :]:
        panel.remove()
    figure.align_ylabels()
    if 1 < len(groups) <= _MOST_LINES:
        legend(figure)
    return figure


def plot_study_curves(study: StudyRuns) -> Figure:
    """The median training error of each setting by epoch. A finished run keeps its last value."""
    figure, (panel,) = panels(1, height=3.6)
    colours = colormaps["tab10" if len(study.curves) <= 10 else "tab20"]
    for number, (values, curve) in enumerate(study.curves.items()):
        style = {"label": label(_name(study.varied, values)), "color": colours(number % colours.N)}
        trace(panel, np.arange(len(curve)), curve, **style)
    panel.set_xscale("symlog", linthresh=1)
    panel.set(xlabel="epoch", ylabel="training error", yscale="log", xlim=(0, None))
    low, high = panel.get_ylim()
    first = max(curve[0] for curve in study.curves.values())
    panel.set_ylim(max(low, 1e-12 * first), min(high, 100 * first))
    if len(study.curves) <= _MOST_LINES:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def _name(names: list[str], values: tuple[str, ...]) -> str:
    pairs = zip(names, values, strict=True)
    return ", ".join(v if name == "trainer" else f"{name} {v}" for name, v in pairs if v != "-")
