"""Recompute each claim, and derive its ruling from what comes out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import sympy

from svm_verify.article import calculus, duals, statistics
from svm_verify.article.claims import Check, Claim, Ruling, Topic, Value
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Verdict

COMPUTATIONS = duals.COMPUTATIONS | calculus.COMPUTATIONS | statistics.COMPUTATIONS
DECIMAL = re.compile(r"-?\d+(\.\d+(e-?\d+)?|e-?\d+)")


@dataclass(frozen=True)
class Recomputed:
    """One value: `exact` is what we have just computed, and `stored` what the fixture expects."""

    on: str
    name: str
    printed: Any
    exact: Any
    stored: Any
    matches_printed: bool | None
    matches_meant: bool
    matches_stored: bool


@dataclass(frozen=True)
class Review:
    id: str
    topic: str
    says: str
    note: str
    ruling: Ruling
    stored_ruling: Ruling
    values: list[Recomputed]

    @property
    def agrees(self) -> bool:
        """Whether we got the stored ruling and values, even if those say the article is wrong."""
        return self.ruling is self.stored_ruling and all(v.matches_stored for v in self.values)


def review_claims(topics: Sequence[Topic], only: Sequence[str] = ()) -> list[Review]:
    """Recompute all claims, or `only` those with one of these ids, topics or rulings."""
    claims = [(topic.topic, claim) for topic in topics for claim in topic.claims]
    tags = [{topic, claim.id, claim.ruling} for topic, claim in claims]
    if unknown := [word for word in only if not any(word in own for own in tags)]:
        choices = ", ".join([*(topic.topic for topic in topics), *Ruling])
        raise InputError(f"no claim matches {unknown[0]!r}; give a claim's id or one of {choices}")
    return [
        _review(topic, claim)
        for (topic, claim), own in zip(claims, tags, strict=True)
        if not only or own & set(only)
    ]


def verdict_on(reviews: Sequence[Review]) -> Verdict:
    if not all(review.agrees for review in reviews):
        return Verdict.FAIL
    return Verdict.PASS if any(review.values for review in reviews) else Verdict.INCONCLUSIVE


def _review(topic: str, claim: Claim) -> Review:
    values = [value for check in claim.checks for value in _recompute(check)]
    return Review(claim.id, topic, claim.says, claim.note, _ruling(values), claim.ruling, values)


def _ruling(values: list[Recomputed]) -> Ruling:
    printed = [value for value in values if value.matches_printed is not None]
    missed = [value for value in printed if not value.matches_printed]
    if not missed:
        return Ruling.HOLDS if printed else Ruling.UNCHECKED
    if all(value.matches_meant for value in missed):
        return Ruling.TYPO
    return Ruling.CONDITIONAL if len(missed) < len(printed) else Ruling.WRONG


def _recompute(check: Check) -> list[Recomputed]:
    results = COMPUTATIONS[check.compute](**check.given)
    return [
        _compare(check.on, name, value, _plain(results.get(name)))
        for name, value in check.values.items()
    ]


def _compare(on: str, name: str, value: Value, exact: Any) -> Recomputed:
    return Recomputed(
        on,
        name,
        value.printed,
        exact,
        value.exact,
        matches_printed=None
        if value.printed is None
        else matches(value.printed, exact, rounded=True),
        matches_meant=matches(value.meant, exact),
        matches_stored=matches(value.exact, exact),
    )


def _plain(value: Any) -> Any:
    """Convert a result to nested lists of booleans, words, floats and SymPy expressions."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, sympy.logic.boolalg.BooleanAtom):
        return bool(value)
    return value if isinstance(value, bool | str | float | None) else sympy.sympify(value)


def matches(written: Any, computed: Any, *, rounded: bool = False) -> bool:
    """Whether a written value equals the computed one.

    A decimal need only agree to its last digit if `computed` is a float, or with `rounded`.
    """
    if isinstance(written, list) and isinstance(computed, list):
        each = map(partial(matches, rounded=rounded), written, computed)
        return len(written) == len(computed) and all(each)
    if isinstance(written, list | bool | None) or isinstance(computed, list | bool | str | None):
        return type(written) is type(computed) and written is not None and written == computed
    if DECIMAL.fullmatch(str(written)) and (rounded or isinstance(computed, float)):
        half_unit = sympy.Rational(10) ** Decimal(str(written)).as_tuple().exponent / 2
        error = abs(computed - sympy.Rational(str(written)))
        return bool(error.is_comparable and error <= half_unit)
    expected = sympy.sympify(written, rational=True)
    return bool(expected == computed or sympy.simplify(expected - computed) == 0)
