"""Prove an optimum in ball arithmetic, and say exactly what was proved.

An answer that is not optimal to 1e-8, plus the rounding of its sums, is refused. Then the first of
these methods that holds is taken:

1. Solve for the rows on the margin in balls, and check every other inequality. This proves W, the
   bias or its interval, and the coefficients. It needs independent rows on the margin, apart from
   copies, and no tight inequality.
2. Do the same in exact rationals. This needs a linear, polynomial or precomputed kernel, and at
   most 100 free rows.
3. Enclose W between an exactly feasible dual point and a primal point. This proves W, and the bias
   or its interval. It needs a positive semidefinite kernel.

Where the first fails, an active-set search in high precision corrects the face before all three
are tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.certificate import judge_coefficients, measure
from svm_verify.core.findings import Status
from svm_verify.core.problem import Fit, Problem, differences
from svm_verify.oracles import enclosures
from svm_verify.oracles.enclosures import Enclosure
from svm_verify.oracles.exact import Arithmetic, Numbers, decimal, ends, is_free, middle, totals
from svm_verify.oracles.polish import feasible, polished
from svm_verify.tolerances import proof as limits
from svm_verify.tolerances.optimum import BOUND_RESIDUE

RATIONAL_KERNELS = ("linear", "poly", "precomputed")
# An answer that is right to float64 is a few near-ties away from the exact face.
POLISH_ROUNDS = 20
# Each limit keeps its part of the proof to a few minutes.
MAX_KERNEL_VALUES = 30_000_000
MAX_CELLS = 5_000_000
MAX_FREE_ROWS = 1_500
# Exact solutions and characteristic polynomials cost the fourth power of their size.
MAX_EXACT_ROWS = 100


class NotProved(Exception):
    """No proof was found. The message says why; it does not follow that the answer is wrong."""


@dataclass(frozen=True, eq=False)
class Proof:
    """Balls around a solution of `problem`. Unless `optimal`, it is a stationary point only.

    Under `per_margin` they are in the units of the model, whose margin is 1.
    """

    problem: Problem
    enclosure: Enclosure
    optimal: bool

    @property
    def objective_bounds(self) -> tuple[str, str]:
        """Two decimals with W between them."""
        return _bounds(self.enclosure.objective)

    @property
    def bias_bounds(self) -> tuple[tuple[str, str], tuple[str, str]]:
        """Such bounds for each end of the interval of biases."""
        low, high = self.enclosure.bias_interval
        return _bounds(low), _bounds(high)

    @property
    def bias(self) -> arb:
        """The middle of that interval."""
        with ctx.workprec(limits.BITS):
            return sum(self.enclosure.bias_interval, arb(0)) / 2

    @property
    def unique(self) -> bool:
        """Whether β is proved to be the only optimal one."""
        return self.optimal and self.enclosure.isolated

    def scores(self, Z: Rows) -> Numbers:
        """Balls around f(z), with that bias."""
        if self.enclosure.beta is None:
            raise NotProved("W and the bias are enclosed, but no coefficients")
        with ctx.workprec(limits.BITS):
            return Arithmetic(self.problem).sums(Z, self.enclosure.beta) + self.bias

    @property
    def statement(self) -> str:
        lower, upper = self.objective_bounds
        low, high = map(_value, self.enclosure.bias_interval)
        bias = f"the bias is {low}" if low == high else f"any bias from {low} to {high} will do"
        if self.enclosure.tube is not None and not self.problem.per_margin:
            bias = f"with a tube of {_value(self.enclosure.tube)} {bias}"
        return (
            f"Proved, for the inputs as float64 numbers: {self._claim}. "
            f"There W lies between {lower} and {upper}, and {bias}."
        )

    @property
    def _claim(self) -> str:
        if not self.optimal:
            return (
                "a stationary point only, which meets the KKT conditions exactly; the kernel "
                "is not known to be positive semidefinite, so a better point may exist"
            )
        if self.enclosure.beta is None:
            claim = "the global optimum lies between a feasible dual point and a primal point"
        else:
            claim = "a point meets the KKT conditions exactly, and is the global optimum"
        if not self.problem.kernel.known_psd:
            claim += " (not just a stationary point, as W is concave on these rows)"
        return claim + ("; its coefficients are unique" if self.unique else "")


def prove(problem: Problem, fit: Fit) -> Proof:
    """Enclose the exact solution of which `fit` is the float64 image, or raise `NotProved`.

    Under `per_margin`, `fit` is in the units of the model and `problem` may be in any. Rescaling
    rounds, so give it as it was first posed for the digits beyond float64's to be that problem's.
    """
    scale = 1.0
    if problem.per_margin and problem.side is not None:
        scale = abs(float(problem.side @ fit.beta)) / problem.sums[1] or 1.0
    _check_scope(problem, fit.beta / scale)
    for finding in judge_coefficients(measure(problem.scaled(scale), fit), limits.ANSWER_BAR):
        if finding.status is not Status.PASS:
            raise NotProved(f"the answer is not an optimum to float64 accuracy: {finding.message}")
    start = fit.beta / scale
    if scale != 1:  # Undo the rounding of the rescaling, where it took a β off its bound.
        for bound in (problem.lo, problem.hi):
            start = np.where(np.isclose(start, bound, BOUND_RESIDUE, 0), bound, start)
    return prove_from(problem, start, POLISH_ROUNDS)


def prove_from(problem: Problem, start: Floats, rounds: int) -> Proof:
    """Enclose a solution that so many active-set rounds reach from `start`."""
    _require_room(problem)
    with ctx.workprec(limits.BITS):
        enclosure = next(filter(None, _attempts(problem, feasible(problem, start), rounds)), None)
        if enclosure is None:
            raise NotProved(
                "the rows on the margin are dependent or an inequality is tight, and without a "
                "positive semidefinite kernel the duality gap proves nothing"
                if not problem.kernel.known_psd
                else "no point that meets every constraint was found near the answer"
            )
        if problem.per_margin:
            enclosure = _per_margin(problem, enclosure)
        return Proof(problem, enclosure, problem.kernel.known_psd or _is_concave(problem))


def _per_margin(problem: Problem, found: Enclosure) -> Enclosure:
    """Divide by the margin. Since y = side, W = Σ side·β − ½‖w‖², and that sum is given."""
    assert found.tube is not None
    margin, total = 1 - found.tube, arb(problem.sums[1])
    if not margin > 0:
        raise NotProved("the margin is not positive")
    objective = total / margin - (total - found.objective) / (margin * margin)
    low, high = (end / margin for end in found.bias_interval)
    beta = None if found.beta is None else found.beta / margin
    return Enclosure(objective, (low, high), beta, found.isolated, arb(0))


def _require_room(problem: Problem) -> None:
    for own, total in zip(problem.groups, totals(problem), strict=True):
        least, most = (
            sum(Fraction(end) if np.isfinite(end) else end for end in bound[own])
            for bound in (problem.lo, problem.hi)
        )
        if not least < total < most:
            raise NotProved(
                "the required sums force coefficients onto their bounds, so the bias has no limit"
            )


def _attempts(problem: Problem, beta: Numbers, rounds: int) -> Iterator[Enclosure | None]:
    """Try each way of enclosing the optimum, cheapest first. The last tells least."""
    yield enclosures.by_face_in_balls(problem, beta)
    beta = polished(problem, beta, rounds)
    yield enclosures.by_face_in_balls(problem, beta)
    small = is_free(problem, beta).sum() <= MAX_EXACT_ROWS
    if problem.kernel.name in RATIONAL_KERNELS and small:
        yield enclosures.by_face_in_rationals(problem, beta)
    if problem.kernel.known_psd:
        yield enclosures.by_gap(problem, beta)


def _check_scope(problem: Problem, beta: Floats) -> None:
    if problem.kernel.name == "callable":
        raise NotProved("a Python function's values cannot be enclosed; pass its Gram matrix")
    if problem.per_margin and np.any(problem.y != problem.side):
        raise NotProved("only a classifier can be divided by its margin")
    rows, features = len(problem.y), problem.X.shape[1]
    sizes = {
        "rows × features": (rows * features, MAX_CELLS),
        "rows × support vectors": (rows * np.count_nonzero(beta), MAX_KERNEL_VALUES),
        "free support vectors": (is_free(problem, beta).sum(), MAX_FREE_ROWS),
    }
    for name, (size, limit) in sizes.items():
        if size > limit:
            raise NotProved(f"too large to prove: {size:,} {name}, and the limit is {limit:,}")


def _is_concave(problem: Problem) -> bool:
    """Whether dᵀHd ≥ 0 is proved for every d that keeps the sums. The optimum needs no more."""
    rows = np.flatnonzero(problem.C > 0)
    if len(rows) > MAX_EXACT_ROWS:
        return False
    arithmetic = Arithmetic(problem, exact=problem.kernel.name in RATIONAL_KERNELS)
    on_differences = differences(
        arithmetic.gram(rows, rows), [own[rows] for own in problem.groups]
    )[0]
    # det(t + G) has no positive root, and so G no negative eigenvalue, if no coefficient is < 0.
    return all(c >= 0 for c in arithmetic.matrix(-on_differences).charpoly().coeffs())


def _bounds(value: arb) -> tuple[str, str]:
    lower, upper = ends(value)
    return (
        f"{decimal(lower, limits.BOUND_DIGITS, ROUND_FLOOR):f}",
        f"{decimal(upper, limits.BOUND_DIGITS, ROUND_CEILING):f}",
    )


def _value(value: arb) -> str:
    """A ball as text that is short enough to read, with a radius that covers the shortening."""
    shown = decimal(round(middle(value), 30), 30, ROUND_HALF_EVEN)
    error = max(abs(end - Fraction(shown)) for end in ends(value))
    return f"{shown:f} ± {decimal(error, 1, ROUND_CEILING):e}" if error else f"{shown:f}"
