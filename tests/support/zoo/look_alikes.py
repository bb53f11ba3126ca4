"""Faults whose answers look alike, though they lie in different parts of a solver.

Beside its `mistake`, each names `words` of the cause that tells it from the others, and the cases
that it `shows_in`.
"""

import numpy as np

from support.zoo.base import Smo, Svm, is_free, movable
from support.zoo.types_base import NuSvc, OneClass

FEW = "*-separable *-overlapping linear-low-C linear-unbalanced"
FRACTIONS = "*-fraction"


class _Spoils(Svm):
    mistake, shows_in = "coefficient", FEW

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K, y, C)
        return self.stored(beta, y), bias


class StoresOneClassOnly(_Spoils):
    words = "some of its coefficients are missing"

    def stored(self, beta, y):
        return beta * (y > 0)


class StoresInReverseOrder(_Spoils):
    mistake, words = "order", "on other rows"

    def stored(self, beta, y):
        for side in (y < 0, y > 0):
            beta[side] = beta[side][::-1]
        return beta


class StoresSomeSignsFlipped(_Spoils):
    mistake, words = "sign", "have the wrong sign"

    def stored(self, beta, y):
        return beta * np.resize([1, -1], len(y))


class StoresNothing(_Spoils):
    words = "shows no coefficients"

    def stored(self, beta, y):
        return 0 * beta


class StoresUnwrittenMemory(Svm):
    mistake, words, shows_in = "coefficient", "never written", FEW

    def fit_pair(self, K, y, C):
        return np.where(y > 0, np.arange(len(y)).view(float), C), 0.0


class SortsOnlyItsLabels(Svm):
    mistake, words, shows_in = "order", "other class's label", FEW

    def fit_pair(self, K, y, C):
        return super().fit_pair(K, np.sort(y), C)


class SolvesForRowsInAnotherOrder(Svm):
    mistake, words, shows_in = "order", "stay together", FEW

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K[::-1, ::-1], y, C)
        return beta[::-1] * (np.arange(len(y)) > 0), bias


class NeverUpdatesItsErrors(Smo):
    mistake, words, shows_in = "gradient", "gradient never updated", "rbf-overlapping rbf-low-C"

    def fit_pair(self, K, y, C):
        return super().fit_pair(0 * K, y, C)


class OverlooksRowsAtZero(Smo):
    mistake, words, shows_in = "stopped-early", "Only rows at a bound", "rbf-separable rbf-ring"

    def pair(self, r, beta, y, C):
        rows = np.flatnonzero((beta != 0) | (np.arange(len(y)) % 3 > 0))
        pair = super().pair(r[rows], beta[rows], y[rows], C[rows])
        return pair and tuple(rows[list(pair)])


class TakesZeroForTheNegativeLabel(Smo):
    mistake, words, shows_in = "untrained", "both signs of y", FEW

    def fit_pair(self, K, y, C):
        beta, y = np.zeros(len(y)), np.maximum(y, 0)
        rise, fall = movable(beta, y, C)
        return beta, (y[rise].max() + np.min(y[fall] * 1.0, initial=np.inf)) / 2


class DividesByTheWrongCount(Svm):
    mistake, words, shows_in = "not-finite", "coefficients are right but the bias", FEW

    def bias(self, r, beta, y, C):
        return r[is_free(beta, C)].sum() / np.float64(0)


class DotProductIsNotSummed(Svm):
    mistake, words, shows_in = "kernel", "what they share", "linear-[slo]*ing linear-low-C poly-c*"

    def gram(self, A, B):
        return super().gram(A * [0, 1], B * [0, 1])


class FeaturesCastToIntegers(Svm):
    mistake, words, shows_in = "features", "cast to integers", FEW

    def rows(self, X):
        return np.trunc(super().rows(X))


class BothClassesGetOneWeight(Svm):
    mistake, words, shows_in = "weights", "both classes had the weight", "*-class-weights"

    def class_weights(self):
        return super().class_weights()[[0, 0]]


class ScoresWithoutItsVectors(Svm):
    mistake, words, shows_in = "scores", "same score", FEW

    def pair_scores(self, Z):
        return 0 * super().pair_scores(Z) + self.b_


class VotesForTheLoser(Svm):
    mistake, words, shows_in = "sign", "labels are the opposite", FEW

    def vote(self, scores):
        return super().vote(-scores)


class LosesItsTableOfLabels(Svm):
    mistake, words, shows_in = "labels", "table of labels", FEW

    def vote(self, scores):
        return super().vote(scores) + 5


class CountsOneFreeVectorTooMany(NuSvc):
    mistake, words, shows_in = "bias", "margin and the bias are read off", FRACTIONS

    def solved(self, qp):
        beta, (high, low) = super().solved(qp)
        return beta, (high, 0.75 * low)


class NegatesItsMargin(NuSvc):
    mistake, words, shows_in = "gradient", "has a clear margin", FRACTIONS

    def solved(self, qp):
        beta = self.start(qp)
        return beta, (-1.0, 1.0)


class StartsOneClassTooLow(NuSvc):
    mistake, words, shows_in = "equality", "sums that nu requires", FRACTIONS

    def shares(self, y, C):
        negative, positive = super().shares(y, C)
        return negative, positive / 2


class IgnoresItsNegativeStart(OneClass):
    mistake, words, shows_in = "clipping", "as if it were 0", "rbf-high-fraction"

    def total(self, C):
        return np.ceil(super().total(C))

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K, y, C)
        beta[np.flatnonzero(beta == 0)[0]] = super().total(C) - self.total(C)
        return beta, bias
