"""Hold every output of an ONNX graph to the SVM inside it: the outputs are what users will get.

skl2onnx's conventions are known. Other arithmetic after the SVM may be meant, so it is judged as a
calibration if it gives probabilities, and is otherwise inconclusive.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.graph_outputs import Outputs, OutputTable, read_outputs, score_layouts
from svm_verify.certifying.unwrapping import some_rows
from svm_verify.checks.calibrator import TrainingRows, is_gross
from svm_verify.checks.outputs import Expected
from svm_verify.checks.probabilities import (
    judge_distribution,
    judge_probabilities,
)
from svm_verify.checks.probes import choose_probes, thinning
from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Finding, Status, any_failed, blame, within
from svm_verify.core.link import COUPLING_STOP
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.core.schemes import class_pairs
from svm_verify.core.task import Task
from svm_verify.formats.models.onnx_graph import CannotRun, Graph
from svm_verify.formats.models.onnx_model import fields_of, rows_reaching, svm_node
from svm_verify.formats.records import class_indices
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.probabilities import probability_rounding

ASKED_ROWS = 512
# These only move, relabel or retype values, so what they give has one right value.
MOVING = {
    *("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Constant"),
    *("ZipMap", "Slice", "Concat", "Gather", "ArrayFeatureExtractor"),
}
# Sums and products that are right at the probes are right everywhere. A Clip need not be.
ARITHMETIC = {*MOVING, "Add", "Sub", "Sum", "Mul", "Div", "Neg"}
# With these, skl2onnx counts votes and squeezes confidences into a score for each class.
VOTING = {*ARITHMETIC, "Abs", "Less", "Not"}
# With these it computes a sigmoid, or finds the nearest knot of an isotonic calibrator.
CALIBRATING = {
    *VOTING,
    *("Exp", "Reciprocal", "Sigmoid", "Softmax", "post_transform", "ReduceSum", "ArgMin"),
}
AFTER_THE_SVM = Cause(
    Mistake.GRAPH, "a node after the SVM changes its answers: export the model again"
)
PERMUTED = Cause(Mistake.GRAPH_ORDER, "the graph has the classes in another order than its SVM")
ON_PURPOSE = (
    "the graph changes the SVM's answers. If that is meant, certify the model in Python, and hold "
    "this file to it with certify_export"
)


def judge_graph(graph: Graph, X: Any, task: Task, model: Model, bar: Bar) -> list[Finding]:
    """Run the whole graph on some of the raw rows `X`, and judge each of its outputs."""
    node = svm_node(graph)
    raw = _raw_probes(graph, node, X, task, model, bar)
    probes = rows_reaching(graph, node.input[0], raw)
    model = replace(model, vectors=dense(model.vectors))
    bar = bar.or_single(True)
    S = model.largest_sums(model.vectors[:ASKED_ROWS], single=True)
    expected = Expected.of(model, probes, S, bar)
    judge = _Judge(graph, node, X, TrainingRows.of(task, model), probes, expected, bar)
    try:
        return judge.outputs(read_outputs(graph, raw, model.classes))
    except CannotRun as error:
        return blame([Finding("graph.outputs", Status.FAIL, str(error))], AFTER_THE_SVM)


def graph_predictions(graph: Graph, X: Any, model: Model) -> NDArray[Any]:
    """What the file answers for each raw row: its labels, or else its one column of estimates."""
    outputs = read_outputs(graph, X, model.classes)
    columns = [table.values[:, 0] for table in outputs.tables if table.values.shape[1] == 1]
    if not (answers := [*outputs.labels.values(), *columns]):
        raise InputError("the graph has no output with one label or estimate for each row")
    return answers[0]


def or_the_file(unmatched: Finding, graph: Graph | None) -> Finding:
    """Name both suspects for a file's vectors that match no row: the data, and the file."""
    before = graph.nodes_for(svm_node(graph).input[:1]) if graph else []
    steps = ", ".join(dict.fromkeys(node.op_type for node in before))
    if steps:
        fault = f"the graph is wrong: in ONNX Runtime its steps ({steps}) give the SVM other rows"
    elif graph:
        fault = "the graph is wrong: it has lost a scaler or another step before the SVM"
    else:
        fault = "the file is not the whole model: it lacks a scaler or another step before the SVM"
    cause = (
        f"either the data differs ({unmatched.cause}), or {fault}. If the file will be given rows "
        "like these, do not change them to get a pass: certify_export names the stage that differs"
    )
    return replace(unmatched, cause=cause)


def _raw_probes(graph: Graph, node: Any, X: Any, task: Task, model: Model, bar: Bar) -> Any:
    """Where steps come before the SVM, only real rows are sure to be valid input."""
    rng = np.random.default_rng(0)
    if len(graph.inputs) == 1 and node.input[0] == graph.inputs[0].name:
        return choose_probes(task, model, bar, rng, share=thinning(task.X, model))
    return some_rows(X, rng.permutation(len(task.y))[:ASKED_ROWS])


@dataclass(frozen=True, eq=False)
class _Judge:
    graph: Graph
    node: Any
    # The training rows as the graph takes them.
    X: Any
    training: TrainingRows
    probes: Rows
    expected: Expected
    bar: Bar

    def outputs(self, outputs: Outputs) -> list[Finding]:
        findings = [self._doubt(name, "is of a kind that is not read") for name in outputs.unread]
        findings += [
            self._doubt(name, "has other keys than the classes") for name in outputs.other_keys
        ]
        probabilities = None
        for table in outputs.tables:
            own = self._table(table)
            if any(finding.check.startswith("probabilities.") for finding in own):
                probabilities = table.values
            findings += own
        for name, labels in outputs.labels.items():
            if not len(self.training.model.classes):
                findings.append(self._doubt(name, "gives labels, but its SVM is a regression"))
                continue
            findings += self._labels(name, labels, probabilities)
        for name, listed in outputs.class_lists.items():
            classes = self.training.model.classes.tolist()
            is_right = listed == (classes[::-1] if self._descends() else classes)
            message = f"the output {name!r} lists the classes as {listed!r:.80}"
            findings += blame([within("graph.classes", not is_right, 0, message)], PERMUTED)
        if not outputs.labels and not outputs.tables:
            return [*findings, Finding("graph.outputs", Status.FAIL, "it gives no answers")]
        return findings

    def _table(self, table: OutputTable) -> list[Finding]:
        model, values = self.training.model, table.values
        if self._descends() and not table.is_keyed:
            values = values[:, ::-1]
        steps = self._steps(*table.names)
        is_moved, per_class = steps <= MOVING, values.shape[1] == len(model.classes)
        if fields_of(self.node).get("one_class") and values.shape[1] == 1:
            return self._labels(table.names[0], values[:, 0], None)
        if model.link is not None and per_class:
            findings = self._probabilities(values, model)
            is_permuted = any(finding.mistake == Mistake.PROBABILITY_ORDER for finding in findings)
            if is_moved or is_permuted or all(f.status is Status.PASS for f in findings):
                return findings + self._unknown_steps(table, VOTING | {"ReduceSum"})
            return [self._doubt(table.names[0], "is not the SVM's probabilities")]
        scores = self._scores(table.names[0], values, negated="Mul" in steps)
        if scores and (is_moved or not scores.failed or scores.mistake == PERMUTED.mistake):
            is_by_class = per_class and len(model.classes) > 2
            return [scores, *self._unknown_steps(table, VOTING if is_by_class else ARITHMETIC)]
        if not is_moved and per_class and not judge_distribution(values).failed:
            known = CALIBRATING | ({"Clip"} if self._clips_only_to_knots(table) else set())
            findings = self._probabilities(values, replace(model, link=None))
            findings += self._unknown_steps(table, known)
            return findings if any_failed(findings) else findings + self._if_gross(table)
        return [self._doubt(table.names[0], "is neither the SVM's scores nor probabilities")]

    def _unknown_steps(self, table: OutputTable, known: set[str]) -> list[Finding]:
        """Doubt an output that goes through other operators, which may act only on other rows."""
        if not (others := ", ".join(sorted(self._steps(*table.names) - known))):
            return []
        return [self._doubt(table.names[0], f"goes through {others}, which may change other rows")]

    def _if_gross(self, table: OutputTable) -> list[Finding]:
        """Doubt a computed calibration that tells next to nothing about well separated classes.

        It does not fail, since it may have been fitted with other weights or on other rows.
        """
        model, y = self.training.model, self.training.y
        rows = np.random.default_rng(0).permutation(len(y))[:ASKED_ROWS]
        tables = read_outputs(self.graph, some_rows(self.X, rows), model.classes).tables
        values = next(own.values for own in tables if own.names == table.names)
        values = values[:, ::-1] if self._descends() and not table.is_keyed else values
        logs, scores = np.log(values.clip(COUPLING_STOP)), model.scores(self.training.X[rows])
        for column, (first, second) in enumerate(class_pairs(len(model.classes))):
            own = np.isin(y[rows], (first, second))
            logits, signs = (
                logs[own, second] - logs[own, first],
                np.where(y[rows][own] == second, 1.0, -1.0),
            )
            if is_gross(logits, scores[own, column], signs) and self.training.separated()(
                first, second
            ):
                labels = " from ".join(map(repr, model.classes[[first, second]].tolist()))
                return [self._doubt(table.names[0], f"hardly tells {labels}, which its SVM does")]
        return []

    def _clips_only_to_knots(self, table: OutputTable) -> bool:
        """Whether each Clip ends where a table of constants does, as an isotonic one's knots do."""
        from onnx.numpy_helper import to_array

        constants = {own.name: to_array(own).ravel() for own in self.graph.proto.graph.initializer}
        ends = [np.sort(own)[[0, -1]].tolist() for own in constants.values() if own.size]
        return all(
            [limit for name in node.input[1:] for limit in constants.get(name, ())] in ends
            for node in self._nodes(*table.names)
            if node.op_type == "Clip"
        )

    def _probabilities(self, values: Floats, model: Model) -> list[Finding]:
        evidence, separated = Evidence(probabilities=values), self.training.separated()
        return judge_probabilities(model, self.probes, evidence, self.bar, separated)

    def _scores(self, name: str, values: Floats, *, negated: bool) -> Finding | None:
        """The finding under the layout that fits best, or None if none has this many columns."""
        findings = []
        for due in score_layouts(self.expected, values.shape[1], may_negate=negated):
            is_open = np.isnan(due.scores)
            held = replace(due, scores=np.where(is_open, values, due.scores))
            finding = held.judge_scores("graph.scores", values)
            ordered = np.sort(np.where(is_open.any(axis=1, keepdims=True), values, due.scores))
            spread = np.broadcast_to(due.allowance.max(axis=1, keepdims=True), values.shape)
            in_order = replace(due, scores=ordered, allowance=spread)
            is_permuted = not in_order.judge_scores("", np.sort(values)).failed
            finding = replace(finding, message=f"in the output {name!r}, {finding.message}")
            findings += blame([finding], PERMUTED if is_permuted else AFTER_THE_SVM)
        return min(
            findings,
            key=lambda f: (f.failed, f.status is not Status.PASS, f.mistake != PERMUTED.mistake),
            default=None,
        )

    def _labels(self, name: str, labels: NDArray[Any], shown: Floats | None) -> list[Finding]:
        classes, expected = self.training.model.classes.tolist(), self.expected
        given = class_indices(labels.tolist(), classes)
        if self.node.op_type == "SVMRegressor" and "Sign" in self._steps(name):
            given[labels == 0] = 0  # The sign of a score that is exactly 0.
        from_scores = any(set(self.node.output[1:]) & set(step.input) for step in self._nodes(name))
        if shown is not None and from_scores:
            own = shown[np.arange(len(given)), given]
            wrong = (own < shown.max(axis=1) - probability_rounding(len(classes))) | (given < 0)
            message = f"{wrong.sum()} of {len(given)} labels are not the graph's likeliest class"
            finding = within("graph.labels", wrong.sum(), 0, message)
        else:
            finding = expected.judge_labels("graph.labels", given)
            if not (finding.failed or from_scores) and (ties := expected.judge_ties(given)).failed:
                finding = replace(ties, check=finding.check)
        if finding.failed and self._may_be_meant(name, labels, given):
            return [self._doubt(name, "renames the classes, or moves the threshold")]
        finding = replace(finding, message=f"in the output {name!r}, {finding.message}")
        return blame([finding], AFTER_THE_SVM)

    def _may_be_meant(self, name: str, labels: NDArray[Any], given: Indices) -> bool:
        steps = self._steps(name)
        if (given == NOT_A_CLASS).any() and not steps <= {"Cast", "Identity", "ZipMap"}:
            return len(set(labels.tolist())) > 1
        if len(self.training.model.classes) != 2 or steps <= MOVING:
            return False
        rises = np.diff(given[np.argsort(self.expected.scores[:, 0])])
        return bool((rises >= 0).all() and rises.any())

    def _nodes(self, *names: str) -> list[Any]:
        return self.graph.nodes_for(names, given=self.node.output)

    def _steps(self, *names: str) -> set[str]:
        """The operators between the SVM and these outputs."""
        steps = {node.op_type for node in self._nodes(*names)}
        transform = fields_of(self.node).get("post_transform", b"NONE")
        return steps if transform == b"NONE" else steps | {"post_transform"}

    def _descends(self) -> bool:
        """Whether the node lists two classes in the other order than its `Model` does."""
        fields = fields_of(self.node)
        listed = fields.get("classlabels_strings") or fields.get("classlabels_ints") or []
        return len(listed) == 2 and listed[0] > listed[1]

    def _doubt(self, name: str, what: str) -> Finding:
        message = f"the output {name!r} {what}"
        return Finding(
            "graph.outputs", Status.INCONCLUSIVE, message, cause=ON_PURPOSE, mistake=Mistake.GRAPH
        )
