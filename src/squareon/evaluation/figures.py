"""The figures. None touches pyplot or Matplotlib's settings, so threads can draw at once."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from squareon.core.settings import DEFAULT_THRESHOLD
from squareon.evaluation.arrays import Floats, to_paired_arrays
from squareon.evaluation.discard import Curve, adapted_curves
from squareon.io.cells import escape_unprintable

LARGE_ERROR = 0.2
_GUIDE_STYLE: dict[str, Any] = {"color": "0.45", "linewidth": 1}


def paper_figures(
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    label_threshold: float | None = None,
) -> dict[str, Figure]:
    """The paper's figures 2 to 4, by title."""
    scores, labels = to_paired_arrays(scores, labels)
    label_threshold = threshold if label_threshold is None else label_threshold
    curves = adapted_curves(scores, labels, threshold=threshold, label_threshold=label_threshold)
    return {
        "Score against label": _plot_scores(scores, labels, threshold, label_threshold),
        "Absolute errors": _plot_errors(scores, labels),
        "Error against discard": _plot_adapted_curves(*curves),
    }


def _plot_scores(
    scores: Floats, labels: Floats, threshold: float, label_threshold: float
) -> Figure:
    figure, axes = _create_figure("Label", "Score")
    _draw_scatter(axes, labels, scores)
    axes.axhline(threshold, linestyle=":", label=f"Threshold {threshold:g}", **_GUIDE_STYLE)
    axes.axvline(label_threshold, linestyle=":", **_GUIDE_STYLE)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.legend(loc="upper left")
    return figure


def _plot_errors(scores: Floats, labels: Floats) -> Figure:
    errors = abs(scores - labels).round(9)  # unrounded, 0.9 − 0.7 exceeds 0.2
    figure, axes = _create_figure("Absolute error", "Photos")
    axes.hist(errors, bins=np.linspace(0, 1, 21).round(2).tolist(), edgecolor="white")
    caption = f"{(errors > LARGE_ERROR).sum()} of {errors.size} over {LARGE_ERROR}"
    axes.axvline(LARGE_ERROR, color="tab:red", linestyle="--", label=caption)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="upper right")
    return figure


def _plot_adapted_curves(curve: Curve, oracle: Curve) -> Figure:
    figure, axes = _create_figure("Photos discarded", "False-reject rate of the rest")
    _draw_steps(axes, curve, label="By score")
    _draw_steps(axes, oracle, label="Oracle", linestyle="--")
    _format_percent_axes(axes, 1)
    axes.legend(loc="upper right", title=None if curve.errors.size else "No label passes")
    return figure


def angle_plot(measured: ArrayLike, truth: ArrayLike) -> Figure:
    figure, axes = _create_figure("True angle (°)", "Measured angle (°)")
    _draw_scatter(axes, *to_paired_arrays(truth, measured, allow_missing=True))
    axes.legend(loc="upper left")
    return figure


def edc_plot(curves: Mapping[str, Curve], *, limit: float) -> Figure:
    """False non-match curves of the same pairs, by name, up to a discard fraction of `limit`."""
    figure, axes = _create_figure("Pairs discarded", "False non-match rate of the rest")
    for curve in curves.values():
        _draw_steps(axes, curve, limit)
    start = next(iter(curves.values())).errors[0]
    axes.plot([0, limit], [start, start], linestyle=":", **_GUIDE_STYLE)
    axes.plot([0, start], [start, 0], linestyle="--", **_GUIDE_STYLE)
    _format_percent_axes(axes, limit)
    _add_legend(figure, [*curves, "At random", "Best possible"])
    return figure


def plot_roc(curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Figure:
    """ROC curves by name, each as its false-accept rates and its false-reject rates."""
    figure, axes = _create_figure("False-accept rate", "True-accept rate")
    for false_accept_rates, false_reject_rates in curves.values():
        axes.plot(false_accept_rates, 1 - np.asarray(false_reject_rates))
    axes.plot([0, 1], [1, 0], linestyle=":", **_GUIDE_STYLE)
    _format_percent_axes(axes, 1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _add_legend(figure, [*curves, "Equal error"])
    return figure


def to_svg(figure: Figure) -> str:
    """An `<svg>` element that needs no fonts. It can go into a page, or into a file of its own."""
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return "<svg" + text.getvalue().partition("<svg")[2]


def _create_figure(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.8, 4), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _add_legend(figure: Figure, names: list[str]) -> None:
    column_count = 2 if max(map(len, names)) <= 24 else 1
    figure.set_figheight(3.8 + 0.22 * len(names) / column_count)
    legend = figure.legend(
        figure.axes[0].lines,
        [*map(escape_unprintable, names)],
        loc="outside lower center",
        ncols=column_count,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name may contain dollar signs


def _draw_scatter(axes: Axes, x: Floats, y: Floats) -> None:
    axes.scatter(x, y, s=20, alpha=0.55, linewidths=0, rasterized=len(x) > 2000)
    axes.axline((0, 0), slope=1, linestyle="--", label="Perfect agreement", **_GUIDE_STYLE)


def _draw_steps(axes: Axes, curve: Curve, limit: float = 1, **style: Any) -> None:
    is_visible = curve.fractions <= limit
    x, y = curve.fractions[is_visible], curve.errors[is_visible]
    axes.step(np.append(x, limit) if x.size else x, np.append(y, y[-1:]), where="post", **style)


def _format_percent_axes(axes: Axes, limit: float) -> None:
    top = max(axes.get_ylim()[1], 0.01)
    axes.set(xlim=(0, limit), ylim=(-0.02 * top, top))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1))
