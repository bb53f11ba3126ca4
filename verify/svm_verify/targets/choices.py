"""The settings of a linear type that a target may have no way to change, such as its loss."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Formulation
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.linear import FREE, refuse_other_problems

# The usual names for λ, the weight of the penalty beside the mean loss, and for the step's length.
LAMBDA = re.compile(r"^_?(lam|lmb|reg|l2)", re.IGNORECASE)
LEARNING_RATE = re.compile(r"^_?(lr|eta|l_?rate|learn|step)", re.IGNORECASE)


def lambda_among(defaults: Mapping[str, Any]) -> str | None:
    """The one parameter that is λ. One whose default is above 1 is more likely a C."""
    names = list(filter(LAMBDA.search, defaults))
    if not names and "alpha" in defaults and any(map(LEARNING_RATE.search, defaults)):
        names = ["alpha"]
    if len(names) != 1 or isinstance(default := defaults[names[0]], str | bool):
        return None
    return None if isinstance(default, int | float) and default > 1 else names[0]


def fixed_choices(
    formulation: Formulation, taken: Collection[str], own: Mapping[str, Any]
) -> dict[str, Any]:
    """Each choice that is not `taken`, with its value among the target's `own`, or else None."""
    if formulation.choices:
        refuse_other_problems(own.get("penalty", "l2"), own.get("multi_class"))
    return {name: own.get(name) for name in formulation.choices if name not in taken}


def choices_of_drop_in(
    formulation: Formulation, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The choices that a copy of LinearSVC or SGDClassifier keeps, as it was `given` them.

    Those that were left at their defaults are all tried. The primal solver has one loss only.
    """
    kept = {n: given[n] for n in formulation.choices if n in given and given[n] != defaults[n]}
    if given.get("dual") is False:
        kept["loss"] = given.get("loss", defaults["loss"])
    if "alpha" in defaults and "intercept_scaling" not in defaults:
        kept["intercept_scaling"] = FREE
    formulation.stating(**kept)  # This refuses a loss that is no SVM's.
    return kept


def checked_choices(fixed: Mapping[str, Any], types: Collection[str]) -> dict[str, Any]:
    """The choices that a command declares as fixed. JSON writes a free bias as "inf"."""
    values = {name: FREE if value == "inf" else value for name, value in fixed.items()}
    formulations = [type_named(name) for name in types]
    for name, value in values.items():
        if not (owners := [own for own in formulations if name in own.choices]):
            raise InputError(f'"fixed" names {name!r}, which is no choice of its types')
        for own in owners:
            own.stating(**{name: value})
    return values
