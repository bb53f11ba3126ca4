"""Both SVMs on our solver.

Distances and products depend on neither C nor gamma, so one matrix serves all the candidates and
class pairs of a split. Its rows are the training rows, sorted by class, and then the test rows.
"""

import numpy as np

from svm_verify.comparison.metrics import Prediction
from svm_verify.comparison.models import Candidate
from svm_verify.core.arrays import Floats, Indices, squared_norms
from svm_verify.core.problem import Fit
from svm_verify.core.schemes import by_class, class_pairs, wins
from svm_verify.optimum.api import solve
from svm_verify.optimum.gram import solve_gram
from svm_verify.tolerances.comparison import LOWEST_EXPONENT, SEARCH_TOL

# 512 MB, or about 12,500 rows.
# A larger split shares nothing, and each fit keeps to the solver's own memory budget.
SHARED_ENTRIES = 2**26


def bytes_needed(X: Floats) -> int:
    """One worker's memory: the shared matrix, a kernel matrix, the solver's, and copies of X."""
    return 3 * 8 * min(len(X) ** 2, SHARED_ENTRIES) + 4 * X.nbytes


def predict_with_svms(
    kernel: str, candidates: list[Candidate], X: Floats, y: Indices, Z: Floats
) -> list[Prediction]:
    sizes = np.bincount(y)
    if len(X) * (len(X) + len(Z)) > SHARED_ENTRIES:
        models = (solve(X, y, kernel=kernel, **candidate).model for candidate in candidates)
        return [_prediction(model.scores(Z), len(sizes)) for model in models]
    rows = np.vstack([X[np.argsort(y, kind="stable")], Z])
    search = _search_rbf if kernel == "rbf" else _search_linear
    return search(candidates, rows, sizes)


class _Pair:
    """Two classes, each a run of the sorted training rows."""

    def __init__(self, negative: slice, positive: slice) -> None:
        self.runs = negative, positive
        self.rows = np.r_[negative, positive]
        self.y = np.where(self.rows < positive.start, -1.0, 1.0)

    def solve(self, K: Floats, C: float, start: Floats) -> Fit:
        hi = np.maximum(C * self.y, 0.0)
        return solve_gram(self._gram(K), self.y, hi - C, hi, start, SEARCH_TOL)

    def _gram(self, K: Floats) -> Floats:
        (a, b), n = self.runs, len(self.y)
        if n == K.shape[1]:
            return K[:n]
        gram, m = np.empty((n, n)), a.stop - a.start
        gram[:m, :m], gram[:m, m:], gram[m:, :m], gram[m:, m:] = K[a, a], K[a, b], K[b, a], K[b, b]
        return gram


def _pairs(sizes: Indices) -> list[_Pair]:
    runs = [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]
    return [_Pair(runs[negative], runs[positive]) for negative, positive in class_pairs(len(runs))]


def _search_rbf(candidates: list[Candidate], rows: Floats, sizes: Indices) -> list[Prediction]:
    """Fit each RBF candidate from β = 0, since starting from another gamma's fit is no quicker."""
    n, pairs, norms = sizes.sum(), _pairs(sizes), squared_norms(rows)
    distances = rows @ (-2 * rows[:n].T)
    distances += norms[:, None]
    distances += norms[:n]
    np.fill_diagonal(distances, 0.0)
    np.maximum(distances, 0.0, out=distances)
    K, furthest = np.empty_like(distances), distances.max()
    predictions = []
    for candidate in candidates:
        np.multiply(distances, -candidate["gamma"], out=K)
        if -candidate["gamma"] * furthest < LOWEST_EXPONENT:
            np.maximum(K, LOWEST_EXPONENT, out=K)
        np.exp(K, out=K)
        fits = [pair.solve(K, candidate["C"], np.zeros_like(pair.y)) for pair in pairs]
        predictions.append(_prediction(_scores(K[n:], pairs, fits), len(sizes)))
    return predictions


def _search_linear(candidates: list[Candidate], rows: Floats, sizes: Indices) -> list[Prediction]:
    """Fit the linear candidates by rising C, each starting from the fit before it.

    Once no coefficient is at its bound, a larger C has the same optimum, and the fit is reused.
    """
    n, pairs = sizes.sum(), _pairs(sizes)
    K = rows @ rows[:n].T
    fits = [Fit(np.zeros_like(pair.y), 0.0) for pair in pairs]
    predictions, last = {}, 0.0
    for C in sorted({candidate["C"] for candidate in candidates}):
        fits = [
            pair.solve(K, C, fit.beta / (last or 1.0) * C) if abs(fit.beta).max() == last else fit
            for pair, fit in zip(pairs, fits, strict=True)
        ]
        predictions[C], last = _prediction(_scores(K[n:], pairs, fits), len(sizes)), C
    return [predictions[candidate["C"]] for candidate in candidates]


def _scores(K: Floats, pairs: list[_Pair], fits: list[Fit]) -> Floats:
    coef = np.zeros((len(pairs), K.shape[1]))
    for row, pair, fit in zip(coef, pairs, fits, strict=True):
        row[pair.rows] = fit.beta
    return K @ coef.T + [fit.bias for fit in fits]


def _prediction(scores: Floats, class_count: int) -> Prediction:
    """Turn the class pairs' scores into labels, and into a score for each class."""
    labels = wins(scores, class_count).argmax(axis=1)
    return Prediction(by_class(scores, class_count) if class_count > 2 else scores, labels)
