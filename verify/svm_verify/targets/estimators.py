"""Targets that are classes or instances: drop-ins for scikit-learn's SVC, and hand-written ones."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as amended

from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.translate import evidence_from_estimator
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.task import Task
from svm_verify.kernels.kernel import KERNEL_NAMES
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.handwritten import conventions
from svm_verify.targets.handwritten.kernel_names import SPELLINGS, kernel_words
from svm_verify.targets.handwritten.signature import WRAP_IT, Blueprint
from svm_verify.targets.inputs import (
    InputCopies,
    kernel_function,
    plain_labels,
    restated,
    restated_rows,
)
from svm_verify.targets.running import is_refusal, what_happened

BALANCED = {"class_weight": "balanced"}
SIGMA_NOTE = "sigma was set so that the RBF kernel is exp(−‖x−z‖² / (2·sigma²))"


class Dialect(NamedTuple):
    """What no signature tells: whether `kernel` is a name or a function, and the two labels."""

    kernel_as_function: bool = False
    zero_one: bool = False


class DropIn:
    """A class that follows scikit-learn's SVC throughout, and so needs no allowances."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        declared = keywords.declared_by(blueprint.names)
        self.capabilities = amended(
            declared,
            kernels=KERNEL_NAMES if "sigmoid" in declared.kernels else declared.kernels,
            hard_margin=True,
            multiclass=True,
            sparse=_tagged_sparse(blueprint.kind),
        )

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        task = request.task
        # scikit-learn takes fractional labels for a regression's.
        classes = (
            plain_labels(len(task.classes)) if task.classes.dtype.kind == "f" else task.classes
        )
        settings = {"kernel": task.kernel.function or task.kernel.name}
        if request.gamma_word and isinstance(self._blueprint.default("gamma"), str):
            settings["gamma"] = request.gamma_word
        answer = partial(_answer, self._blueprint, self.capabilities, classes)
        by_word = request.balanced and self.capabilities.class_weight
        try:
            evidence = answer(settings | (BALANCED if by_word else {}), request, copies)
        except (AttributeError, TypeError, ValueError) as error:
            if not by_word:
                raise
            # No signature tells whether it knows the word. It must still take the numbers.
            answer(settings, request, copies)
            raise NotImplementedError(f'class_weight="balanced" raised {error!r}') from error
        if evidence.recoded_labels:
            raise OutputError(f"predict must return the labels given to fit, {classes.tolist()}")
        return evidence


class HandWritten:
    """Any other class. What its signature leaves open is read from its code, or tried out."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._default = blueprint.default("kernel")
        self._words = kernel_words(blueprint.kind, self._default)
        names = blueprint.names.keys()
        self._by_sigma = "sigma" in names
        # With no width to set, only a function can bring in another kernel than the linear one.
        self._seems_to_take_function = (
            "kernel" in names
            and not names & {"gamma", "sigma"}
            and (callable(self._default) or (self._default is None and not self._words))
        )
        self.capabilities = amended(
            keywords.declared_by(names),
            kernels=self._kernels(),
            multiclass=True,
            sparse=_tagged_sparse(blueprint.kind),
            notes=(SIGMA_NOTE,) if self._by_sigma else (),
        )

    def _kernels(self) -> tuple[str, ...]:
        settings = set(self._blueprint.names)
        if self._seems_to_take_function:
            return keywords.declared_by({"kernel_fn"}).kernels
        if callable(self._default):
            return (self._kernel_of_default(),)
        if self._by_sigma:
            settings = settings - {"degree", "coef0"} | {"gamma"}
        kernels = keywords.declared_by(settings).kernels
        if "kernel" not in settings:
            return kernels
        # Few classes have these two, and the keywords cannot tell which.
        rare = ["sigmoid", "precomputed"]
        return tuple(k for k in (*kernels, "precomputed") if k not in rare or k in self._words)

    def _kernel_of_default(self) -> str:
        """A kernel function that is handed gamma in the class's own way must be left in place."""
        name = getattr(self._default, "__name__", type(self._default).__name__)
        for kernel in ("rbf", "linear"):
            if any(word in name.lower() for word in SPELLINGS[kernel]):
                return kernel
        raise InputError(f"cannot tell which kernel {name} is: {WRAP_IT}")

    @cached_property
    def _dialect(self) -> Dialect:
        """The likeliest of those that do best on a trivial problem."""
        styles = [self._seems_to_take_function]
        if "kernel" in self._blueprint.names and self._default is None:
            styles.append(not styles[0])
        dialects = [Dialect(style, zero_one) for zero_one in (False, True) for style in styles]
        trial = conventions.two_classes(self.capabilities)
        marks = {}
        for dialect in dialects:
            marks[dialect] = trial.mark(partial(self._in, dialect), patient=dialect is dialects[0])
            if marks[dialect] is conventions.Mark.RIGHT:
                break
        return max(marks, key=marks.__getitem__)

    @cached_property
    def _is_one_against_one(self) -> bool:
        trial = conventions.three_classes(self.capabilities)
        return trial.mark(partial(self._in, self._dialect)) is conventions.Mark.RIGHT

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        if len(request.task.classes) > 2 and not self._is_one_against_one:
            raise NotImplementedError("it does not classify three classes one-against-one")
        only_linear = self._seems_to_take_function and not self._dialect.kernel_as_function
        if only_linear and request.task.kernel.name != "linear":
            raise NotImplementedError("it takes neither gamma nor a kernel function")
        kernel = request.task.kernel.name
        try:
            return self._in(self._dialect, request, copies)
        except (KeyError, ValueError) as error:
            if self._words.get(kernel, kernel) == self._default and is_refusal(error, kernel):
                raise OutputError(f"for its own default kernel it {what_happened(error)}") from None
            raise

    def _in(self, dialect: Dialect, request: Request, copies: InputCopies) -> Evidence:
        kernel, count = request.task.kernel, len(request.task.classes)
        settings: dict[str, Any] = {"kernel": self._words.get(kernel.name, kernel.name)}
        if dialect.kernel_as_function:
            settings["kernel"] = kernel_function(kernel)
        elif callable(self._default):
            settings["kernel"] = self._default
        if self._by_sigma:
            settings["sigma"] = math.sqrt(0.5 / kernel.gamma) if kernel.gamma else math.inf
        classes = np.arange(count) if dialect.zero_one else plain_labels(count)
        return _answer(self._blueprint, self.capabilities, classes, settings, request, copies)


def estimator_adapter(subject: Any, *, gets_tol: bool) -> DropIn | HandWritten:
    """With `gets_tol`, the class is asked for the audit's tolerance instead of its own."""
    blueprint = Blueprint(subject)
    if gets_tol:
        blueprint.names["tol"] = "tol"
    # Nobody has this parameter but those who copy scikit-learn's conventions.
    return (DropIn if blueprint.takes("decision_function_shape") else HandWritten)(blueprint)


def _answer(
    blueprint: Blueprint,
    capabilities: Capabilities,
    classes: Any,
    settings: dict[str, Any],
    request: Request,
    copies: InputCopies,
) -> Evidence:
    def fit(task: Task, reused: Any) -> Any:
        values = keywords.setting_values(task, request, copies) | settings
        return blueprint.fit(copies.lend(task.X), copies.lend(classes[task.y]), values, reused)

    def fit_another(other: Task) -> Any:
        # An object is built once, so only the data can differ between its fits.
        X = restated_rows(other.X, capabilities)
        return fit(replace(task, X=X, y=other.y, sample_weight=other.sample_weight), None)

    task = restated(request.task, capabilities, classes)
    model = fit(task, None if request.earlier is None else fit_another(request.earlier))
    if request.later is not None:
        fit_another(request.later)
    probes = copies.lend(restated_rows(request.probes, capabilities))
    return evidence_from_estimator(model, task, probes, request.single_rows)


def _tagged_sparse(kind: type) -> bool:
    if not hasattr(kind, "__sklearn_tags__"):
        return False
    try:
        return bool(kind().__sklearn_tags__().input_tags.sparse)
    except (AttributeError, TypeError):
        return False
