"""Plots of Hopfield networks: recalled patterns, energy and tours."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuroctl.report.canvas import BLUE, ORANGE, label, legend, panels
from neuroctl.runtime.arrays import as_columns
from neuroctl.runtime.errors import InputError

if TYPE_CHECKING:
    from neuroctl.hopfield import Recall, Solution, Tour, Trajectory

_MOST_PROBES, _MOST_TRACES, _MOST_NAMES = 10, 50, 60


def plot_recall(probes: Any, result: "Recall", shape: tuple[int, int] | None = None) -> Figure:
    """The first ten probes above the states they ended in. `shape` folds flat rows into images."""
    outcomes, patterns = np.ravel(result.outcome), np.ravel(result.pattern)
    own = result.states.shape[np.ndim(result.outcome) :]
    units = int(np.prod(own))
    height = max(h for h in range(1, int(units**0.5) + 1) if units % h == 0)
    picture = shape or (own if len(own) == 2 else (units // height, height))
    if np.size(probes) != result.states.size or np.prod(picture) != units:
        raise InputError(
            f"The probes have shape {np.shape(probes)}, the states {result.states.shape} and an "
            f"image {picture}. Give the probes that were recalled, and a shape of {units} cells."
        )
    images = np.array([np.reshape(part, (-1, *picture)) for part in (probes, result.states)], float)
    count = min(len(outcomes), _MOST_PROBES)
    figure, axes = panels(2, count, height=min(2.0, 12 / count))
    for (row, i), panel in zip(np.ndindex(2, count), axes, strict=True):
        panel.imshow(images[row, i], cmap="Blues", vmin=images.min(), vmax=images.max())
        panel.set(xticks=[], yticks=[], ylabel="" if i else ("probe", "recalled")[row])
        panel.spines[:].set_visible(True)
        if row:
            stored = patterns[i] >= 0
            text = f"pattern {patterns[i]}" if stored else outcomes[i]
            place: Any = {"transform": panel.transAxes, "ha": "center", "va": "top"}
            panel.text(0.5, -0.06, text, size=8, color="black" if stored else ORANGE, **place)
    return figure


def plot_energy(result: "Recall | Solution | Trajectory") -> Figure:
    """The energy after each sweep; of many probes, the first fifty."""
    figure, (panel,) = panels(1, height=2.8)
    panel.plot(np.atleast_2d(result.energy)[:_MOST_TRACES].T, color=BLUE, linewidth=1.1)
    panel.set(xlabel="sweep", ylabel="energy")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_tour(
    tour: "Tour",
    points: Any,
    names: Sequence[object] | None = None,
    axes: Sequence[str] = ("x", "y"),
) -> Figure:
    """The tour over the cities' (x, y) points, and the network's own under a polished one."""
    xy = as_columns(points, "points")
    if xy.shape != (len(tour.order), 2):
        raise InputError(f"points has shape {xy.shape}. Give x and y of {len(tour.order)} cities.")
    width, height = np.ptp(xy, axis=0)
    figure, (panel,) = panels(1, height=min(2 + 6 * height / (width or 1), 5.6))
    panel.set(xlabel=label(axes[0]), ylabel=label(axes[1]))

    def draw(order: np.ndarray, **style: Any) -> None:
        panel.plot(*xy[np.append(order, order[0])].T, **style)

    first = "repaired" if tour.repaired else "network"
    first = f"{first}, {tour.unpolished_length:.7g}" if tour.valid else "not a valid tour"
    if tour.polished:
        draw(tour.unpolished_order, color=ORANGE, linewidth=1, linestyle="--", label=first)
        draw(tour.order, color=BLUE, label=f"after local search, {tour.length:.7g}")
    else:
        draw(tour.order, color=BLUE if tour.valid else ORANGE, label=first)
    panel.plot(*xy.T, "o", color="black", markersize=3)
    panel.plot(*xy[tour.order[0]], "s", color=ORANGE, label="start")
    if names is not None and len(names) <= _MOST_NAMES:
        for name, point in zip(names, xy, strict=True):
            text = label(str(name)[:20])
            panel.annotate(text, point, (3, 3), textcoords="offset points", size=9)
    panel.set_aspect("equal", adjustable="datalim")
    legend(figure)
    return figure


def plot_restarts(tour: "Tour") -> Figure:
    """The length of each restart's valid tour, shortest first."""
    lengths = np.sort(tour.run_lengths)
    figure, (panel,) = panels(1)
    panel.plot(np.arange(1, len(lengths) + 1), lengths, "o", color=BLUE)
    panel.set(xlabel="restart, shortest first", ylabel="tour length")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
