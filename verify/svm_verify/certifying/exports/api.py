"""Is this export the model that was trained?"""

from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.exports.alone import Alone
from svm_verify.certifying.exports.comparing import JudgedOutput, Reference
from svm_verify.certifying.exports.known_values import with_counts_known, with_fixed_known
from svm_verify.certifying.exports.sides import (
    Estimator,
    Function,
    GraphFile,
    ModelFile,
    Side,
    side_of,
)
from svm_verify.certifying.exports.stages import Stage, Stages
from svm_verify.certifying.exports.unlike import AMONG, Survey, survey
from svm_verify.certifying.parts import PREDICT
from svm_verify.certifying.raw_rows import RawRows
from svm_verify.certifying.unwrapping import row_count
from svm_verify.core.arrays import Indices
from svm_verify.core.errors import InputError, about
from svm_verify.core.evidence import NOT_A_CLASS
from svm_verify.core.findings import Finding, Result, Status, Verdict, any_failed, blame, verdict_of
from svm_verify.core.link import LaplaceNoise, Sigmoids
from svm_verify.core.mistakes import Mistake
from svm_verify.core.task import NO_CLASSES, SIGNS
from svm_verify.tolerances.bar import rounding

# The stage that differs is sought on this many wrong rows, and as many others.
DIAGNOSED_ROWS = 200
KINDS = ("labels", "scores", "probabilities", "estimates")
NUMBERED_FROM_0 = Finding(
    "export.input",
    Status.INCONCLUSIVE,
    "it numbers its features from 0, so it is the model only if its caller does too",
    cause="number them from 1 as LIBSVM does, or give the rows as a file that is numbered from 0",
)


def certify_export(model: Any, exported: Any, X: Any) -> Result:
    """Does `exported` answer as `model` does, to within what its precision explains?

    `model` is a fitted estimator or a model file's path. `exported` is the path of an ONNX, LIBSVM
    or JSON file, or a function from rows to labels, scores or probabilities. `X` is raw rows, as
    `model.predict` takes them; probes near the boundary, and beyond X, are made from them.
    A failure names the first stage that differs, which is also `facts["stage"]`.
    """
    return replace(certify_sides(side_of(model), side_of(exported), X), command="certify-export")


def certify_sides(source: Side, export: Side, X: Any, first_index: int | None = None) -> Result:
    """`first_index` is that of the first feature of X, if its file numbers them."""
    if isinstance(source, Function):
        raise InputError("the model comes first: a fitted estimator, or a model file's path")
    if isinstance(export, Estimator) and export.only_predicts:
        export = Function(export.name, export.fitted.predict)
    export = replace(export, like=X) if isinstance(export, Function) else export
    is_numbered = first_index is not None or _first_index(source) is not None
    for side in (source, export):
        if isinstance(side, ModelFile) and (index := _first_index(side)) is not None:
            first_index = index if first_index is None else first_index
            side.shift = index - first_index
    rows = with_counts_known(RawRows.of(X, source.categories()), source)
    rows = with_fixed_known(rows, source)
    if isinstance(source, Estimator) and source.only_predicts:
        with about("the model"):
            if source.ask(PREDICT, rows.X).dtype.kind != "f":
                raise InputError(f"{source.name} gives labels, so it needs the attribute classes_")
    with np.errstate(all="ignore"):
        reference = _reference(source, rows, export)
        result = _certify(reference, export)
        if result.failures:
            return result
        own = min(reference.own, DIAGNOSED_ROWS)
        result = _with_survey(result, survey(replace(reference, rows=rows), export, own))
    if is_numbered or _first_index(export) != 0:
        return result
    findings = (*result.findings, NUMBERED_FROM_0)
    return replace(result, verdict=verdict_of(findings), findings=findings)


def _first_index(side: Side) -> int | None:
    """The index of a file's first feature, if it numbers them."""
    is_numbered = isinstance(side, ModelFile) and side.trained.numbers_its_features
    return side.trained.first_index if isinstance(side, ModelFile) and is_numbered else None


def _with_survey(result: Result, unlike: Survey) -> Result:
    """The result on X and the probes among its rows, with what the other probes showed."""
    if unlike.failed:
        reference, asked, where = unlike.failed
        far = _certify(reference, asked, agree_on_x=True)
        notes = (*far.notes, f"It was found to differ only {where}.")
        return replace(far, notes=notes, facts=result.facts | {"stage": far.facts["stage"]})
    kinds = "; ".join([AMONG] * bool(result.facts["probes"]) + [*unlike.agreed])
    said = [
        f"It was asked at X and at probes {kinds}. No other rows were tried, such as negative "
        "values in a column that has none."
    ]
    if not kinds:
        said = ["No probes could be made from these rows, so only they were asked."]
    if refused := "; ".join(dict.fromkeys(unlike.refused)):
        said.append(f"It refuses some probes that the model takes: those {refused}.")
    probes = result.facts["probes"] + sum(unlike.agreed.values())
    return replace(result, notes=(*result.notes, *said), facts=result.facts | {"probes": probes})


def _reference(source: Side, rows: RawRows, export: Side) -> Reference:
    with about("the model"):
        classes = source.classes()
        asked = rows.with_probes(source.labels)
        if classes is None or isinstance(source, GraphFile):
            classes = _classes_shown(classes, source.labels(asked.X))
        unit = max(source.unit, export.unit)
        reference = Reference(source, asked, classes, unit, row_count(rows.X))
        if not reference.is_finite:
            raise InputError("its own answers on X are not all finite")
    return reference


def _classes_shown(listed: NDArray[Any] | None, labels: NDArray[Any] | None) -> NDArray[Any]:
    """The classes that the source lists, unless the labels that it gives are others."""
    if labels is None:
        return NO_CLASSES if listed is None else listed
    # The sign of a score that is exactly 0 is no class.
    shown = np.unique(labels[labels != 0] if listed is SIGNS else labels)
    return listed if listed is not None and set(shown.tolist()) <= set(listed.tolist()) else shown


def _certify(reference: Reference, export: Side, *, agree_on_x: bool = False) -> Result:
    try:
        judged = reference.judge(export)
        findings = [one.finding for one in judged]
        findings += _missing(reference, export.origin, findings)
    except InputError as error:
        # A function may be meant for other input. A file has to take what its model takes.
        if isinstance(export, Function | Estimator) and not agree_on_x:
            raise
        message = f"it cannot take the rows that the model takes: {error}"
        judged, findings = [], [Finding("export.input", Status.FAIL, message)]
    stages = replace(_stages_on_few_rows(reference, export, judged), agree_on_x=agree_on_x)
    stage = None
    is_noticeable = any(one.noticeable for one in judged)
    if isinstance(export, Alone):
        stage = Stage("the input", Mistake.BATCH, "its answer depends on the other rows in a call")
    elif _other_type(reference, export):
        stage = Stage("the SVM", Mistake.LAYOUT, "the export states another type of SVM")
    elif any_failed(findings):
        stage = _failed_stage(reference, stages, judged, findings[-1])
    elif is_noticeable and (stage := stages.not_rounding()):
        message = "its answers differ, and its numbers show that rounding is not why"
        findings.append(Finding("export.numbers", Status.FAIL, message))
    elif is_noticeable and verdict_of(findings) is Verdict.PASS and stages.is_unexplained():
        message = "its answers differ, by no more than float32 sums could, but it hides its numbers"
        cause = "a fault could explain this too: give the exported file, or scale the features"
        findings.append(Finding("export.numbers", Status.INCONCLUSIVE, message, cause=cause))
    elif stage := stages.unreached():
        message = "its SVM gives other scores at support vectors or features that X does not reach"
        findings.append(Finding("export.numbers", Status.FAIL, message))
    probes = row_count(reference.rows.X) - reference.own
    facts = {"source": reference.source.name, "rows": reference.own, "probes": probes}
    findings = blame(findings, stage.cause if stage else None)
    notes = _notes(
        reference,
        judged,
        findings,
        has_stage=stage is not None,
        is_function=isinstance(export, Function),
    )
    facts["stage"] = stage.name if stage else None
    return Result(export.name, verdict_of(findings), tuple(findings), tuple(notes), facts)


def _failed_stage(
    reference: Reference, stages: Stages, judged: list[JudgedOutput], last: Finding
) -> Stage | None:
    # Where an output is only missing, the sides agree under any guess at a mistake.
    if judged and not any(one.finding.failed for one in judged):
        if last.check == "export.classes" and last.failed:
            return Stage("the classes", Mistake.GRAPH_ORDER, "one that no row gets is renamed")
        return stages.other_numbers()
    stage = stages.first_difference()
    if not stage and _needs_probes_to_fail(reference, stages.export, judged):
        how = "its answers for X change when other rows, which repeat its cells, are in the call"
        return Stage("the input", Mistake.BATCH, how)
    return stage


def _needs_probes_to_fail(reference: Reference, export: Side, judged: list[JudgedOutput]) -> bool:
    """Whether rows of X are wrong beside the probes, and right without them."""
    if not any(one.finding.failed and one.wrong[: reference.own].any() for one in judged):
        return False
    with suppress(InputError):
        own = replace(reference, rows=reference.rows.some(np.arange(reference.own)))
        return not any(one.finding.failed or one.wrong.any() for one in own.judge(export))
    return False


def _missing(reference: Reference, export: Side, findings: list[Finding]) -> list[Finding]:
    """What keeps agreement from being a pass: a lost calibrator, or rows that show too little."""
    checks = {finding.check for finding in findings}
    if not isinstance(export, Function) and not checks & {f"export.{kind}" for kind in KINDS}:
        return [Finding("export.outputs", Status.FAIL, "it gives none of the model's outputs")]
    if message := _other_type(reference, export):
        return [Finding("export.labels", Status.FAIL, message)]
    has_lost = reference.probabilities is not None and "export.probabilities" not in checks
    if has_lost and not isinstance(export, Function):
        message = "the model gives probabilities, and the export does not"
        return [Finding("export.probabilities", Status.FAIL, message)]
    if isinstance(export, ModelFile | GraphFile) and _lacks_link(reference, export):
        message = "the model stores numbers for svm-predict -b 1, and the export's are not those"
        return [Finding("export.probabilities", Status.FAIL, message)]
    if (
        checks == {"export.labels"}
        and reference.labels is not None
        and not np.ptp(reference.labels)
    ):
        message = "the model gives every row one label, so labels alone show too little"
        cause = "give rows of several classes, or a function that returns scores"
        return [Finding("export.rows", Status.INCONCLUSIVE, message, cause=cause)]
    if "export.labels" not in checks:
        return []
    unseen = reference.classes[_unseen(reference)].tolist()
    if unseen and isinstance(export, Function):
        message = f"the model labels no row {unseen[0]!r}, so nothing shows that the function can"
        cause = "give rows of every class, or a function that returns only scores"
        return [Finding("export.rows", Status.INCONCLUSIVE, message, cause=cause)]
    return _unseen_classes(reference, export) or _moved_classes(reference, export)


def _unseen(reference: Reference) -> Indices:
    """The classes that the source gives to no row or probe."""
    every = np.arange(len(reference.classes))
    return every[:0] if reference.labels is None else np.setdiff1d(every, reference.labels)


def _other_type(reference: Reference, export: Side) -> str | None:
    """How a regression and a model with classes are mixed up, if they are."""
    if len(reference.classes):
        return (
            "the model gives labels, and the export is a regression"
            if export.is_regression
            else None
        )
    # A graph may make labels of its estimates on purpose, beside them.
    is_stated = isinstance(export, ModelFile | Estimator) and not export.is_regression
    is_mixed = is_stated and reference.source.is_regression
    return "the model is a regression, and the export gives labels" if is_mixed else None


def _unseen_classes(reference: Reference, export: Side) -> list[Finding]:
    """A class that no row is given must still be among those that the export lists.

    A graph may rename the classes after it lists them, so its list alone cannot fail it.
    """
    classes, listed = reference.classes, export.classes()
    if reference.labels is None or listed is None or len(listed) != len(classes):
        return []
    known = np.concatenate([reference.labels, reference.indices(listed)])
    if not (lost := np.delete(classes, known[known != NOT_A_CLASS]).tolist()):
        return []
    message = f"it lists the classes {listed.tolist()!r:.80}, without the model's {lost[0]!r}"
    if isinstance(export, GraphFile) or isinstance(reference.source, GraphFile):
        return [_doubted_class(message, lost[0])]
    return [Finding("export.classes", Status.FAIL, message)]


def _moved_classes(reference: Reference, export: Side) -> list[Finding]:
    """A class that no row is given must also have the place that the source lists it in.

    Its machines may be in another order too, so a list alone cannot fail the export.
    """
    own, listed = reference.source.label_order(), export.label_order()
    if own is None or listed is None or not len(own) == len(listed) == len(reference.classes):
        return []
    due = reference.indices(own)
    is_moved = np.isin(due, _unseen(reference)) & (reference.indices(listed) != due)
    if not (moved := own[is_moved].tolist()):
        return []
    message = f"it lists the classes {listed.tolist()!r:.80}, without {moved[0]!r} in its place"
    return [_doubted_class(message, moved[0])]


def _doubted_class(message: str, label: Any) -> Finding:
    cause = f"mend the export's labels, or give rows that the model labels {label!r}"
    return Finding("export.classes", Status.INCONCLUSIVE, message, cause=cause)


def _lacks_link(reference: Reference, export: Side) -> bool:
    """Whether a one-class model's marks are lost or changed, or a regressor's error scale changed.

    Neither shows in the answers that are compared. An error scale may be left out, since no
    answer for a row depends on it.
    """
    link = reference.source.trained.model.link if isinstance(reference.source, ModelFile) else None
    other = export.trained.model.link if isinstance(export, ModelFile) else None
    if isinstance(link, Sigmoids | None) or (other is None and isinstance(link, LaplaceNoise)):
        return False
    if other is None or type(other) is not type(link):
        return True
    return not np.allclose(
        astuple(other), astuple(link), rtol=rounding(reference.unit, 1.0), atol=0
    )


def _stages_on_few_rows(reference: Reference, export: Side, judged: list[JudgedOutput]) -> Stages:
    order = np.random.default_rng(0).permutation(row_count(reference.rows.X))
    wrong = [order[one.wrong[order]][:DIAGNOSED_ROWS] for one in judged]
    rows = np.unique(np.concatenate([order[:DIAGNOSED_ROWS], *wrong]))
    few = replace(reference, rows=reference.rows.some(rows), own=len(rows))
    return Stages(few, export, int((rows < reference.own).sum()))


def _notes(
    reference: Reference,
    judged: list[JudgedOutput],
    findings: list[Finding],
    *,
    has_stage: bool,
    is_function: bool,
) -> list[str]:
    if any_failed(findings):
        wrong = np.flatnonzero(np.any([one.wrong for one in judged if one.finding.failed], axis=0))
        notes = [] if has_stage else ["No known mistake explains the difference."]
        if len(wrong) and wrong[0] >= reference.own:
            shown = reference.rows.shown(int(wrong[0]), min(reference.own, DIAGNOSED_ROWS))
            notes.append(f"One probe at which it differs has {shown}.")
        return notes
    compared = [kind for kind in KINDS if any(f.check == f"export.{kind}" for f in findings)]
    notes = [
        f"Its {' and '.join(compared) or 'outputs'} were held to the model's. Whether that model "
        "is optimal is for certify to say."
    ]
    if "labels" in compared and (unseen := reference.classes[_unseen(reference)].tolist()):
        notes.append(f"No row tested the labels {unseen!r:.80}, which the model gave to none.")
    if is_function:
        notes.append(
            "A function hides its code, so a mistake at a kind of value that X lacks may go "
            "unseen: give it rows of every kind that it will meet."
        )
    if compared == ["labels"]:
        notes.append(
            "Labels show only differences that cross the boundary, so one at a single word or "
            "category may go unseen. Scores would show more."
        )
    notes += dict.fromkeys(one.remark for one in judged if one.remark)
    if any(one.noticeable for one in judged) and verdict_of(findings) is Verdict.PASS:
        notes.append(
            "Some answers differ by more than a thousandth of their spread. The export's rounding "
            "explains that; centred and scaled features would lower it."
        )
    return notes
