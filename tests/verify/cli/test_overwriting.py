"""No output replaces an input or another output, and a closed pipe loses nothing."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from support.commands import invoke
from svm_verify.cli.main import Commands
from svm_verify.cli.options import OUTPUT_FILE

FILES = ["data", "other", "model", "mine.py", "pictures/climb.png", "vectors/a.json"]


@pytest.fixture(autouse=True)
def _files(in_an_empty_folder):
    for name in FILES:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)
    Path("soft").symlink_to("data")
    Path("hard").hardlink_to("data")
    Path("here").symlink_to(".")


@pytest.mark.parametrize(
    "line",
    [
        "solve data -o soft",
        "solve soft -o hard",
        "solve data -o pictures/../data",
        "solve data -o missing/../data",
        "certify model data --html other/../model",
        "trace pictures/climb.png --figures missing/../pictures",
        "solve data --weights other -o here/other",
        "certify model data --html model",
        "certify model data --junit data",
        "certify model data --predict-on other --predictions other",
        "certify model data --predictions new --html here/new",
        "audit mine.py:SVM --html mine.py",
        "audit mine:SVM --junit mine.py",
        "audit --command 'python mine.py' --junit mine.py",
        "audit reference --case other --html other",
        "audit reference --expected-failures other --junit other",
        "audit reference --save new --html new",
        "audit reference --junit new --html new/report.html",
        "golden record reference data --data data --overwrite",
        "golden record mine.py:SVM mine.py --overwrite",
        "golden record reference new --html new",
        "golden check reference other --junit other",
        "golden prove vectors --html vectors/a.json",
        "selfcheck --junit data --html hard",
        "trace pictures/climb.png --figures pictures",
        "compare pictures/climb.png --figures pictures",
    ],
)
def test_it_is_refused_before_anything_is_read_or_written(line):
    refused = invoke(*shlex.split(line))
    assert (refused.exit_code, "would overwrite" in refused.stderr) == (2, True)
    assert [Path(name).read_text() for name in FILES] == FILES
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "line",
    [
        "--junit other --html model",
        f"--junit {os.devnull} --html {os.devnull}",
        "--save new --html new/report.html",
    ],
)
def test_other_outputs_are_free(line):
    assert invoke("audit", "reference", "--list", *line.split()).exit_code == 0


def test_an_output_that_cannot_be_written_stops_the_run_at_once():
    assert "is not a writable folder" in invoke("solve", "data", "-o", "other/model").stderr


def test_a_new_command_is_guarded_without_asking():
    @click.command()
    @click.argument("source")
    @click.option("--to", type=OUTPUT_FILE)
    def copy(source, to):
        to.write_text("copied")

    group = Commands(commands=[copy])
    codes = [
        CliRunner().invoke(group, ["copy", "data", "--to", to]).exit_code for to in ("hard", "new")
    ]
    assert (codes, Path("data").read_text()) == ([2, 0], "data")


def run_with_stdout(stdout):
    line = "-m svm_verify audit reference --only rbf-separable --jobs 0 --junit report"
    return subprocess.run([sys.executable, *line.split()], stdout=stdout, stderr=subprocess.PIPE)


def test_a_report_does_not_replace_what_is_printed():
    with Path("report").open("w") as printed:
        assert b"would overwrite what" in run_with_stdout(printed).stderr


@pytest.mark.slow
def test_a_closed_pipe_changes_neither_the_status_nor_the_report():
    reader, writer = os.pipe()
    os.close(reader)
    run = run_with_stdout(writer)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")
    assert 'value="pass"' in Path("report").read_text()
