"""The settings of the linear types, and the way with more than two classes."""

import click

from svm_verify.cli.options import together

# Their names are the keywords of `make_task`. One that is not typed is None.
linear_options = together(
    click.option(
        "--loss",
        type=lambda text: text.lower().replace("-", "_"),
        metavar="NAME",
        help="Of a linear type: hinge, squared_hinge, epsilon_insensitive or "
        "squared_epsilon_insensitive.",
    ),
    click.option(
        "--fit-intercept/--no-fit-intercept",
        default=None,
        help="Whether a linear type has a bias.",
    ),
    click.option(
        "--intercept-scaling",
        type=float,
        metavar="B",
        help="A linear type's bias b costs (b/B)²/2, so inf leaves it free.",
    ),
    click.option(
        "--multiclass",
        type=str.lower,
        metavar="ovo|ovr|ovr-rows",
        help="One-against-one, or one-against-rest with class weights on the one or on all rows.",
    ),
)
