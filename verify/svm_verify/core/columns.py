"""One column of a model's scores: the rows that it is trained on, and its coefficients on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar

NO_POINT = -1


def row_bounds(C: Floats | float, weight: Floats) -> Floats:
    """Cᵢ: C times each row's weight. A row of weight 0 has Cᵢ = 0, even if C = ∞."""
    return np.where(weight > 0, C, 0.0) * weight


@dataclass(frozen=True, eq=False)
class Part:
    """What one column is trained on, before any setting such as C is applied."""

    # The task's whole table, and this column's rows in it.
    data: Rows
    rows: Indices
    kernel: Kernel
    # For each of those rows: ±1 or a regression's target, and its sample and class weight.
    y: Floats
    weight: Floats
    # The labels of the negative and the positive side. None is the rest; a regression has neither.
    labels: tuple[Any, ...]
    # Whether class weights were stated. If not, a model may show some.
    has_class_weights: bool

    def __str__(self) -> str:
        return self.name(str)

    def name(self, spell: Callable[[Any], str]) -> str:
        first, second = self.labels
        if first is None:
            return f"{spell(second)} against the rest"
        return f"{spell(first)} against {spell(second)}"

    def column(self, span: slice, labels: tuple[Any, ...]) -> "Part":
        """One of the parts that this holds end to end."""
        own = self.rows[span], self.kernel, self.y[span], self.weight[span]
        return Part(self.data, *own, labels, self.has_class_weights)

    def bounds(self, C: Floats | float) -> Floats:
        return row_bounds(C, self.weight)


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct support vectors, numbered: which one each vector is, and each row.

    Rows that are the same point to the model share its coefficients. Other rows have `NO_POINT`.
    """

    of_vector: Indices
    of_row: Indices

    def matches(self) -> tuple[Indices, Indices]:
        """The rows that have a point, and for each the first vector that is that point."""
        rows = np.flatnonzero(self.of_row != NO_POINT)
        return rows, np.unique(self.of_vector, return_index=True)[1][self.of_row[rows]]

    def unmatched(self) -> int:
        """How many vectors are left over when each takes a row of its own."""
        vectors = np.bincount(self.of_vector)
        rows = np.bincount(self.of_row[self.of_row != NO_POINT], minlength=len(vectors))
        return int(np.maximum(vectors - rows[: len(vectors)], 0).sum())


@dataclass(frozen=True, eq=False)
class Column:
    """A column's nonzero coefficients and its bias, with the `points` that tie them to its rows."""

    part: Part
    points: Points
    coef: Floats
    bias: float

    def measured(self, problem: Problem, bar: Bar) -> Certificate:
        """The certificate of these coefficients, as a solution of that problem on the same rows."""
        points = Points(self.points.of_vector, np.resize(self.points.of_row, len(problem.y)))
        fit = Fit(share_out(problem, points, self.coef), self.bias)
        return measure(problem, fit, single=bar.single)

    def least_C(self, sign: int, weight: Floats) -> float:
        """The smallest C whose boxes, C times each row's weight, hold one sign's coefficients."""
        points, amounts = self.points, sign * self.coef
        rows = points.of_row != NO_POINT
        count = max(points.of_row.max(), points.of_vector.max(initial=0)) + 1
        heaviest = np.zeros(count)
        np.maximum.at(heaviest, points.of_row[rows], weight[rows])
        held = (amounts > 0) & (heaviest[points.of_vector] > 0)
        if not held.any():
            return 0.0
        point, amounts = points.of_vector[held], amounts[held]
        # Duplicate rows of different weight leave open which of them a vector stands for.
        room = np.bincount(points.of_row[rows], weight[rows])[point]
        loads = amounts / heaviest[point]
        if np.ptp(weight[weight > 0]) > 0:
            loads = np.maximum(loads, np.bincount(point, amounts)[point] / room)
        return float(loads.max())


def share_out(problem: Problem, points: Points, coef: Floats) -> Floats:
    """Give each point's coefficients to its rows, in the way that comes closest to optimal.

    Any sharing gives the same scores. What no row has room for stays visible, outside the box.
    """
    rows = np.flatnonzero(points.of_row != NO_POINT)
    counts = np.bincount(points.of_row[rows]), np.bincount(points.of_vector)
    if all(count.max(initial=0) <= 1 for count in counts):  # Nothing is shared.
        beta = np.zeros(len(points.of_row))
        beta[rows] = np.bincount(points.of_vector, coef, len(counts[0]))[points.of_row[rows]]
        return beta
    rising = _fill(points, np.maximum(coef, 0), problem.hi, problem.y)
    falling = _fill(points, np.maximum(-coef, 0), -problem.lo, -problem.y)
    if problem.ridge is not None:
        rising = _level(points, rising, problem.hi, problem.y, problem.ridge)
        falling = _level(points, falling, -problem.lo, -problem.y, problem.ridge)
    return rising - falling


def _level(points: Points, filled: Floats, room: Floats, gain: Floats, ridge: Floats) -> Floats:
    """Under a squared loss, spread each point's sum so that its rows have equal gain − ridge·β."""
    rows = np.flatnonzero((points.of_row != NO_POINT) & np.isinf(room) & (ridge > 0))
    totals = np.bincount(points.of_row[rows], filled[rows])
    rows = rows[(np.bincount(points.of_row[rows]) > 1)[points.of_row[rows]]]
    while rows.size:
        point, give = points.of_row[rows], 1 / ridge[rows]
        share = give / np.bincount(point, give)[point]
        above_mean = gain[rows] - np.bincount(point, share * gain[rows])[point]
        due = share * totals[point] + give * above_mean
        filled[rows] = np.maximum(due, 0.0)
        if (due >= 0).all():
            break
        rows = rows[due >= 0]
    return filled


def _fill(points: Points, amounts: Floats, room: Floats, gain: Floats) -> Floats:
    """Fill each point's rows in turn, those that raise the objective most first."""
    rows = np.flatnonzero(points.of_row != NO_POINT)
    rows = rows[np.lexsort((-gain[rows], room[rows] <= 0, points.of_row[rows]))]
    point = points.of_row[rows]
    turn = np.arange(len(rows)) - np.searchsorted(point, point)
    left = np.bincount(points.of_vector, amounts, point.max(initial=0) + 1).astype(np.float64)
    # Adding k equal coefficients and taking them off again must leave each exactly at its bound.
    sharers = np.bincount(points.of_vector, minlength=len(left))
    dust = 2 * FLOAT64_UNIT * (sharers - 1) * np.nan_to_num(left, posinf=0)

    filled = np.zeros(len(room))
    for batch in np.split(rows[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))):
        own = points.of_row[batch]
        filled[batch] = np.where(left[own] + dust[own] >= room[batch], room[batch], left[own])
        left[own] -= filled[batch]
        left[own[np.abs(left[own]) <= dust[own]]] = 0
    filled[rows[turn == 0]] += left[point[turn == 0]]
    return filled
