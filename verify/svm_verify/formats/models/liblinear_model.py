"""LIBLINEAR's model file: a header of named values, the word w, and a line for each feature.

With a `bias` of B ≥ 0 there is one more line, which holds b/B. The file has no C, ε or weights.
"""

import os

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.task import NO_CLASSES
from svm_verify.formats.files import write_atomically
from svm_verify.formats.models.libsvm_model import ModelHeader, integer_labels, spaced
from svm_verify.formats.models.trained import Trained
from svm_verify.formulations.linear import FREE, LinearSvc, LinearSvr

FIELDS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
SOLVERS = {
    "L2R_L2LOSS_SVC_DUAL": LinearSvc(loss="squared_hinge"),
    "L2R_L2LOSS_SVC": LinearSvc(loss="squared_hinge"),
    "L2R_L1LOSS_SVC_DUAL": LinearSvc(loss="hinge"),
    "L2R_L2LOSS_SVR": LinearSvr(loss="squared_epsilon_insensitive"),
    "L2R_L2LOSS_SVR_DUAL": LinearSvr(loss="squared_epsilon_insensitive"),
    "L2R_L1LOSS_SVR_DUAL": LinearSvr(loss="epsilon_insensitive"),
}
OTHER_SOLVERS = {
    **dict.fromkeys(("L2R_LR", "L1R_LR", "L2R_LR_DUAL"), "logistic regression"),
    "L1R_L2LOSS_SVC": "the L1 penalty",
    "MCSVM_CS": "Crammer-Singer's joint problem",
    "ONECLASS_SVM": "LIBLINEAR's one-class problem",
}


def read_liblinear(text: str) -> Trained:
    """Read the text of a LIBLINEAR model. The caller adds the file's name to any error."""
    lines = text.splitlines()
    end = next((n for n, line in enumerate(lines) if line.split() == ["w"]), None)
    header = ModelHeader(lines[: len(FIELDS) if end is None else end], FIELDS, "LIBLINEAR")
    if end is None:
        raise InputError("it ends before the line w: the file is cut short")
    if other := OTHER_SOLVERS.get(header.one("solver_type", str)):
        raise InputError(
            f"it is a LIBLINEAR model of {other}, which is not supported. "
            "Those of train -s 1, 2, 3, 11, 12 and 13 can be judged"
        )
    formulation, labels = header.one("solver_type", SOLVERS.__getitem__), NO_CLASSES
    if formulation.learns is Learns.CLASSES:
        labels = header.many("label", np.int64)
        if not 2 <= header.one("nr_class", int) == len(labels) == len(set(labels)):
            raise InputError("nr_class must be the number of different labels, 2 or more")
    elif header.one("nr_class", int) != 2:
        raise InputError("nr_class must be 2 in a regression, as LIBLINEAR writes it")
    features, B = header.one("nr_feature", int), header.one("bias", float)
    if features < 1 or not np.isfinite(B):
        raise InputError("nr_feature must be 1 or more, and bias a finite number")
    columns = len(labels) if len(labels) > 2 else 1
    table = _weights(lines[end + 1 :], end + 2, features + (B >= 0), columns)
    bias = B * table[features] if B >= 0 else np.zeros(columns)
    # With one column, a positive score is the first label.
    classes = labels[::-1] if columns == 1 else labels
    formulation = formulation.stating(fit_intercept=B > 0, intercept_scaling=B if B > 0 else 1.0)
    model = LinearModel.from_w(table[:features], bias, classes, "ovr")
    return Trained(model, Stated((formulation,), multiclass="ovr"), Storage(), from_libsvm=True)


def _weights(lines: list[str], first_line: int, count: int, columns: int) -> Floats:
    rows = []
    for number, line in enumerate(lines, first_line):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            rows.append([float(word) for word in words])
        except ValueError:
            raise InputError(f"line {number}: {line.strip()[:40]!r} is not all numbers") from None
        if len(words) != columns:
            raise InputError(f"line {number} has {len(words)} numbers, and should have {columns}")
    if len(rows) != count:
        raise InputError(
            f"its header calls for {count:,} lines of w, but {len(rows):,} follow: is it cut short?"
        )
    return np.array(rows)


def write_liblinear(
    model: Model, path: str | os.PathLike[str], formulation: Formulation
) -> dict[object, int]:
    """Write a model that LIBLINEAR's `predict` reads. Return any numbering, as `write_libsvm` does.

    A free bias is written as `train -B 1 -R` writes it.
    """
    if model.multiclass == "ovo" and len(model.classes) > 2:
        raise InputError("a LIBLINEAR model cannot be one-against-one: end the name in .json")
    table, B, settings = model.weights(), -1.0, formulation.settings
    features = len(table)
    if settings["fit_intercept"]:
        B = 1.0 if settings["intercept_scaling"] == FREE else settings["intercept_scaling"]
        table = np.vstack([table, model.bias / B])
    labels, numbering = integer_labels(model.classes)
    solver = next(name for name, own in SOLVERS.items() if own.loss == settings["loss"])
    lines = [
        f"solver_type {solver}",
        f"nr_class {max(len(labels), 2)}",
        *[f"label {spaced(labels[::-1] if len(labels) == 2 else labels)}"] * bool(labels),
        f"nr_feature {features}",
        f"bias {B}",
        "w",
        *map(spaced, table + 0.0),
    ]
    write_atomically(path, "\n".join(lines) + "\n")
    return numbering
