"""The certified optimum as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from svm_reference.base import BaseSVC, Pair, PairFit
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.problem import Problem
from svm_verify.formulations.tasks import make_kernel
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.optimum.api import require_symmetry, solve_problem
from svm_verify.optimum.result import why_uncertified


class ExactSVC(BaseSVC):
    """`sklearn.svm.SVC` solved to a KKT violation of 1e-9, or to float64's rounding floor.

    C may be infinite. `tol`, `max_iter`, `shrinking`, `cache_size`, `verbose` and `random_state`
    are accepted so that existing code runs, and change nothing. Besides SVC's attributes, a fit has
    `certified_`, and for each class pair `objective_` (W) and `violation_`. A fit that is not
    certified gives a `ConvergenceWarning`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        tol: float = 1e-9,
        max_iter: int = -1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C=C,
            kernel=kernel,
            degree=degree,
            gamma=gamma,
            coef0=coef0,
            tol=tol,
            class_weight=class_weight,
            max_iter=max_iter,
            decision_function_shape=decision_function_shape,
            break_ties=break_ties,
        )
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.random_state = random_state

    def _solve_pairs(self, X: Any, pairs: Sequence[Pair]) -> list[PairFit]:
        X = _as_array(X)
        kernel = self._kernel = make_kernel(X, self.kernel, self.gamma_, self.degree, self.coef0)
        require_symmetry(kernel, X)
        with borrowed_cores():
            fits, objectives, violations, doubts = zip(
                *(_solve_pair(kernel, X, pair) for pair in pairs), strict=True
            )
        self.objective_, self.violation_ = np.array(objectives), np.array(violations)
        self.certified_ = not any(doubts)
        if not self.certified_:
            warnings.warn(next(filter(None, doubts)), ConvergenceWarning, stacklevel=3)
        return list(fits)

    def _kernel_sums(self, Z: Any, coef: Floats) -> Floats:
        Z = _as_array(Z[:, self.support_] if self._kernel.name == "precomputed" else Z)
        return self._kernel.times(Z, _as_array(self.support_vectors_), coef)


def _solve_pair(kernel: Kernel, X: Rows, pair: Pair) -> tuple[PairFit, float, float, str | None]:
    """Only figures are kept: a certificate would hold a copy of the pair's rows."""
    found = solve_problem(Problem.classification(kernel.rows(X, pair.rows), pair.y, pair.C, kernel))
    fit = PairFit(found.fit.beta, found.fit.bias, steps=1)
    return fit, found.objective, found.violation, why_uncertified(found)


def _as_array(X: Any) -> Rows:
    """SciPy's older sparse matrices give `*` and sums other meanings."""
    return sparse.csr_array(X) if sparse.issparse(X) else X
