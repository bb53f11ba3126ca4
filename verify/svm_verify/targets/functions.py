"""Targets that are plain functions: `train(X, y, …)` and `load(model)`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np
from msgspec.structs import replace as amended

from svm_verify.adapters.probabilities import with_probabilities
from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.svm_type import svm_type
from svm_verify.adapters.translate import evidence_from_estimator, evidence_from_mapping
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import DEFAULT_TYPE, TYPE_SETTINGS, TYPES, type_named
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.choices import fixed_choices, lambda_among
from svm_verify.targets.handwritten.conventions import (
    TWO_CLASSES,
    attempt,
    follows_targets,
    posed_as,
)
from svm_verify.targets.handwritten.many_classes import with_own_scores
from svm_verify.targets.inputs import InputCopies, labels_for, restated, restated_rows
from svm_verify.targets.names import kernel_words, refuse_other_names
from svm_verify.targets.running import what_happened

# A function of one argument with such a name is a trainer, and no exporter.
ROWS = re.compile(r"x_?(s|train)?|data|rows|samples|points|features", re.IGNORECASE)


class Trainer:
    """A function `train(X, y, …)`, whose keywords declare what it supports.

    `wanted` is the type that the user takes it for. Without one, its keywords tell. Its attribute
    `fixed` may give the values of choices that it has no keyword for, such as its loss.
    """

    def __init__(
        self, train: Callable[..., Any], wanted: str | None = None, approximate: bool = False
    ) -> None:
        self._train = train
        parameters = keywords.parameters_of(train)
        self._data_count = 1 if takes_rows_alone(parameters) else 2
        settings = keywords.named(parameters[self._data_count :])
        defaults = {p.name: p.default for p in settings}
        self._lambda = lambda_among(defaults) if approximate and "C" not in defaults else None
        self._needed = set(keywords.required(settings)) - {self._lambda}
        if unknown := sorted(self._needed - keywords.SETTINGS - keywords.GIVEN_IF_REQUIRED):
            raise InputError(
                f"the target requires {unknown[0]!r}: give that a default, or use the keywords "
                f"{', '.join(sorted(keywords.SETTINGS))}"
            )
        refuse_other_names(defaults)
        if (
            not approximate
            and defaults.keys().isdisjoint(TYPE_SETTINGS)
            and (name := lambda_among(defaults))
        ):
            raise InputError(
                f"the target takes {name!r} but no C: give it 'C' in its place. If it is a "
                "gradient solver, add --approximate (approximate=True) instead"
            )
        declared = defaults.keys() & keywords.SETTINGS | ({"C"} if self._lambda else set())
        if not (several := _takes_a_type(parameters)):
            declared -= {"type"}
        own = type_named(wanted or type_of_function(parameters))
        self._passed = (declared | self._needed) - ({"C"} if self._lambda else set())
        if keywords.takes_any_keyword(parameters):
            basic = keywords.BASIC | set(own.settings)
            self._passed |= basic
            if not declared & {"gamma", "kernel_fn", *own.settings}:
                declared |= basic
        if "degree" in declared and self._passed.isdisjoint({"kernel", "kernel_fn"}):
            raise InputError(
                "the target takes a degree but no kernel: give it `kernel`, `gamma` and `coef0`, "
                "and raise NotImplementedError for each kernel that it lacks"
            )
        if several:
            types = [own for own in TYPES.values() if set(own.settings) <= declared] or [own]
        else:
            _refuse_unless_of_type(own, declared, self._needed, self._data_count)
            types = [own]
        self._own_kernels = _own_kernels(declared, defaults)
        self.capabilities = amended(
            keywords.declared_by(declared, tuple(own.key for own in types)),
            fixed=fixed_choices(own, declared, getattr(train, "fixed", {})),
            takes_lambda=bool(self._lambda),
        )
        self._words: dict[str, str] = {}
        if "kernel" in declared:
            self._words = kernel_words(train, defaults, declared, self._error_for)

    def _error_for(self, kernel: str, word: str) -> BaseException | None:
        """What it raises, if anything, when it is asked for a kernel by this word."""
        example = posed_as(type_named(self.capabilities.types[0]), TWO_CLASSES)
        task = replace(example.task, kernel=replace(example.task.kernel, name=kernel))
        self._words = {kernel: word}
        outcome = attempt(lambda: self._fit(task, Request(task, example.probes), InputCopies()))
        return outcome if isinstance(outcome, BaseException) else None

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        if request.earlier is not None:
            self._fit(request.earlier, request, copies)
        task, returned = self._fit(request.task, request, copies)
        if request.later is not None:
            self._fit(request.later, request, copies)
        probes = copies.lend(restated_rows(request.probes, self.capabilities))
        return _read(returned, task, probes, request.single_rows)

    def _fit(self, task: Task, request: Request, copies: InputCopies) -> tuple[Task, Any]:
        task = restated(task, self.capabilities, labels_for(request))
        # A setting of some other type keeps its default, or gets None if it has none.
        values = dict.fromkeys(self._needed) | keywords.setting_values(task, request, copies)
        values |= {"kernel_fn": None} if task.kernel.name in self._own_kernels else {}
        values["kernel"] = self._words.get(task.kernel.name, task.kernel.name)
        data = (copies.lend(task.X), copies.lend(task.labels))[: self._data_count]
        given = {name: value for name, value in values.items() if name in self._passed}
        given |= {self._lambda: values["lambda"]} if self._lambda else {}
        return task, self._train(*data, **given)


def as_regression(train: Callable[..., Any]) -> Trainer | None:
    """The function as a regressor, if its keywords allow that and a trial run shows one."""
    parameters = keywords.parameters_of(train)
    if _takes_a_type(parameters):
        return None
    own = type_named(svm_type(object, [p.name for p in parameters], learns=Learns.NUMBERS))

    trainer, example = Trainer(train), posed_as(own, TWO_CLASSES)
    kernel = replace(example.task.kernel, name=trainer.capabilities.kernels[0])

    def scores(levels: Floats) -> Floats | None:
        task = replace(example.task, y=levels[TWO_CLASSES.task.y], kernel=kernel)
        shown = trainer.answer(Request(task, example.probes), InputCopies())
        if shown.coef is None or shown.scores is not None:
            return shown.scores
        return replace(shown, bias=np.zeros(1)).model(task).scores(example.probes)

    return Trainer(train, own.key) if attempt(lambda: follows_targets(scores)) is True else None


def data_names(parameters: list[Parameter]) -> list[str]:
    """The leading parameters that a function needs and that are no settings, such as X and y."""
    leading = [p for p in keywords.named(parameters) if p.kind is not p.KEYWORD_ONLY]
    return [name for name in keywords.required(leading) if name not in keywords.SETTINGS]


def takes_rows_alone(parameters: list[Parameter]) -> bool:
    """Whether a function is `train(X, nu, …)`, which has no y and so is a one-class trainer."""
    data = data_names(parameters)
    if [p.name for p in parameters] in (["x"], ["data"]):  # As in `lambda x: convert(x)`.
        return False
    takes_nu = any(p.name == "nu" for p in parameters)
    return len(data) == 1 and (takes_nu or bool(ROWS.fullmatch(data[0])))


def type_of_function(parameters: list[Parameter]) -> str:
    """The type that a trainer's keywords settle, and otherwise the default.

    An `epsilon` with a default settles nothing: it is as often a classifier's tolerance.
    See `as_regression`.
    """
    names, needed = {p.name for p in parameters}, set(keywords.required(parameters))
    if _takes_a_type(parameters):
        return next((key for key, own in TYPES.items() if set(own.settings) <= names), DEFAULT_TYPE)
    learns = Learns.NOTHING if takes_rows_alone(parameters) else None
    if "epsilon" in needed or ("nu" in needed and "C" in names):
        learns = Learns.NUMBERS
    return svm_type(object, names, learns=learns)


def _takes_a_type(parameters: list[Parameter]) -> bool:
    """A `type` whose default is no type of SVM is the function's own business."""
    return any(
        p.name == "type" and (p.default is p.empty or str(p.default).lower() in TYPES)
        for p in parameters
    )


def _refuse_unless_of_type(
    own: Formulation, declared: set[str], needed: set[str], data_count: int
) -> None:
    start = f"the target is no trainer of type {own.key}"
    if missing := keywords.missing_settings(own, declared):
        raise InputError(f"{start}: it has no keyword {missing[0]}. Give it one of that name")
    if stray := [name for name in TYPE_SETTINGS if name in needed and name not in own.settings]:
        raise InputError(f"{start}: it requires {stray[0]}. To offer several, give it `type`")
    if data_count == 1 and own.learns is not Learns.NOTHING:
        raise InputError(f"{start}: it takes no y")


def _own_kernels(declared: set[str], defaults: Mapping[str, Any]) -> tuple[str, ...]:
    """The kernels that it computes if `kernel_fn` stays None. Ours would leave those unjudged."""
    names_one = "kernel" in declared or ("gamma" in declared and "degree" not in declared)
    if not names_one or defaults.get("kernel_fn", Parameter.empty) is not None:
        return ()
    return keywords.declared_by(declared - {"kernel_fn"}, ()).kernels


class Exporter:
    """A function `load(model)`: given a fitted scikit-learn SVM, it returns what predicts."""

    def __init__(self, load: Callable[[Any], Any]) -> None:
        # Imported now, so that scikit-learn's start-up does not count against the first case.
        from svm_verify.formats.models.sklearn_layout import KERNEL_ESTIMATORS, as_estimator

        self._load, self._as_estimator = load, as_estimator
        self.capabilities = Capabilities(
            types=tuple(KERNEL_ESTIMATORS),
            kernels=tuple(KERNEL_PARAMETERS),
            multiclass=True,
            exporter=True,
            calibrator=True,
            words=("scale", "auto"),
        )

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        assert request.model is not None
        task = request.task
        if task.has_labels:
            task = replace(task, classes=np.arange(len(task.classes)))
        model = replace(request.model, link=None)
        svc = self._as_estimator(model, task)
        loaded = self._load(svc.set_params(gamma=request.gamma_word or svc.gamma))
        if request.later is not None:
            other = replace(model, coef=model.coef / 2, bias=model.bias + 1)
            self._load(self._as_estimator(other, task))
        if callable(loaded) and not hasattr(loaded, "predict"):
            loaded = {"predict": loaded}
        if len(task.classes) > 2 and not hasattr(loaded, "decision_function_shape"):
            loaded = _as_mapping(loaded)
        if isinstance(loaded, Mapping):  # This model has no probabilities to ask for.
            loaded = {**loaded, "probabilities": None, "predict_proba": None}
        probes = copies.lend(restated_rows(request.probes, self.capabilities))
        evidence = _read(loaded, task, probes, request.single_rows)
        if request.model.link is not None:
            evidence = self._with_probabilities(evidence, request.model, task, probes)
        if len(task.classes) <= 2 or evidence.scores is None or not isinstance(loaded, Mapping):
            return evidence
        # It copies the model's own decision_function, which is positive for the earlier class.
        rows = None if evidence.row_scores is None else -evidence.row_scores
        return replace(evidence, scores=-evidence.scores, row_scores=rows)

    def _with_probabilities(
        self, evidence: Evidence, model: Model, task: Task, probes: Rows
    ) -> Evidence:
        """Ask a second export for these, since many a converter then gives no scores."""
        twin = self._as_estimator(model, task)
        try:
            loaded = self._load(twin)
        except NotImplementedError:
            return evidence
        except Exception as error:
            raise OutputError(
                f"given a model with probability=True, it {what_happened(error)}. "
                "To decline such a model, raise NotImplementedError"
            ) from error
        return with_probabilities(evidence, loaded, len(task.classes), probes)


def _as_mapping(loaded: Any) -> Any:
    """An exported object's methods, under the keys that an exporter's mapping has for them."""
    if not hasattr(loaded, "decision_function"):
        return loaded
    return {"decision": loaded.decision_function, "predict": getattr(loaded, "predict", None)}


def _read(returned: Any, task: Task, probes: Rows, single_rows: int) -> Evidence:
    if isinstance(returned, Mapping):
        return evidence_from_mapping(returned, task, probes, single_rows)
    if hasattr(returned, "predict") or hasattr(returned, "decision_function"):
        evidence = evidence_from_estimator(returned, task, probes, single_rows)
        return with_own_scores(evidence, returned, task, probes)
    raise OutputError(
        f"the target returned {'None' if returned is None else 'a ' + type(returned).__name__}, "
        'not a fitted model or a mapping such as {"alpha": …, "bias": …, "predict": …}'
    )
