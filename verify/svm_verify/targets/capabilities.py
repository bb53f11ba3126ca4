"""What a target can be asked to do, and how a class is called."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec

from svm_verify.core.errors import InputError
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import DEFAULT_TYPE

# In place of a type of SVM: every type that the target offers.
ALL_TYPES = "all"
# In `Driving.skipped`, stands for the kernel that a class uses when it is given none.
DEFAULT_KERNEL = "default"


class Driving(msgspec.Struct, frozen=True):
    """How a class is called, in words for the report."""

    # Each parameter that is set, and what it gets.
    parameters: dict[str, str]
    labels: str
    # Each kernel that can be asked for, and whose code computes it.
    kernels: dict[str, str]
    # Each other parameter, and the value that it keeps.
    never_set: dict[str, str]
    not_judged: tuple[str, ...]
    # Each kernel that it offers and we cannot ask for, and why not.
    skipped: dict[str, str]
    # Instructions and code for auditing it through a function instead.
    wrapper: str
    # The only coef0 of each kernel whose coef0 cannot be set.
    coef0: dict[str, float] = {}


class Capabilities(msgspec.Struct, frozen=True, kw_only=True):
    """The tasks that a target takes.

    An `exporter` loads a model and only predicts; with `calibrator`, some models have Platt's
    sigmoids too. A target without `sparse` gets dense rows, and one without `class_weight` gets
    class weights as sample weights. `notes` go into the report.
    `words` are those of "scale", "auto" and "balanced" that it can be given in place of numbers.
    `uses` are the ways of using a model that it claims, as in `Use`.
    `types` are the types of SVM that it offers, its usual one first. A library that has another
    target for each gives their capabilities in `by_type`.
    `fixed` has each choice that it cannot be given, such as `loss`, and its value if known.
    A target that `takes_lambda` gets 1/(C·rows) for it, and may mean λ‖w‖² or λ‖w‖²/2.
    """

    types: tuple[str, ...] = (DEFAULT_TYPE,)
    kernels: tuple[str, ...]
    soft_margin: bool = True
    hard_margin: bool = False
    multiclass: bool = False
    sample_weight: bool = False
    class_weight: bool = False
    sparse: bool = False
    exporter: bool = False
    calibrator: bool = False
    version: str = ""
    notes: tuple[str, ...] = ()
    fixed: dict[str, Any] = {}
    takes_lambda: bool = False
    words: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    driving: Driving | None = None
    by_type: dict[str, "Capabilities"] = {}

    def of(self, svm_type: str) -> "Capabilities":
        """What it can do with tasks of that type."""
        return self.by_type.get(svm_type, self)

    def unsupported(self, task: Task) -> str | None:
        """Why the target cannot be given this task, if it cannot."""
        if task.formulation.key not in self.types:
            return f"the target does not offer the type {task.formulation.key}"
        if self.driving and task.kernel.name in self.driving.skipped:
            return self.driving.skipped[task.kernel.name]
        coef0 = self.driving.coef0.get(task.kernel.name) if self.driving else None
        if coef0 not in (None, task.kernel.coef0):
            return f"its {task.kernel.name} kernel has coef0 {coef0:g} built in"
        if task.kernel.name not in self.kernels:
            return f"the target declares no kernel but {', '.join(sorted(self.kernels))}"
        if len(task.classes) > 2 and not self.multiclass:
            return "the target takes two classes only"
        for name, asked in task.formulation.settings.items():
            if self.fixed.get(name) not in (None, asked):
                return f"the target's {name} is always {self.fixed[name]}"
        return None if self.exporter else self._unsupported_bounds(task)

    def _unsupported_bounds(self, task: Task) -> str | None:
        if math.isinf(task.C) and not self.hard_margin:
            return "the target does not declare a hard margin (C = inf)"
        if "C" in task.formulation.settings and math.isfinite(task.C) and not self.soft_margin:
            return "the target takes no C, so it gets hard margins only"
        if task.sample_weight is not None and not self.sample_weight:
            return "the target takes no sample weights"
        if task.class_weight is not None and not (self.class_weight or self.sample_weight):
            return "the target takes no class weights"
        weights_one_class = task.multiclass == "ovr" and len(task.classes) > 2
        if task.class_weight is not None and weights_one_class and not self.class_weight:
            return "the target takes no class weights, and sample weights would reach the rest too"
        return None


def lacking(name: str, wanted: str, offered: Iterable[str]) -> InputError:
    """The error for a type of SVM that a target does not have."""
    return InputError(f"{name} does not offer the type {wanted}; it has {', '.join(offered)}")
