"""The article's claims as they are stored. claims.schema.json in svm_fixtures describes them."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

import svm_fixtures
from svm_verify.formats.versioned import read_versioned

FOLDER = Path(svm_fixtures.__file__).parent / "claims"


class Ruling(StrEnum):
    HOLDS = "holds"
    UNCHECKED = "unchecked"
    TYPO = "typo"
    CONDITIONAL = "conditional"
    WRONG = "wrong"


class Value(Struct, forbid_unknown_fields=True):
    """One result: its `exact` value, what the article `printed`, and what a typo `meant`."""

    exact: Any
    printed: Any = None
    meant: Any = None


class Check(Struct, forbid_unknown_fields=True):
    """Call the computation `compute` with the keywords `given`, and look up `values` by name."""

    on: str
    compute: str
    given: dict[str, Any]
    values: dict[str, Value]


class Claim(Struct, forbid_unknown_fields=True):
    id: str
    says: str
    ruling: Ruling
    note: str = ""
    checks: tuple[Check, ...] = ()


class Topic(Struct, forbid_unknown_fields=True):
    topic: str
    claims: tuple[Claim, ...]


def load_topics() -> list[Topic]:
    return [read_versioned(path, Topic, "svm-claims", 1) for path in sorted(FOLDER.glob("*.json"))]
