"""Certify a model file: line the data up with it, in each way that the file leaves open."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.graph import judge_graph, or_the_file
from svm_verify.certifying.other_data import OtherData, other_data_in
from svm_verify.certifying.training import Training, check_width, class_of_each_label
from svm_verify.certifying.verdict import best_of, conclude, undecided
from svm_verify.checks.judge import Judgement, judge
from svm_verify.checks.placement import find_points
from svm_verify.core.arrays import Rows, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Result, Status, any_failed, because
from svm_verify.core.formulation import Learns
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import LinearModel, Model
from svm_verify.formats.models.libsvm_layout import slots_of
from svm_verify.formats.models.libsvm_model import integer_labels
from svm_verify.formats.models.trained import Trained
from svm_verify.formulations.tasks import encode_targets
from svm_verify.kernels.threads import borrowed_cores

SAMPLED_VECTORS = 64


def certify_file(
    subject: str, trained: Trained, training: Training, first_index: int | None = None
) -> Result:
    """`first_index` is that of the data's first feature, if its file numbers them."""
    if training.kernel_settings:
        name = min(training.kernel_settings)
        raise InputError(f"a model file holds its own kernel, so {name} cannot be given")
    asked, stated = training.types(trained.stated)[0], trained.stated.types
    if all(own.learns is not asked.learns for own in stated):
        raise InputError(f"the file holds a model of type {stated[0]}, so it cannot be {asked}")
    try:
        # A wrong model may overflow. That is a finding, and needs no warning beside it.
        with np.errstate(all="ignore"), borrowed_cores():
            return _certify(subject, trained, training, first_index)
    except OtherData as reason:
        finding = reason.finding
        if reason.is_about_vectors:
            finding = or_the_file(finding, trained.graph)
        count = None if isinstance(trained.model, LinearModel) else trained.model.vector_count
        return undecided(subject, finding, asked, trained.model.kernel, count)


def _certify(subject: str, trained: Trained, training: Training, first_index: int | None) -> Result:
    X, model = lined_up(trained, rows_for(trained, training.X), first_index)
    if isinstance(model, LinearModel) and abs(X[:, trained.model.vectors.shape[1] :]).sum():
        check_width(replace(trained.stated, feature_count=trained.model.vectors.shape[1]), X)
    by_index = model.kernel.name == "precomputed"
    evidence = replace(Evidence.of(model, by_index=by_index), storage=trained.storage)

    def judged(order: NDArray[Any]) -> Judgement:
        tasks = training.tasks(trained.stated, X, model.kernel, order)
        return best_of(judge(task, X[:0], evidence, training.bar) for task in tasks)

    notes, extra, guessed = [], [], _labels_in_sort_order(trained, training.y, X.shape[0])
    judgement = judged(model.classes if guessed is None else guessed)
    if guessed is not None:
        notes = [f"Its labels are matched with the data's in sort order: {_pairs(model, guessed)}."]
        may_differ = any_failed(judgement.findings) and evidence.coef is not None
        shown = _labels_by_vectors(judgement, trained) if may_differ else guessed
        if not np.array_equal(shown, guessed):
            judgement, notes, extra = judged(shown), [], [_unknown_order(model, shown)]
    if reason := other_data_in(judgement):
        raise reason
    if trained.graph and judgement.fit and judgement.fit.can_score:
        extra += judge_graph(trained.graph, training.X, judgement.task, model, training.bar)
    hint = "The file holds it as rho, up to sign" if trained.from_libsvm and judgement.fit else None
    return conclude(subject, judgement, trained.stated, extra, notes, bias_hint=hint)


def rows_for(trained: Trained, X: Any) -> Rows:
    """X as it reaches the SVM."""
    rows = as_rows(trained.prepare(X) if trained.prepare else X)
    if trained.model.kernel.name == "precomputed":
        return rows
    width = trained.stated.feature_count or max(trained.model.vectors.shape[1], rows.shape[1])
    check_width(
        replace(trained.stated, feature_count=width), rows, may_be_short=sparse.issparse(rows)
    )
    return padded(rows, 0, width)


def lined_up(trained: Trained, X: Rows, first_index: int | None = None) -> tuple[Rows, Model]:
    """The rows and the model, with the same columns.

    LIBSVM pairs features by their indices. Where the data has none, the vectors show which column
    is the first: a model may count from 0 without showing it, if no vector uses that feature.
    """
    model = trained.model
    if model.kernel.name == "precomputed":
        if X.shape[0] != X.shape[1]:
            raise InputError(f"a precomputed kernel needs the square Gram matrix, not {X.shape}")
        return X, model
    if not trained.numbers_its_features:
        return same_width(X, model, 0)
    due = 0 if first_index is None else trained.first_index - first_index
    usual = same_width(X, model, due)
    if not _lacks_vectors(*usual, trained):
        return usual
    others = [1] * trained.first_index if first_index is None else [due + 1, due - 1]
    for shift in others:
        if not _lacks_vectors(*(shifted := same_width(X, model, shift)), trained):
            if first_index is None:
                return shifted
            raise OtherData(
                f"each feature's index is one {'higher' if shift > due else 'lower'} in the data "
                "than in the model, so svm-predict would pair the wrong features",
                "one file counts its features from 0 and the other from 1: write both alike",
            )
    return usual


def _lacks_vectors(X: Rows, model: Model, trained: Trained) -> bool:
    """Whether some of the first few vectors are not among the rows."""
    vectors = model.vectors[:SAMPLED_VECTORS]
    return bool(find_points(X, vectors, trained.storage.vector_u or 0.0).unmatched())


def same_width(rows: Rows, model: Model, shift: int) -> tuple[Rows, Model]:
    """Both with the same columns, the model's first feature being the rows' number `shift`."""
    row_start, vector_start = max(-shift, 0), max(shift, 0)
    width = max(row_start + rows.shape[1], vector_start + model.vectors.shape[1])
    vectors = padded(model.vectors, vector_start, width)
    is_sparse = sparse.issparse(rows) and not isinstance(model, LinearModel)
    vectors = sparse.csr_array(vectors) if is_sparse else dense(vectors)
    return padded(rows, row_start, width), replace(model, vectors=vectors)


def padded(rows: Rows, start: int, width: int) -> Rows:
    """The rows between columns of zeros."""
    if rows.shape[1] == width:
        return rows
    if isinstance(rows, np.ndarray):
        return np.pad(rows, [(0, 0), (start, width - start - rows.shape[1])])
    return sparse.csr_array((rows.data, rows.indices + start, rows.indptr), (rows.shape[0], width))


def _labels_in_sort_order(trained: Trained, y: Any, count: int) -> NDArray[Any] | None:
    """Our guess at the data's label for each class, where the file could only number them."""
    if not (trained.from_libsvm and trained.learns is Learns.CLASSES):
        return None
    labels, classes = encode_targets(trained.stated.types[0], y, count)[0], trained.model.classes
    try:
        class_of_each_label(classes.tolist(), labels.tolist())
    except OtherData:
        if not integer_labels(labels)[1]:
            return None  # The file could have held them, so it predicts other labels than these.
        return labels[classes.argsort().argsort()] if len(labels) == len(classes) else None
    return None


def _labels_by_vectors(judgement: Judgement, trained: Trained) -> NDArray[Any]:
    """For each of the model's classes, the label that most of its vectors have in the data."""
    from scipy.optimize import linear_sum_assignment

    task, evidence = judgement.task, judgement.evidence
    owner, counts = slots_of(trained.model)[0], np.zeros((len(task.classes),) * 2)
    if evidence.support is not None:
        np.add.at(counts, (owner, task.y.take(evidence.support, mode="clip")), 1)
    elif evidence.vectors is not None:
        points = find_points(task.X, evidence.vectors, trained.storage.vector_u or 0.0)
        rows, vectors = points.matches()
        np.add.at(counts, (owner[vectors], task.y[rows]), 1)
    return task.classes[linear_sum_assignment(counts + np.eye(len(counts)) / 2, maximize=True)[1]]


def _unknown_order(model: Model, labels: NDArray[Any]) -> Finding:
    message = (
        "the file only numbers its classes, and not in the sort order of the data's labels: "
        f"it was judged as if {_pairs(model, labels)}"
    )
    text = (
        "if it was trained so, as R does with a factor's levels, give the labels as those numbers"
    )
    return because(Finding("data.labels", Status.INCONCLUSIVE, message), Cause(Mistake.DATA, text))


def _pairs(model: Model, labels: NDArray[Any]) -> str:
    pairs = sorted(zip(model.classes.tolist(), labels.tolist(), strict=True))
    return ", ".join(f"{number} is {label!r}" for number, label in pairs)
