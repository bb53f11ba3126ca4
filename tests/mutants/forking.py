"""Put requests to one mutant in a forked process, which it is free to crash or to hang."""

import ctypes
import os
import pickle
import resource
import signal
import time
import zlib
from dataclasses import dataclass
from typing import Any

import psutil

from svm_verify.auditing.trials import judge_outcome
from svm_verify.checks.judge import judge
from svm_verify.core.evidence import Request
from svm_verify.core.findings import Finding, Status
from svm_verify.targets.running import run_request
from svm_verify.tolerances.bar import Bar

# A mutant gets this many times the original's CPU time for a request, plus these seconds.
SLOWDOWN, GRACE = 10, 0.1
MORE_MEMORY = 2**29


@dataclass
class Job:
    """A request, with what the original library gave and how long it took."""

    request: Request
    # A case of the battery has these; an ordinary input needs neither.
    optimum: Any = None
    case: Any = None
    digest: int = 0
    seconds: float = 0.0

    def learn(self, adapter):
        """Run the original, and return its outcome."""
        started = time.process_time()
        outcome = run_request(adapter, self.request)
        self.seconds, self.digest = time.process_time() - started, digest_of(outcome)
        return outcome

    def judged(self, outcome):
        if self.case or outcome.evidence is None:
            return judge_outcome(self.request, outcome, self.optimum, Bar())
        return judge(self.request.task, self.request.probes, outcome.evidence, Bar()).findings

    def findings(self, adapter, grace):
        """None for the original's very answer, which is known to pass."""
        signal.setitimer(signal.ITIMER_PROF, SLOWDOWN * self.seconds + grace)
        outcome = run_request(adapter, self.request)
        signal.setitimer(signal.ITIMER_PROF, 0)
        return None if digest_of(outcome) == self.digest else self.judged(outcome)


def digest_of(outcome):
    return zlib.crc32(pickle.dumps(outcome.evidence))


def first_bad(library, adapter, number, jobs, start=0, grace=GRACE):
    """The index and the findings of the first job from `start` on that fails, dies or hangs."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            _work(library, adapter, number, jobs, start, grace, os.fdopen(writing, "wb", 0))
        finally:
            os._exit(1)
    os.close(writing)
    index, findings = start, None
    with os.fdopen(reading, "rb") as pipe:
        while pipe.peek(1):
            index, findings = pickle.load(pipe)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == 0:
        return (index, findings) if findings else None
    if code == -signal.SIGPROF:
        return index, [Finding("run", Status.TIMEOUT, "no answer in time")]
    return index, [Finding("run", Status.CRASH, f"the process ended with {code}")]


def _work(library, adapter, number, jobs, start, grace, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    limit = psutil.Process().memory_info().vms + MORE_MEMORY
    for kind, most in (("AS", limit), ("FSIZE", MORE_MEMORY // 8), ("CORE", 0)):
        resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))
    ctypes.c_int.in_dll(library, "mutant").value = number
    for index in range(start, len(jobs)):
        pickle.dump((index, None), pipe)
        findings = jobs[index].findings(adapter, grace) or []
        if any(finding.failed for finding in findings):
            pickle.dump((index, findings), pipe)
            break
    os._exit(0)
