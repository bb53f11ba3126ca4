"""Every type of SVM that is known here, and how one is chosen."""

from collections.abc import Collection

from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.formulations.c_svc import CSvc
from svm_verify.formulations.epsilon_svr import EpsilonSvr
from svm_verify.formulations.linear import LinearSvc, LinearSvr
from svm_verify.formulations.nu_svc import NuSvc
from svm_verify.formulations.nu_svr import NuSvr
from svm_verify.formulations.one_class import OneClass

# Each with no setting stated.
TYPES: dict[str, Formulation] = {
    own.key: own
    for own in (CSvc(), NuSvc(), EpsilonSvr(), NuSvr(), OneClass(), LinearSvc(), LinearSvr())
}
# What is meant when no type is named.
DEFAULT_TYPE = CSvc().key
# The settings of every type, each once.
TYPE_SETTINGS = tuple(dict.fromkeys(name for own in TYPES.values() for name in own.settings))


def type_named(name: str) -> Formulation:
    """The type that users call `name`, in any letter case."""
    key = str(name).lower().replace("_", "-")
    if key not in TYPES:
        raise InputError(f"unknown type {name!r}; choose from {', '.join(TYPES)}")
    return TYPES[key]


def types_with(learns: Learns, names: Collection[str]) -> list[Formulation]:
    """The types that learn this kind of y and have all the settings named, commonest first.

    A linear type counts only if a setting of its own, such as `loss`, is named.
    """
    suited = [
        own for own in TYPES.values() if own.learns is learns and set(names) <= set(own.settings)
    ]
    return [own for own in suited if not own.only_kernel] or suited


def linear_type_like(name: str) -> str:
    """The linear type that learns what this type does, or the type itself if there is none."""
    return next((own.key for own in types_with(type_named(name).learns, ["loss"])), name)
