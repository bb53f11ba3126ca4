"""A result as JUnit XML, with a test for each case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from svm_verify.core.findings import Finding, Result, Status, Verdict
from svm_verify.report import digest
from svm_verify.report.escape import printable

_TAGS = {Status.FAIL: "failure", Status.CRASH: "error"}
_COUNTED = {
    "tests": "testcase",
    "failures": "testcase/failure",
    "errors": "testcase/error",
    "skipped": "testcase/skipped",
}


def junit_of(result: Result) -> str:
    root = Element("testsuites", name="svm-verify")
    suite = _add(root, "testsuite", name=result.subject)
    properties = _add(suite, "properties")
    for name, value in {"verdict": result.verdict.value, **digest.plain_facts(result)}.items():
        _add(properties, "property", name=name, value=value)
    for case in digest.by_case(result):
        test = _add(suite, "testcase", classname=result.subject, name=case.name)
        if (status := case.worst.status) is not Status.PASS:
            text = "\n\n".join(_text(f) for f in case.findings if f.status is not Status.PASS)
            first = next(finding for finding in case.findings if finding.status is status)
            _add(test, _TAGS.get(status, "skipped"), text, message=_gist(first))
    notes = "\n".join(result.notes)
    if result.verdict is not Verdict.PASS and not result.failures:
        # Skipped tests alone would show as a green run.
        test = _add(suite, "testcase", classname=result.subject, name="verdict")
        _add(test, "error", notes, message=f"{result.verdict}: {digest.summary(result)}")
    _add(suite, "system-out", notes)
    for attribute, path in _COUNTED.items():
        count = str(len(suite.findall(path)))
        suite.set(attribute, count)
        if attribute != "skipped":  # Jenkins' schema allows that on <testsuite> only.
            root.set(attribute, count)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    """Add a child element, spelling out the control characters that XML forbids."""
    element = SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})
    element.text = printable(text)
    return element


def _text(finding: Finding) -> str:
    lines = [f"{label}: {text}" for label, text in digest.details(finding).items()]
    return "\n".join([_gist(finding), *lines])


def _gist(finding: Finding) -> str:
    return f"{finding.status.upper()} {finding.check}: {finding.message}"
