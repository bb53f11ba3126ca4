"""The two sides of a comparison, each an estimator, a model file or a function, behind one face."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.attributes import attribute, declared_coefficients
from svm_verify.adapters.probabilities import stored_link
from svm_verify.adapters.settings import kernel_of, stated_by
from svm_verify.adapters.shapes import as_array, as_numbers
from svm_verify.certifying.exports.returned import read_returned, without_echo
from svm_verify.certifying.files import same_width
from svm_verify.certifying.graph_outputs import Outputs, read_outputs, sort_outputs
from svm_verify.certifying.parts import PREDICT, PROBABILITIES, SCORES
from svm_verify.certifying.raw_rows import categories_in
from svm_verify.certifying.raw_tables import in_form_of
from svm_verify.certifying.unwrapping import is_a, row_count, unwrap
from svm_verify.core.arrays import Floats, Indices, Rows, as_rows, dense
from svm_verify.core.errors import InputError, about
from svm_verify.core.link import Sigmoids
from svm_verify.core.model import Model
from svm_verify.core.task import NO_CLASSES, SIGNS, Task
from svm_verify.formats.models.foreign import refuse_foreign_object
from svm_verify.formats.models.model_file import read_graph_or_model
from svm_verify.formats.models.onnx_graph import Graph
from svm_verify.formats.models.onnx_model import SVM_OPERATORS, fields_of, read_node, rows_reaching
from svm_verify.formats.models.trained import Trained
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.solution import Solution
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding
from svm_verify.tolerances.exports import COARSEST_UNIT
from svm_verify.tolerances.stored import TRANSFORM_NOISE

# With these, a graph turns a class's place into its label.
LOOKUPS = ("ArrayFeatureExtractor", "Gather")
LINEAR = ("LinearClassifier", "LinearRegressor")


class Refusal(InputError):
    """An estimator or a function raised on the rows that it was given."""


@dataclass(frozen=True, eq=False)
class Core:
    """An SVM or linear model inside a side, and the rows that reach it.

    A linear model's vectors are its weights, one for each column of scores. `jittered` are the rows
    that reach it when the raw ones are moved by their rounding.
    """

    name: str
    model: Model
    rows: Rows
    is_linear: bool = False
    jittered: Rows | None = None

    def gets(self, rows: Rows) -> bool:
        """Whether these are its rows, but for the rounding of the raw ones and of the steps."""
        if self.jittered is None:
            return same_rows(self.rows, rows)
        moved = dense(abs(self.jittered - self.rows).max(axis=0))
        return same_rows(self.rows, rows, rounding(1.0, moved))


class Side(ABC):
    name: str
    # The relative precision of its numbers.
    unit = FLOAT32_UNIT

    @property
    def has_svm_nodes(self) -> bool:
        """Whether it has ONNX's SVMs, whose answers may be finite though their rows are not."""
        return False

    @abstractmethod
    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        """All that it answers for raw rows. `classes` are the source's, if known."""

    @property
    def origin(self) -> "Side":
        """The side that the user gave, which a diagnosis may wrap."""
        return self

    def labels(self, X: Any) -> NDArray[Any] | None:
        return next(iter(self.outputs(X, NO_CLASSES).labels.values()), None)

    def cores(self, X: Any) -> list[Core]:
        return []

    def complete_cores(self, X: Any) -> list[Core]:
        """Its SVMs, if they all get finite rows. Their answers mean nothing otherwise."""
        with suppress(Exception):  # A step may refuse rows that we made up in any way.
            cores = self.cores(X)
            return cores if all(np.isfinite(core.rows.sum()) for core in cores) else []
        return []

    def views(self, X: Any) -> list[Rows]:
        """What it makes of raw rows: those that reach its SVMs or, if it hides these, its numbers.

        There is none if it refuses the rows, or if any is not finite.
        """
        with suppress(Exception):
            views = [core.rows for core in self.cores(X)]
            if not views and not self.has_svm_nodes:
                tables = self.outputs(X, NO_CLASSES).tables
                views = [table.values for table in tables] or [np.ones((row_count(X), 1))]
            return views if all(np.isfinite(view.sum()) for view in views) else []
        return []

    def classes(self) -> NDArray[Any] | None:
        """Its labels, in the order of its columns: empty for a regression, None if not stated."""
        return None

    def label_order(self) -> NDArray[Any] | None:
        """The label that it gives to each of its columns' classes, if it states them."""
        return self.classes()

    @property
    def is_regression(self) -> bool:
        return (classes := self.classes()) is not None and len(classes) == 0

    def categories(self) -> frozenset[Any]:
        """The numbers that it encodes as categories."""
        return frozenset()

    def width(self) -> int | None:
        """How many features a file's rows have."""
        return None

    def first_column_signs(self) -> tuple[int, ...]:
        """The sign that f may have in the first of two classes' columns, which are f and −f."""
        return (-1,)


class Wrapped(Side):
    """An export that is asked in another way."""

    export: Side

    @property
    def origin(self) -> Side:
        return self.export.origin

    def first_column_signs(self) -> tuple[int, ...]:
        return self.export.first_column_signs()


def side_of(thing: Any) -> Side:
    if isinstance(thing, str | os.PathLike):
        read = read_graph_or_model(thing)
        if not isinstance(read, Graph):
            return ModelFile(os.fspath(thing), read)
        with about(thing):
            read.load()
        return GraphFile(os.fspath(thing), read)
    refuse_foreign_object(thing)
    if hasattr(thing, "predict") and not isinstance(thing, type):
        return Estimator(thing)
    if callable(thing) and not isinstance(thing, type):
        return Function(getattr(thing, "__name__", "the function"), thing)
    raise InputError(
        "certify_export takes a model file's path, a fitted estimator or a function of rows, not "
        f"{thing!r:.60}. Save an ONNX model to a file, or wrap a session in a function"
    )


class Estimator(Side):
    def __init__(self, fitted: Any) -> None:
        self.fitted, self.name = fitted, type(fitted).__name__

    @property
    def scores_later_classes(self) -> bool:
        """Whether it scores the later class of each of several pairs, as a `Solution` does."""
        if not isinstance(self.fitted, Solution):
            return False
        return len(self.fitted.model.classes) > 2 and self.fitted.model.multiclass == "ovo"

    @property
    def only_predicts(self) -> bool:
        """Whether nothing but its answers can tell if it gives labels or estimates."""
        svm = unwrap(self.fitted).svm
        is_known = is_a(svm, "RegressorMixin") or isinstance(svm, Solution)
        return self.is_regression and not is_known

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        if self.is_regression:
            estimates = as_numbers(self.ask(PREDICT, X), PREDICT).astype(np.float64)
            return sort_outputs({PREDICT: estimates}, row_count(X), NO_CLASSES)
        offered = [m for m in (SCORES, PROBABILITIES) if attribute(self.fitted, m) is not None]
        values = {method: self.ask(method, X) for method in offered}
        if self.scores_later_classes:
            values[SCORES] = -values[SCORES]
        outputs = sort_outputs(values, row_count(X), NO_CLASSES)
        return replace(outputs, labels={PREDICT: self._predicted(X)})

    def labels(self, X: Any) -> NDArray[Any] | None:
        return None if self.is_regression else self._predicted(X)

    def _predicted(self, X: Any) -> NDArray[Any]:
        labels = self.ask(PREDICT, X).ravel()
        if len(labels) != row_count(X):
            raise InputError(
                f"{self.name} gives several labels for a row: compare each of its parts"
            )
        return labels

    def ask(self, method: str, X: Any) -> NDArray[Any]:
        return as_array(_call(f"{self.name}.{method}", getattr(self.fitted, method), X), method)

    def classes(self) -> NDArray[Any] | None:
        for holder, name in [
            (self.fitted, "classes_"),
            (attribute(self.fitted, "task"), "classes"),
        ]:
            if (classes := attribute(holder, name)) is not None:
                if isinstance(classes, list) and np.ndim(classes[0]):
                    raise InputError(f"{self.name} has several targets: compare each of its parts")
                return np.asarray(classes)
        if attribute(unwrap(self.fitted).svm, "offset_") is not None:
            return SIGNS
        has_scores = any(attribute(self.fitted, m) for m in (SCORES, PROBABILITIES))
        return None if has_scores else NO_CLASSES

    def cores(self, X: Any) -> list[Core]:
        with warnings.catch_warnings(action="ignore"):
            return list(_cores_of(self.fitted, X))

    def categories(self) -> frozenset[Any]:
        return categories_in(self.fitted)


@dataclass(eq=False)
class Function(Side):
    name: str
    function: Callable[[Any], Any]
    # The outputs that held numbers in the first call. On other rows, these may all be whole.
    numeric: set[str] | None = None
    # The user's X. The function gets its rows in that form.
    like: Any = None

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        returned = without_echo(_call(self.name, self.function, in_form_of(self.like, X)), X)
        outputs = read_returned(returned, self.name, row_count(X), classes, self.numeric or set())
        if self.numeric is None:
            self.numeric = {name for table in outputs.tables for name in table.names}
        return outputs

    def first_column_signs(self) -> tuple[int, ...]:
        return (-1, 1)


@dataclass(frozen=True, eq=False)
class GraphFile(Side):
    name: str
    graph: Graph

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        return read_outputs(self.graph, X, classes)

    @property
    def has_svm_nodes(self) -> bool:
        return any(node.op_type in (*SVM_OPERATORS, *LINEAR) for node in self.graph.nodes)

    def cores(self, X: Any) -> list[Core]:
        cores = []
        for node in self.graph.nodes:
            with suppress(InputError, KeyError, ValueError):  # Then only its answers are compared.
                if node.op_type in SVM_OPERATORS:
                    model = read_node(node)[1]
                elif node.op_type in LINEAR:
                    fields = fields_of(node)
                    bias = np.array(fields["intercepts"])
                    w = np.reshape(fields["coefficients"], (len(bias), -1))
                    if node.op_type == "LinearClassifier" and len(bias) == 2:
                        # Two classes get the rows −w and w, and the label follows both.
                        w, bias = np.diff(w, axis=0) / 2, np.diff(bias) / 2
                    model = _linear(w, bias)
                else:
                    continue
                rows = rows_reaching(self.graph, node.input[0], X)
                cores.append(Core(node.op_type, model, rows, node.op_type not in SVM_OPERATORS))
        return cores

    def classes(self) -> NDArray[Any] | None:
        listed = self._last_list(self.graph.nodes)
        return listed if listed is None or listed is SIGNS else np.unique(listed)

    def label_order(self) -> NDArray[Any] | None:
        """A ZipMap names only the columns, so the labels may follow another list."""
        return self._last_list([node for node in self.graph.nodes if node.op_type != "ZipMap"])

    def _last_list(self, nodes: list[Any]) -> NDArray[Any] | None:
        """The last list of classes, since a wrapper's SVMs have classes of their own."""
        from onnx import TensorProto
        from onnx.numpy_helper import to_array

        graph, kinds = self.graph.proto.graph, (TensorProto.INT64, TensorProto.STRING)
        constants = {tensor.name: tensor for tensor in graph.initializer}
        labels = [own.name for own in graph.output if own.type.tensor_type.elem_type in kinds]
        labelling = {node.output[0] for node in self.graph.nodes_for(labels)}
        for node in sorted(nodes, key=lambda node: node.op_type == "ZipMap")[::-1]:
            lists = [v for k, v in fields_of(node).items() if k.startswith("classlabels") and v]
            if node.output[0] in labelling:
                if node.op_type == "Sign":
                    return SIGNS
                if node.op_type in LOOKUPS and node.input[0] in constants:
                    table = to_array(constants[node.input[0]]).ravel()
                    lists = [] if table.dtype.kind == "f" else [table.tolist()]
            if lists:
                return np.array([c.decode() if isinstance(c, bytes) else c for c in lists[0]])
        return None

    def categories(self) -> frozenset[Any]:
        encoders = [node for node in self.graph.nodes if node.op_type.endswith("Encoder")]
        names = ("cats_int64s", "keys_int64s", "keys_floats")
        return frozenset(c for n in encoders for name in names for c in fields_of(n).get(name, []))

    def width(self) -> int | None:
        return sum(self.graph.widths) or None

    def first_column_signs(self) -> tuple[int, ...]:
        """An SVMClassifier gives f first, unless skl2onnx's `raw_scores` multiplies it by −1."""
        operators = [node.op_type for node in self.graph.nodes]
        if "SVMClassifier" not in operators:
            return (-1,)
        return (-1,) if "Mul" in operators[operators.index("SVMClassifier") :] else (1,)


class ModelFile(Side):
    """A LIBSVM or JSON model. Its answers are computed here, as `svm-predict` would give them."""

    # The column of X that is the model's first feature. It is −1 if X lacks that feature.
    shift = 0

    def __init__(self, name: str, trained: Trained) -> None:
        self.name, self.trained, storage = name, trained, trained.storage
        self.unit = min(max(FLOAT32_UNIT, storage.u or 0, storage.vector_u or 0), COARSEST_UNIT)

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        [core] = self.cores(X)
        model, f = core.model, core.model.scores(core.rows)
        if not len(model.classes):
            return sort_outputs({"estimates": f}, len(f), NO_CLASSES)
        order = np.argsort(model.classes)
        values = {"scores": _in_order(f, order, model)}
        if isinstance(model.link, Sigmoids):
            values["probabilities"] = model.link.probabilities(f)[:, order]
        outputs = sort_outputs(values, len(f), NO_CLASSES)
        return replace(outputs, labels={"labels": model.predict(core.rows)})

    def cores(self, X: Any) -> list[Core]:
        rows, model = as_rows(X), self.trained.model
        if model.kernel.name != "precomputed":
            rows, model = same_width(rows, model, self.shift)
        elif model.support is not None and model.support.max(initial=0) >= rows.shape[1]:
            raise InputError("each row needs its kernel value with every training row")
        return [Core("the SVM", model, rows, is_linear=model.multiclass != "ovo")]

    def decision_values(self, X: Any) -> Floats:
        """Scores as the file's own library gives them, in the file's order of classes."""
        [core] = self.cores(X)
        return self.trained.score_sign * core.model.scores(core.rows)

    def classes(self) -> NDArray[Any]:
        return np.sort(self.trained.model.classes)

    def width(self) -> int | None:
        return self.trained.stated.feature_count or self.trained.model.vectors.shape[1]


def same_rows(own: Rows, other: Rows, extra: Floats | float = 0.0) -> bool:
    """Whether two tables agree, but for what a scaler or projection in float32 may change."""
    if own.shape != other.shape:
        return False
    sizes = dense(abs(own).max(axis=0))
    # A component of no variance holds only the rounding of the largest column.
    sizes = np.where(sizes <= FLOAT32_UNIT * sizes.max(), sizes.max(), sizes)
    return bool((dense(abs(own - other).max(axis=0)) <= TRANSFORM_NOISE * sizes + extra).all())


def same_views(own: list[Rows], others: list[Rows]) -> bool:
    """Whether a side takes two tables, and makes the same of both."""
    return len(own) == len(others) > 0 and all(map(same_rows, own, others))


def _in_order(f: Floats, order: Indices, model: Model) -> Floats:
    """Scores as scikit-learn gives them: for sorted classes, and for the earlier of each pair.

    With only two classes, they are for the later.
    """
    if len(order) == 2:
        return -f if order[0] else f
    if model.multiclass != "ovo":
        return f[:, order]
    first, second = np.triu_indices(len(order), 1)
    duels = np.zeros((len(f), len(order), len(order)))
    duels[:, first, second], duels[:, second, first] = -f, f
    return duels[:, order[first], order[second]]


def _call(name: str, function: Callable[[Any], Any], X: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(deepcopy(X))
    except Exception as error:
        rows = "these rows, which it is given all at once" if row_count(X) > 1 else "a single row"
        raise Refusal(
            f"{name} cannot take {rows}. It raises {type(error).__name__}: {error}"
        ) from error


def _linear(w: Floats, bias: Floats) -> Model:
    return Model(Kernel("linear"), SIGNS, w, np.eye(len(w)), bias)


def _cores_of(fitted: Any, X: Any) -> Iterator[Core]:
    """Look through Pipelines, searches and wrappers. What cannot be read is passed over."""
    inner = unwrap(fitted)
    svm, name = inner.svm, type(inner.svm).__name__
    with suppress(InputError):
        X = inner.transform(X)
        if children := _children(svm):
            for child, rows in zip(children, _rows_of_children(svm, X), strict=False):
                yield from _cores_of(child, rows)
        elif isinstance(model := attribute(svm, "model"), Model):
            yield Core(name, model, same_width(as_rows(X), model, 0)[0], model.multiclass != "ovo")
        elif attribute(svm, "dual_coef_") is not None and attribute(svm, "support_") is not None:
            yield from _kernel_core(svm, as_rows(X))
        elif (w := attribute(svm, "coef_")) is not None:
            w, rows = np.atleast_2d(dense(w)).astype(np.float64), as_rows(X)
            offset = attribute(svm, "offset_")
            bias = np.ravel(attribute(svm, "intercept_") if offset is None else -offset)
            if w.shape[1] == rows.shape[1]:
                model = _linear(w, np.resize(bias.astype(np.float64), len(w)))
                yield Core(name, same_width(rows, model, 0)[1], rows, is_linear=True)


def _kernel_core(svm: Any, rows: Rows) -> Iterator[Core]:
    is_gram, width = attribute(svm, "kernel") == "precomputed", rows.shape[1]
    kernel = Kernel("precomputed") if is_gram else kernel_of(svm, rows, {})
    if (kernel.has_formula or is_gram) and (classes := Estimator(svm).classes()) is not None:
        # The reader wants a task, of which only the shape and the classes matter here.
        X = np.zeros((width, 0)) if is_gram else rows
        task = Task(X, np.zeros(X.shape[0]), classes, kernel, stated_by(svm).types[0])
        evidence = declared_coefficients(svm, task)
        if evidence and (is_gram or evidence.vectors is not None):
            model = replace(evidence.model(task), link=stored_link(svm, len(classes)))
            yield Core(
                type(svm).__name__, model if is_gram else same_width(rows, model, 0)[1], rows
            )


def _rows_of_children(wrapper: Any, X: Any) -> Iterator[Any]:
    """Bagging and recursive feature elimination give each of theirs only some columns."""
    if is_a(wrapper, "BaseBagging"):
        return (as_rows(X)[:, columns] for columns in wrapper.estimators_features_)
    return repeat(as_rows(X)[:, wrapper.get_support(indices=True)] if is_a(wrapper, "RFE") else X)


def _children(wrapper: Any) -> list[Any]:
    for name in ("calibrated_classifiers_", "estimators_", "regressor_", "estimator_", "estimator"):
        if (inner := vars(wrapper).get(name) if hasattr(wrapper, "__dict__") else None) is not None:
            return list(inner) if name.endswith("s_") else [inner]
    return []
