"""What the user says about a model's training, and how it joins what the model says."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.core.task import checked_weights
from svm_verify.formats.models.trained import Settings, SvmType, Trained
from svm_verify.tolerances.bar import Bar

SETTINGS_OF = {
    SvmType.C_SVC: ("C",),
    SvmType.NU_SVC: ("nu",),
    SvmType.EPSILON_SVR: ("C", "epsilon"),
    SvmType.NU_SVR: ("C", "nu"),
    SvmType.ONE_CLASS: ("nu",),
}
NU_TWIN = {SvmType.C_SVC: SvmType.NU_SVC, SvmType.EPSILON_SVR: SvmType.NU_SVR}


@dataclass(frozen=True, eq=False)
class Training:
    """The data and settings as given, and the bar to hold the model to."""

    X: Any
    y: Any
    sample_weight: Any
    settings: Settings
    bar: Bar

    def weight_of(self, row_count: int) -> Floats:
        if self.sample_weight is None:
            return np.ones(row_count)
        return checked_weights(self.sample_weight, row_count, "sample_weight")


def with_settings(trained: Trained, given: Settings) -> Trained:
    """What is given goes before what the model states."""
    svm_type = trained.svm_type
    if trained.may_be_nu and given.nu is not None:
        svm_type = NU_TWIN.get(svm_type, svm_type)
    allowed = (*SETTINGS_OF[svm_type], *["class_weight"] * svm_type.classifies)
    if stray := [name for name in _stated(given) if name not in allowed]:
        raise InputError(
            f"a model of type {svm_type} has no {stray[0]}; its settings are {', '.join(allowed)}"
        )
    settings = overridden(trained.settings, given)
    _check_ranges(settings)
    return replace(trained, svm_type=svm_type, settings=settings)


def overridden(own: Settings, given: Settings) -> Settings:
    return replace(own, **_stated(given))


def _stated(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in vars(settings).items() if value is not None}


def _check_ranges(settings: Settings) -> None:
    for name, wording, holds in [
        ("C", "positive (inf for a hard margin)", lambda C: C > 0),
        ("nu", "above 0 and at most 1", lambda nu: 0 < nu <= 1),
        ("epsilon", "finite and not negative", lambda epsilon: 0 <= epsilon < math.inf),
    ]:
        value = getattr(settings, name)
        if value is not None and not (isinstance(value, Real) and holds(value)):
            raise InputError(f"{name} must be {wording}, not {value!r}")
