"""Prove a classifier's optimum in ball arithmetic, and say exactly what was proved."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.certificate import judge_coefficients, measure
from svm_verify.core.findings import Status
from svm_verify.core.problem import Fit, Problem
from svm_verify.oracles import enclosures
from svm_verify.oracles.enclosures import Enclosure
from svm_verify.oracles.exact import Arithmetic, Numbers, decimal, ends, middle
from svm_verify.oracles.polish import feasible, is_free, polished
from svm_verify.tolerances import proof as limits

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
    """Balls around a solution of `problem`. Unless `optimal`, it is a stationary point only."""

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
    """Enclose the exact solution of which `fit` is the float64 image, or raise `NotProved`."""
    _check_scope(problem, fit.beta)
    for finding in judge_coefficients(measure(problem, fit), limits.ANSWER_BAR):
        if finding.status is not Status.PASS:
            raise NotProved(f"the answer is not an optimum to float64 accuracy: {finding.message}")
    return prove_from(problem, fit.beta, POLISH_ROUNDS)


def prove_from(problem: Problem, start: Floats, rounds: int) -> Proof:
    """Enclose a solution that so many active-set rounds reach from `start`."""
    with ctx.workprec(limits.BITS):
        enclosure = next(filter(None, _attempts(problem, feasible(problem, start), rounds)), None)
        if enclosure is None:
            raise NotProved(
                "the rows on the margin are dependent or an inequality is tight, and without a "
                "positive semidefinite kernel the duality gap proves nothing"
                if not problem.kernel.known_psd
                else "no separating point was found near the answer"
            )
        return Proof(problem, enclosure, problem.kernel.known_psd or _is_concave(problem))


def _attempts(problem: Problem, beta: Numbers, rounds: int) -> Iterator[Enclosure | None]:
    """Cheapest first; the last tells least."""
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
    C = problem.C[problem.C > 0]
    one_sided = np.where(problem.y > 0, problem.lo, problem.hi) == 0
    if problem.total or not (one_sided & (abs(problem.y) == 1)).all() or np.ptp(np.isinf(C) * 1):
        raise NotProved("the proof covers classifiers, with a soft margin or a hard one")
    rows, features = problem.X.shape
    sizes = {
        "rows × features": (rows * features, MAX_CELLS),
        "rows × support vectors": (rows * np.count_nonzero(beta), MAX_KERNEL_VALUES),
        "free support vectors": (is_free(problem, beta).sum(), MAX_FREE_ROWS),
    }
    for name, (size, limit) in sizes.items():
        if size > limit:
            raise NotProved(f"too large to prove: {size:,} {name}, and the limit is {limit:,}")


def _is_concave(problem: Problem) -> bool:
    """Whether βᵀKβ ≥ 0 is proved wherever Σβ = 0, which is all that the optimum needs of K."""
    rows = np.flatnonzero(problem.C > 0)
    if len(rows) > MAX_EXACT_ROWS:
        return False
    arithmetic = Arithmetic(problem, exact=problem.kernel.name in RATIONAL_KERNELS)
    K = arithmetic.gram(rows, rows)
    on_differences = K[1:, 1:] - K[1:, :1] - K[:1, 1:] + K[:1, :1]
    # det(t + G) has no positive root, and so G no negative eigenvalue, if no coefficient is < 0.
    return all(c >= 0 for c in arithmetic.matrix(-on_differences).charpoly().coeffs())


def _bounds(value: arb) -> tuple[str, str]:
    lower, upper = ends(value)
    return (
        f"{decimal(lower, limits.BOUND_DIGITS, ROUND_FLOOR):f}",
        f"{decimal(upper, limits.BOUND_DIGITS, ROUND_CEILING):f}",
    )


def _value(value: arb) -> str:
    """Short enough to read, with a radius that covers the shortening."""
    shown = decimal(round(middle(value), 30), 30, ROUND_HALF_EVEN)
    error = max(abs(end - Fraction(shown)) for end in ends(value))
    return f"{shown:f} ± {decimal(error, 1, ROUND_CEILING):e}" if error else f"{shown:f}"
