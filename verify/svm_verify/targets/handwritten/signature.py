"""How to build and fit a class: which of its parameters takes which setting."""

import dis
import re
from collections.abc import Mapping
from functools import partial
from inspect import Parameter
from types import FunctionType
from typing import Any

from svm_verify.core.errors import InputError
from svm_verify.targets import keywords

# Only names that leave no doubt about their meaning.
SYNONYMS = {
    "C": ("C", "c", "cost", "box_constraint"),
    "kernel": ("kernel", "kernel_type", "kernel_name"),
    "kernel_fn": ("kernel_fn", "kernel_func", "kernel_function"),
    "gamma": ("gamma", "rbf_gamma"),
    "sigma": ("sigma", "rbf_sigma"),
    "degree": ("degree", "power", "poly_degree"),
    "coef0": ("coef0",),
    "sample_weight": ("sample_weight", "sample_weights"),
    "class_weight": ("class_weight",),
}
# A class with one of these is no hard-margin or linear solver, though it lacks C or gamma.
OTHER_PENALTY = re.compile(r"^_?(nu$|lam|lmbd|reg|penalty|alpha$|l2)", re.IGNORECASE)
OTHER_WIDTH = re.compile(
    r"^(gamma|sigma|k_?tup)$|bandwidth|length_?scale|kernel_?(width|par|arg|opt)", re.IGNORECASE
)
WRAP_IT = "wrap it in a function train(X, y, *, kernel, C, gamma)"


def fit_method(subject: Any) -> str | None:
    kind = subject.func if isinstance(subject, partial) else subject
    return next((name for name in ("fit", "train") if callable(getattr(kind, name, None))), None)


class Blueprint:
    """`names` gives each setting's parameter or attribute.

    Each fit is made on an object built afresh, since a constructor may derive state from its
    arguments. An instance or a `partial` lends it the options that are no settings.
    """

    def __init__(self, subject: Any) -> None:
        self._fit_name = fit_method(subject) or "fit"
        self._options = dict(subject.keywords) if isinstance(subject, partial) else {}
        subject = subject.func if isinstance(subject, partial) else subject
        self.kind: type = subject if isinstance(subject, type) else type(subject)
        self._constructor, open_ended = _parameters(self.kind, "__init__")
        fit = list(_parameters(self.kind, self._fit_name)[0].items())
        self._fit = dict(fit[2:])
        self.names = _names([*self._constructor, *self._fit])
        # Some classes take their data when they are built, and then fit() takes none.
        needed = keywords.required(list(self._constructor.values()))
        self._data_names = [] if fit else [n for n in needed if n not in self.names.values()][:2]
        if open_ended and not self.names.keys() & {"C", "gamma"}:
            self.names |= {name: name for name in keywords.BASIC}
        self._attributes = self._settings_kept_as_attributes()
        self.names |= {name: name for name in self._attributes}
        if subject is not self.kind:
            stored = {key.strip("_"): value for key, value in vars(subject).items()} | vars(subject)
            self._options = {name: stored[name] for name in self._constructor if name in stored}
        self._refuse_if_unclear()
        self._adjustments = {} if subject is self.kind else self._adjustments_of(subject)

    def _settings_kept_as_attributes(self) -> list[str]:
        """A class with no parameter for C may still have `self.C = 1`."""
        mentioned = {*_stored_by(vars(self.kind).get("__init__")), *dir(self.kind)}
        wanted = ["C"] if "sigma" in self.names else ["C", "gamma"]
        return [name for name in wanted if name in mentioned and name not in self.names]

    def _adjustments_of(self, instance: Any) -> dict[str, Any]:
        """Plain attributes that building it again would not restore, as after `svm.eps = 0.1`."""
        try:
            rebuilt = vars(self.kind(**self._options))
        except TypeError:
            return {}
        return {
            name: value
            for name, value in vars(instance).items()
            if isinstance(value, int | float | str)
            and isinstance(rebuilt.get(name), int | float | str)
            and value != rebuilt[name]
            and name not in self.names.values()
        }

    def _refuse_if_unclear(self) -> None:
        parameters = self._constructor | self._fit
        known = {*self.names.values(), *self._options, *self._data_names}
        others = [parameter for name, parameter in parameters.items() if name not in known]
        title = self.kind.__name__
        if missing := keywords.required(others):
            raise InputError(f"{title} requires {missing[0]!r}: pass an instance, or {WRAP_IT}")
        if "C" not in self.names:
            if found := list(filter(OTHER_PENALTY.search, parameters)):
                raise InputError(f"{title} takes {found[0]!r} but no C: {WRAP_IT} that converts")
            if parameters.keys() & {"steps", "estimator"} and hasattr(self.kind, "get_params"):
                raise InputError(f"audit the SVM inside the {title}, or certify the fitted whole")
        stored = {name for member in vars(self.kind).values() for name in _stored_by(member)}
        if "C" in stored and "C" not in self.names:
            raise InputError(f"{title} sets its own C while it trains: make C a parameter")
        found = list(filter(OTHER_WIDTH.search, [*parameters, *sorted(stored)]))
        if found and not self.names.keys() & {"gamma", "sigma", "kernel"}:
            raise InputError(f"{title} has {found[0]!r} but takes no gamma: {WRAP_IT}")

    def default(self, setting: str) -> Any:
        name = self.names.get(setting, "")
        parameter = (self._constructor | self._fit).get(name)
        value = self._options.get(name, parameter.default if parameter else None)
        return None if value is Parameter.empty else value

    def takes(self, parameter: str) -> bool:
        return parameter in self._constructor

    def fit(self, X: Any, y: Any, settings: Mapping[str, Any], reused: Any = None) -> Any:
        """Fit a new object, or fit `reused` again."""
        given = self._options | {self.names[s]: v for s, v in settings.items() if s in self.names}
        for_fit = {name: given.pop(name) for name in self._fit if name in given}
        attributes = {name: given.pop(name) for name in self._attributes}
        data = dict(zip(self._data_names, (X, y), strict=False))
        model = reused
        if reused is None or data:
            model = self.kind(**given | data)
            for name, value in (self._adjustments | attributes).items():
                setattr(model, name, value)
        returned = getattr(model, self._fit_name)(*(() if data else (X, y)), **for_fit)
        return returned if hasattr(returned, "predict") else model


def _stored_by(method: Any) -> set[str]:
    """The attributes that a method assigns."""
    if not isinstance(method, FunctionType):
        return set()
    return {step.argval for step in dis.get_instructions(method) if step.opname == "STORE_ATTR"}


def _names(parameters: list[str]) -> dict[str, str]:
    found = {
        setting: next((name for name in names if name in parameters), None)
        for setting, names in SYNONYMS.items()
    }
    return {setting: name for setting, name in found.items() if name}


def _parameters(kind: type, method: str) -> tuple[dict[str, Parameter], bool]:
    """Follow **kwargs up through the base classes; also say if they are still open at the top."""
    found: dict[str, Parameter] = {}
    open_ended = False
    for base in kind.__mro__[:-1]:
        if method in vars(base):
            parameters = keywords.parameters_of(getattr(base, method))[1:]
            # An override may rename X and y; the base's names for them are then no parameters.
            inherited = 2 if method != "__init__" and len(found) >= 2 else 0
            for parameter in keywords.named(parameters)[inherited:]:
                found.setdefault(parameter.name, parameter)
            if not (open_ended := keywords.takes_any_keyword(parameters)):
                break
    return found, open_ended
