"""Targets that are plain functions: `train(X, y, …)` and `load(model)`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.translate import evidence_from_estimator, evidence_from_mapping
from svm_verify.core.arrays import Rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.task import Task
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.handwritten.signature import SYNONYMS
from svm_verify.targets.inputs import InputCopies, plain_labels, restated, restated_rows


class Trainer:
    """A function `train(X, y, …)`, whose keywords declare what it supports."""

    def __init__(self, train: Callable[..., Any]) -> None:
        self._train = train
        parameters = keywords.parameters_of(train)
        settings = keywords.named(parameters[2:])
        needed = set(keywords.required(settings))
        if unknown := sorted(needed - keywords.SETTINGS - keywords.GIVEN_IF_REQUIRED):
            raise InputError(
                f"the target requires {unknown[0]!r}: give that a default, or use the keywords "
                f"{', '.join(sorted(keywords.SETTINGS))}"
            )
        names = {p.name for p in settings}
        _refuse_other_names(names)
        declared = names & keywords.SETTINGS
        self._passed = declared | needed
        if keywords.takes_any_keyword(parameters):
            self._passed |= keywords.BASIC
            if not declared & {"C", "gamma", "kernel_fn"}:
                declared |= keywords.BASIC
        self.capabilities = keywords.declared_by(declared)

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        if request.earlier is not None:
            self._fit(request.earlier, request, copies)
        task, returned = self._fit(request.task, request, copies)
        if request.later is not None:
            self._fit(request.later, request, copies)
        probes = copies.lend(restated_rows(request.probes, self.capabilities))
        return _read(returned, task, probes, request.single_rows)

    def _fit(self, task: Task, request: Request, copies: InputCopies) -> tuple[Task, Any]:
        task = restated(task, self.capabilities, plain_labels(len(task.classes)))
        values = keywords.setting_values(task, request, copies)
        X, y = copies.lend(task.X), copies.lend(task.classes[task.y])
        return task, self._train(X, y, **{name: values[name] for name in self._passed})


def _refuse_other_names(names: set[str]) -> None:
    """Refuse a function that calls C or gamma by another name, such as `cost` or `sigma`.

    We would leave that at its default, and it would solve another problem than the one judged.
    """
    for setting, others in (("C", SYNONYMS["C"]), ("gamma", SYNONYMS["gamma"] + SYNONYMS["sigma"])):
        if setting not in names and (found := names.intersection(others)):
            raise InputError(f"the target takes {min(found)!r}: give it {setting!r} in its place")


class Exporter:
    """A function `load(model)`, which is given a fitted SVC and returns something that predicts."""

    capabilities = Capabilities(
        kernels=tuple(KERNEL_PARAMETERS), multiclass=True, exporter=True, words=("scale", "auto")
    )

    def __init__(self, load: Callable[[Any], Any]) -> None:
        # Imported now, so that scikit-learn's start-up does not count against the first case.
        from svm_verify.targets.sklearn_model import as_svc

        self._load, self._as_svc = load, as_svc

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        assert request.model is not None
        task = replace(request.task, classes=np.arange(len(request.task.classes)))
        svc = self._as_svc(request.model, task)
        loaded = self._load(svc.set_params(gamma=request.gamma_word or svc.gamma))
        if request.later is not None:
            other = replace(request.model, coef=request.model.coef / 2, bias=request.model.bias + 1)
            self._load(self._as_svc(other, task))
        if callable(loaded) and not hasattr(loaded, "predict"):
            loaded = {"predict": loaded}
        probes = copies.lend(restated_rows(request.probes, self.capabilities))
        evidence = _read(loaded, task, probes, request.single_rows)
        if len(task.classes) == 2 or evidence.scores is None or not isinstance(loaded, Mapping):
            return evidence
        # It copies the model's own decision_function, which is positive for the earlier class.
        rows = None if evidence.row_scores is None else -evidence.row_scores
        return replace(evidence, scores=-evidence.scores, row_scores=rows)


def _read(returned: Any, task: Task, probes: Rows, single_rows: int) -> Evidence:
    if isinstance(returned, Mapping):
        return evidence_from_mapping(returned, task, probes, single_rows)
    if hasattr(returned, "predict") or hasattr(returned, "decision_function"):
        return evidence_from_estimator(returned, task, probes, single_rows)
    raise OutputError(
        f"the target returned {'None' if returned is None else 'a ' + type(returned).__name__}, "
        'not a fitted model or a mapping such as {"alpha": …, "bias": …, "predict": …}'
    )
