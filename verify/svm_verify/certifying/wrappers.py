"""The kinds of wrapper that are understood, and the tree that they make of a whole estimator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.adapters.settings import check_is_one_svm
from svm_verify.adapters.shapes import as_array
from svm_verify.certifying.calibrated import Calibrated
from svm_verify.certifying.other_data import OtherData
from svm_verify.certifying.parts import (
    PREDICT,
    PROBABILITIES,
    SCORES,
    Answers,
    Due,
    FittedPart,
    Wrapper,
    highest,
    normalised,
)
from svm_verify.certifying.unwrapping import Unwrapped, is_a, row_count, unwrap
from svm_verify.core.arrays import Floats, Indices, as_floats
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, blame, within
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.schemes import class_pairs, votes
from svm_verify.formulations.tasks import checked_weights
from svm_verify.optimum.solution import Solution
from svm_verify.tolerances.stored import round_trip_allowance


class Steps(Wrapper):
    """Pipelines and searches answer as their last estimator does, on the rows that reach it."""

    @cached_property
    def inner(self) -> Unwrapped:
        return unwrap(self.fitted)

    def parts(self) -> list[FittedPart]:
        inner, seen = self.inner, self.seen
        if inner.transformers:
            seen = replace(seen.through(inner, seen), is_prepared=True)
        return [FittedPart("", inner.svm, seen, feed=inner.transform)]

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        (own,) = answers
        return Due(own, np.abs(own[SCORES]) if SCORES in own and own[SCORES].ndim == 1 else None)

    def promises(self, parts: Sequence[FittedPart]) -> Iterator[tuple[str, Mapping[str, Any], Any]]:
        for search in self.inner.searches:
            yield "", getattr(search, "best_params_", {}), search.best_estimator_


class OneAgainstRest(Wrapper):
    """An estimator for each class, or each of several labels. Two classes need only one."""

    learned, has_classes = "estimators_", True

    def parts(self) -> list[FittedPart]:
        classes = self.classes.tolist()
        if self.fitted.multilabel_:
            columns, word = _targets(self, len(classes)).T, "label"
        else:
            columns, word = self.codes == np.arange(len(classes))[:, None], "class"
        places = [
            FittedPart(f"{word} {label!r}", None, replace(self.seen, y=column.astype(np.intp)))
            for label, column in zip(classes, columns, strict=True)
        ]
        is_binary = len(classes) == 2 and not self.fitted.multilabel_
        return self.paired(self.fitted.estimators_, places[is_binary:])

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        own, several = _side_by_side(answers, SCORES), self.fitted.multilabel_
        if all(PROBABILITIES in one for one in answers):
            table = np.column_stack([one[PROBABILITIES][:, 1] for one in answers])
            if len(answers) == 1:
                table = np.hstack([1 - table, table])
            own[PROBABILITIES] = table if several else normalised(table, 0.0)
        confidence = _confidence(answers)
        if len(answers) > 1 and not several:
            return highest(self.classes, confidence, own)
        excess = confidence - (0.0 if SCORES in answers[0] else 0.5)
        labels = (excess > 0).astype(np.intp)
        return Due({**own, PREDICT: labels if several else self.classes[labels]}, np.abs(excess))


class Constant(Wrapper):
    """Stands in for the SVM of a label that every row has, or that none has."""

    def parts(self) -> list[FittedPart]:
        if np.ptp(self.seen.y):
            raise OtherData("a label was the same in every row, and is not in y", "y was changed")
        return []

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        label = np.full(count, self.seen.y[0])
        return Due({SCORES: label, PREDICT: label, PROBABILITIES: np.c_[1 - label, label]})


class OneAgainstOne(Wrapper):
    """An estimator for each pair of classes. Their summed confidences break tied votes."""

    learned, has_classes = "estimators_", True

    def parts(self) -> list[FittedPart]:
        places, names = [], self.classes.tolist()
        seen = replace(self.seen, X=_columns(None, self.seen.X))
        for first, second in class_pairs(len(names)):
            rows = np.flatnonzero(np.isin(self.codes, (first, second)))
            feed = partial(_columns, None if self.fitted.pairwise_indices_ is None else rows)
            own = seen.at(rows)
            own = replace(own, X=feed(own.X), y=(self.codes[rows] == second).astype(np.intp))
            places.append(
                FittedPart(f"{names[first]!r} vs {names[second]!r}", None, own, rows, feed)
            )
        return self.paired(self.fitted.estimators_, places)

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        labels, classes = _side_by_side(answers, PREDICT)[PREDICT], self.classes
        first, second = np.eye(len(classes))[np.transpose(class_pairs(len(classes)))]
        sums = _confidence(answers) @ (second - first)
        table = votes(labels == 1, labels == 0, len(classes)) + sums / (3 * (np.abs(sums) + 1))
        if len(classes) > 2:
            return highest(classes, table, {SCORES: table})
        excess = table[:, 1] - (0.0 if SCORES in answers[0] else 0.5)
        return Due({SCORES: table[:, 1], PREDICT: classes[(excess > 0) * 1]}, np.abs(excess))


class EachOutput(Wrapper):
    """An estimator for each column of y, whose answers stand side by side."""

    learned = "estimators_"

    def parts(self) -> list[FittedPart]:
        columns = _targets(self, len(self.fitted.estimators_)).T
        places = [
            FittedPart(f"output {n}", None, replace(self.seen, y=y)) for n, y in enumerate(columns)
        ]
        return self.paired(self.fitted.estimators_, places)

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        return Due(_side_by_side(answers, PREDICT) | _side_by_side(answers, PROBABILITIES))


class TransformedTarget(Wrapper):
    """A regressor that learns a function of y, whose predictions go back through its inverse."""

    learned = "regressor_"

    def parts(self) -> list[FittedPart]:
        targets = self._mapped("transform", self.table_of_y())
        targets = targets.ravel() if np.ndim(self.y) == 1 else targets
        return [FittedPart("", self.fitted.regressor_, replace(self.seen, y=targets))]

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        predicted = answers[0][PREDICT].reshape(count, -1)
        return Due({PREDICT: self._mapped("inverse_transform", predicted)})

    def findings(self, parts: Sequence[FittedPart], *, parts_pass: bool) -> Iterator[Finding]:
        """The inverse must lead back to y or, where the function merges values, to one of them."""
        yield from super().findings(parts, parts_pass=parts_pass)
        y = as_floats(self.table_of_y(), "y")
        learned = np.reshape(parts[0].seen.y, (len(y), -1))
        back = self._mapped("inverse_transform", learned)
        is_right = (np.abs(back - y) <= round_trip_allowance(y)).all(axis=1)
        if not is_right.all() and np.isfinite(back).all():
            try:
                error = np.abs(self._mapped("transform", back) - learned)
                is_right |= (error <= round_trip_allowance(learned)).all(axis=1)
            except InputError:  # The inverse has left the function's domain.
                pass
        wrong, row = int((~is_right).sum()), int(is_right.argmin())
        message = f"the inverse transform fails to undo the transform at {wrong} of {len(y)} rows"
        if wrong:
            message += f": {y[row, 0]:.6g} comes back as {back[row, 0]:.6g}"
        cause = Cause(Mistake.WRAPPER, "inverse_func is not the inverse of func: mend the pair")
        yield from blame([within("wrapper.inverse", wrong, 0, message)], cause)

    def _mapped(self, method: str, table: Any) -> Floats:
        try:
            with np.errstate(all="ignore"):
                mapped = getattr(self.fitted.transformer_, method)(table.copy())
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.name} cannot {method} y: {error}") from error
        return as_array(mapped, "the transformed y").reshape(len(table), -1)


# By the name of scikit-learn's class, which also covers its subclasses.
KINDS: dict[str, type[Wrapper]] = {
    "CalibratedClassifierCV": Calibrated,
    "OneVsRestClassifier": OneAgainstRest,
    "_ConstantPredictor": Constant,
    "OneVsOneClassifier": OneAgainstOne,
    "MultiOutputRegressor": EachOutput,
    "MultiOutputClassifier": EachOutput,
    "TransformedTargetRegressor": TransformedTarget,
}


@dataclass(frozen=True, eq=False)
class Tree:
    """An estimator with everything inside it. One with no `wrapper` is an SVM."""

    part: FittedPart
    wrapper: Wrapper | None = None
    branches: Sequence["Tree"] = ()

    def svms(self, above: str = "") -> Iterator[FittedPart]:
        """Each SVM under its full name, such as "fold 2, class 'a'"."""
        name = full_name(above, self.part.name)
        if self.wrapper is None:
            yield replace(self.part, name=name)
        for branch in self.branches:
            yield from branch.svms(name)


def take_apart(part: FittedPart) -> Tree:
    """Find every SVM in a fitted estimator, and its data. Anything unknown is refused by name."""
    fitted, seen = part.estimator, part.seen
    kind = Steps if unwrap(fitted).svm is not fitted else _kind_of(fitted)
    if kind is None:
        return Tree(part)
    if kind is Steps:  # An unfitted step would raise an error of its own.
        _kind_of(unwrap(fitted).svm)
    elif seen.weight is not None:
        checked_weights(seen.weight, row_count(seen.X), "sample_weight")
    wrapper = kind(fitted, seen)
    return Tree(part, wrapper, [take_apart(own) for own in wrapper.parts()])


def _kind_of(fitted: Any) -> type[Wrapper] | None:
    """None for an SVM."""
    kind = next((own for name, own in KINDS.items() if is_a(fitted, name)), None)
    if kind is None and not isinstance(fitted, Mapping | Solution):
        check_is_one_svm(fitted)
    if kind and kind.learned and not hasattr(fitted, kind.learned):
        raise InputError(f"this {type(fitted).__name__} is not fitted yet")
    return kind


def full_name(*names: str) -> str:
    return ", ".join(filter(None, names))


def _targets(wrapper: Wrapper, count: int) -> NDArray[Any]:
    y = wrapper.table_of_y()
    if y.shape[1] != count:
        observed = f"the model has {count} outputs, and y has {y.shape[1]}"
        raise OtherData(observed, "give y with a column for each, as it was given to fit")
    return y


def _side_by_side(answers: Sequence[Answers], method: str) -> Answers:
    """That method's answers in one table, if every part gives them."""
    if not all(method in one for one in answers):
        return {}
    return {method: np.column_stack([one[method] for one in answers])}


def _confidence(answers: Sequence[Answers]) -> Floats:
    """A column for each two-class part: its score, its probability, or a regressor's estimate."""

    def column(own: Answers) -> NDArray[Any]:
        if SCORES in own:
            return own[SCORES]
        return own[PROBABILITIES][:, 1] if PROBABILITIES in own else own[PREDICT]

    return np.column_stack([column(own) for own in answers])


def _columns(columns: Indices | None, X: Any) -> Any:
    """X as a plain table. Of a precomputed kernel, a pair gets only the `columns` of its rows."""
    X = X.tocsr() if sparse.issparse(X) else np.asarray(X)
    return X if columns is None else X[:, columns]
