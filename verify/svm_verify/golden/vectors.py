"""The golden vectors' format, and how to read them and hold an answer to one."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

import svm_fixtures
from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Finding, within
from svm_verify.formats.files import write_atomically
from svm_verify.formats.records import TaskRecord
from svm_verify.formats.versioned import read_versioned

FORMAT, VERSION = "svm-verify golden vector", 1
FOLDER = Path(svm_fixtures.__file__).parent / "golden"
SCHEMA_FILE = "schema.json"

Digits = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?$")]


class Optimum(Struct, forbid_unknown_fields=True):
    """Proved values, each within one unit of its 30th significant digit. "0" is below 1e-40.

    The score of z is f(z) = bias + the sum of coef[s] * K(X[support[s]], z).
    """

    objective: Annotated[Digits, Meta(description="W, the value of the dual.")]
    bias: Annotated[Digits, Meta(description="The middle of bias_interval.")]
    bias_interval: Annotated[tuple[Digits, Digits], Meta(description="Each of these is optimal.")]
    unique: Annotated[bool, Meta(description="If false, other support and coef are as good.")]
    support: Annotated[list[int], Meta(description="Rows of X, counted from 0.")]
    coef: Annotated[list[Digits], Meta(description="alpha * y for each row of support.")]
    scores: Annotated[list[Digits], Meta(description="f at each probe.")]


class Allowance(Struct, forbid_unknown_fields=True):
    """How far a correct solver that stops at the KKT violation `tol` can be from the optimum.

    For one offset t within `shift`, its scores and its bias must lie within their allowances of
    the proved ones plus t. `shift` is [0, 0] unless the bias is an interval.
    """

    tol: float
    objective: float
    bias: float
    scores: list[float]
    shift: tuple[float, float]


class Vector(Struct, forbid_unknown_fields=True):
    """A two-class SVM problem and its proved optimum. Every input is exact in float32."""

    name: str
    purpose: Annotated[str, Meta(description="The mistakes that this vector exposes.")]
    source: str
    task: TaskRecord
    probes: Annotated[list[list[float]], Meta(description="Points to score, laid out as X is.")]
    optimum: Optimum
    allowance: Allowance

    def judge(self, scores: Floats, bias: float, objective: float) -> list[Finding]:
        """Hold a solver's scores at the probes, its bias and its W to the allowance."""
        proved, allowed = self.optimum, self.allowance
        error = np.append(scores, bias) - np.array([*proved.scores, proved.bias], dtype=float)
        limit = np.array([*allowed.scores, allowed.bias])
        offset = np.clip([(error - limit).max(), (error + limit).min()], *allowed.shift).mean()
        error = np.abs(error - offset)
        worst = np.argmax(error / limit)
        what = "the bias" if worst == len(scores) else f"the score of probe {worst}"
        W_error = abs(objective - float(proved.objective))
        return [
            within("golden.scores", error[worst], limit[worst], f"{what} against its proved value"),
            within("golden.objective", W_error, allowed.objective, "W against its proved value"),
        ]


def vector_file(name: str) -> str:
    return f"vectors/{name}.json"


def load_vectors() -> list[Vector]:
    files = sorted(FOLDER.glob(vector_file("*")))
    return [read_versioned(file, Vector, FORMAT, VERSION) for file in files]


def stored_files(folder: Path) -> dict[str, str]:
    """The text of the schema and of each vector, by its path within `folder`."""
    files = [*folder.glob(SCHEMA_FILE), *sorted(folder.glob(vector_file("*")))]
    return {f.relative_to(folder).as_posix(): f.read_text("utf-8", "replace") for f in files}


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        write_atomically(folder / name, text)


def schema_text() -> str:
    definitions: dict[str, Any] = msgspec.json.schema(Vector)["$defs"]
    schema = definitions.pop("Vector")
    header = {"format": {"const": FORMAT}, "version": {"const": VERSION}}
    schema["properties"] = header | schema["properties"]
    schema["required"] = [*header, *schema["required"]]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema | {"$defs": definitions}, indent=2) + "\n"
