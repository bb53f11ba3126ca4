"""The judge and the diagnosis in one call, as the commands use them."""

from svm_verify.checks.judge import judge
from svm_verify.diagnosis.explain import diagnose


def judge_evidence(*arguments):
    return diagnose(judge(*arguments))
