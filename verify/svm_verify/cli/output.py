"""How commands end and how they show progress."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from svm_verify.cli.options import OUTPUT_FILE, json_option, together
from svm_verify.formats.summary import summaries

if TYPE_CHECKING:
    from svm_verify.core.findings import Result

STDERR = 2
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
    from svm_verify.report.json_text import json_of
    from svm_verify.report.terminal import text_of

    if read := summaries():
        notes = (*result.notes, *map(str, read))
        result = replace(result, notes=notes, facts=result.facts | {"read": read})
    colour = not os.getenv("NO_COLOR")
    context = click.get_current_context()
    command = context.command_path.removeprefix(context.find_root().command_path).strip()
    result = replace(result, command=command)
    try:
        click.echo(json_of(result) if as_json else text_of(result, colour=colour))
    finally:
        _write_reports(result, junit, html)
    sys.exit(result.verdict.exit_status)


def show(report: Any) -> None:
    """Print a report that has no verdict, and what was read: text as it is, a record as JSON."""
    from svm_verify.report.escape import on_one_line
    from svm_verify.report.json_text import dumps

    if isinstance(report, str):
        click.echo("\n".join([*(on_one_line(str(read)) for read in summaries()), report]))
    else:
        record = report if isinstance(report, dict) else vars(report)
        click.echo(dumps(record | {"read": summaries()}))


def _write_reports(result: "Result", junit: Path | None, html: Path | None) -> None:
    from svm_verify.formats.files import write_atomically

    if junit:
        from svm_verify.report.junit import junit_of

        write_atomically(junit, junit_of(result))
    if html:
        from svm_verify.report.page import html_of

        write_atomically(html, html_of(result))


class _Pipe(io.FileIO):
    """Drops what is written once its reader has gone, or once another error has been raised.

    A full disk would otherwise be reported again as Python exits, with a traceback.
    """

    has_failed = False

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self.has_failed else super().write(data)
        except OSError as error:
            self.has_failed = True
            # Nobody could be told that stderr is full.
            if isinstance(error, BrokenPipeError) or self.fileno() == STDERR:
                return len(data)
            raise OSError(f"cannot write the output: {error.strerror}") from error


def prepare_streams() -> None:
    """Keep printing from ever changing a run's outcome.

    A reader such as `head` may leave early, and a redirected stream may have no encoding for
    Greek letters or users' labels.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")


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
