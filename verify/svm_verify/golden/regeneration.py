"""Make each golden vector from its recipe and its proof, and compare it with the stored one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path

import numpy as np
from flint import arb, ctx

from svm_verify.cases.case import draw_task
from svm_verify.checks.envelope import envelope_of
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.findings import Finding, Result, Status, verdict_of
from svm_verify.core.problem import Fit, Problem
from svm_verify.core.task import Task
from svm_verify.formats.records import TaskRecord
from svm_verify.formats.versioned import versioned_text
from svm_verify.formulations.catalogue import DEFAULT_TYPE
from svm_verify.golden import vectors
from svm_verify.golden.baseline_file import kept_probes
from svm_verify.golden.recipes import Recipe, c_svc_recipes
from svm_verify.golden.recipes_by_type import recipes_by_type
from svm_verify.golden.vectors import Allowance, Optimum, Vector
from svm_verify.oracles.exact import decimal, ends, middle
from svm_verify.oracles.proof import NotProved, Proof, prove, prove_from
from svm_verify.tolerances import golden as limits
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.proof import BITS

PROBE_ROWS = 4
Progress = Callable[[int, int], None] | None


def recipes() -> list[Recipe]:
    return [*c_svc_recipes(), *recipes_by_type()]


def reprove(folder: Path, progress: Progress = None) -> Result:
    """Prove the vectors again, and pass only if `folder` holds exactly those files.

    A folder from an earlier release is held to the schema and the vectors of its own edition.
    """
    stored = vectors.stored_files(folder)
    edition = vectors.edition_of(stored.get(vectors.SCHEMA_FILE, ""))
    fresh = dict(regenerated_files(progress, edition))
    if edition is not None:
        fresh[vectors.SCHEMA_FILE] = stored[vectors.SCHEMA_FILE]
    findings = [_compare(name, stored.get(name), fresh.get(name)) for name in fresh | stored]
    facts = {"vectors": len(fresh) - 1, "digits": limits.PROVED_DIGITS}
    return Result(f"golden vectors in {folder}", verdict_of(findings), tuple(findings), (), facts)


def _compare(name: str, stored: str | None, fresh: str | None) -> Finding:
    status = Status.PASS if stored == fresh else Status.FAIL
    message = "it is what the proof gives"
    if stored is None or fresh is None:
        message = "the file is missing" if stored is None else "no recipe makes this file"
    elif stored != fresh:
        same = next(i for i, (old, new) in enumerate(zip_longest(stored, fresh)) if old != new)
        line = stored.count("\n", 0, same) + 1
        start = max(same - 40, stored.rfind("\n", 0, same) + 1)
        old, new = (text[start : same + 30].partition("\n")[0].strip() for text in (stored, fresh))
        message = f"line {line} has {old} in place of {new}"
    return Finding("golden.proof", status, message, case=name)


def regenerated_files(
    progress: Progress = None, edition: int | None = None
) -> Iterator[tuple[str, str]]:
    """The name and text of the installed schema, then of each vector up to `edition`."""
    yield vectors.SCHEMA_FILE, (vectors.FOLDER / vectors.SCHEMA_FILE).read_text("utf-8")
    every = [recipe for recipe in recipes() if edition is None or recipe.edition <= edition]
    for done, recipe in enumerate(every, start=1):
        vector = vector_of(recipe)
        text = versioned_text(vector, vectors.FORMAT, vectors.version_of(vector))
        yield vectors.vector_file(recipe.case.name), text
        if progress:
            progress(done, len(every))


def vector_of(recipe: Recipe) -> Vector:
    """Draw the recipe's problem, solve it and prove the answer."""
    bar = Bar()
    task, solution = draw_task(recipe.case, seed=0, tol=bar.tol)
    (best,) = solution.certificates
    (problem,) = task.problems()
    proof = prove(problem, best.fit)
    if not proof.unique:
        # The fast solver may find any of the optima. This search always finds the same one.
        proof = prove_from(problem, np.zeros(len(problem.y)), rounds=10 * len(problem.y))
    probes = dense(kept_probes(task.X, PROBE_ROWS))
    optimum = proved_values(proof, probes)
    if task.formulation.key == DEFAULT_TYPE:
        best = _as_proved(problem, optimum)
    # A nu-SVC's solver may stop at tol before it divides by the margin, or after.
    rescaled = task.formulation.tolerance(bar, task.parts[0], best)
    bar = max(bar, rescaled, key=lambda own: own.level(best.S))
    return Vector(
        recipe.case.name,
        recipe.case.exposes,
        recipe.source,
        TaskRecord.from_task(task),
        probes.tolist(),
        optimum,
        _allowance(best, optimum, probes, bar, task),
    )


def proved_values(proof: Proof, probes: Floats) -> Optimum:
    beta = proof.enclosure.beta
    if beta is None or not proof.optimal:
        raise NotProved(f"a golden vector needs an optimal model, but: {proof.statement}")
    by_row: defaultdict[int, arb] = defaultdict(arb)
    with ctx.workprec(BITS):  # A regression has two β for each row.
        for row, value in zip(proof.problem.data_rows.tolist(), beta, strict=True):
            by_row[row] += value
    coef = {row: digits for row, value in by_row.items() if (digits := _digits(value)) != "0"}
    tube = None if proof.problem.per_margin else proof.enclosure.tube
    low, high = map(_digits, proof.enclosure.bias_interval)
    return Optimum(
        _digits(proof.enclosure.objective),
        _digits(proof.bias),
        (low, high),
        proof.unique,
        list(coef),
        list(coef.values()),
        [_digits(score) for score in proof.scores(probes)],
        None if tube is None else _digits(tube),
    )


def _digits(value: arb) -> str:
    """Write a proved value in decimal, or raise NotProved if its ball is too wide for that."""
    lower, upper = ends(value)
    if max(-lower, upper) < limits.WRITTEN_AS_ZERO:
        return "0"
    # Rounding twice settles a value that ends in exactly 5 the same way, whatever the ball's noise.
    near = Fraction(decimal(middle(value), 2 * limits.PROVED_DIGITS, ROUND_HALF_EVEN))
    written = decimal(near, limits.PROVED_DIGITS, ROUND_HALF_EVEN)
    places = limits.PROVED_DIGITS - 1 - written.adjusted()
    if max(upper - Fraction(written), Fraction(written) - lower) >= Fraction(10) ** -places:
        raise NotProved(f"{value} has fewer than {limits.PROVED_DIGITS} digits")
    return f"{written:.{places}f}"


def _as_proved(problem: Problem, optimum: Optimum) -> Certificate:
    """A C-SVC's optimum from its proved digits, since the solver may have found another."""
    W, beta = float(optimum.objective), np.zeros(len(problem.y))
    beta[optimum.support] = optimum.coef
    # No fit near a hard margin's optimum reaches this C, and the bound needs a finite one.
    C = np.where(np.isinf(problem.C), limits.largest_alpha_sum(W), problem.C)
    return measure(
        Problem.classification(problem.X, problem.y, C, problem.kernel),
        Fit(beta, float(optimum.bias)),
    )


def _allowance(
    best: Certificate, optimum: Optimum, probes: Floats, bar: Bar, task: Task
) -> Allowance:
    """How far a correct solver may be from the optimum, by the bound that the audit uses."""
    problem, beta = best.problem, best.fit.beta
    points = np.vstack([probes, _where_f_is_the_bias(problem)])
    size = np.maximum(problem.kernel.sums(points, problem.X, beta).size, best.S)
    envelope = envelope_of(best, bar)
    radius = envelope.radius(points) + bar.score_allowance(size, best.fit.bias)
    *scores, bias = (_rounded(value, 2, ROUND_CEILING) for value in radius)
    low, high = envelope.shift
    shift = _rounded(low, 4, ROUND_FLOOR), _rounded(high, 4, ROUND_CEILING)
    W, T, tube = float(optimum.objective), bar.level(best.S), 0.0
    if problem.side is not None and envelope.anchors:
        tube = envelope.anchors.of_tube(envelope.slack, envelope.drift)
    if task.formulation.key == DEFAULT_TYPE:
        W_limit = limits.objective_allowance(W, T)
    else:
        W_limit = limits.box_objective_allowance(problem, W, T, tube * problem.per_margin)
    epsilon = None if optimum.epsilon is None else _rounded(tube, 2, ROUND_CEILING)
    return Allowance(bar.tol, _rounded(W_limit, 2, ROUND_CEILING), bias, scores, shift, epsilon)


def _where_f_is_the_bias(problem: Problem) -> Floats:
    """A point whose score moves as the bias does: its kernel value is the same for every row."""
    far = np.abs(problem.X).max() + 10 / np.sqrt(problem.kernel.gamma)
    return np.full(problem.X.shape[1], far if problem.kernel.name == "rbf" else 0.0)


def _rounded(value: float, digits: int, rounding: str) -> float:
    return float(decimal(Fraction(value), digits, rounding))
