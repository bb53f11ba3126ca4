"""SVMs that offer probabilities. Their coefficients, scores and labels are all right."""

import numpy as np
from scipy.special import softmax

from support.zoo.base import Svm


class Softmax(Svm):
    """Sound: a softmax of the votes, with the pairs' scores to break ties."""

    def predict_proba(self, Z):
        scores, count = self.pair_scores(Z), len(self.classes_)
        if count == 2:
            return softmax(np.hstack([-scores, scores]), axis=1)
        merit = np.zeros((len(scores), count))
        for column, (first, second) in zip(np.tanh(3 * scores).T, self.pairs_, strict=True):
            merit[:, first] += column
            merit[:, second] -= column
        return softmax(merit, axis=1)


class ColumnsInOrderOfAppearance(Softmax):
    mistake = "probability-order"

    def predict_proba(self, Z):
        return super().predict_proba(Z)[:, list(dict.fromkeys(self.y_))]


class NotNormalised(Softmax):
    mistake = "probabilities"

    def predict_proba(self, Z):
        return np.sqrt(super().predict_proba(Z))


class ProbabilitiesFromTheFirstFeature(Softmax):
    mistake = "probabilities"

    def predict_proba(self, Z):
        odds = super().predict_proba(Z)
        odds[:, 0] *= 1.5 + np.sin(5 * self.rows(Z)[:, 0])
        return odds / odds.sum(axis=1, keepdims=True)


FAULTY_PROBABILITIES = (ColumnsInOrderOfAppearance, NotNormalised, ProbabilitiesFromTheFirstFeature)
