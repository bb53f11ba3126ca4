"""Run every comparison, and Mercer's test of the reference's kernels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import svm_fixtures
from svm_reference import SVC, kernels
from svm_verify.core.findings import Finding, Result, Status, Verdict, verdict_of
from svm_verify.golden.vectors import OTHER_TYPES, load_vectors
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.mercer import check_kernel
from svm_verify.selfcheck import comparisons, every_type
from svm_verify.selfcheck.problems import examples

Check = Callable[[], list[Finding]]


def check_reference(seed: int = 0, progress: Callable[[int, int], None] | None = None) -> Result:
    checks = list(_checks(seed))
    rerun = f"svm-verify selfcheck --seed {seed}"
    findings = []
    for done, (case, check) in enumerate(checks, 1):
        findings += [replace(finding, case=case, rerun=rerun) for finding in _attempt(check)]
        if progress is not None:
            progress(done, len(checks))
    return Result("svm-verify", verdict_of(findings), tuple(findings), facts={"seed": seed})


def against_mercer(kernel: str, seed: int) -> list[Finding]:
    """Test each of the reference's kernels for Mercer's condition.

    Sigmoid is no Mercer kernel, so there the search must succeed.
    """
    function = partial(kernels.gram, kernel, gamma=0.5, degree=3, coef0=1.0)
    result = check_kernel(function, name=kernel, seed=seed)
    if kernel != "sigmoid":
        return [replace(f, message="\n".join([f.message, *result.notes])) for f in result.findings]
    if result.verdict is Verdict.FAIL:
        return [Finding("mercer.refuted", Status.PASS, "a witness shows that it is indefinite")]
    return [Finding("mercer.refuted", Status.FAIL, "no witness shows that it is indefinite")]


def _checks(seed: int) -> Iterator[tuple[str, Check]]:
    for example in examples(seed):
        yield example.name, partial(comparisons.against_certificate, SVC, example)
        yield example.name, partial(comparisons.against_cvxpy, SVC, example)
        yield example.name, partial(comparisons.against_sklearn, SVC, example)
    for name in svm_fixtures.names():
        yield name, partial(comparisons.against_sympy, SVC, svm_fixtures.load(name))
    for kernel in KERNEL_PARAMETERS:
        yield kernel, partial(against_mercer, kernel, seed)
    for vector in load_vectors():
        yield vector.name, partial(comparisons.against_golden, SVC, vector)
    exact = every_type.ESTIMATORS
    for example in every_type.examples(seed):
        yield example.name, partial(every_type.against_textbook, exact[example.type_name], example)
    for form in svm_fixtures.closed_forms():
        check = partial(every_type.against_closed_form, exact[form.type], form)
        yield f"{form.type}/{form.name}", check
    for vector in load_vectors(OTHER_TYPES):
        yield vector.name, partial(every_type.against_golden, exact[str(vector.task.type)], vector)


def _attempt(check: Check) -> list[Finding]:
    """Run one comparison, and report an exception as a finding.

    A broken reference may raise anything, and that is a finding too.
    """
    try:
        return check()
    except Exception as error:
        return [Finding("run", Status.CRASH, f"{type(error).__name__}: {error}")]
