"""LIBSVM's one-against-one layout, which ONNX shares.

Vectors are grouped by class. The score of classes i < j is positive for i. A vector of class i
keeps its coefficient against class j in slot j if j < i, and otherwise in slot j − 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model
from svm_verify.core.schemes import class_pairs
from svm_verify.kernels.kernel import Kernel

# Vectors times class pairs: 2 GB of coefficients.
MOST_COEFFICIENTS = 250_000_000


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
    if len(slots) * len(rho) > MOST_COEFFICIENTS:
        raise InputError(f"vectors × class pairs is beyond the limit of {MOST_COEFFICIENTS:,}")
    coef = columns_of_slots(slots, counts)
    if count == 2 and classes[0] > classes[1]:
        return Model(kernel, classes[::-1], vectors, -coef, -rho)
    return Model(kernel, classes, vectors, coef, rho)


def columns_of_slots(slots: NDArray[Any], counts: Indices) -> NDArray[Any]:
    """A column for each class pair, positive for the later class."""
    pairs = class_pairs(len(counts))
    coef = np.zeros((len(slots), len(pairs)), dtype=slots.dtype, order="F")
    own = np.split(np.arange(len(slots)), np.cumsum(counts))
    for column, (i, j) in enumerate(pairs):
        coef[own[i], column], coef[own[j], column] = -slots[own[i], j - 1], -slots[own[j], i]
    return coef


def slots_of(model: Model) -> tuple[Indices, Floats]:
    """Each vector's class, which the sign of a coefficient shows, and its slots."""
    pairs = np.array(class_pairs(len(model.classes)))
    vectors, columns = np.nonzero(model.coef)
    coef = model.coef[vectors, columns]
    own, other = pairs[columns, (coef > 0) * 1], pairs[columns, (coef < 0) * 1]
    owner = np.zeros(len(model.coef), dtype=np.intp)
    owner[vectors] = own
    slots = np.zeros((len(owner), len(model.classes) - 1))
    slots[vectors, other - (other > own)] = -coef
    return owner, slots
