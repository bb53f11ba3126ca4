"""Options that commands share, so that each has one name and one meaning."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from svm_verify.tolerances.stopping import DEFAULT_TOL, LOOSEST_TOL

Command = TypeVar("Command", bound=Callable[..., Any])

SVM_SETTINGS = ("C", "kernel", "gamma", "degree", "coef0", "class_weight", "weights")


class OutputFolder(click.Path):
    """A folder to write to. `replaces` matches the files in it that a run may write over."""

    def __init__(self, replaces: str | None = None) -> None:
        super().__init__(file_okay=False, writable=True, path_type=Path)
        self.replaces = replaces


# An option of one of these types is kept off the run's inputs: see overwriting.py.
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
OUTPUT_FOLDER = OutputFolder()
FIGURES_FOLDER = OutputFolder("*.png")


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


def without_unset_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the SVM settings that were not typed: only typed ones are an error without --data."""
    source = click.get_current_context().get_parameter_source
    unset = [name for name in SVM_SETTINGS if source(name) is ParameterSource.DEFAULT]
    return {name: value for name, value in options.items() if name not in unset}


def jobs_option(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--jobs",
        type=click.IntRange(min=0),
        metavar="N",
        help=f"Workers; 0 runs in this process.  [default: {default}]",
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seed of every random draw."
)
tol_option = click.option(
    "--tol",
    type=float,
    default=DEFAULT_TOL,
    help=f"The KKT violation allowed, at most {LOOSEST_TOL}.",
)
precision_option = click.option(
    "--precision",
    type=click.Choice(["double", "single"], case_sensitive=False),
    default="double",
    help="single: the implementation does all its arithmetic in float32.",
)
degree_and_coef0_options = together(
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
    click.option(
        "--gamma",
        type=gamma_setting,
        default="scale",
        metavar="G",
        help='A number, "scale" or "auto".',
    ),
    degree_and_coef0_options,
)
