"""The `svm-verify` command: its subcommands, and the exit status of errors."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from svm_verify.cli.article_command import article
from svm_verify.cli.audit_command import audit
from svm_verify.cli.certify_command import certify
from svm_verify.cli.compare_command import compare
from svm_verify.cli.export_command import certify_export
from svm_verify.cli.golden_command import golden
from svm_verify.cli.mercer_command import mercer
from svm_verify.cli.output import prepare_streams
from svm_verify.cli.overwriting import check_outputs
from svm_verify.cli.selfcheck_command import selfcheck
from svm_verify.cli.solve_command import solve
from svm_verify.cli.trace_command import trace
from svm_verify.core.errors import InputError
from svm_verify.formats.summary import keeping_summaries
from svm_verify.report.escape import printable

NO_VERDICT = 3
INTERRUPTED = 130


class BadInput(click.ClickException):
    exit_code = 2


def _guard(command: click.Command) -> None:
    """Make the command, or each one of a group, check its outputs before it starts."""
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            _guard(inner)
    elif command.callback:
        command.callback = _guarded(command.callback)


def _guarded(run: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(run)
    def guarded(**parameters: Any) -> Any:
        check_outputs(click.get_current_context())
        with keeping_summaries():
            return run(**parameters)

    return guarded


class Commands(click.Group):
    """Keeps exit status 1 for "fail": click would also use it for errors and for Ctrl-C."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        _guard(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order given, which starts with the main jobs."""
        return list(self.commands)

    def main(self, *arguments: Any, **settings: Any) -> Any:
        prepare_streams()
        try:
            return super().main(*arguments, **settings)
        except OSError as error:  # From printing --help or --version, before any command starts.
            BadInput(str(error)).show()
            sys.exit(BadInput.exit_code)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise BadInput(printable(str(error))) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception:
            # Our own fault says nothing about the user's SVM.
            traceback.print_exc()
            click.echo("svm-verify itself failed, so there is no verdict.", err=True)
            ctx.exit(NO_VERDICT)


@click.group(
    cls=Commands,
    commands=[
        audit,
        certify,
        certify_export,
        golden,
        solve,
        compare,
        mercer,
        selfcheck,
        trace,
        article,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="svm-verify")
def main() -> None:
    """Compute an SVM's right answer, prove it, and hold any implementation against it.

    Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.
    """
