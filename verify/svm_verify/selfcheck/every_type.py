"""Hold the exact estimators to the oracles, since the reference is a C-SVC only."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from svm_fixtures import ClosedForm
from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Finding, Status, within
from svm_verify.golden.vectors import Vector
from svm_verify.optimum import estimator
from svm_verify.oracles.qp import NotCertified
from svm_verify.oracles.textbook import solve_textbook
from svm_verify.selfcheck.problems import RANDOM_ROWS, CheckProblem, fitted_to
from svm_verify.tolerances.agreement import exact_allowance, primal_allowances

ESTIMATORS: dict[str, type] = {
    "c-svc": estimator.ExactSVC,
    "nu-svc": estimator.ExactNuSVC,
    "epsilon-svr": estimator.ExactSVR,
    "nu-svr": estimator.ExactNuSVR,
    "one-class": estimator.ExactOneClassSVM,
    "linear-svc": estimator.ExactLinearSVC,
    "linear-svr": estimator.ExactLinearSVR,
}
KERNELS: dict[str, dict[str, Any]] = {
    "rbf": {"kernel": "rbf", "gamma": 0.7},
    "poly": {"kernel": "poly", "gamma": 0.2, "degree": 2, "coef0": 1.5},
}
KERNEL_TYPES: dict[str, dict[str, Any]] = {
    "c-svc": {"C": 3.0},
    "nu-svc": {"nu": 0.67},
    "epsilon-svr": {"C": 2.0, "epsilon": 0.3},
    "nu-svr": {"C": 0.6, "nu": 0.37},
    "one-class": {"nu": 0.29},
}
BIASES: dict[str, dict[str, Any]] = {
    "penalised-bias": {"intercept_scaling": 0.5},
    "free-bias": {"intercept_scaling": np.inf},
    "no-bias": {"fit_intercept": False},
}
LINEAR_TYPES: list[tuple[str, dict[str, Any]]] = [
    ("linear-svc", {"C": 0.7, "loss": "hinge"}),
    ("linear-svc", {"C": 0.7, "loss": "squared_hinge"}),
    ("linear-svr", {"C": 0.7, "loss": "epsilon_insensitive", "epsilon": 0.3}),
    ("linear-svr", {"C": 0.7, "loss": "squared_epsilon_insensitive", "epsilon": 0.3}),
]


def examples(seed: int) -> Iterator[CheckProblem]:
    """Random problems of each type. Their weights are uneven, so that no bias is an interval."""
    rng = np.random.default_rng(seed)

    def drawn(name: str, type: str, settings: dict[str, Any]) -> CheckProblem:
        y = np.resize([-1.0, 1.0], RANDOM_ROWS)
        X = rng.normal(size=(len(y), 3)) + np.outer(y, [0.8, 0.4, 0]) + 1
        y += type.endswith("svr") * rng.normal(2, 0.5, len(y))
        return CheckProblem(f"{type}/{name}", X, y, settings, rng.uniform(0.5, 2, len(y)), type)

    for type, settings in KERNEL_TYPES.items():
        for name, kernel in KERNELS.items():
            yield drawn(name, type, settings | kernel)
    for type, settings in LINEAR_TYPES:
        for name, bias in BIASES.items():
            yield drawn(f"{settings['loss']}-{name}".replace("_", "-"), type, settings | bias)


def against_textbook(kind: type, example: CheckProblem) -> list[Finding]:
    X, y, weight, probes = example.X, example.y, example.sample_weight, example.probes
    assert weight is not None
    try:
        due = solve_textbook(example.type_name, X, y, weight, example.settings, probes)
    except NotCertified as error:
        return [Finding("cvxpy.certified", Status.INCONCLUSIVE, str(error))]
    fitted = example.fit(kind)
    W_limit, score_limit = primal_allowances(due.objective, due.margin, due.largest_kernel_value)
    return [
        _agreement("cvxpy.objective", "W", fitted.objective_, due.objective, W_limit),
        _agreement("cvxpy.scores", "a score", _scores(fitted, probes), due.scores, score_limit),
    ]


def against_closed_form(kind: type, form: ClosedForm) -> list[Finding]:
    fitted, X = kind(**form.settings).fit(form.X, form.y), np.array(form.X, float)
    due = {name: np.array(sympy.sympify(text), float) for name, text in form.optimum.items()}
    if hasattr(fitted, "dual_coef_"):
        coef = np.bincount(fitted.support_, fitted.dual_coef_[0], len(X))
    else:
        coef, due["coef"] = fitted.coef_, due["coef"] @ X
    own = {"objective": fitted.objective_, "bias": fitted.intercept_, "coef": coef}
    own["epsilon"] = getattr(fitted, "tube_", None)
    return [
        _agreement(f"sympy.{name}", name, own[name], value, exact_allowance(value))
        for name, value in due.items()
    ]


def against_golden(kind: type, vector: Vector) -> list[Finding]:
    fitted = fitted_to(kind, vector.task.to_task())
    scores, bias = _scores(fitted, np.array(vector.probes)), np.ravel(fitted.intercept_)[0]
    # The vector's own limit for W is meant for a solver at 1e-3.
    W = float(vector.optimum.objective)
    objective = _agreement("golden.objective", "W", fitted.objective_, W, exact_allowance(W))
    return [objective, vector.judge(scores, bias, W)[0]]


def _scores(fitted: Any, probes: Floats) -> Any:
    return getattr(fitted, "decision_function", fitted.predict)(probes)


def _agreement(check: str, what: str, own: Any, due: Any, limit: float) -> Finding:
    own, due = np.ravel(own), np.ravel(due)
    worst = np.argmax(np.abs(own - due))
    message = f"{what} is {own[worst]:.12g}; {check.split('.')[0]} gives {due[worst]:.12g}"
    return within(check, abs(own[worst] - due[worst]), limit, message)
