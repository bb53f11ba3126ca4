"""What a target says that it can do."""

import math

import msgspec

from svm_verify.core.task import Task


class Capabilities(msgspec.Struct, frozen=True, kw_only=True):
    """`notes` say what was assumed about the target. An exporter loads a model and only predicts.

    A target without `sparse` gets dense rows, and one without `class_weight` gets class weights
    as sample weights.
    """

    kernels: tuple[str, ...]
    soft_margin: bool = True
    hard_margin: bool = False
    multiclass: bool = False
    sample_weight: bool = False
    class_weight: bool = False
    sparse: bool = False
    exporter: bool = False
    version: str = ""
    notes: tuple[str, ...] = ()

    def unsupported(self, task: Task) -> str | None:
        """Why the target cannot be given this task, if it cannot."""
        if task.kernel.name not in self.kernels:
            return f"the target does not declare the {task.kernel.name} kernel"
        if len(task.classes) > 2 and not self.multiclass:
            return "the target takes two classes only"
        return None if self.exporter else self._unsupported_bounds(task)

    def _unsupported_bounds(self, task: Task) -> str | None:
        if math.isinf(task.C) and not self.hard_margin:
            return "the target does not declare a hard margin (C = inf)"
        if math.isfinite(task.C) and not self.soft_margin:
            return "the target takes no C, so it gets hard margins only"
        if task.sample_weight is not None and not self.sample_weight:
            return "the target takes no sample weights"
        if task.class_weight is not None and not (self.class_weight or self.sample_weight):
            return "the target takes no class weights"
        return None
