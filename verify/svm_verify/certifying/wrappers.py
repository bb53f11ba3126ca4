"""Hold a Pipeline or search to its own steps: it is the outer object that users will call."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.shapes import as_array
from svm_verify.certifying.unwrapping import Unwrapped, some_rows
from svm_verify.certifying.verdict import Certified
from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Finding, Result, Status, blame, verdict_of, within
from svm_verify.core.formulation import Learns
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import SIGNS
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import wrapper_allowance

ASKED_ROWS = 128
OTHER_STEPS = Cause(Mistake.WRAPPER, "it skips, repeats or reorders a step, or uses another model")
ON_PURPOSE = "if it changes the SVM's answers on purpose, certify a plain Pipeline of its steps"


def with_wrapper_judged(
    result: Certified, outer: Any, inner: Unwrapped, X: Any, bar: Bar
) -> Result:
    batch, reached = _batch(inner, X)
    own = {
        method: answer
        for method in ("decision_function", "predict", "predict_proba")
        if hasattr(outer, method) and (answer := _answer(inner.svm, method, reached)) is not None
    }
    regresses = result.judgement.task.formulation.learns is Learns.NUMBERS
    scores = own.get("predict" if regresses else "decision_function")
    classes = np.asarray(getattr(inner.svm, "classes_", SIGNS)).tolist()
    judged = []
    for method, due in own.items():
        name = f"{type(outer).__name__}.{method}"
        asked = _Asked(f"wrapper.{method}", name, due, scores, classes, bar)
        seen = _answer(outer, method, batch)
        judged.append(asked.judge(seen, are_labels=method == "predict" and not regresses))
    findings = (*result.findings, *blame(judged, OTHER_STEPS))
    return replace(result, verdict=verdict_of(findings), findings=findings)


def _batch(inner: Unwrapped, X: Any) -> tuple[Any, Any]:
    """Some raw rows, and what the steps make of that very batch. All, if X cannot be divided."""
    try:
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        rows = np.sort(np.random.default_rng(0).permutation(count)[:ASKED_ROWS])
        some = some_rows(X, rows)
        return some, inner.transform(some)
    except (ValueError, TypeError, LookupError):
        return X, inner.transform(X)


def _answer(model: Any, method: str, rows: Any) -> NDArray[Any] | None:
    """None if it has no such method, or none that takes these rows alone."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.atleast_1d(as_array(getattr(model, method)(deepcopy(rows)), method).squeeze())
    except Exception:
        return None


@dataclass(frozen=True, eq=False)
class _Asked:
    """One method of the wrapper, the answers `due` from its SVM, and that SVM's `scores`."""

    check: str
    name: str
    due: NDArray[Any]
    scores: Floats | None
    classes: list[Any]
    bar: Bar

    def judge(self, seen: NDArray[Any] | None, *, are_labels: bool) -> Finding:
        if seen is None:
            return self._in_doubt(f"{self.name} raises an error on rows of X that its steps take")
        if seen.shape != self.due.shape or not (are_labels or seen.dtype.kind in "iuf"):
            return self._in_doubt(f"{self.name} gives another kind of answer than its SVM")
        differs = self._other_labels(seen) if are_labels else self._other_numbers(seen)
        message = f"{differs.sum()} of {len(seen)} answers of {self.name} are not its SVM's"
        finding = within(self.check, int(differs.sum()), 0, message)
        if finding.failed and self._may_be_meant(seen, differs, are_labels):
            return self._in_doubt(f"{message}, but follow from them")
        return finding

    def _in_doubt(self, message: str) -> Finding:
        return Finding(
            self.check, Status.INCONCLUSIVE, message, cause=ON_PURPOSE, mistake=Mistake.WRAPPER
        )

    def _other_labels(self, seen: NDArray[Any]) -> NDArray[np.bool_]:
        differs = np.asarray(seen.astype(object) != self.due.astype(object))
        if self.scores is not None and self.scores.shape == differs.shape:
            differs &= np.abs(self.scores) > wrapper_allowance(self.bar, self.scores)
        return differs

    def _other_numbers(self, seen: Floats) -> NDArray[np.bool_]:
        close = np.abs(seen - self.due) <= wrapper_allowance(self.bar, self.due)
        return np.asarray(~close.reshape(len(seen), -1).all(axis=1))

    def _may_be_meant(
        self, seen: NDArray[Any], differs: NDArray[np.bool_], are_labels: bool
    ) -> bool:
        """Names for the classes, abstention, a threshold, a calibration, rounding or clipping."""
        if are_labels and not set(seen[differs].tolist()) & set(self.classes):
            return True
        if self.scores is None or self.scores.shape != seen.shape:
            return False
        values = (seen.astype(object) == self.classes[-1] if are_labels else seen).astype(float)
        rises = np.diff(values.ravel()[np.argsort(self.scores, axis=None)])
        return bool((rises >= 0).all() and rises.any())
