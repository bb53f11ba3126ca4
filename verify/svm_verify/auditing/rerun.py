"""The command, or the Python call, that repeats one case of a run."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from svm_verify.auditing.selection import CHOICES
from svm_verify.auditing.trials import Trial
from svm_verify.cases.case import Case
from svm_verify.core.findings import Finding, Status
from svm_verify.formats.reading import stated_flags
from svm_verify.formulations.catalogue import DEFAULT_TYPE
from svm_verify.targets.session import DEFAULT_TIMEOUT
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.objective import usual_tol

FLAGS = {"C": "-C", "case_file": "--case"}


@dataclass(frozen=True)
class Rerun:
    """Writes the command or call that repeats one case.

    `options` are the keywords of `audit` that differ from their defaults.

    `source` holds those that chose the user's own data or a saved case.
    """

    target: object
    options: Mapping[str, Any]
    source: Mapping[str, Any]

    @classmethod
    def of(
        cls, target: object, bar: Bar, seed: int, how: Mapping[str, Any], choice: Mapping[str, Any]
    ) -> Self:
        """`how` is the command and timeout, and `choice` the keywords of `choose_cases`."""
        options = {
            key: value for key, value in how.items() if value not in (None, False, DEFAULT_TIMEOUT)
        }
        source = {key: value for key, value in choice.items() if value is not None}
        if bar.tol != usual_tol(how.get("approximate", False)):
            options["tol"] = bar.tol
        if bar.single:
            options["precision"] = "single"
        options |= {name: source.pop(name) for name in CHOICES if name in source}
        if seed:
            options["seed"] = seed
        return cls(target, options, source if {"data", "case_file"} & set(source) else {})

    @property
    def subject(self) -> str:
        """The target, as Python code would name it."""
        text = getattr(self.target, "__name__", None) or repr(self.target)
        # A default repr holds an address, which would differ between pytest's workers.
        text = re.sub(r"<function (?:\S*\.)?(\S+) at 0x\w+>", r"\1", text)
        return re.sub(r"<(?:\S*\.)?(\w+) object at 0x\w+>", r"\1(…)", text)

    def findings_of(self, trial: Trial) -> list[Finding]:
        """The trial's findings, with the command on those that are worth repeating."""
        command, fine = self.of_case(trial.case), (Status.PASS, Status.UNSUPPORTED)
        return [f if f.status in fine else replace(f, rerun=command) for f in trial.findings]

    def of_case(self, case: Case) -> str:
        suite = {"suite": "stress"} if "stress" in case.tags else {}
        own = {} if case.type == DEFAULT_TYPE else {"type": case.type}
        # A gradient solver's cases are judged together, so they are all run again.
        alone = {} if "approximate" in case.tags else {**suite, "only": case.name}
        return self._text({**own, **(self.source or alone), **self.options})

    def of_file(self, path: os.PathLike[str]) -> str:
        options = {name: value for name, value in self.options.items() if name not in CHOICES}
        return self._text({"case_file": os.fspath(path), **options})

    def _text(self, keywords: Mapping[str, Any]) -> str:
        typed = dict(keywords)
        typed |= stated_flags(typed.pop("reading", {}))
        named = [self.target] if isinstance(self.target, str) else []
        if (named or self.target is None) and all(map(_can_be_typed, typed.items())):
            return shlex.join(["svm-verify", "audit", *named, *_flags(typed)])
        arguments = (f"{key}={_literal(key, value)}" for key, value in keywords.items())
        return f"audit({', '.join([self.subject, *arguments])})"


def _can_be_typed(keyword: tuple[str, Any]) -> bool:
    key, value = keyword
    if key in ("data", "kernel"):
        return isinstance(value, str | os.PathLike)
    return key != "sample_weight"


def _flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    for key, value in keywords.items():
        flag = FLAGS.get(key, f"--{key.replace('_', '-')}")
        if isinstance(value, dict):
            value = [f"{label}={weight}" for label, weight in value.items()]
        for one in value if isinstance(value, tuple | list) else [value]:
            if isinstance(one, bool):
                yield flag if one else f"--no-{flag[2:]}"
            elif one is not None:
                yield from (flag, str(one))


def _literal(key: str, value: Any) -> str:
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, str | int | float | dict):
        return repr(value)
    return "(X, y)" if key == "data" else key
