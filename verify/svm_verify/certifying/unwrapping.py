"""Find the SVM inside a fitted Pipeline or search, and the rows that reach it."""

import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from svm_verify.checks.placement import find_points
from svm_verify.core.arrays import Indices, as_rows
from svm_verify.core.errors import InputError
from svm_verify.targets.inputs import seeded
from svm_verify.tolerances.bar import FLOAT32_UNIT
from svm_verify.tolerances.stored import TRANSFORM_NOISE


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """The last estimator, and the fitted transformers before it, in order."""

    svm: Any
    transformers: tuple[Any, ...] = ()

    def transform(self, X: Any) -> Any:
        """What `svm` sees of X in predicting.

        A step may work in place, so it gets a copy. A DataFrame stays one, with its columns.
        """
        X = deepcopy(X) if self.transformers else X
        for step in self.transformers:
            try:
                X = X if _resamples(step) else step.transform(X)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"{type(step).__name__} cannot transform X: {error}") from error
        return X

    def resampler(self) -> Any:
        return next(filter(_resamples, self.transformers), None)

    def unrepeatable_step(self, X: Any, y: Any) -> Any:
        """The first step of which a copy gives other rows in fitting than it does afterwards."""
        for step in self.transformers:
            if not _repeats_itself(step, X, y):
                return step
            X = Unwrapped(None, (step,)).transform(X)
        return None


def some_rows(X: Any, rows: Indices) -> Any:
    """Of any table that scikit-learn takes, keeping its type."""
    from sklearn.utils import _safe_indexing, indexable

    return _safe_indexing(*indexable(X), rows)


def _resamples(step: Any) -> bool:
    """imbalanced-learn's samplers act in fitting only."""
    return hasattr(step, "fit_resample")


def _repeats_itself(step: Any, X: Any, y: Any) -> bool:
    """True also where that cannot be seen, as of a step that gives text."""
    from sklearn.base import TransformerMixin, clone

    plain = TransformerMixin.fit_transform
    if getattr(type(step), "fit_transform", plain) is plain:
        return True
    try:
        with warnings.catch_warnings(action="ignore"), seeded(0):
            copy = clone(step, safe=False)
            fitted_on = as_rows(copy.fit_transform(deepcopy(X), deepcopy(y)))
            rows = as_rows(copy.transform(deepcopy(X)))
        return not find_points(rows, fitted_on, FLOAT32_UNIT, TRANSFORM_NOISE).unmatched()
    except (ValueError, TypeError, KeyError):
        return True


def unwrap(fitted: Any) -> Unwrapped:
    """Look through Pipelines and refitted searches, nested in any way."""
    transformers: list[Any] = []
    while True:
        if hasattr(fitted, "named_steps"):
            *before, fitted = (step for _, step in fitted.steps)
            transformers += [step for step in before if step not in (None, "passthrough")]
        elif hasattr(fitted, "best_estimator_"):
            fitted = fitted.best_estimator_
        elif hasattr(fitted, "refit") and hasattr(fitted, "cv"):
            name = type(fitted).__name__
            raise InputError(f"{name} holds no model: fit it first, with refit=True")
        else:
            return Unwrapped(fitted, tuple(transformers))
