"""Linear SVMs as LIBLINEAR and the gradient solvers pose them. cᵢ is C times a row's weight.

    minimise  ½‖w‖² + ½(b/B)² + Σ cᵢ·lossᵢ

B is `intercept_scaling`: the bias is the weight of one more feature, which is B in every row, so
it is penalised and the dual has no equality. B = ∞ leaves the bias free, as in a C-SVC. A squared
loss takes the upper bound off each α, and adds 1/(2cᵢ) to the kernel's diagonal.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np

from svm_verify.core.columns import Column, Part
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import ColumnDual, Formulation, Learns, Posed
from svm_verify.core.problem import Problem
from svm_verify.formulations.c_svc import classification
from svm_verify.formulations.epsilon_svr import Regression, regression
from svm_verify.kernels.tiles import LARGEST_VALUE
from svm_verify.tolerances.bar import Bar

FREE = math.inf


@dataclass(frozen=True)
class Linear(Formulation):
    only_kernel = "linear"
    multiclass = "ovr"
    judged_by_objective = True

    C: float | None = None
    loss: str | None = None
    fit_intercept: bool | None = None
    intercept_scaling: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss not in (None, *self.losses):
            raise InputError(
                f"the loss of a {self} is {' or '.join(self.losses)}, not {self.loss!r}"
                + ": a logistic loss is not supported" * str(self.loss).startswith("log")
            )
        if self.fit_intercept not in (None, True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        B = self.intercept_scaling
        if B is not None and not (isinstance(B, Real) and B > 0):
            raise InputError(f"intercept_scaling must be positive (inf for a free bias), not {B!r}")
        if B is not None and LARGEST_VALUE < B < FREE:
            raise InputError(f"intercept_scaling {B:g} is too large: give inf for a free bias")

    @abstractmethod
    def plain_problem(self, part: Part) -> Problem:
        """The QP under the plain loss and a free bias."""

    def problem(self, part: Part) -> Problem:
        problem = self.plain_problem(part)
        if self.loss == self.losses[1]:
            problem = _with_squared_loss(problem)
        if not self.fit_intercept:
            return replace(problem, sums=())
        assert self.intercept_scaling is not None
        if self.intercept_scaling == FREE:
            return problem
        return replace(problem, sums=(), bias_scale=float(self.intercept_scaling) ** 2)

    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        if self.inferred:
            missing = " and ".join(self.inferred)
            raise InputError(f"the coefficients of a {self} do not show its {missing}: give that")
        duals = []
        for column in columns:
            fit = column.measured(self.problem(column.part), bar)
            duals.append(ColumnDual(fit, self.tolerance(bar, column.part, fit)))
        return Posed(duals)


@dataclass(frozen=True)
class LinearSvc(Linear):
    name = "linear-SVC"
    learns = Learns.CLASSES
    losses = ("hinge", "squared_hinge")
    defaults: ClassVar = {
        "C": 1.0,
        "loss": "squared_hinge",
        "fit_intercept": True,
        "intercept_scaling": 1.0,
    }

    def plain_problem(self, part: Part) -> Problem:
        assert self.C is not None
        return classification(part, self.C)


@dataclass(frozen=True)
class LinearSvr(Linear, Regression):
    name = "linear-SVR"
    losses = ("epsilon_insensitive", "squared_epsilon_insensitive")
    defaults: ClassVar = LinearSvc.defaults | {"loss": "epsilon_insensitive", "epsilon": 0.0}

    epsilon: float | None = None

    def plain_problem(self, part: Part) -> Problem:
        assert self.C is not None
        assert self.epsilon is not None
        return regression(part, self.C, self.epsilon)


def _with_squared_loss(problem: Problem) -> Problem:
    counts = problem.C > 0
    ridge = np.divide(0.5, problem.C, out=np.zeros(len(counts)), where=counts)
    lo, hi = np.where(problem.lo < 0, -np.inf, 0.0), np.where(problem.hi > 0, np.inf, 0.0)
    return replace(problem, lo=lo, hi=hi, ridge=ridge)


def refuse_other_problems(penalty: object = "l2", multi_class: object = "ovr") -> None:
    """Refuse, by name, what the same libraries offer and is not the problem above."""
    if penalty != "l2":
        named = {"l1": "the L1 penalty", "elasticnet": "the elastic-net penalty"}
        raise InputError(
            f"{named.get(str(penalty), f'penalty={penalty!r}')} is not supported: its w need not "
            'be unique. Only penalty="l2", which is ½‖w‖², can be solved and judged'
        )
    if multi_class == "crammer_singer":
        raise InputError(
            "Crammer-Singer's joint problem is not supported: only one-against-rest "
            '(multi_class="ovr") and one-against-one can be solved and judged'
        )
