"""How a task is split into columns of scores, and how those scores make a label."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices

# "ovr" weights only the class that stands against the rest, as LIBLINEAR and SGDClassifier do.
# Under "ovr-rows" every row keeps the weight of its own class.
Multiclass: TypeAlias = Literal["ovo", "ovr", "ovr-rows"]
# In place of a column's negative class: all the others.
REST = -1

Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Scheme(ABC):
    class_count: int

    @property
    @abstractmethod
    def columns(self) -> list[tuple[int, ...]]:
        """For each column of scores, its negative and its positive class, if it has classes."""

    def rows(self, y: Indices) -> tuple[Indices, list[int]]:
        """The rows that each column is trained on, end to end, and how many each has."""
        return np.tile(np.arange(len(y)), len(self.columns)), [len(y)] * len(self.columns)

    def targets(self, y: Indices, positive: Indices) -> Floats:
        """What rows with these labels are trained to give, in columns with that positive class."""
        return np.where(y == positive, 1.0, -1.0)

    def class_weights(self, by_class: Floats, y: Indices, positive: Indices) -> Floats:
        """The class weight of each of those rows."""
        return by_class[y]

    def predict(self, scores: Floats) -> Indices:
        """The index of each row's class."""
        raise TypeError("a regression has no labels")

    def possible(self, scores: Floats, allowance: Floats) -> Mask:
        """For each row, the classes that could win if its scores move within the allowance."""
        raise TypeError("a regression has no labels")


@dataclass(frozen=True)
class Single(Scheme):
    """One column and no classes: a regression, whose score is its answer."""

    class_count: int = 0

    @property
    def columns(self) -> list[tuple[int, ...]]:
        return [()]

    def targets(self, y: Indices, positive: Indices) -> Floats:
        return y.astype(np.float64)


@dataclass(frozen=True)
class OneVsOne(Scheme):
    """A column for each pair of classes, positive for the later. The most votes win."""

    @cached_property
    def columns(self) -> list[tuple[int, ...]]:
        return list(class_pairs(self.class_count))

    def rows(self, y: Indices) -> tuple[Indices, list[int]]:
        if (count := self.class_count) == 2:
            return super().rows(y)
        # Each class's pairs. Narrow integers are sorted in linear time.
        pairs = np.zeros((count, count), np.min_scalar_type(len(self.columns)))
        pairs[np.triu_indices(count, 1)] = np.arange(len(self.columns))
        pairs = (pairs + pairs.T)[~np.eye(count, dtype=bool)].reshape(count, -1)[y].ravel()
        sizes = np.bincount(pairs, minlength=len(self.columns))
        return pairs.argsort(kind="stable") // (count - 1), sizes.tolist()

    def predict(self, scores: Floats) -> Indices:
        """The class with most votes. A tie goes to the first, as in LIBSVM."""
        return wins(scores, self.class_count).argmax(axis=1)

    def possible(self, scores: Floats, allowance: Floats) -> Mask:
        most = votes(scores >= -allowance, scores <= allowance, self.class_count)
        least = votes(scores > allowance, scores < -allowance, self.class_count)
        return most >= least.max(axis=1, keepdims=True)


@dataclass(frozen=True)
class OneVsRest(Scheme):
    """A column for each class, trained on all the rows. The highest score wins."""

    weights_the_rest: bool = False

    @cached_property
    def columns(self) -> list[tuple[int, ...]]:
        return [(REST, positive) for positive in range(self.class_count)]

    def class_weights(self, by_class: Floats, y: Indices, positive: Indices) -> Floats:
        return np.where(self.weights_the_rest | (y == positive), by_class[y], 1.0)

    def predict(self, scores: Floats) -> Indices:
        return scores.argmax(axis=1)

    def possible(self, scores: Floats, allowance: Floats) -> Mask:
        return np.asarray(scores + allowance >= (scores - allowance).max(axis=1, keepdims=True))


def scheme_of(class_count: int, multiclass: Multiclass = "ovo") -> Scheme:
    """The scheme for this many classes.

    Two classes need one column, whatever is done with more.
    """
    if class_count == 0:
        return Single()
    if class_count == 2 or multiclass == "ovo":
        return OneVsOne(class_count)
    return OneVsRest(class_count, weights_the_rest=multiclass == "ovr-rows")


def class_pairs(class_count: int) -> list[tuple[int, int]]:
    """The order of one-against-one columns. In every pair the later class is +1."""
    return list(combinations(range(class_count), 2))


def wins(scores: Floats, class_count: int) -> Indices:
    """Each class's one-against-one votes at each row. A score of 0 votes for the earlier class."""
    return votes(scores > 0, scores <= 0, class_count)


def votes(for_positive: NDArray[Any], for_negative: NDArray[Any], class_count: int) -> NDArray[Any]:
    """Add up each class's votes, given for each row and pair what each side gets."""
    count = np.zeros((len(for_positive), class_count), np.result_type(for_positive, np.intp))
    start = 0
    for negative in range(class_count - 1):
        pairs = slice(start, start := start + class_count - 1 - negative)
        count[:, negative + 1 :] += for_positive[:, pairs]
        count[:, negative] += for_negative[:, pairs].sum(axis=1)
    return count


def by_class(f: Floats, class_count: int) -> Floats:
    """scikit-learn's score for each class: its votes, with its pairs' scores to break ties."""
    total = f @ pair_sides(class_count)
    return np.asarray(wins(f, class_count) + total / (3 * (np.abs(total) + 1)))


def pair_sides(class_count: int) -> Floats:
    """For each pair and class: 1 if the pair's score counts for the class, and −1 if against."""
    first, second = np.triu_indices(class_count, 1)
    return np.asarray(np.eye(class_count)[second] - np.eye(class_count)[first])
