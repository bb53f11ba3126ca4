"""What an estimator, or an SVM inside it, answers on its training rows."""

import warnings
from copy import deepcopy
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from svm_verify.certifying.parts import in_one_table
from svm_verify.certifying.unwrapping import row_count, some_rows
from svm_verify.core.arrays import Indices, as_floats
from svm_verify.formats.records import Label, class_indices
from svm_verify.golden.baseline_file import spread_rows
from svm_verify.golden.fingerprint import in_lines
from svm_verify.golden.fitting import Fitted, InnerSvm
from svm_verify.golden.movement import Parts
from svm_verify.golden.problem_record import plain_labels
from svm_verify.targets.inputs import seeded

SCORED_ROWS = 32
# An SVM is asked for the label of every row. The object around it is held to the SVM by `certify`.
OUTER_LABELLED_ROWS = 512
LABELS_A_LINE = 64

Columns = Annotated[list[Annotated[list[float], Meta(min_length=1)]], Meta(min_length=1)]


class Answer(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`labels` are places among `classes`, cut into lines.

    `scores` and `probabilities` have a list for each column, over a few evenly spread rows.
    A regressor's predictions are its scores.
    """

    classes: list[Label] = []
    labels: list[list[Annotated[int, Meta(ge=0)]]] | None = None
    scores: Columns | None = None
    probabilities: Columns | None = None

    def __post_init__(self) -> None:
        if any(place >= len(self.classes) for line in self.labels or [] for place in line):
            raise ValueError('a label is not among the "classes"')
        if any(
            len(set(map(len, table))) > 1 for table in (self.scores, self.probabilities) if table
        ):
            raise ValueError("its columns differ in length")

    @classmethod
    def of(cls, labels: Any, scores: Any, probabilities: Any = None) -> Self:
        """From what the methods gave, with a row for each row asked. Any may be None."""
        answer = cls(scores=_columns(scores), probabilities=_columns(probabilities))
        if labels is not None:
            labels = plain_labels(labels)
            answer.classes = sorted(set(labels), key=str)
            answer.labels = in_lines(class_indices(labels, answer.classes), LABELS_A_LINE)
        return answer

    @classmethod
    def of_svm(cls, inner: InnerSvm) -> Self:
        return cls._asked(inner.svm, inner.rows, None, regresses=inner.regresses)

    @classmethod
    def of_outer(cls, fitted: Fitted) -> Self | None:
        """None where the estimator is a bare SVM, whose answer is kept already."""
        if fitted.outer is fitted.svms[0].svm:
            return None
        return cls._asked(fitted.outer, fitted.X, OUTER_LABELLED_ROWS, regresses=fitted.regresses)

    @classmethod
    def _asked(cls, model: Any, X: Any, labelled: int | None, *, regresses: bool) -> Self:
        if regresses:
            return cls.of(None, _ask(model, "predict", X, SCORED_ROWS))
        return cls.of(
            _ask(model, "predict", X, labelled),
            _ask(model, "decision_function", X, SCORED_ROWS),
            _ask(model, "predict_proba", X, SCORED_ROWS),
        )

    @property
    def parts(self) -> Parts:
        tables = {"scores": self.scores, "probabilities": self.probabilities}
        parts: Parts = {name: np.array(table).T for name, table in tables.items() if table}
        if self.labels is not None:
            labels = [self.classes[place] for line in self.labels for place in line]
            parts["labels"] = np.array(labels, dtype=object)
        return parts

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(table).all() for table in (self.scores, self.probabilities) if table)


def _columns(values: Any) -> list[list[float]] | None:
    if values is None:
        return None
    return as_floats(values, "the model's answer").reshape(len(values), -1).T.tolist()


def _ask(model: Any, method: str, X: Any, count: int | None) -> Any:
    """The method's answer at `count` evenly spread rows, or at all; None if it gives none.

    Some steps take X only as a whole. A method that raises even then counts as missing, which is
    a regression if it answered when the baseline was recorded.
    """

    def answer(rows: Any) -> Any:
        with warnings.catch_warnings(action="ignore"), seeded(0):
            given = getattr(model, method)(deepcopy(rows))
        return np.atleast_1d(in_one_table(given))

    def spread(length: int) -> Indices:
        return np.arange(length) if count is None else spread_rows(length, count)

    try:
        return answer(X if count is None else some_rows(X, spread(row_count(X))))
    except Exception:
        try:
            whole = answer(X)
        except Exception:
            return None
        return whole[spread(len(whole))]
