"""Sort the outputs of an ONNX graph into labels and tables, and say how scores are laid out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.unwrapping import row_count
from svm_verify.checks.outputs import Expected
from svm_verify.core.arrays import Floats
from svm_verify.formats.models.onnx_graph import Graph


@dataclass(frozen=True, eq=False)
class OutputTable:
    """Numbers for each row, from the outputs `names`.

    If it `is_keyed`, each column was named for a class, and they were put in the classes' order.
    A lone column may be named for the first of two classes, where it is usually the later's.
    """

    names: tuple[str, ...]
    values: Floats
    is_keyed: bool = False
    is_of_first_class: bool = False


@dataclass(frozen=True, eq=False)
class Outputs:
    """All the outputs of a graph. `class_lists` are those that do not depend on the rows."""

    labels: dict[str, NDArray[Any]] = field(default_factory=dict)
    tables: list[OutputTable] = field(default_factory=list)
    class_lists: dict[str, list[Any]] = field(default_factory=dict)
    # ZipMaps whose keys are not the classes.
    other_keys: dict[str, list[Any]] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)


def read_outputs(graph: Graph, X: Any, classes: NDArray[Any]) -> Outputs:
    """Run the graph on raw rows, and sort what it gives."""
    outputs = sort_outputs(graph.run(X), row_count(X), classes)
    lists = {name: values.ravel().tolist() for name, values in graph.constant_outputs(X).items()}
    return replace(outputs, class_lists=lists)


def sort_outputs(named: Mapping[str, NDArray[Any]], count: int, classes: NDArray[Any]) -> Outputs:
    """Whole numbers and text are labels; other numbers, for each of `count` rows, are tables."""
    outputs = Outputs()
    for name, values in named.items():
        if len(values) != count or values.ndim > 2:
            outputs.unread.append(name)
        elif isinstance(values[0], dict):
            is_keyed = set(values[0]) == set(classes.tolist())
            keys = classes.tolist() if is_keyed else list(values[0])
            table = np.array([[row[key] for key in keys] for row in values], dtype=np.float64)
            if is_keyed or len(keys) > len(classes):
                outputs.tables.append(OutputTable((name,), table, is_keyed))
            else:
                outputs.other_keys[name] = keys
        elif values.dtype.kind == "f":
            outputs.tables.append(
                OutputTable((name,), values.reshape(count, -1).astype(np.float64))
            )
        elif values.size == count:
            outputs.labels[name] = values.ravel()
        else:
            outputs.unread.append(name)
    tables = outputs.tables
    if len(tables) == len(classes) > 1 and all(table.values.shape[1] == 1 for table in tables):
        # skl2onnx's zipmap="columns" gives each class an output of its own.
        names = tuple(table.names[0] for table in tables)
        tables[:] = [OutputTable(names, np.hstack([table.values for table in tables]))]
    return outputs


def score_layouts(expected: Expected, width: int, *, may_negate: bool) -> Iterator[Expected]:
    """The scores due, in each layout of `width` columns that exporters use.

    Two classes get the columns f and −f; skl2onnx's `raw_scores` multiplies those by −1. More get
    LIBSVM's score for each pair, or scikit-learn's for each class.
    """
    f, allowance = expected.scores, expected.allowance
    count = expected.scheme.class_count
    if count <= 2 and width == 1:
        yield expected
    if count == 2 and width == 2:
        for sign in (1, -1) if may_negate else (1,):
            yield replace(expected, scores=sign * f * [1, -1], allowance=allowance * np.ones(2))
    if count > 2 and width == f.shape[1]:
        yield replace(expected, scores=-f)
    if count > 2 and width == count:
        yield expected.by_class()
