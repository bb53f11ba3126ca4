"""A result as terminal text: what was judged, each root cause once, and last the verdict."""

from collections.abc import Iterable, Iterator, Sequence

import click

from svm_verify.core.findings import Finding, Result, Status, first_few
from svm_verify.report import digest
from svm_verify.report.answers import answer_of
from svm_verify.report.digest import Group
from svm_verify.report.escape import printable

# With no more findings and cases than this, each is listed; with more, the worst of each check.
FEW_FINDINGS = 16
FEW_CASES = 3
CAUSES_IN_FULL = 5
CAUSES_IN_BRIEF = 20
NAMES_SHOWN = 5
OTHER_MESSAGES_SHOWN = 2
FACTS_A_LINE = 5
LONGEST_LINE = 1000
LINES_AT_EACH_END = 10
COLOURS = {"pass": "green", "fail": "red", "crash": "red", "inconclusive": "yellow"}


def text_of(result: Result, *, colour: bool = False) -> str:
    """The report, whose last line is the verdict in a sentence."""
    sections = [_checks(result), *_causes(digest.root_causes(result)), _verdict(result)]
    text = "\n\n".join(filter(None, map("\n".join, sections)))
    return text if colour else click.unstyle(text)


def line_of(result: Result) -> str:
    """The verdict in one line: for a pass its sentence, and otherwise its first reason."""
    reasons = [group.first for group in digest.root_causes(result) if group.is_news]
    if result or not reasons:
        return click.unstyle(_stated(result, answer_of(result)))
    likely = f"; likely {reasons[0].cause}" if reasons[0].cause else ""
    return click.unstyle(_stated(result, _one_line(reasons[0].message + likely)))


def _checks(result: Result) -> Iterator[str]:
    if len(result.findings) <= FEW_FINDINGS and len({f.case for f in result.findings}) <= FEW_CASES:
        heads = ["check", "measured", "limit", ""]
        findings = list(result.findings)
        rows = [[digest.headline(f), *digest.figures(f), _gist(f)] for f in findings]
    else:
        heads = ["check", "passed", "worst", "limit", "on"]
        tallies = [tally for tally in digest.by_check(result) if _was_judged(tally)]
        findings = [tally.worst for tally in tallies]
        rows = [
            [tally.name, f"{tally.passed}/{len(tally.findings)}", *digest.figures(f), _where(f)]
            for tally, f in zip(tallies, findings, strict=True)
        ]
    if not rows or (len(rows) == 1 and findings[0].status is not Status.PASS):
        return
    indent = max(len(finding.status) for finding in findings)
    head, *lines = aligned([heads, *rows])
    yield f"{'':{indent}}  {click.style(head, dim=True)}"
    for finding, line in zip(findings, lines, strict=True):
        yield f"{_badge(finding.status, indent)}  {line}"


def _was_judged(tally: digest.Tally) -> bool:
    return any(finding.status in (Status.PASS, Status.FAIL) for finding in tally.findings)


def _where(finding: Finding) -> str:
    return finding.case if finding.measured or finding.status is not Status.PASS else ""


def _gist(finding: Finding) -> str:
    """The message for the table of checks. One that did not pass is described further down."""
    return finding.message if finding.status is Status.PASS else ""


def aligned(rows: list[list[str]]) -> list[str]:
    """The rows of cells as lines, padded so that their columns line up."""
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _causes(groups: list[Group]) -> Iterator[Iterable[str]]:
    """A paragraph for each cause. Skipped cases come first, so failures stand by the verdict."""
    untried = [group for group in groups if group.first.status is Status.UNSUPPORTED]
    yield _each_in_brief(untried)
    groups = [group for group in groups if group not in untried]
    in_full = [group for group in groups if group.is_news][:CAUSES_IN_FULL]
    yield from map(_in_full, in_full)
    yield _each_in_brief([group for group in groups if group not in in_full])


def _each_in_brief(groups: list[Group]) -> list[str]:
    lines = [_in_brief(group) for group in groups]
    if (omitted := len(lines) - CAUSES_IN_BRIEF) > 1:
        lines[CAUSES_IN_BRIEF:] = [f"... and {omitted} more, which --json shows"]
    return lines


def _in_full(group: Group) -> Iterator[str]:
    finding = group.first
    yield f"{_badge(finding.status)}  {_one_line(digest.headline(finding))}"
    yield from _indented("", finding.message)
    for label, text in digest.details(finding).items():
        yield from _indented(f"{label:10}", text)
    if checks := group.checks[1:]:
        yield f"  {'also in':10}{_some(checks)}"
    if cases := group.cases[1:]:
        yield f"  {'also on':10}{_some(cases)}"
    for message in group.other_messages[:OTHER_MESSAGES_SHOWN]:
        yield f"  {'also says':10}{_one_line(message)}"


def _in_brief(group: Group) -> str:
    finding = group.first
    where = [_one_line(finding.check)] if finding.check != "run" or not group.cases else []
    where += [_some(group.cases, 2)] if group.cases else []
    likely = f"; likely {finding.cause}" if finding.cause and finding.failed else ""
    return f"{_badge(finding.status)}  {' on '.join(where)}: {_one_line(finding.message + likely)}"


def _verdict(result: Result) -> Iterator[str]:
    facts = [f"{name} {value}" for name, value in digest.plain_facts(result).items()]
    for start in range(0, len(facts), FACTS_A_LINE):
        yield "  " + _one_line("; ".join(facts[start : start + FACTS_A_LINE]))
    for note in result.notes:
        yield from _indented("note  ", note)
    yield _stated(result, answer_of(result))


def _stated(result: Result, answer: str) -> str:
    return f"{_badge(result.verdict)}  {_one_line(result.subject)}: {answer}"


def _badge(word: str, width: int = 0) -> str:
    return click.style(word.upper().ljust(width), fg=COLOURS.get(word), bold=True)


def _some(names: Sequence[str], shown: int = NAMES_SHOWN) -> str:
    return _one_line(first_few(names, shown))


def _indented(label: str, text: str) -> Iterator[str]:
    """Indent labelled text. Later lines get a bar, so a target's text cannot pass for ours."""
    lines = text.splitlines()
    if (omitted := len(lines) - 2 * LINES_AT_EACH_END) > 1:
        lines[LINES_AT_EACH_END:-LINES_AT_EACH_END] = [f"... {omitted} more lines ..."]
    for index, line in enumerate(lines):
        yield f"  {'| '.rjust(len(label)) if index else label}{_one_line(line)}"


def _one_line(text: str) -> str:
    line = printable(text[:LONGEST_LINE].replace("\n", " "))
    return line + "..." * (len(text) > LONGEST_LINE)
