"""nu-SVC: each α between 0 and w, with Σα = ν·Σw, and the answer divided by its margin.

A trained model is therefore a C-SVC with C = Σ|β| / (ν·Σw), which differs from column to column.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from svm_verify.core.certificate import Certificate
from svm_verify.core.columns import Column, Part
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, because
from svm_verify.core.formulation import ColumnDual, Formulation, Learns, Posed, Shown
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.problem import Problem
from svm_verify.formulations.c_svc import classification, least_C_by_side
from svm_verify.tolerances.bar import Bar, rounding
from svm_verify.tolerances.stopping import LOOSEST_TOL
from svm_verify.tolerances.stored import RescaledBar, shows_its_bound

NO_MARGIN = Cause(Mistake.NU, "nu is too small to leave a margin on this data: raise it")
UNKNOWN_NU = Cause(
    Mistake.NU,
    "no coefficient is at its bound, so the model does not show its nu, and a small enough nu "
    "would excuse this violation: give the nu that it was trained with",
)


@dataclass(frozen=True)
class NuSvc(Formulation):
    name = "nu-SVC"
    learns = Learns.CLASSES
    defaults: ClassVar = {"nu": 0.5}

    nu: float | None = None

    def problem(self, part: Part) -> Problem:
        assert self.nu is not None
        total = float(part.weight.sum())
        largest = 2 * min(part.weight[part.y == side].sum() for side in (-1, 1)) / total
        if self.nu > largest:
            raise InputError(
                f"nu = {self.nu:g} is infeasible for {part}: it can be at most {largest:.4g}, "
                "twice the smaller class's share of the rows"
            )
        sums = (0.0, self.nu * total)
        return replace(classification(part, 1.0), sums=sums, side=part.y, per_margin=True)

    def tolerance(self, bar: Bar, part: Part, optimum: Certificate) -> Bar:
        C = float(optimum.problem.C.sum() / part.weight.sum())
        return RescaledBar(**vars(bar), C=C, spread=np.inf)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        if any(_is_upside_down(column, bar) for column in columns):
            message = "every coefficient has the wrong sign: it was divided by a negative margin"
            return Posed([], {}, [because(Finding("dual.margin", Status.FAIL, message), NO_MARGIN)])
        least = np.array([max(least_C_by_side(column)) or 1.0 for column in columns])
        nu_times_C = np.array([np.abs(c.coef).sum() / c.part.weight.sum() for c in columns])
        # A column with no coefficient at its bound has a larger C than it shows, and a smaller ν.
        nu = self.nu or float((nu_times_C / least).min()) or 1.0
        implied = nu_times_C / nu
        agrees = (implied == 0) | (np.abs(implied - least) <= rounding(bar.u, least))
        C = np.where(agrees, least, implied)
        duals = [_rescaled(column, own, bar) for column, own in zip(columns, C, strict=True)]
        sign = "=" if any(dual.held_back.any() for dual in duals) else "≤"
        shown = {"nu": Shown.of("nu", sign, nu)}
        is_hidden = self.nu is None and nu_times_C.any() and not _shows_nu(columns)
        return Posed(duals, shown, [], _notes(C.max()), UNKNOWN_NU if is_hidden else None)


def _shows_nu(columns: Sequence[Column]) -> bool:
    return any(shows_its_bound(column.coef) for column in columns)


def _rescaled(column: Column, C: float, bar: Bar) -> ColumnDual:
    certificate = column.measured(classification(column.part, C), bar)
    low, high = certificate.bias_interval
    return ColumnDual(certificate, RescaledBar(**vars(bar), C=float(C), spread=low - high))


def _is_upside_down(column: Column, bar: Bar) -> bool:
    """Whether every vector pulls against its label, and swapping the classes does not mend it."""
    y, points, coef = column.part.y, column.points, column.coef
    against = [np.isin(points.of_vector[s * coef < 0], points.of_row[y == s]) for s in (-1, 1)]
    if not coef.any() or not np.concatenate(against).all():
        return False
    problem = classification(column.part, float(np.abs(coef).max()))
    swapped = replace(column, coef=-coef, bias=-column.bias)
    return all(own.measured(problem, bar).violation > LOOSEST_TOL for own in (column, swapped))


def _notes(rescaling: float) -> list[str]:
    note = (
        "A nu-SVC is divided by its margin after training, which here multiplies its solver's "
        f"error by up to {rescaling:.3g}. A larger nu, or a smaller tol in training, lowers that."
    )
    return [note] if rescaling > 2 else []
