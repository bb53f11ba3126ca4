"""A case of the battery, and how it is drawn so that its mistake must show."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from svm_verify.cases.needs import any_optimum
from svm_verify.cases.shapes import Shape
from svm_verify.checks.envelope import envelope_of
from svm_verify.core.arrays import Rows
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.errors import InputError
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import DEFAULT_TYPE, type_named
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import Solution, solve_task
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar
from svm_verify.tolerances.envelopes import ROBUST_TOL, is_conclusive, tight_radius
from svm_verify.tolerances.stopping import DEFAULT_TOL

# Draws that meet a case's need, among which to look for one with a tight bound.
CANDIDATES = 60

BY_OBJECTIVE = ("large", "stress", "approximate")

Need = Callable[[Solution], bool]


@dataclass(frozen=True, eq=False)
class Case:
    """A problem, and the mistakes that it `exposes`.

    `draw` is repeated until the optimum has what the case `needs`; without a need, the first draw
    stands. Some tags also say how the target is asked: sparse, unsorted, refit, interleaved,
    repeats, batch, far, gamma-scale, gamma-auto and balanced. Cases that share a `ladder` grow
    harder in turn. Its own `probes` go before the chosen ones.
    """

    name: str
    exposes: str
    draw: Callable[[Generator], Task]
    tags: frozenset[str]
    needs: Need | None = None
    ladder: str | None = None
    probes: Rows | None = None
    # The type of SVM that its task is of.
    type: str = DEFAULT_TYPE

    @classmethod
    def of(cls, task: Task, name: str, exposes: str, tags: Iterable[str]) -> Self:
        """A case that always draws this very task."""
        return cls(name, exposes, lambda rng: task, frozenset(tags), type=task.formulation.key)

    def __repr__(self) -> str:
        return f"Case({self.name!r})"

    @property
    def summary(self) -> dict[str, Any]:
        return {"name": self.name, "exposes": self.exposes, "tags": sorted(self.tags)}

    def under(self, choices: Mapping[str, Any]) -> Self:
        """The case with these choices, such as a loss, wherever it makes none of its own."""
        known = {*type_named(self.type).choices, *({"multiclass"} & self.tags)}
        given = {n: v for n, v in choices.items() if n in known and v is not None}
        if not (given and isinstance(self.draw, Draw)):
            return self
        settings, needs = given | self.draw.settings, self.needs
        if given.get("multiclass", "ovo") != "ovo" and "multiclass" not in self.draw.settings:
            # What a vote of pairs needs, such as a tie, may never come about in another scheme.
            settings, needs = against_the_rest(settings), needs and any_optimum
        return replace(self, draw=replace(self.draw, settings=settings), needs=needs)

    def differs_from(self, choices: Mapping[str, Any]) -> bool:
        """Whether it makes one of these choices otherwise."""
        own = self.draw.settings if isinstance(self.draw, Draw) else {}
        return any(own.get(name, value) != value for name, value in choices.items())

    def generator(self, seed: int) -> Generator:
        """Its own stream, so that a case is the same alone as in the battery."""
        return np.random.default_rng([seed, zlib.crc32(self.name.encode())])

    def bar(self, bar: Bar) -> Bar:
        """The bar for this case.

        Stress asks where accuracy ends, so it makes no allowance for a float32 cache. A linear type
        is held to the envelope on the cases that were drawn to make that tight.
        """
        bar = replace(bar, to_envelope=bool(self.tags) and self.tags.isdisjoint(BY_OBJECTIVE))
        return replace(bar, u=FLOAT64_UNIT) if "stress" in self.tags and not bar.single else bar


@dataclass(frozen=True, eq=False)
class Draw:
    """Draws a task with these keywords of `make_task`, on the data of `shape`."""

    shape: Shape
    settings: dict[str, Any]

    def __call__(self, rng: Generator) -> Task:
        X, y, weight = self.shape(rng)
        return make_task(X, y, sample_weight=weight, **self.settings)


def case(
    name: str, exposes: str, shape: Shape, needs: Need | None, *tags: str, **settings: Any
) -> Case:
    """A case on the data of `shape`, with the keywords of `make_task`. Its kernel is a tag too.

    The name of any type but the default goes before the case's, as in "nu-svr/rbf-sparse".
    """
    draw = Draw(shape, settings)
    kernel = "callable" if callable(settings["kernel"]) else settings["kernel"]
    own = settings.get("type", DEFAULT_TYPE)
    return Case(
        qualified(name, own), exposes, draw, frozenset([kernel, *map(str, tags)]), needs, type=own
    )


def against_the_rest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A pair's settings, for one class against the rest. Its share is less, and so is its nu."""
    return {name: value / 2 if name == "nu" else value for name, value in settings.items()}


def qualified(name: str, type: str) -> str:
    """The name of a case or a ladder, made unique among those of all types."""
    return name if type == DEFAULT_TYPE else f"{type}/{name}"


def draw_task(case: Case, seed: int, tol: float) -> tuple[Task, Solution]:
    """The first draw that meets the need and has a tight bound, or else the tightest."""
    rng, bar = case.generator(seed), Bar(max(tol, DEFAULT_TOL))
    stable_at = Bar(max(tol, ROBUST_TOL)) if "small" in case.tags else bar
    candidates: list[tuple[float, Task, Solution]] = []
    while len(candidates) < CANDIDATES:
        task = case.draw(rng)
        try:
            optimum = solve_task(task)
        except InputError:
            if case.needs is None:
                raise
            continue  # This draw has no optimum, as when its weights leave nu infeasible.
        if case.needs is None:
            return task, optimum
        if case.needs(optimum):
            in_units = task.formulation.tolerance
            looseness = max(
                _looseness(best, in_units(bar, part, best), in_units(stable_at, part, best))
                for part, best in zip(task.parts, optimum.certificates, strict=True)
            )
            if looseness <= 1:
                return task, optimum
            candidates.append((looseness, task, optimum))
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _looseness(optimum: Certificate, bar: Bar, stable_at: Bar) -> float:
    """The typical bound on a score, as a multiple of a tight one."""
    if not is_conclusive(bar, optimum.S, measure(optimum.problem, optimum.fit, single=True).S):
        return np.inf
    envelope = envelope_of(optimum, stable_at)
    looseness = np.median(envelope.radius(optimum.problem.X)) / tight_radius(stable_at, optimum.S)
    return float(looseness if envelope.stable else 1 + looseness)
