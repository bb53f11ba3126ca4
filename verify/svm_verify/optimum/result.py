"""A solution as a result to show: its figures, what vouches for them, and their limits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from svm_verify.core.certificate import Certificate
from svm_verify.core.findings import Finding, Result, Status, verdict_of
from svm_verify.formats.models.json_model import written_coefficients
from svm_verify.optimum.solution import Solution, is_certified
from svm_verify.tolerances.optimum import CERTIFIED_VIOLATION, HIGHEST_FLOOR, certified_limit


def account_of(solution: Solution, subject: str, *, prove: bool = False) -> Result:
    """Describe a solution, and prove it if asked.

    The verdict is a pass or inconclusive, since a solver that falls short has found no fault.
    """
    task, findings, pairs = solution.task, [], []
    for part, certificate in zip(task.parts, solution.certificates, strict=True):
        case = str(part) if task.column_count > 1 else ""
        findings.append(_judge(certificate, case))
        classes = {"classes": part.labels} if task.has_labels else {}
        pairs.append(classes | _column_facts(certificate))
        if prove:
            finding, facts = _prove(certificate, case)
            findings.append(finding)
            pairs[-1] |= facts
    facts = _facts(solution) | (pairs[0] if len(pairs) == 1 else {"pairs": pairs})
    return Result(subject, verdict_of(findings), tuple(findings), tuple(_notes(solution)), facts)


def _judge(certificate: Certificate, case: str) -> Finding:
    limit, message = certified_limit(certificate.magnitude), why_uncertified(certificate)
    if message:
        return Finding("optimum.kkt", Status.INCONCLUSIVE, message, case=case)
    message = "the worst KKT violation, on a fresh residual"
    return Finding("optimum.kkt", Status.PASS, message, certificate.violation, limit, case)


def why_uncertified(certificate: Certificate) -> str | None:
    if is_certified(certificate):
        return None
    limit = certified_limit(certificate.magnitude)
    reason = (
        f"the scores are sums of size {certificate.S:.1e}, in which float64 hides errors up to "
        f"{limit:.1e}"
        if limit > HIGHEST_FLOOR
        else f"the KKT violation stopped falling at {certificate.violation:.1e}, above {limit:.1e}"
    )
    return f"not certified: {reason}; centre and scale the features, or lower C"


def _prove(certificate: Certificate, case: str) -> tuple[Finding, dict[str, Any]]:
    from svm_verify.oracles.proof import NotProved, prove

    try:
        proof = prove(certificate.problem, certificate.fit)
    except NotProved as error:
        return Finding("optimum.proof", Status.INCONCLUSIVE, f"not proved: {error}", case=case), {}
    facts = {"objective_bounds": proof.objective_bounds, "bias_bounds": proof.bias_bounds}
    return Finding("optimum.proof", Status.PASS, proof.statement, case=case), facts


def _column_facts(certificate: Certificate) -> dict[str, Any]:
    beta, problem = certificate.fit.beta, certificate.problem
    return {
        "objective": certificate.objective,
        "bias": certificate.fit.bias,
        "bias_interval": sorted(certificate.bias_interval),
        "violation": certificate.violation,
        "free": int(np.count_nonzero((problem.lo < beta) & (beta < problem.hi))),
    }


def _facts(solution: Solution) -> dict[str, Any]:
    task = solution.task
    return {
        "type": str(task.formulation),
        "certified": solution.certified,
        "rows": len(task.y),
        "features": task.X.shape[1],
        "kernel": task.kernel.name,
        **task.kernel.parameters,
        **task.formulation.settings,
        **({} if solution.epsilon is None else {"epsilon": solution.epsilon}),
        **({"classes": task.classes} if task.has_labels else {}),
        "objective": solution.objective,
        "bias": solution.bias,
        "violation": solution.violation,
        "limit": solution.limit,
        "support_vectors": len(solution.support),
        "support": solution.support,
        **written_coefficients(solution.model),
    }


def _notes(solution: Solution) -> Iterator[str]:
    if solution.certified and solution.limit > CERTIFIED_VIOLATION:
        yield (
            f"certified to {solution.limit:.1e}, not {CERTIFIED_VIOLATION:.0e}: that is the "
            "float64 rounding floor of sums this large"
        )
    if not solution.task.kernel.known_psd:
        yield (
            "this is the optimum if the kernel is positive semidefinite, which `svm-verify mercer` "
            "tests; otherwise it is a stationary point, and there may be better ones"
        )
    if solution.epsilon is not None:
        if "epsilon" not in solution.task.formulation.settings:
            yield f"this nu gives epsilon = {solution.epsilon:.10g}"
        if not len(solution.support):
            yield "every target lies inside the tube, so the model is a constant: lower epsilon"
    if solution.task.column_count == 1 and solution.certificates[0].problem.sums:
        low, high = solution.certificates[0].bias_interval
        if high - low > solution.limit:
            which = "the middle" if np.isfinite(high - low) else "its finite end"
            yield f"any bias from {low:.10g} to {high:.10g} is optimal; this is {which}"
