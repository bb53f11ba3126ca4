"""Compare the two sides' SVMs where the rows do not reach them.

An edited weight changes no answer while its feature is 0, nor does an edited coefficient far from
its vector. Each SVM is therefore asked directly: at every support vector, or along every feature
that the rows leave constant.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svm_verify.certifying.exports.sides import Core
from svm_verify.certifying.files import padded
from svm_verify.certifying.raw_rows import constant_columns, usual_size
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.core.model import Model
from svm_verify.tolerances.exports import NOTICEABLE_SHARE, score_rounding, spread


def false_twins(
    own: Sequence[Core], theirs: Sequence[Core], unit: float
) -> tuple[Core, Core] | None:
    """An SVM and one that scores the rows as it does, if no such twin also does so elsewhere."""
    own, theirs = ([c for c in side if c.model.kernel.has_formula] for side in (own, theirs))
    width = max((core.rows.shape[1] for core in (*own, *theirs)), default=0)
    own, theirs = ([_widened(core, width) for core in side] for side in (own, theirs))
    scores = [twin.model.scores(twin.rows) for twin in theirs]
    for core in own:
        f, size = _scored(core.model, core.rows)
        twins = [
            twin
            for twin, shown in zip(theirs, scores, strict=True)
            if _agree(f, shown, size, unit) and core.gets(twin.rows)
        ]
        if twins and not any(_agree_elsewhere(core, twin.model, unit) for twin in twins):
            return core, twins[0]
    return None


def _agree_elsewhere(core: Core, other: Model, unit: float) -> bool:
    is_linear = core.model.kernel.name == other.kernel.name == "linear"
    blocks = (_along_features if is_linear else _at_vectors)(core, other)
    # The rows' own scores stand beside each block, to give it their spread.
    f, size = _scored(core.model, core.rows)
    return all(
        _agree(np.vstack([f, due]), np.vstack([f, shown]), np.vstack([size, sizes]), unit)
        for due, sizes, shown in blocks
    )


def _at_vectors(core: Core, other: Model) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The core's scores, their sizes, and the other's scores, a block of vectors at a time."""
    for vectors in (core.model.vectors, other.vectors):
        for block in core.model.blocks(vectors) if vectors.shape[0] else ():
            yield *_scored(core.model, block), other.scores(block)


def _along_features(core: Core, other: Model) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The same for the first row, moved along one constant feature at a time."""
    model, idle, step = core.model, constant_columns(core.rows), usual_size(core.rows)
    (f, size), shown = _scored(model, core.rows[:1]), other.scores(core.rows[:1])
    own, theirs = (model.blocks(one.vectors[:, idle].T) for one in (model, other))
    for features, others in zip(own, theirs, strict=True):
        yield (
            f + step * dense(features @ model.coef),
            size + step * dense(abs(features) @ abs(model.coef)),
            shown + step * dense(others @ other.coef),
        )


def _scored(model: Model, rows: Rows) -> tuple[Floats, Floats]:
    """The scores, and the sizes of their sums."""
    sums = model.sums(rows, single=True)
    return sums.value + model.bias, sums.most + np.abs(model.bias)


def _agree(f: Floats, shown: Floats, size: Floats, unit: float) -> bool:
    """Compare sizes only, since formats order and sign their columns differently."""
    if f.shape != shown.shape:
        return False
    allowed = NOTICEABLE_SHARE * spread(f) + score_rounding(unit, size, np.zeros_like(f))
    error = np.abs(np.sort(np.abs(f)) - np.sort(np.abs(shown)))
    return bool((error <= allowed.max(axis=1, keepdims=True)).all())


def _widened(core: Core, width: int) -> Core:
    """A file may have features that the rows lack, and the other side too."""
    model = replace(core.model, vectors=padded(core.model.vectors, 0, width))
    jittered = None if core.jittered is None else padded(core.jittered, 0, width)
    return replace(core, model=model, rows=padded(core.rows, 0, width), jittered=jittered)
