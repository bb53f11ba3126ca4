"""A trace as terminal text or JSON."""

import textwrap
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from pathlib import Path
from typing import Any

from svm_reference.smo import Number, Stop
from svm_verify.article.goal import Goal
from svm_verify.article.tracing import MOST_DIGITS, Step, Trace, pair_rule
from svm_verify.report.escape import printable
from svm_verify.report.terminal import aligned

LONGEST_FRACTION = 17
MOST_ROWS_LISTED = 30
WIDTH = 100
BREACHES = {"inside": "margin < 1, yet α could grow", "beyond": "margin > 1, yet α > 0"}


def trace_record(
    trace: Trace, goal: Goal | str, source: str, figures: list[Path]
) -> dict[str, Any]:
    example, stop = trace.example, trace.end.stop
    parameters = {name: getattr(example, name) for name in example.problem.kernel.parameters}
    return {
        "data": source,
        "rule": trace.rule,
        "arithmetic": _arithmetic(trace),
        "settings": {"C": example.C, "kernel": example.kernel, **parameters, "tol": trace.tol},
        "rows": example.row_names,
        "classes": example.classes,
        "y": example.y,
        "steps": trace.steps,
        "stop": stop.name.lower() if stop else "digit_limit",
        "alpha": trace.alpha,
        "bias": trace.bias,
        "objective": trace.end.objective,
        "margins": trace.margins,
        "violators": list(trace.breaches),
        "optimum": goal if isinstance(goal, Goal) else None,
        "notes": list(_conclusion(trace, goal)),
        "figures": figures,
    }


def trace_text(trace: Trace, goal: Goal | str, source: str, figures: list[Path]) -> str:
    tables = "\n\n".join(map("\n".join, filter(None, [_steps(trace), _rows(trace, goal)])))
    notes = list(_conclusion(trace, goal))
    if "≈" in tables and trace.example.is_exact:
        notes.append("≈ marks a rounded number. With --json, fractions have all their digits.")
    if figures:
        notes.append(printable(f"Wrote {', '.join(map(str, figures))}."))
        notes += [] if trace.example.can_be_drawn else ["Boundaries need one or two features."]
    ending = [textwrap.fill(note, WIDTH, break_on_hyphens=False) for note in notes]
    return "\n\n".join(filter(None, [_heading(trace, source), tables, "\n".join(ending)]))


def shown(number: Number) -> str:
    if not isinstance(number, Fraction):
        return f"{number + 0.0:.6g}"
    if len(str(number)) <= LONGEST_FRACTION:
        return str(number)
    return f"≈{Context(prec=6).divide(*number.as_integer_ratio()):g}"


def equals(number: Number) -> str:
    return f"= {shown(number)}".replace("= ≈", "≈ ")


def _arithmetic(trace: Trace) -> str:
    return "fractions" if trace.example.is_exact else "floats"


def _heading(trace: Trace, source: str) -> str:
    example = trace.example
    classes = "" if example.classes == (-1, 1) else f", +1 is {example.classes[1]!r}"
    return (
        f"{printable(source)}: {len(example.y)} rows{classes}; {example.problem.kernel}, "
        f"C={shown(example.C)}; rule {trace.rule}, in {_arithmetic(trace)}"
    )


def _steps(trace: Trace) -> list[str]:
    heads = ["step", "pair", "error", "η", "clipped", "α", "b", "W", "gap"]
    lines = [line for step in trace.steps for line in _two_lines(step, trace.example.row_names)]
    return aligned([heads, *lines]) if lines else []


def _two_lines(step: Step, names: tuple[str, ...]) -> list[list[str]]:
    i, j = step.pair
    totals = map(shown, (step.bias, step.objective, step.gap))
    move = shown(step.eta), "yes" if step.clipped else "no"
    return [
        [str(step.step), names[i], shown(step.errors[i]), *move, shown(step.alpha[i]), *totals],
        ["", names[j], shown(step.errors[j]), "", "", shown(step.alpha[j]), "", "", ""],
    ]


def _rows(trace: Trace, goal: Goal | str) -> list[str]:
    """A table of each row's α, margin and KKT condition when the trace ends."""
    example, breaches = trace.example, trace.breaches
    if len(example.y) > MOST_ROWS_LISTED:
        return []
    columns = [
        ["row", *example.row_names],
        ["y", *(f"{label:+d}" for label in example.y)],
        ["α", *map(shown, trace.alpha)],
        ["margin", *map(shown, trace.margins)],
    ]
    if isinstance(goal, Goal) and breaches:
        columns.append(["optimal α", *map(shown, goal.alpha)])
    states = [BREACHES[breaches[i]] if i in breaches else "ok" for i in range(len(example.y))]
    return aligned([list(row) for row in zip(*columns, ["KKT", *states], strict=True)])


def _conclusion(trace: Trace, goal: Goal | str) -> Iterator[str]:
    count, W = len(trace.steps), trace.end.objective
    yield f"Stopped after {count} step{'s' * (count != 1)} at W {equals(W)}: {_reason(trace)}."
    if trace.end.stop is Stop.NO_PAIR and trace.breaches:
        row = next(iter(trace.breaches))
        yield (
            "Stopping here is wrong. The rule looks only for margins below 1, but row "
            f"{trace.example.row_names[row]} has α = {shown(trace.alpha[row])} and margin "
            f"{shown(trace.margins[row])}: at an optimum, no row beyond its margin has α > 0."
        )
    if isinstance(goal, str):
        yield goal
    elif trace.example.is_exact and trace.end.violation <= 0:
        yield "That is exactly the optimum."
    else:
        yield (
            f"The optimum has W {equals(goal.objective)} and b {equals(goal.bias)}; "
            f"W is {shown(max(goal.objective - W, 0))} short of it."
        )


def _reason(trace: Trace) -> str:
    match trace.end.stop:
        case None:
            return f"the fractions would pass {MOST_DIGITS:,} digits, so go on with --floats"
        case Stop.OPTIMAL if trace.tol:
            return f"{Stop.OPTIMAL.value} to within {shown(trace.tol)}"
        case Stop.STEP_LIMIT:
            return f"{Stop.STEP_LIMIT.value}, which --steps raises"
        case Stop.STALLED:
            pair = pair_rule(trace.rule, trace.tol)(trace.end) or ()
            names = " and ".join(trace.example.row_names[row] for row in pair)
            return f"the rule chooses rows {names}, which cannot move, and would do so forever"
        case stop:
            return stop.value
