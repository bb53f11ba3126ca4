"""`svm-verify solve`: the certified optimum of a data file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.linear_options import linear_options
from svm_verify.cli.options import (
    OUTPUT_FILE,
    json_option,
    nu_and_epsilon_options,
    svm_options,
    type_option,
    without_unset_settings,
)
from svm_verify.cli.output import finish, progress_bar
from svm_verify.cli.weight_options import weight_options

if TYPE_CHECKING:
    from svm_verify.optimum.solution import Solution


@click.command(short_help="Find the optimum of a data file, and certify it.")
@click.argument("data")
@type_option("c-svc")
@svm_options
@nu_and_epsilon_options(epsilon="0.1; 0 for linear-svr")
@linear_options
@weight_options
@click.option("--prove", is_flag=True, help="Also prove the optimum in ball arithmetic.")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    help="Write the model: as JSON if the name ends in .json, else for LIBSVM or LIBLINEAR.",
)
@data_options
@json_option
def solve(
    data: str,
    type: str | None,
    weights: str | None,
    prove: bool,
    output: Path | None,
    reading: dict[str, Any],
    as_json: bool,
    **settings: Any,
) -> None:
    """Find the optimum of DATA, certified to a KKT violation of 1e-9.

    DATA is a table (CSV, xlsx, Parquet, ARFF, …), an npz or svmlight file, or a fixture's name. If
    the optimum cannot be certified (or, with --prove, proved), the exit status is 3.
    """
    from svm_verify.formats.data import read_data
    from svm_verify.formats.tasks import task_of
    from svm_verify.formulations.catalogue import type_named

    formulation = type_named(type or "c-svc")
    table = read_data(data, wants=formulation.learns, **reading)
    task = task_of(table, type=formulation, weights=weights, **without_unset_settings(settings))

    from svm_verify.optimum.api import solve_task
    from svm_verify.optimum.result import account_of

    with progress_bar("Solving") as progress:
        solution = solve_task(task, progress, compiling=True)
    notes = _write(solution, output, table.first_index) if output else ()
    result = account_of(solution, data, prove=prove)
    finish(replace(result, notes=result.notes + notes), as_json)


def _write(solution: "Solution", path: Path, first_index: int) -> tuple[str, ...]:
    """Write a certified model, and return notes that say what was written."""
    from svm_verify.formats.models.json_model import write_model
    from svm_verify.formats.models.liblinear_model import write_liblinear
    from svm_verify.formats.models.libsvm_model import write_libsvm

    if not solution.certified:
        return (f"{path} was not written, since the model is not certified",)
    if path.suffix.lower() == ".json":
        write_model(solution.model, path, solution.task)
        return (f"wrote {path}",)
    model, formulation = solution.model, solution.task.formulation
    if formulation.only_kernel == "linear":
        library, numbering = "LIBLINEAR", write_liblinear(model, path, formulation)
    else:
        library, numbering = "LIBSVM", write_libsvm(model, path, formulation, first_index)
    renamed = ", ".join(f"{label!r} is {number}" for label, number in numbering.items())
    return (f"wrote {path} in {library}'s format" + (f", where {renamed}" if renamed else ""),)
