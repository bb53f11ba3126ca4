"""`svm-verify certify`: judge one trained model file against its training data."""

from pathlib import Path
from typing import Any

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.linear_options import linear_options
from svm_verify.cli.options import (
    OUTPUT_FILE,
    nu_and_epsilon_options,
    precision_option,
    tol_option,
    type_option,
)
from svm_verify.cli.output import finish, report_options
from svm_verify.cli.weight_options import weight_options


@click.command()
@click.argument("model")
@click.argument("data")
@type_option("what MODEL says")
@click.option("-C", "C", type=float, help="The penalty; inf is a hard margin.  [default: inferred]")
@nu_and_epsilon_options("inferred", "inferred")
@linear_options
@weight_options
@click.option(
    "--predictions",
    type=OUTPUT_FILE,
    help="Also write what the model predicts, a line for each row.",
)
@click.option("--predict-on", metavar="DATA", help="The rows to predict.  [default: DATA]")
@tol_option
@precision_option
@data_options
@report_options
def certify(
    model: str,
    data: str,
    type: str | None,
    weights: str | None,
    class_weight: Any,
    multiclass: Any,
    predictions: Path | None,
    predict_on: str | None,
    tol: float,
    precision: str,
    reading: dict[str, Any],
    as_json: bool,
    junit: Path | None,
    html: Path | None,
    **settings: Any,
) -> None:
    """Judge a trained model file against its training data.

    MODEL is a LIBSVM or LIBLINEAR model, ONNX, or the JSON that `solve` writes. DATA is the rows
    that it was trained on, in any order, after any scaling that MODEL does not hold.
    """
    from svm_verify.certifying.files import certify_file
    from svm_verify.certifying.predictions import predictions_of
    from svm_verify.certifying.training import Training
    from svm_verify.core.errors import about
    from svm_verify.formats.data import read_data, read_like, read_weights
    from svm_verify.formats.files import write_atomically
    from svm_verify.formats.models.model_file import read_model
    from svm_verify.report.escape import on_one_line
    from svm_verify.tolerances.bar import Bar

    if predict_on and not predictions:
        raise click.UsageError("--predict-on needs --predictions FILE to write to")
    trained = read_model(model)
    width = trained.stated.feature_count or trained.model.vectors.shape[1]
    table = read_data(data, wants=trained.learns, width=width, **reading)
    asked = read_like(table, predict_on, **reading) if predict_on else table
    sample_weight = read_weights(weights) if weights else None
    bar = Bar.of(tol, precision)
    training = Training(
        table.X, table.y, bar, sample_weight, class_weight, type, settings, multiclass=multiclass
    )
    result = certify_file(model, trained.for_serials(table.serials), training, table.written_index)
    if predictions:
        with about(predict_on or data):
            values = predictions_of(trained, table, asked)
        write_atomically(predictions, "".join(f"{on_one_line(str(v))}\n" for v in values))
    finish(result, as_json, junit, html)
