"""A comparison's two pictures: the data on its principal plane, and quality against cost."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svm_verify.comparison.models import MODELS
from svm_verify.comparison.overview import principal_plane
from svm_verify.comparison.record import Comparison
from svm_verify.core.arrays import dense
from svm_verify.formats.reading import Data
from svm_verify.report.comparison import METRIC_TITLES
from svm_verify.report.escape import printable
from svm_verify.report.palette import COLOURS, MARKERS
from svm_verify.report.pictures import write_png

LONGEST_NAME = 24
LEGEND_ROWS = 20


def write_figures(comparison: Comparison, data: Data, folder: Path) -> None:
    write_png(pca_figure(data), folder / "pca.png")
    write_png(cost_figure(comparison), folder / "cost.png")


def pca_figure(data: Data) -> Figure:
    points, shares = principal_plane(dense(data.X))
    figure, axes = _canvas(
        "Two principal components\n(classes that overlap may still be separable)"
    )
    classes = np.unique(data.y)
    size = np.clip(8000 / len(points), 3, 25)
    dots = [
        axes.scatter(
            points[data.y == label, 0],
            points[data.y == label, 1],
            s=size,
            color=COLOURS[index % len(COLOURS)],
            marker=MARKERS[index // len(COLOURS)],
            alpha=0.7,
            linewidths=0,
        )
        for index, label in enumerate(classes)
    ]
    axes.set_xlabel(f"First: {shares[0]:.0%} of the variance")
    axes.set_ylabel(f"Second: {shares[1]:.0%}")
    # A label such as "$5-$9" is text, not a formula.
    with rc_context({"text.parse_math": False}):
        axes.legend(
            dots,
            [printable(str(label))[:LONGEST_NAME] for label in classes],
            title="Class",
            ncols=-(-len(classes) // LEGEND_ROWS),
            markerscale=np.sqrt(36 / size),
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
    return figure


def cost_figure(comparison: Comparison) -> Figure:
    figure, axes = _canvas("Quality against cost")
    for model, standing in comparison.models.items():
        index = list(MODELS).index(model)
        axes.scatter(
            standing.cpu_seconds,
            standing.quality[comparison.metric],
            s=80,
            color=COLOURS[index],
            marker=MARKERS[index],
            label=MODELS[model].title,
        )
    axes.set(xscale="log", xlabel="CPU seconds for the whole nested search")
    axes.set_ylabel(f"Pooled {METRIC_TITLES[comparison.metric]}")
    axes.margins(0.1)
    # Whole decades, so that there are always two ticks.
    left, right = np.log10(axes.get_xlim())
    axes.set_xlim(10 ** np.floor(left), 10 ** np.ceil(right))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _canvas(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 4.5))
    axes = figure.add_subplot(title=title, axisbelow=True)
    axes.grid(alpha=0.25)
    return figure, axes
