"""Fit a copy of the user's estimator, and keep what reaches its SVM.

`transform` need not repeat what a step gave in fitting: randomized PCA, NMF, TargetEncoder and
resamplers do not.
"""

from copy import deepcopy
from typing import Any, NamedTuple, Self

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from svm_verify.certifying.estimators import check_is_one_svm
from svm_verify.certifying.unwrapping import unwrap
from svm_verify.core.errors import InputError
from svm_verify.targets.inputs import seeded


class Fitted(NamedTuple):
    """`svm` was fitted on `rows` and `y`. `served` is what it gets when `outer` predicts X."""

    outer: Any
    svm: Any
    rows: Any
    y: Any
    served: Any


class Tap(BaseEstimator):
    """A step that changes nothing. Unlike a patched `fit`, it survives a search's cloning."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.rows_, self.y_ = deepcopy(X), deepcopy(y)
        return self

    def transform(self, X: Any) -> Any:
        return X


def fit_a_copy(estimator: Any, X: Any, y: Any) -> Fitted:
    """On copies of the data too, which keep their types, since a step may work in place."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"check_golden takes an estimator such as SVC(C=1), not {estimator!r:.60}. "
            "For a class or a training function, use `svm-verify golden record`"
        )
    outer = clone(estimator, safe=False)
    _insert_taps(outer)
    with seeded(0):
        outer.fit(deepcopy(X), deepcopy(y))
    inner = unwrap(outer)
    check_is_one_svm(inner.svm)
    served = inner.transform(X)
    last = inner.transformers[-1] if inner.transformers else None
    if isinstance(last, Tap) and hasattr(last, "rows_"):
        return Fitted(outer, inner.svm, last.rows_, last.y_, served)
    return Fitted(outer, inner.svm, served, y, served)


def _insert_taps(estimator: Any) -> None:
    """Before the last step of each Pipeline on the way to the SVM."""
    if isinstance(estimator, Pipeline):
        *before, last = estimator.steps
        if before:
            estimator.steps = [*before, ("svm-verify-tap", Tap()), last]
        _insert_taps(last[1])
    elif {"estimator", "refit"} <= getattr(estimator, "__dict__", {}).keys():
        _insert_taps(estimator.estimator)
