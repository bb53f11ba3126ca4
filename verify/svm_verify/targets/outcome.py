"""What came of one request."""

from dataclasses import dataclass

from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Status

LONGEST_MESSAGE = 2000


@dataclass(frozen=True, eq=False)
class Outcome:
    """`evidence`, or else a `status` (crash, timeout or unsupported) and a `message`."""

    evidence: Evidence | None = None
    status: Status | None = None
    message: str = ""
    seconds: float = 0.0
    # The type of the exception behind a crash, where there was one.
    error: str = ""


def no_evidence(status: Status, message: str) -> Outcome:
    """The message may quote a target, which may say anything at any length."""
    return Outcome(None, status, message[:LONGEST_MESSAGE].encode(errors="replace").decode())
