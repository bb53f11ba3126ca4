"""One-class: no linear term, each β between 0 and its row's weight w, and Σβ = ν·Σw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from svm_verify.core.columns import Column, Part
from svm_verify.core.formulation import ColumnDual, Formulation, Learns, Posed, Shown
from svm_verify.core.problem import Problem
from svm_verify.tolerances.bar import Bar


@dataclass(frozen=True)
class OneClass(Formulation):
    name = "one-class"
    learns = Learns.NOTHING
    defaults: ClassVar = {"nu": 0.5}

    nu: float | None = None

    def problem(self, part: Part) -> Problem:
        assert self.nu is not None
        return _problem(part, self.nu)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        [column] = columns
        nu = self.nu or float(column.coef.sum() / column.part.weight.sum()) or 1.0
        dual = ColumnDual(column.measured(_problem(column.part, nu), bar), bar)
        return Posed([dual], {"nu": Shown.of("nu", "=", nu)})


def _problem(part: Part, nu: float) -> Problem:
    zeros, total = np.zeros(len(part.y)), nu * float(part.weight.sum())
    return Problem(part.data, zeros, zeros, part.weight, part.kernel, (total,))
