"""How to build and fit a class: which of its parameters takes which setting."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from inspect import Parameter
from types import CodeType
from typing import Any

from svm_verify.errors import InputError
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
KERNEL_SPELLINGS = {
    "linear": ("linear",),
    "rbf": ("rbf", "gaussian", "gauss", "radial"),
    "poly": ("poly", "polynomial"),
    "sigmoid": ("sigmoid", "tanh"),
    "precomputed": ("precomputed",),
}
OTHER_PENALTY = re.compile(r"_?(nu|lam|lmbd|lambd|reg|penalty|alpha$|l2|steps|estimator)", re.I)
OTHER_WIDTH = re.compile(r"width|length_?scale|kernel_?(par|arg|opt)|^k_?tup$", re.I)
WRAP_IT = "wrap it in a function train(X, y, *, kernel, C, gamma)"


def fit_method(subject: Any) -> str | None:
    kind = subject.func if isinstance(subject, partial) else subject
    return next((name for name in ("fit", "train") if callable(getattr(kind, name, None))), None)


class Blueprint:
    """An instance lends its other settings; each fit is made on an object built afresh."""

    def __init__(self, subject: Any, options: Mapping[str, Any]) -> None:
        if isinstance(subject, partial):
            subject, options = subject.func, {**subject.keywords, **options}
        self.kind: type = subject if isinstance(subject, type) else type(subject)
        self._fit_name = fit_method(subject) or "fit"
        self._constructor, open_ended = _constructor_parameters(self.kind)
        self._options = dict(options)
        if subject is not self.kind:
            self._options |= _stored_options(subject, self._constructor)
        fit = keywords.parameters_of(getattr(self.kind, self._fit_name))[1:]
        # Some classes take their data when they are built, and then fit() takes none.
        data_first = not fit and len(self._constructor) >= 2
        self._data_names = list(self._constructor)[:2] if data_first else []
        self._fit = {p.name: p for p in keywords.named(fit[2:])}
        if keywords.takes_any_keyword(fit):
            self._fit |= _inherited_weights(self.kind, self._fit_name)
        self.names = _names([*self._constructor, *self._fit])
        if open_ended and not self.names.keys() & {"C", "gamma"}:
            self.names |= {name: name for name in keywords.BASIC}
        self._attributes = self._settings_kept_as_attributes()
        self.names |= self._attributes
        self._words = set(_strings_in(self.kind))
        self._refuse_if_unclear()

    def _settings_kept_as_attributes(self) -> dict[str, str]:
        """A class with no parameter for C may still have `self.C = 1`."""
        stored = getattr(self.kind.__init__, "__code__", None)  # type: ignore[misc]
        found = _names([*(stored.co_names if stored else ()), *dir(self.kind)])
        return {s: found[s] for s in ("C", "gamma") if found.get(s) == s and s not in self.names}

    def _refuse_if_unclear(self) -> None:
        parameters = self._constructor | self._fit
        known = {*self.names.values(), *self._options, *self._data_names}
        others = [name for name in parameters if name not in known]
        title = self.kind.__name__
        if missing := keywords.required([parameters[name] for name in others]):
            raise InputError(f"{title} requires {missing[0]!r}: pass an instance, or {WRAP_IT}")
        if "C" not in self.names and (found := list(filter(OTHER_PENALTY.match, parameters))):
            raise InputError(f"{title} takes {found[0]!r} but no C, so {WRAP_IT} that converts")
        found = list(filter(OTHER_WIDTH.search, parameters))
        if found and not self.names.keys() & {"gamma", "sigma", "kernel"}:
            raise InputError(f"{title} takes {found[0]!r} but no gamma, so {WRAP_IT} that converts")

    def default(self, setting: str) -> Any:
        name = self.names.get(setting, "")
        parameter = (self._constructor | self._fit).get(name)
        value = self._options.get(name, parameter.default if parameter else None)
        return None if value is Parameter.empty else value

    def takes(self, parameter: str) -> bool:
        return parameter in self._constructor

    def spelling(self, kernel: str) -> str | None:
        """The word for this kernel that the class's own code uses, if it uses one."""
        default = self.default("kernel")
        words = [*([default] if isinstance(default, str) else []), *sorted(self._words)]
        known = KERNEL_SPELLINGS.get(kernel, ())
        return next((word for name in known for word in words if word.lower() == name), None)

    def fit(self, X: Any, y: Any, settings: Mapping[str, Any], reused: Any = None) -> Any:
        """Fit a new object, or fit `reused` again."""
        given = self._options | {self.names[s]: v for s, v in settings.items() if s in self.names}
        for_fit = {name: given.pop(name) for name in self._fit if name in given}
        late = {name: given.pop(name) for name in self._attributes.values()}
        data = dict(zip(self._data_names, (X, y), strict=False))
        model = self.kind(**given | data) if reused is None or data else reused
        for name, value in late.items():
            setattr(model, name, value)
        for_fit = {n: v for n, v in for_fit.items() if v is not None or self._is_required(n)}
        returned = getattr(model, self._fit_name)(*(() if data else (X, y)), **for_fit)
        return returned if hasattr(returned, "predict") else model

    def _is_required(self, name: str) -> bool:
        return self._fit[name].default is Parameter.empty


def _names(parameters: list[str]) -> dict[str, str]:
    """For each setting, the parameter that takes it."""
    found = {
        setting: next((name for name in names if name in parameters), None)
        for setting, names in SYNONYMS.items()
    }
    return {setting: name for setting, name in found.items() if name}


def _constructor_parameters(kind: type) -> tuple[dict[str, Parameter], bool]:
    """Follow **kwargs up through the base classes; also say if they are still open at the top."""
    found: dict[str, Parameter] = {}
    open_ended = False
    for base in kind.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = keywords.parameters_of(vars(base)["__init__"])[1:]
            for parameter in keywords.named(parameters):
                found.setdefault(parameter.name, parameter)
            if not (open_ended := keywords.takes_any_keyword(parameters)):
                break
    return found, open_ended


def _inherited_weights(kind: type, method: str) -> dict[str, Parameter]:
    """A fit(X, y, **kwargs) takes sample weights if a base class's does."""
    fits = [vars(base)[method] for base in kind.__mro__ if method in vars(base)]
    parameters = [p for fit in fits for p in keywords.parameters_of(fit)]
    return {p.name: p for p in parameters if p.name == "sample_weight"}


def _stored_options(instance: Any, constructor: Mapping[str, Parameter]) -> dict[str, Any]:
    stored = {name.strip("_"): value for name, value in vars(instance).items()} | vars(instance)
    return {name: stored[name] for name in constructor if name in stored}


def _strings_in(value: Any) -> Iterator[str]:
    """The string constants in a class's code."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, type):
        for base in value.__mro__[:-1]:
            members = [m for m in vars(base).values() if not isinstance(m, type)]
            yield from _strings_in(members)
    elif isinstance(value, CodeType):
        yield from _strings_in(value.co_consts)
    elif isinstance(value, tuple | list | frozenset | set | dict):
        for item in value:
            yield from _strings_in(item)
    elif isinstance(code := getattr(getattr(value, "__func__", value), "__code__", None), CodeType):
        yield from _strings_in(code)
