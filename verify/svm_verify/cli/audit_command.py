"""`svm-verify audit`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from svm_verify.cli.options import OUTPUT_FOLDER, without_unset_settings
from svm_verify.cli.output import finish, progress_bar, report_options
from svm_verify.cli.target_options import case_options, target_options

_existing_file = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("target", required=False)
@target_options
@case_options
@click.option(
    "--approximate",
    is_flag=True,
    help="For a gradient solver: ask only whether it descends the right objective.",
)
@click.option("--case", "case_file", type=_existing_file, help="Rerun a case saved by --save.")
@click.option("--list", "listing", is_flag=True, help="List the chosen cases and their tags.")
@click.option(
    "--expected-failures", type=_existing_file, help='Known failures, as "case: reason" lines.'
)
@click.option("--shrink/--no-shrink", default=True, help="Cut a failing case down to a few rows.")
@click.option(
    "--save",
    type=OUTPUT_FOLDER,
    help="Save failing cases there, with their right answers.",
)
@report_options
def audit(
    listing: bool, as_json: bool, junit: Path | None, html: Path | None, **options: Any
) -> None:
    """Run an SVM on problems with known answers, and judge it.

    TARGET is a built-in name such as sklearn or reference, module:attr, or path/file.py:attr.
    attr is a scikit-learn-style class or instance, a function that trains, or one that loads a
    model and only predicts.
    """
    if listing:
        _list_cases(options, as_json)
        return
    from svm_verify.auditing import run

    if click.get_current_context().get_parameter_source("tol") is ParameterSource.DEFAULT:
        del options["tol"]  # --approximate has its own.
    with progress_bar("Auditing") as progress:
        result = run.audit(
            exhibits=html is not None, progress=progress, **without_unset_settings(options)
        )
    finish(result, as_json, junit, html)


def _list_cases(options: dict[str, Any], as_json: bool) -> None:
    from svm_verify.auditing.selection import CHOICES, choose_cases
    from svm_verify.formulations.catalogue import linear_type_like
    from svm_verify.report.json_text import dumps
    from svm_verify.targets.session import types_of

    types = types_of(options["target"], options["type"], options["command"])
    if options["approximate"]:
        types = tuple(dict.fromkeys(map(linear_type_like, types)))
    names = ("suite", "only", "skip", "approximate", *CHOICES)
    cases = choose_cases(types, **{name: options[name] for name in names})
    if as_json:
        click.echo(dumps({"cases": [case.summary for case in cases]}))
        return
    for case in cases:
        click.echo(f"{case.name:30} {case.exposes}  [{' '.join(sorted(case.tags))}]")
