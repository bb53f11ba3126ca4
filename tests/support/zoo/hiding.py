"""The same solver, showing less."""


def _hiding(solver, *hidden):
    def publish(self):
        solver.publish(self)
        for name in ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_"):
            vars(self).pop(name, None)

    def missing(self):
        raise AttributeError

    members = {"publish": publish, **dict.fromkeys(hidden, property(missing))}
    return type(solver)(solver.__name__, (solver,), members)


def scores_only(solver):
    return _hiding(solver)


def labels_only(solver):
    return _hiding(solver, "decision_function")
