"""Each type's primal as textbooks state it, solved by CVXPY.

Nothing here comes from `formulations/` or `kernels/`, so that it checks how a problem is posed as
well as how it is solved. f(x) = w·φ(x) + b, where φ is a square root of the Gram matrix, and s is
the rows' weights.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import multiply
from cvxpy.atoms.elementwise.abs import abs as absolute
from cvxpy.atoms.elementwise.pos import pos
from cvxpy.atoms.sum_squares import sum_squares
from sklearn.metrics.pairwise import pairwise_kernels

from svm_verify.core.arrays import Floats
from svm_verify.oracles.qp import NotCertified
from svm_verify.tolerances.agreement import PRIMAL_GAP


class Textbook(NamedTuple):
    """The optimum as scikit-learn scales it, and the figures that say how accurate it is."""

    scores: Floats
    objective: float
    # Before it was divided by this margin, which is 1 for all but a nu-SVC.
    margin: float
    largest_kernel_value: float


@dataclass(frozen=True)
class _Terms:
    """What a type's cost is made of. `t` is a nu type's own unknown: its margin, or its ε."""

    f: Any
    b: Any
    y: Any
    s: Floats
    settings: Mapping[str, Any]
    t: Any = field(default_factory=cp.Variable)

    def loss(self, shortfall: Any) -> Any:
        is_squared = self.settings.get("loss", "").startswith("squared")
        return self.s @ (pos(shortfall) ** 2 if is_squared else pos(shortfall))

    def hinge(self, margin: Any) -> Any:
        return self.loss(margin - multiply(self.y, self.f))

    def outside(self, epsilon: Any) -> Any:
        return self.loss(absolute(self.y - self.f) - epsilon)

    @property
    def C(self) -> Any:
        return self.settings["C"]

    @property
    def nu_n(self) -> Any:
        return self.settings["nu"] * self.s.sum()

    @property
    def bias_cost(self) -> Any:
        return (self.b / self.settings.get("intercept_scaling", 1.0)) ** 2 / 2


# What each type adds to ½‖w‖².
COSTS: dict[str, Callable[[_Terms], Any]] = {
    "c-svc": lambda p: p.C * p.hinge(1),
    "nu-svc": lambda p: p.hinge(p.t) - p.nu_n * p.t,
    "epsilon-svr": lambda p: p.C * p.outside(p.settings["epsilon"]),
    "nu-svr": lambda p: p.C * (p.outside(p.t) + p.nu_n * p.t),
    "one-class": lambda p: p.loss(-p.f) + p.nu_n * p.b,
    "linear-svc": lambda p: p.C * p.hinge(1) + p.bias_cost,
    "linear-svr": lambda p: p.C * p.outside(p.settings["epsilon"]) + p.bias_cost,
}


def solve_textbook(
    type_name: str, X: Floats, y: Any, weight: Floats, settings: Mapping[str, Any], probes: Floats
) -> Textbook:
    """Solve for labels ±1 or for targets. The kernel's settings must be numbers."""
    rows, at_probes = _features(X, probes, settings)
    w = cp.Variable(rows.shape[1])
    b = cp.Variable() if settings.get("fit_intercept", True) else cp.Constant(0.0)
    terms = _Terms(rows @ w + b, b, y, weight, settings)
    program = cp.Problem(cp.Minimize(sum_squares(w) / 2 + COSTS[type_name](terms)))
    request = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], PRIMAL_GAP)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        program.solve(cp.CLARABEL, **request)
    if program.status != cp.OPTIMAL:
        raise NotCertified(f"Clarabel did not reach the optimum: it reports {program.status}")
    objective, margin = float(np.asarray(program.value)), 1.0
    if type_name == "nu-svc":  # Divided by its margin, it is a C-SVC with C = 1/margin.
        margin = float(terms.t.value)
        objective = terms.nu_n / margin + objective / margin**2
    largest = float((np.vstack([rows, at_probes]) ** 2).sum(axis=1).max())
    scores = at_probes @ np.asarray(w.value) + np.asarray(b.value)
    return Textbook(scores / margin, objective, margin, largest)


def _features(X: Floats, probes: Floats, settings: Mapping[str, Any]) -> list[Floats]:
    """φ at the rows and at the probes, within the span of the rows, where w lies."""
    both, kernel = np.vstack([X, probes]), settings.get("kernel", "linear")
    if kernel != "linear":
        K = pairwise_kernels(both, X, metric=kernel, filter_params=True, **settings)
        values, directions = np.linalg.eigh(K[: len(X)])
        kept = values > len(X) * np.spacing(values[-1])
        both = K @ directions[:, kept] / np.sqrt(values[kept])
    return np.split(both, [len(X)])
