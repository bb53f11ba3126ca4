"""What came of one request."""

from dataclasses import dataclass

from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Status

LONGEST_MESSAGE = 2000


@dataclass(frozen=True, eq=False)
class Outcome:
    """The target's `evidence`, or why there is none: a crash, a timeout or an unsupported task."""

    evidence: Evidence | None = None
    status: Status | None = None
    message: str = ""
    seconds: float = 0.0
    # The type of the exception behind a crash, or behind a kernel that it does not know.
    error: str = ""


def no_evidence(status: Status, message: str) -> Outcome:
    """An outcome with no evidence. The message is cut short and cleaned: it may quote a target."""
    return Outcome(None, status, message[:LONGEST_MESSAGE].encode(errors="replace").decode())
