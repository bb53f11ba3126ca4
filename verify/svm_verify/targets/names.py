"""A trainer function's own names for settings and kernels, which must not go unnoticed."""

from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Any

from svm_verify.core.errors import InputError
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.targets import keywords
from svm_verify.targets.handwritten.kernel_names import kernel_named, words_in
from svm_verify.targets.handwritten.signature import SYNONYMS
from svm_verify.targets.running import is_refusal

# Beside the synonyms, names that are likely enough to be refused, though not to be given a value.
OTHER_NAMES = {
    "gamma": SYNONYMS["sigma"],
    "degree": ("deg",),
    "sample_weight": ("weight", "instance_weight", "row_weight", "case_weight"),
    "n_classes": ("num_classes", "nr_class", "class_count"),
    "sparse": ("is_sparse",),
    "type": ("svm_type",),
}


def refuse_other_names(defaults: Mapping[str, Any]) -> None:
    """Refuse a function that calls a setting by another name, such as `cost` or `sampleWeights`.

    We would leave that at its default, so another problem would be solved, or a part not judged.
    """
    for setting in sorted(keywords.SETTINGS - defaults.keys()):
        others = {*map(_stem, (setting, *SYNONYMS.get(setting, ()), *OTHER_NAMES.get(setting, ())))}
        if found := [name for name in defaults if _stem(name) in others]:
            raise InputError(
                f"the target takes {found[0]!r}: give it {setting!r} in its place, or another "
                "name if it means something else"
            )
    if callable(kernel := defaults.get("kernel")) and kernel is not Parameter.empty:
        raise InputError("the target's `kernel` is a function, not a name: call it `kernel_fn`")


def _stem(name: str) -> str:
    return name.lower().replace("_", "").rstrip("es")


def kernel_words(
    train: Callable[..., Any],
    defaults: Mapping[str, Any],
    declared: Collection[str],
    error_for: Callable[[str, str], BaseException | None],
) -> dict[str, str]:
    """The function's word for each kernel that its code names, such as "gaussian" for RBF.

    It is refused if it offers a kernel and lacks a keyword for that, which would go unjudged.
    A word in its code may be a mere title, or name a kernel that it declines, so `error_for`
    tries a kernel under a word.
    """
    # A wrapper need not offer all that its class does.
    classes = [own for own in getattr(train, "__globals__", {}).values() if isinstance(own, type)]
    words = [*filter(str.isidentifier, words_in(train, classes)), str(defaults.get("kernel"))]
    spelt = {kernel: word for word in words if (kernel := kernel_named(word))}
    offered = {*spelt, *["poly"] * ("degree" in declared), *["rbf"] * ("coef0" in declared)}
    for kernel, needed in KERNEL_PARAMETERS.items():
        if kernel in offered and (missing := [name for name in needed if name not in declared]):
            if (error := error_for(kernel, spelt.get(kernel, kernel))) and is_refusal(
                error, kernel
            ):
                continue
            raise InputError(
                f"the target offers the {kernel} kernel but takes no {' or '.join(missing)}: add "
                "that. To leave the kernel out, raise NotImplementedError for it"
            )
    return {
        kernel: word
        for kernel, word in spelt.items()
        if kernel not in words and (error_for(kernel, word) is None or error_for(kernel, kernel))
    }
