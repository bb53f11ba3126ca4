"""The golden vectors' format, and how to read them and hold an answer to one."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated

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
# The SHA-256 of each schema.json that has been published, oldest first. A release that adds vectors
# edits the schema, appends its digest, and gives the new recipes that `edition`. Folders that were
# exported before are then still whole.
EDITIONS = ["a873f428652ec8f18225151761e02586d5d53577e1a1c1e4a02aad772be343b4"]

Digits = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?$")]


class Optimum(Struct, forbid_unknown_fields=True):
    """Proved values, each within one unit of its 30th significant digit. "0" is below 1e-40.

    The score of z is f(z) = bias + the sum of coef[s] * K(X[support[s]], z).
    """

    objective: Digits  # W, the value of the dual.
    bias: Digits  # The middle of bias_interval.
    bias_interval: tuple[Digits, Digits]  # Each of these is optimal.
    unique: bool  # If false, other support and coef are as good.
    support: list[int]  # Rows of X, counted from 0.
    coef: list[Digits]  # alpha * y for each row of support.
    scores: list[Digits]  # f at each probe.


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
    purpose: str  # The mistakes that this vector exposes.
    source: str
    task: TaskRecord
    probes: list[list[float]]  # Points to score, laid out as X is.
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


def edition_of(schema: str) -> int | None:
    """Which edition of the vectors was exported with this schema, counting from 1."""
    digest = sha256(schema.encode()).hexdigest()
    return EDITIONS.index(digest) + 1 if digest in EDITIONS else None
