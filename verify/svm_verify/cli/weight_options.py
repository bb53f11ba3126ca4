"""The flags that weight classes and rows, for every command that takes them."""

import click

from svm_verify.cli.options import together


def _class_weight(
    ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float] | str | None:
    if texts == ("balanced",):
        return "balanced"
    try:
        return {label: float(w) for label, w in (text.rsplit("=", 1) for text in texts)} or None
    except ValueError:
        raise click.BadParameter('write LABEL=WEIGHT, or "balanced" alone') from None


weight_options = together(
    click.option(
        "--class-weight",
        multiple=True,
        callback=_class_weight,
        metavar="LABEL=W",
        help='A factor on C for one class. Repeatable; or "balanced".',
    ),
    click.option(
        "--weights", metavar="FILE", help="Sample weights: a number a line, in DATA's order."
    ),
)
