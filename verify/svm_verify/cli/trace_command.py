"""`svm-verify trace`."""

from pathlib import Path
from typing import Any

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.options import (
    FIGURES_FOLDER,
    json_option,
    svm_options,
    without_unset_settings,
)
from svm_verify.cli.output import show
from svm_verify.tolerances.stopping import DEFAULT_TOL, LOOSEST_TOL

RULES = ("second-order", "max-violating", "article", "article-kkt", "article-repaired")
MOST_STEPS = 2000


@click.command()
@click.argument("source", metavar="DATA")
@click.option(
    "--rule",
    type=click.Choice(RULES, case_sensitive=False),
    default=RULES[0],
    help="How each pair is chosen.",
)
@click.option(
    "--fractions/--floats",
    "exact",
    default=None,
    help="The arithmetic.  [default: fractions where possible]",
)
@click.option(
    "--steps",
    type=click.IntRange(1, MOST_STEPS),
    metavar="N",
    help="Stop after N steps.  [default: 12 in fractions, 200 in floats]",
)
@click.option(
    "--tol",
    type=float,
    help=f"Stop at this KKT violation.  [default: 0 in fractions, {DEFAULT_TOL} in floats]",
)
@svm_options
@click.option(
    "--figures",
    type=FIGURES_FOLDER,
    help="Draw the steps and the climb of W in this folder.",
)
@json_option
@data_options
def trace(
    source: str,
    rule: str,
    exact: bool | None,
    steps: int | None,
    tol: float | None,
    figures: Path | None,
    as_json: bool,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Show SMO step by step, in fractions or floats.

    DATA is a file of two classes and at most 1,000 rows, or a fixture such as six-point or
    four-point. A fixture brings its own C and kernel, which the options override.
    """
    from svm_verify.article.goal import goal_of
    from svm_verify.article.loading import as_typed, load_example
    from svm_verify.article.tracing import trace_of
    from svm_verify.report.trace import trace_record, trace_text

    if tol is not None and not 0 <= tol <= LOOSEST_TOL:
        raise click.BadParameter(
            f"it must be from 0 to {LOOSEST_TOL}, not {tol}", param_hint="--tol"
        )
    example = load_example(source, reading, exact, **without_unset_settings(settings))
    if example.is_exact:
        run = trace_of(example, rule, steps or 12, as_typed(tol or 0))
    else:
        run = trace_of(example, rule, steps or 200, DEFAULT_TOL if tol is None else tol)
    goal, written = goal_of(example), []
    if figures:
        from svm_verify.report.trace_figures import write_figures

        written = write_figures(run, goal, figures)
    show((trace_record if as_json else trace_text)(run, goal, source, written))
