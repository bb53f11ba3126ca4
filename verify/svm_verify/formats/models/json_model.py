"""Our own model file: an SVM with every digit, and the settings that it was trained with."""

import math
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.arrays import Rows, as_floats, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.model import Model
from svm_verify.core.schemes import Multiclass, scheme_of
from svm_verify.core.task import NO_CLASSES, SIGNS, Task
from svm_verify.formats.models.libsvm_layout import columns_of_owned, slots_of
from svm_verify.formats.models.trained import Trained
from svm_verify.formats.records import (
    Label,
    RowsRecord,
    rows_of,
    rows_record,
)
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.formulations.catalogue import TYPES, type_named
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT32_UNIT

FORMAT, VERSION = "svm-verify model", 2
# Version 1 was always a C-SVC.
MIGRATIONS = [lambda content: content | {"type": "c-svc"}]


class ModelRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A model, as its JSON file holds it.

    A precomputed kernel has `support` alone; any other has `vectors` too.
    """

    type: str
    kernel: Literal["linear", "rbf", "poly", "sigmoid", "precomputed"]
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    C: float | Literal["inf"] | None = None
    nu: float | None = None
    epsilon: float | None = None
    loss: str | None = None
    fit_intercept: bool | None = None
    intercept_scaling: float | Literal["inf"] | None = None
    multiclass: Multiclass = "ovo"
    classes: list[Label] | None = None
    class_weight: list[float] | None = None
    training_rows: int | None = None
    bias: float | list[float]
    coef: list[int | float | list[int | float]]
    # If present, a vector has a `coef` for each other class, and none for the pairs without it.
    vector_classes: list[int] | None = None
    support: list[int] | None = None
    vectors: RowsRecord | None = None


def write_model(model: Model, path: str | Path, task: Task) -> None:
    kernel = model.kernel
    if kernel.name == "callable":
        raise InputError("a model file cannot hold a callable kernel")
    binary = len(model.bias) == 1
    fields = {
        "type": task.formulation.name.lower(),
        "kernel": kernel.name,
        **{name: np.asarray(value).item() for name, value in kernel.parameters.items()},
        **{
            name: "inf" if value == math.inf else np.asarray(value).item()
            for name, value in task.formulation.settings.items()
        },
        "multiclass": model.multiclass if len(model.classes) > 2 else "ovo",
        "classes": model.classes.tolist() if task.has_labels else None,
        "class_weight": None if task.class_weight is None else task.class_weight.tolist(),
        "training_rows": len(task.y),
        "bias": (model.bias[0] if binary else model.bias).tolist(),
        **{name: _listed(table) for name, table in written_coefficients(model).items()},
        "support": None if model.support is None else model.support.tolist(),
        "vectors": None if kernel.name == "precomputed" else rows_record(model.vectors),
    }
    write_versioned(path, ModelRecord(**fields), FORMAT, VERSION)


def written_coefficients(model: Model) -> dict[str, NDArray[Any]]:
    """The key "coef" and, if the pairs are too many to give each a number, "vector_classes"."""
    if isinstance(model.coef, np.ndarray):
        return {"coef": model.coef[:, 0] if len(model.bias) == 1 else model.coef}
    owner, slots = slots_of(model)
    return {"coef": 0.0 - slots, "vector_classes": owner}


def _listed(table: NDArray[Any]) -> Any:
    """Most coefficients are 0 or at their bound, so whole numbers are written without ".0"."""
    cells, is_whole = table.astype(object), (table == table.round()) & (np.abs(table) < 2**53)
    cells[is_whole] = table[is_whole].astype(np.int64)
    return cells.tolist()


def read_json_model(path: str | Path) -> Trained:
    record = read_versioned(path, ModelRecord, FORMAT, VERSION, MIGRATIONS)
    try:
        return _trained(record)
    except (InputError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from error


def _trained(record: ModelRecord) -> Trained:
    given = {name: getattr(record, name) for own in TYPES.values() for name in own.settings}
    settings = {name: math.inf if value == "inf" else value for name, value in given.items()}
    formulation = type_named(record.type).stating(**settings)
    labels, weights = record.classes or [], record.class_weight
    classes = _classes(formulation, labels)
    if weights is not None and len(weights) != len(labels):
        raise InputError('"class_weight" must have one entry for each class')
    model = _model(record, classes)
    stated = Stated(
        (formulation,),
        None if weights is None else dict(zip(labels, weights, strict=True)),
        record.multiclass,
        row_count=record.training_rows,
        feature_count=model.vectors.shape[1] if isinstance(model.vectors, np.ndarray) else None,
    )
    return Trained(model, stated, Storage(coef_u=FLOAT32_UNIT))


def _classes(formulation: Formulation, labels: list[Label]) -> NDArray[Any]:
    if formulation.learns is not Learns.CLASSES:
        if labels:
            raise InputError(f'a model of type {formulation} has no "classes"')
        return NO_CLASSES if formulation.learns is Learns.NUMBERS else SIGNS
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    if len(labels) < 2 or is_mixed or len(np.unique(labels)) < len(labels):
        raise InputError('"classes" must be two or more different labels, all text or all numbers')
    return np.array(labels)


def _model(record: ModelRecord, classes: NDArray[Any]) -> Model:
    parameters = {name: _needed(record, name) for name in Kernel(record.kernel).parameters}
    if record.kernel == "precomputed":
        support = np.array(_needed(record, "support"), dtype=np.intp)
        vectors: Rows = np.zeros((len(support), 0))
    else:
        support, vectors = None, rows_of(_needed(record, "vectors"))
        # A regression whose tube holds every row has no vectors.
        vectors = as_rows(vectors, '"vectors"') if vectors.shape[0] else sparse.csr_array((0, 1))
    columns = len(scheme_of(len(classes), record.multiclass).columns)
    if (bias := as_floats(record.bias, '"bias"').ravel()).size != columns:
        raise InputError(f'"bias" must have a number for each of the {columns} columns of scores')
    kernel, coef = Kernel(record.kernel, **parameters), _coef(record, vectors.shape[0], columns)
    return Model(kernel, classes, vectors, coef, bias, support, multiclass=record.multiclass)


def _coef(record: ModelRecord, count: int, columns: int) -> Rows:
    coef, owner, labels = as_floats(record.coef, '"coef"'), record.vector_classes, record.classes
    width = columns if owner is None else len(labels or ()) - 1
    if owner is not None and (
        columns != math.comb(width + 1, 2)
        or len(owner) != count
        or not set(owner) <= set(range(width + 1))
    ):
        raise InputError(
            '"vector_classes" must give the place in "classes" of each vector of a '
            "one-against-one model"
        )
    if (len(coef), coef.size) != (count, count * width):
        raise InputError(f'"coef" must have {width} numbers for each of the {count:,} vectors')
    coef = coef.reshape(count, width)
    return coef if owner is None else columns_of_owned(-coef, np.array(owner, np.intp))


def _needed(record: ModelRecord, name: str) -> Any:
    if (value := getattr(record, name)) is None:
        raise InputError(f'a model with the {record.kernel} kernel needs "{name}"')
    return value
