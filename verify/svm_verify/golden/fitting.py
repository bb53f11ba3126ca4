"""Find the SVMs in a user's estimator and the data that reached each, fitting a copy if asked.

This is the only file of `check_golden` that reads estimators or calls `certify`.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from svm_verify.adapters.settings import kernel_of, stated_by
from svm_verify.certifying.calibrated import Calibrated
from svm_verify.certifying.other_data import OtherData
from svm_verify.certifying.parts import WEIGHT, Damaged, FittedPart, way_to_the_svm, weight_keyword
from svm_verify.certifying.training import Training
from svm_verify.certifying.unwrapping import Seen, Unwrapped, is_a, transformed, unwrap
from svm_verify.certifying.verdict import Certified
from svm_verify.certifying.whole import certify_tree
from svm_verify.certifying.wrappers import Tree, take_apart
from svm_verify.core.arrays import as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated
from svm_verify.core.findings import Result
from svm_verify.core.formulation import Learns
from svm_verify.kernels.kernel import Kernel
from svm_verify.targets.inputs import seeded
from svm_verify.tolerances.bar import Bar

CALIBRATION = "calibration"


@dataclass(frozen=True, eq=False)
class InnerSvm:
    """One fitted SVM. `name` tells it from the others in its estimator, and is "" if it is alone.

    It was fitted on `rows`, `y` and `sample_weight`. `served` is what it gets when the estimator
    predicts X, which after randomized PCA, NMF, TargetEncoder or a resampler is not `rows`.
    `settings` are those that shape its problem: a solver's tolerance or cache is not among them.
    """

    name: str
    svm: Any
    rows: Any
    y: Any
    sample_weight: Any
    served: Any
    kernel: Kernel
    settings: dict[str, float | str]
    regresses: bool
    classifies: bool

    @property
    def names_its_penalty(self) -> bool:
        return bool({"C", "nu"} & self.settings.keys())


@dataclass(frozen=True, eq=False)
class Fitted:
    """The object that users call, the X that it was fitted on, and the SVMs inside it."""

    outer: Any
    X: Any
    svms: list[InnerSvm]
    tree: Tree

    @property
    def regresses(self) -> bool:
        """A classifier may be made of regressors."""
        return self.svms[0].regresses and not hasattr(self.outer, "classes_")

    @property
    def is_isotonic(self) -> bool:
        return any("isotonic" in str(svm.settings.get(CALIBRATION)) for svm in self.svms)


class Tap(BaseEstimator):
    """A Pipeline step that keeps a copy of what passes through it in fitting.

    Unlike a patched `fit`, it survives a search's cloning.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.rows_, self.y_ = deepcopy(X), deepcopy(y)
        return self

    def transform(self, X: Any) -> Any:
        return X


def fit_a_copy(estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    """Fit a clone of the estimator. It gets copies of the data, since a step may work in place."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"check_golden takes an estimator such as SVC(C=1), not {estimator!r:.60}. "
            "For a class or a training function, use `svm-verify golden record`"
        )
    outer = clone(estimator, safe=False)
    _make_repeatable(outer)
    fit_params = _addressed(outer, fit_params)
    with seeded(0):
        outer.fit(deepcopy(X), deepcopy(y), **deepcopy(fit_params))
    return _taken_apart(outer, X, y, fit_params)


def as_it_is(estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    """Take an estimator that is already fitted, on the data that the user says it saw."""
    fit_params = _addressed(estimator, fit_params)
    known = {WEIGHT, "groups", weight_keyword(estimator)}
    if stray := [name for name in fit_params if name not in known and "__" not in name]:
        raise InputError(f"check_golden has no keyword {stray[0]!r}, and refit=False calls no fit")
    return _taken_apart(estimator, X, y, fit_params)


def certified(fitted: Fitted, bar: Bar) -> tuple[Result, list[Certified | None]]:
    """The verdict on the whole estimator, and what was measured of each of its SVMs."""
    # A C that had to be inferred could change unseen, so an SVM that names none has a hard margin.
    settings = {"C": None if all(inner.names_its_penalty for inner in fitted.svms) else inf}
    result, each = certify_tree(fitted.tree, Training(None, None, bar, settings=settings))
    return result, [own if isinstance(own, Certified) else None for own in each]


def _taken_apart(outer: Any, X: Any, y: Any, fit_params: Mapping[str, Any]) -> Fitted:
    seen = Seen(X, y, fit_params.get(weight_keyword(outer)), fit_params.get("groups"))
    try:
        tree = served = take_apart(FittedPart("", outer, seen))
        if _has_taps(tree):
            tree = take_apart(FittedPart("", outer, replace(seen, through=_tapped)))
    except (OtherData, Damaged) as reason:
        raise AssertionError(f"the estimator cannot be held to this data: {reason}") from None
    methods = ", ".join(sorted({*_calibrations(tree)}))
    around = {CALIBRATION: methods} if methods else {}
    svms = [_inner_svm(*both, around) for both in zip(tree.svms(), served.svms(), strict=True)]
    return Fitted(outer, X, svms, tree)


def _calibrations(tree: Tree) -> Iterator[str]:
    if isinstance(tree.wrapper, Calibrated):
        yield tree.wrapper.fitted.method
    for branch in tree.branches:
        yield from _calibrations(branch)


def _inner_svm(part: FittedPart, served: FittedPart, around: dict[str, str]) -> InnerSvm:
    svm, seen = part.estimator, part.seen
    kernel, own = kernel_of(svm, as_rows(seen.X), {}), stated_by(svm)
    learns = own.types[0].learns
    data = seen.X, seen.y, seen.weight, served.seen.X
    kinds = learns is Learns.NUMBERS, learns is Learns.CLASSES
    return InnerSvm(part.name, svm, *data, kernel, _by_name(kernel, own) | around, *kinds)


def _tap_of(steps: Unwrapped) -> Tap | None:
    last = steps.transformers[-1] if steps.transformers else None
    return last if isinstance(last, Tap) else None


def _has_taps(tree: Tree) -> bool:
    return bool(_tap_of(unwrap(tree.part.estimator))) or any(map(_has_taps, tree.branches))


def _tapped(steps: Unwrapped, seen: Seen) -> Seen:
    """The data behind the steps, as their `Tap` kept it."""
    tap = _tap_of(steps)
    return replace(seen, X=tap.rows_, y=tap.y_) if tap else transformed(steps, seen)


def _by_name(kernel: Kernel, own: Stated) -> dict[str, float | str]:
    named = {"kernel": kernel.name, **kernel.parameters, **own.types[0].settings}
    named["class_weight"] = own.class_weight
    if isinstance(own.class_weight, Mapping):
        del named["class_weight"]
        named |= {f"the weight of class {c}": w for c, w in own.class_weight.items() if w != 1}
    return {
        name: str(value) if isinstance(value, str) or np.isinf(value) else float(value)
        for name, value in named.items()
        if value is not None
    }


def _make_repeatable(estimator: Any) -> None:
    """Put a `Tap` before each Pipeline's last step, and seed each calibrator's splitter."""
    for part in way_to_the_svm(estimator):
        if isinstance(part, Pipeline) and len(part.steps) > 1:
            part.steps = [*part.steps[:-1], ("svm-verify-tap", Tap()), part.steps[-1]]
        splitter = part.cv if is_a(part, "CalibratedClassifierCV") else None
        if splitter is not None and not isinstance(getattr(splitter, "random_state", 0), Integral):
            splitter.random_state = 0


def _addressed(estimator: Any, fit_params: Mapping[str, Any]) -> dict[str, Any]:
    """Address a plain `sample_weight` to the SVM, since a Pipeline wants the name of the step."""
    given, keyword = (
        {k: v for k, v in fit_params.items() if v is not None},
        weight_keyword(estimator),
    )
    if WEIGHT in given and keyword.endswith(f"__{WEIGHT}"):
        if keyword in given:
            raise InputError(f"give the SVM's weights once: as {WEIGHT} or as {keyword}")
        given[keyword] = given.pop(WEIGHT)
    return given
