"""Run one request on a Python target, in this process."""

import re
import sys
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
HELPERS = {"numpy", "scipy", *sys.stdlib_module_names}
UNKNOWN_KERNEL = re.compile(
    r"(unknown|unsupported|unrecogni[sz]ed|invalid) kernel(?! matrix| value)"
    r"|kernel\b.*not (supported|implemented|recogni[sz]ed)"
    r"|kernel\b.*(must|should) be (one of|.?linear|.?rbf)",
    re.IGNORECASE,
)
NOT_SUPPORTED = re.compile("supported|implemented", re.IGNORECASE)


class Adapter(Protocol):
    """Calls one form of Python target: a trainer function, an exporter or a class."""

    capabilities: Capabilities

    def answer(self, request: Request, copies: InputCopies) -> Evidence: ...


def run_request(adapter: Adapter, request: Request) -> Outcome:
    """The target's evidence, or how it failed to give any. Our own MemoryError is raised."""
    started = time.perf_counter()
    copies = InputCopies()
    try:
        with seeded(request.seed):
            evidence = adapter.answer(request, copies)
        outcome = Outcome(replace(evidence, changed_input=copies.changed))
    except OutputError as error:
        outcome = no_evidence(Status.CRASH, f"unusable output: {error}")
    except (Exception, SystemExit) as error:
        if is_our_memory_error(error):
            raise
        if is_refusal(error, request.task.kernel.name):
            outcome = no_evidence(Status.UNSUPPORTED, f"the target declined: {error}".strip(": "))
            if not (isinstance(error, NotImplementedError) or NOT_SUPPORTED.search(str(error))):
                outcome = replace(outcome, error=type(error).__name__)
        else:
            outcome = no_evidence(Status.CRASH, f"the target {what_happened(error)}")
            outcome = replace(outcome, error=type(error).__name__)
    return replace(outcome, seconds=time.perf_counter() - started)


def is_our_memory_error(error: BaseException) -> bool:
    """Whether memory ran out in our code, or in NumPy, SciPy or Python on its behalf."""
    if not isinstance(error, MemoryError):
        return False
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in HELPERS or not file.startswith((*LIBRARIES, "<")):
            return file.startswith(OUR_FOLDER)
    return True


def is_refusal(error: BaseException, kernel: str) -> bool:
    """Whether an error means "I do not support this", and so is no crash.

    Code that was not written for us declines a kernel with whatever error it likes.
    """
    if isinstance(error, NotImplementedError):
        return True
    names_kernel = isinstance(error, KeyError | ValueError) and error.args == (kernel,)
    return names_kernel or bool(UNKNOWN_KERNEL.search(str(error)))


def what_happened(error: BaseException) -> str:
    """Such as "raised KeyError: 3 (smo.py, line 7)"."""
    if isinstance(error, SystemExit):
        event = f"called exit({'' if error.code is None else repr(error.code)})"
    else:
        event = f"raised {type(error).__name__}: {error}".strip(": ")
    place = place_in(traceback.extract_tb(error.__traceback__))
    return f"{event} ({place})" if place else event


def place_in(frames: traceback.StackSummary) -> str:
    """Such as "smo.py, line 7": the user's last line, or else a library's; "" if all are ours."""
    theirs = [
        frame
        for frame in frames
        if not frame.filename.startswith((OUR_FOLDER, "<frozen", "<string>"))
    ]
    if not theirs:
        return ""
    last = ([frame for frame in theirs if not frame.filename.startswith(LIBRARIES)] or theirs)[-1]
    return f"{Path(last.filename).name}, line {last.lineno}"
