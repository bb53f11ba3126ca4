"""Ask an export for one row at a time, as a service is asked.

Code that takes its categories, its scale or its fill from the batch is right on all of X at once.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.exports.comparing import Reference
from svm_verify.certifying.exports.sides import ModelFile, Refusal, Side, Wrapped
from svm_verify.certifying.graph_outputs import Outputs
from svm_verify.certifying.raw_rows import RawRows
from svm_verify.certifying.unwrapping import row_count
from svm_verify.core.errors import InputError

ROWS_ALONE = 24
# Where the shape of one row's answers is ambiguous, a batch of its copies stands in.
COPIES = 7


def differs_alone(reference: Reference, export: Side) -> tuple[Reference, Side] | None:
    """The rows and the export as it was asked, if it then differs and its source does not."""
    if isinstance(export, ModelFile):
        return None
    alone = Alone(export)
    is_its_fault = differs(reference, alone) and not differs(reference, Alone(reference.source))
    return (reference, alone) if is_its_fault else None


def differs(reference: Reference, side: Side) -> bool:
    """Whether a side answers these rows wrongly, or refuses them."""
    with suppress(InputError):
        return any(one.finding.failed for one in reference.judge(side))
    return True


class Alone(Wrapped):
    """A side whose answers for some of the rows are asked a row at a time."""

    def __init__(self, export: Side) -> None:
        self.export, self.name = export, export.name

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        whole, count = self.export.outputs(X, classes), row_count(X)
        labels = {name: values.astype(object) for name, values in whole.labels.items()}
        tables = [replace(table, values=table.values.copy()) for table in whole.tables]
        for row in np.unique(np.linspace(0, count - 1, ROWS_ALONE).astype(int)).tolist():
            if own := self._one(X, row, classes, whole):
                for name, values in labels.items():
                    values[row] = own.labels[name].tolist()[0]
                for table, one in zip(tables, own.tables, strict=True):
                    table.values[row] = one.values[0]
        return replace(whole, labels=labels, tables=tables)

    def _one(self, X: Any, row: int, classes: NDArray[Any], whole: Outputs) -> Outputs | None:
        """None if its answers are laid out otherwise, as when a score is taken for a label."""
        rows = RawRows(X, frozenset())
        try:
            own = self.export.outputs(rows.some(np.full(1, row)).X, classes)
            if _layout(own) == _layout(whole):
                return own
        except InputError as error:
            if isinstance(error, Refusal):
                raise
        own = self.export.outputs(rows.some(np.full(COPIES, row)).X, classes)
        return own if _layout(own) == _layout(whole) else None


def _layout(outputs: Outputs) -> tuple[list[str], list[int]]:
    return list(outputs.labels), [table.values.shape[1] for table in outputs.tables]
