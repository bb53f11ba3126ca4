"""What came of one request."""

from dataclasses import dataclass

from svm_verify.evidence import Evidence
from svm_verify.findings import Status


@dataclass(frozen=True, eq=False)
class Outcome:
    """`evidence`, or else a `status` (crash, timeout or unsupported) and a `message`."""

    evidence: Evidence | None = None
    status: Status | None = None
    message: str = ""
    seconds: float = 0.0
