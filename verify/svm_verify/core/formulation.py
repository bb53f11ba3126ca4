"""What every type of SVM must provide. `svm_verify.formulations` has a file for each."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.certificate import Certificate, judge_coefficients
from svm_verify.core.columns import Column, Part
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, within
from svm_verify.core.mistakes import Cause
from svm_verify.core.problem import Problem
from svm_verify.core.schemes import Multiclass
from svm_verify.tolerances.bar import FLOAT32_UNIT, Bar
from svm_verify.tolerances.stored import balance_limit, stray_bias_limit

RANGES = {
    "C": ("positive (inf for a hard margin)", lambda C: C > 0),
    "nu": ("above 0 and at most 1", lambda nu: 0 < nu <= 1),
    "epsilon": ("finite and not negative", lambda epsilon: 0 <= epsilon < math.inf),
}


class Learns(Enum):
    """What y holds."""

    CLASSES = "classes"
    NUMBERS = "numbers"
    NOTHING = "nothing"


@dataclass(frozen=True, eq=False)
class ColumnDual:
    """One column as a claimed solution of its QP, and the bar that it is held to."""

    certificate: Certificate
    bar: Bar

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings of rule 1.

        That rule forgives a solver's residue in Σβ, but a file's sum is also held to its digits.
        """
        findings = judge_coefficients(self.certificate, self.bar)
        if self.bar.coef_u is None or not self.imbalance.failed:
            return findings
        return [self.imbalance if f.check == self.imbalance.check else f for f in findings]

    @cached_property
    def imbalance(self) -> Finding:
        """Whether Σβ is what it must be, to within the rounding of stored coefficients."""
        beta, sums = self.certificate.fit.beta, self.certificate.problem.sums
        own = float(beta.sum())
        due, limit = sums[0] if sums else own, balance_limit(self.bar.coef_u or FLOAT32_UNIT, beta)
        message = f"sum(alpha * y) is {own:.2g}; the dual requires {due:g}"
        return within("dual.equality", abs(own - due), limit, message)

    @property
    def has_a_stray_bias(self) -> bool:
        """Whether the bias is wrong in a way that a solver's inaccuracy does not explain.

        That crosses the ends of the bias interval, but the solver still takes a bias between them.
        """
        low, high = sorted(self.certificate.bias_range(self.certificate.residue))
        allowed = stray_bias_limit(self.bar, self.certificate.fit.bias)
        return not low - allowed <= self.certificate.fit.bias <= high + allowed

    @property
    def held_back(self) -> NDArray[np.bool_]:
        """Which coefficients would grow but for their bound, and so show its value."""
        certificate = self.certificate
        pull = np.sign(certificate.fit.beta) * certificate.e
        return np.asarray(pull > self.bar.level(certificate.S))


class Shown(NamedTuple):
    """A setting as far as a model shows it: `exact`, or only from one side."""

    words: str
    facts: dict[str, Any]
    exact: bool

    @classmethod
    def of(cls, name: str, relation: str, value: float) -> Self:
        return cls(f"{name} {relation} {value:.6g}", {name: value}, relation == "=")


@dataclass(frozen=True, eq=False)
class Posed:
    """A model's columns as QPs, under the settings that were stated or that suit it best."""

    duals: list[ColumnDual]
    shown: dict[str, Shown] = field(default_factory=dict)
    # What the type requires beyond each QP's certificate.
    extra_checks: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why a KKT violation proves nothing here, if it does not.
    doubt: Cause | None = None


@dataclass(frozen=True)
class Formulation(ABC):
    """A type of SVM. Its fields are its settings, and None means: infer it from the model.

    A setting is inferred at the value that suits the model best, so a right model never fails for
    it. It is also one number that many rows must agree on, so a wrong model gains little.
    """

    name: ClassVar[str]
    learns: ClassVar[Learns]
    # What training takes for a setting that is left out, as scikit-learn does.
    defaults: ClassVar[dict[str, Any]]
    # The kernel of a type that has no choice of one, and its usual way with more than two classes.
    only_kernel: ClassVar[str | None] = None
    multiclass: ClassVar[Multiclass] = "ovo"
    # Whether its solvers show only w, and stop by rules that bound nothing about their answer.
    judged_by_objective: ClassVar[bool] = False
    # Whether each row's own label and weight make all of its problem: see `Problem.split`.
    poses_row_by_row: ClassVar[bool] = False
    # The names of its plain loss and of that loss's square, if it has the choice.
    losses: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, (wording, holds) in RANGES.items():
            value = self.settings.get(name)
            if value is not None and not (isinstance(value, Real) and holds(value)):
                raise InputError(f"{name} must be {wording}, not {value!r}")

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        """Its name as users type it, and as files and the protocol spell it."""
        return self.name.lower()

    @property
    def settings(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @property
    def choices(self) -> list[str]:
        """The settings that choose a variant of the type, such as `loss`, and are no amounts."""
        return [name for name in self.settings if name not in RANGES]

    @property
    def inferred(self) -> list[str]:
        """The names of the settings that are not stated."""
        return [name for name, value in self.settings.items() if value is None]

    @property
    def shares(self) -> list[str]:
        """The settings that are a share of the rows. One fixes Σ|β|, so β cannot start at 0."""
        return [name for name in self.settings if name == "nu"]

    def stating(self, **given: Any) -> Self:
        """The same type, with each setting that is given in place of its own."""
        given = {name: value for name, value in given.items() if value is not None}
        if stray := [name for name in given if name not in self.settings]:
            own = ", ".join(self.settings)
            raise InputError(f"a model of type {self} has no {stray[0]}; its settings are {own}")
        return replace(self, **given)

    def with_defaults(self) -> Self:
        return replace(self, **{name: self.defaults[name] for name in self.inferred})

    def with_default_choices(self) -> Self:
        """The same, for the `choices` alone."""
        return replace(self, **{n: self.defaults[n] for n in self.inferred if n in self.choices})

    @abstractmethod
    def problem(self, part: Part) -> Problem:
        """The QP to solve for one column. Every setting must be stated."""

    @abstractmethod
    def pose(self, columns: Sequence[Column], bar: Bar) -> Posed:
        """Read a model's coefficients as solutions of QPs, inferring what is not stated."""

    def tolerance(self, bar: Bar, part: Part, optimum: Certificate) -> Bar:
        """The user's bar in this type's units, for a fit that is about the size of `optimum`."""
        return bar
