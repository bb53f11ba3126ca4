"""Judge one Gram matrix, and cut a witness down to a few of its rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, eigh, lapack

from svm_verify.core.arrays import Floats, Indices, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Result, Status, Verdict, within
from svm_verify.tolerances import eigenvalues

LARGEST_GRAM = 10_000
# Up to this many rows, computing the lowest eigenvector outright takes milliseconds.
LARGEST_EIGENPROBLEM = 256
LARGEST_PRUNED_WITNESS = 64
LANCZOS_STEPS = 12
# Rows of a square block that fits in the processor's cache together with its mirror image.
BLOCK = 128


@dataclass(frozen=True)
class Witness:
    """Rows of a Gram matrix that no kernel could give. `v` is absent if they are asymmetric."""

    finding: Finding
    rows: Indices
    v: Floats | None = None


def check_gram(matrix: Any, *, name: str = "the matrix") -> Result:
    """Check one Gram matrix, allowing for the digits that it was stored with."""
    K = dense(as_rows(matrix, name))
    if K.shape[0] != K.shape[1]:
        raise InputError(f"a Gram matrix is square, but {name} is {K.shape[0]} × {K.shape[1]}")
    if len(K) > LARGEST_GRAM:
        raise InputError(f"{name} has {len(K):,} rows; the limit is {LARGEST_GRAM:,}")
    if (refuted := refutation(name, K)) is not None:
        return refuted
    message = "symmetric and positive semidefinite within rounding"
    note = (
        f"This covers these {len(K):,} rows only. It is not proof about the function behind "
        "them, which other points could still refute."
    )
    return Result(name, Verdict.PASS, (Finding("mercer.psd", Status.PASS, message),), (note,))


def refutation(name: str, K: Floats, points: Floats | None = None) -> Result | None:
    """Why K is no Gram matrix of a kernel, or None if the rounding that K shows explains it all.

    The verdict is a fail if no rounding could explain the witness, and inconclusive if coarser
    rounding than K shows could. Without `points`, K is taken to come from a file.
    """
    errors = eigenvalues.entry_errors(K, points)
    pair = _least_symmetric_pair(K)
    if certain := _asymmetry(K, pair, errors.possible):
        return _result(name, Verdict.FAIL, certain, K, points)
    doubt = _asymmetry(K, pair, errors.shown)
    shift = errors.noise
    while (direction := _direction_below(K, shift)) is not None:
        if witness := _witness_along(K, direction, errors.shown):
            if certain := _witness_along(K, direction, errors.possible):
                return _result(name, Verdict.FAIL, _pruned(K, certain, errors.possible), K, points)
            doubt = doubt or _pruned(K, witness, errors.shown)
        if len(K) <= LARGEST_EIGENPROBLEM:
            break  # That direction was the lowest of all.
        shift = eigenvalues.next_shift(shift, errors, has_witness=doubt is not None)
    if doubt is None:
        return None
    finding = _doubted(doubt.finding, errors.coarse)
    return _result(name, Verdict.INCONCLUSIVE, replace(doubt, finding=finding), K, points)


def _doubted(finding: Finding, few_digits: bool = False) -> Finding:
    """Make a failed finding inconclusive, and say which rounding could be behind it."""
    excuse = "the few digits stored" if few_digits else "float32 arithmetic"
    message = f"{finding.message}; {excuse} could explain this"
    return replace(finding, status=Status.INCONCLUSIVE, message=message)


def graded_form(value: float, shown: float, possible: float) -> tuple[Verdict, Finding]:
    """Fail a vᵀKv that is negative beyond the rounding `shown`, unless `possible` covers it."""
    if (finding := _negative_form_finding(value, possible)).failed:
        return Verdict.FAIL, finding
    return Verdict.INCONCLUSIVE, _doubted(_negative_form_finding(value, shown))


def _negative_form_finding(value: float, limit: float) -> Finding:
    message = f"not positive semidefinite: vᵀKv = {value:.3g} for the witness below"
    return within("mercer.psd", -value, limit, message)


def _least_symmetric_pair(K: Floats) -> tuple[int, int]:
    def skew(corner: tuple[int, int]) -> Floats:
        rows, columns = (slice(start, start + BLOCK) for start in corner)
        return np.abs(K[rows, columns] - K[columns, rows].T)

    corners = [(i, j) for i in range(0, len(K), BLOCK) for j in range(i, len(K), BLOCK)]
    top, left = max(corners, key=lambda corner: skew(corner).max())
    worst = skew((top, left))
    i, j = divmod(int(worst.argmax()), worst.shape[1])
    return top + i, left + j


def _asymmetry(K: Floats, pair: tuple[int, int], error: float) -> Witness | None:
    there, back = K[pair], K[pair[::-1]]
    message = f"not symmetric: K(x, z) = {there:.9g} but K(z, x) = {back:.9g}"
    finding = within("mercer.symmetry", abs(there - back), 2 * error, message)
    return Witness(finding, np.array(pair)) if finding.failed else None


def _direction_below(K: Floats, shift: float) -> Floats | None:
    """A vector along which K may be negative, or None if K has no eigenvalue below −`shift`.

    A large K gets a Cholesky factorisation of K + shift·I, which costs a tenth of an eigenvector.
    If that breaks down at row k, the rows before it give a v with vᵀ(K + shift·I)v ≤ 0.
    """
    if len(K) <= LARGEST_EIGENPROBLEM:
        return _lowest_eigenvector(K)
    shifted = K.copy()
    shifted[np.diag_indices(len(K))] += shift
    factor, broke_at = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True, clean=False)
    if not broke_at:
        return None
    k = broke_at - 1
    v = np.zeros(len(K))
    v[k] = 1.0
    if k:
        # An identity in place of the unfinished part lets us solve without copying the rest.
        factor[k:] = 0.0
        unfinished = np.arange(k, len(K))
        factor[unfinished, unfinished] = 1.0
        v[:k] = -cho_solve((factor, True), K[:, k], check_finite=False)[:k]
    return _lowered(K, v)


def _lowered(K: Floats, v: Floats) -> Floats:
    """The direction of lowest vᵀKv among the combinations of v, Kv, K²v, …: Lanczos' method."""
    basis, images = [v / np.linalg.norm(v)], []
    for _ in range(LANCZOS_STEPS):
        images.append(K @ basis[-1])
        basis.append(np.linalg.qr(np.transpose([*basis, images[-1]]))[0][:, -1])
    Q = np.array(basis[:-1])
    return _lowest_eigenvector(Q @ np.transpose(images)) @ Q


def _lowest_eigenvector(K: Floats) -> Floats:
    return eigh(K / 2 + K.T / 2, subset_by_index=(0, 0))[1][:, 0]


def _witness_along(K: Floats, direction: Floats, error: float) -> Witness | None:
    """A witness on as few of the direction's heaviest rows as stay negative beyond `error`."""
    heaviest = np.argsort(-np.abs(direction))
    for power in range(min(len(K) - 1, LARGEST_EIGENPROBLEM - 1).bit_length() + 1):
        if witness := _witness_on(K, np.sort(heaviest[: 2**power]), error):
            return witness
    return _negative_form(K, np.arange(len(K)), direction, error)


def _witness_on(K: Floats, rows: Indices, error: float) -> Witness | None:
    block = K[np.ix_(rows, rows)]
    return _negative_form(block, rows, _lowest_eigenvector(block), error)


def _negative_form(block: Floats, rows: Indices, v: Floats, error: float) -> Witness | None:
    """The witness that v gives, if any, with v rounded to two decimals where that is enough."""
    exact = v / v[np.abs(v).argmax()]
    for v in (exact.round(2), exact):
        value, limit = float(v @ block @ v), eigenvalues.form_allowance(v, error)
        if -value > limit:
            return Witness(_negative_form_finding(value, limit), rows[v != 0], v[v != 0])
    return None


def _pruned(K: Floats, witness: Witness, error: float) -> Witness:
    """Drop each row that the witness can do without."""
    if len(witness.rows) <= LARGEST_PRUNED_WITNESS:
        for row in witness.rows:
            if len(rest := witness.rows[witness.rows != row]):
                witness = _witness_on(K, rest, error) or witness
    return witness


def _result(
    name: str, verdict: Verdict, witness: Witness, K: Floats, points: Floats | None
) -> Result:
    rows = witness.rows
    shown = {"rows": rows.tolist()} if points is None else {"points": points[rows].tolist()}
    if witness.v is not None:
        shown["v"] = witness.v.tolist()
    if len(rows) <= LARGEST_PRUNED_WITNESS:
        notes = tuple(f"witness {key}: {value}" for key, value in shown.items())
        shown["gram"] = K[np.ix_(rows, rows)].tolist()
    else:
        notes = (f"The witness has {len(rows):,} {next(iter(shown))}, which --json lists.",)
    return Result(name, verdict, (witness.finding,), notes, {"witness": shown})
