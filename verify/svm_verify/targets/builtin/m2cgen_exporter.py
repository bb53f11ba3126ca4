"""m2cgen's Python code for a model, which gives scores only."""

from typing import Any

import m2cgen


def load(model: Any) -> dict[str, Any]:
    generated: dict[str, Any] = {}
    exec(m2cgen.export_to_python(model), generated)
    return {"decision": lambda Z: [generated["score"](row) for row in Z.tolist()]}


target = dict.fromkeys(("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"), load)
