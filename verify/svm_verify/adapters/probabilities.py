"""Read the probabilities that a target offers, and the calibrator that it stores."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.shapes import as_numbers, as_table, is_empty
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.evidence import Evidence
from svm_verify.core.link import Sigmoids


def with_probabilities(evidence: Evidence, source: Any, class_count: int, probes: Rows) -> Evidence:
    """Add what a fitted object's `predict_proba`, or a mapping's `probabilities`, gives."""
    if isinstance(source, Mapping):
        function = source.get("probabilities") or source.get("predict_proba")
        return replace(evidence, probabilities=_ask(function, class_count, probes))
    try:
        shown = _ask(attribute(source, "predict_proba"), class_count, probes)
    except Exception as error:
        # Switched off, any error says so. With no switch, a calibrator may be yet to be fitted.
        switch = attribute(source, "probability")
        is_unfitted = isinstance(error, AttributeError) and not (
            switch is True and type(error) is AttributeError
        )
        if not (switch is False or is_unfitted):
            raise
        shown = None
    if shown is None:
        return evidence
    logs = None
    with np.errstate(divide="ignore"), suppress(AttributeError):
        logs = _ask(attribute(source, "predict_log_proba"), class_count, probes, logarithms=True)
    link = stored_link(source, class_count)
    return replace(evidence, probabilities=shown, log_probabilities=logs, link=link)


def stored_link(fitted: Any, class_count: int) -> Sigmoids | None:
    """Platt's sigmoids, from scikit-learn's `probA_` and `probB_`."""
    with warnings.catch_warnings(action="ignore"):  # They are deprecated.
        A, B = attribute(fitted, "probA_"), attribute(fitted, "probB_")
    if A is None or B is None or is_empty(A):
        return None
    A, B = (as_numbers(one, "probA_ and probB_").astype(np.float64).ravel() for one in (A, B))
    return Sigmoids.of_libsvm(A, B, np.arange(class_count))


def probability_table(output: Any, row_count: int, class_count: int) -> Floats:
    """A column for each class. Of two classes, the later one's probability alone will do."""
    name = "the table of probabilities"
    values = as_numbers(output, name).astype(np.float64)
    if class_count == 2 and values.size == row_count:
        return np.column_stack([1 - values.ravel(), values.ravel()])
    return as_table(values, name, row_count, class_count)


def _ask(
    function: Callable[[Any], Any] | None, count: int, probes: Rows, *, logarithms: bool = False
) -> Floats | None:
    """Ask a function for a table of probabilities.

    None if there is no such function, or it says that this fit has no probabilities.
    """
    if function is None:
        return None
    try:
        output = function(probes)
    except NotImplementedError:
        return None
    if logarithms:
        with np.errstate(over="ignore"):
            return np.log(probability_table(np.exp(output), probes.shape[0], count))
    return probability_table(output, probes.shape[0], count)
