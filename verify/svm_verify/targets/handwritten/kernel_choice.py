"""Settle which kernels a hand-written class offers, and how to ask it for each."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from traceback import walk_tb
from typing import Any

import numpy as np

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.kernels.kernel import KERNEL_PARAMETERS, Kernel
from svm_verify.optimum.api import solve_task
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import DEFAULT_KERNEL
from svm_verify.targets.handwritten.conventions import LOPSIDED, attempt, posed_as, same_fit
from svm_verify.targets.handwritten.kernel_names import (
    OTHER_KERNELS,
    SPELLINGS,
    kernel_named,
    words_of_methods,
)
from svm_verify.targets.handwritten.plan import KernelSource, Plan, shown
from svm_verify.targets.handwritten.signature import Unsettled
from svm_verify.targets.running import is_refusal, what_happened

# Fits the class on the lopsided example, with the kernel asked for in this way, and any settings.
Run = Callable[..., Evidence | BaseException]
# The settings that show a class to have a kernel, whether or not its code names it.
IMPLIED_BY = {"rbf": {"gamma", "sigma"}, "poly": {"degree"}}
GRAM = "precomputed"
NO_KERNEL = "no_such"
MOST_WORDS = 50
HIGHEST_DEGREE = 10
# So small that a polynomial which reads it gives quite another fit.
TINY_GAMMA = 1e-3
# Under this gamma a sigmoid has one optimum on that example, and still bends at its probes.
GENTLE_GAMMA = 0.125
# A kernel function may compute in float32.
SAME_VALUES = 1e-5


def spelt_in(words: list[str], default: Any) -> dict[str, str]:
    """The class's word for each kernel that its code or its default names."""
    candidates = [*reversed(words), *([default] if isinstance(default, str) else [])]
    found = {kernel_named(word): word for word in candidates}
    return {kernel: found[kernel] for kernel in SPELLINGS if kernel in found}


def choose_by_name(plan: Plan, words: list[str], run: Run) -> None:
    """Fill in the plan of a class whose `kernel` is a word."""
    run, default = cache(run), plan.blueprint.default(plan.selector or "")
    if isinstance(default, str) and not kernel_named(default):
        raise Unsettled(f"we do not know which kernel its default, {default!r}, is")
    spelt, implied = spelt_in(words, default), _implied(plan)
    guessed = {kernel: kernel for kernel in ("linear", "rbf", *implied)}
    guessed |= {} if missing_parameters(plan, "sigmoid") else {"sigmoid": "sigmoid"}
    candidates = guessed | words_of_methods(plan.blueprint.kind) | spelt
    # A word that it does not know may fall through to another kernel, and then gives the same fit.
    rivals = [w for k, w in candidates.items() if k in {"linear", *implied, *spelt} - {GRAM}]
    others = _other_kernels(words, run)
    for kernel in filter(candidates.__contains__, SPELLINGS):
        word = candidates[kernel]
        fit = None if word == default else run(word)
        declined = isinstance(fit, BaseException) and is_refusal(fit, word)
        # The word may be in its code for another purpose, such as a call to an inner solver.
        if kernel == GRAM and fit is not None and _same_result(fit, run(NO_KERNEL)):
            continue
        own_fit = isinstance(fit, Evidence) and not any(
            same_fit(fit, run(rival)) for rival in rivals if rival != word
        )
        if own_fit or (kernel in spelt and not declined):
            _offer(plan, kernel, word, run)
        elif kernel in implied and (others or not declined):
            plan.skipped[kernel] = f"we cannot tell its word for the {kernel} kernel"
    if plan.blueprint.names.keys() >= {"kernel", "kernel_fn"}:
        plan.kernels["callable"] = KernelSource.OURS
    for word in others:
        # Such as "rbf_k": likely a standard kernel, but only its author knows.
        alike = {kernel_named(part) for part in re.split(r"[\W\d_]+", word)}
        if unrun := next((k for k in SPELLINGS if k in alike and k not in plan.kernels), None):
            plan.skipped.setdefault(unrun, f"{word!r} may be its word for the {unrun} kernel")
        else:
            plan.not_judged.append(f"its {word!r} kernel, which no case has")
    if default is None and plan.blueprint.is_optional("kernel"):
        _use_default_of_none(plan, run)


def _same_result(one: Evidence | BaseException, other: Evidence | BaseException) -> bool:
    """Whether two runs gave the same fit, or raised the same kind of error on the same line."""
    if isinstance(one, BaseException) and isinstance(other, BaseException):
        lines = [[line for _, line in walk_tb(error.__traceback__)] for error in (one, other)]
        return type(one) is type(other) and lines[0] == lines[1]
    return same_fit(one, other)


def _implied(plan: Plan) -> list[str]:
    return [kernel for kernel, signs in IMPLIED_BY.items() if signs & plan.blueprint.names.keys()]


def _other_kernels(words: list[str], run: Run) -> list[str]:
    """The words in the class's code that work as kernels, and are no standard one's name."""
    # If it rejects what it does not know, any word that it accepts is a kernel.
    is_strict = isinstance(run(NO_KERNEL), BaseException)
    likely = filter(str.isidentifier if is_strict else OTHER_KERNELS.fullmatch, words)
    unknown = [word for word in likely if not kernel_named(word)][:MOST_WORDS]
    return [word for word in unknown if isinstance(run(word), Evidence)]


def _use_default_of_none(plan: Plan, run: Run) -> None:
    """Where `kernel=None` works, it runs the cases of the kernel whose fit it gives."""
    fit = run(KernelSource.DEFAULT)
    for kernel, word in plan.kernels.items():
        if kernel != GRAM and same_fit(fit, run(word)):
            plan.kernels[kernel] = KernelSource.DEFAULT
            return
    if isinstance(fit, Evidence):
        plan.skipped[DEFAULT_KERNEL] = "we cannot tell which kernel it uses by default"


def choose_by_function(plan: Plan, run: Run, function: Any) -> None:
    """Fill in the plan of a class that is handed our kernel. `function` is its own default."""
    assert plan.selector is not None
    plan.kernels = dict.fromkeys(keywords.declared_by({"kernel_fn"}, ()).kernels, KernelSource.OURS)
    if not plan.blueprint.is_optional(plan.selector):
        return
    fit = run(KernelSource.DEFAULT)
    if isinstance(fit, BaseException) and not callable(function):
        return
    if callable(function):
        own = _identified(function)
    else:
        own = Kernel("linear") if same_fit(fit, run(KernelSource.OURS)) else None
    title = "its default kernel" + f", {shown(function)}," * callable(function)
    if isinstance(fit, BaseException):
        plan.skipped[DEFAULT_KERNEL] = f"with {title} it {what_happened(fit)}"
    elif own is None:
        plan.skipped[DEFAULT_KERNEL] = (
            f"{title} has the values of no linear, RBF or polynomial kernel. "
            "If it is meant to be one of those, it is wrong"
        )
    elif own.name == "linear":
        plan.kernels["linear"] = KernelSource.DEFAULT
    else:
        plan.not_judged.append(
            f"fits with its default kernel, whose values on sample rows are right for {own}"
        )


def choose_default(plan: Plan, run: Run) -> None:
    """Fill in the plan of a class whose kernel stays as it is: we only set its parameters."""
    names, function = plan.blueprint.names.keys(), plan.blueprint.default(plan.selector or "")
    implied = _implied(plan)
    if callable(function):
        parts = shown(function).lower()
        kernel = next((k for k in ("rbf", "linear") if any(w in parts for w in SPELLINGS[k])), None)
        if kernel is None:
            raise Unsettled(f"we cannot tell which kernel {shown(function)} is")
    else:
        kernel = implied[-1] if implied else "linear"
        if len(implied) > 1 and "coef0" not in names:
            raise Unsettled("it has a degree and a width, but no parameter that chooses a kernel")
    _offer(plan, kernel, KernelSource.DEFAULT, run)
    if callable(function):
        for other in set(implied) - {kernel}:
            plan.skipped[other] = f"we cannot tell which function is its {other} kernel"


def _offer(plan: Plan, kernel: str, choice: str | KernelSource, run: Run) -> None:
    missing = missing_parameters(plan, kernel)
    if missing and kernel == "poly" and (constants := _built_in(plan, choice, run)):
        plan.built_in[kernel], missing = constants, ""
    if missing == "coef0" and kernel == "sigmoid" and _is_plain_tanh(plan, choice, run):
        plan.built_in[kernel], missing = {"coef0": 0.0}, ""
    if missing:
        plan.skipped[kernel] = f"its {kernel} kernel has no parameter that we know as {missing}"
    else:
        plan.kernels[kernel] = choice


def _built_in(plan: Plan, choice: str | KernelSource, run: Run) -> dict[str, float]:
    """The constants of a textbook polynomial, such as (x·z + 1)^degree, if its fit shows them."""
    names = plan.blueprint.names
    if "degree" not in names:
        return {}
    task, fits = LOPSIDED.task, {degree: run(choice, degree=degree) for degree in (2, 3)}
    # Its gamma may be the RBF kernel's alone.
    has_gamma = "gamma" in names and not same_fit(fits[3], run(choice, degree=3, gamma=TINY_GAMMA))
    constants = {} if has_gamma else {"gamma": 1.0}
    gamma = constants.get("gamma", task.kernel.gamma)
    for coef0 in [task.kernel.coef0] if "coef0" in names else [0.0, 1.0]:
        if all(_is_optimum(plan, fit, Kernel("poly", gamma, d, coef0)) for d, fit in fits.items()):
            return constants | ({} if "coef0" in names else {"coef0": coef0})
    return {}


def _is_plain_tanh(plan: Plan, choice: str | KernelSource, run: Run) -> bool:
    """Whether a sigmoid kernel that takes no coef0 gives the fit of tanh(γ x·z), with none."""
    fit = run(choice, gamma=GENTLE_GAMMA)
    plain, shifted = (
        _is_optimum(plan, fit, Kernel("sigmoid", GENTLE_GAMMA, coef0=c)) for c in (0, 1)
    )
    return plain and not shifted


def _is_optimum(plan: Plan, fit: Evidence | BaseException, kernel: Kernel) -> bool:
    """Whether a fit of the lopsided example is the one that this kernel gives."""
    task = posed_as(plan.blueprint.formulation, LOPSIDED).task
    try:
        best = solve_task(replace(task, kernel=kernel)).model
    except InputError:  # Under this kernel, nu leaves no margin.
        return False
    return same_fit(fit, Evidence(scores=best.scores(LOPSIDED.probes)))


def missing_parameters(plan: Plan, kernel: str) -> str:
    """The kernel's parameters that we have no way to set."""
    names = set(plan.blueprint.names)
    if not plan.blueprint.is_optional("kernel_fn"):
        return ""
    if kernel == "rbf" and "sigma" in names:
        return ""
    return " or ".join(name for name in KERNEL_PARAMETERS.get(kernel, ()) if name not in names)


def _identified(function: Callable[..., Any]) -> Kernel | None:
    """The standard kernel that has the same values as `function`, on rows or on matrices."""
    X = np.vstack([[0, 0], [0.25, 0], LOPSIDED.task.X[1:] / 2])
    for gram in (lambda: [[function(a, b) for b in X] for a in X], lambda: function(X, X)):
        with suppress(Exception), np.errstate(all="ignore"):
            K = np.asarray(attempt(gram), dtype=float).reshape(len(X), len(X))
            for kernel in _candidates(K):
                if np.allclose(kernel.matrix(X, X), K, rtol=SAME_VALUES, atol=SAME_VALUES):
                    return kernel
    return None


def _candidates(K: Any) -> Iterator[Kernel]:
    """The kernels that agree with K on its first two rows, which are 0 and a quarter from 0."""
    yield Kernel("linear")
    if 0 < K[0, 1] < 1:
        yield Kernel("rbf", gamma=-16 * float(np.log(K[0, 1])))
    if 0 <= K[0, 0] < K[1, 1]:
        for degree in range(1, HIGHEST_DEGREE + 1):
            coef0, at_quarter = K.diagonal()[:2] ** (1 / degree)
            yield Kernel("poly", 16 * float(at_quarter - coef0), degree, float(coef0))
