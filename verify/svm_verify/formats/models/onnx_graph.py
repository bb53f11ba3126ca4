"""An ONNX file as ONNX Runtime runs it, which is what its users will get.

`onnx.reference` would not do: it computes some operators differently, such as Normalizer.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.errors import InputError
from svm_verify.core.findings import first_few

# Cells of the input that are made dense at one time.
BATCH_CELLS = 2**22
LOCALE_ADVICE = (
    " Its text step needs a locale, by default en_US.UTF-8. If this machine lacks that, install it"
    ' or export with options={TfidfVectorizer: {"locale": "C.UTF-8"}}.'
)
FATAL_ONLY = 4


class CannotRun(InputError):
    """ONNX Runtime loads the graph, but raises an error on the rows."""


@dataclass(frozen=True, eq=False)
class Graph:
    """An ONNX graph that can be run, whole or in part.

    `proto` is an `onnx.ModelProto`.
    """

    proto: Any

    @classmethod
    def of(cls, content: bytes) -> Self:
        try:
            import onnx
            import onnxruntime  # noqa: F401
            from google.protobuf.message import DecodeError
        except ImportError:
            raise InputError("reading ONNX needs: pip install onnx onnxruntime") from None
        try:
            proto = onnx.load_model_from_string(content)
        except DecodeError:
            raise InputError("it starts like an ONNX model, but is damaged or cut short") from None
        if any(t.data_location == onnx.TensorProto.EXTERNAL for t in proto.graph.initializer):
            raise InputError("it keeps its numbers in another file: save it as one file")
        return cls(proto)

    @property
    def nodes(self) -> list[Any]:
        return list(self.proto.graph.node)

    @property
    def inputs(self) -> list[Any]:
        constants = {tensor.name for tensor in self.proto.graph.initializer}
        return [value for value in self.proto.graph.input if value.name not in constants]

    @property
    def widths(self) -> list[int]:
        """How many columns each input takes, or 0 if it does not say."""
        return [(*_shape(value)[1:], 1)[0] for value in self.inputs]

    def load(self) -> None:
        """Raise `InputError` now if ONNX Runtime cannot load the graph."""
        _ = self._session

    def nodes_for(self, names: Iterable[str], given: Iterable[str] = ()) -> list[Any]:
        """The nodes, in order, that compute the values `names` from the inputs or those `given`."""
        known = set(given)
        needed, nodes = set(names) - known, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed |= set(node.input) - known
                nodes.append(node)
        return nodes[::-1]

    def up_to(self, *names: str) -> "Graph":
        """The part of the graph that computes the values `names`, with those as its outputs."""
        from onnx import helper

        nodes = self.nodes_for(names)
        read = {name for node in nodes for name in node.input}
        constants = [tensor for tensor in self.proto.graph.initializer if tensor.name in read]
        outputs = [helper.make_empty_tensor_value_info(name) for name in names]
        part = helper.make_model(
            helper.make_graph(nodes, "part", self.inputs, outputs, constants),
            opset_imports=self.proto.opset_import,
            ir_version=self.proto.ir_version,
            functions=self.proto.functions,
        )
        return Graph(part)

    def run(self, X: Any) -> dict[str, NDArray[Any]]:
        """Each output by name, for raw rows: an array, a sparse table, a DataFrame or texts.

        A ZipMap's output is an array of dictionaries. Outputs that do not depend on the rows are
        left out.
        """
        session, names = self._session, self._varying_outputs()
        parts = []
        for count, feed in self._feeds(X):
            try:
                parts.append([np.asarray(value)[:count] for value in session.run(names, feed)])
            except Exception as error:  # ONNX Runtime's errors share no other base.
                raise CannotRun(f"ONNX Runtime cannot run it on these rows: {error}") from error
        return {name: np.concatenate([part[i] for part in parts]) for i, name in enumerate(names)}

    def constant_outputs(self, X: Any) -> dict[str, NDArray[Any]]:
        """The outputs that `run` leaves out, such as a list of the classes."""
        varying = self._varying_outputs()
        names = [value.name for value in self.proto.graph.output if value.name not in varying]
        values = self._session.run(names, next(self._feeds(X))[1]) if names else []
        return dict(zip(names, map(np.asarray, values), strict=True))

    def _varying_outputs(self) -> list[str]:
        varying = {value.name for value in self.inputs}
        for node in self.nodes:
            if varying.intersection(node.input):
                varying.update(node.output)
        return [value.name for value in self.proto.graph.output if value.name in varying]

    @cached_property
    def _session(self) -> Any:
        import onnxruntime
        from onnx import TensorProto

        if any(node.op_type == "Loop" for node in self.nodes):
            raise InputError("it has a Loop, which may never end: certify the model in Python")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = FATAL_ONLY
        try:
            return onnxruntime.InferenceSession(
                self.proto.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:
            is_double = any(v.type.tensor_type.elem_type == TensorProto.DOUBLE for v in self.inputs)
            advice = " Export it for float32 rows, which its SVM operators need." * is_double
            if any(node.op_type == "StringNormalizer" for node in self.nodes):
                advice += LOCALE_ADVICE
            raise InputError(
                f"ONNX Runtime cannot load it, so its answers cannot be judged.{advice} {error}"
            ) from error

    def _feeds(self, X: Any) -> Iterator[tuple[int | None, dict[str, NDArray[Any]]]]:
        """The inputs for each batch, and how many of its rows are real if it had to be filled."""
        if [value.type.HasField("map_type") for value in self.inputs] == [True]:
            # A DictVectorizer's graph takes one dictionary a call.
            yield from ((None, {self.inputs[0].name: record}) for record in X)
            return
        tables = self._tables(X)
        count = tables[0].shape[0]
        fixed = next(iter(_shape(self.inputs[0])), 0)
        size = fixed or max(1, BATCH_CELLS // sum(table.shape[1] for table in tables))
        for start in range(0, count, size):
            real = min(size, count - start)
            rows = start + np.arange(fixed or real) % real
            feed = {v.name: _typed(t[rows], v) for v, t in zip(self.inputs, tables, strict=True)}
            yield real if real < fixed else None, feed

    def _tables(self, X: Any) -> list[Any]:
        """A table for each input: the DataFrame's column of that name, or else the next columns."""
        if not self.inputs:
            raise InputError("it has no input")
        names = [value.name for value in self.inputs]
        if hasattr(X, "columns"):
            # Exporters replace the characters that an identifier cannot have.
            columns = {_plain(c): c for c in X.columns} | {c: c for c in X.columns}
            missing = [name for name in names if name not in columns]
            if not missing:
                return [np.asarray(X[columns[name]]).reshape(-1, 1) for name in names]
            if len(missing) < len(names):
                raise InputError(f"X lacks columns that the graph takes: {first_few(missing, 3)}")
        if sparse.issparse(X):
            table = sparse.csr_array(X)
        else:
            table = np.asarray(X, dtype=None if hasattr(X, "dtype") else object)
            table = table.reshape(-1, 1) if table.ndim == 1 else table
        if table.ndim != 2 or 0 in table.shape:
            raise InputError(f"X must be a table of rows and features, not of shape {table.shape}")
        widths = self.widths
        if widths == [0]:
            return [table]
        if sparse.issparse(table) and table.shape[1] < sum(widths):
            # A sparse file does not show its trailing columns of zeros.
            table = sparse.csr_array(table, shape=(table.shape[0], sum(widths)))
        if table.shape[1] != sum(widths):
            raise InputError(f"the graph takes {sum(widths)} features, and X has {table.shape[1]}")
        ends = np.cumsum(widths)
        return [table[:, end - width : end] for end, width in zip(ends, widths, strict=True)]


def _plain(name: Any) -> str:
    return "".join(c if c.isalnum() else "_" for c in str(name))


def _shape(value: Any) -> list[int]:
    """An input's shape, with 0 where any length will do."""
    tensor = value.type.tensor_type
    return (
        [max(dim.dim_value, 0) for dim in tensor.shape.dim] if tensor.HasField("shape") else [0, 0]
    )


def _typed(table: Any, value: Any) -> NDArray[Any]:
    """The table with the input's type and number of axes."""
    from onnx import helper

    cells = table.toarray() if sparse.issparse(table) else table
    try:
        dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        with np.errstate(over="ignore", invalid="raise"):
            typed = cells.astype(str).astype(object) if dtype.kind == "O" else cells.astype(dtype)
    except (KeyError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"X does not suit the graph's input {value.name!r}: {error}") from error
    return typed.ravel() if len(_shape(value)) == 1 else typed
