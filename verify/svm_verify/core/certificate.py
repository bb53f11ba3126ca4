"""Judge a fit from the problem alone, never solving.

    r = y − Kβ − ridge·β      e = r − b − side·tube      S = maxᵢ Σⱼ |Kᵢⱼβⱼ|      B = max|β|

    optimal  ⇔  β is feasible,  eᵢ ≤ 0 wherever βᵢ < hiᵢ,  and  eᵢ ≥ 0 wherever βᵢ > loᵢ

So a row with eᵢ > 0 belongs at hiᵢ, and one with eᵢ < 0 at loᵢ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, summed
from svm_verify.core.findings import Finding, Status, Verdict, graded, verdict_of, within
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.kernel import Sums
from svm_verify.tolerances.bar import DOUBT_FACTOR, FLOAT64_UNIT, RESIDUE_SHARE, Bar, rounding


@dataclass(frozen=True, eq=False)
class Certificate:
    """A fit with its freshly computed residual r, and all that follows from it."""

    problem: Problem
    fit: Fit
    r: Floats
    S: float
    # For a large linear problem, S is the size at some row and this bounds it at all: see `Sums`.
    S_bound: float = 0.0

    @classmethod
    def of(cls, problem: Problem, fit: Fit, sums: Sums) -> "Certificate":
        """From Kβ at the problem's rows."""
        r = problem.y - sums.value
        if problem.ridge is not None:
            r -= problem.ridge * fit.beta
        return cls(problem, fit, r, float(sums.size.max()), float(sums.most.max()))

    @cached_property
    def e(self) -> Floats:
        """Each row's slack: how far its score falls short of where a free row's would be."""
        return self._r_in_tube - self.fit.bias

    @property
    def _r_in_tube(self) -> Floats:
        side = self.problem.side
        return self.r if side is None else self.r - side * self.fit.tube

    @property
    def objective(self) -> float:
        """W, the value of the dual."""
        beta, problem = self.fit.beta, self.problem
        return float(beta @ (problem.y + self.r) - problem.bias_scale * beta.sum() ** 2) / 2

    @cached_property
    def displacement(self) -> Floats:
        """Each βᵢ minus the bound that eᵢ sends it to."""
        return self.fit.beta - np.where(self.e > 0, self.problem.hi, self.problem.lo)

    @cached_property
    def violation(self) -> float:
        """V: the worst breach of the optimality condition, with the fit's own b."""
        low, high = self.bias_interval
        under, over = float(low - self.fit.bias), float(self.fit.bias - high)
        return math.nan if math.isnan(under) or math.isnan(over) else max(under, over, 0.0)

    @property
    def sums(self) -> Floats:
        """Kβ: each row's score without the bias, and without the ridge of a squared loss."""
        ridge = self.problem.ridge
        return self.problem.y - self.r - (0.0 if ridge is None else ridge * self.fit.beta)

    @property
    def gap(self) -> float:
        """Primal minus dual, summed without cancellation. Infinite if a hard margin is broken."""
        if (ridge := self.problem.ridge) is not None:
            # A squared loss sends βᵢ to where its own slack would be 0, and not to a bound.
            beta = self.fit.beta
            step = np.clip(beta + self.e / ridge, self.problem.lo, self.problem.hi) - beta
            return float(step @ (self.e - ridge * step / 2))
        pulled = self.e != 0
        return float(np.abs(self.e[pulled] * self.displacement[pulled]).sum())

    @cached_property
    def bias_interval(self) -> tuple[float, float]:
        """The biases that are optimal for this β. The ends cross if β is not optimal."""
        return self.bias_range(0.0)

    @property
    def best_bias(self) -> float:
        """The middle of that interval, with rounding residue in β counted as at its bound."""
        if not self.problem.sums:
            return self.problem.bias_scale * float(self.fit.beta.sum())
        return self.level()

    def level(self, among: NDArray[np.bool_] | bool = True) -> float:
        """The bias that would suit some rows best, if they had one of their own."""
        ends = [end for end in self.bias_range(self.residue, among) if np.isfinite(end)]
        return float(np.mean(ends)) if ends else 0.0

    def bias_range(
        self, slack: Floats | float, among: NDArray[np.bool_] | bool = True
    ) -> tuple[float, float]:
        """That interval for some rows, if a βᵢ within `slack` of a bound counts as at it."""
        beta, problem, r = self.fit.beta, self.problem, self._r_in_tube
        low = r[(beta + slack < problem.hi) & among].max(initial=-np.inf)
        high = r[(beta - slack > problem.lo) & among].min(initial=np.inf)
        return float(low), float(high)

    @property
    def largest_S(self) -> float:
        """The most that S can be. A pass rests on `S`, and a fail on this."""
        return max(self.S, self.S_bound)

    @cached_property
    def magnitude(self) -> float:
        """The size of all that goes into a slack, which sets how finely float64 can compute it."""
        penalised = self.problem.bias_scale * np.abs(self.fit.beta).sum()
        return float(self.S + np.abs(self.problem.y).max() + penalised)

    @cached_property
    def B(self) -> float:
        return float(np.abs(self.fit.beta).max())

    @cached_property
    def residue(self) -> Floats:
        """The largest displacement of each βᵢ that may be rounding residue."""
        C = self.problem.C
        # A row of weight 0 has no scale of its own, so it borrows the smallest.
        scale = np.where(C > 0, C, C[C > 0].min(initial=np.inf))
        return RESIDUE_SHARE * np.minimum(scale, self.B)

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """Which βᵢ lie inside their box by more than residue."""
        beta = self.fit.beta
        return np.minimum(beta - self.problem.lo, self.problem.hi - beta) > self.residue

    @cached_property
    def largest_kernel_value(self) -> float:
        return self.problem.kernel.largest(self.problem.X)

    def knowing(self, bias_interval: tuple[float, float], magnitude: float) -> "Certificate":
        """Itself, given two figures that were worked out from r for many certificates at once."""
        vars(self).update(bias_interval=bias_interval, magnitude=magnitude)
        return self

    def with_bias(self, bias: float) -> "Certificate":
        return replace(self, fit=replace(self.fit, bias=bias))

    def restated(self, **changes: Any) -> "Certificate":
        """The same fit, with fields of its problem changed in a way that leaves r as it is."""
        return replace(self, problem=replace(self.problem, **changes))

    def scores(self, Z: Rows) -> Floats:
        """f(z) for each row z."""
        return self.problem.kernel_sums(Z, self.fit.beta) + self.fit.bias


def measure(problem: Problem, fit: Fit, *, single: bool = False) -> Certificate:
    """Compute the residual: the whole cost of a certificate. See `Kernel.sums` for `single`."""
    return Certificate.of(problem, fit, own_sums(problem, fit.beta, single=single))


def own_sums(problem: Problem, beta: Floats, *, single: bool = False) -> Sums:
    """Kβ and its size at the problem's own rows. A row that is listed twice is computed once."""
    rows, place = problem.distinct_rows()
    X = problem.data if rows is None else problem.kernel.rows(problem.data, rows)
    return once_a_row(partial(problem.kernel.sums, X, X, single=single), beta, place)


def once_a_row(sums_of: Callable[[Floats], Sums], beta: Floats, place: Indices | None) -> Sums:
    """The sums for each β, from those of the distinct rows. `place` is from `distinct_rows`."""
    if place is None:
        return sums_of(beta)
    return Sums(*(table[place] for table in sums_of(summed(beta, place, 0))))


def judge_coefficients(certificate: Certificate, bar: Bar) -> list[Finding]:
    """Rule 1: is the fit feasible and optimal?

    It passes within the capped level, is inconclusive where rounding could explain more, and
    otherwise fails.
    """
    fit, S = certificate.fit, certificate.S
    if not (np.isfinite(fit.beta).all() and np.isfinite([fit.bias, S]).all()):
        message = "a coefficient, the bias or a kernel sum is NaN or infinite"
        return [Finding("dual.finite", Status.FAIL, message)]
    level = bar.passing_level(S)
    strict = _conditions(certificate, level, 1.0)
    if verdict_of(strict) is Verdict.PASS:
        return [*strict, *_unless_measurable(certificate.largest_S, bar)]
    lenient = _conditions(certificate, bar.level(certificate.largest_S), DOUBT_FACTOR)
    doubt = _why_in_doubt(certificate.largest_S, bar)
    return [graded(*both, doubt) for both in zip(strict, lenient, strict=True)]


def _unless_measurable(S: float, bar: Bar) -> list[Finding]:
    """An inconclusive finding, if the sums are so large that float64 could hide an error."""
    lost = rounding(FLOAT64_UNIT, S)
    if lost <= bar.unseen_limit:
        return []
    message = f"the sums are so large that rounding hides errors up to {lost:.1e}"
    return [Finding("dual.size", Status.INCONCLUSIVE, message, lost, bar.unseen_limit)]


def _why_in_doubt(S: float, bar: Bar) -> str:
    if bar.tol < bar.cap < bar.level(S):
        return "the sums are so large that the target's rounding could explain this"
    if bar.passing_level(S) < bar.level(S):
        return "the scores vary too little for this tolerance to tell right from wrong"
    return "rounding residue could explain this, but it is large enough to move a score"


def _conditions(certificate: Certificate, level: float, slack: float) -> list[Finding]:
    return [
        _box(certificate, slack * level),
        *_equalities(certificate, level, slack),
        _kkt(certificate, level, slack),
    ]


def _is_residue(certificate: Certificate, d: Floats, score_limit: float) -> bool:
    """Whether moving β by d is small for every row and cannot move a score."""
    if not (np.abs(d) <= certificate.residue).all():
        return False
    if np.abs(d).sum() * certificate.largest_kernel_value <= score_limit:
        return True
    return bool(np.abs(own_sums(certificate.problem, d).value).max() <= score_limit)


def _outside_box(certificate: Certificate) -> Floats:
    beta = certificate.fit.beta
    return beta - np.clip(beta, certificate.problem.lo, certificate.problem.hi)


def _box(certificate: Certificate, score_limit: float) -> Finding:
    outside = _outside_box(certificate)
    if not outside.any():
        return within("dual.box", 0.0, certificate.residue.min(), "every alpha lies in [0, C]")
    row = int(np.argmax(np.where(outside != 0, np.abs(outside) - certificate.residue, -np.inf)))
    excess, limit = float(abs(outside[row])), float(certificate.residue[row])
    forgiven = _is_residue(certificate, outside, score_limit)
    if not forgiven and excess <= limit:
        # Small for its row, yet it moves a score: show the size at which it could not.
        limit = excess * score_limit / (np.abs(outside).sum() * certificate.largest_kernel_value)
    message = f"an alpha lies {excess:.1e} outside [0, {certificate.problem.C[row]:g}]"
    return within("dual.box", excess, limit, message)


def _equalities(certificate: Certificate, level: float, slack: float) -> list[Finding]:
    """Check each required sum or, where there is none, that the coefficients imply the bias."""
    problem, fit = certificate.problem, certificate.fit
    if not problem.sums:
        implied = certificate.best_bias
        message = f"the bias is {fit.bias:.6g}; the coefficients imply {implied:.6g}"
        return [within("dual.equality", abs(fit.bias - implied), slack * level, message)]
    largest = certificate.largest_kernel_value
    limit = slack * min(RESIDUE_SHARE * certificate.B, level / largest if largest else np.inf)
    sums = [("dual.equality", "sum(alpha * y)", float(fit.beta.sum()))]
    if problem.side is not None:
        sums.append(("dual.nu", "sum(alpha)", float(problem.side @ fit.beta)))
    return [
        within(check, abs(own - due), limit, f"{name} is {own:.2g}; the dual requires {due:g}")
        for (check, name, own), due in zip(sums, problem.sums, strict=True)
    ]


def _kkt(certificate: Certificate, level: float, slack: float) -> Finding:
    breach = np.abs(certificate.e)
    d = np.where(breach > level, certificate.displacement, _outside_box(certificate))
    if _is_residue(certificate, d, slack * level):
        V = breach[np.abs(certificate.displacement) > certificate.residue].max(initial=0.0)
        return within("dual.kkt", V, level, f"the worst KKT violation is {V:.1e}")
    beyond_residue = (breach > level) & (np.abs(d) > certificate.residue)
    V = breach[beyond_residue if beyond_residue.any() else d != 0].max()
    if V <= level:
        return Finding("dual.kkt", Status.BLOCKED, "optimality is not defined outside the box")
    return within("dual.kkt", V, level, f"the worst KKT violation is {V:.1e}; an optimum has 0")
