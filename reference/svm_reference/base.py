"""scikit-learn's conventions for a one-against-one SVM, with solving and scoring left open."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import inputs
from .smo import Array


class Pair(NamedTuple):
    """Two classes' rows of positive weight, their labels (+1 for the later class) and their Cᵢ."""

    rows: Array
    y: Array
    C: Array


class PairFit(NamedTuple):
    """f(x) = Σ βᵢ K(xᵢ, x) + bias, with one βᵢ for each of the pair's rows."""

    beta: Array
    bias: float
    steps: int


class BaseSVC(ClassifierMixin, BaseEstimator, ABC):
    """Settings and fitted attributes mean what they mean in `sklearn.svm.SVC`.

    C may be infinite, and `gamma_` is the number that `gamma` came to, or 0 if it is unused.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-8,
        class_weight: Mapping[Any, float] | str | None = None,
        max_iter: int = 1_000_000,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties

    @abstractmethod
    def _solve_pairs(self, X: Any, pairs: Sequence[Pair]) -> list[PairFit]:
        """Solve each pair's dual. X is the whole training set: float64, dense or CSR."""

    @abstractmethod
    def _kernel_sums(self, Z: Any, coef: Array) -> Array:
        """K(Z, support vectors) @ coef. A precomputed Z has a column for every training row."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        # A fit that fails must not leave the last model behind, half overwritten.
        self.__dict__.pop("intercept_", None)
        X, y = self._checked_training_set(X, y)
        weight = inputs.checked_weights(sample_weight, len(y), "sample_weight")
        reads_gamma = self.kernel in ("rbf", "poly", "sigmoid")
        self.gamma_ = inputs.numeric_gamma(self.gamma, X, weight) if reads_gamma else 0.0
        self.class_weight_ = inputs.class_weights(
            self.class_weight, self.classes_, np.bincount(y, weight)
        )
        pairs = self._pairs(y, weight * self.class_weight_[y])
        self._store(X, y, pairs, self._solve_pairs(X, pairs))
        return self

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes. For more, a score for each class ("ovr") or pair ("ovo")."""
        f = self._pair_scores(X)
        if len(self.classes_) == 2:
            return f[:, 0]
        return self._sign * f if self.decision_function_shape == "ovo" else self._class_scores(f)

    def predict(self, X: Any) -> Array:
        """The class with most votes. A tie goes to the first, unless `break_ties` is set."""
        f = self._pair_scores(X)
        ranking = self._class_scores(f) if self.break_ties else self._votes(f)
        return self.classes_[ranking.argmax(axis=1)]

    @property
    def coef_(self) -> Array:
        """w = Σ βᵢxᵢ, with a row for each pair."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with the linear kernel")
        check_is_fitted(self)
        return self._pair_coef().T @ self.support_vectors_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def _checked_training_set(self, X: Any, y: Any) -> tuple[Any, Array]:
        """X, and y as indices into `classes_`."""
        inputs.check_settings(self.get_params(deep=False))
        inputs.check_not_ragged(X)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be a square Gram matrix, not {X.shape}")
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}; an SVM needs two")
        return _without_repeated_entries(X), y

    def _pairs(self, y: Array, weight: Array) -> list[Pair]:
        if (weightless := self.classes_[np.bincount(y, weight) == 0]).size:
            raise ValueError(f"every row of class {weightless[0]} has weight zero")
        pairs = []
        for earlier, later in zip(*self._class_pairs, strict=True):
            rows = np.flatnonzero(((y == earlier) | (y == later)) & (weight > 0))
            signs = np.where(y[rows] == later, 1.0, -1.0)
            pairs.append(Pair(rows, signs, float(self.C) * weight[rows]))
        return pairs

    def _store(self, X: Any, y: Array, pairs: Sequence[Pair], fits: Sequence[PairFit]) -> None:
        """LIBSVM's layout: vectors by class, each with a coefficient against every other class."""
        beta = np.zeros((len(self.classes_) - 1, len(y)))
        for earlier, later, pair, fit in zip(*self._class_pairs, pairs, fits, strict=True):
            beta[np.where(pair.y > 0, earlier, later - 1), pair.rows] = fit.beta
        support = np.flatnonzero(beta.any(axis=0))
        self.support_ = support[y[support].argsort(kind="stable")].astype(np.int32)
        self.support_vectors_ = (
            np.empty((0, 0)) if self.kernel == "precomputed" else X[self.support_]
        )
        self.n_support_ = np.bincount(y[support]).astype(np.int32)
        self.dual_coef_ = self._sign * beta[:, self.support_]
        self.n_iter_ = np.array([fit.steps for fit in fits])
        self.fit_status_ = 0
        self.shape_fit_ = X.shape
        self.intercept_ = self._sign * np.array([fit.bias for fit in fits])

    @property
    def _class_pairs(self) -> tuple[Array, ...]:
        """The earlier and the later class of each pair: (0, 1), (0, 2), …, (1, 2), …"""
        return np.triu_indices(len(self.classes_), 1)

    @property
    def _sign(self) -> int:
        """With more than two classes, scikit-learn counts a pair's earlier class as positive."""
        return 1 if len(self.classes_) == 2 else -1

    def _pair_coef(self) -> Array:
        """`dual_coef_` unpacked to a row for each support vector and a column for each pair."""
        owner = np.repeat(np.arange(len(self.classes_)), self.n_support_)[:, None]
        earlier, later = self._class_pairs
        coef = self.dual_coef_.T
        return (owner == earlier) * coef[:, later - 1] + (owner == later) * coef[:, earlier]

    def _pair_scores(self, X: Any) -> Array:
        """f(x) with a column for each pair, positive for the later class."""
        check_is_fitted(self)
        inputs.check_not_ragged(X)
        Z = validate_data(self, X, accept_sparse="csr", dtype=np.float64, order="C", reset=False)
        sums = self._kernel_sums(_without_repeated_entries(Z), self._pair_coef())
        return self._sign * (sums + self.intercept_)

    def _by_class(self, for_earlier: Array, for_later: Array) -> Array:
        """Add up what each pair gives to each of its two classes."""
        earlier, later = np.eye(len(self.classes_))[np.array(self._class_pairs)]
        return for_earlier @ earlier + for_later @ later

    def _votes(self, f: Array) -> Array:
        return self._by_class(f <= 0, f > 0)

    def _class_scores(self, f: Array) -> Array:
        """Votes, plus the summed scores squeezed into (−⅓, ⅓) so that they only break ties."""
        confidence = self._by_class(-f, f)
        return self._votes(f) + confidence / (3 * (abs(confidence) + 1))


def _without_repeated_entries(X: Any) -> Any:
    """A sparse matrix may store one cell several times, or out of order."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
