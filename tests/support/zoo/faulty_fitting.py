"""Faults in the bias, the kernel, the bounds, the objective and the data that is fitted."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from support.zoo.base import Svm, is_free


class BiasNegated(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return -super().bias(r, beta, y, C)


class BiasOffByAHundredth(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return super().bias(r, beta, y, C) + 0.01


class BiasFromFirstVector(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return r[beta != 0][0]


class BiasAveragedOverVectors(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return r[beta != 0].mean()


class BiasAveragedOverRows(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return r.mean()


class BiasFromSigns(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return (y - np.sign(y - r)).mean()


class BiasZeroWithoutFreeVectors(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        return super().bias(r, beta, y, C) if is_free(beta, C).any() else 0.0


class BiasIntervalFromVectorsOnly(Svm):
    mistake = "bias"

    def bias(self, r, beta, y, C):
        used = beta != 0
        return super().bias(r[used], beta[used], y[used], C[used])


class GammaHalved(Svm):
    mistake = "gamma"

    def used_gamma(self):
        return self.gamma / 2


class GammaDoubled(Svm):
    mistake = "gamma"

    def used_gamma(self):
        return self.gamma * 2


class GammaOffByAPercent(Svm):
    mistake = "gamma"

    def used_gamma(self):
        return self.gamma * 1.01


class GammaTakenForSigma(Svm):
    mistake = "gamma"

    def used_gamma(self):
        return 1 / (2 * self.gamma**2) if self.kernel == "rbf" else self.gamma


class GammaFromStandardDeviation(Svm):
    mistake = "gamma"

    def used_gamma(self):
        return 1 / (self.X_.shape[1] * self.X_.std())


class ScaleFromStandardDeviation(Svm):
    """Right for any number, but not for the word that is its default."""

    mistake = "gamma"

    def __init__(self, gamma="scale", **settings):
        super().__init__(gamma=gamma, **settings)

    def used_gamma(self):
        features = self.X_.shape[1]
        words = {"scale": 1 / (features * self.X_.std()), "auto": 1 / features}
        return words.get(self.gamma, self.gamma)


class DistanceNotSquared(Svm):
    mistake = "kernel"

    def distances(self, A, B):
        return cdist(A, B)


class SigmoidNegated(Svm):
    mistake = "kernel"

    def gram(self, A, B):
        return super().gram(A, B) * (-1 if self.kernel == "sigmoid" else 1)


class GammaAndCoef0Swapped(Svm):
    mistake = "kernel"

    def gram(self, A, B):
        if self.kernel == "poly":
            return (self.coef0 * A @ B.T + self.gamma) ** self.degree
        return super().gram(A, B)


class DegreeOffByOne(Svm):
    mistake = "kernel"

    def gram(self, A, B):
        if self.kernel == "poly":
            return (self.gamma * A @ B.T + self.coef0) ** (self.degree + 1)
        return super().gram(A, B)


class HiddenScaling(Svm):
    mistake = "scaling"

    def gram(self, A, B):
        if self.kernel == "precomputed":
            return A
        mean, spread = self.X_.mean(axis=0), self.X_.std(axis=0)
        spread[spread == 0] = 1
        return super().gram((A - mean) / spread, (B - mean) / spread)


class LastFeatureDropped(Svm):
    mistake = "features"

    def distances(self, A, B):
        kept = max(1, A.shape[1] - 1)
        return super().distances(A[:, :kept], B[:, :kept])


class COffByAPercent(Svm):
    mistake = "C"

    def bounds(self, y, weight):
        return super().bounds(y, weight) * 1.01


class CDividedByRows(Svm):
    mistake = "C"

    def bounds(self, y, weight):
        return super().bounds(y, weight) / len(y)


class CIgnored(Svm):
    mistake = "C"

    def bounds(self, y, weight):
        return super().bounds(y, weight) / self.C


class SampleWeightsIgnored(Svm):
    mistake = "weights"

    def bounds(self, y, weight):
        return super().bounds(y, np.ones(len(y)))


class ClassWeightsIgnored(Svm):
    mistake = "weights"

    def class_weights(self):
        return np.ones(len(self.classes_))


class ClassWeightsSwapped(Svm):
    mistake = "weights"

    def class_weights(self):
        return super().class_weights()[::-1]


class LastRowDropped(Svm):
    mistake = "rows"

    def bounds(self, y, weight):
        return super().bounds(y, weight) * (np.arange(len(y)) < len(y) - 1)


class RemainderOfBlockDropped(Svm):
    mistake = "rows"

    def bounds(self, y, weight):
        kept = len(y) // 128 * 128 or len(y)
        return super().bounds(y, weight) * (np.arange(len(y)) < kept)


class SmallAlphasDropped(Svm):
    mistake = "coefficient"

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K, y, C)
        return np.where(np.abs(beta) < 1e-3, 0, beta), bias


class SquaredHinge(Svm):
    mistake = "objective"

    def fit_pair(self, K, y, C):
        K = K + np.diag(1 / (2 * np.maximum(C, 1e-9)))
        return super().fit_pair(K, y, np.where(C > 0, 1e9, 0))


class NoBias(Svm):
    mistake = "objective"

    def solve(self, K, y, C):
        box = np.column_stack([np.minimum(0, C * y), np.maximum(0, C * y)])
        options = {"ftol": 0, "gtol": 1e-6, "maxiter": 500}

        def dual(beta):
            slope = K @ beta - y
            return beta @ (slope - y) / 2, slope

        return minimize(dual, 0 * y, jac=True, bounds=box, options=options).x

    def bias(self, r, beta, y, C):
        return 0.0


class PenalisedBias(NoBias):
    mistake = "objective"

    def fit_pair(self, K, y, C):
        beta = self.solve(K + 1, y, C)
        return beta, beta.sum()


class SignFollowsFirstRow(Svm):
    mistake = "sign"

    def fit_pair(self, K, y, C):
        return super().fit_pair(K, y * y[0], C)


class SparseValuesReadAsOnes(Svm):
    mistake = "data"

    def rows(self, X):
        return super().rows(X != 0 if sparse.issparse(X) else X)


class SparseIndicesAssumedSorted(Svm):
    mistake = "data"

    def rows(self, X):
        if sparse.issparse(X):
            X = sparse.csr_array((X.data, X.sorted_indices().indices, X.indptr), X.shape)
        return super().rows(X)


class CentresInputInPlace(Svm):
    mistake = "input"

    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        if isinstance(X, np.ndarray):
            X -= X.mean(axis=0)
        return self


class KeepsBiasOfEarlierFit(Svm):
    mistake = "bias"

    def publish(self):
        self.b_ = self.b_ + getattr(self, "last_bias_", 0.0)
        self.last_bias_ = self.b_[0]
        super().publish()
