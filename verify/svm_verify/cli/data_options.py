"""The flags that say how to read DATA, for every command that takes it."""

from collections.abc import Callable
from typing import Any

import click

from svm_verify.cli.options import together


def _collect(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    ctx.params.setdefault("reading", {})[option.name] = value


def _option(flag: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(flag, callback=_collect, expose_value=False, **settings)


def _choice(*words: str) -> "click.Choice[str]":
    return click.Choice(words, case_sensitive=False)


# The command gets one argument, `reading`, to pass on as `read_data(source, **reading)`.
data_options = together(
    _option(
        "--label",
        metavar="COLUMN",
        help="The label, by name or number.  [default: label or target, else the last]",
    ),
    _option("--ignore", metavar="COLUMN", multiple=True, help="Leave this column out."),
    _option(
        "--keep", metavar="COLUMN", multiple=True, help="Use this id or text column as a feature."
    ),
    _option(
        "--spelling",
        type=_choice("merge", "exact"),
        help='Whether labels such as "Cat" and "cat" are one class or two.',
    ),
    _option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    _option(
        "--skip-rows",
        type=click.IntRange(min=0),
        default=0,
        show_default=False,
        metavar="N",
        help="Pass over the first N rows of the file.",
    ),
    _option(
        "--separator",
        type=_choice("comma", "semicolon", "tab", "pipe", "space"),
        metavar="NAME",
        help="comma, semicolon, tab, pipe or space.",
    ),
    _option("--decimal", type=_choice("point", "comma"), help="The decimal mark."),
    _option("--sheet", metavar="NAME", help="The workbook's sheet with the data."),
    _option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8."),
)
