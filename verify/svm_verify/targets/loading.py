"""Choose a Python target's adapter. Only a process that runs the target calls this."""

from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from svm_verify.adapters.svm_type import require_c_svc
from svm_verify.core.errors import InputError
from svm_verify.targets import keywords
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.estimators import DropIn
from svm_verify.targets.functions import Exporter, Trainer
from svm_verify.targets.handwritten.adapter import HandWritten
from svm_verify.targets.handwritten.plan import Plan
from svm_verify.targets.handwritten.signature import Blueprint, Unsettled, fit_method
from svm_verify.targets.handwritten.wrapper import wrapper_for
from svm_verify.targets.importing import as_bad_input, find, names_an_object
from svm_verify.targets.running import Adapter


def load_adapter(target: Any) -> Adapter:
    """Import a built-in name, "module:attr" or "file.py:attr", or take the object itself."""
    with as_bad_input(target):
        if not isinstance(target, str):
            return _adapter_for(target)
        if target in LIBRARIES:
            return _builtin(target)
        if names_an_object(target):
            return _adapter_for(find(target))
    raise InputError(
        f"unknown target {target!r}: give module:name, path/file.py:name, --command, "
        f"or one of {', '.join(LIBRARIES | DRIVERS)}"
    )


def _adapter_for(subject: Any, *, builtin: bool = False) -> Adapter:
    if fit_method(subject) and not isinstance(subject, ModuleType):
        return _class_adapter(subject, gets_tol=builtin)
    if isinstance(subject, type) or not callable(subject):
        raise InputError(
            f"{subject!r} is not a target: give a class or instance with a fit method, "
            "a function train(X, y, …) or a function load(model)"
        )
    parameters = keywords.parameters_of(subject)
    leading = [p for p in keywords.named(parameters) if p.kind is not p.KEYWORD_ONLY]
    data = [name for name in keywords.required(leading) if name not in keywords.SETTINGS]
    if len(data) == 1:
        return Exporter(subject)
    if not data and not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        raise InputError("a function target must be train(X, y, …) or load(model)")
    return Trainer(subject)


def _class_adapter(subject: Any, *, gets_tol: bool) -> Adapter:
    """With `gets_tol`, the class is asked for the audit's tolerance instead of its own."""
    blueprint = Blueprint(subject)
    require_c_svc(blueprint.kind, blueprint.parameters)
    if gets_tol:
        blueprint.names["tol"] = "tol"
    plan = Plan(blueprint)
    try:
        blueprint.refuse_if_unclear()
        # Nobody has this parameter but those who copy scikit-learn's conventions.
        is_drop_in = "decision_function_shape" in blueprint.constructor
        return DropIn(plan) if is_drop_in else HandWritten(plan)
    except Unsettled as reason:
        title = blueprint.kind.__name__
        raise InputError(f"cannot audit {title}: {reason}.\n\n{wrapper_for(plan)}") from None


def _builtin(name: str) -> Adapter:
    builtin, extra = LIBRARIES[name], name.partition("-")[0]
    try:
        module = import_module(f"svm_verify.targets.builtin.{builtin.module}")
    except ImportError as error:
        raise InputError(
            f"the target {name} needs a library that cannot be imported ({error}). "
            f'Run `pip install {" ".join(builtin.packages)}`, or `pip install ".[{extra}]"` '
            "in a clone of svm-verify"
        ) from error
    adapter = _adapter_for(getattr(module, builtin.attribute), builtin=True)
    version = metadata.version(builtin.packages[0])
    hard_margin = builtin.hard_margin or adapter.capabilities.hard_margin
    adapter.capabilities = replace(adapter.capabilities, version=version, hard_margin=hard_margin)
    return adapter
