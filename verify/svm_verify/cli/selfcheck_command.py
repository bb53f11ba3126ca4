"""`svm-verify selfcheck`."""

from pathlib import Path

import click

from svm_verify.cli.options import seed_option
from svm_verify.cli.output import finish, progress_bar, report_options


@click.command(short_help="Check this installation against independent solvers.")
@seed_option
@report_options
def selfcheck(seed: int, as_json: bool, junit: Path | None, html: Path | None) -> None:
    """Check the reference SVM and the exact estimators against independent oracles.

    They are CVXPY, SymPy's exact solutions, Mercer's condition, scikit-learn and the proved
    golden vectors.
    """
    from svm_verify.selfcheck.run import check_reference

    with progress_bar("Checking") as progress:
        result = check_reference(seed, progress)
    finish(result, as_json, junit, html)
