"""dlib's RBF trainer, and its linear one, which penalises the bias."""

from typing import Any

import dlib


def with_rbf(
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


def linear(X: Any, y: Any, *, C: float, class_weight: dict[float, float] | None) -> dict[str, Any]:
    """Its C multiplies the mean loss, and its tolerance is on the objective."""
    weight = class_weight or {1: 1.0, -1: 1.0}
    trainer = dlib.svm_c_trainer_linear()
    trainer.c_class1, trainer.c_class2 = (C * len(y) * weight[label] for label in (1, -1))
    trainer.epsilon = 1e-10
    model = trainer.train(dlib.vectors(list(map(dlib.vector, X.tolist()))), dlib.array(y.tolist()))
    return {
        "w": list(model.weights),
        "bias": -model.bias,
        "decision": lambda Z: [model(dlib.vector(row)) for row in Z.tolist()],
    }


vars(linear)["fixed"] = {"loss": "hinge"}
target = {"c-svc": with_rbf, "linear-svc": linear}
