"""Run `svm-verify` in the test's own process."""

from click.testing import CliRunner

from svm_verify.cli.main import main


def invoke(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
