"""How commands end and how they show progress."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from svm_verify.cli.options import OUTPUT_FILE, json_option, together

if TYPE_CHECKING:
    from svm_verify.core.findings import Result


# Their names are the arguments of `finish`.
report_options = together(
    json_option,
    click.option("--junit", type=OUTPUT_FILE, help="Also write a JUnit XML report."),
    click.option("--html", type=OUTPUT_FILE, help="Also write a self-contained HTML report."),
)


def finish(
    result: "Result",
    as_json: bool,
    junit: Path | None = None,
    html: Path | None = None,
) -> NoReturn:
    """Print the result, write the reports asked for, and exit with the verdict's status."""
    from svm_verify.formats.files import write_atomically
    from svm_verify.report.json_text import json_of
    from svm_verify.report.terminal import text_of

    click.echo(json_of(result) if as_json else text_of(result, colour=not os.getenv("NO_COLOR")))
    if junit:
        from svm_verify.report.junit import junit_of

        write_atomically(junit, junit_of(result))
    if html:
        from svm_verify.report.page import html_of

        write_atomically(html, html_of(result))
    sys.exit(result.verdict.exit_status)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """Give a callback `(done, total)`. The bar shows on stderr, and only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
