"""ONNX's SVMClassifier and SVMRegressor: LIBSVM's layout in float32, with f = sum + rho."""

from collections.abc import Callable
from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats, Rows, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model
from svm_verify.formats.models.libsvm_layout import model_of_slots
from svm_verify.formats.models.trained import SIGNS, SvmType, Trained
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT32_UNIT

# What scalers, projections and column selections are exported as. Nothing else is run.
PREPARING_OPERATORS = {
    *("Cast", "Identity", "Reshape", "ArrayFeatureExtractor", "Slice", "Concat"),
    *("Add", "Sub", "Mul", "Div", "MatMul", "Sqrt", "Abs", "Clip"),
    *("Scaler", "Normalizer", "Binarizer", "Imputer"),
}


def read_onnx(content: bytes) -> Trained:
    """Errors do not name the file. Nodes after the SVM are not read."""
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError:
        raise InputError("reading ONNX needs: pip install onnx onnxruntime") from None
    try:
        proto = onnx.load_model_from_string(content)
    except DecodeError:
        raise InputError("it starts like an ONNX model, but is damaged or cut short") from None
    nodes = [node for node in proto.graph.node if node.op_type in ("SVMClassifier", "SVMRegressor")]
    if len(nodes) != 1:
        raise InputError(
            f"it has {len(nodes)} SVMClassifier or SVMRegressor nodes, and one is needed"
        )
    [node] = nodes
    try:
        fields = {field.name: onnx.helper.get_attribute_value(field) for field in node.attribute}
        svm_type, model = (_regressor if node.op_type == "SVMRegressor" else _classifier)(fields)
        prepare = _steps_before(proto, node.input[0])
    except KeyError as error:
        raise InputError(f"its {node.op_type} has no {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"its {node.op_type} cannot be read: {error}") from None
    width = model.vectors.shape[1]
    return Trained(
        svm_type,
        model,
        coef_u=FLOAT32_UNIT,
        feature_count=width,
        prepare=prepare,
        is_prepared=bool(prepare),
        may_be_nu=True,
    )


def _classifier(fields: dict[str, Any]) -> tuple[SvmType, Model]:
    names = [name.decode() for name in fields.get("classlabels_strings", [])]
    classes = np.array(names or fields["classlabels_ints"], ndmin=1)
    counts = np.array(fields["vectors_per_class"], dtype=np.intp, ndmin=1)
    vectors = _vectors(fields, int(counts.sum()))
    slots = _floats(fields["coefficients"]).reshape(len(classes) - 1, len(vectors)).T
    rho = -_floats(fields["rho"])
    return SvmType.C_SVC, model_of_slots(_kernel(fields), classes, counts, vectors, slots, rho)


def _regressor(fields: dict[str, Any]) -> tuple[SvmType, Model]:
    vectors = _vectors(fields, fields["n_supports"])
    coef = _floats(fields["coefficients"]).reshape(len(vectors), 1)
    # Exporters leave `one_class` unset, but a regressor's coefficients have both signs.
    one_class = fields.get("one_class") or (coef > 0).all()
    model = Model(_kernel(fields), SIGNS, vectors, coef, _floats(fields["rho"]).reshape(1))
    return SvmType.ONE_CLASS if one_class else SvmType.EPSILON_SVR, model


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


def _steps_before(proto: Any, rows_name: str) -> Callable[[Any], Rows] | None:
    """The part of the graph that makes the SVM's input, as a function."""
    from onnx import TensorProto, helper

    graph = proto.graph
    needed = {rows_name}
    nodes: list[Any] = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)
    constants = [tensor for tensor in graph.initializer if tensor.name in needed]
    inputs = [v for v in graph.input if v.name in needed - {tensor.name for tensor in constants}]
    if len(inputs) != 1:
        raise InputError(f"it is fed by {len(inputs)} inputs, and one table is needed")
    if all(node.op_type in ("Cast", "Identity") for node in nodes):
        return None
    if unknown := {node.op_type for node in nodes} - PREPARING_OPERATORS:
        raise InputError(f"{min(unknown)} comes before it; certify the fitted Pipeline in Python")
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in constants):
        raise InputError("the steps before it keep their numbers in another file")
    outputs = [helper.make_empty_tensor_value_info(rows_name)]
    steps = helper.make_model(
        helper.make_graph(nodes, "steps", inputs, outputs, constants),
        opset_imports=proto.opset_import,
    )
    dtype = np.float64 if inputs[0].type.tensor_type.elem_type == TensorProto.DOUBLE else np.float32
    return lambda X: _run(steps, dense(as_rows(X)).astype(dtype))


def _run(steps: Any, X: Any) -> Rows:
    from onnx.reference import ReferenceEvaluator

    try:
        outputs: Any = ReferenceEvaluator(steps).run(None, {steps.graph.input[0].name: X})
        return outputs[0]
    except Exception as error:  # The evaluator wraps what NumPy raises in errors of many kinds.
        raise InputError(
            f"the steps before the SVM cannot take rows of {X.shape[1]} features: {error}"
        ) from error
