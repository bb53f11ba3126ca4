"""`svm-verify mercer`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from svm_verify.cli.options import (
    degree_and_coef0_options,
    json_option,
    seed_option,
    without_unset_settings,
)
from svm_verify.cli.output import finish
from svm_verify.core.errors import InputError

if TYPE_CHECKING:
    from svm_verify.core.findings import Result

BUILT_IN = ("rbf", "linear", "poly", "sigmoid")


@click.command()
@click.argument("kernel")
@click.option(
    "--gamma", type=float, default=1.0, metavar="G", help="Of a built-in kernel, or of a function."
)
@degree_and_coef0_options
@click.option(
    "--features", type=click.IntRange(1, 10_000), metavar="N", help="Try only this dimension."
)
@click.option("--positive", is_flag=True, help="Try only points whose coordinates are above 0.")
@seed_option
@json_option
def mercer(kernel: str, as_json: bool, **search: Any) -> None:
    """Is this a kernel? If not, show a witness.

    KERNEL is rbf, linear, poly or sigmoid; a function of two points or of two matrices, as
    module:name or file.py:name; or a file that holds a Gram matrix.
    """
    parameters = {name: search.pop(name) for name in ("gamma", "degree", "coef0")}
    # What a user's function prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        result = _check(kernel, parameters, search)
    finish(result, as_json)


def _check(kernel: str, parameters: dict[str, Any], search: dict[str, Any]) -> "Result":
    from svm_verify.kernels.kernel import Kernel
    from svm_verify.mercer import check_gram, check_kernel

    if kernel.lower() in BUILT_IN:
        built_in = Kernel(kernel.lower(), **parameters)
        return check_kernel(built_in.matrix, name=str(built_in), **search)
    typed = without_unset_settings(parameters)
    if Path(kernel).is_file() and not kernel.endswith(".py"):
        from svm_verify.formats.data import read_matrix

        if stray := [*typed, *(name for name in ("features", "positive") if search[name])]:
            raise InputError(f"--{stray[0]} does not apply to a Gram matrix file")
        return check_gram(read_matrix(kernel), name=kernel)
    from svm_verify.targets.importing import find, names_an_object

    if names_an_object(kernel):
        function = find(kernel)
        return check_kernel(lambda x, z: function(x, z, **typed), name=kernel, **search)
    raise InputError(
        f"{kernel!r} is not a Gram matrix file, a function as module:name or file.py:name, "
        f"or one of {', '.join(BUILT_IN)}"
    )
