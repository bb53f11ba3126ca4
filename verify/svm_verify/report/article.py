"""The reviewed claims as terminal text or JSON. The errata come last, beside the verdict."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Any

import sympy

from svm_verify.article.claims import Ruling
from svm_verify.article.review import Recomputed, Review, verdict_on
from svm_verify.core.findings import Verdict
from svm_verify.report.json_text import dumps

HEADINGS = {
    Ruling.HOLDS: "Claims that hold",
    Ruling.UNCHECKED: "Claims that cannot be computed",
    Ruling.TYPO: "Errata: typos",
    Ruling.CONDITIONAL: "Errata: true only under a condition",
    Ruling.WRONG: "Errata: wrong",
}
LEGEND = (
    "printed: what the article gives, or what its statement implies for the example named.\n"
    "exact: what was computed just now."
)
ANSWERS = {
    Verdict.PASS: "Recomputing confirms the rulings above, errata included",
    Verdict.FAIL: "Recomputing contradicts the stored rulings or values",
    Verdict.INCONCLUSIVE: "These claims have nothing to recompute",
}
WIDTH, NAME_WIDTH, VALUE_WIDTH = 100, 34, 29


def article_json(reviews: Sequence[Review]) -> str:
    claims = [vars(review) | {"agrees": review.agrees} for review in reviews]
    return dumps({"verdict": verdict_on(reviews), "counts": _counts(reviews), "claims": claims})


def article_text(reviews: Sequence[Review]) -> str:
    paragraphs = [LEGEND]
    for ruling, heading in HEADINGS.items():
        if own := [review for review in reviews if review.ruling is ruling]:
            paragraphs.append(f"{_columns(heading, 'printed', 'exact', indent=0)}\n{'─' * WIDTH}")
            paragraphs += ["\n".join(_claim(review)) for review in own]
    return "\n\n".join([*paragraphs, "\n".join(_verdict(reviews))])


def _claim(review: Review) -> Iterator[str]:
    yield textwrap.fill(f"{review.id}: {review.says}", WIDTH, subsequent_indent="  ")
    for on, values in groupby(review.values, lambda value: value.on):
        yield f"  {on}"
        yield from map(_value, values)
    if review.note:
        yield textwrap.fill(review.note, WIDTH, initial_indent="  → ", subsequent_indent="    ")


def _value(value: Recomputed) -> str:
    exact = _written(value.exact)
    if _is_opaque(value.exact):
        exact += f" ≈ {float(value.exact):.6g}"
    sign = "≠" if value.matches_printed is False else " "
    return _columns(value.name, _written(value.printed), exact, sign)


def _columns(name: str, printed: str, exact: str, sign: str = " ", indent: int = 4) -> str:
    rows = zip_longest([" " * indent + name], _cell(printed), [sign], _cell(exact), fillvalue="")
    return "\n".join(
        f"{a:{NAME_WIDTH + 4}}{b:{VALUE_WIDTH}} {c:1} {d}".rstrip() for a, b, c, d in rows
    )


def _cell(text: str) -> list[str]:
    wrapper = textwrap.TextWrapper(VALUE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for part in text.splitlines() for line in wrapper.wrap(part)]


def _written(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case [[*_], *_]:
            return "\n".join(map(_written, value))
        case list():
            return ", ".join(map(_written, value)) or "none"
    return str(value)


def _is_opaque(value: Any) -> bool:
    """Whether an exact number needs its decimal beside it, to compare with the printed one."""
    return bool(
        isinstance(value, sympy.Basic)
        and value.is_comparable
        and (1000 * value).is_integer is not True
        and value.is_finite
    )


def _verdict(reviews: Sequence[Review]) -> Iterator[str]:
    for review in reviews:
        for value in review.values:
            if not value.matches_stored:
                yield (
                    f"FAIL  {review.id}: {value.name} is {_written(value.exact) or 'undefined'}, "
                    f"but the fixture has {_written(value.stored)}"
                )
        if review.ruling is not review.stored_ruling:
            yield (
                f"FAIL  {review.id}: the values give the ruling {review.ruling}, "
                f"but the fixture has {review.stored_ruling}"
            )
    values = [value for review in reviews for value in review.values]
    agreeing = sum(value.matches_stored for value in values)
    counts = ", ".join(f"{ruling} {count}" for ruling, count in _counts(reviews).items() if count)
    yield f"  claims: {counts}"
    verdict = verdict_on(reviews)
    yield f"{verdict.upper()}  {ANSWERS[verdict]} ({agreeing} of {len(values)} values agree)."


def _counts(reviews: Sequence[Review]) -> dict[Ruling, int]:
    return {ruling: sum(review.ruling is ruling for review in reviews) for ruling in Ruling}
