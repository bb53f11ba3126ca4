import subprocess
import sys

import click

from support.commands import invoke
from svm_verify.cli.main import main
from svm_verify.targets.session import DEFAULT_TIMEOUT, MOST_DEFAULT_JOBS

SHOW_HELP = """
import sys
from svm_verify.cli.main import main
for line in sys.argv[1:]:
    main([*line.split(), "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
# Where a command has a default of its own, or no data to resolve a word on.
EXCEPTIONS = {("certify", "C"), ("trace", "tol"), ("mercer", "gamma")}


def commands(command=main, line=""):
    yield line, command
    if isinstance(command, click.Group):
        for name, inner in command.commands.items():
            yield from commands(inner, f"{line} {name}".strip())


COMMANDS = dict(commands())
OPTIONS = [
    (line, option)
    for line, command in COMMANDS.items()
    for option in command.params
    if isinstance(option, click.Option)
]


def test_no_help_imports_numpy():
    shown = subprocess.run(
        [sys.executable, "-c", SHOW_HELP, *COMMANDS], capture_output=True, text=True, check=True
    )
    assert shown.stdout.count("Usage:") == len(COMMANDS)
    assert "click" in shown.stderr.split()
    assert "numpy" not in shown.stderr.split()


def test_the_list_of_commands_starts_with_the_main_jobs_and_cuts_no_line_short():
    listed = invoke("--help").output.partition("Commands:")[2]
    assert listed.split()[0] == "audit"
    assert "..." not in listed


def test_a_flag_takes_the_same_values_in_every_command():
    meanings = {}
    for line, option in OPTIONS:
        if (line, option.name) not in EXCEPTIONS:
            meaning = option.name, option.type.to_info_dict(), option.default, option.multiple
            assert meanings.setdefault(option.opts[0], meaning) == meaning, line


def test_the_defaults_that_help_cannot_import_are_the_real_ones():
    options = {option.name: option for option in COMMANDS["audit"].params}
    assert options["timeout"].default == DEFAULT_TIMEOUT
    assert f"up to {MOST_DEFAULT_JOBS}]" in options["jobs"].help
