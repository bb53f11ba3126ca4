"""`svm-verify article`."""

import sys

import click

from svm_verify.cli.options import json_option


@click.command()
@click.option(
    "--only",
    metavar="TAG",
    multiple=True,
    help="A claim's id, a topic such as four-point, or a ruling such as wrong.",
)
@json_option
def article(only: tuple[str, ...], as_json: bool) -> None:
    """Recompute the article's claims and show its errata.

    The article is an introduction to the RBF SVM, which docs/article.md credits. The exit status
    is 0 if every recomputed value and ruling agrees with the stored one, errata included.
    """
    from svm_verify.article.claims import load_topics
    from svm_verify.article.review import review_claims, verdict_on
    from svm_verify.report.article import article_json, article_text

    reviews = review_claims(load_topics(), [word.lower() for word in only])
    click.echo(article_json(reviews) if as_json else article_text(reviews))
    sys.exit(verdict_on(reviews).exit_status)
