"""What differs between a recorded answer and a new one. Whether it matters is judged elsewhere."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, dense
from svm_verify.core.evidence import Evidence
from svm_verify.tolerances.golden import UNCHANGED_SHARE

# The parts of an answer that a model shows, such as "scores" and "labels", by name.
Parts: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Movement:
    """The largest change in each part that `moved`, the parts `lost`, and a sentence for each."""

    moved: dict[str, float] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    sentences: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return "; ".join(self.sentences.values())


def parts_of(evidence: Evidence) -> Parts:
    parts = {
        "scores": evidence.scores,
        "bias": evidence.bias,
        "w": evidence.w,
        "coefficients": None if evidence.coef is None else dense(evidence.coef),
        "labels": evidence.labels,
    }
    return {name: part for name, part in parts.items() if part is not None}


def movement_between(old: Parts, new: Parts) -> Movement:
    """Compare each recorded part. A part that only the new answer has is no movement."""
    movement = Movement()
    for name, before in old.items():
        if name not in new:
            movement.lost.append(name)
            movement.sentences[name] = f"it no longer shows its {name}"
            continue
        change = _coef_change if name == "coefficients" else _change
        size, sentence = change(before, new[name], name)
        if size:
            movement.moved[name], movement.sentences[name] = size, sentence
    return movement


def _coef_change(before: Floats, after: Floats, name: str) -> tuple[float, str]:
    """Compare coefficients in order of size, since targets list their vectors in any order."""
    length = max(len(before), len(after))
    old, new = (np.sort(np.pad(c, [(0, length - len(c)), (0, 0)]), axis=0) for c in (before, after))
    size, sentence = _change(old, new, name)
    counts = [int(coef.any(axis=1).sum()) for coef in (before, after)]
    if counts[0] != counts[1]:
        sentence += f", from {counts[0]} support vectors to {counts[1]}"
    return size, sentence


def _change(before: Floats, after: Floats, name: str) -> tuple[float, str]:
    """The largest change in one part, or 0 if it is only rounding, and a sentence for it."""
    if before.shape != after.shape:
        return np.inf, f"the {name} changed shape"
    if name == "labels":
        count = int((before != after).sum())
        return count, f"{count} of {len(before)} labels changed"
    differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
    size = float(np.abs(after[differs] - before[differs]).max(initial=0.0))
    # Scores and the bias are measured against the margin, which is 1, even where they are near 0.
    scale = np.abs(before[np.isfinite(before)]).max(initial=float(name in ("scores", "bias")))
    return 0.0 if size <= UNCHANGED_SHARE * scale else size, f"{name} moved by {size:.1e}"
