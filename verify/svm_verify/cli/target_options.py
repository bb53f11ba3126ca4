"""The flags that name a target and choose its cases, for `audit` and `golden`."""

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.linear_options import linear_options
from svm_verify.cli.options import (
    jobs_option,
    nu_and_epsilon_options,
    precision_option,
    seed_option,
    svm_options,
    together,
    tol_option,
    type_option,
)
from svm_verify.cli.weight_options import weight_options

# Their names are the keywords of `open_target`. The command declares TARGET itself.
target_options = together(
    click.option("--command", metavar="LINE", help="Run this program, in any language, as TARGET."),
    jobs_option("one a core, up to 4"),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=30.0,
        metavar="SECONDS",
        help="For each case, start-up excluded.",
    ),
)

only_option = click.option(
    "--only", metavar="TAG", multiple=True, help="Tags or case names; * is allowed."
)

# Their names are keywords of `audit`.
case_options = together(
    type_option("TARGET's own", "all"),
    click.option(
        "--suite",
        type=click.Choice(["core", "stress", "all"], case_sensitive=False),
        default="core",
        help="core: what any correct SVM passes. stress: where its accuracy ends.",
    ),
    only_option,
    click.option("--skip", metavar="TAG", multiple=True, help="Tags or case names to leave out."),
    seed_option,
    tol_option,
    precision_option,
    click.option("--data", metavar="DATA", help="Your own data, with the settings below."),
    svm_options,
    nu_and_epsilon_options(),
    linear_options,
    weight_options,
    data_options,
)
