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

FORMAT, VERSION = "svm-verify golden vector", 2
# A C-SVC's vectors are version 1, and have a folder to themselves, since tests loop over it.
C_SVC, OTHER_TYPES = "*", "*/*"
FOLDER = Path(svm_fixtures.__file__).parent / "golden"
SCHEMA_FILE = "schema.json"
# The SHA-256 of each schema.json that has been published, oldest first. A release that adds vectors
# edits the schema, appends its digest, and gives the new recipes that `edition`. Folders that were
# exported before are then still whole.
EDITIONS = [
    "a873f428652ec8f18225151761e02586d5d53577e1a1c1e4a02aad772be343b4",
    "e999ae76aad1b4db8e1bbb8b16a5c461f7ab31cd8aeb89ea1d59d5a533e47d7f",
]

Digits = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?$")]


class Optimum(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Proved values, each within one unit of its 30th significant digit. "0" is below 1e-40.

    The score of z is f(z) = bias + the sum of coef[s] * K(X[support[s]], z).
    """

    objective: Digits  # W, the value of the dual.
    bias: Digits  # The middle of bias_interval.
    bias_interval: tuple[Digits, Digits]  # Each of these is optimal.
    unique: bool  # If false, other support and coef are as good.
    support: list[int]  # Rows of X, counted from 0.
    coef: list[Digits]  # For each row of support: alpha * y, or alpha - alpha* in a regression.
    scores: list[Digits]  # f at each probe.
    epsilon: Digits | None = None  # The one that a nu-SVR finds.


class Allowance(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """How far a correct solver that stops at the KKT violation `tol` can be from the optimum.

    For one offset t within `shift`, its scores and its bias must lie within their allowances of
    the proved ones plus t. `shift` is [0, 0] unless the bias is an interval.
    """

    tol: float
    objective: float
    bias: float
    scores: list[float]
    shift: tuple[float, float]
    epsilon: float | None = None


class Vector(Struct, forbid_unknown_fields=True):
    """An SVM problem and its proved optimum. Every input is exact in float32."""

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
    """Its path in an exported folder. The name of any type but C-SVC goes before a slash."""
    return f"{'types' if '/' in name else 'vectors'}/{name}.json"


def version_of(vector: Vector) -> int:
    return 1 if vector.task.is_classic else VERSION


def load_vectors(names: str = C_SVC) -> list[Vector]:
    files = sorted(FOLDER.glob(vector_file(names)))
    # Version 2 only adds fields, so version 1 needs no change.
    return [read_versioned(file, Vector, FORMAT, VERSION, [dict]) for file in files]


def stored_files(folder: Path) -> dict[str, str]:
    """The text of the schema and of each vector, by its path within `folder`."""
    patterns = SCHEMA_FILE, vector_file(C_SVC), vector_file(OTHER_TYPES)
    files = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    return {f.relative_to(folder).as_posix(): f.read_text("utf-8", "replace") for f in files}


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        write_atomically(folder / name, text)


def edition_of(schema: str) -> int | None:
    """Which edition of the vectors was exported with this schema, counting from 1."""
    digest = sha256(schema.encode()).hexdigest()
    return EDITIONS.index(digest) + 1 if digest in EDITIONS else None
