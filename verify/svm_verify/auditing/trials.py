"""Put cases to a target, in order, and judge what comes back."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import NamedTuple

from svm_verify.auditing.requests import as_hard_margin, requests_for
from svm_verify.cases.case import Case, draw_task
from svm_verify.checks.judge import judge, judge_export
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.findings import Finding, Status
from svm_verify.core.task import Task
from svm_verify.core.uses import use_of, why_unclaimed
from svm_verify.diagnosis.explain import diagnose
from svm_verify.formulations.catalogue import type_named
from svm_verify.optimum.api import Solution
from svm_verify.targets.keywords import word_of
from svm_verify.targets.outcome import Outcome
from svm_verify.targets.session import Session
from svm_verify.tolerances.bar import Bar

# After this many timeouts in a row, the target is taken to hang on everything.
PATIENCE = 3
WORST_FIRST = (
    Status.FAIL,
    Status.CRASH,
    Status.EXPECTED_FAILURE,
    Status.TIMEOUT,
    Status.INCONCLUSIVE,
    Status.UNSUPPORTED,
    Status.BLOCKED,
    Status.PASS,
)


@dataclass(frozen=True, eq=False)
class Trial:
    """One case put to one target. Without a `request`, the target was never asked."""

    case: Case
    findings: tuple[Finding, ...]
    request: Request | None = None
    optimum: Solution | None = None
    evidence: Evidence | None = None
    seconds: float = 0.0

    @property
    def status(self) -> Status:
        return min((finding.status for finding in self.findings), key=WORST_FIRST.index)

    @property
    def ruled_out(self) -> bool:
        """Whether the target's signature or declared capabilities exclude the case."""
        return self.request is None and self.status is Status.UNSUPPORTED

    @property
    def settled(self) -> bool:
        """Whether it passed, or failed as expected."""
        return self.status in (Status.PASS, Status.EXPECTED_FAILURE)

    @property
    def failed(self) -> bool:
        return any(finding.failed for finding in self.findings)

    @property
    def wrong(self) -> list[Finding]:
        """The findings of a wrong answer, as against a crash."""
        return [finding for finding in self.findings if finding.status is Status.FAIL]


def by_type(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The trials of each type of SVM, which has its own verdict and its own causes."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.case.type, []).append(trial)
    return groups


class _Drawn(NamedTuple):
    case: Case
    task: Task
    optimum: Solution


def run_cases(
    session: Session,
    cases: Sequence[Case],
    bar: Bar,
    *,
    seed: int = 0,
    earlier: Sequence[Trial] = (),
    progress: Callable[[int, int], None] | None = None,
    numbers_suffice: bool = False,
) -> list[Trial]:
    """A trial for each case, no more of them under way than there are workers.

    Timeouts, `earlier` ones included, spare the wait for cases that are harder still. A case
    that is there to try a word such as "scale" is unsupported by a target that does not take the
    word, unless `numbers_suffice`: the user's own data and a baseline are there for their numbers.
    """
    trials: list[Trial] = []
    under_way: deque[Callable[[], Trial]] = deque()

    def finish_one() -> None:
        trials.append(under_way.popleft()())
        if progress:
            progress(len(trials), len(cases))

    # Drawn before the session is first used, while the workers import the target.
    cases = [as_it_suits(session, case) for case in cases]
    drawn = [_Drawn(case, *draw_task(case, seed, bar.tol)) for case in cases]
    for one in drawn:
        if len(under_way) >= max(1, session.jobs):
            finish_one()
        too_slow = _too_slow(one.case, [*earlier, *trials])
        under_way.append(_start(session, one, bar, seed, too_slow, numbers_suffice))
    while under_way:
        finish_one()
    return [_crashed_if_it_knows_the_kernel(trial, [*earlier, *trials]) for trial in trials]


def _crashed_if_it_knows_the_kernel(trial: Trial, trials: Sequence[Trial]) -> Trial:
    """An error such as "unknown kernel" declines nothing if other cases ran with that kernel."""
    first = trial.findings[0]
    if not (trial.request and first.status is Status.UNSUPPORTED and first.guess):
        return trial
    ran = {(t.case.type, t.request.task.kernel.name) for t in trials if t.request and t.evidence}
    if (trial.case.type, trial.request.task.kernel.name) not in ran:
        return trial
    message = f"{first.message}, though it takes that kernel in other cases"
    return replace(trial, findings=(replace(first, status=Status.CRASH, message=message),))


def as_it_suits(session: Session, case: Case) -> Case:
    """The case under the target's own loss and bias. Only a linear type waits for it to start."""
    has_choices = type_named(case.type).choices
    return case.under(session.capabilities.of(case.type).fixed) if has_choices else case


def _too_slow(case: Case, earlier: list[Trial]) -> str | None:
    """Why the case would only time out too."""
    asked = [trial for trial in earlier if trial.request and trial.status is not Status.UNSUPPORTED]
    late = [trial for trial in asked if trial.status is Status.TIMEOUT]
    if len(late) >= PATIENCE and asked[-PATIENCE:] == late[-PATIENCE:]:
        return f"not run: {PATIENCE} cases in a row timed out"
    for trial in late:
        if case.ladder and trial.case.ladder == case.ladder:
            return f"not run: already too slow for the easier {trial.case.name}"
    return None


def _start(
    session: Session,
    drawn: _Drawn,
    bar: Bar,
    seed: int,
    too_slow: str | None,
    numbers_suffice: bool,
) -> Callable[[], Trial]:
    """Submit a case, and return the function that waits for its trial."""
    case, task, optimum = drawn

    def not_asked(status: Status, message: str) -> Callable[[], Trial]:
        return lambda: Trial(case, (Finding("run", status, message, case=case.name),))

    capabilities = session.capabilities.of(case.type)
    if "sparse" in case.tags and not capabilities.sparse:
        return not_asked(Status.UNSUPPORTED, "it takes no sparse input")
    if (use := use_of(case.tags)) and use not in capabilities.uses:
        return not_asked(Status.UNSUPPORTED, why_unclaimed(use))
    if stuck := [name for name in capabilities.fixed if name.replace("_", "-") in case.tags]:
        return not_asked(Status.UNSUPPORTED, f"its {stuck[0]} cannot be set")
    if not capabilities.soft_margin and "C" in task.formulation.settings:
        task = as_hard_margin(task, optimum)
    if reason := session.unsupported(task):
        return not_asked(Status.UNSUPPORTED, reason)
    if too_slow:
        return not_asked(Status.TIMEOUT, too_slow)
    bar = case.bar(bar)
    role = {"exporter": capabilities.exporter, "calibrator": capabilities.calibrator}
    requests = requests_for(case, task, optimum, bar, seed, **role)
    word = word_of(requests[0])
    if word and word not in capabilities.words:
        if not numbers_suffice:
            return not_asked(Status.UNSUPPORTED, "it is not known to take that setting as a word")
        requests = [replace(request, gamma_word=None, balanced=False) for request in requests]
    futures = [session.submit(request) for request in requests]
    return lambda: _first_bad(case, requests, futures, optimum, bar)


def _first_bad(
    case: Case, requests: list[Request], futures: list[Future[Outcome]], optimum: Solution, bar: Bar
) -> Trial:
    """The first run that does not pass, or else the last."""
    for request, future in zip(requests, futures, strict=True):
        outcome = future.result()
        findings = tuple(
            replace(f, case=case.name) for f in judge_outcome(request, outcome, optimum, bar)
        )
        trial = Trial(case, findings, request, optimum, outcome.evidence, outcome.seconds)
        if trial.status is not Status.PASS:
            break
    for future in futures:
        future.cancel()
    return trial


def judge_outcome(request: Request, outcome: Outcome, optimum: Solution, bar: Bar) -> list[Finding]:
    evidence = outcome.evidence
    if evidence is None:
        assert outcome.status is not None
        return [Finding("run", outcome.status, outcome.message, guess=outcome.error)]
    task, probes = request.task, request.probes
    if request.model is not None:
        return diagnose(judge_export(task, request.model, probes, evidence, bar))
    if evidence.coef is None and not optimum.certified:
        message = "the optimum could not be certified, and there are no coefficients to judge"
        return [Finding("optimum", Status.INCONCLUSIVE, message)]
    return diagnose(judge(task, probes, evidence, bar, optimum.certificates))
