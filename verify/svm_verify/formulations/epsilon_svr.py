"""Epsilon-SVR: each row stands twice, once for each edge of the tube, and Σβ = 0.

For a target t and weight w, its first β has y = t − ε and lies between 0 and C·w. Its second has
y = t + ε and lies between −C·w and 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from svm_verify.core.certificate import Certificate
from svm_verify.core.columns import Column, Part
from svm_verify.core.findings import Finding, Status
from svm_verify.core.formulation import ColumnDual, Formulation, Learns, Posed, Shown
from svm_verify.core.problem import Problem
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import RESIDUE_LADDER, RegressionBar, loosest_tube_edge


@dataclass(frozen=True)
class Regression(Formulation):
    """What the regressions share: scores in the target's units, with no margin of 1."""

    learns = Learns.NUMBERS

    def tolerance(self, bar: Bar, part: Part, optimum: Certificate) -> RegressionBar:
        return RegressionBar.around(bar, part.y[part.weight > 0], optimum.fit.bias)

    def in_tube(
        self, column: Column, C: float, epsilon: float | None, bar: Bar
    ) -> tuple[ColumnDual, "Tube"]:
        """The column's QP under this C and this ε, or the ε that suits it best."""
        flat = column.measured(regression(column.part, C, 0.0), bar)
        bar = self.tolerance(bar, column.part, flat)
        tube = _fitting_tube(flat, bar) if epsilon is None else Tube(epsilon, epsilon)
        problem = regression(column.part, C, tube.best)
        certificate = replace(flat, problem=problem, r=flat.r + problem.y - flat.problem.y)
        return ColumnDual(certificate, bar), tube


@dataclass(frozen=True)
class EpsilonSvr(Regression):
    name = "epsilon-SVR"
    defaults: ClassVar = {"C": 1.0, "epsilon": 0.1}

    C: float | None = None
    epsilon: float | None = None

    def problem(self, part: Part) -> Problem:
        assert self.C is not None
        assert self.epsilon is not None
        return regression(part, self.C, self.epsilon)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        [column] = columns
        C = self.C or least_C(column) or 1.0
        dual, tube = self.in_tube(column, C, self.epsilon, bar)
        epsilon = Shown(f"epsilon ≈ {tube.best:.3g}", {"epsilon": tube.best}, exact=True)
        checks = unless_edges_show(dual, "epsilon") if self.epsilon is None else []
        return Posed([dual], {"C": shown_C(dual, C), "epsilon": epsilon}, checks, scale_notes(dual))


def regression(part: Part, C: float, epsilon: float) -> Problem:
    room, zeros = part.bounds(C), np.zeros(len(part.y))
    y = np.concatenate([part.y - epsilon, part.y + epsilon])
    lo, hi = np.concatenate([zeros, -room]), np.concatenate([room, zeros])
    return Problem(part.data, y, lo, hi, part.kernel, rows=np.tile(part.rows, 2))


def least_C(column: Column) -> float:
    return max(column.least_C(sign, column.part.weight) for sign in (-1, 1))


def shown_C(dual: ColumnDual, C: float) -> Shown:
    return Shown.of("C", "=" if dual.held_back.any() else "≥", C)


class Tube(NamedTuple):
    """The half-width that suits a regression `best`, and the `least` that suits it as well."""

    best: float
    least: float


def _fitting_tube(flat: Certificate, bar: Bar) -> Tube:
    """The tube that a fit's errors allow, from its certificate at ε = 0.

    A row with a coefficient lies on that edge of the tube or beyond it. A row whose coefficient
    has not used all its room lies on that edge or inside. A coefficient near a bound may be free,
    or be at it but for residue, so no more are put at a bound than must be.
    """
    side = np.repeat([1.0, -1.0], len(flat.e) // 2)
    outward, amounts, room = side * flat.e, side * flat.fit.beta, flat.problem.C
    scale = np.minimum(room, amounts.max())
    for share in RESIDUE_LADDER:
        at_least = float(outward[amounts < room - share * scale].max(initial=0.0))
        at_most = float(outward[amounts > share * scale].min(initial=np.inf))
        best = max(0.0, (at_least + at_most) / 2 if np.isfinite(at_most) else at_least)
        if best - at_most <= bar.level(flat.S):
            break
    return Tube(best, min(at_least, best))


def unless_edges_show(dual: ColumnDual, setting: str) -> list[Finding]:
    """Withhold a pass if no vector is near one edge: an inferred ε could then hide a wrong bias."""
    problem, beta, e = dual.certificate.problem, dual.certificate.fit.beta, dual.certificate.e
    leeway = max(
        e[edge & (beta > problem.lo)].min(initial=np.inf)
        - e[edge & (beta < problem.hi)].max(initial=-np.inf)
        for edge in (problem.hi > 0, problem.lo < 0)
    )
    limit = loosest_tube_edge(dual.bar)
    if not leeway / 2 > limit:
        return []
    message = "no vector pins an edge of the tube, so a wrong bias could pass for another epsilon"
    cause = f"nothing is wrong as far as can be seen: give {setting} to settle it"
    return [Finding("dual.epsilon", Status.INCONCLUSIVE, message, leeway / 2, limit, cause=cause)]


def scale_notes(dual: ColumnDual) -> list[str]:
    bar = dual.bar
    assert isinstance(bar, RegressionBar)
    note = (
        f"The targets vary by only about {bar.spread:.2g}, so a pass needs a violation within "
        f"{bar.cap:.2g}, not tol = {bar.tol:g}. Scale them up, or train and certify with a "
        "smaller tol."
    )
    return [note] if bar.cap < bar.tol else []
