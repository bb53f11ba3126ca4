"""What differs between a recorded answer and a new one. Whether it matters is judged elsewhere."""

from dataclasses import dataclass

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.evidence import Evidence
from svm_verify.tolerances.golden import UNCHANGED_SHARE

PARTS = {"scores": "scores", "bias": "bias", "w": "w", "coef": "coefficients", "labels": "labels"}


@dataclass(frozen=True)
class Movement:
    """The largest change in each part that `moved`, and the parts that were `lost`."""

    moved: dict[str, float]
    lost: list[str]
    sentences: list[str]

    def __str__(self) -> str:
        return "; ".join(self.sentences)


def movement_between(old: Evidence, new: Evidence) -> Movement:
    movement = Movement({}, [], [])
    for field, name in PARTS.items():
        before, after = getattr(old, field), getattr(new, field)
        if before is None:
            continue
        if after is None:
            movement.lost.append(name)
            movement.sentences.append(f"it no longer shows its {name}")
            continue
        size, sentence = (_coef_change if field == "coef" else _change)(before, after, name)
        if size:
            movement.moved[name] = size
            movement.sentences.append(sentence)
    return movement


def _coef_change(before: Floats, after: Floats, name: str) -> tuple[float, str]:
    """In order of size, since targets list their support vectors in any order."""
    length = max(len(before), len(after))
    old, new = (np.sort(np.pad(c, [(0, length - len(c)), (0, 0)]), axis=0) for c in (before, after))
    size, sentence = _change(old, new, name)
    counts = [int(coef.any(axis=1).sum()) for coef in (before, after)]
    if counts[0] != counts[1]:
        sentence += f", from {counts[0]} support vectors to {counts[1]}"
    return size, sentence


def _change(before: Floats, after: Floats, name: str) -> tuple[float, str]:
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
