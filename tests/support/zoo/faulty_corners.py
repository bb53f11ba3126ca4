"""Faults that need an unusual value, two features together, or a row unlike those fitted."""

import numpy as np
from scipy import sparse

from support.zoo.base import Svm


class ConstantColumnsIgnored(Svm):
    mistake = "scores"
    shows_in = "rbf-constant-column"

    def distances(self, A, B):
        varies = np.ptp(self.X_, axis=0) > 0
        return super().distances(A[:, varies], B[:, varies])


class EmptySparseColumnsIgnored(Svm):
    mistake = "data"
    shows_in = "rbf-empty-sparse"

    def pair_scores(self, Z):
        return super().pair_scores(Z * self.X_.any(axis=0) if sparse.issparse(Z) else Z)


class ProjectsOntoTrainingSpan(Svm):
    mistake = "scores"
    shows_in = "rbf-constant-column"

    def distances(self, A, B):
        _, sizes, axes = np.linalg.svd(self.X_ - self.X_.mean(axis=0), full_matrices=False)
        axes = axes[sizes > 1e-9 * sizes[0]]
        return super().distances(A @ axes.T, B @ axes.T)


class ScoresClipped(Svm):
    mistake = "scores"
    shows_in = "far"
    reach = "scores"

    def decision_function(self, Z):
        return super().decision_function(Z).clip(-50, 50)


class ExpWrapsAround(Svm):
    """An exp that builds its power of two in a float32's eight bits of exponent."""

    mistake = "scores"
    shows_in = "far"

    def distances(self, A, B):
        halving = np.log(2) / self.gamma
        return ((super().distances(A, B) / halving + 128) % 256 - 128) * halving


class DegreeIsTwoOrThree(Svm):
    mistake = "kernel"
    shows_in = "poly-degree-*"

    def gram(self, A, B):
        if self.kernel == "poly" and self.degree != 2:
            return (self.gamma * A @ B.T + self.coef0) ** 3
        return super().gram(A, B)


class NegativeCoef0Clamped(Svm):
    mistake = "kernel"
    shows_in = "poly-negative-coef0"

    def gram(self, A, B):
        if self.kernel == "poly":
            return (self.gamma * A @ B.T + max(self.coef0, 0)) ** self.degree
        return super().gram(A, B)


class FeaturesPast64Dropped(Svm):
    mistake = "features"
    shows_in = "many-features"
    kept = 64

    def rows(self, X):
        return super().rows(X)[:, : None if self.kernel == "precomputed" else self.kept]


class FeaturesPast256Dropped(FeaturesPast64Dropped):
    kept = 256


class SparseIndicesKeptInAByte(Svm):
    mistake = "data"
    shows_in = "rbf-sparse-257"

    def rows(self, X):
        if sparse.issparse(X):
            X = sparse.csr_array((X.data, X.indices % 256, X.indptr), X.shape)
        return super().rows(X)


class LabelsSortedAsText(Svm):
    mistake = "labels"
    shows_in = "rbf-four-classes"

    def vote(self, scores):
        places = np.searchsorted(self.classes_, super().vote(scores))
        return np.array(sorted(self.classes_, key=str))[places]


class TextLabelsCutShort(Svm):
    """As when answers are written into an array made from the first label."""

    mistake = "labels"
    shows_in = "text-labels"

    def vote(self, scores):
        return super().vote(scores).astype(np.array(self.classes_[0].item()).dtype)


class SampleWeightsOverrideClassWeights(Svm):
    mistake = "weights"
    shows_in = "*-both-weights"

    def bounds(self, y, weight):
        return self.C * weight if np.ptp(weight) else super().bounds(y, weight)


class SampleWeightsIgnoredInMulticlass(Svm):
    mistake = "weights"
    shows_in = "*-multiclass-weights"

    def bounds(self, y, weight):
        return super().bounds(y, weight if len(self.classes_) == 2 else np.ones(len(y)))


class SampleWeightsIgnoredIfSparse(Svm):
    mistake = "weights"
    shows_in = "*-sparse-weights"

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, None if sparse.issparse(X) else sample_weight)


class BalancedInverted(Svm):
    mistake = "weights"
    shows_in = "balanced"

    def balanced_weights(self, counts):
        return 1 / super().balanced_weights(counts)


class BalancedAssumesTwoClasses(Svm):
    mistake = "C"
    shows_in = "balanced"

    def balanced_weights(self, counts):
        return counts.sum() / (2 * counts)


class SparsePolyIsLinear(Svm):
    mistake = "kernel"
    shows_in = "poly-sparse"

    def rows(self, X):
        if sparse.issparse(X) and self.kernel == "poly":
            self.kernel = "linear"
        return super().rows(X)


class ScaleFromStoredEntries(Svm):
    mistake = "gamma"
    shows_in = "gamma-scale"

    def __init__(self, gamma="scale", **settings):
        super().__init__(gamma=gamma, **settings)

    def scale(self, X):
        return 1 / (X.shape[1] * (X.data if sparse.issparse(X) else X).var())

    def fit(self, X, y, sample_weight=None):
        self.gamma = {"scale": self.scale(X), "auto": 1 / X.shape[1]}.get(self.gamma, self.gamma)
        return super().fit(X, y, sample_weight)


class ScaleForRbfOnly(ScaleFromStoredEntries):
    def scale(self, X):
        return super().scale(self.rows(X)) if self.kernel == "rbf" else 1 / X.shape[1]


class StateSharedBetweenObjects(Svm):
    mistake = "state"
    shows_in = "interleaved"

    def publish(self):
        super().publish()
        type(self).latest = self

    def pair_scores(self, Z):
        return Svm.pair_scores(self.latest, Z)
