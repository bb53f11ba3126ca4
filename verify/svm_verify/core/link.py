"""Stored calibrators, which turn a model's scores into probabilities.

Classifiers use a sigmoid for each pair of classes (Platt, 1999), and couple the pairs by the
second method of Wu, Lin and Weng (2004). LIBSVM also stores a table for one-class models and an
error scale for regression.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError

# LIBSVM's own constants: they are part of what its probabilities mean.
SMALLEST_PROBABILITY = 1e-7
COUPLING_STOP = 0.005
MOST_SWEEPS = 100
MARK_COUNT = 10


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """In each pair, the later class has the probability 1 / (1 + exp(−slope·f − offset))."""

    slope: Floats
    offset: Floats
    class_count: int
    # scikit-learn and ONNX Runtime couple even two classes. LIBSVM gives the sigmoid itself.
    couples_two: bool = True
    # The source lists its two classes in descending order, and so couples them in that order.
    descending: bool = False

    @classmethod
    def of_libsvm(
        cls, A: Floats, B: Floats, classes: NDArray[Any], *, couples_two: bool = True
    ) -> Self:
        """From `probA` and `probB`, which speak of the first class of each pair in `classes`."""
        count = len(classes)
        pairs = count * (count - 1) // 2
        if not len(A) == len(B) == pairs:
            raise InputError(f"{count} classes need {pairs} values each of Platt's A and B")
        descending = bool(count == 2 and classes[0] > classes[1])
        return cls(-A, -B if descending else B, count, couples_two, descending)

    def logits(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offset

    def probabilities(self, scores: Floats) -> Floats:
        """A column for each class, as the library that stored the sigmoids computes it."""
        if self.class_count == 2 and not self.couples_two:
            later = self._of_later(scores)
            return np.hstack([1 - later, later])
        found = np.full((len(scores), self.class_count), np.nan)
        for p, residual in self.sweeps(scores):
            stops = np.isnan(found[:, 0]) & (residual < COUPLING_STOP / self.class_count)
            found[stops] = p[stops]
            if not np.isnan(found).any():
                break
        return np.where(np.isnan(found), p, found)

    def sweeps(self, scores: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The coupling's iterates, each with the residual by which LIBSVM decides to stop.

        It minimises pᵀQp subject to Σp = 1, one class at a time. With rᵢⱼ the probability of i
        against j, Qₜₜ = Σⱼ rⱼₜ² and Qₜⱼ = −rⱼₜrₜⱼ.
        """
        count, later = self.class_count, self._of_later(scores)
        first, second = np.triu_indices(count, 1)
        r = np.zeros((len(scores), count, count))
        r[:, first, second], r[:, second, first] = 1 - later, later
        Q = -r * r.transpose(0, 2, 1)
        Q[:, range(count), range(count)] = (r * r).sum(axis=1)
        p = np.full((len(scores), count), 1 / count)
        for _ in range(1 + max(MOST_SWEEPS, count)):
            Qp = np.einsum("ntj,nj->nt", Q, p)
            yield p.copy(), np.abs(Qp - (p * Qp).sum(axis=1, keepdims=True)).max(axis=1)
            for t in range(count)[:: -1 if self.descending else 1]:
                step = ((p * Qp).sum(axis=1) - Qp[:, t]) / Q[:, t, t]
                p[:, t] += step
                p /= 1 + step[:, None]
                Qp = (Qp + step[:, None] * Q[:, t]) / (1 + step[:, None])

    def _of_later(self, scores: Floats) -> Floats:
        return scipy.special.expit(self.logits(scores)).clip(
            SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY
        )


@dataclass(frozen=True, eq=False)
class DensityMarks:
    """A one-class model's ten scores, at each of which the probability of an inlier rises."""

    marks: Floats

    def __post_init__(self) -> None:
        if len(self.marks) != MARK_COUNT:
            raise InputError(f"there must be {MARK_COUNT} density marks, not {len(self.marks)}")

    @classmethod
    def of_scores(cls, ascending: Floats, outliers: int) -> Self:
        """LIBSVM's marks: the middles of five equal shares of the outliers, and of the rest."""
        half, inliers = MARK_COUNT // 2, len(ascending) - outliers
        below = ascending[np.arange(half) * outliers // half]
        above = ascending[outliers - 1 + np.arange(1, half + 1) * inliers // half]
        edges = np.concatenate([below, [0.0], above])
        return cls((edges[:-1] + edges[1:]) / 2)


@dataclass(frozen=True)
class LaplaceNoise:
    """A regressor's errors are taken to follow a Laplace distribution of this scale."""

    scale: float


Link: TypeAlias = Sigmoids | DensityMarks | LaplaceNoise
