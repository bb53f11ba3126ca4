"""Any `Problem`, restated in the one form that the solver's loops know:

    maximise  yᵀβ − ½ βᵀHβ   within a `Box`, which holds the sum of each group of rows fixed

A problem with no equality gets one more β, equal to −Σβ. It has no kernel values and no bounds,
and its ridge is `bias_scale`. So it costs what the bias costs, and its residual is the bias.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate, measure, once_a_row
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.kernel import compacted
from svm_verify.kernels.tiles import Stored, Tiles
from svm_verify.optimum.box import Box, feasible
from svm_verify.optimum.hessian import NO_ROW, Hessian
from svm_verify.optimum.linear import LinearProblem
from svm_verify.tolerances.optimum import BOUND_RESIDUE

# Up to this many β, the whole Gram matrix costs less than choosing parts of it.
WHOLE = 600


@dataclass(frozen=True, eq=False)
class StandardForm:
    problem: Problem
    # The kernel on all of the problem's `data`, if other problems share it.
    shared: Tiles | None
    # As `Problem.distinct_rows` gives them.
    rows: Indices | None
    source: Indices | None
    y: Floats
    box: Box
    totals: Floats

    @classmethod
    def of(cls, problem: Problem, shared: Tiles | None = None) -> Self:
        rows, source = problem.distinct_rows()
        y, box, sums = problem.y, Box.one_group(problem.lo, problem.hi), problem.sums
        if problem.ridge is not None:
            box = replace(box, is_hard=bool(np.isinf(problem.C[problem.ridge == 0]).any()))
        if not sums:
            reach = 2 * float(problem.C.sum()) or 1.0  # It can never get this far.
            wider = Box.one_group(np.append(box.lo, -reach), np.append(box.hi, reach))
            y, box, sums = np.append(y, 0.0), replace(wider, is_hard=box.is_hard), (0.0,)
        elif problem.side is not None:
            box = replace(box, group=(problem.side > 0).astype(np.uint8), groups=2)
            sums = (sums[0] - sums[1]) / 2, (sums[0] + sums[1]) / 2
        form = cls(problem, shared, rows, source, y, box, np.array(sums))
        form._require_feasible()
        return form

    @cached_property
    def X(self) -> Rows:
        """The distinct rows."""
        problem, rows = self.problem, self.rows
        return _centred(
            problem, problem.data if rows is None else problem.kernel.rows(problem.data, rows)
        )

    @cached_property
    def K(self) -> Tiles:
        """The kernel on the distinct rows."""
        if self.shared is None:
            return self.problem.kernel.tiles(self.X, self.X)
        return self.shared if self.rows is None else self.shared.select(self.rows, self.rows)

    @property
    def is_small(self) -> bool:
        """Whether a linear problem is best solved on its Gram matrix.

        A ridge frees many rows, and a β that stands for the bias slows SMO.
        """
        thirds = 1 if self.problem.ridge is not None else 3 if self.problem.sums else 2
        return len(self.y) <= WHOLE * thirds // 3

    @cached_property
    def gram(self) -> Floats | None:
        """K as a matrix, if it is small or exists already."""
        K = self.K
        if isinstance(K, Stored) and isinstance(K.values, np.ndarray):
            return K.values
        return K.matrix() if len(self.y) <= WHOLE else None

    @cached_property
    def whole_H(self) -> Floats | None:
        """H as a matrix, if it is small or exists already."""
        if self.H is self.K:
            return self.gram
        if self.gram is None or len(self.y) > WHOLE:
            return None
        assert isinstance(self.H, Hessian)
        return replace(self.H, K=Stored.whole(self.gram)).matrix()

    @cached_property
    def H(self) -> Tiles:
        problem, source, ridge = self.problem, self.source, self.problem.ridge
        K, count = self.K, len(problem.y)
        if source is None and ridge is None and problem.sums:
            return K
        source = np.arange(count) if source is None else source
        if not problem.sums:
            source = np.append(source, NO_ROW)
            ridge = np.append(np.zeros(count) if ridge is None else ridge, problem.bias_scale)
        return Hessian.whole(K, source, ridge)

    @cached_property
    def linear(self) -> LinearProblem:
        """The problem's own β, for the solvers of a linear kernel."""
        problem, scale = self.problem, None if self.problem.sums else self.problem.bias_scale
        box = self.box if problem.sums else Box.one_group(problem.lo, problem.hi)
        ridge = np.zeros(len(problem.y)) if problem.ridge is None else problem.ridge
        return LinearProblem(self.X, self.source, box, ridge, self.lengths, scale)

    @cached_property
    def lengths(self) -> Floats:
        """|K(x, x)| for each of the problem's β."""
        if self.problem.kernel.name == "rbf":
            return np.ones(len(self.problem.y))
        with np.errstate(over="ignore"):  # The tiles refuse such a kernel, with a message.
            lengths = np.abs(self.problem.kernel.diagonal(self.X))
        return lengths if self.source is None else lengths[self.source]

    @cached_property
    def spread(self) -> float:
        """The scale of the scores: half the range of y, which is 1 for a classifier."""
        return float(self.y.max() - self.y.min()) / 2 or 1.0

    @cached_property
    def largest_target(self) -> float:
        return float(np.abs(self.y).max())

    def largest_sum(self) -> float:
        """About the most that S can be. Under a tiny C the scores cannot reach their targets."""
        return float(self.lengths @ np.minimum(self.problem.C, 1e100)) or 1.0

    def start(self, guess: Floats | None) -> Floats:
        """A feasible β near the guess, or near 0."""
        if guess is None and not (
            self.totals.any() or self.box.lo.max() > 0 or self.box.hi.min() < 0
        ):
            return np.zeros(len(self.y))
        return self.extended(self._feasible(np.zeros(len(self.y)) if guess is None else guess))

    def extended(self, beta: Floats) -> Floats:
        """A copy of the problem's β, with the one that stands for the bias if there is one."""
        return beta.copy() if self.problem.sums else np.append(beta, -beta.sum())

    def slack(self, certificate: Certificate) -> Floats:
        """A residual to restart from. Each group's is measured from its level."""
        return certificate.e.copy() if self.problem.sums else np.append(certificate.e, 0.0)

    def fit(self, beta: Floats, levels: Floats) -> Fit:
        """The fit in which each group has the given level."""
        return Fit(beta, float(levels[-1] + levels[0]) / 2, float(levels[-1] - levels[0]) / 2)

    def certify(self, beta: Floats) -> Certificate:
        """Measure β afresh, with the multipliers that suit it best."""
        problem, beta = self.problem, self._feasible(beta)
        if (
            problem.kernel.name == "rbf" and beta.any()
        ):  # Its tiles are the ones `measure` would make.
            K = self.K if self.gram is None else self.gram
            sums = once_a_row(partial(problem.kernel.sums_over, K), beta, self.source)
            found = Certificate.of(problem, Fit(beta, 0.0), sums)
        else:
            found = measure(problem, Fit(beta, 0.0))
        if not problem.sums:
            return found.with_bias(found.best_bias)
        fit = self.fit(beta, self.box.levels(found.r, beta))
        return Certificate(problem, fit, found.r, found.S, found.S_bound)

    def _feasible(self, beta: Floats) -> Floats:
        problem = self.problem
        if problem.sums:
            return self.box.feasible(beta, self.totals)
        return feasible(beta[: len(problem.y)], problem.lo, problem.hi, None)

    def _require_feasible(self) -> None:
        """Only a nu asks for a sum other than 0, and the sums are in proportion to it."""
        if not self.totals.any():
            return
        box, problem = self.box, self.problem
        share = min(
            float((box.hi if total > 0 else box.lo)[own].sum() / total)
            for own, total in zip(box.members, self.totals, strict=True)
            if total
        )
        if share < 1 - BOUND_RESIDUE:
            nu = problem.sums[-1] / problem.C.sum()
            raise InputError(
                f"nu = {nu:.6g} is infeasible: it can be at most {nu * share:.6g}, which is twice "
                "the smaller class's share of the weight"
                if problem.per_margin
                else "nu is infeasible: the coefficients cannot add up to what it asks; lower it"
            )


def _centred(problem: Problem, X: Rows) -> Rows:
    """Where Σβ = 0, shifting a linear kernel's rows changes only b, and stops sums cancelling."""
    if problem.kernel.name != "linear":
        return X
    X, _ = compacted(X, X, keep_thin=True)
    if not isinstance(X, np.ndarray) or problem.sums[:1] != (0,):
        return X
    # A large table is not copied for an offset that is smaller than its spread.
    sample = X[:: 1 + len(X) // 2048]
    centre = sample.mean(axis=0)
    return (
        X if len(sample) < len(X) and (np.abs(centre) <= sample.std(axis=0)).all() else X - centre
    )
