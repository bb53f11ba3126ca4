"""Run the examples in the README and the manual, each page in a folder of its own."""

import re
from pathlib import Path

import pytest

from support.examples import BLOCK, blocks, run_examples, shows

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These run several whole audits.
SLOW_PAGES = {"auditing.md", "golden.md"}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page.name in SLOW_PAGES))
        for page in PAGES
        if {"python", "console"} & {language for language, _ in blocks(page)}
    ],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    run_examples(page, tmp_path, monkeypatch, check_output=True)


@pytest.mark.parametrize(
    ("shown", "is_true"),
    [
        ("", True),
        ("rows   6\nbias -0.…", True),
        ("rows 6\n…\nPASS …", True),
        ("rows 7", False),
        ("bias -0.6", False),
        ("rows 6\nPASS it is right", False),
        ("PASS …\n…\nrows 6", False),
    ],
)
def test_only_a_true_excerpt_counts_as_shown(shown, is_true):
    assert shows(shown, "rows 6\n\n  bias -0.625\nPASS  it is right\n") == is_true


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_a_page_that_shows_what_its_python_does_not_print_fails(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(6)\n```\n\n```output\n7\n```\n")
    with pytest.raises(AssertionError, match="It prints:\n6"):
        run_examples(page, tmp_path, monkeypatch, check_output=True)
