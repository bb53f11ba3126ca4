"""What a model file predicts, to compare with what its author's program printed."""

from dataclasses import replace

import numpy as np

from svm_verify.certifying.training_set import rows_for, same_width
from svm_verify.core.arrays import dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import first_few
from svm_verify.formats.models.trained import Trained
from svm_verify.formats.reading import Data


def with_columns_of(training: Data, asked: Data) -> Data:
    """The rows `asked`, with named columns in the training table's order. A model has no names."""
    wanted, own = training.feature_names, asked.feature_names
    if wanted is None or own is None or wanted == own:
        return asked
    if len(set(wanted)) < len(wanted) or len(set(own)) < len(own):
        raise InputError("its columns are not the training data's, and a name occurs twice")
    # A text column is one feature for each word, "column=word". Some words may not occur here.
    worded = tuple({name[: name.index("=") + 1] for name in own if "=" in name})
    place = {name: column for column, name in enumerate(own)}
    if missing := [name for name in wanted if name not in place and not name.startswith(worded)]:
        raise InputError(f"it lacks features of the training data: {first_few(missing, 3)}")
    if unknown := sorted(set(own) - set(wanted)):
        raise InputError(f"it has features that the training data lacks: {first_few(unknown, 3)}")
    padded = np.pad(dense(asked.X), [(0, 0), (0, 1)])
    rows = padded[:, [place.get(name, len(own)) for name in wanted]]
    return replace(asked, X=rows, feature_names=wanted)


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
