"""An example of one or two features, and any model of it, drawn on given axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from matplotlib.patheffects import withStroke

from svm_reference.smo import Array, Number
from svm_verify.article.example import Example
from svm_verify.core.arrays import Floats
from svm_verify.report.palette import COLOURS, INK, MARKERS, WRONG

NAMES: dict[str, Any] = {"fontsize": 8, "path_effects": [withStroke(linewidth=2, foreground="w")]}
TICKS = 90
MOST_NAMED = 12
TALLEST = 2.5
# Beyond this ratio of the features' ranges, equal scales would leave a thin strip.
MOST_UNEVEN = 3


class Scene:
    """Draws an example's rows, and models of it, on one grid that all panels share.

    With one feature, the height is the score f, and each row stands at the height of its label.
    """

    def __init__(self, example: Example) -> None:
        problem = example.problem
        self.example, self.y, self.is_line = example, problem.y, problem.X.shape[1] == 1
        self.places = np.column_stack([problem.X, self.y]) if self.is_line else problem.X
        spans = np.ptp(problem.X, axis=0)
        self.is_even = not self.is_line and spans.max() <= MOST_UNEVEN * spans.min()
        paddings = 0.22 * np.where(spans > 0, spans.max() if self.is_even else spans, 1.0)
        if example.kernel == "rbf" and example.gamma:
            # Room for the foot of the outermost hill.
            paddings = np.clip(1.5 / np.sqrt(example.gamma), paddings, 3 * paddings)
        ends = zip(problem.X.min(axis=0) - paddings, problem.X.max(axis=0) + paddings, strict=True)
        self.ticks = [np.linspace(*pair, TICKS * (5 if self.is_line else 1)) for pair in ends]
        self.mesh = np.meshgrid(*self.ticks)
        grid = np.column_stack([coordinate.ravel() for coordinate in self.mesh])
        self.K = problem.kernel.matrix(grid, problem.X)
        self.size = min(36, 2000 / len(self.y))

    def height(self, width: float) -> float:
        """The height that suits a panel of this width."""
        return width * (np.ptp(self.ticks[1]) / np.ptp(self.ticks[0]) if self.is_even else 0.85)

    def scores(self, alpha: Array, bias: Number) -> Floats:
        sums = self.K @ (alpha.astype(np.float64) * self.y)
        return sums.reshape(self.mesh[0].shape) + float(bias)

    def draw(self, axes: Axes, alpha: Array, bias: Number, colour: str = INK) -> None:
        """The boundary, the margins and the support vectors."""
        f = self.scores(alpha, bias)
        margins: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "--"}
        if self.is_line:
            axes.plot(self.ticks[0], f, color=colour, label="f")
            axes.axhline(0, color="grey", linewidth=0.6)
            axes.axhline(1, label="margins", **margins)
            axes.axhline(-1, **margins)
            self.stripes(axes, f)
        else:
            _tint(axes, self.ticks[0], self.ticks[1], f)
            axes.contour(*self.mesh, f, [0], colors=colour, linewidths=1.6, zorder=5)
            axes.plot([], color=INK, linewidth=1.6, label="boundary")
            axes.contour(*self.mesh, f, [-1, 1], colors=colour, linewidths=0.9, linestyles="--")
            axes.plot([], label="margins", **margins)
            axes.set_aspect("equal" if self.is_even else "auto")
        self.points(axes)
        self._rings(axes, alpha > 0, INK, 1, "support vector")
        axes.locator_params(nbins=6)

    def stripes(self, axes: Axes, f: Floats) -> None:
        """Tint the stretches of the first feature by the sign of f."""
        _tint(axes, self.ticks[0], [-TALLEST, TALLEST], [f, f])
        axes.set(xlim=self.ticks[0][[0, -1]], ylim=(-TALLEST, TALLEST))

    def relief(self, axes: Any, alpha: Array, bias: Number) -> None:
        """f as a surface, on three-dimensional axes."""
        f = self.scores(alpha, bias)
        reach = np.abs(f).max() or 1.0
        tints = LinearSegmentedColormap.from_list("", [COLOURS[0], "#f4f4f4", COLOURS[1]])
        look = {"edgecolor": (0, 0, 0, 0.15), "linewidth": 0.2, "rcount": 45, "ccount": 45}
        axes.plot_surface(*self.mesh, f, cmap=tints, norm=TwoSlopeNorm(0, -reach, reach), **look)
        axes.view_init(elev=16, azim=-75)
        axes.set_box_aspect((4, 4, 3), zoom=1.12)
        axes.locator_params(nbins=4)

    def points(self, axes: Axes) -> None:
        for side, label in enumerate(["class −1", "class +1"]):
            across, up = self.places[(self.y > 0) == side].T
            look = {"marker": MARKERS[side], "color": COLOURS[side], "linewidths": 0, "zorder": 3}
            axes.scatter(across, up, self.size, label=label, **look)
        if len(self.y) <= MOST_NAMED:
            for name, place in zip(self.example.row_names, self.places, strict=True):
                axes.annotate(name, place, (8, 6), textcoords="offset points", **NAMES)

    def join(self, axes: Axes, pair: tuple[int, int]) -> None:
        ends = self.places[list(pair)].T
        axes.plot(*ends, color=COLOURS[4], linewidth=3, alpha=0.55, label="pair moved")

    def mark(self, axes: Axes, rows: list[int]) -> None:
        self._rings(axes, rows, WRONG, 2, "breaks KKT")

    def _rings(self, axes: Axes, rows: Any, colour: str, weight: float, label: str) -> None:
        across, up = self.places[rows].T
        look: dict[str, Any] = {"facecolors": "none", "edgecolors": colour, "zorder": 4}
        width = 0.16 * weight * np.sqrt(self.size)
        axes.scatter(across, up, 4.5 * self.size, linewidths=width, label=label, **look)


def _tint(axes: Axes, across: Any, up: Any, f: Any) -> None:
    axes.contourf(across, up, f, [-np.inf, 0, np.inf], colors=COLOURS[:2], alpha=0.13)
