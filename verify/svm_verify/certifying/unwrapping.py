"""Find the SVM inside a fitted Pipeline or search, and the rows that reach it."""

from dataclasses import dataclass
from typing import Any

from svm_verify.errors import InputError


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """The last estimator, and the fitted transformers before it, in order."""

    svm: Any
    transformers: tuple[Any, ...] = ()

    def transform(self, X: Any) -> Any:
        """What `svm` sees of X. X goes in untouched, so a DataFrame keeps its columns."""
        for step in self.transformers:
            try:
                X = step.transform(X)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"{type(step).__name__} cannot transform X: {error}") from error
        return X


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
