"""Choose a Python target's adapter. Only a process that runs the target calls this."""

from collections.abc import Collection, Mapping
from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from svm_verify.adapters.svm_type import role_of, svm_type
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.formulation import Learns
from svm_verify.formulations.catalogue import DEFAULT_TYPE, linear_type_like, type_named
from svm_verify.targets import keywords
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.capabilities import ALL_TYPES, lacking
from svm_verify.targets.estimators import DropIn
from svm_verify.targets.functions import (
    Exporter,
    Trainer,
    as_regression,
    data_names,
    takes_rows_alone,
    type_of_function,
)
from svm_verify.targets.handwritten.adapter import HandWritten, Regresses
from svm_verify.targets.handwritten.plan import Plan
from svm_verify.targets.handwritten.signature import Blueprint, Unsettled, fit_method
from svm_verify.targets.handwritten.wrapper import wrapper_for
from svm_verify.targets.importing import as_bad_input, find, names_an_object
from svm_verify.targets.inputs import InputCopies
from svm_verify.targets.running import Adapter

# Only those who copy scikit-learn's conventions have these parameters.
DROP_IN_MARKS = {"decision_function_shape", "shrinking"}


class Several:
    """A mapping from types of SVM to a target for each, which is how a library is audited."""

    def __init__(self, adapters: dict[str, Adapter]) -> None:
        self._adapters = adapters
        by_type = {key: adapter.capabilities for key, adapter in adapters.items()}
        first = next(iter(by_type.values()))
        self.capabilities = replace(first, types=tuple(by_type), by_type=by_type, driving=None)

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        return self._adapters[request.task.formulation.key].answer(request, copies)


def load_adapter(target: Any, type: str | None = None, approximate: bool = False) -> Adapter:
    """Import a built-in name, "module:attr" or "file.py:attr", or take the object itself.

    `type` is a type of SVM, "all" that the target offers, or None for its usual one. With
    `approximate`, it is taken for a gradient solver of the linear type that learns the same.
    """
    with as_bad_input(target):
        if not isinstance(target, str):
            return _adapter_for(target, type, approximate=approximate)
        if target in LIBRARIES:
            return _builtin(target, type)
        if names_an_object(target):
            return _adapter_for(find(target), type, approximate=approximate)
    if target.endswith(".py"):
        raise InputError(f"say which class or function to run, as in {target}:NAME")
    raise InputError(
        f"unknown target {target!r}: give module:name, path/file.py:name, --command, "
        f"or one of {', '.join(LIBRARIES | DRIVERS)}"
    )


def declared_type(target: Any) -> str | None:
    """The type that a class's or a function's signature shows; None if it takes a run to tell."""
    if fit_method(target):
        blueprint = Blueprint(target)
        own = blueprint.formulation.key
        names = [] if role_of(blueprint.kind) else [*blueprint.parameters]
    elif callable(target):
        parameters = keywords.parameters_of(target)
        own, names = type_of_function(parameters), [parameter.name for parameter in parameters]
    else:
        return None
    return None if own == DEFAULT_TYPE and keywords.may_regress(names) else own


def _adapter_for(
    subject: Any, asked: str | None, builtin: str = "", *, approximate: bool = False
) -> Adapter:
    if isinstance(subject, Mapping) and subject:
        targets = {type_named(name).key: own for name, own in subject.items()}
        if asked == ALL_TYPES:
            return Several({key: _adapter_for(own, key, builtin) for key, own in targets.items()})
        if (key := asked or next(iter(targets))) not in targets:
            raise lacking(builtin or "the target", key, targets)
        return _adapter_for(targets[key], key, builtin, approximate=approximate)
    wanted = None if asked == ALL_TYPES else asked
    if approximate and not wanted:
        wanted = _type_of_gradient_solver(subject)
    if fit_method(subject) and not isinstance(subject, ModuleType):
        return _class_adapter(subject, wanted, gets_tol=bool(builtin), approximate=approximate)
    if isinstance(subject, type) or not callable(subject):
        raise InputError(
            f"{subject!r} is not a target: give a class or instance with a fit method, "
            "a function train(X, y, …) or a function load(model)"
        )
    parameters = keywords.parameters_of(subject)
    data = data_names(parameters)
    if len(data) == 1 and not takes_rows_alone(parameters):
        return Exporter(subject)
    if not data and not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        raise InputError("a function target must be train(X, y, …) or load(model)")
    if wanted is None and declared_type(subject) is None:
        return as_regression(subject) or _said_to_classify(
            Trainer(subject), [p.name for p in parameters]
        )
    return Trainer(subject, wanted, approximate)


def _said_to_classify(adapter: Adapter, names: Collection[str]) -> Adapter:
    """Say that `epsilon` was taken for a tolerance: a broken regressor may seem to classify."""
    if "epsilon" in names:
        note = (
            "its epsilon was taken for a classifier's tolerance, since a trial run predicted no "
            "numbers. If it is a regressor, add --type epsilon-svr"
        )
        own = adapter.capabilities
        adapter.capabilities = replace(own, notes=(*own.notes, note))
    return adapter


def _type_of_gradient_solver(subject: Any) -> str:
    """No trial run can tell, since a slow regressor stays as near 0 as a classifier does."""
    own = declared_type(subject)
    if own is None and (fit_method(subject) or callable(subject)):
        raise InputError(
            "its epsilon may be a regression's tube or a classifier's tolerance: add "
            "--type linear-svr or --type linear-svc"
        )
    return linear_type_like(own or DEFAULT_TYPE)


def _class_adapter(
    subject: Any, wanted: str | None, *, gets_tol: bool, approximate: bool
) -> Adapter:
    """With `gets_tol`, the class is asked for the audit's tolerance instead of its own."""
    blueprint = Blueprint(subject)
    title, own = blueprint.kind.__name__, blueprint.formulation.key
    is_drop_in = bool(DROP_IN_MARKS & blueprint.constructor.keys())
    if wanted not in (None, own):
        # A linear type's settings are not enough to show it, if the class has no choice of loss.
        if role_of(blueprint.kind) and (
            wanted != linear_type_like(own) or "kernel" in blueprint.names
        ):
            raise lacking(title, wanted, [own])
        blueprint = Blueprint(subject, wanted)
    if gets_tol and not blueprint.formulation.judged_by_objective:
        blueprint.names["tol"] = "tol"
    if approximate:
        blueprint.give_lambda()
    plan = Plan(blueprint)
    try:
        blueprint.refuse_if_unclear()
        if blueprint.formulation.learns is Learns.CLASSES:
            is_drop_in = "decision_function_shape" in blueprint.constructor
        is_drop_in = is_drop_in or blueprint.copies_a_linear_svm
        if is_drop_in:
            return DropIn(plan)
        is_guessed = wanted is None and declared_type(subject) is None
        return _said_to_classify(HandWritten(plan), blueprint.parameters if is_guessed else ())
    except Regresses:
        found = svm_type(blueprint.kind, blueprint.parameters, learns=Learns.NUMBERS)
        found = linear_type_like(found) if approximate else found
        if wanted:
            raise lacking(title, wanted, [found]) from None
        return _class_adapter(subject, found, gets_tol=gets_tol, approximate=False)
    except Unsettled as reason:
        raise InputError(f"cannot audit {title}: {reason}.\n\n{wrapper_for(plan)}") from None


def _builtin(name: str, type: str | None) -> Adapter:
    builtin, extra = LIBRARIES[name], name.partition("-")[0]
    try:
        module = import_module(f"svm_verify.targets.builtin.{builtin.module}")
    except ImportError as error:
        raise InputError(
            f"the target {name} needs a library that cannot be imported ({error}). "
            f'Run `pip install {" ".join(builtin.packages)}`, or `pip install ".[{extra}]"` '
            "in a clone of svm-verify"
        ) from error
    adapter = _adapter_for(getattr(module, builtin.attribute), type, name)
    version = metadata.version(builtin.packages[0])
    hard_margin = builtin.hard_margin or adapter.capabilities.hard_margin
    adapter.capabilities = replace(adapter.capabilities, version=version, hard_margin=hard_margin)
    return adapter
