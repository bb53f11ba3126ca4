"""A `Problem` of each type, posed from LIBSVM's and LIBLINEAR's own statements of them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import dense
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.solution import is_certified
from svm_verify.tolerances.optimum import certified_limit

KERNELS = [Kernel("linear"), Kernel("rbf", 0.4), Kernel("poly", 0.5, 2, 1.0)]


def c_svc(X, t, C, kernel):
    return Problem.classification(X, np.where(t > 0, 1.0, -1.0), C, kernel)


def nu_svc(X, t, C, kernel, nu=0.5):
    plain = c_svc(X, t, C, kernel)
    return replace(plain, sums=(0.0, nu * C.sum()), side=plain.y, per_margin=True)


def svr(X, t, C, kernel, epsilon=0.1):
    y, rows, none = np.r_[t - epsilon, t + epsilon], np.tile(np.arange(len(t)), 2), np.zeros(len(t))
    return Problem(X, y, np.r_[none, -C], np.r_[C, none], kernel, rows=rows)


def nu_svr(X, t, C, kernel, nu=0.5):
    side = np.repeat([1.0, -1.0], len(t))
    return replace(svr(X, t, C, kernel, 0.0), sums=(0.0, nu * C.sum()), side=side)


def one_class(X, t, C, kernel, nu=0.3):
    return Problem(X, np.zeros(len(t)), np.zeros(len(t)), C, kernel, (nu * C.sum(),))


def penalised(problem, bias_scale=1.0):
    return replace(problem, sums=(), bias_scale=bias_scale)


def squared(problem):
    lo, hi = np.where(problem.lo < 0, -np.inf, 0.0), np.where(problem.hi > 0, np.inf, 0.0)
    return replace(problem, lo=lo, hi=hi, ridge=0.5 / np.where(problem.C > 0, problem.C, 1.0))


TYPES = {
    "c-svc": c_svc,
    "nu-svc": nu_svc,
    "svr": svr,
    "nu-svr": nu_svr,
    "one-class": one_class,
    "penalised": lambda *given: penalised(c_svc(*given)),
    "no-bias": lambda *given: penalised(c_svc(*given), 0.0),
    "squared": lambda *given: squared(c_svc(*given)),
    "squared-penalised": lambda *given: penalised(squared(c_svc(*given)), 4.0),
    "svr-penalised": lambda *given: penalised(svr(*given, epsilon=0.0)),
    "svr-squared": lambda *given: penalised(squared(svr(*given))),
}


def random_problem(kind, rng, most_rows, kernels=KERNELS, fewest_rows=4):
    """Whole-number data has duplicates and ties. Some have weights, zero too, or sparse rows."""
    count, width = int(rng.integers(fewest_rows, most_rows)), rng.integers(1, 5)
    sign = np.resize([-1.0, 1.0], count)
    X = rng.normal(size=(count, width)) + sign[:, None] * rng.uniform(0.3, 1.5)
    t = sign * rng.uniform(0.1, 2, count)
    if rng.random() < 0.3:
        X, t = X.round(), sign * np.ceil(abs(t))
    C = 10 ** rng.uniform(-2, 2) * rng.choice([1, 1, 1, 0.5, 0], count) ** (rng.random() < 0.3)
    C[:4] = C.max()
    kernel = kernels[rng.integers(len(kernels))]
    return TYPES[kind](sparse.csr_array(X) if rng.random() < 0.15 else X, t, C, kernel)


def gram_matrix(kernel, X):
    X = dense(X).astype(np.longdouble)
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * ((X[:, None] - X) ** 2).sum(axis=2))
    inner = kernel.gamma * (X @ X.T) + kernel.coef0
    return {"linear": X @ X.T, "poly": inner**kernel.degree, "sigmoid": np.tanh(inner)}[kernel.name]


def assert_optimal(certificate, note=None):
    """Check the KKT conditions in extended precision, with none of the certificate's code."""
    assert is_certified(certificate), (note, certificate.violation)
    problem, fit, limit = (
        certificate.problem,
        certificate.fit,
        certified_limit(certificate.magnitude),
    )
    beta, side = fit.beta.astype(np.longdouble), 0 if problem.side is None else problem.side
    assert ((problem.lo <= beta) & (beta <= problem.hi)).all(), note
    for weights, due in zip((1, side), problem.sums, strict=False):
        assert abs((weights * beta).sum() - due) <= 1e-14 * np.abs(beta).sum(), note
    if not problem.sums:
        assert abs(fit.bias - problem.bias_scale * beta.sum()) <= limit, note
    if problem.kernel.name == "linear":
        X = problem.X.astype(np.longdouble)
        sums = X @ (X.T @ beta)
    else:
        sums = gram_matrix(problem.kernel, problem.X) @ beta
    e = problem.y - sums - fit.bias - side * fit.tube
    e -= 0 if problem.ridge is None else problem.ridge * beta
    assert (e[beta < problem.hi] <= limit).all(), note
    assert (e[beta > problem.lo] >= -limit).all(), note
