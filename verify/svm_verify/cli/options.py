"""Options that commands share, so that each has one name and one meaning."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds several options, in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def gamma_setting(text: str) -> float | str:
    """A number, or the word as typed, which `make_kernel` resolves or refuses."""
    try:
        return float(text)
    except ValueError:
        return text.lower()


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Seed of every random draw."
)
tol_option = click.option(
    "--tol", type=float, default=1e-3, help="The KKT violation allowed, at most 0.1."
)
precision_option = click.option(
    "--precision",
    type=click.Choice(["double", "single"], case_sensitive=False),
    default="double",
    help="single: the implementation does all its arithmetic in float32.",
)
kernel_parameter_options = together(
    click.option(
        "--gamma",
        type=gamma_setting,
        default="scale",
        metavar="G",
        help='A number, "scale" or "auto".',
    ),
    click.option("--degree", type=int, default=3, help="Of the poly kernel."),
    click.option("--coef0", type=float, default=0.0, help="Of the poly and sigmoid kernels."),
)
# Their names are the keywords of `make_task`.
svm_options = together(
    click.option("-C", "C", type=float, default=1.0, help="The penalty; inf is a hard margin."),
    click.option(
        "--kernel",
        type=click.Choice(
            ["rbf", "linear", "poly", "sigmoid", "precomputed"], case_sensitive=False
        ),
        default="rbf",
    ),
    kernel_parameter_options,
)
