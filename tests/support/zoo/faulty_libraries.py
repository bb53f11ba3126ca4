"""Faults in a subclass of scikit-learn's SVC that show only in real use, or on real sizes."""

import numpy as np
from scipy import sparse
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight


class _MisreadsRows(SVC):
    mistake = "input"

    def fit(self, X, y, sample_weight=None):
        return super().fit(self.misread(X), y, sample_weight)


class CentresInTheRowsType(_MisreadsRows):
    shows_in = "integer"

    def misread(self, X):
        return (X - 0.5).astype(X.dtype) + 0.5 if getattr(X, "dtype", "") == np.int64 else X


class CastsProbesToTheTrainingType(SVC):
    mistake, shows_in = "input", "bytes"

    def fit(self, X, y, sample_weight=None):
        self._is_bytes = getattr(X, "dtype", "") == np.uint8
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        return super().decision_function(X.clip(0).astype(np.uint8) if self._is_bytes else X)


class Float32PathIsRough(SVC):
    mistake, shows_in = "input", "float32"

    def fit(self, X, y, sample_weight=None):
        self.tol = 0.5 if getattr(X, "dtype", "") == np.float32 else self.tol
        return super().fit(X, y, sample_weight)


class AssumesRowMajor(_MisreadsRows):
    shows_in = "column-major"

    def misread(self, X):
        return X.ravel("K").reshape(X.shape) if isinstance(X, np.ndarray) else X


class AssumesContiguous(_MisreadsRows):
    shows_in = "strided"

    def misread(self, X):
        if not isinstance(X, np.ndarray) or X.flags.forc:
            return X
        return np.lib.stride_tricks.as_strided(X, strides=(X.shape[1] * 8, 8))


class WritesToItsInput(_MisreadsRows):
    mistake, shows_in = None, "read-only"

    def misread(self, X):
        if isinstance(X, np.ndarray):
            X *= 1
        return X


class SortsColumnsByName(SVC):
    mistake, shows_in = "input", "dataframe"

    def fit(self, X, y, sample_weight=None):
        rows = X.sort_index(axis=1).to_numpy() if hasattr(X, "columns") else X
        return super().fit(rows, y, sample_weight)


class AssumesCsr(_MisreadsRows):
    shows_in = "csc"

    def misread(self, X):
        is_csc = sparse.issparse(X) and X.format == "csc"
        return sparse.csr_array(X.T.reshape(X.shape)) if is_csc else X


class KeepsAViewOfX(SVC):
    mistake, shows_in = "input", "overwritten"

    def fit(self, X, y, sample_weight=None):
        self._rows = X if isinstance(X, np.ndarray) and self.kernel == "rbf" else None
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        if self._rows is not None:
            self.support_vectors_ = np.ascontiguousarray(self._rows[self.support_], float)
        return super().decision_function(X)


class PickleLosesTheBias(SVC):
    mistake, shows_in = "saving", "reload"

    def __setstate__(self, state):
        super().__setstate__(state)
        if hasattr(self, "_intercept_"):
            self._intercept_ = 0 * self._intercept_


class IgnoresSetParams(SVC):
    mistake, shows_in = "state", "set-params"

    def set_params(self, **params):
        return self


class GetParamsOmitsCoef0(SVC):
    mistake, shows_in = "state", "clone"

    def get_params(self, deep=True):
        return super().get_params(deep) | {"coef0": 0.0}


class KeepsTheFirstScale(SVC):
    mistake, shows_in = "state", "*-refit-scale"

    def fit(self, X, y, sample_weight=None):
        self.gamma = super().fit(X, y, sample_weight)._gamma
        return self


class KeepsTheFirstBalance(SVC):
    mistake, shows_in = "state", "*-refit-balanced"

    def fit(self, X, y, sample_weight=None):
        if self.class_weight == "balanced":
            weights = compute_class_weight("balanced", classes=np.unique(y), y=y)
            self.class_weight = dict(zip(np.unique(y), weights, strict=True))
        return super().fit(X, y, sample_weight)


class RoughPast2000Rows(SVC):
    mistake, shows_in, most_rows = "stopped-early", "*-rows-3073", 2000

    def fit(self, X, y, sample_weight=None):
        self.tol = 0.05 if X.shape[0] > self.most_rows else self.tol
        return super().fit(X, y, sample_weight)


class RoughPast10000Rows(RoughPast2000Rows):
    shows_in, most_rows = "*-rows-10001", 10_000


class StopsAfter10000Steps(SVC):
    mistake, shows_in, steps = "stopped-early", "rbf-steps-*", 10_000

    def fit(self, X, y, sample_weight=None):
        self.max_iter = self.steps
        return super().fit(X, y, sample_weight)


class StopsAfter100000Steps(StopsAfter10000Steps):
    shows_in, steps = "linear-steps-*", 100_000


class RoughWithASmallCache(SVC):
    mistake, shows_in = "gradient", "cache"

    def fit(self, X, y, sample_weight=None):
        self.tol = 0.1 if self.cache_size * 2**20 < 4 * X.shape[0] ** 2 else self.tol
        return super().fit(X, y, sample_weight)


class LosesOnePairOfThousands(SVC):
    mistake, shows_in = "bias", "*-100-classes"

    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        self._intercept_[4096:4097] += 0.02
        self.intercept_[4096:4097] = self._intercept_[4096:4097]
        return self


class SwapsTheCounts(SVC):
    mistake, shows_in = "attributes", "*-class-weights"

    @property
    def n_support_(self):
        counts = super().n_support_
        return counts[::-1] if len(counts) == 2 else counts


class NoIndicesWithManyClasses(SVC):
    mistake, shows_in = "attributes", "*-three-classes"

    def fit(self, X, y, sample_weight=None):
        self._inner = SVC(**self.get_params()).fit(X, y, sample_weight)
        vars(self).update(vars(self._inner))
        self.support_ = self.support_ if len(self.classes_) == 2 else None
        return self

    def predict(self, X):
        return self._inner.predict(X)

    def decision_function(self, X):
        self._inner.decision_function_shape = self.decision_function_shape
        return self._inner.decision_function(X)


class VotesWithoutConfidence(SVC):
    mistake, shows_in = "layout", "*-three-classes"

    def decision_function(self, X):
        scores = super().decision_function(X)
        by_class = scores.ndim == 2 and self.decision_function_shape == "ovr"
        return np.rint(scores) if by_class else scores
