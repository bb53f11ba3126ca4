"""Hold a wrapper's answers to those of its parts: it is the outer object that users will call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.parts import (
    METHODS,
    PREDICT,
    PROBABILITIES,
    SCORES,
    Answers,
    Wrapper,
    answers_of,
    squeezed,
)
from svm_verify.certifying.unwrapping import row_count, some_rows
from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Finding, Status, because, blame, within
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import batch_allowance, wrapper_allowance

OTHER_STEPS = Cause(Mistake.WRAPPER, "it skips, repeats or reorders a step, or uses another model")
ACROSS_ROWS = Cause(
    Mistake.WRAPPER,
    "a step or method computes across the rows that it is given, as FunctionTransformer(scale) "
    "does: use one that learns its numbers in fitting, such as StandardScaler",
)
NO_NUMBER = Cause(
    Mistake.WRAPPER,
    "its parts' answers lead to NaN, as when a prediction lies where the inverse of a transformed "
    "target is not defined",
)
SMALL_BATCHES = ([0], [1], [2], [3], [4, 5], [6, 7], [8, 9])
ON_PURPOSE = (
    "if it changes the SVM's answers on purpose, certify the plain scikit-learn estimator "
    "that it is built on"
)


def judge_answers(
    wrapper: Wrapper, own: Answers, inner: Sequence[Answers], count: int, bar: Bar, *, labels: bool
) -> Iterator[Finding]:
    """A finding for each method of the wrapper. `labels` says that `predict` gives classes."""
    try:
        due = wrapper.due(inner, count)
    except KeyError as error:
        yield _in_doubt("wrapper.predict", f"a part of {wrapper.name} gives no {error.args[0]}")
        return
    answers = {method: squeezed(answer) for method, answer in due.answers.items()}
    scores = answers.get(SCORES if labels else PREDICT)
    if scores is None and PROBABILITIES in answers and answers[PROBABILITIES].shape[1:] == (2,):
        scores = answers[PROBABILITIES][:, 1]
    lead = None if due.lead is None else squeezed(due.lead)
    for method, answer in answers.items():
        if hasattr(wrapper.fitted, method):
            # To hand on a part's answer as it is, where another is due, is never on purpose.
            seen = own.get(method)
            skips = any(np.array_equal(seen, part.get(method, ())) for part in inner)  # type: ignore[arg-type]
            name = f"{wrapper.name}.{method}"
            asked = _Asked(f"wrapper.{method}", name, answer, None if skips else scores, lead, bar)
            finding = asked.judge(seen, _classes(wrapper) if labels and method == PREDICT else None)
            yield from [finding] if finding.cause else blame([finding], OTHER_STEPS)
    for method in sorted(own.keys() - answers.keys()):
        message = f"{wrapper.name}.{method} is its own, so its parts give nothing to hold it to"
        yield _in_doubt(f"wrapper.{method}", message)


def judge_batching(estimator: Any, batch: Any, own: Answers) -> Iterator[Finding]:
    """Ask the first rows again, alone and in pairs: `own` answers must not depend on the batch.

    A step such as `FunctionTransformer(scale)` makes them, and does so in every part alike.
    """
    count = row_count(batch)
    few = [np.array(rows) for rows in SMALL_BATCHES if rows[-1] < count]
    methods = [method for method in METHODS if len(own.get(method, ())) == count]
    asked = [(rows, answers_of(estimator, some_rows(batch, rows), methods)) for rows in few]
    for method in methods:
        whole, moved = own[method].reshape(count, -1), 0
        for rows, answers in asked:
            if method in answers and answers[method].size == whole[rows].size:
                alone = answers[method].reshape(len(rows), -1)
                differs = alone != whole[rows]
                if whole.dtype.kind == alone.dtype.kind == "f":
                    differs = np.abs(alone - whole[rows]) > batch_allowance(whole)[rows]
                moved += int(differs.any(axis=1).sum())
        if moved > 1:  # One row may lie on a boundary.
            message = f"{method} gives {moved} rows other answers in a small batch than in a large"
            yield because(Finding("wrapper.batch", Status.FAIL, message), ACROSS_ROWS)


def _classes(wrapper: Wrapper) -> list[Any]:
    """Every label that it may give. A one-class model states none, and gives ±1."""
    own = getattr(wrapper.fitted, "classes_", [-1, 1])
    return [label for some in own for label in np.ravel(some).tolist()]


def _in_doubt(check: str, message: str) -> Finding:
    return Finding(check, Status.INCONCLUSIVE, message, cause=ON_PURPOSE, mistake=Mistake.WRAPPER)


@dataclass(frozen=True, eq=False)
class _Asked:
    """One method of the wrapper, the answers `due`, and the `scores` that they follow from."""

    check: str
    name: str
    due: NDArray[Any]
    scores: Floats | None
    lead: Floats | None
    bar: Bar

    def judge(self, seen: NDArray[Any] | None, classes: list[Any] | None) -> Finding:
        """With `classes` the answers are labels, and without they are numbers."""
        if seen is None:
            message = f"{self.name} raises an error on rows of X that its parts take"
            return _in_doubt(self.check, message)
        if seen.shape != self.due.shape or not (classes or seen.dtype.kind in "iuf"):
            return _in_doubt(self.check, f"{self.name} gives another kind of answer than its SVM")
        if not classes and (lost := np.isnan(seen) & np.isnan(self.due)).any():
            count = int(lost.reshape(len(seen), -1).any(axis=1).sum())
            message = f"{count} of {len(seen)} answers of {self.name} are NaN"
            return because(Finding(self.check, Status.FAIL, message), NO_NUMBER)
        differs = self._other_labels(seen) if classes else self._other_numbers(seen)
        count = int(differs.reshape(len(seen), -1).any(axis=1).sum())
        message = f"{count} of {len(seen)} answers of {self.name} are not what its parts give"
        finding = within(self.check, count, 0, message)
        if finding.failed and self._may_be_meant(seen, differs, classes):
            return _in_doubt(self.check, f"{message}, but follow from that")
        return finding

    def _other_labels(self, seen: NDArray[Any]) -> NDArray[np.bool_]:
        differs = np.asarray(seen.astype(object) != self.due.astype(object))
        if self.lead is not None and self.lead.shape == differs.shape:
            differs &= self.lead > wrapper_allowance(self.bar, self.lead)
        return differs

    def _other_numbers(self, seen: Floats) -> NDArray[np.bool_]:
        """Each column has its own allowance, since several targets need not share a unit."""
        columns = self.due.reshape(len(seen), -1).T
        finite = np.nan_to_num(columns, posinf=0, neginf=0)  # A logarithm may be of 0.
        allowed = np.column_stack([wrapper_allowance(self.bar, column) for column in finite])
        return ~np.isclose(seen, self.due, rtol=0, atol=allowed.reshape(seen.shape))

    def _may_be_meant(
        self, seen: NDArray[Any], differs: NDArray[np.bool_], classes: list[Any] | None
    ) -> bool:
        """Names for the classes, abstention, a threshold, a calibration, rounding or clipping."""
        if classes and not set(seen[differs].tolist()) & {*classes, *self.due.ravel().tolist()}:
            return True
        if self.scores is None or self.scores.shape != seen.shape:
            return False
        later = 1 if seen.ndim > 1 else classes and classes[-1]
        values = (seen.astype(object) == later if classes else seen).astype(float)
        rises = np.diff(values.ravel()[np.argsort(self.scores, axis=None)])
        return bool((rises >= 0).all() and rises.any())
