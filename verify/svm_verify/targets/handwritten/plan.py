"""How a class is called, once that is settled, and the account of it that the report gives."""

import math
import reprlib
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from svm_verify.core.evidence import Request
from svm_verify.core.formulation import Learns
from svm_verify.core.task import Task
from svm_verify.core.uses import Use
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import Driving
from svm_verify.targets.handwritten.signature import Blueprint
from svm_verify.targets.inputs import InputCopies, plain_labels

MEANINGS = {
    "sigma": "√(1/(2·gamma)) for exp(−‖x−z‖² / (2·sigma²))",
    "kernel_fn": "kernel",
    "cache_mb": "its own, or tiny",
    "lambda": "1/(C·rows)",
}


class KernelSource(Enum):
    """Where a kernel comes from, if the class is not asked for it by a word."""

    OURS = "ours, passed as a function"
    DEFAULT = "its own, by default"
    NO_GAMMA = "its own, when given no gamma"


@dataclass
class Plan:
    """What a class is given for each task."""

    blueprint: Blueprint
    # For each kernel that can be judged, the class's word for it, or where else it comes from.
    kernels: dict[str, str | KernelSource] = field(default_factory=dict)
    # Whether y is 0/1 and not ±1, and whether it is a column and not a vector.
    zero_one: bool = False
    column: bool = False
    # Those of "scale", "auto" and "balanced" that it knows.
    words: tuple[str, ...] = ()
    # For each kernel that it offers and we cannot ask for, why not. These rule out a pass.
    skipped: dict[str, str] = field(default_factory=dict)
    # For each kernel, the gamma and coef0 that are built into it, as in (x·z + 1)^degree.
    built_in: dict[str, dict[str, float]] = field(default_factory=dict)
    # What else the verdict does not cover.
    not_judged: list[str] = field(default_factory=list)

    @property
    def selector(self) -> str | None:
        """The setting that chooses the kernel."""
        return next((s for s in ("kernel", "kernel_fn") if s in self.blueprint.names), None)

    def classes(self, count: int) -> Any:
        return np.arange(count) if self.zero_one else plain_labels(count)

    def y(self, task: Task) -> Any:
        labels = task.labels
        return labels[:, None] if self.column else labels

    def settings(
        self, task: Task, request: Request, copies: InputCopies, choice: str | KernelSource
    ) -> dict[str, Any]:
        """The value of each setting, with the kernel asked for as `choice` says."""
        values, gamma = keywords.setting_values(task, request, copies), task.kernel.gamma
        values["sigma"] = math.sqrt(0.5 / gamma) if gamma else math.inf
        del values["kernel"]
        if request.use is not Use.CACHE:
            del values["cache_mb"]
        if choice is KernelSource.OURS:
            values["kernel"] = values["kernel_fn"]
        elif self.blueprint.is_optional("kernel_fn"):
            # Ours would take the place of the class's own kernel, which is to be judged.
            del values["kernel_fn"]
        if choice is KernelSource.NO_GAMMA:
            del values["gamma"], values["sigma"]
        if isinstance(choice, str):
            values[self.selector or "kernel"] = choice
        elif self.selector == "kernel" and "kernel_fn" in self.blueprint.names:
            values["kernel"] = task.kernel.name
        if request.gamma_word in self.words:
            values["gamma"] = request.gamma_word
        if request.balanced and "balanced" in self.words:
            values["class_weight"] = "balanced"
        return values

    def account(self, labels: str, wrapper: str = "") -> Driving:
        blueprint = self.blueprint
        given = dict(zip(blueprint.data_names, ("X", "y"), strict=False))
        for setting, name in blueprint.names.items():
            if setting != self.selector or set(self.kernels.values()) != {KernelSource.DEFAULT}:
                given[name] = MEANINGS.get(setting, setting)
        kernels = {
            kernel: choice.value if isinstance(choice, KernelSource) else f"its own, as {choice!r}"
            for kernel, choice in self.kernels.items()
        }
        for kernel, constants in self.built_in.items():
            values = " and ".join(f"{name} {value:g}" for name, value in constants.items())
            kernels[kernel] += f", with {values} built in"
        never_set = {name: shown(value) for name, value in blueprint.unset.items()}
        labels = labels if blueprint.formulation.learns is Learns.CLASSES else ""
        return Driving(
            given,
            labels,
            kernels,
            never_set,
            tuple(self.not_judged),
            self.skipped,
            wrapper,
            {kernel: own["coef0"] for kernel, own in self.built_in.items() if "coef0" in own},
        )


def shown(value: Any) -> str:
    """A value in a few characters, without the address that would change from run to run."""
    if value is None or isinstance(value, int | float | str | tuple | list | dict):
        return reprlib.repr(value)
    return str(getattr(value, "__name__", type(value).__name__))
