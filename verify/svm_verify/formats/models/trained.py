"""A trained SVM of any of LIBSVM's five types, with what its source says about the training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np

from svm_verify.core.arrays import Indices, Rows
from svm_verify.core.model import Model
from svm_verify.formats.models.onnx_graph import Graph
from svm_verify.tolerances.bar import FLOAT32_UNIT

# The `classes` of a model that has none: one column of scores, and for one-class, their signs.
SIGNS = np.array([-1, 1])


class SvmType(StrEnum):
    C_SVC = "C-SVC"
    NU_SVC = "nu-SVC"
    EPSILON_SVR = "epsilon-SVR"
    NU_SVR = "nu-SVR"
    ONE_CLASS = "one-class"

    @property
    def classifies(self) -> bool:
        return self in (SvmType.C_SVC, SvmType.NU_SVC)

    @property
    def regresses(self) -> bool:
        return self in (SvmType.EPSILON_SVR, SvmType.NU_SVR)


@dataclass(frozen=True)
class Settings:
    """What training was asked for. `None` is unknown, and will be inferred."""

    C: float | None = None
    nu: float | None = None
    epsilon: float | None = None
    class_weight: Mapping[Any, float] | str | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    """`u` is the relative precision of the coefficients, bias and kernel parameters as stored,
    `vector_u` that of the vectors, and `coef_u`, in a file, that of the coefficients alone.
    `single` says that training was all in float32.

    `by_index` says that `model.support` names the rows and `model.vectors` is only a placeholder.
    `row_count` and `feature_count` are the shape of the training data, where the source keeps it.
    `prepare` takes raw rows through the steps that come before the SVM; `is_prepared` says that
    there are such steps, here or already applied.
    `may_be_nu` marks a source that does not tell the ν types from the others. A model
    `from_libsvm` can hold only integer labels, and numbers its first feature `first_index`.
    """

    svm_type: SvmType
    model: Model
    settings: Settings = Settings()
    u: float = FLOAT32_UNIT
    vector_u: float = FLOAT32_UNIT
    coef_u: float | None = None
    single: bool = False
    by_index: bool = False
    row_count: int | None = None
    feature_count: int | None = None
    prepare: Callable[[Any], Rows] | None = None
    is_prepared: bool = False
    may_be_nu: bool = False
    from_libsvm: bool = False
    first_index: int = 1
    graph: Graph | None = None

    def for_serials(self, serials: Indices | None) -> Self:
        """LIBSVM names precomputed rows by serial number. Name them by their place instead."""
        if serials is None or self.model.support is None or not self.from_libsvm:
            return self
        place = {serial: row for row, serial in enumerate(serials.tolist())}
        support = np.array([place.get(row + 1, -1) for row in self.model.support], dtype=np.intp)
        return replace(self, model=replace(self.model, support=support))
