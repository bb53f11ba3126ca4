"""C-SVC: y = ±1, each β between 0 and y·C·w, and Σβ = 0. w is a row's weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.columns import Column, Part
from svm_verify.core.formulation import ColumnDual, Formulation, Learns, Posed, Shown
from svm_verify.core.problem import Problem
from svm_verify.tolerances.bar import Bar, rounding


@dataclass(frozen=True)
class CSvc(Formulation):
    name = "C-SVC"
    learns = Learns.CLASSES
    defaults: ClassVar = {"C": 1.0}
    poses_row_by_row = True

    C: float | None = None

    def problem(self, part: Part) -> Problem:
        assert self.C is not None
        return classification(part, self.C)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        labels = [label for column in columns for label in column.part.labels]
        C = dict.fromkeys(labels, self.C) if self.C else _least_C_by_class(columns)
        duals, held = [], set()
        for column in columns:
            part = column.part
            negative, positive = part.labels
            problem = classification(part, np.where(part.y > 0, C[positive], C[negative]))
            duals.append(ColumnDual(column.measured(problem, bar), bar))
            held |= {part.labels[side > 0] for side in set(part.y[duals[-1].held_back].tolist())}
        return Posed(duals, {"C": _shown(C, held, bar)})


def classification(part: Part, C: Floats | float) -> Problem:
    return Problem.classification(part.data, part.y, part.bounds(C), part.kernel, part.rows)


def least_C_by_side(column: Column) -> list[float]:
    """The smallest C that holds the coefficients of the negative class, and of the positive."""
    part = column.part
    return [column.least_C(sign, part.weight * (part.y == sign)) for sign in (-1, 1)]


def _least_C_by_class(columns: Sequence[Column]) -> dict[Any, float]:
    """Infer C for each class.

    Each class gets its own C, since it may have been weighted, unless its weight is stated.
    """
    least: dict[Any, float] = {}
    for column in columns:
        for label, C in zip(column.part.labels, least_C_by_side(column), strict=True):
            least[label] = max(C, least.get(label, 0.0))
    # An empty box would make any model optimal, an untrained one too.
    largest, shared = max(least.values()) or 1.0, columns[0].part.has_class_weights
    return {label: largest if shared or C == 0 else C for label, C in least.items()}


def _shown(C: dict[Any, float], held: set[Any], bar: Bar) -> Shown:
    """What the model shows of C.

    A class's C is known exactly if it has `held` a coefficient back, and else from below.
    """
    largest = float(max(C.values()))
    if all(largest - C[label] <= rounding(bar.u, C[label]) for label in held):
        return Shown.of("C", "=" if held else "≥", largest)
    words = (
        f"C {'=' if label in held else '≥'} {C[label]:.6g} for "
        + ("the rest" if label is None else f"class {label}")
        for label in sorted(C, key=str)
    )
    by_class = {str(label): own for label, own in C.items()}
    return Shown(", ".join(words), {"C_by_class": by_class}, exact=False)
