"""What a target's keywords declare, and the value that each gets for a task."""

import re
from collections.abc import Callable, Collection
from inspect import Parameter, signature
from typing import Any

import numpy as np

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.core.formulation import Formulation
from svm_verify.core.task import Task
from svm_verify.core.uses import Use
from svm_verify.formulations.catalogue import DEFAULT_TYPE, TYPE_SETTINGS
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.inputs import InputCopies, kernel_function

# The keywords that claim a use.
USES = {"cache_mb": (Use.CACHE, Use.LONG), "raw_labels": (Use.RAW_LABELS,), "reload": (Use.RELOAD,)}
SETTINGS = frozenset(
    {"C", "kernel", "gamma", "degree", "coef0", "kernel_fn", "sample_weight", "class_weight"}
    | {"n_classes", "sparse", "precomputed", "type", *USES, *TYPE_SETTINGS}
)
# The words that scikit-learn takes in place of numbers, and the setting that takes each.
WORDS = {"scale": "gamma", "auto": "gamma", "balanced": "class_weight"}
# Passed only to a function with no default for them: its own default is part of what is audited.
GIVEN_IF_REQUIRED = frozenset({"tol", "seed", "multiclass"})
# What **kwargs is given, beside the type's own settings. It declares them only if the target names
# none of its own, since otherwise it may just be there to discard the rest.
BASIC = frozenset({"kernel", "gamma"})


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(signature(function).parameters.values())
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cannot read the parameters of {function!r}: wrap it in a Python function"
        ) from error


def named(parameters: list[Parameter]) -> list[Parameter]:
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def required(parameters: list[Parameter]) -> list[str]:
    return [p.name for p in named(parameters) if p.default is p.empty]


def takes_any_keyword(parameters: list[Parameter]) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in parameters)


def word_of(request: Request) -> str:
    """The word that a request is there to try, such as "scale"; "" if there is none."""
    return request.gamma_word or ("balanced" if request.balanced else "")


def may_regress(names: Collection[str]) -> bool:
    """Whether a regressor's setting is among these. `epsilon` is also many a solver's tolerance."""
    return any(re.match("eps|tube|insens|nu(_|$)", name) for name in names)


def missing_settings(formulation: Formulation, taken: Collection[str]) -> list[str]:
    """The settings that a target of this type must take and does not.

    The default type can do without: a target that takes no C gets hard margins.
    """
    needed = () if formulation.key == DEFAULT_TYPE else formulation.settings
    return [name for name in needed if name not in (*taken, *formulation.choices)]


def declared_by(settings: Collection[str], types: tuple[str, ...]) -> Capabilities:
    """What a target of these types can be asked, if it takes these settings."""
    if "kernel" in settings:
        kernels = [name for name, read in KERNEL_PARAMETERS.items() if set(read) <= set(settings)]
        kernels += ["callable"] if "kernel_fn" in settings else []
    elif "kernel_fn" in settings:
        # Not the sigmoid: it is indefinite, and a solver may fairly count on a true kernel.
        kernels = ["linear", "rbf", "poly", "callable"]
    else:
        kernels = ["rbf" if "gamma" in settings else "linear"]
    return Capabilities(
        types=types,
        kernels=(*kernels, "precomputed") if "precomputed" in settings else tuple(kernels),
        soft_margin="C" in settings,
        hard_margin="C" not in settings,
        multiclass="n_classes" in settings,
        sample_weight="sample_weight" in settings,
        class_weight="class_weight" in settings,
        sparse="sparse" in settings,
        uses=uses_declared_by(settings),
    )


def uses_declared_by(settings: Collection[str]) -> tuple[str, ...]:
    return tuple(use for keyword, uses in USES.items() if keyword in settings for use in uses)


def use_values(request: Request) -> dict[str, Any]:
    """The value of each keyword in `USES`."""
    return {
        "cache_mb": request.cache_mb,
        "raw_labels": request.use is Use.RAW_LABELS,
        "reload": request.use is Use.RELOAD,
    }


def setting_values(task: Task, request: Request, copies: InputCopies) -> dict[str, Any]:
    """The value of every keyword that a target may take for this task."""
    return {
        "type": task.formulation.key,
        **task.formulation.settings,
        "lambda": 1 / (task.C * len(task.y)),
        "multiclass": task.multiclass,
        "kernel": task.kernel.name,
        "gamma": task.kernel.gamma,
        "degree": int(task.kernel.degree),
        "coef0": task.kernel.coef0,
        "kernel_fn": kernel_function(task.kernel),
        "sample_weight": copies.lend(task.sample_weight),
        "class_weight": task.weight_by_label,
        "n_classes": len(task.classes),
        "sparse": not isinstance(task.X, np.ndarray),
        "precomputed": task.kernel.name == "precomputed",
        **use_values(request),
        "tol": request.tol,
        "seed": request.seed,
    }
