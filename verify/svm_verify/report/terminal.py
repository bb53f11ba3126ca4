"""A result as terminal text."""

from svm_verify.findings import Result, Status


def text_of(result: Result) -> str:
    lines = [
        f"{f.status.upper()}  {f.check} {f.case}: {f.message} ({f.measured} / {f.limit}) {f.cause}"
        for f in result.findings
        if f.status is not Status.PASS
    ]
    return "\n".join([*lines, f"{result.verdict.upper()}  {result.subject}", *result.notes])
