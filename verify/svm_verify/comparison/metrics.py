"""ROC-AUC, F1 and accuracy, each a mean over classes where that applies.

scikit-learn's versions spend longer checking their input than one of our fits takes, and the
bootstrap calls these thousands of times on the same ranks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svm_verify.core.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's answers. `scores` has a column for each class, or one for the second of two."""

    scores: Floats
    labels: Indices

    @cached_property
    def ranks(self) -> dict[int, Indices]:
        """For each scored class, the rank of each row's score. Equal scores share a rank."""
        columns = enumerate(self.scores.T, start=int(self.scores.shape[1] == 1))
        return {label: np.unique(column, return_inverse=True)[1] for label, column in columns}


def roc_auc(y: Indices, prediction: Prediction, weight: Floats) -> float:
    """The chance that a member of a class outranks a row outside it; a tie counts half."""
    areas = []
    for label, ranks in prediction.ranks.items():
        members = np.bincount(ranks, weight * (y == label))
        others = np.bincount(ranks, weight) - members
        areas.append(members @ (others.cumsum() - others / 2) / (members.sum() * others.sum()))
    return float(np.mean(areas))


def f1(y: Indices, prediction: Prediction, weight: Floats) -> float:
    """Macro F1. Every class must occur in y."""
    hits = np.bincount(y, weight * (prediction.labels == y))
    predicted = np.bincount(prediction.labels, weight, minlength=len(hits))
    return float(np.mean(2 * hits / (np.bincount(y, weight) + predicted)))


def accuracy(y: Indices, prediction: Prediction, weight: Floats) -> float:
    return float(weight @ (prediction.labels == y) / weight.sum())


METRICS: dict[str, Callable[[Indices, Prediction, Floats], float]] = {
    "roc_auc": roc_auc,
    "f1": f1,
    "accuracy": accuracy,
}
