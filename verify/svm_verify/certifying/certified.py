"""A result together with the model that was judged, for those who compare two fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from svm_verify.core.certificate import Certificate
from svm_verify.core.findings import Result
from svm_verify.core.model import Model
from svm_verify.tolerances.bar import Bar


@dataclass(frozen=True, eq=False)
class Certified(Result):
    """Of a model that shows no coefficients, `model` is the optimum and there are no `fits`."""

    model: Model = field(kw_only=True, repr=False)
    fits: Sequence[Certificate] = field(default=(), kw_only=True, repr=False)
    bar: Bar = field(kw_only=True, repr=False)
