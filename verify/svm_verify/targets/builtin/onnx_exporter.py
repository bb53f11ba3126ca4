"""skl2onnx's converter, run by ONNX Runtime."""

from typing import Any

import numpy as np
from onnxruntime import InferenceSession
from skl2onnx import to_onnx


def target(model: Any) -> dict[str, Any]:
    example = np.zeros((1, model.n_features_in_), dtype=np.float32)
    classes = getattr(model, "classes_", ())
    options = {"zipmap": False} if len(classes) else None
    session = InferenceSession(to_onnx(model, example, options=options).SerializeToString())

    def run(Z: Any) -> Any:
        return session.run(None, {"X": Z.astype(np.float32)})

    def decision(Z: Any) -> Any:
        # Two classes get the columns f and −f. A regression has one output, and no labels.
        return run(Z)[1][:, 0] if len(classes) == 2 else run(Z)[-1]

    return {"decision": decision, "predict": lambda Z: run(Z)[0]}
