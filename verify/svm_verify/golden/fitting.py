"""Find the SVMs in a user's estimator and the data that reached each, fitting a copy if asked.

This is the only file of `check_golden` that reads estimators or calls `certify`.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from svm_verify.adapters.settings import check_is_one_svm, kernel_of, stated_by
from svm_verify.certifying.in_memory import certify_in_memory
from svm_verify.certifying.training import Training
from svm_verify.certifying.unwrapping import some_rows, unwrap
from svm_verify.certifying.verdict import Certified
from svm_verify.core.arrays import as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated
from svm_verify.core.findings import Result
from svm_verify.core.formulation import Learns
from svm_verify.kernels.kernel import Kernel
from svm_verify.targets.inputs import seeded
from svm_verify.tolerances.bar import Bar

__all__ = ["Fitted", "InnerSvm", "as_it_is", "certified", "fit_a_copy", "some_rows"]

WEIGHT = "sample_weight"


@dataclass(frozen=True, eq=False)
class InnerSvm:
    """One fitted SVM. `name` tells it from the others in its estimator, and is "" if it is alone.

    It was fitted on `rows`, `y` and `sample_weight`. `served` is what it gets when the estimator
    predicts X, which after randomized PCA, NMF, TargetEncoder or a resampler is not `rows`.
    `settings` are those that shape its problem: a solver's tolerance or cache is not among them.
    """

    name: str
    svm: Any
    rows: Any
    y: Any
    sample_weight: Any
    served: Any
    kernel: Kernel
    settings: dict[str, float | str]
    regresses: bool
    classifies: bool

    @property
    def names_its_penalty(self) -> bool:
        return bool({"C", "nu"} & self.settings.keys())


@dataclass(frozen=True, eq=False)
class Fitted:
    """The object that users call, the X that it was fitted on, and the SVMs inside it."""

    outer: Any
    X: Any
    svms: list[InnerSvm]


class Tap(BaseEstimator):
    """A Pipeline step that keeps a copy of what passes through it in fitting.

    Unlike a patched `fit`, it survives a search's cloning.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.rows_, self.y_ = deepcopy(X), deepcopy(y)
        return self

    def transform(self, X: Any) -> Any:
        return X


def fit_a_copy(estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    """Fit a clone of the estimator. It gets copies of the data, since a step may work in place."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"check_golden takes an estimator such as SVC(C=1), not {estimator!r:.60}. "
            "For a class or a training function, use `svm-verify golden record`"
        )
    outer = clone(estimator, safe=False)
    _insert_taps(outer)
    fit_params = _addressed(outer, fit_params)
    with seeded(0):
        outer.fit(deepcopy(X), deepcopy(y), **deepcopy(fit_params))
    return _taken_apart(outer, X, y, fit_params)


def as_it_is(estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    """Take an estimator that is already fitted, on the data that the user says it saw."""
    fit_params = _addressed(estimator, fit_params)
    known = {WEIGHT, "groups", _weight_keyword(estimator)}
    if stray := [name for name in fit_params if name not in known and "__" not in name]:
        raise InputError(f"check_golden has no keyword {stray[0]!r}, and refit=False calls no fit")
    return _taken_apart(estimator, X, y, fit_params)


def certified(fitted: Fitted, bar: Bar) -> tuple[Result, list[Certified | None]]:
    """The verdict on the whole estimator, and what was measured of each of its SVMs."""
    (inner,) = fitted.svms
    # A C that had to be inferred could change unseen, so an SVM that names none has a hard margin.
    settings = {"C": None if inner.names_its_penalty else inf}
    training = Training(fitted.X, inner.y, bar, inner.sample_weight, settings=settings)
    result = certify_in_memory(fitted.outer, training, deepcopy(inner.rows))
    return result, [result if isinstance(result, Certified) else None]


def _taken_apart(outer: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    inner = unwrap(outer)
    svm = inner.svm
    check_is_one_svm(svm)
    rows = served = inner.transform(X)
    last = inner.transformers[-1] if inner.transformers else None
    if isinstance(last, Tap) and hasattr(last, "rows_"):
        rows, y = last.rows_, last.y_
    kernel, own = kernel_of(svm, as_rows(rows), {}), stated_by(svm)
    learns = own.types[0].learns
    weights, settings = fit_params.get(_weight_keyword(outer)), _by_name(kernel, own)
    found = InnerSvm(
        "",
        svm,
        rows,
        y,
        weights,
        served,
        kernel,
        settings,
        learns is Learns.NUMBERS,
        learns is Learns.CLASSES,
    )
    return Fitted(outer, X, [found])


def _by_name(kernel: Kernel, own: Stated) -> dict[str, float | str]:
    named = {"kernel": kernel.name, **kernel.parameters, **own.types[0].settings}
    named["class_weight"] = own.class_weight
    if isinstance(own.class_weight, Mapping):
        del named["class_weight"]
        named |= {f"the weight of class {c}": w for c, w in own.class_weight.items() if w != 1}
    return {
        name: str(value) if isinstance(value, str) or np.isinf(value) else float(value)
        for name, value in named.items()
        if value is not None
    }


def _way_to_the_svm(estimator: Any) -> list[Any]:
    """The estimator, then each Pipeline's last step or search's estimator, down to the SVM."""
    if hasattr(estimator, "named_steps"):
        return [estimator, *_way_to_the_svm(estimator.steps[-1][1])]
    if {"estimator", "refit"} <= getattr(estimator, "__dict__", {}).keys():
        return [estimator, *_way_to_the_svm(estimator.estimator)]
    return [estimator]


def _insert_taps(estimator: Any) -> None:
    """Put a `Tap` before the last step of each Pipeline on the way to the SVM."""
    for part in _way_to_the_svm(estimator):
        if isinstance(part, Pipeline) and len(part.steps) > 1:
            part.steps = [*part.steps[:-1], ("svm-verify-tap", Tap()), part.steps[-1]]


def _weight_keyword(estimator: Any) -> str:
    """The keyword of the estimator's `fit` that becomes its SVM's sample weights; "" if none."""
    *wrappers, svm = _way_to_the_svm(estimator)
    if wrappers and get_config()["enable_metadata_routing"]:
        if not hasattr(svm, "get_metadata_routing"):
            return ""
        request = svm.get_metadata_routing().fit.requests.get(WEIGHT)
        return WEIGHT if request is True else request or ""
    steps = [part.steps[-1][0] for part in wrappers if hasattr(part, "named_steps")]
    return "__".join([*steps, WEIGHT])


def _addressed(estimator: Any, fit_params: Mapping[str, Any]) -> dict[str, Any]:
    """Address a plain `sample_weight` to the SVM, since a Pipeline wants the name of the step."""
    given, keyword = (
        {k: v for k, v in fit_params.items() if v is not None},
        _weight_keyword(estimator),
    )
    if WEIGHT in given and keyword.endswith(f"__{WEIGHT}"):
        if keyword in given:
            raise InputError(f"give the SVM's weights once: as {WEIGHT} or as {keyword}")
        given[keyword] = given.pop(WEIGHT)
    return given
