"""An exhibit as SVG: the target's boundary beside the optimum's, and how they differ."""

import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Exhibit
from svm_verify.report.palette import COLOURS, INK, MARKERS, WRONG

# Matplotlib's own arithmetic overflows not far beyond this.
LARGEST = 1e150


def panels_of(exhibit: Exhibit) -> dict[str, str]:
    """Each picture's caption and its SVG."""
    target = np.where(np.abs(exhibit.target) < LARGEST, exhibit.target, np.nan)
    kinds = (_Curve, _Surface) if exhibit.y.dtype.kind == "f" else (_Line, _Plane)
    drawing = kinds[len(exhibit.axes) - 1](exhibit, target)
    title = "The target" + ", filled in between the points that it was asked" * exhibit.filled_in
    painters = {"The optimum": drawing.optimum, title: drawing.target}
    if drawing.has_scores and np.isfinite(target).any():
        painters["The error in its score"] = drawing.difference
    panels = {}
    # The browser draws the text, and the same exhibit gives the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "axes.edgecolor": "#9aa3b0"}):
        for caption, paint in painters.items():
            figure = Figure(figsize=(3.9, 3.4), layout="constrained")
            paint(figure.subplots())
            svg = io.StringIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            panels[caption] = svg.getvalue()
    return panels


class _Drawing:
    def __init__(self, exhibit: Exhibit, target: Floats) -> None:
        self.exhibit, self.shown = exhibit, target
        self.class_count = int(exhibit.y.max()) + 1
        self.is_binary = self.class_count == 2
        self.has_scores = self.is_binary and not np.isin(target, (-1, 1)).all()

    def classes(self, values: Floats) -> Floats:
        """Class indices, and NaN where there is no answer."""
        if self.is_binary:
            return np.where(np.isnan(values), np.nan, values > 0)
        return np.where(values >= 0, values, np.nan)

    @property
    def disagreement(self) -> np.ndarray:
        return self.classes(self.shown) != self.classes(self.exhibit.optimum)

    def points(self, axes: Axes, across: Floats, up: Floats) -> None:
        size = 30 if len(across) <= 100 else 10
        for index in range(self.class_count):
            own, style = self.exhibit.y == index, index % len(MARKERS)
            look = {"marker": MARKERS[style], "color": COLOURS[style], "edgecolors": "white"}
            axes.scatter(across[own], up[own], size, lw=0.6, zorder=3, **look)


class _Plane(_Drawing):
    def optimum(self, axes: Axes) -> None:
        self._regions(axes, self.exhibit.optimum, margins=self.is_binary)

    def target(self, axes: Axes) -> None:
        self._regions(axes, self.shown, margins=self.has_scores)
        self._boundary(axes, self.exhibit.optimum, colors=WRONG, linestyles="dashed")
        self._fill(axes, self.disagreement, WRONG)

    def difference(self, axes: Axes) -> None:
        error = self.shown - self.exhibit.optimum
        reach = np.nanmax(np.abs(error)) or 1.0
        levels = np.linspace(-reach, reach, 12) * 1.001
        filled = axes.contourf(*self.exhibit.axes, error.T, levels, cmap="PRGn")
        axes.figure.colorbar(filled, ticks=[-reach, 0, reach], format="%.2g")
        self.points(axes, *self.exhibit.X.T)

    def _regions(self, axes: Axes, values: Floats, *, margins: bool) -> None:
        if margins and np.isfinite(values).any():
            tints = ListedColormap(COLOURS[:2])
            scores = values.clip(-2, 2).T
            axes.contourf(*self.exhibit.axes, scores, [-3, 0, 3], cmap=tints, alpha=0.16)
            axes.contour(
                *self.exhibit.axes, scores, [-1, 1], colors=INK, linewidths=0.6, linestyles=":"
            )
        else:
            for index in range(self.class_count):
                self._fill(axes, self.classes(values) == index, COLOURS[index % 10], alpha=0.16)
        self._boundary(axes, values, colors=INK)
        self.points(axes, *self.exhibit.X.T)

    def _fill(self, axes: Axes, where: np.ndarray, colour: object, alpha: float = 0.3) -> None:
        axes.contourf(*self.exhibit.axes, where.T * 1.0, [0.5, 1.5], colors=[colour], alpha=alpha)

    def _boundary(self, axes: Axes, values: Floats, **look: Any) -> None:
        sides = [values] if self.is_binary else [(values == i) - 0.5 for i in np.unique(values)]
        for side in sides:
            if (side > 0).any() and (side < 0).any():
                axes.contour(*self.exhibit.axes, side.T, [0], linewidths=1.4, **look)


class _Line(_Drawing):
    def optimum(self, axes: Axes) -> None:
        self._curve(axes, self.exhibit.optimum)

    def target(self, axes: Axes) -> None:
        self._curve(axes, self.shown)
        x = self.exhibit.axes[0]
        axes.plot(x, self.exhibit.optimum, color=WRONG, linestyle="dashed", linewidth=1.4)
        band = axes.get_xaxis_transform()
        axes.fill_between(
            x, 0, 1, self.disagreement.tolist(), transform=band, color=WRONG, alpha=0.2, lw=0
        )

    def difference(self, axes: Axes) -> None:
        axes.axhline(0, color=INK, linewidth=0.6)
        axes.plot(self.exhibit.axes[0], self.shown - self.exhibit.optimum, color=WRONG)
        axes.margins(x=0)

    def _curve(self, axes: Axes, values: Floats) -> None:
        """Each point stands at the height of its label."""
        y = self.exhibit.y.astype(np.float64)
        axes.plot(self.exhibit.axes[0], values, color=INK, linewidth=1.4)
        self.points(axes, self.exhibit.X[:, 0], 2 * y - 1 if self.is_binary else y)
        if self.is_binary:
            axes.axhline(0, color=INK, linewidth=0.6)
        else:
            axes.set_yticks(range(self.class_count))
        axes.set_ylabel("score" if self.is_binary else "class")
        axes.margins(x=0)


class _Regression(_Drawing):
    """A fit to numbers, which has no classes and no boundary."""

    def __init__(self, exhibit: Exhibit, target: Floats) -> None:
        self.exhibit, self.shown, self.has_scores = exhibit, target, True
        # One scale for the optimum, the target and the rows.
        self.scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize()}
        self.scale["norm"].autoscale(np.append(exhibit.optimum, exhibit.y))

    def points(self, axes: Axes, across: Floats, up: Floats) -> None:
        axes.scatter(across, up, 30, self.exhibit.y, edgecolors="white", zorder=3, **self.scale)


class _Surface(_Regression, _Plane):
    def optimum(self, axes: Axes) -> None:
        self._heights(axes, self.exhibit.optimum)

    def target(self, axes: Axes) -> None:
        self._heights(axes, self.shown)

    def _heights(self, axes: Axes, values: Floats) -> None:
        norm = self.scale["norm"]
        levels = np.linspace(norm.vmin, norm.vmax + (norm.vmin == norm.vmax), 13)
        filled = axes.contourf(*self.exhibit.axes, values.T, levels, extend="both", **self.scale)
        axes.figure.colorbar(filled, format="%.3g")
        self.points(axes, *self.exhibit.X.T)


class _Curve(_Regression, _Line):
    def target(self, axes: Axes) -> None:
        self._curve(axes, self.shown)
        axes.plot(self.exhibit.axes[0], self.exhibit.optimum, color=WRONG, linestyle="dashed")

    def _curve(self, axes: Axes, values: Floats) -> None:
        axes.plot(self.exhibit.axes[0], values, color=INK, linewidth=1.4)
        self.points(axes, self.exhibit.X[:, 0], self.exhibit.y.astype(np.float64))
        axes.set_ylabel("prediction")
        axes.margins(x=0)
