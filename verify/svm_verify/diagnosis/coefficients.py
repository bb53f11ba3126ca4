"""Hypotheses in which training was right, and a few coefficients were changed afterwards."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.certificate import measure
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Hypotheses, Suspect
from svm_verify.tolerances.bar import DOUBT_FACTOR
from svm_verify.tolerances.causes import DUST_SHARE

# Of each kind. Trying one costs a whole certificate.
CANDIDATES = 2
MOST_DROPPED = 4

Changes = list[tuple[int, float]]


def rounded(suspect: Suspect) -> Cause | None:
    """Name too few digits, if the coefficients show that.

    Several free coefficients that are all short decimals were rounded.
    """
    free = suspect.certificate.fit.beta[suspect.certificate.free]
    for places in range(1, 5):
        if len(np.unique(np.abs(free))) > 2 and np.array_equal(free, free.round(places)):
            text = f"too few digits: coefficients are rounded to {places} decimals"
            return Cause(Mistake.DIGITS, text)
    return None


def edited(suspect: Suspect) -> Hypotheses:
    """One coefficient was changed. Σβ shows by how much, unless that sum is itself inferred."""
    coef, sums = suspect.coef, suspect.certificate.problem.sums
    if sums and sums[0] and suspect.task.formulation.inferred:
        changes = [*_back_to_one(suspect), *_best_fitting(suspect, None)]
    elif suspect.dual.imbalance.failed:
        missing = sums[0] - float(coef.sum())
        vectors = [*_back_to_a_common_value(suspect, missing), *_worst_placed(suspect)]
        changes = [*((int(own), missing) for own in vectors), *_best_fitting(suspect, missing)]
    else:
        return
    for vector, change in dict.fromkeys(changes):
        mended = coef.copy()
        mended[vector] += change
        text = (
            f"one coefficient is wrong: the model holds if the alpha of vector {vector + 1} "
            f"is {abs(mended[vector]):.6g}, not {abs(coef[vector]):.6g}"
        )
        yield Cause(Mistake.COEFFICIENT, text), suspect.with_column(mended)


def _back_to_one(suspect: Suspect) -> Changes:
    """The coefficients nearest to a bound of 1 that are not at it."""
    coef = suspect.coef
    off = np.flatnonzero((coef != 0) & (coef != 1))
    return [(int(v), 1 - coef[v]) for v in off[np.argsort(np.abs(coef[off] - 1))[:CANDIDATES]]]


def _back_to_a_common_value(suspect: Suspect, missing: float) -> Indices:
    """Coefficients that the missing amount takes to a value that several others have."""
    everywhere, coef = sparse.coo_array(suspect.placed.model.coef).data, suspect.coef
    sizes, counts = np.unique(np.abs(everywhere[everywhere != 0]), return_counts=True)
    common = sizes[np.argsort(-counts)[: len(suspect.task.classes) + 1]]
    miss = np.abs(np.abs(coef[coef != 0] + missing)[:, None] - common).min(axis=1)
    return np.flatnonzero(coef)[_ranked(coef, miss)]


def _worst_placed(suspect: Suspect) -> Indices:
    """The vectors at the free row that is furthest from its margin.

    Under a narrow kernel, a wrong coefficient moves no score but its own.
    """
    certificate, points = suspect.certificate, suspect.placed.points
    worst = certificate.problem.data_rows[np.argmax(np.abs(certificate.e) * certificate.free)]
    at_worst = (suspect.coef != 0) & (points.of_vector == points.of_row[worst])
    return np.flatnonzero(at_worst)[:CANDIDATES]


def _best_fitting(suspect: Suspect, missing: float | None) -> Changes:
    """Coefficients whose change best returns the free vectors to their margin."""
    rows, coef = _surely_free(suspect), suspect.coef
    if len(rows) == 0:
        return []
    column = suspect.placed.model.column(suspect.index)
    Z = column.kernel.against(suspect.data_of(rows), column.support)
    effect = suspect.without_tube(rows, column.kernel.matrix(Z, column.vectors))
    e = suspect.without_tube(rows, suspect.certificate.e[rows])
    change = np.full(effect.shape[1], missing)
    if missing is None:
        change = np.nan_to_num(e @ effect / (effect**2).sum(axis=0))
    best = _ranked(coef, np.linalg.norm(e[:, None] - effect * change, axis=0))
    return [(int(np.flatnonzero(coef)[own]), float(change[own])) for own in best]


def _surely_free(suspect: Suspect) -> Indices:
    """Some rows that are free and lie near their margin.

    A bounded vector whose coefficient was lowered looks free, but is far off its margin.
    """
    rows = suspect.screened[suspect.certificate.free[suspect.screened]]
    breach = np.abs(suspect.certificate.e[rows])
    return rows[breach <= DOUBT_FACTOR * np.median(breach)] if len(rows) else rows


def _ranked(coef: Floats, misfit: Floats) -> Indices:
    """The places of the coefficients likeliest to have been changed.

    A coefficient that others equal is at a bound, and so not the one that was changed.
    """
    _, size, counts = np.unique(np.abs(coef[coef != 0]), return_inverse=True, return_counts=True)
    return np.lexsort((misfit, counts[size] > 1))[:CANDIDATES]


def left_outside(suspect: Suspect) -> Hypotheses:
    """Some alphas started below 0, where the solver took them for 0 and never moved them."""
    problem, fit = suspect.certificate.problem, suspect.certificate.fit
    is_negative = np.where(fit.beta < 0, problem.lo == 0, problem.hi == 0) & (fit.beta != 0)
    if len(problem.sums) == 1 and is_negative.any() and not suspect.dual.imbalance.failed:
        rest = replace(fit, beta=np.where(is_negative, 0.0, fit.beta))
        problem = replace(problem, sums=(float(rest.beta.sum()),))
        text = (
            f"an alpha is {-np.abs(fit.beta[is_negative]).max():.4g}, and the others are optimal "
            "as if it were 0: does the start lie outside the box?"
        )
        variant = measure(problem, rest, single=suspect.bar.single)
        yield Cause(Mistake.CLIPPING, text, "start"), variant


def dropped(suspect: Suspect) -> Hypotheses:
    """Bring back zero coefficients greedily, until they cancel e and restore Σβ."""
    certificate = suspect.certificate
    problem, beta = certificate.problem, certificate.fit.beta
    zeros, rows = np.flatnonzero(beta == 0), suspect.screened[certificate.free[suspect.screened]]
    # Dropping alphas breaks their sum.
    if not (
        problem.sums and len(rows) and abs(problem.total - beta.sum()) > DUST_SHARE * certificate.B
    ):
        return
    X = problem.X
    effects = np.vstack([problem.kernel.matrix(X[rows], X, zeros), np.ones(len(zeros))])
    left = wanted = np.append(certificate.e[rows], problem.total - beta.sum())
    chosen: list[int] = []
    for _ in range(min(MOST_DROPPED, len(rows) // 2, len(zeros))):
        chosen.append(int(np.argmax(np.abs(left @ effects) / np.linalg.norm(effects, axis=0))))
        change = np.asarray(np.linalg.lstsq(effects[:, chosen], wanted)[0], np.float64)
        left = wanted - effects[:, chosen] @ change
        if np.abs(left).max() <= suspect.level:
            mended = replace(
                certificate.fit, beta=beta + np.bincount(zeros[chosen], change, len(beta))
            )
            text = f"behaves as if alphas of up to {np.abs(change).max():.1e} were dropped"
            yield (
                Cause(Mistake.COEFFICIENT, text),
                measure(problem, mended, single=suspect.bar.single),
            )
