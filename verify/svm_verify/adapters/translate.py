"""Turn what a target returns into `Evidence`. Nothing here judges it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.asking import Answers, are_scores, question, read_labels
from svm_verify.adapters.attributes import attribute, confirmed_coefficients, declared_coefficients
from svm_verify.adapters.coefficients import read_coefficients
from svm_verify.adapters.probabilities import with_probabilities
from svm_verify.adapters.shapes import OutputError, as_numbers
from svm_verify.core.arrays import Rows
from svm_verify.core.evidence import Evidence
from svm_verify.core.schemes import OneVsRest
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar

# Other keys are the trainer's own business, but these would leave part of its model unjudged.
MISNAMED = {
    "bias": ("b", "intercept", "intercept_", "rho"),
    "alpha": ("alphas",),
    "coef": ("dual_coef", "dual_coef_", "coefs"),
    "decision": ("decision_function",),
    "probabilities": ("probs", "proba", "predictProba"),
    "class_scores": ("classScores",),
    "row_scores": ("rowScores",),
    "row_labels": ("rowLabels",),
}


def evidence_from_mapping(
    mapping: Mapping[str, Any], task: Task, probes: Rows, single_rows: int = 0
) -> Evidence:
    """Read a trainer's mapping, and ask its `decision` and `predict` about the probes."""
    given = given_entries(mapping)
    for key, other in (("decision", "scores"), ("predict", "labels")):
        if key not in given and callable(given.get(other)):
            raise OutputError(f'the key "{other}" is not read: call it "{key}"')
    outputs = _outputs(given.get("decision"), given.get("predict"), task, probes, single_rows)
    outputs = with_probabilities(outputs, given, len(task.classes), probes)
    if "class_scores" in given:
        outputs = _with_class_scores(outputs, given["class_scores"], "class_scores", task, probes)
    return joined(read_coefficients(given, task), outputs, f"the keys {list(mapping)}")


def evidence_from_estimator(
    fitted: Any, task: Task, probes: Rows, single_rows: int = 0, asked: Any = None
) -> Evidence:
    """Read a fitted object, be it a scikit-learn estimator or a hand-written class.

    `asked` is the probes in the form that the object is to get them in, if that is another.
    """
    outputs = outputs_of_estimator(fitted, task, probes if asked is None else asked, single_rows)
    coefficients = (
        declared_coefficients(fitted, task)
        or confirmed_coefficients(fitted, task, probes, outputs)
        or Evidence()
    )
    return joined(coefficients, outputs, f"a {type(fitted).__name__}")


def outputs_of_estimator(fitted: Any, task: Task, probes: Rows, single_rows: int = 0) -> Evidence:
    predict = getattr(fitted, "predict", None)
    if not len(task.classes):
        return _outputs(predict, None, task, probes, single_rows)
    decision = _column_scores(fitted, task)
    outputs = _outputs(decision, predict, task, probes, single_rows)
    count = len(task.classes)
    outputs = with_probabilities(outputs, fitted, count, probes)
    is_by_pair = decision is not None and not _has_plain_scores(task)
    if not is_by_pair or fitted.decision_function_shape != "ovr":
        return outputs
    return _with_class_scores(outputs, fitted.decision_function, "decision_function", task, probes)


def _with_class_scores(
    outputs: Evidence, function: Any, name: str, task: Task, probes: Rows
) -> Evidence:
    table = question(function, name, len(task.classes)).ask(probes, 0).batch
    return with_class_scores(outputs, as_numbers(table, f"the output of {name}"), task)


def with_class_scores(outputs: Evidence, table: Any, task: Task) -> Evidence:
    """Add a score for each class. Where these hold the columns' own, they stand in for those."""
    if outputs.scores is None and _has_plain_scores(task):
        single = table.dtype == np.float32
        scores = table[:, -task.column_count :].astype(float)
        outputs = replace(outputs, scores=scores, single_precision=single)
    return replace(outputs, class_scores=table.astype(float))


def require_equal(one: Any, other: Any, names: str) -> None:
    """Raise `OutputError` unless two outputs that must be the same scores are so."""
    one, other = (as_numbers(own, names).ravel() for own in (one, other))
    limit = Bar().score_allowance(np.abs(one), 0.0)
    if one.shape != other.shape or not np.isclose(one, other, 0, limit, equal_nan=True).all():
        raise OutputError(f"{names} must be the same numbers, and are not")


def check_raw_scores(fitted: Any, asked: Any, evidence: Evidence) -> None:
    """Hold a one-class model's `score_samples` and `offset_` to its scores."""
    offset = attribute(fitted, "offset_")
    if evidence.scores is None or offset is None or not hasattr(fitted, "score_samples"):
        return
    shifted = fitted.score_samples(asked) - offset
    require_equal(evidence.scores, shifted, "decision_function and score_samples − offset_")


def given_entries(mapping: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in mapping.items() if value is not None}
    for key, others in MISNAMED.items():
        if key not in given and (found := [other for other in others if other in given]):
            raise OutputError(f'the key "{found[0]}" is not read: call it "{key}"')
    if "coef" not in given and "alpha_star" in given:
        raise OutputError('the key "alpha_star" is not read: give alpha − alpha_star as "coef"')
    # JavaScript writes NaN as null, and a search for a free vector may leave its None behind.
    if "bias" in mapping and "bias" not in given and given.keys() & {"alpha", "coef", "w"}:
        raise OutputError("bias is null or None: give a number, or leave the key out")
    return given


def joined(coefficients: Evidence, outputs: Evidence, source: str) -> Evidence:
    if all(part is None for part in (coefficients.coef, coefficients.w)) and all(
        part is None for part in (outputs.scores, outputs.labels)
    ):
        raise OutputError(f"there are no coefficients, scores or labels to judge in {source}")
    return replace(
        coefficients,
        scores=outputs.scores,
        row_scores=outputs.row_scores,
        labels=outputs.labels,
        row_labels=outputs.row_labels,
        class_scores=outputs.class_scores,
        probabilities=outputs.probabilities,
        log_probabilities=outputs.log_probabilities,
        link=outputs.link,
        recoded_labels=outputs.recoded_labels,
        single_precision=coefficients.single_precision or outputs.single_precision,
    )


def read_outputs(scores: Answers | None, predictions: Answers | None, task: Task) -> Evidence:
    if predictions is not None and not len(task.classes):
        if scores is not None:
            require_equal(scores.batch, predictions.batch, "a regression's scores and predictions")
        scores, predictions = predictions, None  # What a regression predicts is its score.
    if scores is None and predictions is not None and are_scores(predictions.batch, task.classes):
        scores, predictions = predictions, None
    evidence = Evidence()
    if scores is not None:
        batch = as_numbers(scores.batch, "the scores")
        rows = None if scores.rows is None else as_numbers(scores.rows, "the scores")
        evidence = Evidence(
            scores=batch.astype(np.float64),
            row_scores=None if rows is None else rows.astype(np.float64),
            single_precision=batch.dtype == np.float32,
        )
    if predictions is None:
        return evidence
    labels, row_labels, recoded = read_labels(predictions, task.classes)
    return replace(evidence, labels=labels, row_labels=row_labels, recoded_labels=recoded)


def _outputs(decision: Any, predict: Any, task: Task, probes: Rows, single_rows: int) -> Evidence:
    scores = predictions = None
    if decision is not None:
        scores = question(decision, "decision", task.column_count).ask(probes, single_rows)
    if predict is not None:
        predictions = question(predict, "predict").ask(probes, single_rows)
    return read_outputs(scores, predictions, task)


def _has_plain_scores(task: Task) -> bool:
    """Whether `decision_function` can mean only one thing: one score, or one for each class."""
    return len(task.classes) == 2 or isinstance(task.scheme, OneVsRest)


def _column_scores(fitted: Any, task: Task) -> Callable[[Any], Any] | None:
    """`decision_function`, where it is known to give each column's score.

    Three classes have three one-against-rest scores too, so the shape alone cannot tell.
    """
    decision = getattr(fitted, "decision_function", None)
    if decision is None or not _takes_rows_alone(decision):
        return None
    if _has_plain_scores(task):
        return decision
    if not hasattr(fitted, "decision_function_shape"):
        return None

    def one_against_one(rows: Any) -> Any:
        shape, fitted.decision_function_shape = fitted.decision_function_shape, "ovo"
        try:
            return -as_numbers(fitted.decision_function(rows), "the output of decision_function")
        finally:
            fitted.decision_function_shape = shape

    return one_against_one


def _takes_rows_alone(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # Compiled, with no signature to read.
        pass
    return True
