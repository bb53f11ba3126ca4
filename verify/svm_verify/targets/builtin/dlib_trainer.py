"""dlib's RBF trainer. Its linear trainer penalises the bias, which is another problem."""

from typing import Any

import dlib


def target(
    X: Any, y: Any, *, C: float, gamma: float, class_weight: dict[float, float] | None, tol: float
) -> dict[str, Any]:
    weight = class_weight or {1: 1.0, -1: 1.0}
    trainer = dlib.svm_c_trainer_radial_basis()
    trainer.c_class1, trainer.c_class2 = C * weight[1], C * weight[-1]
    trainer.gamma, trainer.epsilon = gamma, tol
    model = trainer.train(dlib.vectors(list(map(dlib.vector, X.tolist()))), dlib.array(y.tolist()))
    return {
        "coef": list(model.alpha),
        "vectors": [list(vector) for vector in model.basis_vectors],
        "bias": -model.b,
        "decision": lambda Z: [model(dlib.vector(row)) for row in Z.tolist()],
    }
