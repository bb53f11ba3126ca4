"""What `solve` returns: the model, and the certificates that vouch for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, as_rows, dense
from svm_verify.core.certificate import Certificate
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.tolerances.optimum import HIGHEST_FLOOR, certified_limit


def is_certified(certificate: Certificate) -> bool:
    limit = certified_limit(certificate.magnitude)
    floor = max(limit, certified_limit(certificate.largest_S))
    return certificate.violation <= limit and floor <= HIGHEST_FLOOR


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal model, with a certificate for each of its columns of scores.

    With one column, `objective` and `bias` are numbers, and `coef` and the scores are vectors.
    With more than two classes each gains a last axis: of class pairs, or of classes if each
    stands against the rest.
    """

    task: Task
    model: Model
    certificates: list[Certificate]

    @classmethod
    def of(cls, task: Task, certificates: Iterable[Certificate]) -> Self:
        found = list(certificates)
        return cls(task, Model.from_fits(task, found), found)

    def __repr__(self) -> str:
        return (
            f"<Solution: {self.task.formulation}, {len(self.support)} support vectors, "
            f"violation {self.violation:.1e}, {'certified' if self.certified else 'NOT certified'}>"
        )

    @property
    def certified(self) -> bool:
        return all(map(is_certified, self.certificates))

    @property
    def violation(self) -> float:
        """The worst KKT violation, on freshly computed residuals."""
        return max(certificate.violation for certificate in self.certificates)

    @property
    def limit(self) -> float:
        """The violation that counts as certified: 1e-9, or the rounding floor if that is higher."""
        return max(certified_limit(certificate.magnitude) for certificate in self.certificates)

    @property
    def objective(self) -> Any:
        """W, the value of the dual."""
        return self._by_column(
            np.array([certificate.objective for certificate in self.certificates])
        )

    @property
    def bias(self) -> Any:
        return self._by_column(self.model.bias)

    @property
    def epsilon(self) -> float | None:
        """Half the width of a regression's tube: as it was given, or as a nu-SVR found it."""
        if len(self.task.classes):
            return None
        return float(
            self.task.formulation.settings.get("epsilon", max(0.0, self.certificates[0].fit.tube))
        )

    @property
    def support(self) -> Indices:
        """The training rows with β ≠ 0, counted from 0."""
        assert self.model.support is not None
        return self.model.support

    @property
    def coef(self) -> Floats:
        """β for each row of `support`: α·y of a classifier, and α − α* of a regression."""
        return self._by_column(dense(self.model.coef))

    def decision_function(self, Z: Any) -> Floats:
        """f(z): positive for the later class of a pair or for an inlier, or else an estimate."""
        return self._by_column(self.model.scores(self._checked(Z)))

    def predict(self, Z: Any) -> NDArray[Any]:
        """Each row's class, its estimate, or 1 for an inlier and −1 for an outlier."""
        return self.model.predict(self._checked(Z))

    def _checked(self, Z: Any) -> Rows:
        rows, width = as_rows(Z, "Z"), self.task.X.shape[1]
        if rows.shape[1] != width:
            raise InputError(f"Z has {rows.shape[1]} columns, but the training rows had {width}")
        return rows

    def _by_column(self, values: Floats) -> Any:
        if len(self.certificates) > 1:
            return values
        return float(values[0]) if values.ndim == 1 else values[:, 0]
