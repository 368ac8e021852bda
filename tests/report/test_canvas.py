import io
import warnings

import matplotlib
import numpy as np
import pytest

from neuroctl.report import fonts
from neuroctl.report.canvas import label, legend, panels, trace
from neuroctl.report.page import render
from neuroctl.runtime.summary import Summary


def plot(name):
    figure, (panel,) = panels(1)
    trace(panel, np.arange(3), np.array([-1.0, 0, 1]), label=label(name))
    panel.set_ylabel(label(name))
    panel.set_xticks([0, 2], [label(name), "b"])
    legend(figure)
    return figure


@pytest.fixture
def no_cjk_font(monkeypatch):
    monkeypatch.setattr(fonts, "families", lambda: ["DejaVu Sans"])
    monkeypatch.setattr(fonts, "_drawable", fonts._drawable.__wrapped__)
    monkeypatch.setattr(fonts, "_stand_ins", {})


@pytest.mark.skipif(len(fonts.families()) < 2, reason="no CJK font is installed")
@pytest.mark.parametrize("kind", ["png", "svg"])
def test_chinese_labels_draw_with_no_missing_glyph_and_no_changed_setting(kind):
    before = dict(dict.items(matplotlib.rcParams))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure = plot("温度 (°C)")
        figure.savefig(io.BytesIO(), format=kind, bbox_inches="tight")
    assert figure.axes[0].get_ylabel() == "温度 (°C)"
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_without_a_font_one_message_and_readable_stand_ins(no_cjk_font):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figures = {"a": plot("温度 (°C)"), "b": plot("釜底 2")}
        page = render(Summary("Test"), figures)
    assert ["fonts-noto-cjk" in str(warning.message) for warning in caught] == [True]
    assert [f.axes[0].get_ylabel() for f in figures.values()] == [
        "[temperature] (°C)",
        "[name 2] 2",
    ]
    assert "[name 2] is 釜底" in page


@pytest.mark.parametrize("name", [r"_cost $\frac$", "Reactor jacket outlet temperature " * 3])
def test_awkward_names_stay_text_and_inside_the_figure(name):
    figure = plot(name)
    figure.axes[0].set_xticks([0, 2], ["a", "b"])
    figure.draw_without_rendering()
    assert len(figure.legends[0].get_texts()) == 1
    for part in (figure.legends[0], figure.axes[0].yaxis.label):
        assert all(figure.bbox.contains(*corner) for corner in part.get_window_extent().corners())


def test_a_long_trace_keeps_its_spikes_and_its_lone_readings():
    values = np.random.default_rng(0).normal(size=1_000_003)
    values[[123_457, 999_999]] = 50, -40
    values[500_000:600_000] = np.nan
    values[550_000] = 7
    _, (panel,) = panels(1)
    trace(panel, np.arange(len(values)), values)
    (line,) = panel.lines
    drawn = dict(line.get_xydata())
    assert len(drawn) <= 4002
    assert (drawn[123_457], drawn[999_999]) == (50, -40)
    assert line.get_ydata()[line.get_markevery()].tolist() == [7]


def test_a_logarithmic_axis_shows_plain_numbers():
    figure, (panel,) = panels(1)
    panel.semilogy([0.001, 10])
    figure.draw_without_rendering()
    assert {"0.001", "0.1", "10"} <= {text.get_text() for text in panel.get_yticklabels()}
    assert not any(text.get_text() for text in panel.get_yticklabels(minor=True))
