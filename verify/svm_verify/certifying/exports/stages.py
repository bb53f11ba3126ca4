"""Name the first stage at which an export differs from its source.

Where the export shows its numbers, they are compared. Otherwise each likely mistake is made on
purpose, and is named only if the two sides then agree.

A step is blamed if the two agree once it is supplied or skipped, or if the graph never computes its
output. The precision is blamed if they agree under float16, and the input if the SVM gets other
rows. The SVM and the calibrator are compared by their stored numbers or, behind a function, under
the mistakes that an audit knows. The classes are blamed if permuting labels or columns mends it,
and what follows the SVM if everything before it agrees.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.exports.comparing import Reference
from svm_verify.certifying.exports.jitter import jumps
from svm_verify.certifying.exports.sides import (
    Core,
    Estimator,
    Function,
    GraphFile,
    ModelFile,
    Side,
    Wrapped,
    same_rows,
)
from svm_verify.certifying.exports.unreached import false_twins
from svm_verify.certifying.graph_outputs import Outputs
from svm_verify.certifying.raw_rows import ENOUGH_VALUES, steps_in
from svm_verify.certifying.unwrapping import Unwrapped, unwrap
from svm_verify.checks.outputs import Expected
from svm_verify.core.arrays import Floats, Indices, Rows, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import any_failed
from svm_verify.core.link import Sigmoids
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import LinearModel, Model
from svm_verify.diagnosis.outputs import LABELLING, SCORING, explain_outputs
from svm_verify.tolerances.bar import Bar, rounding
from svm_verify.tolerances.exports import NOTICEABLE_SHARE, spread
from svm_verify.tolerances.probabilities import COUPLING_ERROR

FLOAT16 = 10  # onnx.TensorProto.FLOAT16
FLOAT16_UNIT = 2.0**-11
MOST_DECIMALS = 4
COLLAPSED_SHARE = 0.9
COLLAPSED = (
    "nearly all rows get one answer, as when a step is lost, the features come in another order or "
    "scale, gamma is far too large, or the bias is far off"
)
REARRANGED = "its numbers have the right sizes, but other signs or another order"


class Stage(NamedTuple):
    """Where the export first differs, and how."""

    name: str
    mistake: Mistake
    how: str

    @property
    def cause(self) -> Cause:
        return Cause(self.mistake, f"the first stage that differs is {self.name}: {self.how}")


@dataclass(frozen=True, eq=False)
class Stages:
    """`reference` has a few rows, some of which the export answers wrongly.

    The first `real` are rows of X, and the rest are probes.
    """

    reference: Reference
    export: Side
    real: int
    # Whether the sides agree on X and among its rows, which no mistake in the SVM's sums allows.
    agree_on_x: bool = False

    def first_difference(self) -> Stage | None:
        searches = (
            self._lost_steps,
            self._few_decimals,
            self._at_edges,
            self._half_precision,
            self._other_indices,
            self._other_rows,
            self._other_ties,
            self.other_numbers,
            self._other_classes,
            self._other_sums,
            self._after_the_svm,
        )
        for search in searches:
            # A side that cannot take the changed rows refutes the guess.
            with suppress(InputError):
                if stage := search():
                    return stage
        return None

    def other_numbers(self) -> Stage | None:
        """The first SVM of the source whose numbers no SVM of the export has."""
        own, theirs = self.reference.cores, self._cores
        if len(own) != len(theirs):
            return None
        for place, (core, twin) in enumerate(zip(own, theirs, strict=True)):
            if core.is_linear == twin.is_linear and all(self._differs(core, t) for t in theirs):
                stage = self._differs(core, twin)
                assert stage is not None
                number = f" {place + 1} of {len(own)}" if len(own) > 1 else ""
                return stage._replace(name=stage.name + number)
        return None

    def not_rounding(self) -> Stage | None:
        """Numbers that are not the source's, in an SVM or in the steps that feed it.

        One feature's rounding may be as large as the effect of a fault in another.
        """
        if stage := self.other_numbers():
            return stage
        widths = [
            {core.rows.shape[1] for core in side} for side in (self.reference.cores, self._cores)
        ]
        is_alike = len(self.reference.cores) == len(self._cores) and widths[0] == widths[1]
        return self._other_rows() if is_alike else None

    def is_unexplained(self) -> bool:
        """Whether nothing bears out that a noticeable difference is rounding.

        An export that hides its numbers must answer as the model does on rows in float32.
        """
        if self._cores:
            return False
        rows, answered = self.reference.rows, _Answered(self.export, self._outputs)
        rounded = [rows.changed(lambda values: values.astype(np.float32).astype(np.float64))]
        if all(dtype.kind in "fiu" for dtype in rows.column_types()) and not rows.categories:
            rounded += [rows.X.astype(np.float32)] if rows.column_types() else []
        for X in rounded:
            with suppress(InputError):
                judged = replace(self.reference, rows=replace(rows, X=X)).judge(answered)
                if not any(one.noticeable or one.finding.failed for one in judged):
                    return False
        return True

    def unreached(self) -> Stage | None:
        """An SVM that agrees on the rows, but gives other scores where they do not reach."""
        if not (pair := false_twins(self.reference.cores, self._cores, self.reference.unit)):
            return None
        return self._differs(*pair) or Stage(pair[0].name, Mistake.LAYOUT, REARRANGED)

    @cached_property
    def _cores(self) -> list[Core]:
        try:
            return self.export.cores(self.reference.rows.X)
        except InputError:
            return []

    @cached_property
    def _outputs(self) -> Outputs:
        return self.export.outputs(self.reference.rows.X, self.reference.classes)

    @cached_property
    def _pipeline(self) -> Unwrapped:
        source = self.reference.source
        return unwrap(source.fitted) if isinstance(source, Estimator) else Unwrapped(None)

    def _agree(self, reference: Reference, export: Side) -> bool:
        try:
            return not any(judged.finding.failed for judged in reference.judge(export))
        except InputError:
            return False

    def _lost_steps(self) -> Stage | None:
        """The sides agree if the export gets the first steps' output, or the source skips one."""
        steps, X = self._pipeline.transformers, self.reference.rows.X
        for place, step in enumerate(steps):
            first = Unwrapped(None, steps[: place + 1])
            if self._agree(self.reference, _Fed(self.export, first)):
                return self._lacking(first.transformers)
            if self._is_applied_twice(step):
                how = "the export applies it twice, and agrees on rows that had it undone once"
                return Stage(type(step).__name__, Mistake.STEPS, how)
            with suppress(InputError):
                rest = Unwrapped(None, steps[:place] + steps[place + 1 :]).transform(X)
                rows = replace(self.reference.rows, X=rest)
                last = replace(self.reference, source=Estimator(self._pipeline.svm), rows=rows)
                if self._agree(last, _Answered(self.export, self._outputs)):
                    how = "the export lacks it, and agrees with the model if that skips it too"
                    if self._is_collapsed():
                        how = COLLAPSED
                    return Stage(type(step).__name__, Mistake.STEPS, how)
        return None

    def _lacking(self, steps: tuple[Any, ...]) -> Stage:
        """Steps that leave their own output as it is, as an imputer does, may well be there."""

        def is_settled(count: int) -> bool:
            fed = _Fed(self.reference.source, Unwrapped(None, steps[:count]))
            return self._agree(self.reference, fed)

        first = next((place for place in range(len(steps)) if not is_settled(place + 1)), None)
        names = [type(step).__name__ for step in steps[-1 if first is None else first :]]
        lacks = f"lacks {' and '.join(names)}{' or does that otherwise' * (first is None)}"
        how = f"the export {lacks}, and agrees on rows that went through that"
        return Stage(names[0], Mistake.STEPS, how)

    def _is_collapsed(self) -> bool:
        """Whether most rows of X get the very same answers, as they do after many mistakes."""
        outputs = [*self._outputs.labels.values(), *(t.values[:, 0] for t in self._outputs.tables)]
        outputs = [own for own in outputs if own.dtype.kind != "f" or np.isfinite(own).all()]
        outputs = [own[: self.real] for own in outputs if self.real >= ENOUGH_VALUES]
        shares = (
            np.unique(own.astype(str), return_counts=True)[1].max() / len(own) for own in outputs
        )
        return bool(outputs) and all(share > COLLAPSED_SHARE for share in shares)

    def _is_applied_twice(self, step: Any) -> bool:
        with suppress(Exception):  # It may have no inverse, or none for raw rows.
            undone = step.inverse_transform(deepcopy(self.reference.rows.X))
            answers = self.export.outputs(undone, self.reference.classes)
            return self._agree(self.reference, _Answered(self.export, answers))
        return False

    def _few_decimals(self) -> Stage | None:
        """An output is the model's, rounded or cut off."""
        dues = (self.reference.scores, self.reference.probabilities)
        for table, due, decimals in product(self._outputs.tables, dues, range(MOST_DECIMALS + 1)):
            shown = table.values
            if due is None or not np.array_equal(shown, shown.round(decimals)):
                continue
            due = due[:, 1:] if (due.shape[1], shown.shape[1]) == (2, 1) else due
            if due.shape == shown.shape and abs(shown - due).max() < 10.0**-decimals < np.ptp(due):
                kept = f"{decimals} decimals" if decimals else "whole numbers"
                how = f"the export rounds {table.names[0]!r} to {kept}"
                return Stage("the precision", Mistake.DIGITS, how)
        return None

    def _at_edges(self) -> Stage | None:
        """The sides agree but for rows that the least nudge takes to another bin."""
        reference, nudge = self.reference, rounding(self.reference.unit, 1.0)
        rows, is_on_edge = reference.rows, np.zeros(reference.own, dtype=bool)
        for share in (nudge, -nudge) if len(rows.measured()) else ():
            nudged = reference.source.complete_cores(rows.changed(partial(np.multiply, 1 + share)))
            for core, other in zip(reference.cores, nudged, strict=False):
                is_on_edge |= jumps(core.rows, other.rows)
        rest = np.flatnonzero(~is_on_edge)
        if not ENOUGH_VALUES <= len(rest) < reference.own:
            return None
        if not self._agree(replace(reference, rows=rows.some(rest), own=len(rest)), self.export):
            return None
        how = "a value on a bin's edge goes to the other bin, by float32 rounding or by < for <="
        step = self._other_rows(exactly=True)
        return Stage(step.name if step else "the input", Mistake.STEPS, how)

    def _half_precision(self) -> Stage | None:
        def halved(values: Floats) -> Floats:
            return values.astype(np.float16).astype(np.float64)

        rows = self.reference.rows
        coarse = replace(self.reference, rows=replace(rows, X=rows.changed(halved)))
        if self._agree(coarse, _Answered(self.export, self._outputs)):
            return Stage("the input", Mistake.DIGITS, "the export rounds its rows to float16")
        if isinstance(self.export, GraphFile):
            nodes = self.export.graph.nodes
            casts = [
                f.i for n in nodes if n.op_type == "Cast" for f in n.attribute if f.name == "to"
            ]
            is_half = FLOAT16 in casts
        else:
            is_half = any(np.array_equal(halved(t.values), t.values) for t in self._outputs.tables)
        if is_half and self._agree(replace(self.reference, unit=FLOAT16_UNIT), self.export):
            return Stage("the precision", Mistake.DIGITS, "the export computes in float16")
        return None

    def _other_indices(self) -> Stage | None:
        """A LIBSVM file whose first feature is never used does not show where it counts from."""
        source, export = self.reference.source, self.export
        for step, word in [(1, "lower"), (-1, "higher")]:
            if (shifted := _shifted(export, step)) is not None:
                is_mended = self._agree(self.reference, shifted)
            elif (shifted := _shifted(source, -step)) is not None:
                is_mended = self._agree(replace(self.reference, source=shifted), export)
            else:
                return None
            if is_mended:
                how = (
                    f"each feature's index is one {word} in the export. It agrees on rows that are "
                    "numbered so too: does one side count from 0 and the other from 1?"
                )
                return Stage("the input", Mistake.LAYOUT, how)
        return None

    def _other_rows(self, *, exactly: bool = False) -> Stage | None:
        """The export's SVM gets other rows. Blame the first step whose output it never computes."""
        own, X = self.reference.cores, self.reference.rows.X
        own = [replace(core, jittered=None) for core in own] if exactly else own
        is_fed = (any(core.gets(twin.rows) for twin in self._cores) for core in own)
        if not self._cores or all(is_fed):
            return None
        values = list(self._inner_values())
        jittered = X if exactly else self.reference.jittered_rows
        for step in self._pipeline.transformers:
            X, jittered = map(Unwrapped(None, (step,)).transform, (X, jittered))
            with suppress(InputError):  # Text or missing values cannot be compared.
                output = replace(own[0], rows=as_rows(X), jittered=as_rows(jittered))
                if not any(map(output.gets, values)):
                    how = "the export leaves it out, or computes it with other numbers or rules"
                    return Stage(type(step).__name__, Mistake.STEPS, how)
        return Stage(
            "the input", Mistake.STEPS, "the export's SVM gets other rows than the model's"
        )

    def _other_ties(self) -> Stage | None:
        """The scores agree, and so do the labels wherever one class has the most votes."""
        reference, core, outputs = self.reference, self.reference.lone_svm, self._outputs
        if core is None or reference.labels is None or len(self._cores) != 1 or not outputs.labels:
            return None
        own, theirs = (reference.indices(one.model.classes) for one in (core, self._cores[0]))
        if len(own) < 3 or sorted(own) != sorted(theirs) or np.array_equal(own, theirs):
            return None
        f = core.model.scores(core.rows)
        given = reference.indices(next(iter(outputs.labels.values())))
        leads = core.model.scheme.possible(f, NOTICEABLE_SHARE * spread(f))[:, np.argsort(own)]
        tables = _Answered(self.export, Outputs(tables=outputs.tables))
        is_tied = leads[range(len(f)), given].all() and (given != reference.labels).any()
        if not (is_tied and self._agree(reference, tables)):
            return None
        how = "the export lists them in another order, and a tied vote goes to the first"
        return Stage("the classes", Mistake.TIES, how)

    def _inner_values(self) -> Iterator[Rows]:
        """What each of the export's steps or nodes gives."""
        X = self.reference.rows.X
        for step in (
            unwrap(self.export.fitted).transformers if isinstance(self.export, Estimator) else ()
        ):
            X = Unwrapped(None, (step,)).transform(X)
            with suppress(InputError):
                yield as_rows(X)
        if isinstance(self.export, GraphFile):
            graph = self.export.graph
            names = [
                name for node in graph.nodes if node.op_type != "ZipMap" for name in node.output
            ]
            for value in graph.up_to(*names).run(X).values():
                if value.dtype.kind in "fiu" and value.ndim == 2:
                    yield value

    def _differs(self, core: Core, twin: Core) -> Stage | None:
        """Compare sizes only, since formats order and sign their vectors differently."""
        model, other = core.model, twin.model
        if core.is_linear and model.kernel.name == other.kernel.name == "linear":
            model, other = LinearModel.of(model), LinearModel.of(other)  # One may keep its vectors.
        if model.kernel.name != other.kernel.name:
            how = f"its kernel is {other.kernel.name} in the export, not {model.kernel.name}"
            return Stage(core.name, Mistake.KERNEL, how)
        for name, value in model.kernel.parameters.items():
            if not self._is_close(value, theirs := other.kernel.parameters[name]):
                how = f"{name} is {theirs:.6g} in the export, not {value:.6g}"
                if theirs == np.float16(value):
                    return Stage(core.name, Mistake.DIGITS, f"{how}: it is rounded to float16")
                return Stage(core.name, Mistake.GAMMA if name == "gamma" else Mistake.KERNEL, how)
        if (count := other.vector_count) != model.vector_count:
            how = f"the export has {count:,} vectors, not {model.vector_count:,}: another fit?"
            return Stage(core.name, Mistake.VECTORS, how)
        numbers = _numbers_of(other, twin.is_linear)
        for (name, mistake), values in _numbers_of(model, core.is_linear).items():
            stage = "the calibrator" if mistake is Mistake.CALIBRATOR else core.name
            own, shown = _sizes(values), _sizes(numbers.get((name, mistake), np.zeros(0)))
            if own.shape == shown.shape and self._is_close(own, shown):
                continue
            if len(shown) and np.array_equal(shown.astype(np.float16), shown):
                return Stage(stage, Mistake.DIGITS, f"the export rounds {name} to float16")
            how = f"the export differs in {name}" if len(shown) else f"the export lacks {name}"
            return Stage(stage, mistake, how)
        return None

    def _is_close(self, own: Any, shown: Any) -> bool:
        return bool(np.allclose(own, shown, rtol=rounding(self.reference.unit, 1.0), atol=1e-37))

    def _other_classes(self) -> Stage | None:
        """The labels, or a table's columns, are the source's in another order."""
        reference = self.reference
        for labels in self._outputs.labels.values() if reference.labels is not None else ():
            assert reference.labels is not None
            renamed = {}
            for own in np.unique(reference.labels).tolist():
                values, counts = np.unique(labels[reference.labels == own], return_counts=True)
                renamed[own] = values.tolist()[counts.argmax()]
            back = {label: reference.classes[own] for own, label in renamed.items()}
            mended = np.array([back.get(label, label) for label in labels.tolist()])
            moved = reference.indices(np.array(list(renamed.values()))) != list(renamed)
            shown = _Answered(self.export, Outputs({"labels": mended}))
            if len(back) == len(renamed) > 1 and moved.any() and self._agree(reference, shown):
                own = list(renamed)[moved.argmax()]
                how = f"the export says {renamed[own]!r} for {reference.classes.tolist()[own]!r}"
                return Stage(
                    "the classes", Mistake.GRAPH_ORDER, f"they are permuted or renamed: {how}"
                )
        for table in self._outputs.tables:
            for order in _other_orders(table.values, reference):
                moved = Outputs(tables=[replace(table, values=table.values[:, order])])
                if self._agree(reference, _Answered(self.export, moved)) and not self._agree(
                    reference, _Answered(self.export, Outputs(tables=[table]))
                ):
                    how = f"the columns of {table.names[0]!r} are permuted"
                    if len(table.names) > 1:
                        how = f"the outputs {table.names!r:.80} are in one another's places"
                    return Stage("the classes", Mistake.GRAPH_ORDER, how)
        return None

    def _other_sums(self) -> Stage | None:
        """A function's labels or scores may show a mistake in scoring, as in an audit."""
        core, outputs = self.reference.lone_svm, self._outputs
        if core is None or self.agree_on_x or not isinstance(self.export, Function):
            return None
        is_collapsed = self._pipeline.transformers and self._is_collapsed()
        collapse = Stage("the input", Mistake.STEPS, COLLAPSED) if is_collapsed else None
        labels = next(map(self.reference.indices, outputs.labels.values()), None)
        # A few other labels, as a one-class model gives, are enough to tell the mistakes apart.
        if collapse and (outputs.tables or labels is None or not np.ptp(labels)):
            return collapse
        tables = [
            t.values for t in outputs.tables if t.values.shape[1] == len(core.model.bias) == 1
        ]
        evidence = Evidence(scores=next(iter(tables), None), labels=labels, single_precision=True)
        expected = Expected.of(core.model, core.rows, np.zeros(1), Bar(single=True))
        held = expected.hold(core.rows, evidence, core.model)
        cause = explain_outputs(held, core.rows) if any_failed(held.findings) else SCORING
        if cause in (SCORING, LABELLING) or not isinstance(cause.mistake, Mistake):
            return self._other_threshold() or collapse
        return Stage(core.name, cause.mistake, cause.text)

    def _other_threshold(self) -> Stage | None:
        """A function gives only two classes' labels, and they change at one score that is not 0.

        Other mistakes look so too, but for rows close to the function's own boundary.
        """
        classes = self.reference.classes
        if self._outputs.tables or len(classes) != 2:
            return None

        def labels(X: Any) -> Indices:
            given = self.export.outputs(X, classes).labels
            return self.reference.indices(next(iter(given.values())))

        near = replace(self.reference, rows=self.reference.rows.with_probes(labels))
        core, given = near.lone_svm, labels(near.rows.X)
        if core is None or set(given.tolist()) != {0, 1}:
            return None
        f, is_later = core.model.scores(core.rows), given == core.model.classes.argsort()[1]
        below, above = f[~is_later].max(), f[is_later].min()
        if not abs(below - above) <= NOTICEABLE_SHARE * spread(f).min() < abs(below):
            return None
        how = f"its labels change at a score of {below:.2g}, not 0: is its bias or threshold off?"
        return Stage(core.name, Mistake.BIAS, how)

    def _after_the_svm(self) -> Stage | None:
        """The export's SVMs give the source's scores, so the fault comes later."""
        own = self.reference.cores
        if not own or len(own) != len(self._cores):
            return None
        for core in own:
            f = core.model.scores(core.rows)
            if not any(same_rows(f, twin.model.scores(twin.rows)) for twin in self._cores):
                # Where rounding may change a row's bin, any rows were taken for the model's.
                alike = (t.model for t in self._cores if t.rows.shape == core.rows.shape)
                if any(same_rows(f, model.scores(core.rows)) for model in alike):
                    return self._other_rows(exactly=True)
                return Stage(core.name, Mistake.LAYOUT, REARRANGED)
        how = "the SVM is the model's, but the export makes other answers of its scores"
        if (threshold := self._lost_threshold()) is not None:
            how = f"its scores are the model's, but not its threshold for labels, {threshold:.6g}"
        elif self._labels_are_likeliest():
            how = "its labels are its likeliest classes, while the model's follow the scores"
        return Stage("what follows the SVM", Mistake.GRAPH, how)

    def _lost_threshold(self) -> float | None:
        """The threshold that the source was given or tuned to, if only the labels differ."""
        source = self.reference.source
        steps = steps_in(source.fitted) if isinstance(source, Estimator) else ()
        stated = (vars(step) for step in steps if "response_method" in vars(step))
        found = (own.get("best_threshold_", own.get("threshold")) for own in stated)
        threshold = next((own for own in found if isinstance(own, Real)), None)
        tables = _Answered(self.export, Outputs(tables=self._outputs.tables))
        is_lost = threshold is not None and self._agree(self.reference, tables)
        return float(threshold) if is_lost and threshold is not None else None

    def _labels_are_likeliest(self) -> bool:
        """Whether labels that follow the probabilities are the export's only difference."""
        p = self.reference.probabilities
        if p is None or not self._outputs.labels:
            return False
        tables = _Answered(self.export, Outputs(tables=self._outputs.tables))
        given = self.reference.indices(next(iter(self._outputs.labels.values())))
        is_likeliest = p[range(len(p)), given] >= p.max(axis=1) - COUPLING_ERROR
        return bool(is_likeliest.all()) and self._agree(self.reference, tables)


class _Fed(Wrapped):
    """An export that is given its rows after some of the source's steps."""

    def __init__(self, export: Side, steps: Unwrapped) -> None:
        self.export, self.steps = export, steps

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        return self.export.outputs(self.steps.transform(X), classes)


class _Answered(Wrapped):
    """An export whose answers are already known."""

    def __init__(self, export: Side, answers: Outputs) -> None:
        self.export, self.answers = export, answers

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        return self.answers


def _shifted(side: Side, step: int) -> Side | None:
    """A file that numbers its features, taken to number them from another index."""
    if not (isinstance(side, ModelFile) and side.trained.numbers_its_features):
        return None
    shifted = copy(side)
    shifted.shift += step
    return shifted


def _other_orders(shown: Floats, reference: Reference) -> Iterator[NDArray[np.intp]]:
    """Orders of the columns that might make a table the source's."""
    yield np.arange(shown.shape[1])[::-1]
    for due in (reference.probabilities, reference.scores):
        if due is not None and due.shape == shown.shape:
            yield np.array([np.abs(shown.T - column).mean(axis=1).argmin() for column in due.T])


def _numbers_of(model: Model, is_linear: bool) -> dict[tuple[str, Mistake], Rows]:
    vectors = model.vectors
    if model.kernel.name == "precomputed" and model.support is not None:
        vectors = model.support + 1.0  # Its vectors are placeholders for these training rows.
    numbers: dict[tuple[str, Mistake], Rows] = {
        ("the weights" if is_linear else "the support vectors", Mistake.VECTORS): vectors,
        ("the coefficients", Mistake.COEFFICIENT): model.coef,
        ("the bias", Mistake.BIAS): model.bias,
    }
    if isinstance(link := model.link, Sigmoids):
        signed = np.exp(np.tanh(link.slope))  # A reversed sigmoid must count as another size.
        numbers["Platt's A and B", Mistake.CALIBRATOR] = np.r_[link.slope, link.offset, signed]
    elif link is not None:
        numbers["the numbers for probabilities", Mistake.CALIBRATOR] = np.ravel(astuple(link))
    return numbers


def _sizes(values: Rows) -> Floats:
    sizes = np.abs(values if isinstance(values, np.ndarray) else values.data).ravel()
    return np.sort(sizes[sizes.astype(np.float32) != 0])
