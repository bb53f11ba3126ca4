"""ONNX's SVMClassifier and SVMRegressor: LIBSVM's layout in float32, with f = sum + rho."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats, Rows, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated, Storage
from svm_verify.core.formulation import Learns
from svm_verify.core.link import Sigmoids
from svm_verify.core.model import Model
from svm_verify.core.task import NO_CLASSES, SIGNS
from svm_verify.formats.models.libsvm_layout import model_of_slots
from svm_verify.formats.models.onnx_graph import Graph
from svm_verify.formats.models.trained import Trained
from svm_verify.formulations.catalogue import types_with
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT32_UNIT
from svm_verify.tolerances.stored import TRANSFORM_NOISE

SVM_OPERATORS = ("SVMClassifier", "SVMRegressor")


def read_onnx(graph: Graph) -> Trained:
    """Read the one SVM in an ONNX file. The caller adds the file's name to any error."""
    node = svm_node(graph)
    learns, model = read_node(node)
    prepare = _steps_before(graph, node.input[0])
    # ONNX does not tell the ν types from the others.
    stated = Stated(tuple(types_with(learns, ())), feature_count=model.vectors.shape[1])
    storage = Storage(coef_u=FLOAT32_UNIT, noise=TRANSFORM_NOISE if prepare else 0.0)
    return Trained(model, stated, storage, graph, prepare)


def svm_node(graph: Graph) -> Any:
    nodes = [node for node in graph.nodes if node.op_type in SVM_OPERATORS]
    if len(nodes) != 1:
        raise InputError(
            f"it has {len(nodes)} SVMClassifier or SVMRegressor nodes, and one is needed. Certify "
            "the model in Python, and hold this file to it with certify_export"
        )
    return nodes[0]


def fields_of(node: Any) -> dict[str, Any]:
    from onnx import helper

    return {field.name: helper.get_attribute_value(field) for field in node.attribute}


def read_node(node: Any) -> tuple[Learns, Model]:
    """The model that an SVMClassifier or SVMRegressor holds."""
    if not node.input:
        raise InputError(f"its {node.op_type} has no input")
    try:
        return (_regressor if node.op_type == "SVMRegressor" else _classifier)(fields_of(node))
    except KeyError as error:
        raise InputError(f"its {node.op_type} has no {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"its {node.op_type} cannot be read: {error}") from None


def _classifier(fields: dict[str, Any]) -> tuple[Learns, Model]:
    names = [name.decode() for name in fields.get("classlabels_strings", [])]
    classes = np.array(names or fields["classlabels_ints"], ndmin=1)
    counts = np.array(fields["vectors_per_class"], dtype=np.intp, ndmin=1)
    vectors = _vectors(fields, int(counts.sum()))
    slots = _floats(fields["coefficients"]).reshape(len(classes) - 1, len(vectors)).T
    rho = -_floats(fields["rho"])
    model = model_of_slots(_kernel(fields), classes, counts, vectors, slots, rho)
    A, B = _floats(fields.get("prob_a", [])), _floats(fields.get("prob_b", []))
    link = Sigmoids.of_libsvm(A, B, classes) if len(A) or len(B) else None
    return Learns.CLASSES, replace(model, link=link)


def _regressor(fields: dict[str, Any]) -> tuple[Learns, Model]:
    vectors = _vectors(fields, fields["n_supports"])
    coef = _floats(fields["coefficients"]).reshape(len(vectors), 1)
    # Exporters leave `one_class` unset, but a regressor's coefficients have both signs.
    one_class = fields.get("one_class") or (coef > 0).all()
    classes = SIGNS if one_class else NO_CLASSES
    model = Model(_kernel(fields), classes, vectors, coef, _floats(fields["rho"]).reshape(1))
    return Learns.NOTHING if one_class else Learns.NUMBERS, model


def _floats(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, ndmin=1)


def _vectors(fields: dict[str, Any], count: int) -> Floats:
    if count <= 0:
        raise InputError("it holds no support vectors")
    return dense(as_rows(_floats(fields["support_vectors"]).reshape(count, -1), "support_vectors"))


def _kernel(fields: dict[str, Any]) -> Kernel:
    gamma, coef0, degree = fields.get("kernel_params", (0.0, 0.0, 0))
    name = fields.get("kernel_type", b"LINEAR").decode()
    if name not in ("LINEAR", "POLY", "RBF", "SIGMOID"):
        raise InputError(f"the kernel {name[:40]!r} is unknown")
    checked = Kernel(name.lower(), gamma, degree, coef0)
    return Kernel(checked.name, gamma, int(degree), coef0)


def _steps_before(graph: Graph, rows_name: str) -> Callable[[Any], Rows] | None:
    """The part of the graph that makes the SVM's input, as a function, if it changes the rows."""
    from onnx import TensorProto

    def keeps_rows(node: Any) -> bool:
        exact = (TensorProto.FLOAT, TensorProto.DOUBLE)
        is_wide_cast = node.op_type == "Cast" and all(
            field.i in exact for field in node.attribute if field.name == "to"
        )
        return is_wide_cast or node.op_type == "Identity"

    types = [value.type.tensor_type.elem_type for value in graph.inputs]
    takes_floats = types in ([TensorProto.FLOAT], [TensorProto.DOUBLE])
    if takes_floats and all(map(keeps_rows, graph.nodes_for([rows_name]))):
        return None
    return lambda X: rows_reaching(graph, rows_name, X)


def rows_reaching(graph: Graph, name: str, X: Any) -> Rows:
    """What the graph makes of X as far as the value `name`, such as an SVM's input."""
    values = graph.up_to(name).run(X)
    if name not in values:
        raise InputError("its SVM is not connected to its input")
    return as_rows(values[name], "what the graph's steps make of X")
