"""Read a class's signature: which parameter takes which setting, and how to build and fit it."""

import re
from collections.abc import Mapping
from functools import partial
from inspect import Parameter
from typing import Any

from svm_verify.adapters.svm_type import svm_type as type_of_class
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formulations.catalogue import type_named
from svm_verify.targets import keywords
from svm_verify.targets.choices import choices_of_drop_in, fixed_choices, lambda_among

# Only names that leave no doubt about their meaning.
SYNONYMS = {
    "C": ("C", "c", "cost", "box_constraint"),
    "kernel": ("kernel", "kernel_type", "kernel_name"),
    "kernel_fn": ("kernel_fn", "kernel_func", "kernel_function"),
    "gamma": ("gamma", "rbf_gamma", "gamma_rbf"),
    "sigma": ("sigma", "rbf_sigma", "sigma_rbf"),
    "degree": ("degree", "power", "poly_degree"),
    "coef0": ("coef0",),
    "sample_weight": ("sample_weight", "sample_weights"),
    "class_weight": ("class_weight", "class_weights"),
}
# Names that may stand for a setting, in a way that only the class's author knows.
LOOKALIKES = {
    "C": re.compile(r"^_?(lam|lmbd|reg|penalty|alpha$|l2|slack|soft|box|upper|c_)", re.IGNORECASE),
    "epsilon": re.compile(r"^eps|^p$|tube|insens", re.IGNORECASE),
    "nu": re.compile(r"^(nu_|v$)|contamin|fraction", re.IGNORECASE),
    "kernel": re.compile(r"kern(?!.*cache)|rbf|gauss|poly|linear", re.IGNORECASE),
    "gamma": re.compile(
        r"gamma|sigma|^k_?tup$|width|length_?scale|kernel_?(par|arg|opt)", re.IGNORECASE
    ),
}
# In a constructor, a plain `weights` is more often the w to start from.
WEIGHTS = re.compile(r"((sample|instance|row|case|class)_?)?weights?", re.IGNORECASE)


class Unsettled(InputError):
    """We cannot tell how to call a class, so its user must say, in a wrapper function."""


def fit_method(subject: Any) -> str | None:
    """The name of the method that trains a class, an instance or a `partial`, if it has one."""
    kind = subject.func if isinstance(subject, partial) else subject
    return next((name for name in ("fit", "train") if callable(getattr(kind, name, None))), None)


class Blueprint:
    """Builds and fits objects of a class, given as the class, an instance or a `partial`.

    Each fit gets a new object, since a constructor may derive state from its arguments.
    `svm_type` is the type that the user takes it for. Without one, its signature tells.
    """

    def __init__(self, subject: Any, svm_type: str | None = None) -> None:
        self.fit_name = fit_method(subject) or "fit"
        # The arguments that an instance or a partial was made with.
        self.options = dict(subject.keywords) if isinstance(subject, partial) else {}
        subject = subject.func if isinstance(subject, partial) else subject
        self.kind: type = subject if isinstance(subject, type) else type(subject)
        self.constructor, open_ended = _parameters(self.kind, "__init__")
        fit = list(_parameters(self.kind, self.fit_name)[0].items())
        self.fit_parameters = dict(fit[2:])
        self.parameters = self.constructor | self.fit_parameters
        # For each setting, the parameter or attribute that takes it.
        self.names = _names(list(self.parameters))
        needs_y = len(keywords.required([parameter for _, parameter in fit])) != 1
        learns = Learns.NOTHING if "nu" in self.parameters and not needs_y else None
        shown = type_of_class(self.kind, self.parameters, learns=learns)
        self.formulation = type_named(svm_type or shown)
        self.names |= {s: s for s in self.formulation.settings if s in self.parameters}
        if "C" not in self.formulation.settings:
            self.names.pop("C", None)
        # The settings that have no parameter, and are assigned after construction.
        self.attributes: list[str] = []
        # Some classes take X and y when they are built, and then fit() takes nothing.
        needed = keywords.required(list(self.constructor.values()))
        self.data_names = [] if fit else [n for n in needed if n not in self.names.values()][:2]
        self.fit_arity = 0 if self.data_names else min(len(fit), 2) or 2
        if open_ended and not self.names.keys() & {"gamma", *self.formulation.settings}:
            self.names |= {name: name for name in (*keywords.BASIC, *self.formulation.settings)}
        self.adjustments: dict[str, Any] = {}
        if subject is not self.kind:
            self._copy_options_of(subject)
        self.fixed = self._fix_choices()

    def _fix_choices(self) -> dict[str, Any]:
        """Leave the choices that we cannot or should not set, and return their known values."""
        formulation, kept = self.formulation, {}
        defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        if self.copies_a_linear_svm:
            kept = choices_of_drop_in(formulation, defaults, self.options)
        elif "loss" in defaults and formulation.losses:
            # Its words for the losses are its own, unless it is using one of ours.
            loss = self.default("loss")
            kept = {"loss": loss if loss in formulation.losses else None}
        self.names = {setting: name for setting, name in self.names.items() if setting not in kept}
        own = {
            name: value for name, value in (defaults | self.options).items() if name in self.unset
        }
        return fixed_choices(
            formulation, self.names, (own if self.copies_a_linear_svm else {}) | kept
        )

    @property
    def copies_a_linear_svm(self) -> bool:
        """Whether it has the parameters of scikit-learn's LinearSVC, SGDClassifier or the like."""
        return (
            bool(self.formulation.choices) and {"loss", "fit_intercept"} <= self.constructor.keys()
        )

    def give_lambda(self) -> None:
        """Let the class's λ, if it has one and no C, take the place of C."""
        if "C" not in self.names and (name := lambda_among(self.unset)):
            self.names["lambda"] = name

    @property
    def settings(self) -> set[str]:
        """The settings that it can be given, be it under another name or in another form."""
        return {"C" if setting == "lambda" else setting for setting in self.names}

    def _copy_options_of(self, instance: Any) -> None:
        """Keep its arguments, and plain attributes that were changed later: `svm.eps = 0.1`."""
        stored = {key.strip("_"): value for key, value in vars(instance).items()} | vars(instance)
        self.options = {
            name: stored[name]
            for name, parameter in self.constructor.items()
            # A constructor may store the function that a name stands for, under that name.
            if name in stored
            and not (isinstance(parameter.default, str) and callable(stored[name]))
        }
        try:
            rebuilt = vars(self.kind(**self.options))
        except TypeError:
            return
        self.adjustments = {
            name: value
            for name, value in vars(instance).items()
            if isinstance(value, int | float | str)
            and isinstance(rebuilt.get(name), int | float | str)
            and value != rebuilt[name]
            and name not in self.names.values()
        }

    @property
    def unset(self) -> dict[str, Any]:
        """The parameters that take no setting, each with its value or `Parameter.empty`."""
        taken = {*self.names.values(), *self.data_names}
        defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        return {n: value for n, value in (defaults | self.options).items() if n not in taken}

    def lookalikes(self, setting: str) -> list[str]:
        """The parameters that may stand for a setting that the class does not take by name."""
        covering = {"kernel": {"kernel_fn"}, "gamma": {"sigma"}}.get(setting, set()) | {setting}
        if covering & self.settings:
            return []
        return list(filter(LOOKALIKES[setting].search, self.unset))

    def refuse_if_unclear(self) -> None:
        """Raise `Unsettled` if the signature alone shows that we cannot call it rightly."""
        if "C" not in self.names and self.parameters.keys() & {"steps", "estimator"}:
            raise InputError(
                f"audit the SVM inside the {self.kind.__name__}, or certify the fitted whole"
            )
        if missing := [name for name, value in self.unset.items() if value is Parameter.empty]:
            raise Unsettled(f"it requires {missing[0]!r}, and we have no value for that")
        for name in self.unset:
            if WEIGHTS.fullmatch(name) and (name in self.fit_parameters or name[0] != "w"):
                raise Unsettled(
                    f"its {name!r} would go unjudged: call it sample_weight or class_weight"
                )
        takes_y = self.formulation.learns is not Learns.NOTHING
        if takes_y and (len(self.data_names) == 1 or self.fit_arity == 1):
            raise Unsettled("it does not take X and y as two arguments")
        if "C" in self.formulation.settings and (found := self.lookalikes("C")):
            strength = lambda_among(self.unset)
            hint = ". If it is a gradient solver, add --approximate (approximate=True) instead"
            raise Unsettled(
                f"it takes {strength or found[0]!r} but no C, and only you know how they relate"
                + hint * bool(strength)
            )
        if missing := keywords.missing_settings(self.formulation, self.settings):
            raise Unsettled(f"it has no {missing[0]}, which the type {self.formulation} needs")

    def default(self, setting: str) -> Any:
        """The value that a setting has if we leave it alone; None if it has none."""
        name = self.names.get(setting, "")
        parameter = self.parameters.get(name)
        value = self.options.get(name, parameter.default if parameter else None)
        return None if value is Parameter.empty else value

    def is_optional(self, setting: str) -> bool:
        """Whether the class can be called without this setting."""
        name = self.names.get(setting, "")
        return name in self.options or name not in keywords.required([*self.parameters.values()])

    def build(self, X: Any, y: Any, settings: Mapping[str, Any]) -> Any:
        """A new object, not yet fitted."""
        given = self._arguments(settings)
        attributes = {name: given.pop(name) for name in self.attributes}
        for_fit_only = self.fit_parameters.keys() - self.constructor.keys()
        given = {name: value for name, value in given.items() if name not in for_fit_only}
        model = self.kind(**given | dict(zip(self.data_names, (X, y), strict=False)))
        for name, value in (self.adjustments | attributes).items():
            setattr(model, name, value)
        return model

    def fit(self, X: Any, y: Any, settings: Mapping[str, Any], reused: Any = None) -> Any:
        """Fit a new object, or fit `reused` again."""
        model = self.build(X, y, settings) if reused is None or self.data_names else reused
        given = {n: v for n, v in self._arguments(settings).items() if n in self.fit_parameters}
        returned = getattr(model, self.fit_name)(*(X, y)[: self.fit_arity], **given)
        return returned if hasattr(returned, "predict") else model

    def _arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return self.options | {self.names[s]: v for s, v in settings.items() if s in self.names}


def _names(parameters: list[str]) -> dict[str, str]:
    found = {
        setting: next((name for name in names if name in parameters), None)
        for setting, names in SYNONYMS.items()
    }
    return {setting: name for setting, name in found.items() if name}


def _parameters(kind: type, method: str) -> tuple[dict[str, Parameter], bool]:
    """A method's named parameters, and whether it takes any other keyword too.

    Where it has **kwargs, the parameters of the base classes' method are included.
    """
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
