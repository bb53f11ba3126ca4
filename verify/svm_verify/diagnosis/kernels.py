"""The wrong kernels that implementations are known to compute."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy

from svm_verify.core.arrays import Floats, Rows, dense, squared_norms
from svm_verify.core.errors import KernelOverflow
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Hypotheses, Suspect
from svm_verify.formulations.tasks import make_kernel
from svm_verify.kernels.kernel import Kernel

# Hypotheses that need dense copies of the data are skipped beyond this many cells.
DENSE_CELLS = 10**7
# Beyond this, guesses such as 1/gamma² would overflow.
WILDEST_GAMMA = 1e50


def kernels_in_training(suspect: Suspect, any_bias: bool = False) -> Hypotheses:
    """Each wrong kernel under which some rows, free ones first, would meet their conditions."""
    certificate, rows, model = suspect.certificate, suspect.screened, suspect.placed.model
    problem, beta, Z = certificate.problem, certificate.fit.beta, suspect.data_of(rows)
    may_rise = (beta + certificate.residue < problem.hi)[rows]
    may_fall = (beta - certificate.residue > problem.lo)[rows]
    column = model.column(suspect.index)

    def misfit(kernel: Kernel) -> float:
        try:
            scores = replace(column, kernel=kernel).scores(Z)[:, 0]
        except KernelOverflow:
            return np.inf
        e = suspect.without_tube(rows, problem.y[rows] - scores)
        breaches = e[may_rise].max(initial=-np.inf), -e[may_fall].min(initial=np.inf)
        return float(np.mean(breaches) if any_bias else np.max(breaches))

    # One or two equations could be met by some gamma, whatever the mistake.
    search = misfit if certificate.free.sum() > 2 else None
    for cause, kernel in kernel_mistakes(problem.kernel, suspect.task.X, search):
        if misfit(kernel) <= 2 * suspect.level:
            task = replace(suspect.task, kernel=kernel)
            yield cause, suspect.under(task, replace(model, kernel=kernel))


def kernel_mistakes(
    kernel: Kernel, X: Rows, misfit: Callable[[Kernel], float] | None = None
) -> Iterator[tuple[Cause, Kernel]]:
    """Kernels that may have been computed in place of `kernel`, likeliest first.

    Given a measure of `misfit`, the last one has the gamma that fits best.
    """
    if not kernel.has_formula:
        return
    has_gamma = "gamma" in kernel.parameters and 1 / WILDEST_GAMMA < kernel.gamma < WILDEST_GAMMA
    if has_gamma:
        for gamma, question in _gamma_mistakes(kernel, X):
            yield (
                _gamma_cause(kernel, gamma, question)._replace(guess=question),
                replace(kernel, gamma=gamma),
            )
    for text, other in _formula_mistakes(kernel):
        if other != kernel:
            yield Cause(Mistake.KERNEL, f"behaves as if {text}", text), other
    if X.shape[0] * X.shape[1] <= DENSE_CELLS:
        yield from _data_mistakes(kernel, dense(X))
    if has_gamma and misfit:
        gamma = _best_gamma(kernel, misfit)
        change = f"it is off by {gamma / kernel.gamma - 1:+.1%}"
        yield _gamma_cause(kernel, gamma, change), replace(kernel, gamma=gamma)


def _gamma_cause(kernel: Kernel, gamma: float, remark: str) -> Cause:
    return Cause(
        Mistake.GAMMA, f"behaves as if gamma were {gamma:.4g}, not {kernel.gamma:.4g}: {remark}"
    )


def _gamma_mistakes(kernel: Kernel, X: Rows) -> list[tuple[float, str]]:
    gamma, features = kernel.gamma, X.shape[1]
    scale = make_kernel(X, "rbf", "scale").gamma
    guesses = [
        (gamma / 2, "is there a stray factor of 2, or is it treated as 1/sigma²?"),
        (2 * gamma, "is a factor of 2 missing?"),
        (1 / (2 * gamma**2), "is it treated as sigma?"),
        (1 / gamma**2, "is it treated as sigma?"),
        (1 / (2 * gamma), "is it treated as sigma²?"),
        (1 / gamma, "is it divided by, instead of multiplied?"),
        (gamma**2, "is it squared?"),
        (1.0, "is it ignored?"),
        (1 / features, 'is it replaced by "auto", 1 / features?'),
        (scale, 'is it replaced by "scale"?'),
        ((scale / features) ** 0.5, "is it derived from the standard deviation of X?"),
        (gamma / features, "is the distance averaged over features, instead of summed?"),
    ]
    return [(guess, question) for guess, question in guesses if guess != gamma]


def _best_gamma(kernel: Kernel, misfit: Callable[[Kernel], float]) -> float:
    """Search a factor of 1,000 either way, on grids that close in on the best point."""
    gamma, step = kernel.gamma, 2.0
    for reach in (10, *[2] * 12):
        grid = gamma * step ** np.arange(-reach, reach + 1.0)
        errors = [misfit(replace(kernel, gamma=float(guess))) for guess in grid]
        gamma, step = float(grid[np.argmin(errors)]), step ** (1 / 3)
    return gamma


def _formula_mistakes(kernel: Kernel) -> Iterator[tuple[str, Kernel]]:
    def unsquared(A: Rows, B: Rows) -> Floats:
        squares = np.add.outer(squared_norms(A), squared_norms(B)) - 2 * dense(A @ B.T)
        return np.exp(-kernel.gamma * np.sqrt(np.maximum(squares, 0)))

    if kernel.name == "rbf":
        yield "the distance in the RBF kernel were not squared", _callable(unsquared)
    if kernel.name == "sigmoid":
        yield "the sigmoid kernel were negated", _callable(lambda A, B: -kernel.matrix(A, B))
        logistic = _callable(
            lambda A, B: scipy.special.expit(kernel.gamma * dense(A @ B.T) + kernel.coef0)
        )
        yield "the sigmoid kernel used the logistic function in place of tanh", logistic
    if "coef0" in kernel.parameters:
        for coef0 in (0.0, 1.0, -kernel.coef0):
            yield f"coef0 were {coef0:g}, not {kernel.coef0:g}", replace(kernel, coef0=coef0)
        if kernel.coef0 > 0:
            swapped = replace(kernel, gamma=kernel.coef0, coef0=kernel.gamma)
            yield "gamma and coef0 were in each other's place", swapped
    if kernel.name == "poly":
        for degree in range(1, kernel.degree + 3):
            yield f"degree were {degree}, not {kernel.degree}", replace(kernel, degree=degree)
    for name in ("linear", "rbf"):
        yield f"the kernel were {name}, not {kernel.name}", replace(kernel, name=name)


def _data_mistakes(kernel: Kernel, X: Floats) -> Iterator[tuple[Cause, Kernel]]:
    def seen_through(shift: Floats, scale: Floats) -> Kernel:
        scale = np.where(scale > 0, scale, 1.0)
        return _callable(
            lambda A, B: kernel.matrix((dense(A) - shift) / scale, (dense(B) - shift) / scale)
        )

    low, span = X.min(axis=0), np.ptp(X, axis=0)
    for how, shift, scale in [
        ("standardised", X.mean(axis=0), X.std(axis=0)),
        ("standardised", X.mean(axis=0), X.std(axis=0, ddof=len(X) > 1)),
        ("scaled to [0, 1]", low, span),
        ("scaled to [-1, 1]", low + span / 2, span / 2),
    ]:
        text = f"behaves as if the features were {how} first: is there hidden scaling?"
        yield Cause(Mistake.SCALING, text, how), seen_through(shift, scale)
    if (X % 1).any():
        whole = _callable(lambda A, B: kernel.matrix(np.trunc(dense(A)), np.trunc(dense(B))))
        text = "behaves as if the features were cast to integers"
        yield Cause(Mistake.FEATURES, text, "whole"), whole
    if X.shape[1] > 1:
        shorter = _callable(lambda A, B: kernel.matrix(A[:, :-1], B[:, :-1]))
        yield Cause(Mistake.FEATURES, "behaves as if the last feature were dropped"), shorter


def shifted_columns(kernel: Kernel) -> Iterator[tuple[Cause, Kernel]]:
    """The kernel with a row's columns one place off from a vector's, as a reloaded model may be."""

    def padded(before: int) -> Kernel:
        one, other = [(0, 0), (before, 1 - before)], [(0, 0), (1 - before, before)]
        return _callable(lambda A, B: kernel.matrix(np.pad(dense(A), one), np.pad(dense(B), other)))

    text = "behaves as if the columns were shifted by one: do features count from both 0 and 1?"
    for before in (0, 1) if kernel.has_formula else ():
        yield Cause(Mistake.FEATURES, text, "shifted"), padded(before)


def _callable(function: Callable[[Rows, Rows], Floats]) -> Kernel:
    return Kernel("callable", function=function)
