"""Write a trainer function around a class, for its user to save and audit in its place."""

import ast
from enum import Enum
from inspect import Parameter
from typing import Any

from svm_verify.core.formulation import Learns
from svm_verify.formulations.catalogue import DEFAULT_TYPE, TYPE_SETTINGS
from svm_verify.kernels.kernel import KERNEL_PARAMETERS
from svm_verify.targets.handwritten.kernel_choice import missing_parameters, spelt_in
from svm_verify.targets.handwritten.kernel_names import words_in
from svm_verify.targets.handwritten.plan import KernelSource, Plan

BLANK = "..."
HINTS = {
    "C": "from C; if the loss is λ/2·‖w‖² + the mean hinge, λ is 1 / (C * len(y))",
    "epsilon": "from epsilon, which is half the width of the tube",
    "nu": "from nu, which bounds the share of rows that are errors",
    "gamma": "from gamma, so that the RBF kernel is exp(-gamma * ‖x - z‖²)",
    "kernel": 'from kernel, which is "linear" or "rbf"',
}
# The function's data, and what it is told about y.
DATA = {
    Learns.CLASSES: ("X, y", "  # y is ±1"),
    Learns.NUMBERS: ("X, y", ""),
    Learns.NOTHING: ("X", ""),
}


def wrapper_for(plan: Plan) -> str:
    """What to do, and the text of wrapper.py. What only the user knows is left as `...`."""
    draft = _Draft(plan)
    body = draft.body()
    kind = plan.blueprint.kind
    # A file that shares its name with a module in use was imported with "_" after that name.
    top, dot, rest = kind.__module__.partition(".")
    module, name = top.rstrip("_") + dot + rest, kind.__qualname__.partition(".")[0]
    head = f"from {module} import {name}"
    if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
        head = f"{kind.__name__} = {draft.blank()}  # import it here"
    if draft.has_blanks:
        head += '\n\nraise NotImplementedError("fill in each ... below, then delete this line")'
    keywords = "".join(f", {keyword}" for keyword in ["*", *draft.keywords] if draft.keywords)
    lines = "".join(f"    {line}\n" for line in body)
    own = plan.blueprint.formulation
    (data, comment), flag = DATA[own.learns], f" --type {own.key}" * (own.key != DEFAULT_TYPE)
    return (
        f"Save this as wrapper.py beside the class, {'fill in each ..., ' * draft.has_blanks}"
        f"and run `svm-verify audit wrapper.py:train{flag}`. It judges what the function's "
        f"keywords name, and no more.\n\n# wrapper.py\n{head}\n\n\n"
        f"def train({data}{keywords}):{comment}\n{lines}"
    )


class _Draft:
    """The function's body, and the keywords that it turns out to need."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._blueprint = plan, plan.blueprint
        self.keywords: dict[str, None] = {}
        self.has_blanks = False
        self._words = {k: word for k, word in plan.kernels.items() if isinstance(word, str)}
        default = self._blueprint.default(plan.selector or "")
        if plan.selector and not callable(default) and not isinstance(default, Enum):
            spelt = spelt_in(words_in(self._blueprint.kind), default)
            # Kernels that were not settled, but that the wrapper will be able to ask for.
            wanted = {"rbf"} if self._blueprint.lookalikes("gamma") else set()
            if self._words:
                # Those that its default of None stands for must now be named.
                self._words = {
                    k: self._words.get(k, spelt.get(k, k)) for k in plan.kernels if k != "callable"
                }
            if not plan.kernels:
                spelt |= {"rbf": spelt.get("rbf", "rbf")} if spelt else {}
                wanted |= {k for k in spelt if not missing_parameters(plan, k)}
            self._words |= {kernel: word for kernel, word in spelt.items() if kernel in wanted}
        self._words.pop("precomputed", None)
        for kernel in plan.built_in:  # A function cannot declare that constants are built in.
            self._words.pop(kernel, None)

    def blank(self) -> str:
        self.has_blanks = True
        return BLANK

    def body(self) -> list[str]:
        blueprint, plan = self._blueprint, self._plan
        y = ("(y > 0).astype(int)" if plan.zero_one else "y") + "[:, None]" * plan.column
        arguments = self._settings() | self._others()
        data = ["X"] if blueprint.formulation.learns is Learns.NOTHING else ["X", y]
        if len(blueprint.data_names) == 1 < len(data):
            arguments[blueprint.data_names[0]] = self.blank(), "from X and y"
        elif blueprint.data_names:
            arguments |= {n: (v, "") for n, v in zip(blueprint.data_names, data, strict=False)}
        elif blueprint.fit_arity == 1 < len(data):
            data = [self.blank()]
        later = {n: arguments.pop(n)[0] for n in blueprint.attributes if n in arguments}
        later |= {name: self._literal(value) for name, value in blueprint.adjustments.items()}
        for_fit = {n: v for n, v in arguments.items() if n in blueprint.fit_parameters}
        for_new = {
            n: v for n, v in arguments.items() if n in blueprint.constructor or n not in for_fit
        }
        kind = blueprint.kind
        lines = []
        if len(self._words) > 1:
            lines += [f"words = {self._words!r}", "if kernel not in words:"]
            lines += ["    raise NotImplementedError(kernel)"]
        lines += _call(f"model = {kind.__qualname__.rpartition('<locals>.')[2]}", [], for_new)
        lines += [f"model.{name} = {value}" for name, value in later.items()]
        data = [] if blueprint.data_names else data
        lines += _call(f"fitted = model.{blueprint.fit_name}", data, for_fit)
        if any(callable(getattr(kind, name, None)) for name in ("predict", "decision_function")):
            return [*lines, 'return fitted if hasattr(fitted, "predict") else model']
        return [*lines, f'return {{"predict": {self.blank()}}}  # a function from rows to y']

    def _settings(self) -> dict[str, tuple[str, str]]:
        """For each parameter that takes a setting, its value and a comment."""
        plan, values = self._plan, {}
        kernels = [*plan.kernels, *self._words] or ["rbf"]
        read = {name for kernel in kernels for name in KERNEL_PARAMETERS.get(kernel, ())}
        for setting, name in self._blueprint.names.items():
            keyword = "gamma" if setting == "sigma" else setting
            if setting == plan.selector:
                if kernel := self._kernel():
                    values[name] = kernel, ""
            elif keyword not in KERNEL_PARAMETERS["poly"] or keyword in read:
                self.keywords[keyword] = None
                values[name] = "(0.5 / gamma) ** 0.5" if setting == "sigma" else setting, ""
            elif not self._blueprint.is_optional(setting):
                values[name] = "1", "not used by these kernels"
        return values

    def _kernel(self) -> str | None:
        """What the parameter that chooses the kernel is given; None if it keeps its default."""
        plan = self._plan
        default = self._blueprint.default(plan.selector or "")
        if len(self._words) == 1:
            return repr(*self._words.values())
        if self._words:
            self.keywords["kernel"] = None
            return "words[kernel]"
        has_width = self._blueprint.names.keys() & {"gamma", "sigma"}
        takes_function = (callable(default) or plan.selector == "kernel_fn") and not has_width
        if KernelSource.OURS in plan.kernels.values() or (takes_function and not plan.kernels):
            self.keywords["kernel_fn"] = None
            return "kernel_fn"
        if plan.kernels:
            return None
        self.keywords["kernel"] = None
        return f"{{'linear': {self.blank()}, 'rbf': {self.blank()}}}[kernel]"

    def _others(self) -> dict[str, tuple[str, str]]:
        """The parameters that take no setting, but cannot be left out."""
        blueprint, values = self._blueprint, {}
        for name, value in blueprint.unset.items():
            if value is Parameter.empty:
                values[name] = self.blank(), ""
            elif name in blueprint.options:
                values[name] = self._literal(value), ""
        for setting, hint in HINTS.items():
            if setting == "gamma" and self._plan.kernels and "rbf" not in self._plan.skipped:
                continue
            if setting in TYPE_SETTINGS and setting not in blueprint.formulation.settings:
                continue
            names = blueprint.lookalikes(setting)
            for name in [name for name in names if not values.get(name, ("", ""))[1]]:
                self.keywords[setting] = None
                values[name] = self.blank(), hint
        return values

    def _literal(self, value: Any) -> str:
        try:
            ast.literal_eval(repr(value))
        except (SyntaxError, ValueError):
            return self.blank()
        return repr(value)


def _call(function: str, data: list[str], arguments: dict[str, tuple[str, str]]) -> list[str]:
    if not arguments:
        return [f"{function}({', '.join(data)})"]
    lines = [f"    {value}," for value in data]
    for name, (value, comment) in arguments.items():
        lines.append(f"    {name}={value}," + f"  # {comment}" * bool(comment))
    return [f"{function}(", *lines, ")"]
