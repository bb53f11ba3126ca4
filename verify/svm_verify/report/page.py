"""A result as one HTML page, which loads nothing and runs no script."""

from base64 import b64encode
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from svm_verify.core.findings import Exhibit, Result
from svm_verify.report import digest
from svm_verify.report.answers import answer_of
from svm_verify.report.escape import printable


def html_of(result: Result) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    groups = digest.root_causes(result)
    news = [group for group in groups if group.is_news]
    rest = [group for group in groups if not group.is_news]
    page = template.render(
        result=result,
        answer=answer_of(result),
        digest=digest,
        news=news,
        rest=rest,
        pictures=_pictures(result, news),
    )
    return printable(page) + "\n"


def _pictures(result: Result, groups: list[digest.Group]) -> dict[int | None, list[Any]]:
    """Each exhibit's case and images, under the index of the first group that has the case."""
    pictures: dict[int | None, list[Any]] = {}
    for exhibit in result.exhibits:
        home = next((i for i, group in enumerate(groups) if exhibit.case in group.cases), None)
        pictures.setdefault(home, []).append((exhibit.case, _images(exhibit)))
    return pictures


def _images(exhibit: Exhibit) -> dict[str, str]:
    # Matplotlib takes half a second to import, and most pages have no picture.
    from svm_verify.report.boundaries import panels_of

    return {
        caption: f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
        for caption, svg in panels_of(exhibit).items()
    }
