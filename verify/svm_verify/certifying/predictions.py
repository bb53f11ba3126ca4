"""What a model file predicts, to compare with what its author's program printed."""

from typing import Any

import numpy as np

from svm_verify.certifying.files import lined_up, rows_for, same_width
from svm_verify.certifying.graph import graph_predictions
from svm_verify.core.errors import InputError
from svm_verify.formats.models.trained import Trained
from svm_verify.formats.reading import Data


def predictions_of(trained: Trained, table: Data, asked: Data) -> list[Any]:
    """The model's label, or its estimate, for each row `asked`. `table` is the training file."""
    if trained.graph:
        return list(graph_predictions(trained.graph, asked.X, trained.model).tolist())
    rows, model = rows_for(trained, asked.X), trained.for_serials(asked.serials).model
    # Only a file that uses index 0, after a training file that did not, starts a column earlier.
    shift = table.first_index - asked.first_index
    if model.kernel.name == "precomputed":
        assert model.support is not None
        # In LIBSVM's form, entry 0 is the row's own number.
        rows = rows[:, shift:] if shift else rows
        if not np.isin(model.support, range(rows.shape[1])).all():
            raise InputError("each row needs its kernel value with every training row")
    elif not trained.from_libsvm:
        if shift:
            raise InputError("it uses index 0, but the training data counts its features from 1")
        rows, model = same_width(rows, model, 0)
    elif isinstance(table.X, np.ndarray):
        # A table has no indices, so the support vectors show which column is the model's first.
        model = lined_up(trained, rows_for(trained, table.X))[1]
        rows, model = same_width(rows, model, shift)
    else:
        rows, model = same_width(rows, model, trained.first_index - asked.first_index)
    return list(model.predict(rows).tolist())
