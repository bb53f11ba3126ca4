"""Audit every built-in target and rewrite the table in docs/findings.md."""

import re
from collections import Counter
from pathlib import Path

from svm_verify import audit
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.session import open_target

PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
TABLE = re.compile(r"^\| Target \| Version .*?\n(?!\|)", re.MULTILINE | re.DOTALL)
HEADER = (
    "| Target | Version | Core | Core cases that fail | Stress cases that fail |\n" + "|---" * 5
)
MOST_NAMED = 6


def cases_of(target, suite):
    return audit(target, suite=suite, shrink=False).facts["cases"]


def tally(cases):
    statuses = Counter(case["status"] for case in cases)
    return f"{statuses['pass']} of {len(cases) - statuses['unsupported']} pass"


def failures(cases):
    """A ladder is named by its first failing rung."""
    failed = [case["name"] for case in cases if case["status"] in ("fail", "crash")]
    first_rungs = {}
    for name in failed:
        first_rungs.setdefault(name.partition("-2^")[0], f"`{name}`")
    if len(first_rungs) > MOST_NAMED:
        return f"{len(failed)} cases"
    return ", ".join(first_rungs.values()) or "none"


def row(target):
    with open_target(target, jobs=1) as session:
        version = session.capabilities.version
    core, stress = cases_of(target, "core"), cases_of(target, "stress")
    return f"| `{target}` | {version} | {tally(core)} | {failures(core)} | {failures(stress)} |"


if __name__ == "__main__":
    table = "\n".join([f"{HEADER}|", *map(row, LIBRARIES | DRIVERS), ""])
    PAGE.write_text(TABLE.sub(lambda _: table, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
