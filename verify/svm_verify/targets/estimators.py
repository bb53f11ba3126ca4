"""Fit a class for a request, and drive the classes that are drop-ins for scikit-learn's SVMs."""

from dataclasses import replace
from typing import Any

from msgspec.structs import replace as amended

from svm_verify.adapters.attributes import fitted_attributes
from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.svm_type import role_of, tags_of
from svm_verify.adapters.translate import check_raw_scores, evidence_from_estimator
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.task import Task
from svm_verify.core.uses import Use
from svm_verify.kernels.kernel import KERNEL_NAMES
from svm_verify.targets import keywords
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.handwritten.many_classes import with_own_scores
from svm_verify.targets.handwritten.plan import KernelSource, Plan
from svm_verify.targets.inputs import InputCopies, plain_labels, restated, restated_rows
from svm_verify.targets.usage import fit_in_use, in_form, uses_of


class DropIn:
    """A class that copies one of scikit-learn's SVMs, so that how to call it is known."""

    def __init__(self, plan: Plan) -> None:
        self._plan, names = plan, plan.blueprint.settings
        if "cache_size" in plan.blueprint.parameters:
            plan.blueprint.names["cache_mb"] = "cache_size"
        sparse = takes_sparse(plan.blueprint.kind)
        declared = keywords.declared_by(names, (plan.blueprint.formulation.key,))
        kernels = KERNEL_NAMES if "sigmoid" in declared.kernels else declared.kernels
        plan.kernels = {name: KernelSource.OURS if name == "callable" else name for name in kernels}
        plan.words = tuple(word for word, setting in keywords.WORDS.items() if setting in names)
        self.capabilities = amended(
            declared,
            kernels=kernels,
            hard_margin=True,
            multiclass=True,
            sparse=sparse,
            uses=uses_of(plan.blueprint, sparse=sparse),
            words=plan.words,
            fixed=plan.blueprint.fixed,
            driving=plan.account("each case's own"),
        )

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        task, plan = request.task, self._plan
        # scikit-learn takes fractional labels for a regression's.
        classes = (
            plain_labels(len(task.classes)) if task.classes.dtype.kind == "f" else task.classes
        )
        choice = plan.kernels[task.kernel.name]
        try:
            return fit_and_ask(plan, self.capabilities, classes, choice, request, copies, True)
        except (AttributeError, TypeError, ValueError) as error:
            word = keywords.word_of(request)
            if word not in plan.words or word == plan.blueprint.default(keywords.WORDS[word]):
                raise
            # No signature tells whether it knows the word. It must still take the numbers.
            in_numbers = replace(request, gamma_word=None, balanced=False)
            fit_and_ask(plan, self.capabilities, classes, choice, in_numbers, copies)
            given = f'{keywords.WORDS[word]}="{word}"'
            raise NotImplementedError(f"{given} raised {error!r}") from error


def fit_and_ask(
    plan: Plan,
    capabilities: Capabilities,
    classes: Any,
    choice: str | KernelSource,
    request: Request,
    copies: InputCopies,
    is_drop_in: bool = False,
) -> Evidence:
    """Fit the class with these labels and this way of asking for the kernel, and read the fit."""

    def fit(task: Task, reused: Any) -> Any:
        settings = plan.settings(task, request, copies, choice)
        X, y = in_form(task.X, request.use, copies), copies.lend(plan.y(task))
        return fit_in_use(plan.blueprint, X, y, settings, request.use, reused)

    def fit_another(other: Task) -> Any:
        # An object is built once, so only the data can differ between its fits.
        X = restated_rows(other.X, capabilities)
        return fit(replace(task, X=X, y=other.y, sample_weight=other.sample_weight), None)

    task = restated(request.task, capabilities, classes)
    model = fit(task, None if request.earlier is None else fit_another(request.earlier))
    if request.later is not None:
        fit_another(request.later)
    probes = restated_rows(request.probes, capabilities)
    asked = in_form(probes, request.use, copies)
    evidence = evidence_from_estimator(model, task, probes, request.single_rows, asked)
    evidence = with_own_scores(evidence, model, task, asked)
    if is_drop_in:
        evidence = replace(evidence, attributes=fitted_attributes(model, task))
        check_raw_scores(model, asked, evidence)
    if request.use is Use.FLOAT32:  # It may fairly compute in the precision that it is given.
        evidence = replace(evidence, single_precision=True)
    if evidence.recoded_labels and not task.has_labels and role_of(plan.blueprint.kind):
        raise OutputError("predict must return −1 for an outlier, as in scikit-learn, not 0")
    if evidence.recoded_labels and task.has_labels:
        other = "−1 and +1" if 0 in classes else "0 and 1"
        raise OutputError(
            f"predict must return the labels given to fit, {classes.tolist()}, but it returns "
            f"{other}, so predict(X) == y is false for a whole class"
        )
    return evidence


def takes_sparse(kind: type) -> bool:
    """Whether the class's scikit-learn tags allow sparse input."""
    tags = tags_of(kind)
    return tags is not None and bool(tags.input_tags.sparse)
