"""Drive a hand-written class: settle how to call it by small trial runs, or else refuse it."""

from dataclasses import replace
from enum import Enum
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace as amended

from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.translate import outputs_of_estimator
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.formulation import Learns
from svm_verify.targets import keywords
from svm_verify.targets.estimators import fit_and_ask, takes_sparse
from svm_verify.targets.handwritten import kernel_choice
from svm_verify.targets.handwritten.conventions import (
    LOPSIDED,
    THREE_CLASSES,
    TRIANGLE,
    TWO_CLASSES,
    XOR,
    EasyTask,
    Mark,
    attempt,
    follows_targets,
    posed_as,
    same_fit,
)
from svm_verify.targets.handwritten.kernel_names import kernel_named, words_in
from svm_verify.targets.handwritten.plan import KernelSource, Plan, shown
from svm_verify.targets.handwritten.signature import LOOKALIKES, Unsettled
from svm_verify.targets.handwritten.wrapper import wrapper_for
from svm_verify.targets.inputs import InputCopies
from svm_verify.targets.running import is_refusal, what_happened


class Regresses(Exception):
    """A class that was taken for a classifier has turned out to fit numbers."""


class HandWritten:
    """Any class that is no drop-in. It fills in the plan, or raises `Unsettled`."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._blueprint = plan, plan.blueprint
        self._simple, self._three, self._bent, self._lopsided = (
            posed_as(plan.blueprint.formulation, example)
            for example in (TWO_CLASSES, THREE_CLASSES, XOR, LOPSIDED)
        )
        self._default = self._blueprint.default(plan.selector or "")
        self._words = words_in(self._blueprint.kind)
        self._refuse_unknown_kernel_parameters()
        # The way of asking for a kernel that the trial runs use.
        self._choice = self._settle_calling()
        self._confirm_it_classifies()
        self._settle_attributes()
        self._settle_kernels()
        self._settle_words()
        labels = ("0 and 1" if plan.zero_one else "−1 and +1") + ", as a column" * plan.column
        self.capabilities = amended(
            keywords.declared_by(self._blueprint.settings, (self._blueprint.formulation.key,)),
            kernels=tuple(plan.kernels),
            multiclass=True,
            sparse=takes_sparse(self._blueprint.kind),
            words=plan.words,
            fixed=self._blueprint.fixed,
            takes_lambda="lambda" in self._blueprint.names,
            driving=plan.account(labels, wrapper_for(plan)),
        )

    def answer(self, request: Request, copies: InputCopies) -> Evidence:
        plan, count = self._plan, len(request.task.classes)
        if count > 2 and request.task.multiclass == "ovo" and not self._is_one_against_one:
            raise NotImplementedError("it does not classify three classes one-against-one")
        if count > 2 and request.task.multiclass != "ovo" and not self._knows_three_classes:
            raise NotImplementedError("it does not tell three classes apart")
        kernel = request.task.kernel
        if "gamma" in plan.built_in.get(kernel.name, ()) and kernel.gamma != 1:
            return self._answer_without_gamma(request, copies)
        choice = plan.kernels[kernel.name]
        try:
            return fit_and_ask(
                plan, self.capabilities, plan.classes(count), choice, request, copies
            )
        except (KeyError, ValueError) as error:
            if isinstance(choice, str) and choice == self._default and is_refusal(error, choice):
                raise OutputError(f"for its own default kernel it {what_happened(error)}") from None
            raise

    def _answer_without_gamma(self, request: Request, copies: InputCopies) -> Evidence:
        """Rows times √gamma pose the same problem to a polynomial whose gamma is 1."""
        task, factor = request.task, np.sqrt(request.task.kernel.gamma)
        task = replace(task, X=task.X * factor, kernel=replace(task.kernel, gamma=1.0))
        evidence = self.answer(replace(request, task=task, probes=request.probes * factor), copies)
        vectors = None if evidence.vectors is None else evidence.vectors / factor
        return replace(evidence, vectors=vectors)

    @cached_property
    def _is_one_against_one(self) -> bool:
        return self._three.mark(self._run(self._three, self._choice)) is Mark.RIGHT

    @cached_property
    def _knows_three_classes(self) -> bool:
        """Whether it predicts more than two of them, rightly or not."""
        shown = self._run(TRIANGLE, self._choice)
        labels = shown.labels if isinstance(shown, Evidence) else None
        return labels is not None and set(labels.tolist()) == set(TRIANGLE.labels)

    def _arguments(self, example: EasyTask, choice: str | KernelSource, classes: Any = None) -> Any:
        """X, y and the settings for an example, as the plan stands."""
        task = replace(example.task, classes=self._plan.classes(len(example.task.classes)))
        task = task if classes is None else replace(task, classes=classes)
        settings = self._plan.settings(task, Request(task, example.probes), InputCopies(), choice)
        return task.X.copy(), self._plan.y(task), settings

    def _run(
        self, example: EasyTask, choice: str | KernelSource, classes: Any = None, **settings: Any
    ) -> Evidence | BaseException:
        """The class's outputs on an example, or the error that it raises."""
        X, y, usual = self._arguments(example, choice, classes)
        given = np.unique(y)

        def outputs() -> Evidence:
            model = self._blueprint.fit(X, y, usual | settings)
            task = replace(example.task, classes=given) if example.task.has_labels else example.task
            evidence = outputs_of_estimator(model, task, example.probes.copy())
            if evidence.scores is None and evidence.labels is None:
                raise OutputError("it has no predict(X) or decision_function(X)")
            return evidence

        return attempt(outputs)

    def _refuse_unknown_kernel_parameters(self) -> None:
        """Left at its default, such a parameter could pose another problem than the one judged."""
        blueprint, default = self._blueprint, self._default
        if isinstance(default, Enum) or not (callable(default) or isinstance(default, str | None)):
            raise Unsettled(f"its kernel is chosen by {default!r}, not by a word or a function")
        if self._plan.selector is not None:
            return
        named = [n for n, v in blueprint.unset.items() if isinstance(v, str) and kernel_named(v)]
        if found := blueprint.lookalikes("gamma"):
            raise Unsettled(f"it has {found[0]!r} but takes no gamma")
        if found := named + blueprint.lookalikes("kernel"):
            raise Unsettled(f"{found[0]!r} may choose its kernel, and we cannot tell how")

    def _ways_to_ask(self) -> list[str | KernelSource]:
        """The ways in which the class may want to be given a kernel, likeliest first."""
        default, names = self._default, self._blueprint.names.keys()
        if self._plan.selector is None:
            return [KernelSource.DEFAULT]
        if callable(default):
            # A function that is handed gamma in the class's own way must be left in place.
            return [KernelSource.DEFAULT if names & {"gamma", "sigma"} else KernelSource.OURS]
        if self._plan.selector == "kernel_fn" and default is None:
            return [KernelSource.OURS]
        spelt = kernel_choice.spelt_in(self._words, default)
        spelt.pop("precomputed", None)
        words: list[str | KernelSource] = [
            spelt.get("linear") or next(iter(spelt.values()), "linear")
        ]
        if default is not None:
            return [*dict.fromkeys([*words, default])]
        by_word = spelt or names & {"gamma", "sigma"}
        return [*words, KernelSource.OURS] if by_word else [KernelSource.OURS, *words]

    def _settle_calling(self) -> str | KernelSource:
        """Keep the labels, and the way to ask for a kernel, that do best on four points."""
        plan, runs = self._plan, {}
        codings = (False, True) if self._simple.task.has_labels else (False,)
        for way in product((False, True), codings, self._ways_to_ask()):
            plan.column, plan.zero_one, choice = way
            outputs = self._run(self._simple, choice)
            # A column is the rarer convention, so only a right answer speaks for it.
            if not plan.column or self._simple.mark(outputs) is Mark.RIGHT:
                runs[way] = outputs
            if self._simple.mark(outputs) is Mark.RIGHT:
                break
            if sum(isinstance(run, TimeoutError) for run in runs.values()) > 1:
                break
        best = max(runs, key=lambda way: self._simple.mark(runs[way]))
        plan.column, plan.zero_one, choice = best
        if isinstance(error := runs[best], BaseException):
            event = error if isinstance(error, OutputError) else f"it {what_happened(error)}"
            raise Unsettled(
                f"no way of calling it worked on a problem of four points: {event}. "
                "Either that is a bug, or it expects its input in another form"
            )
        return choice

    def _confirm_it_classifies(self) -> None:
        """Raise `Regresses` if its parameters allow a regressor, and a trial run shows one."""
        if self._simple.task.has_labels and keywords.may_regress(self._blueprint.parameters):
            run = partial(self._run, self._simple, self._choice)
            gives_numbers = isinstance(usual := run(), Evidence) and usual.labels is None
            if gives_numbers and follows_targets(lambda own: getattr(run(own), "scores", None)):
                raise Regresses
            if not gives_numbers and follows_targets(self._predicted_numbers):
                raise Regresses

    def _predicted_numbers(self, levels: Any) -> Any:
        """What it predicts for two targets, if that is more than two values.

        A regressor that rounds to whole numbers seems to give labels when the targets are ±1.
        """
        X, y, usual = self._arguments(self._simple, self._choice, levels)
        probes = self._simple.probes.copy()
        found = attempt(lambda: np.asarray(self._blueprint.fit(X, y, usual).predict(probes), float))
        return None if isinstance(found, BaseException) or len(np.unique(found)) <= 2 else found

    def _settle_attributes(self) -> None:
        """A class with no parameter for C or gamma may still have `self.C = 1`, which we set."""
        blueprint = self._blueprint
        wanted = (
            ["C"]
            if "C" in blueprint.formulation.settings and "lambda" not in blueprint.names
            else []
        )
        wanted += [] if "sigma" in blueprint.names else ["gamma"]
        built = self._object(blueprint.build)
        blueprint.attributes = [n for n in wanted if n not in blueprint.names and hasattr(built, n)]
        blueprint.names |= {name: name for name in blueprint.attributes}
        if "C" in blueprint.names and not blueprint.attributes and self._plan.selector:
            return
        fitted = self._object(blueprint.fit)
        settings = self._arguments(self._simple, self._choice)[2]
        for name in wanted:
            unset = name in blueprint.attributes or (name == "C" and name not in blueprint.names)
            if unset and not np.array_equal(getattr(fitted, name, settings[name]), settings[name]):
                raise Unsettled(f"it sets its own {name} while it trains: make {name} a parameter")
        if self._plan.selector is None and not blueprint.names.keys() & {"gamma", "sigma"}:
            for name in filter(LOOKALIKES["gamma"].fullmatch, dir(fitted)):
                raise Unsettled(f"it has {name!r} but takes no gamma")

    def _object(self, make: Any, choice: str | KernelSource | None = None) -> Any:
        """The object that `build` or `fit` makes for four points; None if that raises."""
        made = attempt(partial(make, *self._arguments(self._simple, choice or self._choice)))
        return None if isinstance(made, BaseException) else made

    def _settle_kernels(self) -> None:
        plan, run = self._plan, partial(self._run, self._lopsided)
        if isinstance(self._choice, str):
            kernel_choice.choose_by_name(plan, self._words, run)
        elif self._choice is KernelSource.OURS:
            # A default of None often stands for a function that the constructor chooses.
            name = self._blueprint.names[plan.selector or ""]
            built = self._object(self._blueprint.build, KernelSource.DEFAULT)
            found = self._default, getattr(built, name, None), getattr(built, "kernel", None)
            function = next(filter(callable, found), None)
            kernel_choice.choose_by_function(plan, run, function)
        else:
            kernel_choice.choose_default(plan, run)
            self._confirm_its_only_kernel()
        if not plan.kernels:
            raise Unsettled("; ".join(plan.skipped.values()) or "it declines every kernel")

    def _confirm_its_only_kernel(self) -> None:
        """Having a gamma or not is only a sign of which kernel a class has, so put it to a test."""
        run = partial(self._run, choice=self._choice)
        bends = self._bent.mark(run(self._bent)) >= Mark.RIGHT_IN_OTHER_LABELS
        if "linear" in self._plan.kernels and bends:
            raise Unsettled("it has a kernel that is not linear, and no gamma for us to set")
        if (
            "rbf" in self._plan.kernels
            and not bends
            and self._simple.mark(run(self._simple)) is Mark.RIGHT
            and same_fit(run(self._lopsided), run(self._lopsided, gamma=8.0, sigma=0.25))
        ):
            raise Unsettled("it acts as a linear SVM, so its gamma is not an RBF kernel's")
        if bends and "rbf" in self._plan.kernels and self._is_linear_without_gamma():
            self._plan.kernels["linear"] = KernelSource.NO_GAMMA

    def _is_linear_without_gamma(self) -> bool:
        """Whether its default of gamma=None stands for the linear kernel, and not for a number."""
        blueprint = self._blueprint
        width = "gamma" if "gamma" in blueprint.names else "sigma"
        if blueprint.formulation.learns is not Learns.CLASSES or width in blueprint.attributes:
            return False
        if blueprint.default(width) or not blueprint.is_optional(width):
            return False
        simple, bent = (
            one.mark(self._run(one, KernelSource.NO_GAMMA)) for one in (self._simple, self._bent)
        )
        return simple is Mark.RIGHT and bent < Mark.RIGHT_IN_OTHER_LABELS

    def _settle_words(self) -> None:
        """It knows a word that is its default, or that is in its code and works when given."""
        plan, blueprint = self._plan, self._blueprint
        choice = plan.kernels.get("rbf", self._choice)
        for word, setting in keywords.WORDS.items():
            if setting in blueprint.names and (
                blueprint.default(setting) == word
                or (
                    word in self._words
                    and isinstance(self._run(self._simple, choice, **{setting: word}), Evidence)
                )
            ):
                plan.words += (word,)
        gamma, name = blueprint.default("gamma"), blueprint.names.get("gamma")
        has_rule = isinstance(gamma, str | None) and gamma not in plan.words
        has_rule &= KernelSource.NO_GAMMA not in plan.kernels.values()
        if has_rule and name in blueprint.parameters and blueprint.is_optional("gamma"):
            plan.not_judged.append(f"what it makes of its default {name}={shown(gamma)}")
