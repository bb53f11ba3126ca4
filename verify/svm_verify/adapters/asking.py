"""Ask a trained model's functions about the probes, in a batch and one row at a time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.shapes import OutputError, as_array, as_table
from svm_verify.core.arrays import Indices, Rows
from svm_verify.formats.records import class_indices


class Answers(NamedTuple):
    """A table for the whole batch, and one for the first probes asked alone."""

    batch: NDArray[Any]
    rows: NDArray[Any] | None


class Question(NamedTuple):
    """A function that should give `columns` values for each row of a matrix."""

    function: Callable[[Any], Any]
    name: str
    columns: int = 1

    def ask(self, probes: Rows, single_rows: int) -> Answers:
        count, features = probes.shape
        try:
            batch = self._at_once(probes)
        except NotImplementedError:
            raise
        except Exception:
            if (by_row := self._if_rows_only(probes)) is None:
                raise
            return Answers(by_row, None)
        # A function of one row, such as w @ x, can mistake a square batch for its own input.
        if count == features and (by_row := self._if_rows_only(probes)) is not None:
            return Answers(by_row, None)
        singles = [self._at_once(probes[i : i + 1]) for i in range(min(single_rows, count))]
        return Answers(batch, np.concatenate(singles) if singles else None)

    def _at_once(self, rows: Rows) -> NDArray[Any]:
        return self._table(self.function(rows), rows.shape[0])

    def _table(self, output: Any, count: int) -> NDArray[Any]:
        name = f"the output of {self.name}"
        # Copied, since a runtime may write its next answer into the same buffer.
        return as_table(as_array(output, name), name, count, self.columns).copy()

    def _if_rows_only(self, probes: Rows) -> NDArray[Any] | None:
        """Answers row by row, for a function that takes no batch at all.

        One that answers a small batch is meant for batches, and is not excused a larger one.
        """
        if not isinstance(probes, np.ndarray):
            return None
        small = np.resize(np.arange(len(probes)), 3 if probes.shape[1] == 2 else 2)
        try:
            self._at_once(probes[small])
        except Exception as error:
            # Taking a matrix and answering only its first row is a fault, not a convention.
            layouts = [probes] if isinstance(error, OutputError) else [probes, probes[:, None]]
            for rows in layouts:
                with suppress(Exception):
                    return np.concatenate([self._table(self.function(row), 1) for row in rows])
        return None


def question(function: Any, name: str, columns: int = 1) -> Question:
    if not callable(function):
        raise OutputError(f"{name} must be a function of rows, not {type(function).__name__}")
    return Question(function, name, columns)


def are_scores(predictions: NDArray[Any], classes: NDArray[Any]) -> bool:
    """Whether a two-class `predict` gave f(x) itself, leaving its sign to the caller."""
    if len(classes) > 2 or predictions.dtype.kind != "f":
        return False
    return bool(((predictions % 1 > 0) & ~np.isin(predictions, classes)).any())


def read_labels(answers: Answers, classes: NDArray[Any]) -> tuple[Indices, Indices | None, bool]:
    """Indices into `classes`, and whether ±1 was answered as 0/1, or the reverse.

    One coding must fit every answer: a 0 among ±1 is no class.
    """
    batch = answers.batch.ravel().tolist()
    rows = [] if answers.rows is None else answers.rows.ravel().tolist()
    coding = classes.tolist()
    try:
        seen = {*batch, *rows}
    except TypeError as error:
        raise OutputError(f"predictions must be labels: {error}") from error
    codings = [[-1, 1], [0, 1]]
    if coding in codings:
        coding = next((other for other in (coding, *codings) if seen <= set(other)), coding)
    singles = class_indices(rows, coding) if rows else None
    return class_indices(batch, coding), singles, coding != classes.tolist()
