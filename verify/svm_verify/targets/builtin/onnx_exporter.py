"""skl2onnx's converter, run by ONNX Runtime."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from onnxruntime import InferenceSession
from skl2onnx import to_onnx

MOST_CLASSES = 11


def target(model: Any) -> dict[str, Any]:
    example = np.zeros((1, model.n_features_in_), dtype=np.float32)
    classes = getattr(model, "classes_", ())
    options = {"zipmap": False} if len(classes) else None

    def exported(source: Any) -> Callable[[Any], Any]:
        session = InferenceSession(to_onnx(source, example, options=options).SerializeToString())
        return lambda Z: session.run(None, {"X": Z.astype(np.float32)})

    run = exported(model)
    if getattr(model, "probability", False) is True:
        return {"probabilities": lambda Z: run(Z)[1]}

    def decision(Z: Any) -> Any:
        # Two classes get the columns f and −f. A regression has one output, and no labels.
        return run(Z)[1][:, 0] if len(classes) == 2 else run(Z)[-1]

    def class_scores(Z: Any) -> Any:
        if len(classes) == 2:
            return -run(Z)[1]
        return exported(copy(model).set_params(decision_function_shape="ovr"))(Z)[1]

    outputs = {"decision": decision, "predict": lambda Z: run(Z)[0]}
    # The one-against-rest graph has nodes for each pair, and takes too long to build for many.
    return outputs | {"class_scores": class_scores if 0 < len(classes) <= MOST_CLASSES else None}
