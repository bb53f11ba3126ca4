"""Our own model file: a C-SVC with every digit, and the settings that it was trained with."""

import math
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Rows, as_floats, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formats.models.trained import Trained
from svm_verify.formats.records import (
    Label,
    RowsRecord,
    rows_of,
    rows_record,
)
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.formulations.catalogue import type_named
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT32_UNIT

FORMAT, VERSION = "svm-verify model", 1


class ModelRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A precomputed kernel has `support` alone; any other has `vectors` too."""

    kernel: Literal["linear", "rbf", "poly", "sigmoid", "precomputed"]
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    C: float | Literal["inf"] | None = None
    classes: list[Label]
    class_weight: list[float] | None = None
    training_rows: int | None = None
    bias: float | list[float]
    coef: list[float | list[float]]
    support: list[int] | None = None
    vectors: RowsRecord | None = None


def write_model(model: Model, path: str | Path, task: Task) -> None:
    kernel = model.kernel
    if kernel.name == "callable":
        raise InputError("a model file cannot hold a callable kernel")
    binary = len(model.classes) == 2
    fields = {
        "kernel": kernel.name,
        **{name: np.asarray(value).item() for name, value in kernel.parameters.items()},
        "C": "inf" if math.isinf(task.C) else task.C,
        "classes": model.classes.tolist(),
        "class_weight": None if task.class_weight is None else task.class_weight.tolist(),
        "training_rows": len(task.y),
        "bias": (model.bias[0] if binary else model.bias).tolist(),
        "coef": (model.coef[:, 0] if binary else model.coef).tolist(),
        "support": None if model.support is None else model.support.tolist(),
        "vectors": None if kernel.name == "precomputed" else rows_record(model.vectors),
    }
    write_versioned(path, ModelRecord(**fields), FORMAT, VERSION)


def read_json_model(path: str | Path) -> Trained:
    record = read_versioned(path, ModelRecord, FORMAT, VERSION)
    try:
        return _trained(record)
    except (InputError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from error


def _trained(record: ModelRecord) -> Trained:
    classes, weights = np.array(record.classes), record.class_weight
    if len(classes) < 2 or len(np.unique(classes)) < len(classes):
        raise InputError('"classes" must be two or more different labels')
    if weights is not None and len(weights) != len(classes):
        raise InputError('"class_weight" must have one entry for each class')
    model = _model(record, classes)
    stated = Stated(
        (type_named("c-svc").stating(C=None if record.C is None else float(record.C)),),
        None if weights is None else dict(zip(record.classes, weights, strict=True)),
        row_count=record.training_rows,
        feature_count=model.vectors.shape[1] if isinstance(model.vectors, np.ndarray) else None,
    )
    return Trained(model, stated, Storage(coef_u=FLOAT32_UNIT))


def _model(record: ModelRecord, classes: NDArray[Any]) -> Model:
    parameters = {name: _needed(record, name) for name in Kernel(record.kernel).parameters}
    if record.kernel == "precomputed":
        support = np.array(_needed(record, "support"), dtype=np.intp)
        vectors: Rows = np.zeros((len(support), 0))
    else:
        support, vectors = None, as_rows(rows_of(_needed(record, "vectors")), '"vectors"')
    coef, bias = as_floats(record.coef, '"coef"'), as_floats(record.bias, '"bias"')
    count, pairs = vectors.shape[0], math.comb(len(classes), 2)
    if (len(coef), coef.size, bias.size) != (count, count * pairs, pairs):
        raise InputError(
            f'"bias", and "coef" for each of the {count:,} vectors, must have a number for each '
            f"of the {pairs} pairs of classes"
        )
    kernel = Kernel(record.kernel, **parameters)
    return Model(kernel, classes, vectors, coef.reshape(count, pairs), bias.reshape(pairs), support)


def _needed(record: ModelRecord, name: str) -> Any:
    if (value := getattr(record, name)) is None:
        raise InputError(f'a model with the {record.kernel} kernel needs "{name}"')
    return value
