"""What a model file predicts, to compare with what its author's program printed."""

import numpy as np

from svm_verify.certifying.training_set import rows_for, same_width
from svm_verify.errors import InputError
from svm_verify.formats.reading import Data
from svm_verify.formats.trained import Trained


def predictions_text(trained: Trained, data: Data) -> str:
    """A line for each row, as `svm-predict` writes them: the model's label, or its estimate."""
    rows, model = rows_for(trained, data.X), trained.for_serials(data.serials).model
    if model.kernel.name == "precomputed":
        assert model.support is not None
        # In LIBSVM's form, entry 0 is the row's own number.
        rows = rows[:, 1:] if data.first_index == 0 else rows
        if not np.isin(model.support, range(rows.shape[1])).all():
            raise InputError("each row needs its kernel value with every training row")
    else:
        shift = trained.first_index - data.first_index if trained.from_libsvm else 0
        rows, model = same_width(rows, model, shift)
    values = model.scores(rows)[:, 0] if trained.svm_type.regresses else model.predict(rows)
    return "".join(f"{value}\n" for value in values.tolist())
