"""`svm-verify certify-export`: hold one model file to another."""

from pathlib import Path
from typing import Any

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.output import finish, report_options


@click.command("certify-export")
@click.argument("model")
@click.argument("exported")
@click.argument("data")
@data_options
@report_options
def certify_export(
    model: str,
    exported: str,
    data: str,
    reading: dict[str, Any],
    as_json: bool,
    junit: Path | None,
    html: Path | None,
) -> None:
    """Hold an exported model file to its source.

    MODEL and EXPORTED are LIBSVM, ONNX or JSON files. DATA is any rows that MODEL takes; it needs
    no labels. A failure names the first stage that differs.
    """
    from svm_verify.certifying.exports.api import certify_sides
    from svm_verify.certifying.exports.sides import side_of
    from svm_verify.core.formulation import Learns
    from svm_verify.formats.data import read_data

    source, export = side_of(model), side_of(exported)
    table = read_data(data, wants=Learns.NOTHING, width=source.width(), **reading)
    finish(certify_sides(source, export, table.X, table.written_index), as_json, junit, html)
