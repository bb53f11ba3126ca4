"""Strictly valid JSON, which has no NaN or infinity: those become "nan", "inf" and "-inf"."""

import dataclasses
import json
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from svm_verify.core.findings import Result


def dumps(value: Any) -> str:
    """Also takes NumPy values, dataclasses, paths and fractions, which become "p/q"."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def json_of(result: Result) -> str:
    head = {"verdict": result.verdict, "subject": result.subject, "notes": result.notes}
    facts = {name: value for name, value in result.facts.items() if name not in head}
    return dumps(head | facts | {"findings": result.findings})


def _plain(value: Any) -> Any:
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case float():
            return value if math.isfinite(value) else str(value)
        case None | int() | str():
            return value
        case Fraction():
            return f"{value.numerator}/{value.denominator}"
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return str(value)
