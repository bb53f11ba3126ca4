"""Look through fitted Pipelines and searches, and make the rows that their steps pass on."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

from svm_verify.checks.placement import find_points
from svm_verify.core.arrays import Indices, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, because
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.targets.inputs import seeded
from svm_verify.tolerances.bar import FLOAT32_UNIT
from svm_verify.tolerances.stored import TRANSFORM_NOISE

KEEP_THE_ROWS = Cause(
    Mistake.STEPS,
    "nothing is wrong as far as can be seen: give the step a random_state, or certify the SVM "
    "alone on the rows that the steps gave in fitting, or use check_golden, which keeps them",
)


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """The last estimator, and the fitted transformers before it, in order.

    `is_frozen` says that it was fitted apart from whatever is around it.
    """

    svm: Any
    transformers: tuple[Any, ...] = ()
    searches: tuple[Any, ...] = ()
    is_frozen: bool = False

    def transform(self, X: Any) -> Any:
        """What `svm` sees of X in predicting.

        A step may work in place, so it gets a copy. A DataFrame stays one, with its columns.
        """
        X = deepcopy(X) if self.transformers else X
        for step in self.transformers:
            try:
                X = X if _resamples(step) else step.transform(X)
            except Exception as error:  # The step may be the user's own code.
                raise InputError(f"{type(step).__name__} cannot transform X: {error}") from error
        return X


def unwrap(fitted: Any) -> Unwrapped:
    """Look through Pipelines, refitted searches and FrozenEstimators, nested in any way."""
    transformers, searches, is_frozen = [], [], False
    while True:
        if is_a(fitted, "FrozenEstimator"):  # First, since it shows its estimator's attributes.
            fitted, is_frozen = fitted.estimator, True
        elif hasattr(fitted, "named_steps"):
            *before, fitted = (step for _, step in fitted.steps)
            transformers += [step for step in before if step not in (None, "passthrough")]
        elif hasattr(fitted, "best_estimator_"):
            searches.append(fitted)
            fitted = fitted.best_estimator_
        elif (
            hasattr(fitted, "refit") and hasattr(fitted, "cv") and not hasattr(fitted, "estimator_")
        ):
            name = type(fitted).__name__
            raise InputError(f"{name} holds no model: fit it first, with refit=True")
        else:
            return Unwrapped(fitted, tuple(transformers), tuple(searches), is_frozen)


def is_a(thing: Any, kind: str) -> bool:
    """Like `isinstance` for a class of scikit-learn's, without the cost of importing it."""
    return any(
        own.__name__ == kind and own.__module__.startswith("sklearn.")
        for own in type(thing).__mro__
    )


@dataclass(frozen=True)
class Doubt:
    """Why an estimator may have been fitted on other rows, as the finding that says so.

    With `same_count` only their values are in doubt, and not how many there were.
    """

    finding: Finding
    same_count: bool = False

    @classmethod
    def of(cls, check: str, message: str, cause: Cause, *, same_count: bool = False) -> Self:
        return cls(because(Finding(check, Status.INCONCLUSIVE, message), cause), same_count)


def transformed(steps: Unwrapped, seen: "Seen") -> "Seen":
    """The data behind the steps, if they gave in fitting what they give now. Most do."""
    return replace(seen, X=steps.transform(seen.X))


@dataclass(frozen=True, eq=False)
class Seen:
    """The data that an estimator was fitted on, as far as it can be made again."""

    X: Any
    y: Any
    weight: Any = None
    groups: Any = None
    # How to find the data behind a Pipeline's steps.
    through: Callable[[Unwrapped, "Seen"], "Seen"] = transformed
    # Whether X went through steps, which may round differently each time.
    is_prepared: bool = False
    # Whether one of those steps gave other rows in fitting than it does now.
    is_replayed: bool = False
    # Whether a wrapper may have kept the weights to itself.
    may_lack_weights: bool = False
    doubt: Doubt | None = None

    def at(self, rows: Indices) -> Self:
        """The same for some of the rows."""
        tables = {name: getattr(self, name) for name in ("X", "y", "weight", "groups")}
        return replace(self, **{n: some_rows(t, rows) for n, t in tables.items() if t is not None})


def replayed(steps: Unwrapped, seen: Seen) -> Seen:
    """The data behind the steps, where some give other rows in fitting than afterwards.

    Randomized PCA, NMF, TargetEncoder and resamplers do, so copies of the steps are fitted.
    """
    for step in steps.transformers:
        served = transformed(Unwrapped(None, (step,)), seen)
        try:
            with warnings.catch_warnings(action="ignore"):
                seen = _replayed(step, seen, served)
        except (
            ValueError,
            TypeError,
            KeyError,
        ):  # It cannot be seen, as when a step gives text.
            seen = served
    return seen


def _replayed(step: Any, seen: Seen, served: Seen) -> Seen:
    from sklearn.base import TransformerMixin, clone

    plain, resamples = TransformerMixin.fit_transform, _resamples(step)
    if not resamples and getattr(type(step), "fit_transform", plain) is plain:
        return served

    def fitted_again(seed: int) -> tuple[Any, Seen]:
        copy, data = clone(step, safe=False), deepcopy((seen.X, seen.y))
        with seeded(seed):
            X, y = copy.fit_resample(*data) if resamples else (copy.fit_transform(*data), seen.y)
        return copy, replace(seen, X=X, y=y, is_replayed=True)

    copy, again = fitted_again(0)
    later = None if resamples else copy.transform(deepcopy(seen.X))
    if not resamples and _are_among(again.X, later):
        return served
    # The copy speaks for the step only if it is seeded, and transforms as the step does.
    if _are_among(again.X, fitted_again(1)[1].X) and (resamples or _are_among(later, served.X)):
        return again
    message = (
        f"{type(step).__name__} gives other rows in fitting than afterwards, "
        "and those that reached the SVM cannot be made again from X"
    )
    doubt = Doubt.of("data.steps", message, KEEP_THE_ROWS, same_count=not resamples)
    return replace(served, is_replayed=True, doubt=seen.doubt or doubt)


def _are_among(some: Any, others: Any) -> bool:
    some, others = as_rows(some), as_rows(others)
    if some.shape != others.shape:
        return False
    return not find_points(others, some, FLOAT32_UNIT, TRANSFORM_NOISE).unmatched()


def some_rows(X: Any, rows: Indices) -> Any:
    """Those rows of any table that scikit-learn takes, keeping its type."""
    from sklearn.utils import _safe_indexing, indexable

    if getattr(X, "ndim", None) == 1 and not hasattr(X, "iloc"):
        return X[rows]  # scikit-learn takes pandas' own arrays, but cannot index them.
    return _safe_indexing(*indexable(X), rows)


def row_count(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


def _resamples(step: Any) -> bool:
    """imbalanced-learn's samplers act in fitting only."""
    return hasattr(step, "fit_resample")
