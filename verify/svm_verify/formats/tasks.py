"""A task from data that was read from a file, and settings that were typed."""

import os
from contextlib import suppress
from typing import Any

from svm_verify.core.errors import InputError
from svm_verify.core.task import Task
from svm_verify.formats.data import read_weights
from svm_verify.formats.reading import Data
from svm_verify.formulations.tasks import make_task, refuse_constant_target


def task_of(data: Data, *, weights: str | os.PathLike[str] | None = None, **settings: Any) -> Task:
    """Takes the keywords of `make_task`, and a file of sample `weights`. Labels may be text."""
    if data.precomputed and settings.setdefault("kernel", "precomputed") != "precomputed":
        raise InputError(f"the data is a precomputed kernel, so it cannot be {settings['kernel']}")
    if weights is not None:
        settings["sample_weight"] = read_weights(weights)
    if isinstance(by_label := settings.get("class_weight"), dict) and data.y.dtype.kind in "if":
        with suppress(ValueError):  # make_task names the label that matches no class.
            settings["class_weight"] = {float(label): w for label, w in by_label.items()}
    return refuse_constant_target(make_task(data.X, data.y, **settings))
