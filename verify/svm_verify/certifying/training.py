"""Join what the user says about a model's training with what the model says, into tasks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.other_data import OtherData
from svm_verify.core.arrays import Indices, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.schemes import Multiclass
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.tasks import (
    checked_multiclass,
    checked_weights,
    encode_targets,
    with_class_weights,
)
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import Bar


@dataclass(frozen=True, eq=False)
class Training:
    """The data and settings that the user gives. They go before those that the model states."""

    X: Any
    y: Any
    bar: Bar
    sample_weight: Any = None
    class_weight: Mapping[Any, float] | str | None = None
    type: str | None = None
    # The type's own, such as C and nu, and those of the kernel. None is not given.
    settings: Mapping[str, Any] = field(default_factory=dict)
    kernel_settings: Mapping[str, Any] = field(default_factory=dict)
    multiclass: Multiclass | None = None

    def types(self, stated: Stated) -> list[Formulation]:
        """The types that the model may be, likeliest first, with every setting that is known."""
        given = {name: value for name, value in self.settings.items() if value is not None}
        types = list(stated.types)
        if self.type is not None:
            named = type_named(self.type)
            types = [own for own in types if own.name == named.name] or [named]
        suited = [own for own in types if given.keys() <= own.settings.keys()] or types
        return [own.stating(**given).with_default_choices() for own in suited]

    def tasks(
        self, stated: Stated, X: Rows, kernel: Kernel, order: NDArray[Any] | None = None
    ) -> list[Task]:
        """A task on the rows X for each of `types`, with classes in the model's `order`."""
        types, count = self.types(stated), X.shape[0]
        weight = checked_weights(self.sample_weight, count, "sample_weight")
        classes, y = encode_targets(types[0], self.y, count)
        if order is not None and types[0].learns is Learns.CLASSES:
            own = class_of_each_label(order.tolist(), classes.tolist())
            classes, y = classes[np.argsort(own)], own[y]
        if stated.row_count not in (None, count):
            raise OtherData(
                f"the model was trained on {stated.row_count:,} rows, and the data has {count:,}",
                "a subset, a superset or another split",
            )
        if stated.averages_loss and self.settings.get("C") is None and types[0].settings.get("C"):
            types = [own.stating(C=own.settings["C"] / count) for own in types]
        if only := types[0].only_kernel:
            if self.kernel_settings.get("kernel", only) != only:
                raise InputError(f"a model of type {types[0]} has the {only} kernel")
            kernel = Kernel(only)
        multiclass = checked_multiclass(self.multiclass or stated.multiclass, types[0])
        task = Task(X, y, classes, kernel, types[0], weight, None, multiclass)
        by_label = stated.class_weight if self.class_weight is None else self.class_weight
        if isinstance(by_label, Mapping) and len(classes):
            by_label = {_label_among(label, classes.tolist()): w for label, w in by_label.items()}
        task = with_class_weights(task, by_label)
        return [replace(task, formulation=own) for own in types]


def check_width(stated: Stated, X: Rows, *, may_be_short: bool = False) -> None:
    """A sparse file `may_be_short`, since it does not show its trailing columns of zeros."""
    width = stated.feature_count
    if width is not None and (X.shape[1] > width or (X.shape[1] < width and not may_be_short)):
        raise OtherData(
            f"the model has {width} features, and the data has {X.shape[1]}",
            "a column is missing or added, or features were selected or encoded before training",
        )


def class_of_each_label(classes: list[Any], labels: list[Any]) -> Indices:
    """Match the data's labels with the model's classes by name."""
    places = [_place(label, classes) for label in labels]
    if len(labels) != len(classes) or set(places) != set(range(len(classes))):
        raise OtherData(
            f"the model's classes are {_listed(classes)}, and the data's are {_listed(labels)}",
            "the label is read from another column, or was recoded",
        )
    return np.array(places)


def _label_among(label: Any, labels: list[Any]) -> Any:
    if (place := _place(label, labels)) is None:
        raise InputError(f"class_weight names {label!r}, but the classes are {labels}")
    return labels[place]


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
