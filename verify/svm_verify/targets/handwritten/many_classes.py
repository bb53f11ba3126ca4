"""Read the scores of a one-against-one model that does not say what its columns mean."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.shapes import OutputError, as_numbers
from svm_verify.core.evidence import Evidence
from svm_verify.core.task import Task


def with_own_scores(evidence: Evidence, fitted: Any, task: Task, probes: Any) -> Evidence:
    """Add `decision_function`'s scores, in the reading that best explains the model's own labels.

    A column for each pair may favour either class. A column for each class may be votes or sums,
    so it has no one right value, but on most rows its leader must be the label.
    """
    count, labels = len(task.classes), evidence.labels
    if count <= 2 or task.multiclass != "ovo" or evidence.scores is not None or labels is None:
        return evidence
    table: Any = np.empty(0)
    with suppress(Exception):  # Many a class has it for two classes only.
        table = as_numbers(fitted.decision_function(probes), "the output of decision_function")
    table = table if table.shape[:1] == labels.shape else table.T
    readings: list[tuple[Any, Any]] = []
    if table.shape == (len(labels), count):
        readings.append((table.argmax(axis=1), None))
    if table.shape == (len(labels), task.column_count):
        readings += [(task.scheme.predict(scores), scores) for scores in (table, -table)]
    if not readings:
        return evidence
    winners, scores = max(readings, key=lambda reading: np.mean(reading[0] == labels))
    if scores is not None:
        single = evidence.single_precision or scores.dtype == np.float32
        return replace(evidence, scores=scores.astype(float), single_precision=single)
    if np.mean(winners == labels) < 1 / 2:
        raise OutputError("on most rows, decision_function favours another class than predict")
    return evidence
