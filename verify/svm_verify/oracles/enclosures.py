"""Two ways to enclose an optimum, given an exactly feasible β near it. Each either holds or fails.

By its face: solve for the rows on the margin, then check the rest of

    lo ≤ β ≤ hi        max{rᵢ : βᵢ < hiᵢ} ≤ level ≤ min{rᵢ : βᵢ > loᵢ}        r = y − Hβ

in each group of rows. With no equality the level is 0, since H then includes the bias.

By the gap: for a positive semidefinite H, any primal point P bounds the optimum W* from above, and

    ½ (β − β*)ᵀH(β − β*) ≤ W* − W(β) ≤ P − W(β)
"""

from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np
from flint import arb
from numpy.typing import NDArray

from svm_verify.core.arrays import Indices, dense
from svm_verify.core.problem import Problem
from svm_verify.oracles.exact import (
    Arithmetic,
    Numbers,
    array,
    ball,
    ends,
    groups_among,
    is_free,
    largest,
    middle,
    totals,
)

Interval = tuple[arb, arb]


class Enclosure(NamedTuple):
    """Balls around W, both ends of the bias interval and, if known, one β that attains them.

    `isolated` says that no other β on the margin's rows gives the same scores. With two equalities,
    `tube` is the middle of the optimal tubes, and the biases are those that suit it.
    """

    objective: arb
    bias_interval: Interval
    beta: Numbers | None = None
    isolated: bool = False
    tube: arb | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        objective: arb,
        levels: list[Interval],
        beta: Numbers | None = None,
        isolated: bool = False,
    ) -> Self:
        """From the interval of each group's level. With no equality, β gives the bias."""
        if not problem.sums:
            assert beta is not None
            bias = beta.sum() * ball(float(problem.bias_scale))
            return cls(objective, (bias, bias), beta, isolated)
        if len(levels) == 1:
            return cls(objective, levels[0], beta, isolated)
        lower, upper = ((low + high) / 2 for low, high in levels)
        tube = (upper - lower) / 2
        low = (levels[0][0] + tube).max(levels[1][0] - tube)
        high = (levels[0][1] + tube).min(levels[1][1] - tube)
        return cls(objective, (low, high), beta, isolated, tube)


def _level_sets(problem: Problem) -> list[NDArray[np.bool_]]:
    """The sets of rows that share a level."""
    return problem.groups or [np.ones(len(problem.y), bool)]


def by_face_in_balls(problem: Problem, start: Numbers) -> Enclosure | None:
    """Enclose the optimum by solving for its free coefficients in ball arithmetic.

    Holds if the margin's distinct rows are independent and no other inequality is tight.
    """
    balls = Arithmetic(problem)
    # Copies of a row share their residual, so one equation puts them all on the margin.
    copy_of = _copies(problem)
    rises, falls = start < problem.hi, start > problem.lo
    kinds = np.intersect1d(copy_of[rises], copy_of[falls])
    margin = np.isin(copy_of, kinds) & (rises | falls)
    basis = np.array([np.argmax((copy_of == k) * (1 + (rises & falls))) for k in kinds], np.intp)
    beta = balls.numbers(start)
    if len(basis) > groups_among(problem, basis).shape[1]:
        system, right = map(balls.matrix, balls.newton_system(beta, basis))
        beta[basis] += system.solve(right, nonstop=True).entries()[: len(basis)]
        if not ((beta[basis] > problem.lo[basis]) & (beta[basis] < problem.hi[basis])).all():
            return None
    r, levels = balls.residual(beta), []
    for own in _level_sets(problem):
        below, above = r[own & rises & ~margin], r[own & falls & ~margin]
        if not problem.sums or own[basis].any():
            low = high = r[basis[own[basis]][0]] if problem.sums else arb(0)
            holds = bool((below < low).all() and (above > high).all())
        else:
            low, high = largest(below), -largest(-above)
            holds = low < high
        if not holds:
            return None
        levels.append((low, high))
    isolated = bool(margin.sum() == len(basis))
    return Enclosure.of(problem, _objective(balls, beta, r), levels, beta, isolated)


def _copies(problem: Problem) -> Indices:
    """A number for each row, shared by rows whose residuals and levels are always equal."""
    X = dense(problem.X)
    columns = [problem.y, X, X.T] if problem.kernel.name == "precomputed" else [problem.y, X]
    if problem.side is not None:
        columns.append(problem.side)
    if problem.ridge is not None:
        columns.append(np.arange(1.0, len(X) + 1) * (problem.ridge != 0))
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def by_face_in_rationals(problem: Problem, start: Numbers) -> Enclosure | None:
    """Find the optimum exactly by solving for its free coefficients in fractions.

    For kernels with rational values. Dependent rows and tight inequalities are no obstacle.
    """
    rationals = Arithmetic(problem, exact=True)
    free = np.flatnonzero(is_free(problem, start))
    beta = rationals.numbers(start)
    if free.size:
        beta[free] += _exact_step(rationals, beta, free)
    fractions = array(Fraction(int(value.p), int(value.q)) for value in beta)
    if (fractions < problem.lo).any() or (fractions > problem.hi).any():
        return None
    if [fractions[own].sum() for own in problem.groups] != totals(problem):
        return None
    r, levels, on_margin = rationals.residual(beta), [], np.zeros(len(beta), bool)
    fixed = [] if problem.sums else [0]
    for own in _level_sets(problem):
        low = max([*r[own & (fractions < problem.hi)], *fixed])
        high = min([*r[own & (fractions > problem.lo)], *fixed])
        if low > high:
            return None
        on_margin |= own & (r == low) & (r == high) & (problem.C > 0)
        levels.append((arb(low), arb(high)))
    isolated = not on_margin.any() or _is_regular(rationals, np.flatnonzero(on_margin))
    objective = arb(_objective(rationals, beta, r))
    return Enclosure.of(problem, objective, levels, array(map(arb, beta)), isolated)


def _exact_step(rationals: Arithmetic, beta: Numbers, free: Indices) -> Numbers:
    """A change of β that puts the free rows on the margin, if any does."""
    equations = np.hstack(rationals.newton_system(beta, free))
    reduced, rank = rationals.matrix(equations).rref()
    step = np.zeros(equations.shape[1], dtype=object)
    for row in reduced.tolist()[:rank]:
        step[row.index(1)] = row[-1]
    return step[: len(free)]


def _is_regular(rationals: Arithmetic, rows: Indices) -> bool:
    system = rationals.bordered(rows)
    return int(rationals.matrix(system).rank()) == len(system)


def _objective(arithmetic: Arithmetic, beta: Numbers, r: Numbers) -> Any:
    return (beta * (arithmetic.numbers(arithmetic.problem.y) + r)).sum() / 2


def by_gap(problem: Problem, start: Numbers) -> Enclosure | None:
    """Enclose the optimum by the duality gap of a point near it.

    For a positive semidefinite kernel. It is as narrow as `start` is good.
    """
    balls = Arithmetic(problem)
    beta = balls.numbers(start)
    r = balls.residual(beta)
    dual, near = _objective(balls, beta, r), array(map(middle, r))
    if (best := _best_levels(problem, near, start, 0)) is None:
        return None
    e = r.copy()
    for own, (low, high) in zip(problem.groups, best, strict=True):
        e[own] -= ball((low + high) / 2)
    gap = _gap(balls, beta, e) if _is_soft(problem) else _hard_gap(balls, beta, r, e)
    if gap is None:
        return None
    objective, distance = dual.union(dual + gap), (2 * gap).abs_upper().sqrt()
    if not problem.sums:  # H includes bias_scale, so (b − b*)² ≤ bias_scale·distance².
        scale = ball(float(problem.bias_scale))
        bias = scale * beta.sum() + (distance * scale.sqrt()) * arb(0, 1)
        return Enclosure(objective, (bias, bias))
    # |rᵢ − rᵢ*| ≤ distance·√Hᵢᵢ, and each end of a level's interval rises with every rᵢ.
    diagonal = [balls.gram(row, row)[0, 0] for row in np.arange(len(beta))[:, None]]
    slack = distance * largest(diagonal).abs_upper().sqrt()
    lowest = _best_levels(problem, array(ends(value - slack)[0] for value in r), start, distance)
    highest = _best_levels(problem, array(ends(value + slack)[1] for value in r), start, distance)
    if lowest is None or highest is None:
        return None
    levels = [
        (ball(least[0]).union(ball(most[0])), ball(least[1]).union(ball(most[1])))
        for least, most in zip(lowest, highest, strict=True)
    ]
    return Enclosure.of(problem, objective, levels)


def _is_soft(problem: Problem) -> bool:
    """Whether every β is held back, by its box or by a ridge."""
    unbounded = np.isinf(problem.C)
    return not (unbounded if problem.ridge is None else unbounded & (problem.ridge == 0)).any()


def _gap(balls: Arithmetic, beta: Numbers, e: Numbers) -> arb:
    """W* − W(β) ≤ Σ max over dᵢ of (eᵢdᵢ − ½ ridgeᵢdᵢ²), for moves d that stay in the box."""
    problem, gap = balls.problem, arb(0)
    ridge = np.zeros(len(e)) if problem.ridge is None else problem.ridge
    for slack, value, lo, hi, own in zip(e, beta, problem.lo, problem.hi, ridge, strict=True):
        for pull, wall in ((slack.max(0), hi), ((-slack).max(0), lo)):
            bounds = [pull * abs(ball(wall) - value)] if np.isfinite(wall) else []
            bounds += [pull * pull / (2 * ball(own))] if own else []
            gap += min(bound.upper() for bound in bounds)
    return gap


def _hard_gap(balls: Arithmetic, beta: Numbers, r: Numbers, e: Numbers) -> arb | None:
    """P − W for a hard-margin classifier, where P = ½‖w‖² once f is stretched to every margin."""
    problem = balls.problem
    if not _is_hard_margin(problem):
        return None
    y = balls.numbers(problem.y)
    smallest = min([arb(1), *(margin.lower() for margin in (y * (y - e))[problem.C > 0])])
    if not smallest > 0:
        return None
    return (beta * (y - r)).sum() / (2 * smallest * smallest) - _objective(balls, beta, r)


def _is_hard_margin(problem: Problem) -> bool:
    one_sided = np.where(problem.y > 0, problem.lo, problem.hi) == 0
    is_classifier = problem.sums in ((), (0,)) and (one_sided & (abs(problem.y) == 1)).all()
    return bool(
        is_classifier and problem.ridge is None and np.isinf(problem.C[problem.C > 0]).all()
    )


def _best_levels(
    problem: Problem, r: Numbers, start: Numbers, distance: arb | int
) -> list[tuple[Fraction, Fraction]] | None:
    """Each group's interval of optimal levels, if the optimum has exactly these residuals.

    Under a ridge, it takes a row that is free at every β within `distance` of `start`.
    """
    found = []
    for own, total in zip(problem.groups, totals(problem), strict=True):
        if np.isfinite(problem.C).all():
            # The loss falls at the rate Σhi − total for a level far left, and passing rᵢ takes Cᵢ
            # off that rate.
            order = np.flatnonzero(own)[np.argsort(r[own])]
            hi, lo = (array(map(Fraction, end[order])) for end in (problem.hi, problem.lo))
            passed, rate = np.cumsum(hi - lo), hi.sum() - total
            found.append((r[order[np.argmax(passed >= rate)]], r[order[np.argmax(passed > rate)]]))
        elif _is_hard_margin(problem):
            found.append((r[problem.hi > 0].max(), r[problem.lo < 0].min()))
        elif (row := _surely_free(problem, own, start, distance)) is not None:
            found.append((r[row], r[row]))
        else:
            return None
    return found


def _surely_free(
    problem: Problem, among: NDArray[np.bool_], start: Numbers, distance: arb | int
) -> int | None:
    """A row that its ridge keeps inside the box: ridgeᵢ·(βᵢ − βᵢ*)² ≤ distance²."""
    if problem.ridge is None:
        return None
    beta = start.astype(float)
    room = np.minimum(beta - problem.lo, problem.hi - beta)
    row = int(np.argmax(np.minimum(room, 1e100) * np.sqrt(problem.ridge) * among))
    if not (among[row] and problem.ridge[row]):
        return None
    reach = ball(start[row]) + distance / ball(problem.ridge[row]).sqrt() * arb(0, 1)
    return row if reach > problem.lo[row] and reach < problem.hi[row] else None
