"""Rule 4: recheck a failed fit under each known mistake, and name the one that explains it.

Explaining is not passing. Hypotheses with fewer free parameters are tried first.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svm_verify.checks.bias_causes import bias_cause
from svm_verify.checks.kernel_causes import kernel_mistakes
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.certificate import Certificate, judge_coefficients, measure
from svm_verify.core.errors import KernelOverflow
from svm_verify.core.findings import any_failed
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.problem import Fit
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import Bar

# A hypothesis that needs new kernel sums is screened on this many rows before all are computed.
SCREENED_ROWS = 96
EDITS_TRIED = 4

Hypotheses = Iterator[tuple[Cause, Certificate]]


def explain(certificate: Certificate, bar: Bar, optimum: Certificate | None = None) -> Cause | None:
    """The likely mistake behind a fit that fails rule 1, or `None` if it does not fail."""
    failed = {f.check for f in judge_coefficients(certificate, bar) if f.failed}
    if not failed:
        return None
    if "dual.finite" in failed:
        return Cause(
            Mistake.NOT_FINITE, "a division by zero? Look at η = 0, and at a mean over no rows"
        )
    if certificate.B == 0:
        return Cause(
            Mistake.UNTRAINED, "every alpha is 0: no step was taken, or small ones are dropped"
        )
    if rounded := _rounded(certificate):
        return rounded
    for propose in (_signs, _bias, _bounds, _objectives, _rows, _kernels, _one_edit, _dropped):
        for cause, variant in propose(certificate, bar):
            if not any_failed(judge_coefficients(variant, bar)):
                return cause
    if "dual.box" in failed:
        return Cause(
            Mistake.CLIPPING, "alpha leaves its box [0, C]: are the clip ends L and H right?"
        )
    if "dual.equality" in failed:
        return Cause(
            Mistake.EQUALITY,
            "sum(alpha * y) is not kept: one multiplier was clipped after its partner moved, "
            "the start breaks the constraint, or small alphas are dropped",
        )
    return _stopped_early(certificate, bar, optimum)


def _signs(certificate: Certificate, bar: Bar) -> Hypotheses:
    problem, beta, bias = certificate.problem, certificate.fit.beta, certificate.fit.bias
    negated = replace(certificate, fit=Fit(-beta, -bias), r=2 * problem.y - certificate.r)
    yield (
        Cause(Mistake.SIGN, "the classes are swapped: does the sign follow the first row?"),
        negated,
    )
    yield Cause(Mistake.SIGN, "the coefficients are negated"), negated.with_bias(bias)
    signed = np.where(problem.hi > 0, 1, -1) * np.abs(beta)
    if (beta >= 0).all() and (signed != beta).any():
        text = "alpha * y has one sign only: alpha must be unsigned, and coef signed"
        yield Cause(Mistake.SIGN, text), measure(problem, Fit(signed, bias), single=bar.single)


def _bias(certificate: Certificate, bar: Bar) -> Hypotheses:
    yield bias_cause(certificate, bar), certificate.with_bias(certificate.best_bias)


def _with_C(certificate: Certificate, C: Floats | float) -> Certificate:
    problem = certificate.problem
    lo, hi = np.where(problem.lo < 0, -C, 0.0), np.where(problem.hi > 0, C, 0.0)
    return certificate.restated(lo=lo, hi=hi)


def _bounds(certificate: Certificate, bar: Bar) -> Hypotheses:
    C, alpha = certificate.problem.C, np.abs(certificate.fit.beta)
    weighted, positive = C > 0, certificate.problem.hi > 0
    if np.isinf(C).any():
        text = f"behaves as if C were {certificate.B:.4g}, not infinite: the margin is soft"
        yield Cause(Mistake.C, text), _with_C(certificate, certificate.B)
        return
    ratio = float((alpha[weighted] / C[weighted]).max())
    if ratio > 1:
        yield Cause(Mistake.C, "behaves as if C were ignored"), _with_C(certificate, np.inf)
    if np.ptp(C) > 0:
        ignored = Cause(Mistake.WEIGHTS, "behaves as if the weights were ignored")
        # A row of weight 0 has an empty box, so only its label tells its side.
        side = np.where(weighted, np.where(positive, 1, -1), certificate.problem.y) * certificate.B
        yield ignored, certificate.restated(lo=np.minimum(side, 0), hi=np.maximum(side, 0))
        if (~positive & weighted).any() and positive.any():
            swapped = np.where(positive, C[~positive].max(), C[positive].max())
            text = "behaves as if each class had the other's weight"
            yield Cause(Mistake.WEIGHTS, text), _with_C(certificate, swapped)
    remark = "is it divided by the number of rows?" if np.isclose(ratio * len(C), 1) else ""
    text = f"behaves as if C were {ratio * C.max():.4g}, not {C.max():.4g}: "
    yield (
        Cause(Mistake.C, text + (remark or f"it is off by {ratio - 1:+.1%}")),
        _with_C(certificate, ratio * C),
    )


def _objectives(certificate: Certificate, bar: Bar) -> Hypotheses:
    problem, beta, bias = certificate.problem, certificate.fit.beta, certificate.fit.bias
    total = float(beta.sum())
    unbalanced = certificate.restated(sums=(total,))
    if bias == 0:
        text = "there is no bias term, so sum(alpha * y) = 0 is not enforced"
        yield Cause(Mistake.OBJECTIVE, text), unbalanced
    elif abs(bias - total) <= bar.level(certificate.S):
        text = "the bias is penalised like a weight, as in LIBLINEAR: that is another objective"
        yield Cause(Mistake.OBJECTIVE, text), unbalanced
    if (problem.C > 0).all():
        # The squared hinge's dual has no upper bound, and 1/(2C) added to the diagonal of K.
        text = "behaves as if the hinge loss were squared: that is another objective"
        for diagonal in (1 / (2 * problem.C), 1 / problem.C):
            squared = replace(_with_C(certificate, np.inf), r=certificate.r - diagonal * beta)
            yield Cause(Mistake.OBJECTIVE, text), squared


def _rows(certificate: Certificate, bar: Bar) -> Hypotheses:
    C, beta = certificate.problem.C, certificate.fit.beta
    row = np.arange(len(C))
    untouched = len(C) - 1 - int(np.flatnonzero(beta)[-1])
    for text, skipped in [
        ("the last row were dropped", row == row[-1]),
        ("the first row were dropped", row == 0),
        # Whole blocks are processed and the remainder forgotten.
        *(
            (f"the rows after the first {kept} were dropped", row >= kept)
            for kept in (len(C) // 2**power * 2**power for power in range(3, 11))
            if 0 < len(C) - kept <= untouched
        ),
    ]:
        yield (
            Cause(Mistake.ROWS, f"behaves as if {text}"),
            _with_C(certificate, np.where(skipped, 0, C)),
        )


def _screened_rows(certificate: Certificate) -> Indices:
    """Free rows first: each gives an equation, where the others give only inequalities."""
    return np.lexsort((np.abs(certificate.e), ~certificate.free))[:SCREENED_ROWS]


def _kernels(certificate: Certificate, bar: Bar) -> Hypotheses:
    problem, fit = certificate.problem, certificate.fit
    rows = _screened_rows(certificate)
    may_rise = (fit.beta + certificate.residue < problem.hi)[rows]
    may_fall = (fit.beta - certificate.residue > problem.lo)[rows]

    def misfit(kernel: Kernel) -> float:
        try:
            sums = replace(problem, kernel=kernel).kernel_sums(problem.X[rows], fit.beta)
        except KernelOverflow:
            return np.inf
        e = problem.y[rows] - fit.bias - sums
        return float(np.max([e * may_rise, -e * may_fall]))

    # One or two equations could be met by some gamma, whatever the mistake.
    search = misfit if certificate.free.sum() > 2 else None
    for cause, kernel in kernel_mistakes(problem.kernel, problem.X, search):
        if misfit(kernel) <= bar.level(certificate.S):
            yield cause, measure(replace(problem, kernel=kernel), fit, single=bar.single)


def _effects_on_free_rows(certificate: Certificate) -> tuple[Indices, Floats]:
    """Some free rows, whose e a mending must cancel, and how each β moves their scores."""
    rows = _screened_rows(certificate)
    problem, free = certificate.problem, certificate.free[rows]
    return rows[free], problem.kernel.matrix(problem.X[rows], problem.X)[free]


def _mended(certificate: Certificate, rows: Indices, change: Floats, bar: Bar) -> Certificate:
    beta = certificate.fit.beta.copy()
    np.add.at(beta, rows, change)
    return measure(certificate.problem, Fit(beta, certificate.fit.bias), single=bar.single)


def _one_edit(certificate: Certificate, bar: Bar) -> Hypotheses:
    """If one coefficient was changed afterwards, Σβ shows by how much."""
    beta = certificate.fit.beta
    change = certificate.problem.total - beta.sum(keepdims=True)
    rows, effects = _effects_on_free_rows(certificate)
    left = np.abs(certificate.e[rows, None] - change * effects)
    # The edited row may look free only because of the edit.
    left[np.arange(len(rows)), rows] = 0
    misfit = np.where(beta != 0, left.max(axis=0, initial=0.0), np.inf)
    for row in np.argsort(misfit)[:EDITS_TRIED]:
        if misfit[row] <= bar.level(certificate.S):
            text = (
                f"one coefficient is wrong: {beta[row]:.6g} should be {beta[row] + change[0]:.6g}"
            )
            yield (
                Cause(Mistake.COEFFICIENT, text),
                _mended(certificate, np.array([row]), change, bar),
            )


def _dropped(certificate: Certificate, bar: Bar) -> Hypotheses:
    """Bring back zero coefficients greedily, until they cancel e and restore Σβ."""
    beta = certificate.fit.beta
    zeros = np.flatnonzero(beta == 0)
    rows, effects = _effects_on_free_rows(certificate)
    effects = np.vstack([effects[:, zeros], np.ones(len(zeros))])
    left = wanted = np.append(certificate.e[rows], certificate.problem.total - beta.sum())
    chosen: list[int] = []
    for _ in range(min(EDITS_TRIED, len(rows) // 2, len(zeros))):
        chosen.append(int(np.argmax(np.abs(left @ effects) / np.linalg.norm(effects, axis=0))))
        change = np.asarray(np.linalg.lstsq(effects[:, chosen], wanted)[0], np.float64)
        left = wanted - effects[:, chosen] @ change
        if np.abs(left).max() <= bar.level(certificate.S):
            text = f"behaves as if alphas of up to {np.abs(change).max():.1e} were dropped"
            yield Cause(Mistake.COEFFICIENT, text), _mended(certificate, zeros[chosen], change, bar)


def _rounded(certificate: Certificate) -> Cause | None:
    """Several free coefficients that are all short decimals were rounded."""
    free = certificate.fit.beta[certificate.free]
    for places in range(1, 5):
        if len(np.unique(np.abs(free))) > 2 and np.array_equal(free, free.round(places)):
            return Cause(
                Mistake.DIGITS, f"too few digits: coefficients are rounded to {places} decimals"
            )
    return None


def _stopped_early(certificate: Certificate, bar: Bar, optimum: Certificate | None) -> Cause:
    W = certificate.objective
    if optimum is not None:
        shortfall = f"W is {1 - W / optimum.objective:.2%} short of the optimum"
    else:
        shortfall = f"W = {W:.6g} is within {certificate.gap:.2g} of the optimum"
    text = (
        f"feasible but not optimal, as if the solver stopped early: {shortfall}, and it would "
        f"meet a tol of {certificate.violation:.2g}"
    )
    y = certificate.problem.y
    if (np.abs(y) == 1).all() and (y * certificate.e <= bar.level(certificate.S)).all():
        text += ". Every margin is at least 1: is that its only stopping test?"
    return Cause(Mistake.STOPPED_EARLY, text)
