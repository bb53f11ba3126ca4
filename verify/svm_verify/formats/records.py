"""A task and an answer as JSON: shared by the protocol, golden vectors and stored cases."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, as_floats, dense
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.formulation import Learns
from svm_verify.core.schemes import Multiclass
from svm_verify.core.task import Task
from svm_verify.formats.limits import MAX_NUMBERS
from svm_verify.formulations.catalogue import DEFAULT_TYPE, TYPE_SETTINGS
from svm_verify.formulations.tasks import make_task

Index: TypeAlias = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Label: TypeAlias = bool | int | float | str
# JSON has no word for these, and `null` would lose which one it was.
Number: TypeAlias = float | Literal["inf", "-inf", "nan"]
# One number a row for two classes; for more, a list with one for each class pair.
Columns: TypeAlias = list[Number | list[Number]]


class SparseRecord(msgspec.Struct, forbid_unknown_fields=True):
    """Compressed sparse rows."""

    shape: tuple[int, int]
    indptr: list[Index]
    indices: list[Index]
    data: list[float]


RowsRecord: TypeAlias = list[list[float]] | SparseRecord


def rows_record(rows: Rows) -> RowsRecord:
    if isinstance(rows, np.ndarray):
        return rows.tolist()
    return SparseRecord(rows.shape, rows.indptr.tolist(), rows.indices.tolist(), rows.data.tolist())


def rows_of(record: RowsRecord) -> Rows:
    if not isinstance(record, SparseRecord):
        return as_floats(record, "a table of rows")
    # SciPy's own check lets these through, and its loops then write outside their arrays.
    if record.indptr[-1:] != [len(record.data)] or record.indptr != sorted(record.indptr):
        raise InputError('the sparse rows are malformed: "indptr" must rise to the size of "data"')
    if record.shape[1] > MAX_NUMBERS:
        raise InputError(
            f"the sparse rows have {record.shape[1]:,} columns; the limit is {MAX_NUMBERS:,}"
        )
    try:
        indices, indptr = (np.array(part, np.int32) for part in (record.indices, record.indptr))
        rows = sparse.csr_array((np.array(record.data), indices, indptr), shape=record.shape)
        rows.check_format()
    except (ValueError, OverflowError) as error:
        raise InputError(f"the sparse rows are malformed: {error}") from error
    return rows


class TaskRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A task as JSON, with only the settings that its type and its kernel read.

    C = "inf" is the hard margin. `class_weight` has one entry for each class, in sort order.
    Without `type` it is a C-SVC, and without `multiclass` one-against-one. A one-class task has
    no y. Each setting of each type needs a field of the same name here.
    """

    type: str | None = None
    multiclass: Multiclass | None = None
    kernel: str
    C: float | Literal["inf"] | None = None
    nu: float | None = None
    epsilon: float | None = None
    loss: str | None = None
    fit_intercept: bool | None = None
    intercept_scaling: float | Literal["inf"] | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    X: RowsRecord
    y: list[Label] | None = None
    sample_weight: list[float] | None = None
    class_weight: list[float] | None = None

    @classmethod
    def from_task(cls, task: Task) -> Self:
        if task.kernel.name == "callable":
            raise InputError("a callable kernel cannot be written as JSON; precompute it")
        used = task.kernel.parameters
        settings = {name: _setting(value) for name, value in task.formulation.settings.items()}
        return cls(
            type=None if task.formulation.key == DEFAULT_TYPE else task.formulation.key,
            multiclass=None if task.multiclass == "ovo" else task.multiclass,
            kernel=task.kernel.name,
            **settings,
            gamma=float(used["gamma"]) if "gamma" in used else None,
            degree=int(used["degree"]) if "degree" in used else None,
            coef0=float(used["coef0"]) if "coef0" in used else None,
            X=rows_record(task.X),
            y=None if task.formulation.learns is Learns.NOTHING else task.labels.tolist(),
            sample_weight=_listed(task.sample_weight),
            class_weight=_listed(task.class_weight),
        )

    @property
    def is_classic(self) -> bool:
        """Whether it is a one-against-one C-SVC, which the first file formats could hold."""
        return self.type is None and self.multiclass is None

    def to_task(self) -> Task:
        settings = {name: getattr(self, name) for name in TYPE_SETTINGS}
        task = make_task(
            rows_of(self.X),
            self.y,
            type=self.type or DEFAULT_TYPE,
            multiclass=self.multiclass or "ovo",
            **{name: math.inf if value == "inf" else value for name, value in settings.items()},
            kernel=self.kernel,
            gamma=1.0 if self.gamma is None else self.gamma,
            degree=3 if self.degree is None else self.degree,
            coef0=self.coef0 or 0.0,
            sample_weight=self.sample_weight,
            class_weight=self._weight_by_label(),
        )
        if missing := [name for name in task.kernel.parameters if getattr(self, name) is None]:
            raise InputError(f'a task with the {self.kernel} kernel needs "{missing[0]}"')
        if missing := [name for name in task.formulation.settings if settings[name] is None]:
            raise InputError(f'a task of type {task.formulation} needs "{missing[0]}"')
        return task

    def _weight_by_label(self) -> dict[Label, float] | None:
        if self.class_weight is None:
            return None
        classes = np.unique(self.y or []).tolist()
        if len(classes) != len(self.class_weight):
            raise InputError(f"class_weight must have one entry for each of {len(classes)} classes")
        return dict(zip(classes, self.class_weight, strict=True))


class AnswerRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`Evidence` as JSON. Labels are written as in the task's y; `null` is none of its classes."""

    support: list[Index] | None = None
    vectors: RowsRecord | None = None
    coef: Columns | None = None
    w: Columns | None = None
    bias: Number | list[Number] | None = None
    scores: Columns | None = None
    row_scores: Columns | None = None
    labels: list[Label | None] | None = None
    row_labels: list[Label | None] | None = None
    single_precision: bool = False

    @classmethod
    def from_evidence(cls, evidence: Evidence, classes: NDArray[Any]) -> Self:
        return cls(
            support=_listed(evidence.support),
            vectors=None if evidence.vectors is None else rows_record(evidence.vectors),
            coef=_columns_record(None if evidence.coef is None else dense(evidence.coef)),
            w=_columns_record(evidence.w),
            bias=_columns_record(evidence.bias),
            scores=_columns_record(evidence.scores),
            row_scores=_columns_record(evidence.row_scores),
            labels=_labels_record(evidence.labels, classes),
            row_labels=_labels_record(evidence.row_labels, classes),
            single_precision=evidence.single_precision,
        )

    def to_evidence(self, task: Task) -> Evidence:
        classes, pairs = task.classes, task.column_count
        bias = _columns(None if self.bias is None else [self.bias], "bias", pairs)
        return Evidence(
            support=None if self.support is None else np.array(self.support, dtype=np.intp),
            vectors=None if self.vectors is None else rows_of(self.vectors),
            coef=_columns(self.coef, "coef", pairs),
            w=_columns(self.w, "w", pairs),
            bias=None if bias is None else bias[0],
            scores=_columns(self.scores, "scores", pairs),
            row_scores=_columns(self.row_scores, "row_scores", pairs),
            labels=_labels(self.labels, classes),
            row_labels=_labels(self.row_labels, classes),
            single_precision=self.single_precision,
        )


def _setting(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    return "inf" if math.isinf(value) else float(value)


def _listed(values: NDArray[Any] | None) -> Any:
    return None if values is None else values.tolist()


def _columns_record(values: Floats | None) -> Any:
    if values is None:
        return None
    numbers = values.astype(object)
    numbers[~np.isfinite(values)] = values[~np.isfinite(values)].astype(str).tolist()
    return (numbers[..., 0] if values.shape[-1] == 1 else numbers).tolist()


def _columns(record: Columns | None, name: str, pairs: int) -> Floats | None:
    if record is None:
        return None
    values = as_floats(record, name)
    if values.size != len(record) * pairs:
        raise InputError(f"{name} must have {pairs} numbers a row, one for each column of scores")
    return values.reshape(len(record), pairs)


def _labels_record(labels: Indices | None, classes: NDArray[Any]) -> list[Label | None] | None:
    if labels is None:
        return None
    names = classes.tolist()
    return [None if index == NOT_A_CLASS else names[index] for index in labels]


def _labels(record: list[Label | None] | None, classes: NDArray[Any]) -> Indices | None:
    return None if record is None else class_indices(record, classes.tolist())


def class_indices(labels: list[Any], classes: list[Any]) -> Indices:
    """Each label's place among `classes`, or `NOT_A_CLASS`."""
    place = {label: index for index, label in enumerate(classes)}
    return np.array([place.get(label, NOT_A_CLASS) for label in labels], dtype=np.intp)
