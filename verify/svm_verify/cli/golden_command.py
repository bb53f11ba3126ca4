"""`svm-verify golden`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from svm_verify.cli.options import (
    OUTPUT_FILE,
    OUTPUT_FOLDER,
    Command,
    json_option,
    together,
    without_unset_settings,
)
from svm_verify.cli.output import finish, progress_bar, report_options
from svm_verify.cli.target_options import case_options, only_option, target_options


def _at_most_one(context: click.Context, _: click.Parameter, words: tuple[str, ...]) -> str | None:
    if len(words) > 1:
        raise click.UsageError(f"expected one TARGET and one FILE, but got {words[1]!r} too")
    return words[0] if words else None


def target_and_file(kind: click.Path) -> Callable[[Command], Command]:
    """Add the arguments TARGET and FILE.

    With --command there is no TARGET, and FILE comes first.
    """
    return together(
        click.argument("target", nargs=-1, callback=_at_most_one, metavar="[TARGET]"),
        click.argument("path", type=kind, metavar="FILE"),
        target_options,
    )


@click.group(short_help="Keep a regression baseline, or use proved test vectors.")
def golden() -> None:
    """Keep a regression baseline, or use the proved golden vectors."""


@golden.command()
@target_and_file(OUTPUT_FILE)
@case_options
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@click.option("--allow-failing", is_flag=True, help="Record wrong answers, as known failures.")
@click.option("--approximate", is_flag=True, hidden=True)
@report_options
def record(as_json: bool, junit: Path | None, html: Path | None, **options: Any) -> None:
    """Audit TARGET and, if it passes, write its problems and answers to FILE."""
    from svm_verify.golden.recording import record_baseline

    with progress_bar("Recording") as progress:
        result = record_baseline(progress=progress, **without_unset_settings(options))
    finish(result, as_json, junit, html)


@golden.command()
@target_and_file(click.Path(dir_okay=False, path_type=Path))
@only_option
@report_options
def check(as_json: bool, junit: Path | None, html: Path | None, **options: Any) -> None:
    """Hold TARGET to the baseline in FILE: unchanged, moved but still optimal, or regressed."""
    from svm_verify.golden.checking import check_baseline

    with progress_bar("Checking") as progress:
        result = check_baseline(progress=progress, **options)
    finish(result, as_json, junit, html)


@golden.command()
@click.argument("folder", type=OUTPUT_FOLDER, metavar="DIR")
@click.option("--regenerate", is_flag=True, help="Draw and prove them afresh, instead of copying.")
@json_option
def export(folder: Path, regenerate: bool, as_json: bool) -> None:
    """Write the proved golden vectors and their schema into DIR."""
    from svm_verify.golden import vectors
    from svm_verify.report.json_text import dumps

    if regenerate:
        from svm_verify.golden.regeneration import regenerated_files

        with progress_bar("Proving") as progress:
            files = dict(regenerated_files(progress))
    else:
        files = vectors.stored_files(vectors.FOLDER)
    vectors.write_files(folder, files)
    count, schema = len(files) - 1, str(folder / vectors.SCHEMA_FILE)
    if as_json:
        click.echo(dumps({"folder": str(folder), "vectors": count, "schema": schema}))
    else:
        click.echo(f"Wrote {count} vectors to {folder}, and their schema to {schema}")


@golden.command()
@click.argument(
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=False,
    metavar="[DIR]",
)
@report_options
def prove(folder: Path | None, as_json: bool, junit: Path | None, html: Path | None) -> None:
    """Prove the golden vectors again, and compare every digit with those installed or in DIR."""
    from svm_verify.golden.regeneration import reprove
    from svm_verify.golden.vectors import FOLDER

    with progress_bar("Proving") as progress:
        result = reprove(folder or FOLDER, progress)
    finish(result, as_json, junit, html)
