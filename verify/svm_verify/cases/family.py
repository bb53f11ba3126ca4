"""Make the cases of one type of SVM: its own, and those that it borrows from the C-SVC.

Kernels, weights, sparse rows, refits and batches go wrong in the same ways under every type, so
those cases are written once. A borrowed case keeps its name, tags, rows and kernel.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from svm_verify.cases import c_svc, c_svc_stress, needs
from svm_verify.cases.c_svc import LINEAR, RBF
from svm_verify.cases.c_svc_machinery import shrinking
from svm_verify.cases.case import Case, Draw, Need, case, qualified
from svm_verify.cases.shapes import Shape, fixed
from svm_verify.formulations.catalogue import type_named
from svm_verify.optimum.api import Solution


def in_both_kernels(*names: str) -> list[str]:
    return [f"{kernel}-{name}" for name in names for kernel in ("linear", "rbf")]


# fmt: off
SMALL = [
    *in_both_kernels("uneven-scales", "constant-column", "conflicting-duplicates", "repeated-rows"),
    "rbf-wide", "rbf-broad", "poly-quadratic", "poly-cubic", "poly-homogeneous", "sigmoid-plain",
    "precomputed-overlapping", "callable-overlapping",
]
FEATURES = [
    *in_both_kernels("sample-weights", "sparse", "unsorted-sparse", "empty-sparse", "refit"),
    *in_both_kernels("two-models", "batch-4097", "far-probes", "one-feature"),
    "sigmoid-shifted", "rbf-gamma-scale", "rbf-gamma-auto", "rbf-repeats", "rbf-features-257",
    "poly-degree-1", "poly-degree-5", "poly-sparse", "sigmoid-sparse", "rbf-sparse-scale",
    "rbf-integer", "rbf-float32", "rbf-column-major", "rbf-strided", "rbf-read-only", "rbf-csc",
    "rbf-dataframe", "rbf-overwritten", "rbf-set-params", "rbf-clone", "rbf-refit-scale",
    "linear-overlapping-reloaded", "rbf-overlapping-reloaded", "poly-degree-4-reloaded",
]
LARGE = [
    *in_both_kernels("rows-33"), "rbf-vectors-33", "rbf-rows-129", "linear-sonar", "rbf-sonar",
    "rbf-vectors-257", "rbf-breast-cancer",
]
STRESS = [
    "zero-weights", "zero-weights-precomputed", "rbf-far-apart",
    *(f"rbf-offset-2^{power}" for power in (6, 13, 20, 27)),
]
# fmt: on
ORIGINALS = {own.name: own for own in (*c_svc.CORE, *c_svc_stress.STRESS)}
# A C-SVC is given a large C to leave it inactive. Under other types that only slows the solver.
LARGEST_C = 3.0


@dataclass(frozen=True)
class Family:
    """A type of SVM, the `settings` of its usual case, and how it makes use of two-class data.

    Every case that is drawn to meet a need must also meet `always`.
    """

    type: str
    settings: dict[str, Any]
    data: Callable[[Shape], Shape] = lambda shape: shape
    always: Need = needs.any_optimum

    def case(
        self, name: str, exposes: str, shape: Shape, need: Need | None, *tags: str, **settings: Any
    ) -> Case:
        def both_needs(optimum: Solution) -> bool:
            return need is not None and need(optimum) and self.always(optimum)

        settings = {"type": self.type, **self.settings, **settings}
        return case(name, exposes, shape, need and both_needs, *tags, **settings)

    def both(
        self, name: str, exposes: str, shape: Shape, need: Need | None, *tags: str, **settings: Any
    ) -> list[Case]:
        """For each of the two kernels that an implementation may have alone."""
        return [
            self.case(
                f"{kernel['kernel']}-{name}", exposes, shape, need, *tags, **kernel | settings
            )
            for kernel in (LINEAR, RBF)
        ]

    def shrinking(self, shape: Shape, number: int, **settings: Any) -> list[Case]:
        """The draw of that number, on which LIBSVM's shrinking guesses wrong."""
        cases = shrinking("shrinking", fixed(self.data(shape), number), self.case, **settings)
        return [replace(own, ladder=qualified("size", self.type)) for own in cases]

    def borrowed(self, names: Sequence[str], **settings: Any) -> list[Case]:
        """The C-SVC's cases of these names, as this type."""
        return [self._borrowed(ORIGINALS[name], settings) for name in names]

    def _borrowed(self, original: Case, settings: dict[str, Any]) -> Case:
        assert isinstance(original.draw, Draw)
        kept = dict(original.draw.settings)
        C = min(kept.pop("C"), LARGEST_C)
        kept |= {"C": C} if "C" in type_named(self.type).settings else {}
        shape, need = self.data(original.draw.shape), _like(original)
        own = self.case(original.name, original.exposes, shape, need, **kept | settings)
        ladder = original.ladder and qualified(original.ladder, self.type)
        return replace(own, tags=original.tags, ladder=ladder)


def _like(original: Case) -> Need | None:
    """What the need of a C-SVC's case comes to under any type."""
    if original.needs is None or "large" in original.tags:
        return None
    if original.needs is needs.a_definite_kernel:
        return lambda optimum: needs.a_definite_kernel(optimum) and needs.fixed_levels(optimum)
    return needs.every_kind_of_row if "weights" in original.tags else needs.fixed_levels
