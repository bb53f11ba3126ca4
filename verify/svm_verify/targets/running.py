"""Run one request on a Python target, in this process."""

import re
import sysconfig
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from svm_verify.adapters.shapes import OutputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.findings import Status
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.inputs import InputCopies, seeded
from svm_verify.targets.outcome import Outcome, no_evidence

OUR_FOLDER = str(Path(__file__).parents[1])
LIBRARIES = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
UNKNOWN_KERNEL = re.compile(
    r"(unknown|unsupported|unrecogni[sz]ed|invalid) kernel(?! matrix| value)"
    r"|kernel\b.*not (supported|implemented|recogni[sz]ed)"
    r"|kernel\b.*(must|should) be (one of|.?linear|.?rbf)",
    re.IGNORECASE,
)


class Adapter(Protocol):
    capabilities: Capabilities

    def answer(self, request: Request, copies: InputCopies) -> Evidence: ...


def run_request(adapter: Adapter, request: Request) -> Outcome:
    started = time.perf_counter()
    copies = InputCopies()
    try:
        with seeded(request.seed):
            evidence = adapter.answer(request, copies)
        outcome = Outcome(replace(evidence, changed_input=copies.changed))
    except OutputError as error:
        outcome = no_evidence(Status.CRASH, f"unusable output: {error}")
    except (Exception, SystemExit) as error:
        if is_refusal(error, request.task.kernel.name):
            outcome = no_evidence(Status.UNSUPPORTED, f"the target declined: {error}".strip(": "))
        else:
            outcome = no_evidence(Status.CRASH, f"the target {what_happened(error)}")
            outcome = replace(outcome, error=type(error).__name__)
    return replace(outcome, seconds=time.perf_counter() - started)


def is_refusal(error: BaseException, kernel: str) -> bool:
    """Code that was not written for us declines a kernel with whatever error it likes."""
    if isinstance(error, NotImplementedError):
        return True
    names_kernel = isinstance(error, KeyError | ValueError) and error.args == (kernel,)
    return names_kernel or bool(UNKNOWN_KERNEL.search(str(error)))


def what_happened(error: BaseException) -> str:
    """The error, and the last line that it passed through in the user's code, or else a library."""
    if isinstance(error, SystemExit):
        event = f"called exit({'' if error.code is None else repr(error.code)})"
    else:
        event = f"raised {type(error).__name__}: {error}".strip(": ")
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((OUR_FOLDER, "<frozen"))]
    if not theirs:
        return event
    last = ([frame for frame in theirs if not frame.filename.startswith(LIBRARIES)] or theirs)[-1]
    return f"{event} ({Path(last.filename).name}, line {last.lineno})"
