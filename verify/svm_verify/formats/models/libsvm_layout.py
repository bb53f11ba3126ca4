"""LIBSVM's one-against-one layout, which ONNX shares.

Vectors are grouped by class. The score of classes i < j is positive for i. A vector of class i
keeps its coefficient against class j in slot j if j < i, and otherwise in slot j − 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model, coefficient_table
from svm_verify.core.schemes import OneVsOne, class_pairs
from svm_verify.kernels.kernel import Kernel


def model_of_slots(
    kernel: Kernel,
    classes: NDArray[Any],
    counts: Indices,
    vectors: Rows,
    slots: Floats,
    rho: Floats,
) -> Model:
    """Build a model from LIBSVM's layout.

    Two classes are sorted. More keep their order, which decides a tied vote.
    """
    count = len(classes)
    if count < 2 or len(np.unique(classes)) < count:
        raise InputError("a classifier needs two or more different labels")
    if len(counts) != count or (counts < 0).any() or counts.sum() != len(slots):
        raise InputError(f"the counts by class do not add up to its {len(slots):,} vectors")
    if len(rho) != count * (count - 1) // 2:
        raise InputError(f"{count} classes need {count * (count - 1) // 2} values of rho")
    coef = columns_of_slots(slots, counts)
    if count == 2 and classes[0] > classes[1]:
        return Model(kernel, classes[::-1], vectors, -coef, -rho)
    return Model(kernel, classes, vectors, coef, rho)


def columns_of_slots(slots: NDArray[Any], counts: Indices) -> Rows:
    """A column for each class pair, positive for the later class."""
    return columns_of_owned(slots, np.repeat(np.arange(len(counts)), counts))


def columns_of_owned(slots: NDArray[Any], owner: Indices) -> Rows:
    """The same for vectors in any order, given each one's class."""
    count, (vectors, slot) = slots.shape[1] + 1, np.nonzero(slots)
    own = owner[vectors]
    first, second = np.minimum(own, slot), np.where(slot < own, own, slot + 1)
    column = first * (2 * count - first - 3) // 2 + second - 1
    shape = len(slots), count * (count - 1) // 2
    table = sparse.coo_array((-slots[vectors, slot], (vectors, column)), shape)
    return coefficient_table(table, OneVsOne(count))


def slots_of(model: Model) -> tuple[Indices, Floats]:
    """Each vector's class, which the sign of a coefficient shows, and its slots."""
    pairs = np.array(class_pairs(len(model.classes)))
    vectors, columns, coef = sparse.find(model.coef)
    own, other = pairs[columns, (coef > 0) * 1], pairs[columns, (coef < 0) * 1]
    owner = np.zeros(model.vector_count, dtype=np.intp)
    owner[vectors] = own
    slots = np.zeros((len(owner), len(model.classes) - 1))
    slots[vectors, other - (other > own)] = -coef
    return owner, slots
