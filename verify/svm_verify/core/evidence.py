"""What a target is asked, and what a target or a model shows, in this package's conventions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.formulation import Formulation
from svm_verify.core.link import Link
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.schemes import Multiclass
from svm_verify.core.task import Task
from svm_verify.core.uses import TINY_CACHE, USUAL_CACHE, Use
from svm_verify.tolerances.stopping import DEFAULT_TOL

NOT_A_CLASS = -1


@dataclass(frozen=True, eq=False)
class Request:
    """Train on `task` (an exporter loads `model` instead), then answer at `probes`.

    The first `single_rows` probes are also asked one at a time. An `earlier` task is fitted
    first on the same object, to expose state kept between fits. `tol` goes to built-in targets.
    `gamma_word`, "scale" or "auto", resolves to the task's gamma, for targets that know it.
    `balanced` says the same of that word and the class weights. A `later` task makes a second
    model before the first is asked, to expose state that they share.
    """

    task: Task
    probes: Rows
    single_rows: int = 0
    earlier: Task | None = None
    model: Model | None = None
    seed: int = 0
    tol: float = DEFAULT_TOL
    gamma_word: str | None = None
    balanced: bool = False
    later: Task | None = None
    # A way of using the model that the target claims to support.
    use: Use | None = None

    @property
    def cache_mb(self) -> float:
        return TINY_CACHE if self.use is Use.CACHE else USUAL_CACHE


@dataclass(frozen=True)
class Storage:
    """How finely a model's numbers are kept, as relative errors. None is as finely as in memory."""

    # Of the coefficients, the bias and the kernel's parameters together.
    u: float | None = None
    coef_u: float | None = None
    vector_u: float | None = None
    # How far a step before the SVM may move a row when it runs again, as a share of each feature.
    noise: float = 0.0


@dataclass(frozen=True, eq=False)
class Stated:
    """What a model says about its own training."""

    # The types that it may be, likeliest first, each with the settings that it states.
    types: tuple[Formulation, ...]
    class_weight: Mapping[Any, float] | str | None = None
    # None is the usual way of its type.
    multiclass: Multiclass | None = None
    row_count: int | None = None
    feature_count: int | None = None
    # Whether its C multiplies the mean loss, as a gradient solver's 1/alpha does, and not the sum.
    averages_loss: bool = False


@dataclass(frozen=True, eq=False)
class Evidence:
    """Whatever a target or a model showed; None is what it does not offer.

    Arrays of floats have a column for each of the scheme's columns. Labels are indices into the
    task's classes, or `NOT_A_CLASS`.
    """

    # Row s of `coef` (signed) belongs to training row `support[s]`, or to the point `vectors[s]`.
    coef: Rows | None = None
    support: Indices | None = None
    vectors: Rows | None = None
    # A row for each feature.
    w: Floats | None = None
    bias: Floats | None = None
    # At the probes in one batch, and at the first few asked one at a time.
    scores: Floats | None = None
    row_scores: Floats | None = None
    labels: Indices | None = None
    row_labels: Indices | None = None
    # A one-against-one model's scores with a column for each class: see `schemes.by_class`.
    class_scores: Floats | None = None
    # A column for each class, and the calibrator that is stored with them.
    probabilities: Floats | None = None
    log_probabilities: Floats | None = None
    link: Link | None = None
    # Two classes that were given as ±1 came back as 0/1, or the reverse.
    recoded_labels: bool = False
    single_precision: bool = False
    changed_input: bool = False
    storage: Storage = Storage()
    # Those of scikit-learn's fitted attributes that a drop-in has. `classes_` is as labels are.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # `support` and `vectors`, where they come without coefficients.
    listed_rows: Indices | None = None
    listed_vectors: Rows | None = None

    @classmethod
    def of(cls, model: Model, *, by_index: bool) -> Self:
        """A model's coefficients, tied to rows by their indices or by their vectors."""
        if isinstance(model, LinearModel):
            return cls(w=model.w, bias=model.bias)
        places: dict[str, Any] = (
            {"support": model.support} if by_index else {"vectors": model.vectors}
        )
        return cls(coef=model.coef, bias=model.bias, link=model.link, **places)

    @property
    def has_outputs(self) -> bool:
        """Whether it shows anything that is judged at probes: answers, or a w that gives scores."""
        shown = self.scores, self.labels, self.class_scores, self.probabilities, self.link, self.w
        return any(part is not None for part in shown)

    def model(self, task: Task) -> Model:
        """The model that the coefficients and the bias make.

        An index out of range is wrapped round, so that a wrong fit can still be probed and drawn.
        """
        assert self.coef is not None
        assert self.bias is not None
        support = None if self.support is None else self.support % len(task.y)
        vectors = task.X[support] if self.vectors is None else self.vectors
        parts = vectors, self.coef, self.bias, support, self.link, task.multiclass
        return Model(task.kernel, task.classes, *parts)
