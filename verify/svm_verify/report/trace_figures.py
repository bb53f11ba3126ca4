"""A trace's pictures: each step, the climb of W, and how a kernel bends the boundary."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svm_verify.article.example import Example
from svm_verify.article.goal import Goal, goal_of
from svm_verify.article.tracing import Step, Trace
from svm_verify.report.palette import COLOURS, GOOD, INK
from svm_verify.report.pictures import write_png
from svm_verify.report.scene import Scene
from svm_verify.report.trace import equals, shown

MOST_PANELS, COLUMNS = 24, 4


def write_figures(trace: Trace, goal: Goal | str, folder: Path) -> list[Path]:
    """Write each picture that the data allows, and return their paths."""
    written = []
    with rc_context({"xtick.labelsize": 8, "ytick.labelsize": 8, "axes.titlesize": 11}):
        for name, figure in _figures(trace, goal if isinstance(goal, Goal) else None):
            written.append(folder / f"{name}.png")
            write_png(figure, written[-1])
    return written


def _figures(trace: Trace, goal: Goal | None) -> Iterator[tuple[str, Figure]]:
    example = trace.example
    yield "climb", climb_figure(trace, goal)
    if not (example.can_be_drawn and trace.steps):
        return
    yield "steps", steps_figure(trace, goal)
    if example.X.shape[1] == 1:
        yield "lift", lift_figure(example)
    if example.kernel == "rbf":
        yield "hills", hills_figure(trace)


def climb_figure(trace: Trace, goal: Goal | None) -> Figure:
    figure = Figure(figsize=(9 if goal else 4.8, 3.4), layout="constrained")
    height, *rest = figure.subplots(1, 2 if goal else 1, squeeze=False)[0]
    objectives = [0, *(step.objective for step in trace.steps)]
    look = {"marker": "o" if len(objectives) <= 40 else "", "markersize": 4}
    height.plot(objectives, color=COLOURS[0], label="W", **look)
    height.set(title="W after each step", ylabel="W")
    if goal:
        label = f"the optimum, {shown(goal.objective)}"
        height.axhline(float(goal.objective), color=GOOD, linestyle="--", label=label)
        gaps = [np.inf, *(step.gap for step in trace.steps)]
        missing = [goal.objective - W for W in objectives]
        for values, colour, label in [(gaps, 1, "duality gap"), (missing, 0, "optimum − W")]:
            floats = np.array(values, dtype=np.float64)
            on_log_scale = np.where((floats > 0) & (floats < np.inf), floats, np.nan)
            rest[0].semilogy(on_log_scale, color=COLOURS[colour], label=label, **look)
        rest[0].set(title="What is still missing", xlim=height.get_xlim())
        if missing[-1] <= 0:
            rest[0].axvline(len(trace.steps), color=GOOD, linestyle="--", label="optimum reached")
    for axes in (height, *rest):
        axes.set_xlabel("step")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.25)
        axes.legend()
    return figure


def steps_figure(trace: Trace, goal: Goal | None) -> Figure:
    """A panel for each step, and one for the optimum unless the trace reached it."""
    goal = goal if trace.breaches else None
    scene, steps = Scene(trace.example), _chosen(trace.steps, MOST_PANELS - bool(goal))
    count = len(steps) + bool(goal)
    columns = min(count, 3 if count in (5, 6, 9) else COLUMNS)
    rows = -(-count // columns)
    figure = Figure(
        figsize=(max(3 * columns, 6), scene.height(2.85) * rows + 0.6), layout="constrained"
    )
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes, step in zip(panels, steps, strict=False):
        scene.draw(axes, step.alpha, step.bias)
        scene.join(axes, step.pair)
        axes.set_title(f"Step {step.step}: W {equals(step.objective)}")
    if goal:
        scene.mark(panels[-2], list(trace.breaches))
        scene.draw(panels[-1], goal.alpha, goal.bias, colour=GOOD)
        panels[-1].set_title(f"Optimum: W {equals(goal.objective)}", color=GOOD)
    _legend(figure, rows=1 if columns > 2 else 2)
    return figure


def _chosen(steps: list[Step], room: int) -> list[Step]:
    """The steps to draw. Too many are thinned out towards the end, where little changes."""
    if len(steps) <= room:
        return steps
    skipped = (len(steps) - room) * np.linspace(0, 1, room) ** 6
    return [steps[index] for index in np.arange(room) + skipped.astype(int)]


def lift_figure(example: Example) -> Figure:
    """One feature x, and the widest straight margin between the points (x, x²)."""
    x = example.problem.X[:, 0]
    lifted = Example(example.row_names, np.column_stack([x, x * x]), example.y)
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    line, plane = figure.subplots(1, 2)
    flat, scene = Scene(replace(lifted, X=np.column_stack([x, 0 * x]))), Scene(lifted)
    across = scene.ticks[0]
    line.axhline(0, color=INK, linewidth=0.8)
    line.set(title="The rows on their line", xlabel="x", yticks=[], xlim=across[[0, -1]])
    flat.points(line)
    if isinstance(best := goal_of(lifted), Goal):
        scene.draw(plane, best.alpha, best.bias)
        w1, w2 = (best.alpha * example.y) @ lifted.X
        flat.stripes(line, w1 * across + w2 * across**2 + best.bias)
        title = "On the parabola, a line separates them"
    else:
        scene.points(plane)
        title = "On the parabola, no line was found"
    plane.plot(across, across**2, color="grey", linewidth=0.9, label="x²")
    plane.set(title=title, xlabel="x", ylabel="x²", aspect="auto")
    plane.set(xlim=across[[0, -1]], ylim=scene.ticks[1][[0, -1]])
    _legend(figure)
    return figure


def hills_figure(trace: Trace) -> Figure:
    """Each support vector raises a hill or digs a pit, and f is their sum plus b."""
    scene = Scene(trace.example)
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    if scene.is_line:
        parts = figure.add_subplot(1, 2, 1, xlabel="x")
        for row in np.flatnonzero(beta := trace.end.beta):
            term, colour = beta[row] * scene.K[:, row], COLOURS[int(beta[row] > 0)]
            parts.plot(scene.ticks[0], term, color=colour, linewidth=1.2)
            parts.fill_between(scene.ticks[0], term, color=colour, alpha=0.12)
        parts.margins(x=0)
        parts.set_title("A hill or a pit α·y·K at each support vector")
    else:
        surface = figure.add_subplot(1, 2, 1, projection="3d")
        scene.relief(surface, trace.alpha, trace.bias)
        surface.set_title("f: hills at class +1, pits at class −1")
    whole = figure.add_subplot(1, 2, 2, title="Their sum plus b is 0 on the boundary")
    scene.draw(whole, trace.alpha, trace.bias)
    _legend(figure)
    return figure


def _legend(figure: Figure, rows: int = 1) -> None:
    """Add a legend with one entry for each label, however many panels use it."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        handles.values(),
        handles,
        loc="outside lower center",
        ncols=-(-len(handles) // rows),
        frameon=False,
        fontsize=9,
        handletextpad=0.4,
        columnspacing=1.2,
    )
