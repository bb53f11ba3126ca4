"""Targets that are classes or instances: drop-ins for scikit-learn's SVC, and hand-written ones."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as amended

from svm_verify.evidence import Evidence, Request
from svm_verify.kernels import KERNEL_NAMES
from svm_verify.targets import keywords, trials
from svm_verify.targets.blueprint import Blueprint
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.handover import Loans, plain_labels, restated, restated_rows
from svm_verify.targets.translate import evidence_from_estimator
from svm_verify.task import Task

SIGMA_NOTE = "sigma was set so that the RBF kernel is exp(−‖x−z‖² / (2·sigma²))"


class Dialect(NamedTuple):
    """What no signature tells: whether `kernel` is a name or a function, and the two labels."""

    kernel_as_function: bool = False
    zero_one: bool = False


class Estimator:
    """With `gets_tol`, the class is asked for the audit's tolerance instead of its own."""

    def __init__(self, subject: Any, *, gets_tol: bool = False) -> None:
        self._subject, self._gets_tol = subject, gets_tol
        self._blueprint = Blueprint(subject, {})
        # Only a class that follows scikit-learn's SVC throughout has this parameter.
        self._drop_in = self._blueprint.takes("decision_function_shape")
        if gets_tol:
            self._blueprint.names["tol"] = "tol"
        self.capabilities = self._declared()

    def _declared(self) -> Capabilities:
        blueprint = self._blueprint
        settings = set(blueprint.names)
        by_sigma = "sigma" in settings and "gamma" not in settings
        if self._wants_kernel_function():
            settings = settings - {"kernel"} | {"kernel_fn"}
        declared = keywords.declared_by(settings | {"gamma"} if by_sigma else settings)
        kernels = declared.kernels
        if self._drop_in and "kernel" in settings:
            kernels = KERNEL_NAMES
        elif "kernel" in settings:
            # An unknown name often falls through to another kernel, so the rarer ones must show.
            kernels = tuple(k for k in kernels if k in ("linear", "rbf") or not by_sigma)
            kernels = tuple(k for k in kernels if k != "sigmoid" or blueprint.spelling(k))
            kernels += ("precomputed",) if blueprint.spelling("precomputed") else ()
        return amended(
            declared,
            kernels=kernels,
            hard_margin=declared.hard_margin or self._drop_in,
            multiclass=True,
            sparse=_tagged_sparse(blueprint.kind),
            notes=(SIGMA_NOTE,) if by_sigma else (),
        )

    def _wants_kernel_function(self) -> bool:
        names = self._blueprint.names
        has_width = names.keys() & {"gamma", "sigma"}
        return callable(self._blueprint.default("kernel")) and not has_width

    @cached_property
    def _dialect(self) -> Dialect:
        """The usual one, unless it gets a trivial problem wrong that another gets right."""
        usual = Dialect(self._wants_kernel_function())
        if self._drop_in:
            return usual
        styles = [usual.kernel_as_function]
        if "kernel" in self._blueprint.names and self._blueprint.default("kernel") is None:
            styles.append(True)
        dialects = [Dialect(style, zero_one) for zero_one in (False, True) for style in styles]
        trial = trials.two_classes(self.capabilities)
        for dialect in dialects:
            attempt = partial(self._answer, dialect, trial.request, Loans())
            if trial.is_answered_by(attempt, patient=dialect is dialects[0]):
                return dialect
        return usual

    @cached_property
    def _is_one_against_one(self) -> bool:
        if self._drop_in:
            return True
        trial = trials.three_classes(self.capabilities)
        return trial.is_answered_by(partial(self._answer, self._dialect, trial.request, Loans()))

    def answer(self, request: Request, loans: Loans) -> Evidence:
        if len(request.task.classes) > 2 and not self._is_one_against_one:
            raise NotImplementedError("the class does not classify one-against-one")
        return self._answer(self._dialect, request, loans)

    def _answer(self, dialect: Dialect, request: Request, loans: Loans) -> Evidence:
        model = None
        if request.earlier is not None:
            # The object is built once, so the earlier fit shares the task's settings.
            earlier = replace(
                request.earlier,
                kernel=request.task.kernel,
                C=request.task.C,
                class_weight=request.task.class_weight,
            )
            _, model = self._fit(dialect, earlier, request, loans, None)
        task, model = self._fit(dialect, request.task, request, loans, model)
        probes = loans.lend(restated_rows(request.probes, self.capabilities))
        return evidence_from_estimator(model, task, probes, request.single_rows)

    def _fit(
        self, dialect: Dialect, task: Task, request: Request, loans: Loans, reused: Any
    ) -> tuple[Task, Any]:
        task = restated(task, self.capabilities, self._labels(dialect, task))
        values = keywords.setting_values(task, request, loans)
        kernel = task.kernel
        if dialect.kernel_as_function or kernel.name == "callable":
            values["kernel"] = values["kernel_fn"]
        elif callable(self._blueprint.default("kernel")) and not self._drop_in:
            del values["kernel"]
        elif not self._drop_in:
            values["kernel"] = self._blueprint.spelling(kernel.name) or kernel.name
        if "gamma" not in self._blueprint.names:
            values["sigma"] = math.sqrt(0.5 / kernel.gamma) if kernel.gamma else math.inf
        X, y = loans.lend(task.X), loans.lend(task.classes[task.y])
        return task, self._blueprint.fit(X, y, values, reused)

    def _labels(self, dialect: Dialect, task: Task) -> Any:
        if self._drop_in and task.classes.dtype.kind != "f":
            return task.classes
        count = len(task.classes)
        return np.arange(count) if dialect.zero_one else plain_labels(count)


def _tagged_sparse(kind: type) -> bool:
    try:
        return bool(kind().__sklearn_tags__().input_tags.sparse)
    except (AttributeError, TypeError):
        return False
