"""Options that commands share, so that each has one name and one meaning."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from svm_verify.tolerances.stopping import DEFAULT_TOL, LOOSEST_TOL

Command = TypeVar("Command", bound=Callable[..., Any])

SVM_SETTINGS = (
    *("C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0"),
    *("class_weight", "weights"),
)
# Those of formulations/catalogue.py, which --help would have to wait for NumPy to import.
TYPE_NAMES = ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class", "linear-svc", "linear-svr")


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


def type_name(text: str) -> str:
    """A type as the catalogue spells it. One that is unknown is refused there."""
    return text.lower().replace("_", "-")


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


def type_option(default: str, *more: str) -> Callable[[Command], Command]:
    """`--type`, in lower case, or None. `default` says what that means; `more` are other words."""
    return click.option(
        "--type",
        type=type_name,
        metavar="TYPE",
        help=f"One of {', '.join((*TYPE_NAMES, *more))}.  [default: {default}]",
    )


def nu_and_epsilon_options(nu: str = "0.5", epsilon: str = "0.1") -> Callable[[Command], Command]:
    """`--nu` and `--epsilon`, or None. The arguments say what that means."""
    return together(
        click.option("--nu", type=float, help=f"Of the nu types and one-class.  [default: {nu}]"),
        click.option(
            "--epsilon", type=float, help=f"Half the width of an SVR's tube.  [default: {epsilon}]"
        ),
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
