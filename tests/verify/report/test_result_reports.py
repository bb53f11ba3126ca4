import base64
import json
import math
import re
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.commands import invoke
from svm_verify.core.findings import Exhibit, Finding, Result, Status, Verdict, within
from svm_verify.report.answers import WORDINGS
from svm_verify.report.boundaries import panels_of
from svm_verify.report.json_text import dumps, json_of
from svm_verify.report.junit import junit_of
from svm_verify.report.page import html_of
from svm_verify.report.terminal import text_of

HOSTILE = (
    '</title><script>alert("x")</script> [bold]{{ 7*7 }} ]]> \x1b[2J\x00\u202e\ud800\nPASS  ok'
)


def halved(check, case):
    rerun = f"svm-verify audit my:SVM --only {case}"
    return Finding(
        check, Status.FAIL, "it is off", 0.032, 1e-3, case, "gamma is halved", "gamma", rerun
    )


MIXED = Result(
    "my:SVM",
    Verdict.FAIL,
    (
        *(halved(check, f"c{i}") for i in range(40) for check in ("dual.kkt", "scores.batch")),
        Finding("dual.box", Status.PASS, "inside", 0.0, 0.01, "fine"),
        Finding("dual.box", Status.FAIL, "outside", math.nan, 0.01, "boxed"),
        Finding("dual.kkt", Status.BLOCKED, "not in the box", case="boxed"),
        Finding("run", Status.CRASH, "IndexError: 33", case="odd", guess="IndexError"),
        Finding("run", Status.CRASH, "IndexError: 65", case="odder", guess="IndexError"),
        Finding("run", Status.CRASH, "ZeroDivisionError", case="flat", guess="ZeroDivisionError"),
        Finding("run", Status.TIMEOUT, "over 10 s", case="large"),
        Finding("run", Status.UNSUPPORTED, "no weights", case="weighted"),
        Finding("dual.kkt", Status.EXPECTED_FAILURE, "off (expected: known)", 1.5, 1e-3, "known"),
    ),
    ("weaker evidence",),
    {"tol": 1e-3, "cases": [{"name": "c0"}]},
)


def test_one_root_cause_is_shown_once():
    text = text_of(MIXED)
    assert text.count("gamma is halved") == 1
    assert (
        "FAIL  dual.kkt on c0\n"
        "  it is off\n"
        "  measured  3.2e-02\n"
        "  limit     1.0e-03\n"
        "  likely    gamma is halved\n"
        "  rerun     svm-verify audit my:SVM --only c0\n"
        "  also in   scores.batch\n"
        "  also on   c1, c2, c3, c4, c5 and 34 more\n"
    ) in text


def test_each_way_of_not_passing_stays_distinct():
    text = text_of(MIXED)
    assert re.findall(r"^([A-Z]+)  (?:\S+ on )?(\w+)(?::|$)", text, re.MULTILINE) == [
        ("UNSUPPORTED", "weighted"),
        ("FAIL", "c0"), ("CRASH", "odd"), ("FAIL", "boxed"), ("CRASH", "flat"),
        ("TIMEOUT", "large"), ("XFAIL", "known"),
        ("BLOCKED", "boxed"), ("FAIL", "my"),
    ]  # fmt: skip
    assert text.endswith(
        "  tol 0.001\n  note  weaker evidence\n"
        "FAIL  my:SVM: 1 of 47 cases passed, 3 crashed, 41 failed, 1 failed as expected, "
        "1 timed out; 1 more unsupported"
    )
    assert "  also says IndexError: 65\n" in text


def test_a_few_findings_are_each_listed_with_measurement_and_limit():
    findings = (within("dual.box", 0, 0.01, "inside"), within("dual.kkt", 1.0e-3, 1.004e-3, "near"))
    assert text_of(Result("a.model", Verdict.PASS, findings)).splitlines() == [
        "      check     measured   limit",
        "PASS  dual.box  0          1.0e-02    inside",
        "PASS  dual.kkt  1.000e-03  1.004e-03  near",
        "",
        "PASS  a.model: 2 of 2 checks passed",
    ]


def test_one_model_is_not_counted_in_class_pairs():
    findings = tuple(Finding("dual.kkt", Status.PASS, "", case=str(pair)) for pair in range(45))
    result = Result("a.model", Verdict.PASS, findings, ("a note",), command="certify")
    assert text_of(result).endswith(
        "PASS  a.model: this model behaves as the optimal SVM for this data, within the tolerance."
    )
    assert "This model behaves as" in html_of(result)


def test_a_pass_does_not_claim_its_known_failures():
    findings = (Finding("dual.kkt", Status.EXPECTED_FAILURE, "off", case="known"),)
    assert "known failures aside" in text_of(Result("a", Verdict.PASS, findings, command="audit"))


def test_each_wording_belongs_to_a_command():
    for words in WORDINGS.keys() - {"check_golden"}:
        assert invoke(*words.split(), "--help").exit_code == 0


def test_a_flag_is_left_to_the_verdict_and_to_json():
    result = replace(MIXED, facts={"certified": True, "rows": 6})
    assert "\n  rows 6\n" in text_of(result)
    assert json.loads(json_of(result))["certified"] is True


def test_no_reason_for_skipping_is_dropped_in_silence():
    findings = tuple(Finding("run", Status.UNSUPPORTED, str(i), case=str(i)) for i in range(30))
    text = text_of(Result("picky", Verdict.INCONCLUSIVE, findings))
    assert "... and 10 more" in text
    assert text.endswith("nothing was judged")


def test_a_long_run_gives_a_short_text():
    findings = tuple(
        Finding("run", Status.CRASH, "x" + "\n" * 99, case=str(i), guess=f"Error{i}")
        for i in range(500)
    )
    text = text_of(Result("noisy", Verdict.FAIL, findings))
    assert len(text.splitlines()) < 150
    assert "and 475 more" in text


def test_json_is_strict_and_has_the_facts_at_the_top():
    record = json.loads(json_of(MIXED), parse_constant=pytest.fail)
    assert (record["verdict"], record["tol"], record["notes"]) == (
        "fail",
        1e-3,
        ["weaker evidence"],
    )
    expected = {"case": "c0", "check": "dual.kkt", "status": "fail", "measured": 0.032}
    assert record["findings"][0].items() >= (expected | {"cause": "gamma is halved"}).items()
    assert record["findings"][81]["measured"] == "nan"
    assert json.loads(json_of(replace(MIXED, facts={"verdict": "pass"})))["verdict"] == "fail"


def test_dumps_takes_numpy_and_fractions():
    value = {np.int64(1): np.array([1.5, -np.inf]), "q": [Fraction(2, 6)], "b": np.True_}
    assert json.loads(dumps(value)) == {"1": [1.5, "-inf"], "q": ["1/3"], "b": True}


def test_junit_has_a_test_for_each_case():
    suite = ElementTree.fromstring(junit_of(MIXED).encode())[0]
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["48", "41", "3", "3"]
    assert "--only c7" in suite.find("testcase[@name='c7']/failure").text


# For each element of junit-10.xsd, in Jenkins' xUnit plugin, that we have a use for:
# its required attributes, its optional ones, and its children.
JENKINS = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "skipped time", "properties testcase system-out"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "classname time", "skipped error failure system-out"),
    **dict.fromkeys(["skipped", "error", "failure"], ("", "type message", "")),
    "system-out": ("", "", ""),
}


@pytest.mark.parametrize("result", [MIXED, Result("slow", Verdict.INCONCLUSIVE, ())])
def test_junit_keeps_to_jenkins_schema(result):
    for element in ElementTree.fromstring(junit_of(result).encode()).iter():
        required, optional, children = (set(names.split()) for names in JENKINS[element.tag])
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children


@pytest.mark.parametrize("findings", [(), (Finding("run", Status.TIMEOUT, "slow", case="a"),)])
def test_an_inconclusive_run_is_not_green_in_junit(findings):
    xml = junit_of(Result("slow", Verdict.INCONCLUSIVE, findings))
    assert ElementTree.fromstring(xml.encode()).get("errors") == "1"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def saying(text):
    findings = tuple(Finding(text, status, text, 1, 0, text, text, text, text) for status in Status)
    return Result(text, Verdict.FAIL, findings, (text,), {text: text})


def test_a_targets_text_stays_text():
    result = saying(HOSTILE)
    page, terminal = Page(html_of(result)), text_of(result)
    xml = "".join(ElementTree.fromstring(junit_of(result).encode()).itertext())
    assert page.tags == Page(html_of(saying("plain"))).tags
    for shown in (page.text, terminal, xml):
        assert r'<script>alert("x")</script> [bold]{{ 7*7 }} ]]> \x1b[2J\x00\u202e\ud800' in shown
    assert not re.search(r"^\s*PASS  ok", terminal, re.MULTILINE)


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_can_be_reported(text):
    result = saying(text)
    assert ElementTree.fromstring(junit_of(result).encode()).get("errors") == "1"
    assert json.loads(json_of(result))["verdict"] == "fail"
    assert not re.search(rb"[\x00-\x08\x0b-\x1f]", text_of(result).encode())


def exhibit(dimensions, classes, spoil):
    axes = (np.linspace(-2, 2, 9), np.linspace(-1, 1, 7))[:dimensions]
    across = np.meshgrid(*axes, indexing="ij")[0]
    optimum = across if classes == 2 else np.digitize(across, [-1, 1]) * 1.0
    X = np.linspace(-1, 1, classes * dimensions).reshape(classes, dimensions)
    return Exhibit("c3", X, np.arange(classes), axes, optimum, spoil(optimum))


def test_the_page_is_whole_in_itself_and_draws_each_exhibit():
    exhibits = (exhibit(2, 2, lambda scores: scores + 1), replace(exhibit(1, 3, np.flip), case="?"))
    page = Page(html_of(replace(MIXED, exhibits=exhibits)))
    assert page.text.count("gamma is halved") == 1
    assert "script" not in page.tags
    images = [source.removeprefix("data:image/svg+xml;base64,") for source in page.sources]
    drawings = [base64.b64decode(image, validate=True) for image in images]
    assert len(set(drawings)) == 5
    assert all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in drawings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("dimensions", "classes"), [(1, 2), (2, 2), (2, 3)])
@pytest.mark.parametrize("value", [np.nan, 1e308, 0.0, -1.0])
def test_a_useless_answer_can_still_be_drawn(dimensions, classes, value):
    panels = panels_of(exhibit(dimensions, classes, lambda best: np.full_like(best, value)))
    assert panels["The optimum"] != panels["The target"]
