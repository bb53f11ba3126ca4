"""The tasks that implementations are known to solve in place of the one that they were given."""

from collections.abc import Iterator
from dataclasses import replace

from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.schemes import OneVsRest
from svm_verify.core.task import Task
from svm_verify.formulations.linear import FREE

Mistaken = Iterator[tuple[Cause, Task]]


def mistaken_linear_tasks(task: Task) -> Mistaken:
    """The task under each mistake in the settings that only the linear types have."""
    own, losses = task.formulation.settings, task.formulation.losses
    if not losses:
        return
    B = own["intercept_scaling"] if own["fit_intercept"] else 0.0
    biases = {
        0.0: "had no bias",
        FREE: "left the bias free, as SVC and SGDClassifier do",
        1.0: "penalised the bias as intercept_scaling = 1 does",
    }
    if B and B not in biases:
        biases |= {B**2: "squared intercept_scaling", B**0.5: "took intercept_scaling's root"}
    for other, how in biases.items():
        if other != B:
            cause = Cause(Mistake.BIAS, f"behaves as if it {how}", how)
            yield cause, task.with_settings(fit_intercept=other > 0, intercept_scaling=other or 1.0)
    loss = next(loss for loss in losses if loss != own["loss"])
    cause = Cause(Mistake.OBJECTIVE, f"behaves as if the loss were {loss}, not {own['loss']}", loss)
    yield cause, task.with_settings(loss=loss)
    if (epsilon := own.get("epsilon")) is not None:
        widths = {"0": 0.0, "0.1": 0.1, "halved": epsilon / 2, "doubled": 2 * epsilon}
        for how, other in widths.items():
            cause = Cause(Mistake.EPSILON, f"behaves as if epsilon were {how}", how)
            yield cause, task.with_settings(epsilon=other)


def mistaken_weights(task: Task, column: int = 0) -> Mistaken:
    """The task under each mistake in weighting its rows. Classes are mixed up within `column`."""
    tasks, by_row, by_class = {}, task.sample_weight, task.class_weight
    if by_class is not None:
        tasks["the class weights were ignored"] = replace(task, class_weight=None)
    if by_row is not None:
        tasks["the sample weights were ignored"] = replace(task, sample_weight=None)
        divided = replace(task, sample_weight=by_row / by_row.mean())
        tasks["the sample weights were divided by their mean"] = divided
    if by_row is not None and by_class is not None:
        unweighted = replace(task, class_weight=None, sample_weight=None)
        tasks["the class weights and sample weights were ignored"] = unweighted
    if by_class is not None and not isinstance(task.scheme, OneVsRest):
        pair = list(task.scheme.columns[column])
        for how, owners in [
            ("each class had the other's weight", pair[::-1]),
            ("both classes had the weight of the first", pair[:1]),
            ("both classes had the weight of the second", pair[1:]),
        ]:
            mixed = by_class.copy()
            mixed[pair] = by_class[owners]
            tasks[how] = replace(task, class_weight=mixed)
    elif by_class is not None and task.multiclass == "ovr":
        how = 'every row kept the weight of its own class (multiclass "ovr-rows")'
        tasks[how] = replace(task, multiclass="ovr-rows")
    elif by_class is not None:
        how = 'only the class that stands against the rest were weighted (multiclass "ovr")'
        tasks[how] = replace(task, multiclass="ovr")
    for how, other in tasks.items():
        yield Cause(Mistake.WEIGHTS, f"behaves as if {how}", how), other


def mistaken_penalties(task: Task) -> list[tuple[Cause, Task]]:
    """The task under each mistake in weighing the loss against the penalty."""
    count = len(task.y)
    factors = {
        "halved: the penalty is doubled, or the loss has a factor of ½": 1 / 2,
        "doubled: the penalty is halved": 2,
        "divided by the number of rows": 1 / count,
        "multiplied by the number of rows": count,
        "1: is it ignored?": 1 / task.C,
    }
    texts = {f"behaves as if C were {how}": factor for how, factor in factors.items()}
    return [
        (Cause(Mistake.C, text, text), task.with_settings(C=task.C * factor))
        for text, factor in texts.items()
    ]
