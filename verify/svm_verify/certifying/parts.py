"""What every kind of wrapper must tell: its parts, their data, and how their answers combine."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.settings import KERNEL_SETTINGS
from svm_verify.adapters.shapes import as_array
from svm_verify.certifying.training import class_of_each_label
from svm_verify.certifying.unwrapping import Doubt, Seen, is_a, row_count
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, because
from svm_verify.core.formulation import RANGES
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.formulations.tasks import encode_labels

SCORES, PREDICT, PROBABILITIES = METHODS = "decision_function", "predict", "predict_proba"
ALL_METHODS = (*METHODS, "predict_log_proba", "score_samples")
WEIGHT = "sample_weight"
# The parameters that shape an SVM's problem. A solver's tolerance or cache is not among them.
SETTINGS = {*RANGES, *KERNEL_SETTINGS, "class_weight", "loss", "alpha", "fit_intercept"}
STALE = Cause(Mistake.WRAPPER, "a part was replaced, moved or left over from another fit: refit it")

# What an estimator's methods give for a batch of rows, by their names.
Answers: TypeAlias = dict[str, NDArray[Any]]


class Damaged(InputError):
    """The wrapper cannot have come from any fit. `certify` reports that as a fail."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.finding = because(Finding("wrapper.parts", Status.FAIL, message), STALE)


@dataclass(frozen=True, eq=False)
class FittedPart:
    """A fitted estimator, and its data. `name` tells it from the other parts of its wrapper."""

    name: str
    estimator: Any
    seen: Seen
    # Which of the wrapper's rows it was fitted on. None is all.
    rows: Indices | None = None
    # What it gets of the rows that the wrapper is asked about.
    feed: Callable[[Any], Any] = field(default=lambda X: X)


@dataclass(frozen=True, eq=False)
class Due:
    """The answers that a wrapper owes. A label's `lead` is how far it is from being another."""

    answers: Answers
    lead: Floats | None = None


@dataclass(eq=False)
class Wrapper(ABC):
    """One fitted wrapper, and its data. Each kind is a subclass, listed in `wrappers.KINDS`."""

    fitted: Any
    seen: Seen
    # The attribute that only a fitted one has.
    learned: ClassVar[str | None] = None
    # Whether its `classes_` are those of y, in sort order.
    has_classes: ClassVar[bool] = False

    @abstractmethod
    def parts(self) -> list[FittedPart]:
        """The estimators directly inside it, each with what it was fitted on."""

    @abstractmethod
    def due(self, answers: Sequence[Answers], count: int) -> Due:
        """Combine the answers of its parts at `count` rows, without calling the wrapper."""

    def findings(self, parts: Sequence[FittedPart], *, parts_pass: bool) -> Iterator[Finding]:
        """Judge whatever else it stores."""
        for name, asked, estimator in self.promises(parts):
            if faults := list(_other_settings(asked, estimator)):
                finding = Finding("wrapper.settings", Status.FAIL, "; ".join(faults), case=name)
                yield because(finding, STALE)
        if self.has_classes and not np.array_equal(self.fitted.classes_, self.classes):
            message = f"the classes_ of {self.name} are not in sort order, as its parts are"
            finding = Finding("wrapper.classes", Status.FAIL, message)
            yield because(finding, Cause(Mistake.WRAPPER, "its classes were permuted"))

    def doubt_about_rows(self) -> Doubt | None:
        """Why its parts may have seen other shares of the rows. Asked only if one does not pass."""
        return None

    def promises(self, parts: Sequence[FittedPart]) -> Iterator[tuple[str, Mapping[str, Any], Any]]:
        """Each estimator's name, the parameters that the wrapper gave it, and the estimator."""
        asked = parameters_of(template_of(self.fitted))
        return ((part.name, asked, part.estimator) for part in parts)

    @property
    def name(self) -> str:
        return type(self.fitted).__name__

    @cached_property
    def classes(self) -> NDArray[Any]:
        return np.sort(self.fitted.classes_)

    @cached_property
    def codes(self) -> Indices:
        """Each row's place among the `classes`."""
        labels, places = encode_labels(self.y, row_count(self.seen.X))
        return class_of_each_label(self.classes.tolist(), labels.tolist())[places]

    @property
    def y(self) -> Any:
        if self.seen.y is None:
            raise InputError(f"{self.name} needs y as well as X")
        return self.seen.y

    def table_of_y(self) -> NDArray[Any]:
        """A column for each target."""
        y, count = as_array(self.y, "y"), row_count(self.seen.X)
        if y.ndim > 2 or y.shape[:1] != (count,):
            raise InputError(f"y has the shape {y.shape}, and X has {count:,} rows")
        return y.reshape(count, -1)

    def paired(self, estimators: Sequence[Any], places: Sequence[FittedPart]) -> list[FittedPart]:
        """Put the wrapper's estimators in the places that its data gives it."""
        if len(estimators) != len(places):
            raise Damaged(f"{self.name} has {len(estimators)} parts, and needs {len(places)}")
        return [replace(at, estimator=own) for own, at in zip(estimators, places, strict=True)]


def template_of(wrapper: Any) -> Any:
    """The unfitted estimator that a wrapper or search copies; None if there is none."""
    own = getattr(wrapper, "__dict__", {})
    return own.get("estimator", own.get("regressor"))


def way_to_the_svm(estimator: Any) -> list[Any]:
    """The estimator, then each Pipeline's last step or wrapper's estimator, down to the SVM.

    It ends at a FrozenEstimator, which a clone shares with the user's own object.
    """
    if is_a(estimator, "FrozenEstimator"):
        return [estimator]
    inner = estimator.steps[-1][1] if hasattr(estimator, "named_steps") else template_of(estimator)
    return [estimator, *([] if inner is None else way_to_the_svm(inner))]


def weight_keyword(estimator: Any) -> str:
    """The keyword of the estimator's `fit` that becomes its SVM's sample weights; "" if none."""
    from sklearn import get_config

    *wrappers, svm = way_to_the_svm(estimator)
    if wrappers and get_config()["enable_metadata_routing"]:
        if not hasattr(svm, "get_metadata_routing"):
            return ""
        request = svm.get_metadata_routing().fit.requests.get(WEIGHT)
        return WEIGHT if request is True else request or ""
    steps = [part.steps[-1][0] for part in wrappers if hasattr(part, "named_steps")]
    return "__".join([*steps, WEIGHT])


def parameters_of(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _other_settings(asked: Mapping[str, Any], estimator: Any) -> Iterator[str]:
    own = parameters_of(estimator)
    for name, value in asked.items():
        is_plain = np.isscalar(value) or value is None or isinstance(value, dict)
        if is_plain and name.rpartition("__")[2] in SETTINGS and own.get(name, value) != value:
            yield f"it was fitted with {name}={own[name]}, but its wrapper states {value}"


def answers_of(estimator: Any, rows: Any, methods: Sequence[str] = ALL_METHODS) -> Answers:
    """What each method gives. One that it lacks, or that raises on these rows, is left out."""
    answers = {}
    for method in methods:
        try:
            with warnings.catch_warnings(action="ignore"):
                given = getattr(estimator, method)(deepcopy(rows))
            answers[method] = squeezed(in_one_table(given))
        except Exception:
            continue
    return answers


def in_one_table(given: Any) -> NDArray[Any]:
    """An answer as an array. A classifier with several outputs gives a list of tables."""
    several = isinstance(given, list) and all(np.ndim(table) == 2 for table in given)
    return as_array(np.hstack(given) if several else given, "the answer")


def squeezed(answer: NDArray[Any]) -> NDArray[Any]:
    return np.atleast_1d(answer.squeeze())


def highest(classes: NDArray[Any], table: Floats, answers: Answers) -> Due:
    """The `answers`, and as each row's label the class that is highest in `table`."""
    second, first = np.sort(table, axis=1)[:, -2:].T
    return Due({**answers, PREDICT: classes[table.argmax(axis=1)]}, first - second)


def normalised(table: Floats, if_empty: float) -> Floats:
    """Each row over its sum. Every entry of a row of zeros becomes `if_empty`."""
    sums = table.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(table, sums, out=np.full(table.shape, if_empty), where=sums != 0))
