"""The flags that name a target and choose its cases, for `audit` and `golden`."""

from typing import Any

import click
from click.core import ParameterSource

from svm_verify.cli.data_options import data_options
from svm_verify.cli.options import precision_option, seed_option, svm_options, together, tol_option
from svm_verify.cli.weight_options import weight_options

SVM_SETTINGS = ("C", "kernel", "gamma", "degree", "coef0", "class_weight", "weights")

# Their names are the keywords of `open_target`. The command declares TARGET itself.
target_options = together(
    click.option("--command", metavar="LINE", help="Run this program, in any language, as TARGET."),
    click.option(
        "--jobs",
        type=click.IntRange(min=0),
        metavar="N",
        help="Workers; 0 runs in this process, for a debugger.  [default: one a core]",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=30.0,
        metavar="SECONDS",
        help="For each case, start-up excluded.",
    ),
)

# Their names are keywords of `audit`.
case_options = together(
    click.option(
        "--suite",
        type=click.Choice(["core", "stress", "all"], case_sensitive=False),
        default="core",
        help="core: what any correct SVM passes. stress: where its accuracy ends.",
    ),
    click.option("--only", metavar="TAG", multiple=True, help="Tags or case names; * is allowed."),
    click.option("--skip", metavar="TAG", multiple=True, help="Tags or case names to leave out."),
    seed_option,
    tol_option,
    precision_option,
    click.option("--data", metavar="DATA", help="Your own data, with the settings below."),
    svm_options,
    weight_options,
    data_options,
)


def without_unset_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the SVM settings that were not typed: only typed ones are an error without --data."""
    source = click.get_current_context().get_parameter_source
    unset = [name for name in SVM_SETTINGS if source(name) is ParameterSource.DEFAULT]
    return {name: value for name, value in options.items() if name not in unset}
