"""A model as a file holds it, with what the file says about its training and its own form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Indices, Rows
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.formulation import Learns
from svm_verify.core.model import LinearModel, Model
from svm_verify.formats.models.onnx_graph import Graph


@dataclass(frozen=True, eq=False)
class Trained:
    # Under a precomputed kernel, its `support` names the rows and its vectors are placeholders.
    model: Model
    stated: Stated
    storage: Storage
    # An ONNX file's whole graph, and the part of it that takes raw rows to the SVM.
    graph: Graph | None = None
    prepare: Callable[[Any], Rows] | None = None
    # LIBSVM's files hold only integer labels, and number their first feature `first_index`.
    from_libsvm: bool = False
    first_index: int = 1
    # Its library's decision values are the model's scores times this.
    score_sign: int = 1

    @property
    def learns(self) -> Learns:
        return self.stated.types[0].learns

    @property
    def listed_classes(self) -> NDArray[Any]:
        """The classes in the order of a LIBSVM file's own list."""
        return self.model.classes[:: -self.score_sign if self.from_libsvm else 1]

    @property
    def numbers_its_features(self) -> bool:
        """Whether its vectors name their features by index, as only LIBSVM's do."""
        has_vectors = self.model.kernel.has_formula and not isinstance(self.model, LinearModel)
        return self.from_libsvm and has_vectors

    def for_serials(self, serials: Indices | None) -> Self:
        """LIBSVM names precomputed rows by serial number. Name them by their place instead."""
        if serials is None or self.model.support is None or not self.from_libsvm:
            return self
        place = {serial: row for row, serial in enumerate(serials.tolist())}
        support = np.array([place.get(row + 1, -1) for row in self.model.support], dtype=np.intp)
        return replace(self, model=replace(self.model, support=support))
