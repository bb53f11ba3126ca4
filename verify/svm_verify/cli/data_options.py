"""The flags that say how to read DATA, for every command that takes it."""

from collections.abc import Callable
from typing import Any

import click

from svm_verify.cli.options import together


def _collect(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    ctx.params.setdefault("reading", {})[option.name] = value


def _option(flag: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(flag, callback=_collect, expose_value=False, **settings)


# The command gets one argument, `reading`, to pass on as `read_data(source, **reading)`.
data_options = together(
    _option("--label", metavar="COLUMN", help="The label's name or number.  [default: the last]"),
    _option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable."),
)
