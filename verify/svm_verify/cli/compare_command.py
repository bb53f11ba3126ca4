"""`svm-verify compare`."""

from pathlib import Path
from typing import Any

import click

from svm_verify.cli.data_options import data_options
from svm_verify.cli.options import (
    FIGURES_FOLDER,
    OUTPUT_FOLDER,
    jobs_option,
    json_option,
    seed_option,
)
from svm_verify.cli.output import progress_bar, show
from svm_verify.comparison.settings import METRIC_NAMES, MODEL_NAMES, CompareOptions
from svm_verify.core.errors import InputError


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


@click.command(short_help="Is RBF worth it on this data?")
@click.argument("source", metavar="DATA")
@click.option("--groups", metavar="COLUMN", help="Keep each group on one side of every split.")
@click.option("--models", type=_names, default=",".join(MODEL_NAMES), metavar="NAME,…")
@click.option(
    "--candidates", default=CompareOptions.candidates, help="Settings tried for each model."
)
@click.option(
    "--gamma-range",
    type=(float, float),
    default=CompareOptions.gamma_range,
    metavar="LOW HIGH",
    help="Where RBF's gamma is drawn from.",
)
@click.option(
    "--metric",
    type=click.Choice(METRIC_NAMES, case_sensitive=False),
    help="What to tune and decide by.  [default: roc_auc for two classes, else f1]",
)
@click.option(
    "--repeats",
    type=int,
    metavar="N",
    help="Shuffles of the folds on which RBF and linear are compared.  [default: 3 to 10]",
)
@seed_option
@jobs_option("one a core")
@click.option("--dask", metavar="ADDRESS", help="Run on the cluster of this dask scheduler.")
@click.option(
    "--cache", type=OUTPUT_FOLDER, help="Keep finished fits in this folder for later runs."
)
@click.option("--figures", type=FIGURES_FOLDER, help="Draw pca.png and cost.png in this folder.")
@json_option
@data_options
def compare(
    source: str,
    groups: str | None,
    cache: Path | None,
    figures: Path | None,
    as_json: bool,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Is RBF worth it on this data? Six models by nested cross-validation.

    After an interruption, run the same command again and it resumes.
    """
    from platformdirs import user_cache_path

    from svm_verify.comparison import api
    from svm_verify.formats.data import read_data
    from svm_verify.report.comparison import comparison_text

    data = read_data(source, groups=groups, to_compare=True, **reading)
    if data.precomputed:
        raise InputError(f"{source} is a Gram matrix, and compare needs features")
    with progress_bar("Fitting") as progress:
        comparison = api.compare(
            data.X,
            data.y,
            data.groups,
            cache=cache or user_cache_path("svm-verify") / "compare",
            keep_cache=cache is not None,
            progress=progress,
            **options,
        )
    show(comparison if as_json else comparison_text(comparison, source))
    if figures:
        from svm_verify.report.comparison_figures import write_figures

        write_figures(comparison, data, figures)
