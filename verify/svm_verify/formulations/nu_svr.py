"""nu-SVR: an epsilon-SVR whose ε is whatever makes Σ|β| = ν·C·Σw. w is a row's weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from svm_verify.core.columns import Column, Part
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, graded, within
from svm_verify.core.formulation import ColumnDual, Posed, Shown
from svm_verify.core.problem import Problem
from svm_verify.formulations import epsilon_svr
from svm_verify.formulations.epsilon_svr import Regression, Tube
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import nu_sum_limit, shows_its_bound


@dataclass(frozen=True)
class NuSvr(Regression):
    name = "nu-SVR"
    defaults: ClassVar = {"C": 1.0, "nu": 0.5}

    C: float | None = None
    nu: float | None = None

    def problem(self, part: Part) -> Problem:
        assert self.C is not None
        assert self.nu is not None
        if np.isinf(self.C):
            raise InputError("a nu-SVR needs a finite C, since nu is a share of it")
        sums = (0.0, self.nu * self.C * float(part.weight.sum()))
        side = np.repeat([1.0, -1.0], len(part.y))
        return replace(epsilon_svr.regression(part, self.C, 0.0), sums=sums, side=side)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        [column] = columns
        total, weight = float(np.abs(column.coef).sum()), float(column.part.weight.sum())
        implied = total / (self.nu * weight) if self.nu else 0.0
        C = self.C or max(epsilon_svr.least_C(column), implied) or 1.0
        dual, tube = self.in_tube(column, C, None, bar)
        checks = []
        if self.nu is not None:
            checks = [_judge_sum(dual, tube, total, self.nu, C * weight)]
        elif not (self.C or shows_its_bound(column.coef)):
            checks = epsilon_svr.unless_edges_show(dual, "nu")
        nu = self.nu or total / (C * weight)
        shown = {
            "C": epsilon_svr.shown_C(dual, C),
            "nu": Shown.of("nu", "=" if dual.held_back.any() else "≤", nu),
        }
        return Posed([dual], shown, checks, epsilon_svr.scale_notes(dual))


def _judge_sum(dual: ColumnDual, tube: Tube, total: float, nu: float, room: float) -> Finding:
    """Check the sum that ν requires.

    Σ|β| = ν·C·Σw, or less if the tube may have closed: a row's two α then cancel in β.
    """
    S, excess = dual.certificate.S, total - nu * room
    limit = nu_sum_limit(dual.bar.u, dual.certificate.B, nu * room)
    message = f"sum|alpha| is {total:.6g}; nu = {nu:g} requires {nu * room:.6g}"
    strict, lenient = (
        within("dual.nu", max(excess, 0.0) if tube.least <= level else abs(excess), limit, message)
        for level in (dual.bar.passing_level(S), dual.bar.level(S))
    )
    return graded(strict, lenient, "less is right if the tube has closed, which tol cannot tell")
