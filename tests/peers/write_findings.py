"""Audit every built-in target and rewrite the table in docs/findings.md."""

import re
from collections import Counter
from pathlib import Path

from svm_verify import audit
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.session import open_target

PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
TABLE = re.compile(r"^\| Target \| Version .*?\n(?!\|)", re.MULTILINE | re.DOTALL)
HEADER = "| Target | Version | Type | Cases | Those that fail |\n" + "|---" * 5
MOST_NAMED = 6


def tally(cases):
    statuses = Counter(case["status"] for case in cases)
    return f"{statuses['pass']} of {len(cases) - statuses['unsupported']} pass"


def failures(cases):
    failed = [c["name"].split("/")[-1] for c in cases if c["status"] in ("fail", "crash")]
    if len(failed) > MOST_NAMED:
        return f"{len(failed)} cases"
    return ", ".join(f"`{name}`" for name in failed) or "none"


def rows(target):
    """One for each type that the target offers."""
    with open_target(target, type="all", jobs=1) as session:
        head, types = f"`{target}` | {session.capabilities.version}", session.types
    for own in types:
        cases = audit(target, type=own, shrink=False).facts["cases"]
        yield f"| {head} | {own} | {tally(cases)} | {failures(cases)} |"
        head = "|"


if __name__ == "__main__":
    lines = [row for target in LIBRARIES | DRIVERS for row in rows(target)]
    table = "\n".join([f"{HEADER}|", *lines, ""])
    PAGE.write_text(TABLE.sub(lambda _: table, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
