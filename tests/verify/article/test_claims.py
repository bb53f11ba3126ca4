import json
import re
import shutil
from fractions import Fraction
from functools import cache
from pathlib import Path

import jsonschema
import pytest
import sympy

from support.commands import invoke
from svm_verify.article import claims, review
from svm_verify.article.review import matches

FILES = sorted(claims.FOLDER.glob("*.json"))
SCHEMA = json.loads((claims.FOLDER.parent / "claims.schema.json").read_text("utf-8"))


def article(*arguments):
    return invoke("article", *arguments)


@cache
def whole_report():
    result = article("--json")
    assert result.exit_code == 0
    return json.loads(result.stdout)


def values_of(claim_id):
    (claim,) = (claim for claim in whole_report()["claims"] if claim["id"] == claim_id)
    return {value["name"]: value for value in claim["values"]}


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Replace some text in a copy of the claims."""
    shutil.copytree(claims.FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(claims, "FOLDER", tmp_path)

    def replace(old, new):
        file = next(f for f in sorted(tmp_path.glob("*.json")) if old in f.read_text("utf-8"))
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")

    return replace


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_file_follows_the_schema(file):
    jsonschema.validate(json.loads(file.read_text("utf-8")), SCHEMA)


@pytest.mark.parametrize("change", [{"ruling": "fine"}, {"ruling": "wrong"}, {"id": "Two words"}])
def test_the_schema_refuses(change):
    claim = {"id": "a", "says": "One and one make two.", "ruling": "holds"}
    topic = {"format": "svm-claims", "version": 1, "topic": "sums"}
    is_valid = jsonschema.Draft202012Validator(SCHEMA).is_valid
    assert is_valid(topic | {"claims": [claim]})
    assert not is_valid(topic | {"claims": [claim | change]})


def test_tags_are_unambiguous_and_every_computation_is_used():
    topics = claims.load_topics()
    stored = [claim for topic in topics for claim in topic.claims]
    tags = [*(claim.id for claim in stored), *(topic.topic for topic in topics), *claims.Ruling]
    assert len(set(tags)) == len(tags)
    assert {check.compute for c in stored for check in c.checks} == set(review.COMPUTATIONS)


def test_every_recomputation_agrees():
    report = whole_report()
    assert report["verdict"] == "pass"
    assert [claim["id"] for claim in report["claims"] if not claim["agrees"]] == []
    assert min(report["counts"].values()) > 0


def test_json_has_the_printed_value_beside_the_exact_one():
    w = values_of("four-answer")["w"]
    assert (w["printed"], w["exact"]) == (["16/15", "-2/15"], ["1", "-1/6"])
    assert (w["matches_printed"], w["matches_stored"]) == (False, True)
    pairs = values_of("six-pair-gains")
    assert [2 / Fraction(eta) for eta in pairs["η"]["exact"]] == [
        Fraction(gain) for gain in pairs["gains"]["exact"]
    ]


def test_text_shows_an_erratum_and_still_passes():
    result = article("--only", "four-answer", "--only", "Toy-Accuracies")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert "W 23/45 ≠ 37/72 ≈ 0.513889" in lines
    assert "Claims that cannot be computed printed exact" in lines
    assert lines[-2] == "claims: unchecked 1, wrong 1"


def test_nothing_computed_is_no_pass():
    assert article("--only", "toy-accuracies").exit_code == 3


def test_an_unknown_tag_is_refused():
    result = article("--only", "five-point")
    assert result.exit_code == 2
    assert "four-point" in result.stderr


@pytest.mark.parametrize(
    ("claim", "old", "new", "complaint"),
    [
        ("four-answer", '"exact": "37/72"', '"exact": "37/71"', "W is 37/72, but"),
        ("four-answer", '"exact": "37/72"', '"exact": "0.51"', "W is 37/72, but"),
        ("four-answer", '"printed": "23/45"', '"printed": "37/72"', "ruling conditional"),
        ("star", '"0.1960"', '"0.1961"', "ruling conditional"),
        ("star", '"17/10"', '"18/10"', "terms is"),
        ("zero-bias-aside", '"ruling": "wrong"', '"ruling": "holds"', "ruling wrong"),
        ("arc-radius", '"meant": "sqrt(2)"', '"meant": "sqrt(3)"', "ruling wrong"),
        ("maclaurin-features", "sqrt(factorial(n))", "factorial(n)", "whole series is"),
        ("parabola-lift", '"x**2"', '"2*x"', "w is undefined"),
        ("silhouettes", '"0.108146"', '"0.108147"', "silhouette is 0.108146"),
    ],
)
def test_an_edited_fixture_fails(edit, claim, old, new, complaint):
    edit(old, new)
    result = article("--only", claim)
    assert result.exit_code == 1
    assert complaint in result.stdout


def others(written):
    """The written value with each one of its parts changed."""
    if isinstance(written, list):
        yield [*written, 0]
        for index, part in enumerate(written):
            yield from ([*written[:index], o, *written[index + 1 :]] for o in others(part))
    elif isinstance(written, bool):
        yield not written
    else:
        yield 0 if written in ("nan", "-oo") else f"{written} + 1/10**9"


def test_every_exact_value_is_held_to_its_computation():
    for claim in review.review_claims(claims.load_topics(), ["six-point", "four-point", "rbf"]):
        for value in claim.values:
            assert not any(matches(other, value.exact) for other in others(value.stored))


@pytest.mark.parametrize(
    ("printed", "value", "agrees"),
    [
        ("0.1176", "2/17", True),
        ("0.1177", "2/17", False),
        ("0.1200", "2/17", False),
        ("4e4", "40169", True),
        ("4e4", "45001", False),
        (4, "39/10", False),
        ("0.0", "nan", False),
        ("0.0", "x", False),
        (True, "1", False),
        ([1], "1", False),
    ],
)
def test_a_printed_decimal_is_right_to_its_last_digit(printed, value, agrees):
    assert matches(printed, sympy.sympify(value), rounded=True) is agrees


def test_the_manual_lists_every_erratum_under_its_ruling():
    page = (Path(__file__).parents[3] / "docs" / "article.md").read_text("utf-8")
    for ruling in ("wrong", "conditional", "typo"):
        table = page.split(f"| {ruling.title()} |")[1].split("\n\n")[0]
        listed = re.findall(r"^\| `(.+?)`", table, re.MULTILINE)
        found = [claim["id"] for claim in whole_report()["claims"] if claim["ruling"] == ruling]
        assert sorted(listed) == sorted(found)
