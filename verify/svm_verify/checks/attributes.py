"""Hold a drop-in's attributes to its fit: programs read them, though predicting may not."""

from collections.abc import Iterator

import numpy as np

from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, blame, within
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Task

UNFILLED = Cause(Mistake.ATTRIBUTES, "an attribute is not filled in as scikit-learn fills it")


def judge_attributes(task: Task, evidence: Evidence) -> list[Finding]:
    """Each attribute that the object has must be right. One that it lacks is not demanded."""
    if not evidence.attributes:
        return []
    faults = list(_faults(task, evidence))
    message = "; ".join(faults) or "its attributes describe its fit"
    return blame([within("model.attributes", len(faults), 0, message)], UNFILLED)


def _faults(task: Task, evidence: Evidence) -> Iterator[str]:
    shown, support = evidence.attributes, evidence.support
    yield from (f"{name} is None after the fit" for name in shown if shown[name] is None)
    due = {"n_features_in_": np.array(task.X.shape[1])}
    if task.has_labels:
        due["classes_"] = np.arange(len(task.classes))
        if support is not None and task.weight.all():
            owners = task.y.take(support, mode="clip")
            due["n_support_"] = np.bincount(owners, minlength=len(task.classes))
    for name, value in due.items():
        if shown.get(name) is not None and not np.array_equal(shown[name], value):
            if name == "classes_":
                yield "classes_ is not the sorted labels"
            else:
                yield f"{name} is {shown[name]}, not {value}"
