"""Choose the cases of a run: from the battery by suite, name and tag, or from the user."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from svm_verify.auditing.saved import load_case
from svm_verify.cases.c_svc import CORE
from svm_verify.cases.c_svc_stress import STRESS
from svm_verify.cases.case import Case
from svm_verify.core.errors import InputError
from svm_verify.formats.data import read_data
from svm_verify.formats.reading import stated_flags
from svm_verify.formats.tasks import task_of
from svm_verify.formulations.tasks import make_task

SUITES = {"core": CORE, "stress": STRESS, "all": [*CORE, *STRESS]}

Patterns = str | Iterable[str]


def choose_cases(
    *,
    suite: str = "core",
    only: Patterns = (),
    skip: Patterns = (),
    data: str | os.PathLike[str] | tuple[Any, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    case_file: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> list[Case]:
    """`data` is a file, read with the keywords in `reading`, or (X, y); `settings` go with it."""
    only, skip = _listed(only), _listed(skip)
    if sum([data is not None, case_file is not None, bool(only or skip or suite != "core")]) > 1:
        raise InputError("choose one of: the battery (suite, only, skip), data, and a saved case")
    if data is not None:
        return [_users_case(data, reading or {}, settings)]
    if stray := [*settings, *stated_flags(reading or {})]:
        raise InputError(f"{stray[0]} applies only with data: each case has its own settings")
    if case_file is not None:
        return [load_case(case_file)]
    return _from_battery(suite, only, skip)


def matches(case: Case, pattern: str) -> bool:
    """A pattern is a tag or a case's name, and may hold * and ?."""
    return any(fnmatchcase(word.lower(), pattern.lower()) for word in (case.name, *case.tags))


def _listed(patterns: Patterns) -> list[str]:
    lists = [patterns] if isinstance(patterns, str) else patterns
    return [word for text in lists for word in text.replace(",", " ").split()]


def _from_battery(suite: str, only: list[str], skip: list[str]) -> list[Case]:
    if suite not in SUITES:
        raise InputError(f"unknown suite {suite!r}; choose from {', '.join(SUITES)}")
    for pattern in (*only, *skip):
        _check_known(pattern)
    for pattern in only:
        if not any(matches(case, pattern) for case in SUITES[suite]):
            raise InputError(f"{pattern!r} is not in the {suite} suite: add --suite all")
    cases = [
        case
        for case in SUITES[suite]
        if any(matches(case, pattern) for pattern in only or ["*"])
        and not any(matches(case, pattern) for pattern in skip)
    ]
    if not cases:
        raise InputError("every chosen case is also skipped")
    return cases


def _check_known(pattern: str) -> None:
    if any(matches(case, pattern) for case in SUITES["all"]):
        return
    tags = sorted({tag for case in SUITES["all"] for tag in case.tags})
    close = get_close_matches(pattern, [*tags, *(case.name for case in SUITES["all"])], n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the tags are {', '.join(tags)}"
    raise InputError(f"no case or tag matches {pattern!r}; {hint}")


def _users_case(data: Any, reading: Mapping[str, Any], settings: dict[str, Any]) -> Case:
    if isinstance(data, str | os.PathLike):
        task = task_of(read_data(data, **reading), **settings)
    elif isinstance(data, tuple | list) and len(data) == 2:
        task = make_task(*data, **settings)
    else:
        raise InputError("data must be a file, a fixture's name or a pair (X, y)")
    tags = {f"gamma-{settings['gamma']}"} if isinstance(settings.get("gamma"), str) else set()
    return Case("data", "whatever this data brings out", lambda rng: task, frozenset(tags))
