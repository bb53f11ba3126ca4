"""Choose the cases of a run: from the battery by suite, name and tag, or from the user."""

import os
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from svm_verify.auditing.saved import load_case
from svm_verify.cases.case import Case
from svm_verify.cases.catalogue import cases_in
from svm_verify.core.errors import InputError
from svm_verify.formats.data import read_data
from svm_verify.formats.reading import stated_flags
from svm_verify.formats.tasks import task_of
from svm_verify.formulations.catalogue import DEFAULT_TYPE, type_named
from svm_verify.formulations.linear import LinearSvc
from svm_verify.formulations.tasks import checked_multiclass, make_task, refuse_constant_target

CHOICES = (*LinearSvc().choices, "multiclass")

Patterns = str | Iterable[str]


def type_to_audit(type: str | None, choice: Mapping[str, Any]) -> str | None:
    """The type that was asked for, or else that of the saved case among `choice`, if any."""
    if type is None and choice.get("case_file") is not None:
        return load_case(choice["case_file"]).type
    return type


def choose_cases(
    types: Sequence[str] = (DEFAULT_TYPE,),
    *,
    suite: str = "core",
    only: Patterns = (),
    skip: Patterns = (),
    data: str | os.PathLike[str] | tuple[Any, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    case_file: str | os.PathLike[str] | None = None,
    approximate: bool = False,
    **settings: Any,
) -> list[Case]:
    """The cases of these types, or the one case that `data` or a saved `case_file` makes.

    `data` is a file, read with the keywords in `reading`, or (X, y); `settings` go with it.
    Those that are `CHOICES` also say which variant of its type a battery is to ask for.
    """
    only, skip = _listed(only), _listed(skip)
    settings = {name: value for name, value in settings.items() if value is not None}
    if sum([data is not None, case_file is not None, bool(only or skip or suite != "core")]) > 1:
        raise InputError("choose one of: the battery (suite, only, skip), data, and a saved case")
    if approximate and suite != "core":
        raise InputError("--approximate has its own cases, and no other suite")
    suite = "approximate" if approximate else suite
    if data is not None:
        if len(types) > 1:
            raise InputError(f"data is audited as one type: choose from {', '.join(types)}")
        return [_users_case(data, reading or {}, {**settings, "type": types[0]})]
    choices = {name: settings.pop(name) for name in CHOICES if name in settings and not case_file}
    if stray := [*settings, *stated_flags(reading or {})]:
        raise InputError(f"{stray[0]} applies only with data: each case has its own settings")
    if case_file is not None:
        if (saved := load_case(case_file)).type not in types:
            raise InputError(f"{case_file} holds a case of type {saved.type}, not {types[0]}")
        return [saved]
    return _with_choices(_from_battery(types, suite, only, skip), types, choices)


def _with_choices(cases: list[Case], types: Sequence[str], choices: dict[str, Any]) -> list[Case]:
    """The cases under the user's choices, without those that are there to try others."""
    settings = {name: value for name, value in choices.items() if name != "multiclass"}
    for name in types:
        checked_multiclass(choices.get("multiclass"), type_named(name).stating(**settings))
    if not (kept := [case.under(choices) for case in cases if not case.differs_from(choices)]):
        raise InputError(f"every chosen case is there to try another {' or '.join(settings)}")
    return kept


def matches(case: Case, pattern: str) -> bool:
    """A pattern is a tag or a case's name, with or without its type, and may hold * and ?."""
    words = case.name, case.name.removeprefix(f"{case.type}/"), *case.tags
    return any(fnmatchcase(word.lower(), pattern.lower()) for word in words)


def _listed(patterns: Patterns) -> list[str]:
    lists = [patterns] if isinstance(patterns, str) else patterns
    return [word for text in lists for word in text.replace(",", " ").split()]


def _from_battery(types: Sequence[str], suite: str, only: list[str], skip: list[str]) -> list[Case]:
    whole = cases_in(suite, types)
    for pattern in (*only, *skip):
        if not any(matches(case, pattern) for case in whole):
            _check_known(pattern)
    for pattern in only:
        if not any(matches(case, pattern) for case in whole):
            found = dict.fromkeys(case.type for case in cases_in("all") if matches(case, pattern))
            if suite == "approximate":
                raise InputError(f"{pattern!r} is not among the cases of --approximate")
            if not found.keys() & set(types):
                raise InputError(f"{pattern!r} needs another --type: {', '.join(found)}")
            raise InputError(f"{pattern!r} is not in the {suite} suite: add --suite all")
    cases = [
        case
        for case in whole
        if any(matches(case, pattern) for pattern in only or ["*"])
        and not any(matches(case, pattern) for pattern in skip)
    ]
    if not cases:
        raise InputError("every chosen case is also skipped")
    return cases


def _check_known(pattern: str) -> None:
    if any(matches(case, pattern) for case in cases_in("all")):
        return
    tags = sorted({tag for case in cases_in("all") for tag in case.tags})
    close = get_close_matches(pattern, [*tags, *(case.name for case in cases_in("all"))], n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the tags are {', '.join(tags)}"
    raise InputError(f"no case or tag matches {pattern!r}; {hint}")


def _users_case(data: Any, reading: Mapping[str, Any], settings: dict[str, Any]) -> Case:
    if isinstance(data, str | os.PathLike):
        wants = type_named(settings["type"]).learns
        task = task_of(read_data(data, wants=wants, **reading), **settings)
    elif isinstance(data, tuple | list) and len(data) == 2:
        task = make_task(*data, **settings)
    else:
        raise InputError("data must be a file, a fixture's name or a pair (X, y), or (X, None)")
    refuse_constant_target(task)
    tags = {f"gamma-{settings['gamma']}"} if isinstance(settings.get("gamma"), str) else set()
    return Case.of(task, "data", "whatever this data brings out", tags)
