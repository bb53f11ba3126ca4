"""Line the user's data up with a model: its width, its labels and its support vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.graph import or_the_file
from svm_verify.certifying.other_data import OtherData, why_unmatched
from svm_verify.certifying.training import Training
from svm_verify.checks.matching import NO_POINT, Points, find_points
from svm_verify.core.arrays import Floats, Indices, Rows, as_floats, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model
from svm_verify.core.task import Task, encode_labels, make_task
from svm_verify.formats.models.trained import Trained
from svm_verify.tolerances.stored import TRANSFORM_NOISE


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that reached the SVM, and its `model` at the same width.

    For a classifier `y` holds indices into `labels`, the data's names for the model's classes.
    """

    model: Model
    X: Rows
    y: NDArray[Any]
    labels: list[Any]
    weight: Floats
    points: Points

    @property
    def is_relabelled(self) -> bool:
        return list(map(_name, self.labels)) != list(map(_name, self.model.classes.tolist()))

    def task(self, class_weight: Mapping[Any, float] | str | None) -> Task:
        """A classifier's task at C = 1."""
        if isinstance(class_weight, Mapping):
            class_weight = {self._index(label): value for label, value in class_weight.items()}
        task = make_task(
            self.X, self.y, gamma=1.0, sample_weight=self.weight, class_weight=class_weight
        )
        return replace(task, kernel=self.model.kernel)

    def _index(self, label: Any) -> int:
        if (place := _place(label, self.labels)) is None:
            raise InputError(f"class_weight names {label!r}, but the classes are {self.labels}")
        return place

    def subset(self, rows: Indices) -> "TrainingSet":
        X = self.model.kernel.rows(self.X, rows)
        points = Points(self.points.of_vector, self.points.of_row[rows])
        return replace(self, X=X, y=self.y[rows], weight=self.weight[rows], points=points)


def line_up(trained: Trained, training: Training) -> TrainingSet:
    """Raise `OtherData` if the model cannot have been trained on these rows."""
    rows = rows_for(trained, training.X)
    count = rows.shape[0]
    weight = training.weight_of(count)
    labels, targets = _labels_and_targets(trained, training.y, count)
    if trained.row_count not in (None, count):
        raise OtherData(
            f"the model was trained on {trained.row_count:,} rows, and the data has {count:,}",
            "a subset, a superset or another split",
        )
    if trained.by_index:
        model, points = _by_index(trained.model, rows)
    else:
        rows, model, points = _by_value(trained, rows)
    return TrainingSet(model, rows, targets, labels, weight, points)


def _by_value(trained: Trained, X: Rows) -> tuple[Rows, Model, Points]:
    noise = TRANSFORM_NOISE if trained.is_prepared else 0.0
    mismatch = None
    # A LIBSVM model may count from 0 without showing it, if no vector uses that feature.
    for shift in range(1 + (trained.from_libsvm and trained.first_index)):
        rows, model = same_width(X, trained.model, shift)
        points = find_points(rows, model.vectors, trained.vector_u, noise)
        if not points.unmatched():
            return rows, model, points
        mismatch = mismatch or why_unmatched(rows, model.vectors, points)
    assert mismatch is not None
    if trained.coef_u is not None:
        mismatch.finding = or_the_file(mismatch.finding, trained.graph)
    raise mismatch


def rows_for(trained: Trained, X: Any) -> Rows:
    """X as it reaches the SVM. A sparse file does not show its trailing columns of zeros."""
    rows = as_rows(trained.prepare(X) if trained.prepare else X)
    if trained.model.kernel.name == "precomputed":
        return rows
    width = trained.feature_count or max(trained.model.vectors.shape[1], rows.shape[1])
    if rows.shape[1] > width or (rows.shape[1] < width and not sparse.issparse(rows)):
        raise OtherData(
            f"the model has {width} features, and the data has {rows.shape[1]}",
            "a column is missing or added, or features were selected or encoded before training",
        )
    return _placed(rows, 0, width)


def same_width(rows: Rows, model: Model, shift: int) -> tuple[Rows, Model]:
    """Both with the same columns, the model's first feature being the rows' number `shift`."""
    row_start, vector_start = max(-shift, 0), max(shift, 0)
    width = max(row_start + rows.shape[1], vector_start + model.vectors.shape[1])
    vectors = _placed(model.vectors, vector_start, width)
    vectors = sparse.csr_array(vectors) if sparse.issparse(rows) else dense(vectors)
    return _placed(rows, row_start, width), replace(model, vectors=vectors)


def _placed(rows: Rows, start: int, width: int) -> Rows:
    """The rows between columns of zeros."""
    if rows.shape[1] == width:
        return rows
    if isinstance(rows, np.ndarray):
        return np.pad(rows, [(0, 0), (start, width - start - rows.shape[1])])
    return sparse.csr_array((rows.data, rows.indices + start, rows.indptr), (rows.shape[0], width))


def _by_index(model: Model, rows: Rows) -> tuple[Model, Points]:
    support, count = model.support, rows.shape[0]
    assert support is not None
    if model.kernel.name == "precomputed" and rows.shape[1] != count:
        raise InputError(f"a precomputed kernel needs the square Gram matrix, not {rows.shape}")
    if ((support < 0) | (support >= count)).any():
        raise OtherData(
            f"the model names a row that is not among the data's {count:,}",
            "a subset of the training rows, or indices that start at 1",
        )
    named, of_vector = np.unique(support, return_inverse=True)
    of_row = np.full(count, NO_POINT)
    of_row[named] = np.arange(len(named))
    return replace(model, vectors=rows[support]), Points(of_vector, of_row)


def _labels_and_targets(trained: Trained, y: Any, count: int) -> tuple[list[Any], NDArray[Any]]:
    if not (trained.svm_type.classifies or trained.svm_type.regresses):
        return [], np.zeros(count)
    if y is None:
        raise InputError(f"a model of type {trained.svm_type} needs y as well as X")
    if trained.svm_type.classifies:
        labels, indices = encode_labels(y, count)
        own = _class_of_each_label(trained, labels.tolist())
        return labels[np.argsort(own)].tolist(), own[indices]
    targets = as_floats(y, "a regression model's y")
    if targets.shape not in ((count,), (count, 1)) or not np.isfinite(targets).all():
        raise InputError(f"y must hold one finite number for each of the {count} rows")
    return [], targets.ravel()


def _class_of_each_label(trained: Trained, labels: list[Any]) -> Indices:
    """By name or, where the model's file can only number its classes, in sort order."""
    classes = trained.model.classes.tolist()
    if len(labels) == len(classes):
        places = [_place(label, classes) for label in labels]
        if set(places) == set(range(len(classes))):
            return np.array(places)
        if trained.from_libsvm:
            return np.argsort(classes)
    raise OtherData(
        f"the model's classes are {_listed(classes)}, and the data's are {_listed(labels)}",
        "the label is read from another column, or was recoded",
    )


def _place(label: Any, among: list[Any]) -> int | None:
    """Of the label itself, or else of the only one with its name: "1" and "1.0" may both occur."""
    if label in among:
        return among.index(label)
    places = [place for place, other in enumerate(among) if _name(other) == _name(label)]
    return places[0] if len(places) == 1 else None


def _name(label: Any) -> Decimal | str:
    """The same for 1, 1.0, True and "1", since files and flags do not keep types.

    A float would overflow on a long integer, and merge those that differ in their last digits.
    """
    try:
        number = Decimal(label if isinstance(label, int | str) else repr(float(label)))
    except (TypeError, ValueError, ArithmeticError):
        return str(label)
    return str(label) if number.is_nan() else number


def _listed(labels: list[Any]) -> str:
    shown = ", ".join(map(repr, labels[:8]))
    return shown if len(labels) <= 8 else f"{shown}, … ({len(labels):,} in all)"
