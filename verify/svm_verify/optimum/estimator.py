"""scikit-learn's seven SVMs, each solved to its certified optimum.

Each class is a dataclass, so that its fields are its parameters, as scikit-learn requires.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svm_reference import inputs
from svm_verify.core.arrays import Floats, Rows, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.core.model import Model
from svm_verify.core.schemes import votes, wins
from svm_verify.core.task import NO_CLASSES, Task
from svm_verify.formats.models.libsvm_layout import columns_of_slots
from svm_verify.formats.models.sklearn_layout import ESTIMATORS, kernel_attributes, kernel_twin
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.linear import refuse_other_problems
from svm_verify.formulations.tasks import make_task, with_class_weights
from svm_verify.optimum.api import solve_task
from svm_verify.optimum.result import why_uncertified
from svm_verify.optimum.solution import Solution
from svm_verify.tolerances.optimum import boundary_width

ClassWeight = Mapping[Any, float] | str | None
KERNEL_SETTINGS = ("kernel", "gamma", "degree", "coef0")


@dataclass(kw_only=True, repr=False, eq=False)
class _Exact(BaseEstimator, ABC):
    """What all seven share: scikit-learn's checks on input, and a fit through `solve_task`."""

    _type: ClassVar[str]

    tol: float = 1e-9
    max_iter: int = -1
    verbose: bool | int = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the optimum. `certified_` says whether it was reached, with a warning if not."""
        # A fit that fails must not leave the last model behind, half overwritten.
        self.__dict__.pop("certified_", None)
        solution = solve_task(self._task(X, y, sample_weight), compiling=True)
        self.n_iter_: Any = 1
        self._store(solution)
        self.objective_ = np.array([found.objective for found in solution.certificates])
        self.violation_ = np.array([found.violation for found in solution.certificates])
        self.certified_ = solution.certified
        if doubt := next(filter(None, map(why_uncertified, solution.certificates)), None):
            warnings.warn(doubt, ConvergenceWarning, stacklevel=2)
        return self

    def to_sklearn(self) -> Any:
        """This model as a fitted instance of its scikit-learn namesake, which exporters accept."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        # How hard to try is the twin's own affair, should it ever be fitted again.
        for name in ("tol", "max_iter", "probability"):
            parameters.pop(name, None)
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        for name in ("certified_", "objective_", "violation_", "gamma_", "tube_"):
            fitted.pop(name, None)
        return self._twin(deepcopy(parameters), deepcopy(fitted))

    @abstractmethod
    def _store(self, solution: Solution) -> None:
        """Set the namesake's fitted attributes."""

    @abstractmethod
    def _twin(self, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
        """The namesake with these parameters and fitted attributes."""

    def _task(self, X: Any, y: Any, sample_weight: Any) -> Task:
        given, formulation = self.get_params(deep=False), type_named(self._type)
        inputs.check_settings(given)
        _refuse_what_is_not_solved(given)
        inputs.check_not_ragged(X)
        if formulation.learns is Learns.NOTHING:
            X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        if formulation.learns is Learns.CLASSES:
            check_classification_targets(y)
        names = given.keys() & {*formulation.settings, *KERNEL_SETTINGS}
        settings = {name: given[name] for name in names}
        task = make_task(X, y, type=formulation, sample_weight=sample_weight, **settings)
        if not task.has_labels:
            return task
        self.classes_, totals = task.classes, np.bincount(task.y, task.sample_weights)
        self.class_weight_ = inputs.class_weights(given["class_weight"], task.classes, totals)
        by_label = dict(zip(task.classes.tolist(), self.class_weight_, strict=True))
        return with_class_weights(task, by_label)

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        inputs.check_not_ragged(X)
        return as_rows(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certified_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.input_tags.sparse = True
        return tags


def _refuse_what_is_not_solved(given: Mapping[str, Any]) -> None:
    refuse_other_problems(given.get("penalty", "l2"), given.get("multi_class", "ovr"))
    if given.get("multi_class", "ovr") != "ovr":
        raise InputError(f'multi_class must be "ovr", not {given["multi_class"]!r}')
    # scikit-learn's own default is the word "deprecated".
    if given.get("probability") not in (None, False, "deprecated"):
        raise InputError(
            "probability=True is not supported, since a calibration on random folds has no exact "
            "answer: wrap the estimator in CalibratedClassifierCV(..., ensemble=False)"
        )


@dataclass(kw_only=True, repr=False, eq=False)
class _KernelSvm(_Exact):
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    cache_size: float = 200

    @property
    def coef_(self) -> Floats:
        """w = Σ βᵢxᵢ, with a row for each column of scores."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with the linear kernel")
        check_is_fitted(self)
        model = self._model()
        return self._sign * model.weights().T

    def _store(self, solution: Solution) -> None:
        self._kernel, self.fit_status_ = solution.task.kernel, 0
        self.gamma_ = self._kernel.parameters.get("gamma", 0.0)
        self.__dict__.update(kernel_attributes(solution.model, solution.task))

    def _twin(self, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
        if callable(self.kernel):
            raise InputError("a twin cannot hold a callable kernel: fit on its precomputed matrix")
        return kernel_twin(self._type, parameters | {"gamma": self.gamma_}, fitted)

    @property
    def _sign(self) -> int:
        """With more than two classes, scikit-learn counts a pair's earlier class as positive."""
        return 1 if len(self.intercept_) == 1 else -1

    def _model(self) -> Model:
        """The model that the fitted attributes hold."""
        coef, classes = self.dual_coef_.T, getattr(self, "classes_", NO_CLASSES)
        if len(classes) > 2:
            coef = columns_of_slots(coef, self.n_support_)
        bias = self._sign * self.intercept_
        return Model(self._kernel, classes, self.support_vectors_, coef, bias, self.support_)

    def _score(self, X: Any) -> Floats:
        """f(x), of a model with one column."""
        rows = self._rows(X)
        return self._model().scores(rows)[:, 0]


@dataclass(kw_only=True, repr=False, eq=False)
class _KernelClassifier(ClassifierMixin, _KernelSvm):
    class_weight: ClassWeight = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: bool | str = False
    random_state: Any = None

    def decision_function(self, X: Any) -> Floats:
        """f(x) for two classes. For more, a score for each class ("ovr") or pair ("ovo")."""
        rows = self._rows(X)
        if len(self.classes_) > 2 and self.decision_function_shape == "ovr":
            return np.vstack(list(self._class_scores(rows)))
        scores = self._sign * self._model().scores(rows)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most votes. A tie goes to the first, unless `break_ties` is set."""
        rows = self._rows(X)
        if not self.break_ties:
            return self._model().predict(rows)
        return self.classes_[np.hstack([own.argmax(axis=1) for own in self._class_scores(rows)])]

    def _class_scores(self, rows: Rows) -> Iterator[Floats]:
        """Votes, plus the summed scores squeezed into (−⅓, ⅓) so that they only break ties."""
        count, model = len(self.classes_), self._model()
        for scores in map(model.scores, model.blocks(rows)):
            confidence = votes(scores, -scores, count)
            yield wins(scores, count) + confidence / (3 * (np.abs(confidence) + 1))

    def _store(self, solution: Solution) -> None:
        super()._store(solution)
        self.n_iter_ = np.ones(solution.task.column_count, dtype=np.int32)

    @property
    def probA_(self) -> Floats:
        """Empty, as scikit-learn's is without `probability`. So is `probB_`."""
        check_is_fitted(self)
        return np.empty(0)

    probB_ = probA_


@dataclass(kw_only=True, repr=False, eq=False)
class _KernelRegressor(RegressorMixin, _KernelSvm):
    C: float = 1.0

    def predict(self, X: Any) -> Floats:
        return self._score(X)


@dataclass(kw_only=True, repr=False, eq=False)
class ExactSVC(_KernelClassifier):
    """`sklearn.svm.SVC` solved to a KKT violation of 1e-9, or to float64's rounding floor.

    C may be infinite. Parameters that only steer a solver, such as `tol`, `max_iter` and
    `shrinking`, are accepted so that existing code runs, and change nothing. Besides its namesake's
    attributes, a fit has `certified_`, and for each column of scores `objective_` (W) and
    `violation_`. A fit that is not certified gives a `ConvergenceWarning`.
    """

    _type = "c-svc"
    C: float = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class ExactNuSVC(_KernelClassifier):
    """`sklearn.svm.NuSVC`, solved as `ExactSVC` is."""

    _type = "nu-svc"
    nu: float = 0.5


@dataclass(kw_only=True, repr=False, eq=False)
class ExactSVR(_KernelRegressor):
    """`sklearn.svm.SVR`, solved as `ExactSVC` is."""

    _type = "epsilon-svr"
    epsilon: float = 0.1


@dataclass(kw_only=True, repr=False, eq=False)
class ExactNuSVR(_KernelRegressor):
    """`sklearn.svm.NuSVR`, solved as `ExactSVC` is. `tube_` is the epsilon that it found."""

    _type = "nu-svr"
    nu: float = 0.5

    def _store(self, solution: Solution) -> None:
        super()._store(solution)
        self.tube_ = solution.epsilon


@dataclass(kw_only=True, repr=False, eq=False)
class ExactOneClassSVM(OutlierMixin, _KernelSvm):
    """`sklearn.svm.OneClassSVM`, solved as `ExactSVC` is. A row on the boundary is an inlier."""

    _type = "one-class"
    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the optimum. y is ignored."""
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """Positive for an inlier."""
        return self._score(X)

    def score_samples(self, X: Any) -> Floats:
        """The kernel sum alone, before `offset_` is taken off."""
        return self._score(X) + self.offset_

    def predict(self, X: Any) -> NDArray[np.intp]:
        """1 for an inlier and −1 for an outlier."""
        return np.where(self._score(X) >= 0, 1, -1)

    def _store(self, solution: Solution) -> None:
        super()._store(solution)
        # The free vectors lie exactly on the boundary, where rounding alone would pick their label.
        [found] = solution.certificates
        self.intercept_ += boundary_width(found.violation, found.S)
        self.offset_ = -self.intercept_


@dataclass(kw_only=True, repr=False, eq=False)
class _LinearSvm(_Exact):
    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1.0
    dual: bool | str = "auto"
    random_state: Any = None

    def _store(self, solution: Solution) -> None:
        w = solution.model.weights().T
        self.coef_ = w if solution.task.has_labels else w[0]
        self.intercept_ = solution.model.bias if self.fit_intercept else 0.0

    def _twin(self, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
        twin = ESTIMATORS[self._type](**parameters)
        vars(twin).update(fitted)
        return twin

    def _scores(self, X: Any) -> Floats:
        scores = self._rows(X) @ np.atleast_2d(self.coef_).T + self.intercept_
        return np.asarray(scores[:, 0] if scores.shape[1] == 1 else scores)


@dataclass(kw_only=True, repr=False, eq=False)
class ExactLinearSVC(ClassifierMixin, _LinearSvm):
    """`sklearn.svm.LinearSVC`, solved as `ExactSVC` is. `intercept_scaling=inf` frees the bias."""

    _type = "linear-svc"
    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    multi_class: str = "ovr"
    class_weight: ClassWeight = None

    def decision_function(self, X: Any) -> Floats:
        """w·x + b: positive for the later of two classes, or else a score for each class."""
        return self._scores(X)

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        return self.classes_[(scores > 0) * 1 if scores.ndim == 1 else scores.argmax(axis=1)]


@dataclass(kw_only=True, repr=False, eq=False)
class ExactLinearSVR(RegressorMixin, _LinearSvm):
    """`sklearn.svm.LinearSVR`, solved as `ExactSVC` is. `intercept_scaling=inf` frees the bias."""

    _type = "linear-svr"
    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def predict(self, X: Any) -> Floats:
        return self._scores(X)
