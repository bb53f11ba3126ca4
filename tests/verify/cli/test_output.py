import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from svm_verify.cli.data_options import data_options
from svm_verify.cli.output import finish, progress_bar, report_options
from svm_verify.core.findings import Result, Verdict
from svm_verify.formats.reading import Reading


@click.command()
@click.argument("verdict")
@data_options
@report_options
def command(verdict, reading, as_json, junit, html):
    with progress_bar("[working]") as progress:
        progress(1, 2)
    facts = {"reading": Reading(**reading), "flags": sorted(reading)}
    finish(Result("it", Verdict(verdict), (), facts=facts), as_json, junit, html)


@pytest.mark.parametrize(("verdict", "status"), [("pass", 0), ("fail", 1), ("inconclusive", 3)])
def test_finish_prints_writes_and_exits(tmp_path, verdict, status):
    junit, html = tmp_path / "out" / "r.xml", tmp_path / "r.html"
    run = CliRunner().invoke(command, [verdict, "--json", "--junit", junit, "--html", html])
    assert (run.exit_code, json.loads(run.stdout)["verdict"], run.stderr) == (status, verdict, "")
    assert f'value="{verdict}"' in junit.read_text("utf-8")
    assert f"<title>{verdict.upper()}: it" in html.read_text("utf-8")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(no_color, coloured):
    run = CliRunner().invoke(command, ["pass"], color=True, env={"NO_COLOR": no_color})
    assert ("\x1b[" in run.stdout) is coloured


def test_the_flags_are_the_fields_of_a_reading_with_the_same_defaults():
    record = json.loads(CliRunner().invoke(command, ["pass", "--json"]).stdout)
    defaults = json.loads(json.dumps(dataclasses.asdict(Reading())))
    assert record["reading"] == defaults
    assert record["flags"] == sorted(defaults.keys() - {"groups"})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", ["--version", "mercer linear --features 1"])
def test_a_full_disk_is_one_line_and_no_verdict(words):
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, "-m", "svm_verify", *words.split()]
        run = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert run.returncode == 2
    assert run.stderr == "Error: cannot write the output: No space left on device\n"
