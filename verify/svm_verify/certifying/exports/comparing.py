"""Compare what an export answers with what its source does, allowing for the export's rounding."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.exports.jitter import jittered, jittered_raw, shaken_raw
from svm_verify.certifying.exports.returned import LABEL_NAME, PROBABILITY_NAME
from svm_verify.certifying.exports.sides import (
    Core,
    Estimator,
    Function,
    GraphFile,
    ModelFile,
    Side,
)
from svm_verify.certifying.graph_outputs import Outputs, OutputTable
from svm_verify.certifying.raw_rows import RawRows
from svm_verify.certifying.unwrapping import row_count, unwrap
from svm_verify.checks.probabilities import judge_distribution, nearest_coupling
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import NOT_A_CLASS
from svm_verify.core.findings import Finding, Status, graded, within
from svm_verify.core.link import Sigmoids
from svm_verify.core.schemes import by_class
from svm_verify.formats.records import class_indices
from svm_verify.tolerances.bar import rounding
from svm_verify.tolerances.exports import (
    FREE_SHARE,
    NOTICEABLE_SHARE,
    PASSING_SHARE,
    WRAPPER_GAIN,
    score_rounding,
    spread,
    spread_through,
)
from svm_verify.tolerances.probabilities import COUPLING_ERROR

Mask = NDArray[np.bool_]
# Inside a wrapper, a changed vote can bring only one of the leading classes to the top.
CONTENDERS = 3
F_FIRST = (
    "Its two columns of scores are f and −f, so the larger is not that of the predicted class."
)
TOO_COARSE = (
    "rounding in the export could explain this: centre and scale the features, and keep any bins' "
    "edges off their values"
)


class DueTable(NamedTuple):
    """A table that the export may give. Where rounding decides a value, it is NaN."""

    kind: str
    values: Floats
    scale: Floats | float
    # What is allowed beside rounding.
    extra: Floats | float = 0.0
    remark: str = ""


class JudgedOutput(NamedTuple):
    """The finding on one output, the rows that differ most, and whether they do noticeably.

    The `remark` names a layout that agrees, but that a reader might not expect.
    """

    finding: Finding
    wrong: Mask
    noticeable: bool = False
    remark: str = ""


@dataclass(frozen=True, eq=False)
class Reference:
    """The source's answers on some rows, the first `own` of which are the user's."""

    source: Side
    rows: RawRows
    classes: NDArray[Any]
    unit: float
    own: int

    @cached_property
    def outputs(self) -> Outputs:
        return self.source.outputs(self.rows.X, self.classes)

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(table.values).all() for table in self.outputs.tables)

    @cached_property
    def cores(self) -> list[Core]:
        if not (cores := self.source.cores(self.rows.X)):
            return []
        others = self.source.cores(self.jittered_rows)
        return [
            replace(core, jittered=other.rows)
            for core, other in zip(
                cores, others if len(others) == len(cores) else cores, strict=True
            )
        ]

    @cached_property
    def jittered_rows(self) -> Any:
        return jittered_raw(self.rows, self.source, self.unit)

    @cached_property
    def labels(self) -> Indices | None:
        given = next(iter(self.outputs.labels.values()), None)
        return None if given is None else class_indices(given.tolist(), self.classes.tolist())

    @cached_property
    def probabilities(self) -> Floats | None:
        return next((t.values for t in self.outputs.tables if self._is_probabilities(t)), None)

    @cached_property
    def scores(self) -> Floats | None:
        """Of two classes, one column that is positive for the later. Of a regression, estimates."""
        tables = [t.values for t in self.outputs.tables if not self._is_probabilities(t)]
        if tables and len(self.classes) == tables[0].shape[1] == 2:
            if _sum_to_one(tables[0]):  # A wrapper around one SVM gives 1 − f and f.
                return tables[0][:, 1:]
            return tables[0][:, :1] * self.source.first_column_signs()[0]
        return tables[0] if tables else None

    @cached_property
    def lone_svm(self) -> Core | None:
        """The SVM whose answers are the source's own, with no wrapper around it."""
        if len(self.cores) != 1 or self.cores[0].is_linear:
            return None
        [core] = self.cores
        if isinstance(self.source, Estimator):
            return core if type(unwrap(self.source.fitted).svm).__name__ == core.name else None
        return core if not isinstance(self.source, GraphFile) or len(self.classes) else None

    def judge(self, export: Side) -> list[JudgedOutput]:
        outputs = export.outputs(self.rows.X, self.classes)
        if isinstance(self.source, ModelFile) and isinstance(export.origin, Function):
            outputs = self._as_svm_predict(outputs, self.source.trained.listed_classes)
        judged = [
            self._no_counterpart(name)
            if self._is_other_field(name, outputs, export)
            else self._labels(name, labels)
            for name, labels in outputs.labels.items()
        ]
        for table in outputs.tables:
            judged += self._whole_or_columns(table, export, bool(outputs.labels))
        for name, listed in (outputs.class_lists | outputs.other_keys).items():
            is_right = np.array_equal(self.indices(np.array(listed)), range(len(self.classes)))
            message = f"{name!r} lists the classes as {listed!r:.80}"
            judged.append(self._whole(within("export.classes", not is_right, 0, message)))
        for name in outputs.unread:
            judged.append(self._no_counterpart(name))
        return judged

    def _is_other_field(self, name: str, outputs: Outputs, export: Side) -> bool:
        """Whether a function gives something else, such as an id, beside its answers."""
        is_beside = len(outputs.labels) + len(outputs.tables) > 1
        if not (is_beside and isinstance(export.origin, Function)) or re.search(
            LABEL_NAME, name.lower()
        ):
            return False
        return bool(np.mean(self.indices(outputs.labels[name]) == NOT_A_CLASS) > 1 / 2)

    def _as_svm_predict(self, outputs: Outputs, order: NDArray[Any]) -> Outputs:
        """`svm-predict -b 1` gives the likeliest class, and probabilities in the file's `order`.

        Such labels bear that order out, and then say nothing that the probabilities do not.
        """
        if self.probabilities is None or not len(outputs.labels) == len(outputs.tables) == 1:
            return outputs
        [labels], [table] = outputs.labels.values(), outputs.tables
        p = table.values
        if table.is_keyed or p.shape[1] != len(order) or judge_distribution(p).failed:
            return outputs
        if not np.array_equal(self.indices(labels), self.indices(order)[p.argmax(axis=1)]):
            return outputs
        return Outputs(tables=[replace(table, values=p[:, np.argsort(order)])])

    def indices(self, labels: NDArray[Any]) -> Indices:
        """Each label's class. Where classes are not whole numbers, an export may number them."""
        classes, given = self.classes.tolist(), labels.tolist()
        codings = [(given, classes), (list(map(str, given)), list(map(str, classes)))]
        if any(isinstance(c, str) or c != int(c) for c in classes):
            is_spelled = all(re.fullmatch(r"[-+]?\d+", str(c)) for c in classes)
            numbers = map(int, classes) if is_spelled else range(len(classes))
            codings.append((given, list(numbers)))
        readings = [class_indices(*coding) for coding in codings]
        return min(readings, key=lambda indices: int((indices == NOT_A_CLASS).sum()))

    def _is_probabilities(self, table: OutputTable) -> bool:
        if isinstance(self.source, Estimator):
            return table.names == ("predict_proba",)
        per_class = table.values.shape[1] == len(self.classes)
        return per_class and not judge_distribution(table.values).failed

    @cached_property
    def _rounding(self) -> tuple[Floats, Floats]:
        """For each row, as shares of the inner scores' spread: how far rounding may move them, and
        how near the nearest is to 0."""
        count = row_count(self.rows.X)
        noise, nearest = np.zeros(count), np.full(count, np.inf)
        for core in self.cores:
            assert core.jittered is not None
            sums, bias = core.model.sums(core.rows, single=True), core.model.bias
            f = sums.value + bias
            moved = np.abs(core.model.scores(jittered(core.jittered, self.unit)) - f)
            error = score_rounding(self.unit, sums.most + np.abs(bias), moved)
            scale = self._spread_on_x(f)
            noise = np.maximum(noise, (error / scale).max(axis=1))
            nearest = np.minimum(nearest, (np.abs(f) / scale).min(axis=1))
        if not self.cores and self._ranked is not None:
            noise, nearest = self._rounding_of_answers(self._ranked)
        return FREE_SHARE + WRAPPER_GAIN * noise, nearest

    def _rounding_of_answers(self, f: Floats) -> tuple[Floats, Floats]:
        """The same from the source's own answers, where its SVMs cannot be read.

        Scores that count votes jump by 1 at a row whose vote rounding decides.
        """

        def change(X: Any) -> Floats:
            with suppress(InputError):
                other = replace(self, rows=replace(self.rows, X=X))
                return np.abs(np.nan_to_num(f - np.asarray(other._ranked)))
            return np.zeros_like(f)

        moved, nearest = change(self.jittered_rows), np.full(len(f), np.inf)
        if f.shape[1] > 2:
            for jump in (moved, *map(change, shaken_raw(self.rows, self.unit))):
                nearest[jump.round().any(axis=1)] = 0.0
            moved = np.abs(moved - moved.round())
        error = score_rounding(self.unit, np.abs(f), moved)
        return (error / self._spread_on_x(f)).max(axis=1), nearest

    def _spread_on_x(self, f: Floats) -> Floats:
        """Far probes raise the scores' spread, but not that of a wrapper's bounded answers."""
        return np.minimum(spread(f), spread(f[: self.own]).max(axis=0))

    def _labels(self, name: str, labels: NDArray[Any]) -> JudgedOutput:
        if (due := self.labels) is None:
            return self._no_counterpart(name)
        given, (noise, nearest) = self.indices(labels), self._rounding
        own_labels = next(iter(self.outputs.labels.values()))
        # A graph may give a label that it does not list, or the sign of a score that is exactly 0.
        differs = np.where(due == NOT_A_CLASS, labels.astype(object) != own_labels, given != due)
        ranked = self._ranked
        if ranked is not None and ranked.shape[1] == len(self.classes):
            top = np.sort(ranked)[:, -2:]
            lead = np.maximum(top[:, 1] - top[:, 0] - rounding(self.unit, np.abs(top[:, 1])), 0) / 2
            nearest = np.minimum(nearest, lead / spread(ranked).max(axis=1))
        elif ranked is not None:
            nearest = np.minimum(nearest, (np.abs(ranked) / spread(ranked)).min(axis=1))
        # The sign of a score that is exactly 0 is no class, and no fault.
        is_stranger = (given == NOT_A_CLASS) & (labels != 0)

        def wrong(share: Floats) -> Mask:
            return np.asarray(
                differs & ((nearest > share) | is_stranger | ~self._could_win(given, share))
            )

        def under(share: Floats) -> Finding:
            rows = np.flatnonzero(wrong(share))
            message = (
                f"{name!r} has the model's labels, but for {differs[: self.own].sum():,} rows and "
                f"{differs[self.own :].sum():,} probes within rounding"
            )
            if not differs.any():
                message = f"{name!r} has the model's labels"
            if len(rows):
                row, own = rows[0], int((rows < self.own).sum())
                message = (
                    f"{name!r} differs from the model on {own:,} of {self.own:,} rows and "
                    f"{len(rows) - own:,} probes: {self._place(row)} gets "
                    f"{labels.tolist()[row]!r}, not {own_labels.tolist()[row]!r}"
                )
            return within("export.labels", len(rows), 0, message)

        capped = np.minimum(noise, PASSING_SHARE)
        beyond = differs & (nearest > NOTICEABLE_SHARE)
        finding = graded(under(capped), under(noise), TOO_COARSE)
        worst = wrong(capped) if finding.failed else wrong(capped) | beyond
        return JudgedOutput(finding, worst, bool(beyond.any()), self._numbering(labels, given))

    def _numbering(self, labels: NDArray[Any], given: Indices) -> str:
        pairs = zip(labels.tolist(), self.classes[given].tolist(), strict=True)
        for label, own in pairs if (given != NOT_A_CLASS).all() else ():
            if label != own and str(label) != str(own):
                return f"It numbers the classes from 0: it says {label!r} for {own!r}."
        return ""

    def _whole_or_columns(
        self, table: OutputTable, export: Side, has_labels: bool
    ) -> list[JudgedOutput]:
        """Two outputs of one column are two classes' columns, or else a score and a probability."""
        whole = [self._table(table, export, has_labels)]
        if table.values.shape[1] != 2 or table.is_keyed or not whole[0].finding.failed:
            return whole
        names = (table.names * 2)[:2]
        columns = (OutputTable((name,), table.values[:, [i]]) for i, name in enumerate(names))
        apart = [self._table(column, export, has_labels) for column in columns]
        is_two = len(table.names) == 2 or all(one.finding.status is Status.PASS for one in apart)
        return apart if is_two and apart[0].finding.check != apart[1].finding.check else whole

    def _table(self, table: OutputTable, export: Side, has_labels: bool) -> JudgedOutput:
        """Judge a table as whichever of the source's outputs it is nearest to."""
        shown, judged = table.values, []
        for due in self._named_dues(table, export, has_labels):
            if due.values.shape == shown.shape:
                error = np.where(np.isnan(due.values), 0.0, np.abs(shown - due.values))
                error[np.isnan(shown) & ~np.isnan(due.values)] = np.inf
                one = self._numbers(table, due, error)
                status = one.finding.status
                distance = self._beside_votes(due, error, self._undecided).mean()
                judged.append((one.finding.failed, status is not Status.PASS, distance, one))
        if not judged or (all(entry[0] for entry in judged) and self._is_added(shown, export)):
            return self._no_counterpart(table.names[0])
        return min(judged, key=lambda entry: entry[:3])[-1]

    def _is_added(self, shown: Floats, export: Side) -> bool:
        """Whether these are probabilities of the export's own, the model having none.

        A graph gives them in place of its scores, which is a fault. Where the model has some, their
        logarithms or each row's largest may be meant, or be a mistake.
        """
        if isinstance(export.origin, GraphFile):
            return False
        if (p := self.probabilities) is not None:
            labelled = p.argmax(axis=1) if self.labels is None else self.labels
            pairs = [
                (np.exp(shown), p),
                (shown, p.max(axis=1, keepdims=True)),
                (shown, np.take_along_axis(p, labelled[:, None], axis=1)),
            ]
            return any(a.shape == b.shape and abs(a - b).max() <= FREE_SHARE for a, b in pairs)
        return shown.shape[1] == len(self.classes) > 1 and not judge_distribution(shown).failed

    def _numbers(self, table: OutputTable, due: DueTable, error: Floats) -> JudgedOutput:
        last_digits = rounding(self.unit, np.abs(np.nan_to_num(due.values)))
        noise, nearest = (share[:, None] for share in self._rounding)
        explained = noise * due.scale + last_digits
        least_error = self._beside_votes(due, error, nearest <= noise)
        error = self._beside_votes(due, error, self._undecided)
        excused = np.minimum(explained, PASSING_SHARE * due.scale) + due.extra

        def under(error: Floats, limit: Floats) -> Finding:
            worst = np.unravel_index(np.argmax(error / limit), error.shape)
            message = (
                f"at {self._place(int(worst[0]))}, {table.names[0]!r} gives "
                f"{table.values[worst]:.6g} where the model gives {due.values[worst]:.6g}"
            )
            return within(f"export.{due.kind}", error[worst], limit[worst], message)

        finding = graded(
            under(error, excused), under(least_error, explained + due.extra), TOO_COARSE
        )
        beyond = (error > NOTICEABLE_SHARE * due.scale + due.extra).any(axis=1)
        wrong = np.asarray((error > excused).any(axis=1))
        worst = wrong if finding.failed else wrong | beyond
        return JudgedOutput(finding, worst, bool(beyond.any()), due.remark)

    @staticmethod
    def _beside_votes(due: DueTable, error: Floats, undecided: Mask) -> Floats:
        """Scores that count votes jump by 1 when a vote changes, which rounding may cause."""
        if due.kind != "scores":
            return error
        return np.where(undecided & np.isfinite(error), np.abs(error - error.round()), error)

    def _named_dues(self, table: OutputTable, export: Side, has_labels: bool) -> Iterator[DueTable]:
        """The outputs that a table's names allow. Those of a graph's outputs say nothing."""
        is_function = isinstance(export.origin, Function)
        is_probability = is_function and re.search(PROBABILITY_NAME, table.names[0].lower())
        shown = 1 - table.values if table.is_of_first_class else table.values
        for due in self._dues(shown, export, has_labels):
            if is_probability and due.kind == "scores":
                continue
            if table.is_of_first_class:
                yield due._replace(values=(due.kind == "probabilities") - due.values)
            elif not (is_function and table.is_keyed) or self._is_by_class(due):
                yield due

    def _is_by_class(self, due: DueTable) -> bool:
        """Three classes also have three pairs, whose scores must not bear the classes' names."""
        if due.kind != "scores" or len(self.classes) != 3 or not (core := self.lone_svm):
            return due.remark != F_FIRST
        own, pairs = (
            np.sort(np.abs(table)) for table in (due.values, core.model.scores(core.rows))
        )
        return due.values.shape[1] == 3 and not np.allclose(own, pairs, atol=FREE_SHARE)

    def _dues(self, shown: Floats, export: Side, has_labels: bool) -> Iterator[DueTable]:
        """The source's outputs, in each layout that exporters give them."""
        count, f, p = len(self.classes), self.scores, self.probabilities
        if p is not None:
            yield self._probabilities_due(p, shown)
        if f is not None and count == 0:
            yield DueTable("estimates", f, self._estimates_scale(f))
        if count == 0:
            return
        for scores in self._score_tables(has_labels and isinstance(export.origin, Function)):
            scale = spread(scores.reshape(-1, 1)).reshape(scores.shape)
            yield DueTable("scores", scores, scale)
            if count == 2 and has_labels:  # The two columns of a wrapper around one SVM.
                yield DueTable("scores", np.hstack([1 - scores, scores]), scale)
            if count == 2 and scores.shape[1] == 1:
                for sign in export.first_column_signs():
                    yield DueTable(
                        "scores", sign * scores * [1, -1], scale, remark=F_FIRST * (sign > 0)
                    )
            if has_labels and p is None and len(self.cores) == count == scores.shape[1]:
                # skl2onnx divides a one-against-rest wrapper's scores by their sum. That may
                # reverse their order, so it will do only beside labels.
                total, scale = scores.sum(axis=1, keepdims=True), scale.max(axis=1, keepdims=True)
                total = np.where(np.abs(total) > PASSING_SHARE * scale, total, np.nan)
                gain = np.nan_to_num((1 + count * np.abs(scores / total)) / np.abs(total), nan=1.0)
                yield DueTable("scores", scores / total, scale * gain)

    def _estimates_scale(self, estimates: Floats) -> Floats:
        if len(self.cores) != 1 or self.lone_svm or estimates.shape[1] != 1:
            return spread(estimates)
        [core] = self.cores
        return spread_through(core.model.scores(core.rows)[:, :1], estimates)

    def _score_tables(self, may_be_raw: bool) -> Iterator[Floats]:
        """The source's own scores and, of a lone SVM, those for each pair and for each class.

        A file's raw decision values may have the other sign, so they will do only beside labels.
        """
        count, core = len(self.classes), self.lone_svm
        if may_be_raw and isinstance(self.source, ModelFile):
            yield self.source.decision_values(self.rows.X)
        if self.scores is not None:
            yield self.scores
            if isinstance(self.source, Estimator) and self.source.scores_later_classes:
                yield -self.scores
        if core and np.array_equal(core.model.classes, self.classes):
            f = core.model.scores(core.rows)
            yield from [f] if count == 2 else [-f, by_class(f, count)]
        elif core and count > 2 and self.scores is not None:
            yield by_class(-self.scores, count)
        elif self.scores is not None and len(self.cores) == count and _sum_to_one(self.scores):
            # The source is a graph that divides its one-against-rest scores by their sum.
            yield np.hstack([core.model.scores(core.rows) for core in self.cores])

    @cached_property
    def _undecided(self) -> Mask:
        """The rows at which rounding may change a vote, as a column."""
        noise, nearest = self._rounding
        return (nearest <= np.minimum(noise, PASSING_SHARE))[:, None]

    def _could_win(self, given: Indices, share: Floats) -> Mask:
        """Whether a changed vote could give each row this label."""
        rows, core, ranked = np.arange(len(given)), self.lone_svm, self._ranked
        if core and len(self.classes) > 2:
            f = core.model.scores(core.rows)
            possible = core.model.scheme.possible(f, share[:, None] * spread(f))
            return np.asarray(possible[rows, np.argsort(core.model.classes)[given]])
        if ranked is None or ranked.shape[1] != len(self.classes):
            return np.ones(len(given), dtype=bool)
        return np.asarray((ranked > ranked[rows, given, None]).sum(axis=1) < CONTENDERS)

    @property
    def _ranked(self) -> Floats | None:
        """What the source's labels follow."""
        return self.probabilities if self.scores is None else self.scores

    def _probabilities_due(self, p: Floats, shown: Floats) -> DueTable:
        """Coupling stops early, at a sweep that rounding can change, so it has several answers."""
        is_single = shown.shape[1] == 1 and p.shape[1] == 2
        whole = np.hstack([1 - shown, shown]) if is_single else shown
        core, extra = self.lone_svm, 0.0
        link = (
            core.model.link if core and np.array_equal(core.model.classes, self.classes) else None
        )
        if core and isinstance(link, Sigmoids) and whole.shape == p.shape:
            f, noise = core.model.scores(core.rows), self._rounding[0]
            other = nearest_coupling(whole, link, f, noise)
            is_same = np.abs(other - p).max(axis=1, keepdims=True) <= COUPLING_ERROR
            is_nearer = np.abs(other - whole).max(axis=1) < np.abs(p - whole).max(axis=1)
            p = np.where(is_same & is_nearer[:, None], other, p)
        elif any(isinstance(core.model.link, Sigmoids) for core in self.cores):
            extra = COUPLING_ERROR
        elif len(self.classes) > 2 and self._undecided.mean() < 1 / 2:
            p = np.where(self._undecided, np.nan, p)  # A wrapper may calibrate counts of votes.
        return DueTable("probabilities", p[:, 1:] if is_single else p, 1.0, extra)

    def _no_counterpart(self, name: str) -> JudgedOutput:
        message = f"{name!r} is like none of the model's outputs, so it cannot be judged"
        cause = "pass a function that returns only the labels, scores or probabilities that you use"
        return self._whole(Finding("export.outputs", Status.INCONCLUSIVE, message, cause=cause))

    def _whole(self, finding: Finding) -> JudgedOutput:
        return JudgedOutput(finding, np.zeros(row_count(self.rows.X), dtype=bool))

    def _place(self, row: int) -> str:
        return f"X[{row}]" if row < self.own else "a probe"


def _sum_to_one(table: Floats) -> bool:
    excess = np.abs(table.sum(axis=1) - 1)
    return bool(np.median(excess) <= FREE_SHARE)
