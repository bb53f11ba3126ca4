"""LIBSVM's model file: a header of named values, the word SV, and a line for each vector."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.link import DensityMarks, LaplaceNoise, Link, Sigmoids
from svm_verify.core.model import Model
from svm_verify.core.task import NO_CLASSES, SIGNS
from svm_verify.formats.files import write_atomically
from svm_verify.formats.models.libsvm_layout import model_of_slots, slots_of
from svm_verify.formats.models.trained import Trained
from svm_verify.formats.svmlight import parse_rows
from svm_verify.formulations.catalogue import TYPES
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.stored import fewest_digits, stored_unit

SVM_TYPES = {
    name.replace("-", "_"): name
    for name in ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class")
}
KERNEL_TYPES = {
    "linear": "linear",
    "poly": "polynomial",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
FIELDS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "nr_sv", "probA", "probB", "prob_density_marks"),
)


class ModelHeader:
    """Lines that each hold one of the `fields` of a `library`'s model, and its values."""

    def __init__(self, lines: Sequence[str], fields: Sequence[str], library: str) -> None:
        self.words: dict[str, list[str]] = {}
        for number, line in enumerate(lines, 1):
            if not (words := line.partition("#")[0].split()):
                continue
            if words[0] not in fields:
                raise InputError(
                    f"line {number}: {words[0][:40]!r} is no field of a {library} model"
                )
            if words[0] in self.words:
                raise InputError(f"line {number}: {words[0]} stands twice")
            self.words[words[0]] = words[1:]

    def many(self, name: str, read: Callable[[str], Any]) -> NDArray[Any]:
        if not self.words.get(name):
            raise InputError(f"{name} is missing from the header")
        try:
            return np.array([read(word) for word in self.words[name]])
        except (ValueError, KeyError, OverflowError):
            raise InputError(f"{name} cannot be {' '.join(self.words[name])[:60]!r}") from None

    def one(self, name: str, read: Callable[[str], Any]) -> Any:
        values = self.many(name, read).tolist()
        if len(values) > 1:
            raise InputError(f"{name} must be one value, not {len(values)}")
        return values[0]


def read_libsvm(text: str) -> Trained:
    """Read the text of a LIBSVM model. The caller adds the file's name to any error."""
    lines = text.splitlines()
    end = next((n for n, line in enumerate(lines) if line.split() == ["SV"]), len(lines))
    header = ModelHeader(lines[:end], FIELDS, "LIBSVM")
    if end == len(lines):
        raise InputError("it ends before the line SV: the file is cut short")
    svm_type = TYPES[header.one("svm_type", SVM_TYPES.__getitem__)]
    classifies = svm_type.learns is Learns.CLASSES
    kernel, rho = _kernel(header), header.many("rho", float)
    labels = header.many("label", np.int64) if classifies else SIGNS
    if header.one("nr_class", int) != len(labels) or len(labels) < 2:
        raise InputError(f"nr_class must be the number of labels, 2 or more; it has {len(labels)}")
    slots, entries, _, ascending = parse_rows(
        lines[end + 1 :], leading=len(labels) - 1, first_line=end + 2
    )
    if not ascending:
        raise InputError(
            "the indices of a support vector do not rise, so LIBSVM would load it and compute "
            "wrong kernel values: sort them before they are written"
        )
    if (total := header.one("total_sv", int)) != len(slots):
        raise InputError(f"total_sv is {total:,} but {len(slots):,} follow: is it cut short?")
    # Features count from 1, unless the model shows otherwise.
    first_index = int(0 not in entries.indices)
    vectors = entries[:, first_index:]
    if classifies:
        counts = header.many("nr_sv", np.int32)
        model = model_of_slots(kernel, labels, counts, vectors, slots, rho)
    else:
        model = Model(
            kernel,
            NO_CLASSES if svm_type.learns is Learns.NUMBERS else SIGNS,
            vectors,
            slots,
            np.array([-header.one("rho", float)]),
        )
    model = replace(model, link=_link(header, labels))
    if kernel.name == "precomputed":
        model = replace(model, support=_serial_numbers(entries) - 1)
    # Writers have one number format for the header, one for coefficients and one for vectors.
    fewest, parameters = fewest_digits(slots), np.array([*rho, *kernel.parameters.values()])
    coef_u = stored_unit(slots, fewest)
    u, vector_u = (
        stored_unit(parameters, fewest),
        stored_unit(entries.data, fewest_digits(entries.data)),
    )
    storage = Storage(max(coef_u, u), coef_u, vector_u)
    # LIBSVM scores the earlier class of each pair in its own list, and a model scores the later.
    sign = -1 if classifies and model.classes[0] == labels[0] else 1
    stated = Stated((svm_type,))
    return Trained(
        model, stated, storage, from_libsvm=True, first_index=first_index, score_sign=sign
    )


def _kernel(header: ModelHeader) -> Kernel:
    names = {written: name for name, written in KERNEL_TYPES.items()}
    name = header.one("kernel_type", names.__getitem__)
    read = {"gamma": float, "coef0": float, "degree": np.int32}
    return Kernel(name, **{key: header.one(key, read[key]) for key in Kernel(name).parameters})


def _link(header: ModelHeader, labels: NDArray[Any]) -> Link | None:
    """The calibrator that `svm-train -b 1` stores. Only a classifier's file lists labels."""
    if "prob_density_marks" in header.words:
        return DensityMarks(header.many("prob_density_marks", float))
    if not header.words.keys() & {"probA", "probB"}:
        return None
    if "label" not in header.words:
        return LaplaceNoise(header.one("probA", float))
    A, B = header.many("probA", float), header.many("probB", float)
    return Sigmoids.of_libsvm(A, B, labels, couples_two=False)


def _serial_numbers(entries: sparse.csr_array) -> NDArray[np.intp]:
    serials = entries[:, [0]].toarray().ravel()
    if (serials != serials.clip(1, 2**31).round()).any():
        raise InputError("with a precomputed kernel, each vector must be 0:<its row, from 1>")
    return serials.astype(np.intp)


def write_libsvm(
    model: Model, path: str | os.PathLike[str], formulation: Formulation, first_index: int = 1
) -> dict[Any, int]:
    """Write a model that `svm-predict` reads, with every digit and features from `first_index`.

    LIBSVM's labels are 32-bit integers. Any others are numbered from 0 in sort order, and that
    numbering is returned for the user to see; it is empty if the labels are written as they are.
    """
    if model.kernel.name not in KERNEL_TYPES:
        raise InputError("a LIBSVM model file cannot hold a callable kernel")
    svm_type = formulation.name.lower().replace("-", "_")
    if svm_type not in SVM_TYPES or (model.multiclass != "ovo" and len(model.classes) > 2):
        raise InputError(
            "a LIBSVM model file holds neither a linear type nor one-against-rest: "
            "end the file's name in .json"
        )
    labels, numbering = integer_labels(model.classes)
    owner, slots, rho = np.zeros(model.vector_count, np.intp), model.coef, -model.bias
    by_class = []
    if formulation.learns is Learns.CLASSES:
        owner, slots = slots_of(model)
        if len(labels) == 2:
            # With the later class first, a score of exactly 0 gets the label that we give it.
            labels, owner, slots = labels[::-1], 1 - owner, -slots
        else:
            rho = model.bias
        counts = np.bincount(owner, minlength=len(labels))
        by_class = [f"label {spaced(labels)}", f"nr_sv {spaced(counts)}"]
    features = _features(model, first_index)
    lines = [
        f"svm_type {svm_type}",
        f"kernel_type {KERNEL_TYPES[model.kernel.name]}",
        *(
            f"{name} {int(value) if name == 'degree' else float(value)}"
            for name, value in model.kernel.parameters.items()
        ),
        f"nr_class {max(len(labels), 2)}",
        f"total_sv {len(owner)}",
        f"rho {spaced(rho + 0.0)}",
        *by_class,
        "SV",
        *(f"{spaced(slots[s] + 0.0)} {features[s]}" for s in np.argsort(owner, kind="stable")),
    ]
    write_atomically(path, "\n".join(lines) + "\n")
    return numbering


def integer_labels(classes: NDArray[Any]) -> tuple[list[int], dict[Any, int]]:
    """The labels as 32-bit integers and, if they had to be numbered for that, the numbering."""
    own = classes.tolist()
    numbering = {} if all(map(_fits, own)) else {label: i for i, label in enumerate(own)}
    return [numbering[label] if numbering else int(label) for label in own], numbering


def _fits(label: Any) -> bool:
    return isinstance(label, int | float) and abs(label) < 2**31 and label == int(label)


def spaced(values: Any) -> str:
    return " ".join(map(str, np.asarray(values).tolist()))


def _features(model: Model, first_index: int) -> list[str]:
    if model.kernel.name == "precomputed":
        assert model.support is not None
        return [f"0:{row + 1}" for row in model.support]
    vectors = sparse.csr_array(model.vectors).sorted_indices()
    indices, values = (vectors.indices + first_index).tolist(), vectors.data.tolist()
    cells = [f"{index}:{value}" for index, value in zip(indices, values, strict=True)]
    return [" ".join(cells[start:stop]) for start, stop in pairwise(vectors.indptr)]
