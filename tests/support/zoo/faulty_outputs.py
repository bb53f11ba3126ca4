"""Faults after fitting: in scores, labels, and the model as it is shown or saved."""

import numpy as np

from support.zoo.base import Svm


class ScoresSubtractBias(Svm):
    mistake = "bias"

    def pair_scores(self, Z):
        return super().pair_scores(Z) - 2 * self.b_


class ScoresWithAutoGamma(Svm):
    mistake = "gamma"

    def pair_scores(self, Z):
        gamma, self.gamma = self.gamma, 1 / self.X_.shape[1]
        scores = super().pair_scores(Z)
        self.gamma = gamma
        return scores


class ScoresAreDistances(Svm):
    mistake = "scores"
    reach = "scores"

    def pair_scores(self, Z):
        norm = np.einsum(
            "ip,ij,jp->p", self.beta_, self.gram(self.X_, self.X_), self.beta_, optimize=True
        )
        return super().pair_scores(Z) / np.sqrt(np.abs(norm) + 1e-12)


class LastVectorNotScored(Svm):
    mistake = "vectors"

    def publish(self):
        super().publish()
        self.beta_[self.support_.max()] = 0


class VectorsPast256NotScored(Svm):
    mistake = "vectors"

    def publish(self):
        super().publish()
        self.beta_[self.support_[256:]] = 0


class BatchRowsPast64Repeat(Svm):
    mistake = "batch"

    def pair_scores(self, Z):
        scores = super().pair_scores(Z)
        return scores[np.arange(len(scores)) % 64]


class SingleRowLosesBias(Svm):
    mistake = "batch"

    def pair_scores(self, Z):
        return super().pair_scores(Z) - self.b_ * (Z.shape[0] == 1)


class LabelsFlipped(Svm):
    mistake = "sign"

    def predict(self, Z):
        return self.vote(-self.pair_scores(Z))


class LabelsThresholdedAtAHalf(Svm):
    mistake = "labels"

    def predict(self, Z):
        return self.vote(self.pair_scores(Z) - 0.5)


class ZeroReturnedAsLabel(Svm):
    mistake = "labels"

    def predict(self, Z):
        """The sign of a score that was rounded first."""
        scores = self.pair_scores(Z)
        return np.where(scores[:, 0].round(1) == 0, self.classes_.max() + 1, self.vote(scores))


class TiedVoteGoesToClassZero(Svm):
    mistake = "labels"

    def elect(self, wins):
        tied = (wins == wins.max(axis=1, keepdims=True)).sum(axis=1) > 1
        return np.where(tied, 0, wins.argmax(axis=1))


class PairScoresReversed(Svm):
    mistake = "layout"

    def pair_scores(self, Z):
        return super().pair_scores(Z)[:, ::-1]


class CoefficientRowsSwapped(Svm):
    mistake = "layout"
    reach = "coefficients"

    def publish(self):
        super().publish()
        self.dual_coef_ = self.dual_coef_[::-1]


class IndicesSkipZeroWeights(Svm):
    mistake = "indices"
    reach = "coefficients"

    def bounds(self, y, weight):
        self.kept_ = weight > 0
        return super().bounds(y, weight)

    def publish(self):
        super().publish()
        self.support_vectors_ = self.X_[self.support_]
        self.support_ = np.cumsum(self.kept_)[self.support_] - 1


class IndicesStartAtOne(Svm):
    mistake = "indices"
    reach = "coefficients"

    def publish(self):
        super().publish()
        self.support_vectors_ = self.X_[self.support_]
        self.support_ = self.support_ + 1


class SavedWithTwoDecimals(Svm):
    mistake = "digits"

    def publish(self):
        self.beta_, self.b_ = self.beta_.round(2), self.b_.round(2)
        super().publish()


class SavedBiasIsStale(Svm):
    mistake = "bias"
    reach = "coefficients"

    def publish(self):
        super().publish()
        self.intercept_[:] = 0
